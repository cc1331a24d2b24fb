"""Lets a pass write its output in ascpy's own language, at any point of a kernel.

    with writing(kernel) as writer, writer.before(op):
        with loop("row", 0, number(rows)) as row:
            data_copy_pad(local, source[row * pitch], params)

What is added takes the Python line of `op`, and so does any refusal. Calls are recorded as a
kernel's author would write them, so the pass must come before `resolve-overloads`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ascpy.analysis.intervals import Interval
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.control import ForOp, FuncOp, IfOp, YieldOp
from ascpy.dialects.asc.types import INT64, ScalarType
from ascpy.dialects.asc.values import (
    ConstantOp,
    ConvertOp,
    LoadOp,
    MemberOp,
    OffsetOp,
    constant_of,
)
from ascpy.dialects.intrinsics.traits import has
from ascpy.language.builder import Builder, block_of, current
from ascpy.language.location import here, located
from ascpy.language.scalar import Integer, Scalar, bounds_of, ceildiv, convert
from ascpy.language.tiles.shapes import maximum, minimum
from ascpy.language.traced import Traced

__all__ = [
    "Writer",
    "branch",
    "choose",
    "located",
    "loop",
    "maximum",
    "minimum",
    "name_of",
    "named",
    "number",
    "round_up",
    "ssa",
    "when",
    "within",
    "writing",
]

Op = TypeVar("Op", bound=AscOp)
Value = TypeVar("Value")


class Writer(Builder):
    """A builder for a kernel that is already traced."""

    def __init__(self, kernel: FuncOp) -> None:
        super().__init__()
        self.kernel, self.kind, self.blocks = kernel, "kernel", [kernel.body]
        # The op that additions go before, for each block where they do not go last.
        self._anchors: dict[Block, Operation | None] = {}
        self._leading: dict[tuple[Attribute, str], ConstantOp] = {}
        op: Any = kernel.body.first_op
        while isinstance(op, ConstantOp) or has(op, intrinsics.INSERT_SYNC):
            if op.results:
                self._leading[op.result.type, repr(literal_of(op.value))] = op
            op = op.next_op
        # Whether anything was added.
        self.has_written = False

    def _first(self) -> Operation | None:
        """The request for synchronisation stays at the very top."""
        first = self.kernel.body.first_op
        return first.next_op if first and has(first, intrinsics.INSERT_SYNC) else first

    @contextmanager
    def before(self, anchor: Operation) -> Iterator[None]:
        """Adds before an op, with its location."""
        assert anchor.parent is not None
        with self._inside(anchor.parent, anchor), located(anchor.location):
            yield

    @contextmanager
    def after(self, anchor: Operation) -> Iterator[None]:
        """Adds after an op, with its location."""
        assert anchor.parent is not None
        with self._inside(anchor.parent, anchor.next_op), located(anchor.location):
            yield

    @contextmanager
    def at_end(self, block: Block) -> Iterator[None]:
        """Adds to a block, which may be that of an op still being written."""
        with self._inside(block, None):
            yield

    @contextmanager
    def _inside(self, block: Block, anchor: Operation | None) -> Iterator[None]:
        outer, self._anchors[block] = self._anchors.get(block), anchor
        with self.appending_to(block):
            yield
        self._anchors[block] = outer

    def insert(self, op: Op) -> Op:
        """Adds an op that is already built."""
        block, self.has_written = self.blocks[-1], True
        if (anchor := self._anchors.get(block)) is None:
            block.add_op(op)
        else:
            block.insert_op_before(op, anchor)
        return op

    def add(
        self,
        kind: type[Op],
        operands: Sequence[SSAValue] = (),
        result: Attribute | None = None,
        blocks: Sequence[Block] = (),
        location: Any = None,
        **properties: Any,
    ) -> Op:
        return self.insert(kind.make(operands, result, location or here(), blocks, **properties))

    def constant(self, value: Any, kind: Attribute) -> SSAValue:
        if self.kind != "kernel":
            return super().constant(value, kind)
        op = self._leading.get((kind, repr(value)))
        if op is None or op.parent is None:
            op = self._leading[kind, repr(value)] = ConstantOp.make((), kind, value=value)
            if (first := self._first()) is None:
                self.kernel.body.add_op(op)
            else:
                insert_before(first, op)
        return op.result

    def reaches(self, value: SSAValue) -> bool:
        """Whether a value exists at the place that is being written."""
        home, op = block_of(value), value.owner
        for block in reversed(self.blocks):
            anchor, inner = self._anchors.get(block), block
            while inner is not home and (anchor := inner.parent_op()) and anchor.parent:
                inner = anchor.parent
            if inner is home:
                return isinstance(op, Block) or anchor is None or op.is_before_in_block(anchor)
            if block.parent is not None:
                break
        return False

    def sees(self, value: SSAValue) -> bool:
        """A pass answers for its own scopes, and the verifier checks them."""
        return True


@contextmanager
def writing(kernel: FuncOp) -> Iterator[Writer]:
    """Whatever joins `writer.functions` meanwhile is put above the kernel."""
    writer = Writer(kernel)
    with writer.installed(), located(kernel.location):
        yield writer
    for function in writer.functions:
        insert_before(kernel, function)


def number(value: SSAValue, bounds: Interval | None = None) -> Any:
    """A scalar of the IR to compute with: a Python number if it is a constant.

    `bounds` is a promise, which lets the C++ drop range checks and the sign fix-ups of `//`.
    """
    constant = constant_of(value)
    return Scalar.bounded(value, bounds) if constant is None else constant


def within(value: Integer, low: int, high: int) -> Any:
    """The same number, with a promise about its range."""
    if not isinstance(value, Scalar):
        return value
    least, most = bounds_of(value) or (low, high)
    return Scalar.bounded(value.ssa, (min(max(low, least), high), max(min(high, most), low)))


def ssa(value: Integer, dtype: str = "int64") -> SSAValue:
    """A number as an operand."""
    return convert(value, dtype).ssa


def _bounds(value: Integer) -> Interval:
    found = bounds_of(value)
    assert found is not None
    return found


def round_up(value: Integer, multiple: int) -> Any:
    return value if multiple == 1 else ceildiv(value, multiple) * multiple


def named(value: Value, name: str) -> Value:
    """Gives a value its name in the C++, unless it has one or is a literal or an argument."""
    held = value.ssa if isinstance(value, Traced) else value
    owner = held.owner if isinstance(held, SSAValue) else None
    if isinstance(owner, AscOp) and not isinstance(owner, ConstantOp | LoadOp):
        owner.label = owner.label or name
    return value


def name_of(value: SSAValue, default: str) -> str:
    """The Python name of a value, or of the one that it is a view or a conversion of."""
    owner: Any = value.owner
    if isinstance(owner, Block):
        function = owner.parent_op()
        if isinstance(function, FuncOp):
            return function.names[owner.args.index(value)]
        return getattr(function, "label", None) or default
    if owner.label is not None:
        return str(owner.label)
    if isinstance(owner, MemberOp):
        return owner.field.data
    is_derived = isinstance(owner, ConvertOp | LoadOp | OffsetOp)
    return name_of(owner.inputs[0], default) if is_derived else default


@contextmanager
def loop(
    name: str, start: Integer, stop: Integer, step: Integer = 1, dtype: str = "int64"
) -> Iterator[Scalar]:
    """`for name in range(start, stop, step)`, with a positive step."""
    builder = current()
    bounds = [ssa(bound, dtype) for bound in (start, stop, step)]
    body = builder.open(Block(arg_types=[ScalarType.of(dtype)]), loop=True)
    low = _bounds(start)[0]
    yield Scalar.bounded(body.args[0], (low, max(low, _bounds(stop)[1] - 1)))
    builder.close()
    builder.add(ForOp, bounds, None, [body], direction=1).label = name


@contextmanager
def when(test: Scalar) -> Iterator[None]:
    """`if test:`, for a test that is known only at run time."""
    builder = current()
    then = builder.open(Block())
    yield
    builder.close()
    builder.add(IfOp, [test.ssa], None, [then, Block()])


def branch(
    test: Scalar | bool, then: Callable[[], Any], otherwise: Callable[[], Any] = lambda: None
) -> None:
    """`if` and `else`. A constant test writes only the arm that it takes."""
    if not isinstance(test, Scalar):
        (then if test else otherwise)()
        return
    builder, arms = current(), []
    for fill in (then, otherwise):
        builder.open(Block())
        fill()
        arms.append(builder.close())
    builder.add(IfOp, [test.ssa], None, arms)


def choose(test: Scalar | bool, if_true: Integer, otherwise: Integer) -> Any:
    """`if_true if test else otherwise`, of two integers."""
    if not isinstance(test, Scalar):
        return if_true if test else otherwise
    builder, arms = current(), []
    for value in (if_true, otherwise):
        builder.open(Block())
        builder.add(YieldOp, [ssa(value)])
        arms.append(builder.close())
    chosen = builder.add(IfOp, [test.ssa], INT64, arms).results[0]
    lows, highs = zip(_bounds(if_true), _bounds(otherwise), strict=True)
    return Scalar.bounded(chosen, (min(lows), max(highs)))
