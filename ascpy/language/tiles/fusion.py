"""Makes one vector function of a graph, with every intermediate value in a register.

Each value is computed in the outermost loop that it does not vary in. A reduction takes a pass over
the row, and a later pass computes again what it needs of an earlier one: that costs less than the
store, barrier and load that would keep it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, erase
from ascpy.dialects.asc.control import FuncOp, InvokeOp
from ascpy.dialects.asc.values import AddressOfOp, ConvertOp, LoadOp, MemberOp, constant_of
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.enums import RoundMode
from ascpy.dialects.target import CoreKind
from ascpy.language import reg
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import Integer, Scalar, convert
from ascpy.language.tensors import UbAddress
from ascpy.language.tiles.graph import Buffer, Node, Write, ancestry
from ascpy.language.tiles.promotion import bits
from ascpy.language.tiles.steps import Extent
from ascpy.language.tiles.walks import Flat, Walk, named
from ascpy.language.traced import Traced, call

# The instructions that have a form for a number on the right.
_WITH_NUMBER = {
    **{action: f"{action}s" for action in ("add", "mul", "max", "min", "compare")},
    **{action: action for action in ("shift_lefts", "shift_rights")},
}
_COMMUTATIVE = ("add", "mul", "max", "min")
_ACCUMULATE = {"SUM": "add", "MAX": "max", "MIN": "min"}
# What the result of an instruction is called where Python gave it no name.
_NOUNS = {
    **{"add": "sum", "sub": "difference", "mul": "product", "div": "quotient", "max": "greater"},
    **{"min": "lesser", "neg": "negated", "abs": "magnitude", "exp": "power", "ln": "logarithm"},
    **{"sqrt": "root", "select": "chosen", "cast": "converted", "duplicate": "constant"},
    **{"exp_sub": "power", "SUM": "row_sum", "MAX": "row_max", "MIN": "row_min"},
}
# These leave whatever they find in the lanes outside the mask.
_UNMASKED = ("load", "select", "reinterpret")


@contextmanager
def located(location: Any) -> Iterator[None]:
    """Ties the ops added inside to the line that asked for them, for errors and faults."""
    block = current().blocks[-1]
    before = block.last_op
    yield
    op = block.last_op
    while op is not None and op is not before:
        op.location, op = location, op.prev_op


def name_of(value: SSAValue, default: str) -> str:
    """The Python name of a value, or of the one that it is a view or a conversion of."""
    owner: Any = value.owner
    if isinstance(owner, Block):
        trace: Any = current()
        arguments = trace.flows[0].arguments.items()
        names = (name for name, v in arguments if isinstance(v, Traced) and v.ssa is value)
        return next(names, default)
    if owner.label is not None:
        return str(owner.label)
    if isinstance(owner, MemberOp):
        return owner.field.data
    is_derived = isinstance(owner, ConvertOp | LoadOp) or owner.name == "asc.offset"
    return name_of(owner.inputs[0], default) if is_derived else default


def _operands(node: Node) -> tuple[Sequence[Node], Node | None]:
    """The inputs that take a register, and the one that goes into the instruction as a number."""
    if node.action not in _WITH_NUMBER or (node.action, node.dtype) == ("mul", "bfloat16"):
        return node.inputs, None
    first, second = node.inputs
    if first.action == "duplicate" != second.action and node.action in _COMMUTATIVE:
        first, second = second, first
    return ([first], second) if second.action == "duplicate" else (node.inputs, None)


def _lane_dtype(nodes: Sequence[Node], is_flat: bool) -> DataType:
    widest = max((node.dtype for node in nodes if node.dtype != "bool"), key=bits)
    return DataType(widest if is_flat or bits(widest) >= 32 else "float32")


def _check_widths(nodes: Sequence[Node], writes: Sequence[Write], is_flat: bool) -> None:
    wide = next((node for node in nodes if bits(node.dtype) == 64), None)
    if wide is None:
        return
    stored = [node.dtype for node in nodes if node.action == "load"]
    narrowest = min(*stored, *[write.buffer.dtype for write in writes], "int64", key=bits)
    if not is_flat:
        raise CompileError(
            f"asc.rows cannot compute with {wide.dtype}",
            "use dtypes of at most 32 bits, or asc.tiles",
            wide.location,
        )
    if bits(narrowest) < 32:
        raise CompileError(
            f"one chain of tile operations cannot both compute with {wide.dtype} and load or "
            f"store {bits(narrowest)}-bit elements",
            "keep the narrow array in a 32-bit dtype, or convert it in a tile loop of its own",
            wide.location,
        )


def fuse(name: str, writes: Sequence[Write], walk: type[Walk], sizes: dict[str, Integer]) -> None:
    """Adds the function and a call to it."""
    builder, body = current(), Block()
    nodes = ancestry(write.value for write in writes)
    _check_widths(nodes, writes, walk is Flat)
    arguments: dict[Any, Any] = {}
    names, passed = [], []

    def declare(label: str, value: SSAValue) -> SSAValue:
        names.append(label)
        passed.append(value)
        return body.insert_arg(value.type, len(body.args))

    read = [node.detail for node in nodes if node.action == "load"]
    for buffer in dict.fromkeys([*[write.buffer for write in writes], *read]):
        pointer = types.UbPointerType.of(buffer.dtype)
        address = builder.add(AddressOfOp, [buffer.as_argument().operand(builder)], pointer)
        arguments[buffer] = UbAddress.of(declare(buffer.name, address.result))
    for node in nodes:
        if isinstance(node.detail, Scalar) and (ssa := node.detail.ssa) not in arguments:
            known = constant_of(ssa)
            if known is None:
                # The emitter names what is left as "".
                label = name_of(ssa, "")
                known, node.name = Scalar.of(declare(label, ssa)), label and f"{label}_reg"
            arguments[ssa] = known
    inner = {
        label: Scalar.bounded(declare(label, convert(size, "int32").ssa), (0, 2**20))
        if isinstance(size, Scalar)
        else size
        for label, size in sizes.items()
    }
    with builder.function("vf", body):
        _Body(nodes, writes, arguments, walk(_lane_dtype(nodes, walk is Flat), **inner)).build()
    symbol, location = f"{name}.{len(builder.functions)}", writes[0].location
    builder.functions.append(
        FuncOp.make(
            (),
            None,
            location,
            [body],
            symbol=symbol,
            kind="vf",
            core=CoreKind.VECTOR,
            arg_names=tuple(names),
        )
    )
    builder.add(InvokeOp, passed, location=location, symbol=symbol)


class _Body:
    def __init__(
        self, nodes: Sequence[Node], writes: Sequence[Write], arguments: dict[Any, Any], walk: Walk
    ) -> None:
        self.nodes, self.writes, self.arguments, self.walk = nodes, writes, arguments, walk
        self.uses = Counter(used for node in nodes for used in _operands(node)[0])
        self.uses.update(write.value for write in writes)
        self.registers: dict[Node, Any] = {}

    def build(self) -> None:
        walk = self.walk
        self.compute([n for n in self.nodes if n.extent is Extent.UNIFORM], walk.all_lanes)
        passes = max(node.stage for node in self.nodes)
        with walk.rows():
            for stage in range(passes + 1):
                per_row = [n for n in self.nodes if n.extent is Extent.PER_ROW and n.stage == stage]
                self.compute(per_row, walk.row_mask)
                if stage < passes:
                    due = [n for n in self.nodes if n.action == "reduce" and n.stage == stage + 1]
                    self.reduce(due)
            self.store([write for write in self.writes if write.buffer.extent is Extent.PER_ROW])
            if whole := [write for write in self.writes if write.buffer.extent is Extent.FULL]:
                with self.one_pass([write.value for write in whole]):
                    self.store(whole)
        if walk.all_lanes.ssa.first_use is None:
            erase(cast(AscOp, walk.all_lanes.ssa.owner))

    @contextmanager
    def one_pass(self, wanted: Sequence[Node]) -> Iterator[None]:
        outer = dict(self.registers)
        needed = set(ancestry(wanted, outer))
        with self.walk.columns():
            inner = [n for n in self.nodes if n in needed and Extent.PER_COLUMN in n.extent]
            self.compute(inner, self.walk.mask)
            yield
        self.registers = outer

    def store(self, writes: Sequence[Write]) -> None:
        for buffer, value, location in writes:
            with located(location):
                self.walk.store(self.arguments[buffer], self.registers[value], buffer.extent)

    def reduce(self, reductions: Sequence[Node]) -> None:
        walk, totals = self.walk, {}
        for node in reductions:
            with located(node.location):
                totals[node] = named(reg.RegTensor(DataType(node.dtype)), self.name_for(node))
                low, high = INT_RANGES.get(node.dtype, (-math.inf, math.inf))
                reg.duplicate(totals[node], {"SUM": 0, "MAX": low, "MIN": high}[node.detail])
        with self.one_pass([node.inputs[0] for node in reductions]):
            for node, total in totals.items():
                with located(node.location):
                    self.accumulate(node, total)
        for node, total in totals.items():
            if walk.is_along:
                with located(node.location):
                    call(f"reg_reduce_{node.detail.lower()}", total, total, walk.all_lanes)
                    reg.duplicate(total, total, walk.all_lanes)
            self.registers[node] = total

    def accumulate(self, node: Node, total: reg.RegTensor) -> None:
        walk, source = self.walk, node.inputs[0]
        ends_in_zeros = Extent.PER_COLUMN in source.extent and source.action not in _UNMASKED
        lanes: list[Any] = [walk.mask]
        if walk.is_along:
            is_harmless = node.detail == "SUM" and ends_in_zeros
            lanes = [walk.all_lanes] if is_harmless else [walk.mask, reg.MaskMergeMode.MERGING]
        call(f"reg_{_ACCUMULATE[node.detail]}", total, total, self.registers[source], *lanes)

    def compute(self, nodes: Sequence[Node], mask: reg.MaskReg) -> None:
        for node in nodes:
            if node not in self.registers and self.uses[node]:
                with located(node.location):
                    self.registers[node] = self.instruction(node, mask)

    def number(self, node: Node) -> Any:
        return self.arguments[node.detail.ssa] if isinstance(node.detail, Scalar) else node.detail

    def instruction(self, node: Node, mask: reg.MaskReg) -> Any:
        inputs, number = _operands(node)
        sources = [self.registers[source] for source in inputs]
        if node.action == "reinterpret":
            return reg.view(sources[0], DataType(node.dtype))
        dst = self.destination(node, inputs)
        match node.action:
            case "load":
                self.walk.load(dst, self.arguments[node.detail], node.extent)
            case "duplicate":
                reg.duplicate(dst, self.number(node))
            case "select":
                reg.select(dst, *sources)
            case "cast":
                reg.cast(dst, sources[0], mask, reg.CastTrait(round_mode=RoundMode[node.detail]))
            case action:
                if number is not None:
                    action, sources = _WITH_NUMBER[action], [*sources, self.number(number)]
                mode = [reg.CMPMODE[node.detail]] if node.action == "compare" else []
                call(f"reg_{action}", dst, *sources, mask, *mode)
        return dst

    def destination(self, node: Node, inputs: Sequence[Node]) -> Any:
        """A new register, or that of a nameless input which nothing else reads."""
        for source in inputs:
            is_spent = source.name is None and self.uses[source] == 1
            is_own = source.action not in ("load", "reinterpret", "reduce")
            # The library composes 64-bit instructions of several, which may write before reading.
            is_alike = source.dtype == node.dtype and bits(node.dtype) < 64
            if is_spent and is_own and is_alike and source.extent is node.extent:
                register = self.registers[source]
                register.ssa.owner.label = self.name_for(node)
                return register
        made = reg.MaskReg() if node.dtype == "bool" else reg.RegTensor(DataType(node.dtype))
        return named(made, self.name_for(node))

    def name_for(self, node: Node) -> str:
        if node.name is not None:
            return node.name
        source = node.inputs[0] if node.action == "cast" else node
        if isinstance(source.detail, Buffer):
            return f"{source.detail.name}_{'reg' if source is node else node.dtype}"
        if node.dtype == "bool":
            return "condition"
        return _NOUNS.get(node.detail if node.action == "reduce" else node.action, "bits")
