"""The IR under construction while a kernel is traced."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import repeat
from typing import Any, NoReturn, TypeVar

from xdsl.ir import Attribute, Block, SSAValue

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc.base import AscOp, dissolve
from ascpy.dialects.asc.control import FuncOp, HelperOp, returns_of
from ascpy.dialects.asc.depth import MAX_DEPTH
from ascpy.dialects.asc.values import ConstantOp
from ascpy.language.location import here, refusal

MAX_TRACED_OPS = 200_000

Op = TypeVar("Op", bound=AscOp)

_current: ContextVar["Builder | None"] = ContextVar("builder", default=None)


def tracing() -> bool:
    return _current.get() is not None


def current() -> "Builder":
    builder = _current.get()
    if builder is None:
        raise refusal(
            "this call builds part of a kernel, but no kernel is being compiled",
            "move it into a function decorated with @asc.jit",
        )
    return builder


def refuse_for_good(message: str, fix: str) -> NoReturn:
    """An `except` that swallowed this would pick its fallback whatever the device's value is."""
    current().refuse_at_end(message, fix)
    raise refusal(message, fix)


class Expansion:
    """An unrolled loop or a call, which is what makes a trace long."""

    def __init__(self, noun: str, builder: "Builder") -> None:
        self.noun, self.location, self.ops_before = noun, here(), builder.op_count
        # The ops before its current iteration.
        self.ops_before_step = builder.op_count


def too_long(culprit: Expansion) -> CompileError:
    return CompileError(
        f"this {culprit.noun} takes the kernel past {MAX_TRACED_OPS:,} traced operations",
        "loop with range(), which stays a loop; static_range() and lists are unrolled"
        if culprit.noun == "unrolled loop"
        else "repeat work in a loop over range(), and keep a large table in a tensor",
        culprit.location,
    )


class Builder:
    """A block is filled while it is open, and its op is added once it closes."""

    def __init__(self) -> None:
        self.functions: list[FuncOp] = []
        self.op_count = 0
        self.expansions: list[Expansion] = []
        # The run-time numbers that marks stand for, in the compiler's own messages.
        self.marks: dict[str, Any] = {}
        self.pipe: Any = None
        self.is_cube_only = False
        # The dtypes that are sorted, and where pairs were counted as float32 for want of one.
        self.score_dtypes: set[str] = set()
        self.assumed_scores: Any = None
        self.pending_error: CompileError | None = None
        # The shapes and strides of the launch, by argument, and what `asc.static` made of them.
        self.examples: dict[int, int] = {}
        self.statics: list[Any] = []
        # While a function with `@asc.op` is traced, what it has allocated and asked for.
        self.operator: Any = None
        self.kind = ""
        self.blocks: list[Block] = []
        # The open blocks that run conditionally or repeatedly, and those that are loops.
        self.run_time_blocks: list[Block] = []
        self.loop_blocks: list[Block] = []
        # The start, stop and step of each `for`, by its body.
        self.loop_bounds: dict[Block, Sequence[SSAValue]] = {}
        self._constants: dict[tuple[Attribute, Any], SSAValue] = {}

    @contextmanager
    def installed(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @contextmanager
    def function(self, kind: str, body: Block) -> Iterator[None]:
        """Traces into a function of its own, from which no value of the caller is visible."""
        outer = self.kind, self.blocks, self.run_time_blocks, self.loop_blocks, self._constants
        self.kind, self.blocks, self.run_time_blocks, self.loop_blocks = kind, [body], [], []
        self._constants = {}
        yield
        self.kind, self.blocks, self.run_time_blocks, self.loop_blocks, self._constants = outer

    def open(self, block: Block, run_time: bool = True, loop: bool = False) -> Block:
        if len(self.blocks) > MAX_DEPTH:
            raise refusal(
                f"this is inside more than {MAX_DEPTH:,} run-time branches, loops and calls",
                "split the chain into helpers that are called one after another",
            )
        self.blocks.append(block)
        if run_time:
            self.run_time_blocks.append(block)
        if loop:
            self.loop_blocks.append(block)
        return block

    def close(self) -> Block:
        block = self.blocks.pop()
        for stack in (self.run_time_blocks, self.loop_blocks):
            if stack and stack[-1] is block:
                stack.pop()
        return block

    @contextmanager
    def appending_to(self, *nested: Block) -> Iterator[None]:
        """Adds to a block that is closed, or is not the innermost; the last of `nested`."""
        self.blocks += nested
        try:
            yield
        finally:
            del self.blocks[-len(nested) :]

    def add(
        self,
        kind: type[Op],
        operands: Sequence[SSAValue] = (),
        result: Attribute | None = None,
        blocks: Sequence[Block] = (),
        location: Any = None,
        **properties: Any,
    ) -> Op:
        self.count(1)
        op = kind.make(operands, result, location or here(), blocks, **properties)
        self.blocks[-1].add_op(op)
        return op

    def count(self, ops: int) -> None:
        self.op_count += ops
        if self.op_count <= MAX_TRACED_OPS:
            return
        # Blame the innermost expansion that holds most of the trace.
        heavy = [e for e in self.expansions if 2 * e.ops_before < self.op_count]
        spread = [e for e in heavy if 2 * e.ops_before_step > self.op_count]
        raise too_long((spread or heavy or [Expansion("kernel", self)])[-1])

    def refuse_at_end(self, message: str, fix: str) -> None:
        """Lets the trace go on, since what it learns later may have it redone."""
        self.pending_error = self.pending_error or refusal(message, fix)

    def constant(self, value: Any, kind: Attribute) -> SSAValue:
        """Each constant is made once, at the top of its function."""
        key = kind, repr(value) if isinstance(value, float | tuple) else value
        known = self._constants.get(key)
        if known is None:
            op = ConstantOp.make((), kind, value=value)
            entry = self.blocks[0]
            if self._constants:
                entry.insert_op_after(op, next(reversed(self._constants.values())).owner)  # type: ignore[arg-type]
            elif entry.first_op is not None:
                entry.insert_op_before(op, entry.first_op)
            else:
                entry.add_op(op)
            known = self._constants[key] = op.result
        return known

    def sees(self, value: SSAValue) -> bool:
        block = block_of(value)
        # Most values are of the outermost block or the innermost, however many lie between.
        return block is self.blocks[-1] or any(map(operator.is_, self.blocks, repeat(block)))

    def use(self, value: SSAValue) -> SSAValue:
        """Checks that a value is in scope, inlining the helper that it escaped from if need be."""
        while not self.sees(value):
            block = block_of(value)
            owner = block.parent_op() if block is not None else None
            if not isinstance(owner, HelperOp) or returns_of(owner):
                made = position_of(getattr(value.owner, "location", None))
                raise refusal(
                    "this uses a run-time value that does not exist here"
                    + (f"; line {made.line} made it" if made.line else ""),
                    "create it before the run-time `if` or loop that made it; a vector function "
                    "must take it as an argument",
                )
            dissolve(owner)
        return value


def block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent
