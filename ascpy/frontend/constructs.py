"""Traces one `if` or loop: each body once, with variables where paths meet."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from xdsl.ir import Block

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import target
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import AscOp, dissolve, erase, insert_before
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.frontend.liveness import Site
from ascpy.frontend.merging import IN_EACH_BRANCH, Unmergeable
from ascpy.frontend.mutation import Watch
from ascpy.frontend.names import Names
from ascpy.frontend.variables import UNBOUND, Home, require_mergeable
from ascpy.frontend.walrus import Doubtful
from ascpy.language.builder import MAX_TRACED_OPS, Expansion, too_long
from ascpy.language.location import here, refusal, user_frame
from ascpy.language.ranges import RunTimeRange, static_range
from ascpy.language.scalar import Scalar, binary, bounds_of, convert

# The value of each name at the end of one path.
Edge = dict[str, Any]

_STEPS_TO_JUDGE_BY = 64


class Construct:
    """Its methods return whether any name takes a new value."""

    noun, way_out = "", IN_EACH_BRANCH

    def __init__(self, flow: Names, site: Site, names: Iterable[str]) -> None:
        self.flow, self.site, self.builder = flow, site, flow.builder
        self.location = here()
        self.watch: Watch | None = None
        self.homes: dict[str, Home] = {}
        self.entry: Edge = {}
        frame = user_frame()
        self.roots = {
            name: scope[name]
            for scope in (frame.f_globals, frame.f_locals)
            for name in site.mentioned.intersection(scope.keys())
        }
        for name in sorted(names):
            value = frame.f_locals.get(name, UNBOUND) if name in site.live_in else UNBOUND
            value = UNBOUND if isinstance(value, Doubtful) else value
            self.homes[name], self.entry[name] = flow.home_for(name, value, site), value

    def start_watching(self) -> None:
        site, frame = self.site, user_frame()
        roots = [(f"`{n}`", v) for n, v in sorted(self.roots.items()) if n in site.live_in]
        self.watch = Watch(roots, site.node, site.assigned)

        def binding(name: str) -> list[Any]:
            return [frame.f_locals.get(name, frame.f_globals.get(name))]

        for name in sorted(self.roots.keys() - site.assigned):
            self.watch.watch(f"`{name}`", partial(binding, name))

    def check_watch(self) -> None:
        if self.watch is not None:
            self.watch.check(self.site.node, f"inside a run-time {self.noun}")

    def edge(self, leaves: bool = False) -> Edge:
        """Brings the variables up to date, as a path makes for a place where paths meet.

        On a path that `leaves` the construct, a name that nothing reads may hold a stale value.
        """
        scope = user_frame().f_locals if self.homes else {}
        names = [name for name in self.homes if not leaves or name in self.site.live_out]
        values = {name: scope.get(name, UNBOUND) for name in names}
        for name, value in values.items():
            self.homes[name].store(value)
        return values

    def join(self, edges: Sequence[Edge], names: Iterable[str]) -> bool:
        self.flow.live = bool(edges)
        self.flow.forget(self.site.assigned)
        updates = {}
        for name in sorted(self.homes.keys() & names) if edges else ():
            try:
                home = self.homes[name]
                updates[name] = home.value = home.meet([edge[name] for edge in edges])
            except Unmergeable as failure:
                updates[name] = UNBOUND
                self.flow.explain(name, self.unmergeable(name, failure))
        return self.flow.update(updates)

    def unmergeable(self, name: str, failure: Unmergeable) -> tuple[str, str]:
        line = position_of(self.location).line
        fix = failure.fix.replace(IN_EACH_BRANCH, self.way_out)
        return f"`{name}` {failure} through the run-time {self.noun} at line {line}", fix

    def release(self) -> None:
        for home in self.homes.values():
            home.users -= 1

    def end(self) -> bool:
        raise NotImplementedError


class Branch(Construct):
    noun = "`if`"

    def __init__(self, flow: Names, site: Site, condition: Scalar, outer: object) -> None:
        super().__init__(flow, site, site.assigned & site.live_out)
        self.condition = condition.operand(self.builder)
        scope = user_frame().f_locals
        self.before = {name: scope.get(name, UNBOUND) for name in site.rebound}
        self.held = {n: flow.homes[n].value for n in site.assigned if n in flow.homes}
        self.arms: list[Block] = []
        self.edges: list[Edge] = []
        if isinstance(outer, Branch) and site.continues(outer.site):
            self.watch = outer.watch
        else:
            self.start_watching()
        self.builder.open(Block())

    def end_arm(self) -> None:
        if self.flow.live:
            self.edges.append(self.edge())
        self.arms.append(self.builder.close())
        self.check_watch()

    def begin_else(self) -> bool:
        self.end_arm()
        self.builder.open(Block())
        self.flow.live = True
        self.flow.forget(self.site.assigned)
        for name, value in self.held.items():
            # A loop in the first branch may have taken the name for its counter.
            home = self.flow.homes.get(name)
            if home is not None and home.users:
                home.value = value
        for name, value in self.before.items():
            # Reading the variable anew spares the C++ a copy made before the other branch's store.
            if isinstance(value, Scalar) and name in self.homes and self.homes[name].value is value:
                self.before[name] = self.homes[name].value = self.homes[name].refresh(value)
        return self.flow.update(self.before)

    def end(self) -> bool:
        self.end_arm()
        self.builder.add(control.IfOp, [self.condition], None, self.arms, self.location)
        self.release()
        return self.join(self.edges, self.site.live_out)


class Loop(Construct):
    noun = "loop"
    way_out = "carry one of those round the loop, with a flag beside it if it may be absent"

    def __init__(self, flow: Names, site: Site, names: Iterable[str]) -> None:
        super().__init__(flow, site, names)
        self.breaks: list[Edge] = []
        self.continues: list[Edge] = []

    def jump(self, kind: str) -> None:
        (self.breaks if kind == "break" else self.continues).append(self.edge(kind == "break"))
        self.add_jump(kind)

    def add_jump(self, kind: str) -> None:
        self.builder.add(control.BreakOp if kind == "break" else control.ContinueOp)

    def begin_iteration(self) -> bool:
        raise NotImplementedError

    def end_iteration(self) -> bool:
        raise NotImplementedError


class RunTimeLoop(Loop):
    def __init__(self, flow: Names, site: Site) -> None:
        super().__init__(flow, site, site.rebound)
        self.body = Block()
        self.carried = [name for name in self.homes if name in site.live_inside]
        self.start_watching()

    def begin_iteration(self) -> bool:
        self.builder.open(self.body, loop=True)
        self.flow.forget(self.site.assigned)
        updates = {}
        for name in self.carried:
            home, entry = self.homes[name], self.entry[name]
            if entry is UNBOUND:
                reason = f"`{name}` has no value in the first iteration of this run-time loop"
                self.flow.explain(name, (reason, "give it one before the loop"))
            else:
                updates[name] = home.value = home.reload(entry)
        return self.flow.update(updates)

    def end_iteration(self) -> bool:
        if self.flow.live:
            self.continues.append(self.edge())
        for name in self.carried:
            ends = [self.entry[name], *[edge[name] for edge in self.continues]]
            try:
                if ends[0] is not UNBOUND:
                    require_mergeable(ends)
            except Unmergeable as failure:
                raise CompileError(*self.unmergeable(name, failure), self.location) from None
        return False

    def finish(self, exits: Sequence[Edge]) -> bool:
        self.check_watch()
        self.release()
        return self.join([*exits, *self.breaks], self.site.live_out)


class ForLoop(RunTimeLoop):
    def __init__(self, flow: Names, site: Site, steps: range | RunTimeRange, name: str) -> None:
        builder = flow.builder
        self.name, self.steps = name, steps
        self.may_be_empty = isinstance(steps, RunTimeRange)
        self.dtype = "uint16" if builder.kind == "vf" else "int64"
        bounds = _hardware_bounds(steps) if builder.kind == "vf" else steps
        self.limits = [bounds_of(v) or (0, 0) for v in (bounds.start, bounds.stop, bounds.step)]
        self.operands = [
            convert(v, self.dtype).ssa for v in (bounds.start, bounds.stop, bounds.step)
        ]
        low, high = self.limits[2]
        self.direction = 1 if low >= 0 else -1 if high < 0 else 0
        super().__init__(flow, site)
        self.label = name
        builder.loop_bounds[self.body] = self.operands
        if name in flow.homes and not flow.homes[name].users:
            # The counter is a variable of its own, and need not be copied to an earlier one.
            del flow.homes[name]

    def __iter__(self) -> Iterator[Any]:
        start, stop, _ = self.limits
        up, down = (start[0], stop[1] - 1), (stop[0] + 1, start[1])
        either = min(up[0], down[0]), max(up[1], down[1])
        low, high = {1: up, -1: down, 0: either}[self.direction]
        high = max(low, high)
        if self.dtype == "uint16":
            high = min(high, target.MAX_VF_TRIPS - 1)
        argument = self.body.insert_arg(types.ScalarType.of(self.dtype), 0)
        counter = Scalar.bounded(argument, (low, min(high, 2**63 - 1)))
        if self.dtype == "uint16":
            with self.builder.appending_to(self.body):
                value = self.steps.start + counter * self.steps.step
            if value.ssa is not argument:
                self.label = f"{self.name}_step"
            counter = value
        yield counter

    def end(self) -> bool:
        self.builder.close()
        op = self.builder.add(
            control.ForOp, self.operands, None, [self.body], self.location, direction=self.direction
        )
        op.label = self.label or None
        return self.finish([*[self.entry] * self.may_be_empty, *self.continues])


def _hardware_bounds(steps: range | RunTimeRange) -> RunTimeRange:
    """A hardware loop counts from 0 in steps of 1, in 16 bits."""
    trips = RunTimeRange(steps.start, steps.stop, steps.step).trips()
    low, _ = bounds_of(trips) or (0, 0)
    if low > target.MAX_VF_TRIPS:
        raise refusal(
            f"a loop in a vector function runs at most {target.MAX_VF_TRIPS:,} times",
            "split it into two nested loops",
        )
    return RunTimeRange(0, binary("max", trips, 0) if low < 0 else trips, 1)


class WhileLoop(RunTimeLoop):
    def __init__(self, flow: Names, site: Site) -> None:
        super().__init__(flow, site)
        self.exits: list[Edge] = []
        self.runs = True

    def test(self, condition: "bool | Scalar") -> bool:
        if condition is not True:
            self.exits.append(self.edge())
            for name, value in self.exits[0].items():
                self.homes[name].value = value
        if isinstance(condition, Scalar):
            self.builder.add(control.ConditionOp, [condition.operand(self.builder)])
        self.runs = condition is not False
        return self.runs

    def end(self) -> bool:
        self.builder.close()
        op = self.builder.add(control.WhileOp, (), None, [self.body], self.location)
        if not self.runs:
            dissolve(op)
        return self.finish(self.exits)


class UnrolledLoop(Loop):
    """Python's own loop. A jump taken at run time leaves an `asc.once` around the copies."""

    def __init__(self, flow: Names, site: Site, items: Any) -> None:
        if not hasattr(type(items), "__iter__") and not hasattr(type(items), "__getitem__"):
            raise refusal(f"a `for` cannot loop over {items!r}", "loop over range(n), or a list")
        self.items = items
        self.can_break, self.can_continue = ast.Break in site.jumps, ast.Continue in site.jumps
        names = site.rebound if self.can_break or self.can_continue else ()
        super().__init__(flow, site, names)
        self.expansion = Expansion("unrolled loop", self.builder)
        self.builder.expansions.append(self.expansion)
        self.depth = len(self.builder.run_time_blocks)
        self.break_ops: list[AscOp] = []
        self.continue_ops: list[AscOp] = []
        self.scope = self.builder.open(Block(), run_time=False) if self.can_break else None
        self.steps_taken = 0

    def __iter__(self) -> Iterator[Any]:
        for item in self.items:
            yield item
            if not self.flow.live:
                return

    def begin_iteration(self) -> bool:
        if self.steps_taken == _STEPS_TO_JUDGE_BY:
            self.refuse_if_hopeless()
        self.steps_taken += 1
        self.expansion.ops_before_step = self.builder.op_count
        self.builder.count(1)
        self.breaks_before = len(self.break_ops)
        if self.can_continue:
            self.builder.open(Block(), run_time=False)
        return False

    def refuse_if_hopeless(self) -> None:
        """Spares tracing up to the limit where the remaining steps are sure to pass it."""
        if not isinstance(self.items, static_range) or self.site.jumps - {ast.Continue}:
            return
        last_step = self.builder.op_count - self.expansion.ops_before_step
        cost = 1 if self.site.steps_differ else last_step
        if self.items.values[self.steps_taken + MAX_TRACED_OPS // cost :]:
            raise too_long(self.expansion)

    def add_jump(self, kind: str) -> None:
        (self.break_ops if kind == "break" else self.continue_ops).append(
            self.builder.add(control.BreakOp)
        )
        if self.watch is None and len(self.builder.run_time_blocks) > self.depth:
            self.start_watching()

    def close_scope(self, jumps: list[AscOp]) -> bool:
        """Whether any of the jumps is conditional, so that the scope has to stay."""
        block = self.builder.close()
        if jumps and jumps[-1] is block.last_op:
            erase(jumps.pop())
        op = self.builder.add(control.OnceOp, (), None, [block], self.location)
        if not jumps:
            dissolve(op)
        return bool(jumps)

    def end_iteration(self) -> bool:
        if not self.can_continue:
            return False
        if self.flow.live and self.continues:
            self.continues.append(self.edge())
        stays = self.close_scope(self.continue_ops)
        if stays and (crossing := self.break_ops[self.breaks_before :]):
            self.relay_breaks(crossing)
        if not self.break_ops:
            self.check_watch()
            self.watch = None
        edges, self.continues, self.continue_ops = self.continues, [], []
        return self.join(edges, self.site.rebound) if edges else False

    def relay_breaks(self, crossing: list[AscOp]) -> None:
        """A `break` inside an iteration's own scope sets a flag, to break again after it."""
        builder, scope = self.builder, self.builder.blocks[-1].last_op
        assert scope is not None
        no, yes = (builder.constant(value, types.BOOL) for value in (False, True))
        flag = VarOp.make([no], types.PlaceType.of(types.BOOL), self.location)
        flag.label = "stop"
        insert_before(scope, flag)
        for op in crossing:
            insert_before(op, StoreOp.make([flag.result, yes], None, op.location))
        relay = control.BreakOp.make(location=self.location)
        stopped = builder.add(LoadOp, [flag.result], types.BOOL).result
        builder.add(control.IfOp, [stopped], None, [Block([relay]), Block()])
        self.break_ops[self.breaks_before :] = [relay]

    def end(self) -> bool:
        self.builder.expansions.pop()
        edges = [*self.breaks, *([self.edge()] if self.flow.live and self.breaks else [])]
        if self.scope is not None:
            self.close_scope(self.break_ops)
        self.check_watch()
        self.release()
        return self.join(edges, self.site.live_out) if edges else False
