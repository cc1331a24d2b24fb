"""Writes one sweep as hardware loops. Each value is made in the outermost loop that it can be."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from math import prod
from typing import Any, NamedTuple, TypeVar

from xdsl.ir import SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects import target
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import CMPMODE, HighLowPart, MaskMergeMode, MaskPattern
from ascpy.language import reg
from ascpy.language.named_dtypes import float32, uint8, uint16, uint32
from ascpy.language.scalar import ceildiv, convert
from ascpy.language.traced import call
from ascpy.passes.tile.graph import FOLD, MAP, NOUNS, PLACES, PREFIX, READ, SPLAT, Node, ancestry
from ascpy.passes.tile.instructions import (
    Active,
    Registers,
    held_as,
    instruction,
    is_wide,
    new_register,
    split_operands,
)
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.numbers import is_multiple
from ascpy.passes.tile.registers import Place, is_aligned, store_apart
from ascpy.passes.tile.running import identity
from ascpy.passes.tile.writing import Writer, located, loop, named

Made = TypeVar("Made")

# So many constants keep a register for the whole sweep. Others are made where they are used.
_MAX_CONSTANTS = 13
# By the lanes of a register.
_MASKED_AS = {LANES: float32, 2 * LANES: uint16, 4 * LANES: uint8}


class Sweep(NamedTuple):
    sinks: list[Node]
    sizes: dict[str, Polynomial]
    lane: str | None
    is_single: bool
    lanes: int = LANES
    # Where rows are joined, the axis that counts their groups.
    group: str | None = None


class Arguments(NamedTuple):
    """What the function has for the kernel's tensors, polynomials and numbers."""

    memory: dict[tuple[SSAValue, str], Any]
    numbers: dict[Any, Any]
    scalars: dict[SSAValue, Any]
    # What a register of each of those numbers is called.
    names: dict[SSAValue, str]


def _moved(offset: Any, count: Any, stride: Any) -> Any:
    return offset if isinstance(count, int) and count == 0 else offset + count * stride


