"""Writes a planned loop for a whole group of cores, with each inner loop's stages skewed."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, erase, ops_in
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile.groups import GroupOp, StrideOp
from ascpy.dialects.tile.loops import RequireOp, StartOp, StepOp, TileLoopOp
from ascpy.dialects.tile.types import axis_name
from ascpy.language.scalar import ceildiv
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.copying import copy_of
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube import tiling
from ascpy.passes.tile.cube.loop_plan import LoopPlan, only_group
from ascpy.passes.tile.cube.rings import Staging
from ascpy.passes.tile.cube.stage_writer import StageWriter
from ascpy.passes.tile.cube.tiling import counted
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, choose, loop, maximum, named, number, ssa


class _Turns(NamedTuple):
    """The steps of a loop on one group. For the number of one, `at` gives its spans and values."""

    name: str
    count: Any
    at: Callable[[Any], tuple[dict[str, Span], dict[SSAValue, SSAValue]]]


class LoopWriter:
    def __init__(self, kernel: Kernel, staging: Staging, plan: LoopPlan) -> None:
        self._kernel, self._writer, self._staging, self._plan = kernel, kernel.writer, staging, plan

    def write(self, group: Any, groups: Any) -> None:
        plan, halved = self._plan, []
        for op in plan.buffers:
            strides, size = plan.cuts.strides(op.literal("axes"), dtype := dtype_of(op.result))
            tensor = self._staging.tensor(op.label, dtype, size).ssa
            for user in [
                use.operation for use in op.result.uses if type(use.operation) is StrideOp
            ]:
                user.results[0].replace_all_uses_with(ssa(strides[user.axis.data]))
                erase(user)
            op.result.replace_all_uses_with(tensor)
            halved += [tensor] * (op in plan.halved)
            erase(op)
        self._stages = {
            op: StageWriter(
                self._kernel, self._staging, plan.cuts, stages, halved, plan.loops_apart(op)
            )
            for op, stages in plan.stages.items()
        }
        self._loop(plan.loop, self._shared(self._tiles(plan.loop), group, groups), {})

    def _tiles(self, op: TileLoopOp) -> _Turns:
        sizes, facts = self._plan.cuts.sizes, self._kernel.facts
        extents = {a: number(n, (0, MAX_EXTENT)) for a, n in zip(op.axes, op.extents, strict=True)}
        counts = {a: named(ceildiv(extents[a], sizes[a]), f"{a}_tiles") for a in op.axes}
        even = [a for a in op.axes if sizes[a] == 1 or facts.holds(extents[a] % sizes[a] == 0)]
        steps = [o for o in ops_in(op.body) if isinstance(o, StepOp) and o.axis in op.body.args]

        def at(turn: Any) -> tuple[dict[str, Span], dict[SSAValue, SSAValue]]:
            spans = {}
            for axis, index in tiling.unravelled(turn, counts).items():
                span = tiling.span_at(axis, index, sizes[axis], extents[axis], sizes[axis])
                spans[axis] = span._replace(size=sizes[axis]) if axis in even else span
            given: Any = {
                o.result: ssa(spans[axis_name(o.axis)][type(o) is not StartOp]) for o in steps
            }
            return spans, given

        total = reduce(lambda a, b: counted(a * b), counts.values(), 1)
        return _Turns(f"{''.join(op.axes[-1:]) or 'tile'}_step", named(total, "steps"), at)

    def _shared(self, turns: _Turns, group: Any, groups: Any) -> _Turns:
        """Every other round goes backwards, which evens out steps that grow longer and longer."""

        def place(turn: Any) -> Any:
            return choose(turn % 2 == 0, group, groups - 1 - group)

        rounds = named(turns.count // groups, "full_rounds")
        count = named(
            counted(rounds + choose(place(rounds) < turns.count % groups, 1, 0)), "rounds"
        )
        return _Turns(
            "round",
            count,
            lambda turn: turns.at(named(counted(turn * groups + place(turn)), "step")),
        )

    def _range(self, op: Any) -> _Turns:
        start, stop, step = map(number, op.inputs)
        count = named(counted(ceildiv(maximum(stop - start, 0), step)), "steps")
        name = op.label or "count"

        def at(turn: Any) -> tuple[dict[str, Span], dict[SSAValue, SSAValue]]:
            return {}, {op.body.args[0]: ssa(named(start + turn * step, name))}

        return _Turns(f"{name}_step", count, at)

    def _loop(self, op: Any, turns: _Turns, spans: Mapping[str, Span]) -> None:
        group = only_group(op)
        if group is not None and self._stages[group].stages.steps:
            branch(turns.count > 0, lambda: self._skewed(op, group, turns, spans))
            return
        with loop(turns.name, 0, turns.count) as turn:
            own, given = turns.at(turn)
            for old, new in given.items():
                old.replace_all_uses_with(new)
                erase(old.owner)  # type: ignore[arg-type]
            inside = [self._writer.insert(op.body.detach_op(each)) for each in ops_in(op.body)]
            self._statements(inside, {**spans, **own})

    def _statements(self, ops: list[AscOp], spans: Mapping[str, Span]) -> None:
        for op in ops:
            is_staged = type(op) is control.ForOp and (group := only_group(op)) is not None
            is_staged = is_staged and bool(self._stages[group].stages.steps)
            if type(op) not in (GroupOp, TileLoopOp) and not is_staged:
                for region in op.regions:
                    self._statements(ops_in(region.block), spans)
                continue
            with self._writer.before(op):
                if type(op) is GroupOp:
                    (own := self._stages[op]).enter(op, spans)
                    own.check_lengths(op.location)
                    for stage in range(own.stages.last + 1):
                        own.write(stage)
                else:
                    turns = self._tiles(op) if type(op) is TileLoopOp else self._range(op)
                    self._loop(op, turns, spans)
            erase(op)

    def _skewed(self, op: Any, group: GroupOp, turns: _Turns, spans: Mapping[str, Span]) -> None:
        own = self._stages[group]
        lags = own.stages.lags

        def write(turn: Any, stages: list[int]) -> None:
            """Each stage works out its step's numbers again. The first also checks them."""
            inner, copies = turns.at(turn)
            for each in ops_in(op.body):
                is_known = bool(each.results) and each.results[0] in copies
                if not is_known and (type(each) is not RequireOp or 0 in stages):
                    made = self._writer.insert(copy_of(each, copies))
                    if each is group:
                        copy = made
            own.enter(copy, {**spans, **inner}, turn)
            if 0 in stages:
                own.check_lengths(group.location)
            for stage in stages:
                own.write(stage)
            erase(copy)

        own.enter(group, spans)
        with own.fixed_operands(), loop(turns.name, 0, turns.count + lags[-1]) as now:
            for lag, stages in groupby(range(len(lags)), key=lags.__getitem__):
                is_due = (now >= lag) & (now < turns.count + lag) if lag else now < turns.count
                is_due = now >= lag if lag == lags[-1] else is_due
                branch(is_due, partial(lambda n, s: write(counted(now - n), s), lag, list(stages)))
