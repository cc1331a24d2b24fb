"""Refuses a program whose result would depend on where its tiles are cut.

What it cannot decide is left to the CPU model, which follows every byte. The indices that a
GlobalAddress takes have no shape to go by, and `check-overlaps` deals with their shifts.
"""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.searches import closure
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import values
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile import arrays, loops
from ascpy.dialects.tile.loops import RequireOp, TileLoopOp
from ascpy.dialects.tile.types import FLOATS, SLICE, dims_of, is_tile
from ascpy.passes.tile import base
from ascpy.passes.tile.base import Kernel, TilePass, always_runs, is_made_in, tile_loops_around
from ascpy.passes.tile.overlap import Overlaps, view_of
from ascpy.passes.tile.writing import ssa

_DEPENDS = "so the result would depend on where tiles are cut"
_SHIFT = f"this loop writes elements that it also reads or writes at another position, {_DEPENDS}"
_SHIFT_FIX = "write to another array, or to a part of this one that the loop does not otherwise use"
# An access is compared with this many before it, which keeps unrolled loops linear.
_MAX_RIVALS = 16

# For each axis that a value was reduced along, whether the steps' values add up to the whole's.
Parts = dict[str, bool]


class CheckCuts(TilePass):
    name = "check-cuts"

    def run(self, kernel: Kernel) -> None:
        parts, overlaps = _Parts(kernel.op), Overlaps(kernel)
        for loop in kernel.outermost_loops():
            accesses = []
            for op in all_ops(loop):
                if type(op) is arrays.TileStoreOp and not base.is_local(view_of(op).memory):
                    _check_store(op, parts.of(op.selected), overlaps)
                elif type(op) is values.StoreOp and is_tile(op.value) and loop.split.data:
                    _check_carried(op, loop)
                if type(op) in (arrays.TileLoadOp, arrays.TileStoreOp):
                    accesses.append(op)
            _check_shifts(kernel, overlaps, loop, accesses)


def _axes_in(value: SSAValue) -> list[str]:
    return [dim for dim in dims_of(value) if dim not in (1, SLICE)]


def _free_axes(loop: TileLoopOp) -> list[str]:
    return [axis for axis, size in zip(loop.axes, loop.literal("sizes"), strict=True) if not size]


def _sources(value: SSAValue) -> set[SSAValue]:
    return set(closure([value], lambda each: getattr(each.owner, "inputs", ())))


def _varies_by_step(*given: SSAValue) -> bool:
    """Whether it may, apart from the tiles that it is made of."""
    found = (each.owner for value in given for each in _sources(value))
    return any(isinstance(op, loops.StepOp | values.LoadOp) or hasattr(op, "FORM") for op in found)


class _Parts:
    def __init__(self, kernel: AscOp) -> None:
        self._found: dict[SSAValue, Parts] = {}
        # A variable may be read before the store that makes it partial.
        for op in 2 * all_ops(kernel):
            if type(op) is values.StoreOp and is_tile(op.value):
                self._store(op.place, op.value)
            elif type(op) is values.VarOp and op.inputs and is_tile(op.result):
                self._store(op.result, op.inputs[0])
            elif op.results and is_tile(op.results[0]) and (found := self._made_by(op)):
                self._found[op.results[0]] = found

    def of(self, value: SSAValue) -> Parts:
        return self._found.get(value, {})

    def _store(self, variable: SSAValue, value: SSAValue) -> None:
        """Carrying a part from step to step is how a nested loop adds them up."""
        open_axes = {a for loop in tile_loops_around(variable.owner) for a in loop.axes}  # type: ignore[arg-type]
        found = self._found.setdefault(variable, {})
        found |= {a: is_sum for a, is_sum in self.of(value).items() if a in open_axes}

    def _made_by(self, op: Any) -> Parts:
        tiles = [value for value in op.inputs if is_tile(value)]
        found: Parts = {}
        for axis in {axis for value in tiles for axis in self.of(value)}:
            found[axis] = self._keeps_sum(op, axis, tiles)
        if isinstance(op, arrays.ReduceOp | arrays.ScanOp):
            for dim in (dims_of(op.value)[n] for n in op.literal("dims")):
                if dim != SLICE:
                    found[dim] = op.literal("function") == "add" and dim not in found
        return found

    def _keeps_sum(self, op: Any, axis: str, tiles: list[SSAValue]) -> bool:
        sums = [self.of(value).get(axis) for value in tiles]
        if False in sums or axis in _axes_in(op.results[0]):
            return False
        function = op.literal("function", "add") if hasattr(op, "literal") else "add"
        if isinstance(op, arrays.TopOp | arrays.TileLoadOp):
            return False
        if function in ("add", "sub", "neg", "reinterpret"):
            others = [value for value, is_sum in zip(tiles, sums, strict=True) if not is_sum]
            return all(type(value.owner) is values.LoadOp for value in others)
        if function == "cast":
            return dtype_of(op.results[0]) in FLOATS or dtype_of(tiles[0]) not in FLOATS
        is_scaled = sums == [True, None] or (function == "mul" and sums == [None, True])
        if function not in ("mul", "div") or not is_scaled:
            return False
        factor = tiles[sums.index(None)]
        is_whole = function == "mul" or dtype_of(factor) in FLOATS
        return is_whole and not any(isinstance(v.owner, loops.StepOp) for v in _sources(factor))


