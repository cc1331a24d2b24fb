"""The state of one call being traced; rewritten code reports each step of its control flow here."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from ascpy import frontend
from ascpy.dialects import target
from ascpy.dialects.asc.control import ReturnOp
from ascpy.frontend.constructs import Branch, Construct, ForLoop, Loop, UnrolledLoop, WhileLoop
from ascpy.frontend.liveness import Site
from ascpy.frontend.mutation import Watch
from ascpy.frontend.names import Names
from ascpy.frontend.repeat_loop import RepeatLoop
from ascpy.frontend.variables import Widenings
from ascpy.language.builder import Builder, current
from ascpy.language.location import refusal
from ascpy.language.printing import run_time_assert
from ascpy.language.ranges import Repetition, RunTimeRange, Split
from ascpy.language.scalar import Scalar


class Trace(Builder):
    """A builder that also knows the calls in progress."""

    def __init__(self, widenings: Widenings, prepare: Callable[[Any, Any], object]) -> None:
        """`prepare` is given each entry function and its arguments, before that runs."""
        super().__init__()
        self.widenings, self.prepare = widenings, prepare
        self.flows: list[Flow] = []
        # Under run-time control, where only a second trace can tell whether the object changes.
        self.has_cached_an_object = False


def active_trace() -> Trace:
    builder = current()
    assert isinstance(builder, Trace)
    return builder


class Flow(Names):
    builder: Trace

    def __init__(self, builder: Trace, function: Callable[..., Any], arguments: Any) -> None:
        super().__init__(builder, builder.widenings)
        self.function, self.arguments = function, arguments
        if not builder.flows:
            builder.prepare(vars(function)["__wrapped__"], arguments.values())
        # An `if` on a constant is that constant.
        self.constructs: list[Construct | bool] = []
        self.returns: list[tuple[ReturnOp, Any]] = []
        self.depth = len(builder.run_time_blocks)
        self.watch: Watch | None = None
        # The names that `:=` assigns, and for each open operand those that it has assigned.
        self.assigned_inside: Collection[str] = ()
        self.journals: list[dict[int, Any]] = []

    def begin_if(self, site: Site, condition: "bool | Scalar") -> bool:
        if isinstance(condition, bool):
            self.constructs.append(condition)
            return condition
        outer = self.constructs[-1] if self.constructs else None
        self.constructs.append(Branch(self, site, condition, outer))
        return True

    def begin_else(self) -> bool:
        """Leaves `live` saying whether the else branch is traced."""
        branch = self.constructs[-1]
        if isinstance(branch, Branch):
            return branch.begin_else()
        if branch:
            self.constructs[-1] = _TakenBranch(self)
        return False

    def begin_for(self, site: Site, items: Any, names: str) -> Iterable[Any]:
        """`names` are those of the target's parts, with a space between them."""
        name = "" if " " in names else names
        if isinstance(items, Split):
            tile_loop = frontend.TileLoop(self, site, items, names.split(" "))
            self.constructs.append(tile_loop)
            return tile_loop
        loop: ForLoop | RepeatLoop | UnrolledLoop
        if isinstance(items, Repetition):
            loop = RepeatLoop(self, site, items, name)
        elif isinstance(items, RunTimeRange) or (isinstance(items, range) and items):
            if (
                self.builder.kind == "vf"
                and len(self.builder.loop_blocks) == target.MAX_VF_LOOP_DEPTH
            ):
                raise refusal(
                    f"a vector function nests at most {target.MAX_VF_LOOP_DEPTH} loops",
                    "merge two loops, or move the outermost into the kernel",
                )
            loop = ForLoop(self, site, items, name)
        else:
            loop = UnrolledLoop(self, site, items)
        self.constructs.append(loop)
        return loop

    def begin_while(self, site: Site) -> bool:
        self._refuse_in_vector_function("`while`", always=True)
        self.constructs.append(WhileLoop(self, site))
        return self.begin_iteration()

    def test_while(self, condition: "bool | Scalar") -> bool:
        loop = self.constructs[-1]
        assert isinstance(loop, WhileLoop)
        return loop.test(condition)

    def _loop(self) -> Loop:
        return next(c for c in reversed(self.constructs) if isinstance(c, Loop))

    def begin_iteration(self) -> bool:
        return self._loop().begin_iteration()

    def end_iteration(self) -> bool:
        return self._loop().end_iteration()

    def end(self) -> bool:
        construct = self.constructs.pop()
        return False if isinstance(construct, bool) else construct.end()

    def jump(self, kind: str) -> None:
        loop = self._loop()
        is_static = isinstance(loop, UnrolledLoop) and loop.depth == len(
            self.builder.run_time_blocks
        )
        self._refuse_in_vector_function(f"`{kind}`", always=not is_static)
        loop.jump(kind)
        self.live = False

    def leave(self, value: Any = None) -> None:
        is_conditional = len(self.builder.run_time_blocks) > self.depth
        self._refuse_in_vector_function("an early `return`", always=is_conditional)
        self.returns.append((self.builder.add(ReturnOp), value))
        self.live = False
        # After this, the rest of a helper runs only sometimes, and its caller can tell.
        if is_conditional and self.watch is None and self is not self.builder.flows[0]:
            name = self.function.__name__
            roots = [(f"`{key}`", item) for key, item in self.arguments.items()]
            self.watch = Watch([*roots, (f"{name}()", self.function), ("the result", value)], None)

    def reject(self, error: object) -> bool:
        """Whether a `raise` happens at run time, as a ValueError in an operator's code does."""
        is_operators = self.builder.operator is not None and self.builder.kind == "kernel"
        if not (is_operators or self.builder.kind == "host") or not isinstance(error, ValueError):
            return False
        run_time_assert(False, error)
        self.live = False
        return True

    def fall_off(self) -> None:
        if self.live:
            self.leave()
        if self.watch is not None:
            self.watch.check(None, "after a run-time `return`")

    def _refuse_in_vector_function(self, what: str, always: bool) -> None:
        if always and self.builder.kind == "vf":
            raise refusal(
                f"a vector function has only `for` and `if`, not {what}",
                "work out the trip count first and loop over range(), or use a mask",
            )


class _TakenBranch(Construct):
    """An `if` on a true constant, while its else branch is being skipped."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.was_live = flow, flow.live
        flow.live = False

    def end(self) -> bool:
        self.flow.live = self.was_live
        return False