class Nest:
    def __init__(self, writer: Writer, sweep: Sweep, arguments: Arguments, everything: Any) -> None:
        self.writer, self.sweep, self.arguments, self.lane = writer, sweep, arguments, sweep.lane
        self.nodes = ancestry(sweep.sinks)
        self.uses = Counter(each for node in self.nodes for each in self._in_registers(node))
        self.blocks = [writer.blocks[-1]]
        self.all = self.active = Active(everything, lambda make: make(), is_all=True)
        # For each open axis: the depth of its loop, and its position.
        self.depths: dict[str, int] = {}
        self.positions: dict[str, Any] = {}
        self.values: dict[Node, Registers] = {}
        self.shared: dict[Any, Any] = {}
        # The depth of the loop that makes each value.
        self.made_at: dict[Node, int] = {}
        self.constants: dict[Node, int] = {}

    def _in_registers(self, node: Node) -> Sequence[Node]:
        return split_operands(node)[1] if node.kind is MAP else node.inputs

    def _number(self, number: Polynomial) -> Any:
        return self.arguments.numbers[number.key]

    def _at(self, depth: int, key: Any, make: Callable[[], Made]) -> Made:
        """Made once, in the loop at that depth, before any loop inside that is being written."""
        if key is None or key not in self.shared:
            with self.writer.at_end(self.blocks[depth]):
                self.shared[key] = make()
        return self.shared[key]  # type: ignore[no-any-return]

    def _depth(self, axes: Iterable[str]) -> int:
        return max((self.depths[axis] for axis in axes), default=0)

    def write(self) -> None:
        ordered = [node for node in self.nodes if node.over]
        folds = [node for node in ordered if node.kind is FOLD]
        over = {axis for node in ordered for axis in node.over}
        late = {sink for sink in self.sweep.sinks if any(n.kind is FOLD for n in ancestry([sink]))}
        with ExitStack() as outer:
            self._open_outer(outer, over)
            self.outer_depth = len(self.blocks) - 1
            with ExitStack() as inner:
                self._open(inner, [axis for axis in self.sweep.sizes if axis in over], 0)
                self._make([sink for sink in self.sweep.sinks if sink not in late])
                for fold in folds:
                    self._make(fold.inputs)
                    with located(fold.location):
                        self._accumulate(fold)
            for fold in folds if self.lane in over else ():
                with located(fold.location):
                    self._across_lanes(fold)
            self._make([sink for sink in self.sweep.sinks if sink in late])

    def _open_outer(self, stack: ExitStack, over: Collection[str]) -> None:
        self._open(stack, [axis for axis in self.sweep.sizes if axis not in over], len(over))

    def _open(self, stack: ExitStack, axes: list[str], to_come: int) -> None:
        """Outer axes share one loop where there would be more than the hardware nests."""
        sizes = {axis: self._number(self.sweep.sizes[axis]) for axis in axes}
        rows = [axis for axis in axes if axis != self.lane]
        room = (
            target.MAX_VF_LOOP_DEPTH + 1 - len(self.blocks) - min(to_come, 2) - (self.lane in axes)
        )
        joined = max(len(rows) - room + 1, 1)
        for own in [rows[:joined], *[[axis] for axis in rows[joined:]]] if rows else ():
            at = self._loop(stack, own[0], prod(sizes[axis] for axis in own))
            for axis in reversed(own):
                size = sizes[axis]
                self.positions[axis], at = (at, 0) if axis == own[0] else (at % size, at // size)
                self.depths[axis] = len(self.blocks) - 1
        if self.lane is not None and self.lane in axes:
            self._open_lanes(stack, self.lane, sizes[self.lane])

    def _loop(self, stack: ExitStack, name: str, trips: Any) -> Any:
        if isinstance(trips, int) and trips == 1:
            return 0
        at = stack.enter_context(loop(name, 0, trips, dtype="uint16"))
        self.blocks.append(self.writer.blocks[-1])
        stack.callback(self.blocks.pop)
        return at

    def _open_lanes(self, stack: ExitStack, lane: str, size: Any) -> None:
        lanes = self.sweep.lanes
        is_full = isinstance(size, int) and size % lanes == 0 and lanes == LANES
        if self.sweep.is_single or (isinstance(size, int) and 0 < size <= lanes):
            self.depths[lane], self.positions[lane] = 0, 0
        else:
            repeats = self._at(
                0, None, lambda: named(convert(ceildiv(size, lanes), "uint16"), "repeats")
            )
            size = size if is_full else reg.Counter(size)
            step = self._loop(stack, "repeat", size // lanes if is_full else repeats)
            self.depths[lane], self.positions[lane] = (
                len(self.blocks) - 1,
                named(step * lanes, lane),
            )
        if not is_full:
            self.active = self._first_lanes(self.depths[lane], size, "mask")

    def _first_lanes(self, depth: int, count: Any, name: str) -> Active:
        dtype = _MASKED_AS[self.sweep.lanes]
        mask = self._at(depth, None, lambda: named(reg.update_mask(dtype, count), name))
        return Active(mask, lambda make: self._at(depth, None, make), is_all=False)

    def _active(self, node: Node) -> Active:
        return self.active if self.lane in node.axes else self.all

    def _make(self, roots: Sequence[Node]) -> None:
        for node in ancestry(roots, self.values):
            if node.kind is not SPLAT:
                given = [self.made_at.get(each, 0) for each in node.inputs]
                depth = self.made_at[node] = max([self._depth(node.axes), *given])
                with located(node.location), self.writer.at_end(self.blocks[depth]):
                    self.values[node] = self._made(node, depth)

    def _value(self, node: Node, depth: int) -> Registers:
        if node.kind is not SPLAT:
            return self.values[node]
        is_kept = self.constants.setdefault(node, len(self.constants)) < _MAX_CONSTANTS
        number = self.arguments.scalars[node.detail]
        name = node.name or self.arguments.names.get(node.detail) or "constant"
        make = partial(self._filled, node.dtype, number, name, is_one=True)
        return (
            self._at(0, (node.detail, node.dtype), make) if is_kept else self._at(depth, None, make)
        )

    def _filled(self, dtype: str, number: Any, name: str, is_one: bool = False) -> Registers:
        made = [new_register(dtype, name) for _ in range(1 + (is_wide(dtype) and not is_one))]
        for part in made:
            reg.duplicate(part, number)
        return made * 2 if is_wide(dtype) and is_one else made

    def _made(self, node: Node, depth: int) -> Registers:
        active = self._active(node)
        if node.kind is PLACES:
            return self._indices(node, node.access.strides, 1, name="positions")
        if node.kind is READ:
            name = node.name or f"{node.access.tensor}_reg"
            return self._as_mask(
                node, self._place(node).load(node.dtype, active.of(node.dtype), name)
            )
        if node.kind is PREFIX:
            return self._scanned(node, self._value(node.inputs[0], depth))
        if node.kind is MAP:
            return self._mapped(node, depth)
        if node.access.blocked:
            self._store_apart(node, self._value(node.inputs[0], depth)[0])
            return []
        value, place = self._as_bytes(node, self._value(node.inputs[0], depth)), self._place(node)
        masks = active.of(node.dtype)
        if place.is_one and is_wide(node.dtype):
            masks = [
                self._at(
                    0,
                    "first",
                    lambda: named(reg.create_mask(float32, MaskPattern.VL1), "first_lane"),
                )
            ]
        place.store(node.dtype, value, masks)
        return []

    def _store_apart(self, node: Node, value: Any) -> None:
        access, size = node.access, byte_size(node.dtype, 1)
        address = self.arguments.memory[access.memory, held_as(node.dtype)]

        def packed_lanes() -> Any:
            dtype = _MASKED_AS[target.VECTOR_BYTES // size]
            return named(reg.create_mask(dtype, MaskPattern.VL64), "packed_lanes")

        mask = self.active.mask if size == 4 else self._at(0, ("packed", size), packed_lanes)
        stride = self._number(access.strides[str(self.lane)])
        store_apart(address + self._offset(node, access.strides), value, node.dtype, stride, mask)

    def _mapped(self, node: Node, depth: int) -> Registers:
        function, inputs, number = split_operands(node)
        sources = [self._value(each, depth) for each in inputs]
        name = node.name or self._name(node)
        spent = [
            self.values[each][0]
            for each in inputs
            if each.kind is MAP and each.detail != "reinterpret" and each.name is None
            if self.uses[each] == 1 and each.dtype == node.dtype and each.axes == node.axes
            # The library composes 64-bit instructions of several, which may write before reading.
            if not any(is_wide(n.dtype) for n in (each, *each.inputs, *inputs))
            if self.made_at[each] == depth
        ]

        def new(dtype: str) -> Any:
            if not spent or function == "mul_high":
                return new_register(dtype, name)
            spent[0].ssa.owner.label = name
            return spent[0]

        numbers = [] if number is None else [self.arguments.scalars[number.detail]]
        return instruction(node, function, sources, numbers, self._active(node), new)

    def _name(self, node: Node) -> str:
        source = node.inputs[0]
        if node.detail == "cast" and source.kind is READ:
            return f"{source.access.tensor}_{node.dtype}"
        return "condition" if node.dtype == "bool" else NOUNS.get(node.detail, "bits")

    def _as_mask(self, node: Node, value: Registers) -> Registers:
        if node.dtype != "bool":
            return value
        mask = new_register("bool", node.name or node.access.tensor)
        reg.compares(mask, value[0], 0, self._active(node).mask, CMPMODE.NE)
        return [mask]

    def _as_bytes(self, node: Node, value: Registers) -> Registers:
        if node.dtype != "bool":
            return value
        one, zero = (
            self._at(0, name, partial(self._filled, "uint8", bit, name))
            for bit, name in ((1, "one"), (0, "zero"))
        )
        reg.select(made := new_register("uint8", "truth"), one[0], zero[0], value[0])
        return [made]

    def _offset(self, node: Node, axes: Iterable[str], with_start: bool = True) -> Any:
        """That of the first lane, from those of its axes."""
        strides, start = node.access.strides, node.access.offset * int(with_start)
        total, key = self._number(start) if with_start else 0, list[Any]([start.key])
        for axis in sorted(axes, key=self.depths.__getitem__):
            key += axis, strides[axis].key
            step = partial(_moved, total, self.positions[axis], self._number(strides[axis]))
            total = self._at(self.depths[axis], tuple(key), step)
            named(
                total,
                "offset" if axis in (self.lane, self.sweep.group) else f"{axis.strip()}_offset",
            )
        return total

    def _indices(
        self, node: Node, axes: Collection[str], parts: int, name: str = "indices"
    ) -> Registers:
        """Of each lane, from the start and those of its axes."""
        offset, depth = self._offset(node, axes), self._depth(axes)
        stride = node.access.strides.get(self.lane or "", Polynomial())
        step = self._number(stride) if stride.terms else 0

        def steps() -> Any:
            made = new_register("int32", "lane_steps" if stride.constant != 1 else "lanes")
            (reg.arange if stride.terms else reg.duplicate)(made, 0)
            if stride.constant not in (0, 1):
                reg.muls(made, made, step, self.all.mask)
            return made

        def moved(by: Any) -> Any:
            first = self._at(0, ("steps", stride.key), steps)
            if isinstance(by, int) and by == 0:
                return first
            reg.adds(made := new_register("int32", name), first, by, self.all.mask)
            return made

        key = "indices", depth, stride.key, parts, getattr(offset, "ssa", offset)

        def make() -> Registers:
            return [moved(_moved(offset, n * LANES // 2, step)) for n in range(parts)]

        return self._at(depth, key, make)

    def _place(self, node: Node) -> Place:
        access, size = node.access, byte_size(node.dtype, 1)
        address = self.arguments.memory[access.memory, held_as(node.dtype)]
        lane_bytes = target.VECTOR_BYTES // self.sweep.lanes
        if node.pickers:
            address += self._offset(node, access.strides)
            return Place(address, self.values[node.pickers[0]], False, lane_bytes)
        is_one = self.lane not in access.strides
        # A second register of 64-bit elements may start in the next row, or past the tensor.
        is_changed = any(sink.access.memory is access.memory for sink in self.sweep.sinks)
        is_own = size < 8 or (access.is_own and not (is_changed and node.kind is READ))
        if (is_one and size < 8) or (is_aligned(node, self.lane) and is_own):
            return Place(address + self._offset(node, access.strides), None, is_one, lane_bytes)
        # What keeps the address on a block goes there, and spares an instruction.
        steps = {a: s * (LANES if a == self.lane else 1) for a, s in access.strides.items()}
        whole = [
            a
            for a, s in steps.items()
            if is_multiple(s * size, target.BLOCK_BYTES) and not access.backwards
        ]
        rest = [axis for axis in steps if axis not in whole]
        indices = self._indices(node, rest, 1 + (size == 8 and not is_one))
        return Place(address + self._offset(node, whole, with_start=False), indices, is_one)

    def _start(self, node: Node, name: str, number: Any) -> Registers:
        return self._at(
            self.outer_depth,
            ("total", node),
            lambda: self._filled(node.dtype, number, node.name or name),
        )

    def _accumulate(self, fold: Node) -> None:
        source, is_along = fold.inputs[0], self.lane in fold.over
        value = self._value(source, len(self.blocks) - 1)
        self.made_at[fold] = self.outer_depth
        masks = (self.active if self.lane in fold.over or self.lane in fold.axes else self.all).of(
            fold.dtype
        )
        if is_along and len(self.blocks) - 1 == self.outer_depth and not is_wide(fold.dtype):
            self.values[fold], self.shared["lanes", fold] = value, masks[0]
            return
        name = {"add": "total", "max": "greatest", "min": "least"}[fold.detail]
        start = identity(fold.detail, fold.dtype)
        self.values[fold] = totals = self._start(fold, name, start)
        # Most instructions leave zeros outside their mask, which a sum can take in.
        ends_in_zeros = (
            source.kind is MAP
            and self.lane in source.axes
            and source.detail not in ("select", "reinterpret", "fma")
        )
        is_harmless = self.active.is_all or (fold.detail == "add" and ends_in_zeros)
        for total, part, mask in zip(totals, value, masks, strict=True):
            if is_along and not is_harmless:
                # A merging instruction would lengthen the chain from one register to the next.
                make = partial(self._filled, fold.dtype, start, "nothing", is_one=True)
                nothing = self._at(0, (fold.detail, fold.dtype), make)[0]
                reg.select(own := new_register(fold.dtype, "in_row"), part, nothing, mask)
                part = own
            call(f"reg_{fold.detail}", total, total, part, self.all.mask if is_along else mask)

    def _across_lanes(self, fold: Node) -> None:
        """The result is in the first lane, which is all that a store of one element takes."""
        total, *others = self.values[fold]
        mask = self.shared.get(("lanes", fold))
        for other in others:
            call(
                f"reg_{fold.detail}",
                both := new_register(fold.dtype, "both"),
                total,
                other,
                self.all.mask,
            )
            total = both
        result = (
            total
            if mask is None and not others
            else new_register(fold.dtype, fold.name or "reduced")
        )
        call(
            f"reg_reduce_{fold.detail.replace('add', 'sum')}",
            result,
            total,
            self.all.mask if mask is None else mask,
        )
        self.values[fold] = [result] * (1 + len(others))

    def _scanned(self, scan: Node, value: Registers) -> Registers:
        first = [self._value(each, self.outer_depth) for each in scan.inputs[1:]]

        def start() -> Registers:
            made = self._filled(scan.dtype, 0, "carry")
            for dst, src in zip(made, first[0] if first else (), strict=False):
                reg.move(dst, src)
            return made

        carry, masks = self._at(self.outer_depth, None, start), self._active(scan).of(scan.dtype)
        if self.lane not in scan.over:
            for total, part, mask in zip(carry, value, masks, strict=True):
                reg.add(total, total, part, mask)
            return carry
        return [
            self._scan_lanes(scan, part, mask, carry[0])
            for part, mask in zip(value, masks, strict=True)
        ]

    def _scan_lanes(self, scan: Node, value: Any, mask: Any, carry: Any) -> Any:
        """Each round adds the sum that ends twice as far back as the round before."""
        everything, words = self.all.mask, 1 + is_wide(scan.dtype)
        total, earlier = (
            new_register(scan.dtype, name) for name in (scan.name or "running_sum", "earlier")
        )
        reg.adds(total, value, 0, mask)
        for distance in (1 << n for n in range(words - 1, LANES.bit_length() - 1)):

            def make(distance: int = distance) -> tuple[Any, Any]:
                back, has_one = new_register("int32", "back"), new_register("bool", "has_earlier")
                reg.arange(back, -distance)
                reg.compares(has_one, back, 0, everything, CMPMODE.GE)
                reg.maxs(back, back, 0, everything)
                return back, has_one

            back, has_one = self._at(0, ("back", distance), make)
            reg.permute(reg.view(earlier, uint32), reg.view(total, uint32), reg.view(back, uint32))
            reg.add(total, total, earlier, has_one, MaskMergeMode.MERGING)
        reg.duplicate(earlier, total, everything, HighLowPart.HIGHEST)
        reg.add(total, total, carry, everything)
        reg.add(carry, carry, earlier, everything)
        return total