def _check_carried(op: values.StoreOp, loop: TileLoopOp) -> None:
    is_read = any(type(use.operation) is values.LoadOp for use in op.place.uses)
    if is_read and not is_made_in(op.place, loop):
        raise CompileError(
            f"`{getattr(op.place.owner, 'label', 'a tile')}` is carried through a loop that the "
            "cores share, so each would have only its own part",
            "add into a tensor, as in `out[0] += v.sum()`; reduce outside any loop, as in "
            "`x.sum()`; or pass split=False",
            loop.location,
        )


def _check_store(op: arrays.TileStoreOp, parts: Parts, overlaps: Overlaps) -> None:
    around, own = tile_loops_around(op), _axes_in(op.selected)
    shared = _free_axes(around[0]) if around[0].split.data else []
    for axis, is_sum in parts.items():
        is_added = op.accumulate is not None and is_sum and axis not in own
        if not is_added and (axis in shared or axis in own or not _is_carried(op, overlaps)):
            raise CompileError(
                f"this stores a reduction along `{axis}`, which sees only one tile, {_DEPENDS}",
                "take the whole dimension with `:`, or with asc.rows; add a sum up with `+=`; or "
                "fix the tile with `size=`",
                op.location,
            )
    missing = [axis for axis in shared if axis not in own and axis not in parts]
    if not missing or not always_runs(op, around[0]):
        return
    places = [value for value in op.inputs[1:] if not is_tile(value)]
    if not _varies_by_step(*places, *[op.selected] * (op.accumulate is not None)):
        does = "adds to" if op.accumulate is not None else "writes"
        raise CompileError(
            f"each step along `{missing[0]}` {does} these same elements, {_DEPENDS}",
            f"index the target with `{missing[0]}`, or move this out of the loop",
            op.location,
        )


def _is_carried(op: arrays.TileStoreOp, overlaps: Overlaps) -> bool:
    """Whether the stored value takes in what an earlier step left."""
    made: list[Any] = [value.owner for value in _sources(op.selected) if is_tile(value)]
    return any(
        type(each) is values.LoadOp
        or (type(each) is arrays.TileLoadOp and overlaps.may_meet(each, op))
        for each in made
    )


def _check_shifts(
    kernel: Kernel, overlaps: Overlaps, loop: TileLoopOp, accesses: list[Any]
) -> None:
    earlier: dict[Any, list[Any]] = {}
    for access in accesses:
        view = view_of(access)
        is_fixed = not is_made_in(view.result, loop) and not any(
            is_made_in(value, loop) for value in _numbers_of(access)
        )
        if (
            view.dense
            or base.is_local(view.memory)
            or not is_fixed
            or not always_runs(access, loop)
        ):
            continue
        rivals = earlier.setdefault(overlaps.layout(access), [])
        for other in rivals[-_MAX_RIVALS:]:
            if _may_cross_steps(overlaps, loop, other, access):
                with kernel.writer.before(loop):
                    _require_apart(kernel, overlaps, other, access)
        rivals.append(access)


def _numbers_of(access: arrays.SelectingOp) -> list[SSAValue]:
    chosen = access.selection
    return [*chosen.starts, *[term.step for term in chosen.terms]]


def _may_cross_steps(overlaps: Overlaps, loop: TileLoopOp, a: Any, b: Any) -> bool:
    stores = [op for op in (a, b) if type(op) is arrays.TileStoreOp]
    if not stores or (len(stores) == 2 and all(op.accumulate is not None for op in stores)):
        return False
    if any(op.selection.lookups or op.selection.mask for op in (a, b)):
        return False
    pairs = list(zip(overlaps.reaches(a), overlaps.reaches(b), strict=True))
    in_step = {
        one.axis
        for one, other in pairs
        if (one.axis, one.start.key, one.step.key) == (other.axis, other.start.key, other.step.key)
    }
    used = {reach.axis for pair in pairs for reach in pair}
    axes = [axis for axis in _free_axes(loop) if loop.split.data or axis in used]
    return not in_step.issuperset(axes)


def _require_apart(kernel: Kernel, overlaps: Overlaps, a: Any, b: Any) -> None:
    test, numbers = overlaps.apart_if(a, b), kernel.numbers
    for one, other in zip(overlaps.reaches(a), overlaps.reaches(b), strict=True):
        shift = other.start - one.start
        is_alike = one.axis and one.axis == other.axis and one.step.key == other.step.key
        if is_alike and shift.constant is None:
            # The CPU model sees to the other axes.
            test = (numbers.scalar(shift) == 0) | test
    answer = kernel.facts.decides(test)
    if answer is False:
        raise CompileError(_SHIFT, _SHIFT_FIX, b.location)
    if answer is None:
        kernel.writer.add(
            RequireOp, [ssa(test, "bool")], None, (), b.location, problem=_SHIFT, fix=_SHIFT_FIX
        )
