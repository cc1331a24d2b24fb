"""Which parts of an operator's trace the host can work out, and which only the device."""

from collections.abc import Iterator
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.examples import DIVISIONS
from ascpy.analysis.searches import closure
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops, move_before, ops_in
from ascpy.dialects.intrinsics.traits import has
from ascpy.dialects.tile import loops
from ascpy.operator.host_values import ASSERTS, RECORDS, HostOp
from ascpy.passes.tile.base import ancestors

PURE = values.ConstantOp, values.ArithOp, values.ConvertOp, values.MemberOp, values.ItemOp, HostOp
_PLAIN = (
    *(*PURE, values.VarOp, values.LoadOp, values.StoreOp, loops.RequireOp, loops.BroadcastOp),
    *(control.IfOp, control.ForOp, control.WhileOp, control.OnceOp, control.HelperOp),
    *(control.JumpOp, control.YieldOp, control.ConditionOp),
)
_GROWING = "add", "sub", "mul", "neg", "abs", "shl", "shr"


def is_check(op: AscOp) -> bool:
    return type(op) is loops.RequireOp or has(op, ASSERTS)


def _suits_host(kind: Any) -> bool:
    while isinstance(kind, types.PlaceType | types.ArrayType):
        kind = kind.data[0]
    if isinstance(kind, types.ScalarType):
        return kind.dtype not in ("float16", "bfloat16")
    return kind in RECORDS or kind is types.TEXT or isinstance(kind, types.StructType)


def _operands(op: AscOp) -> tuple[SSAValue, ...]:
    """Those of a helper only give names."""
    return () if type(op) is control.HelperOp else op.inputs


def _arithmetic_behind(value: SSAValue) -> tuple[SSAValue, ...]:
    op = value.owner
    return op.inputs if isinstance(op, values.ArithOp | values.ConvertOp) else ()


class Sides:
    """A value outside any `is_repeated` op has one value in a launch."""

    def __init__(self, kernel: control.FuncOp) -> None:
        self.kernel = kernel
        self.unknown: set[SSAValue] = {a for a in kernel.body.args if not _suits_host(a.type)}
        # The ops that need the device, or hold one that does.
        self.on_device: set[AscOp] = set(control.returns_of(kernel))
        ops, known = all_ops(kernel), -1
        while known < (known := len(self.unknown) + len(self.on_device)):
            for op in ops:
                self._judge(op)
        for op in ops:
            if type(op) is HostOp and not self.hoist(op.results[0]) and self._is_needed(op):
                raise CompileError(
                    "the host works this shape out, but it depends on something of the device's",
                    "make it of shapes and attributes alone, before any loop that has tiles",
                    op.location,
                )
            if type(op) is values.LoadOp:
                self.hoist(op.result)

    def _is_needed(self, op: AscOp) -> bool:
        """Every tensor gets a shape for the host, which few of them need."""
        return op.results[0].first_use is not None

    def _judge(self, op: AscOp) -> None:
        is_plain = isinstance(op, (*_PLAIN, loops.StepOp)) or has(op, ASSERTS)
        is_plain = is_plain and all(_suits_host(value.type) for value in op.results)
        inside = (inner for region in op.regions for inner in ops_in(region.block))
        if (
            not is_plain
            or not self.unknown.isdisjoint(_operands(op))
            or not self.on_device.isdisjoint(inside)
        ):
            self.on_device.add(op)
        places = [value for value in _operands(op) if type(value.type) is types.PlaceType]
        for root in map(values.root_of, places):
            is_read = type(op) is values.LoadOp and op.place is root
            around = [each for each in ancestors(op) if not each.is_ancestor(root.owner)]
            if op in self.on_device or (not is_read and any(map(self.is_repeated, around))):
                self.unknown.add(root)
                self.on_device.add(root.owner)  # type: ignore[arg-type]
        if op in self.on_device:
            self.unknown.update(op.results)

    def is_repeated(self, op: AscOp) -> bool:
        """Whether the host cannot tell that it runs exactly once, or not at all."""
        if op not in self.on_device:
            return False
        if type(op) is control.IfOp:
            return op.condition in self.unknown
        return type(op) is not control.HelperOp or bool(control.returns_of(op))

    def may_fault(self, op: Any) -> bool:
        """Whether it is arithmetic of the host's that some attribute or length could break."""
        if op in self.on_device or not (op.results and values.is_integer(op.results[0])):
            return False
        if type(op) is values.ConvertOp:
            return op.mode.data == "checked" or not values.is_integer(op.source)
        if type(op) is not values.ArithOp or op.operator.data not in (*DIVISIONS, *_GROWING):
            return False
        if op.operator.data in DIVISIONS:
            divisor: Any = op.inputs[1].owner
            is_clamped = type(divisor) is values.ArithOp and divisor.operator.data == "max"
            parts = divisor.inputs if is_clamped else op.inputs[1:]
            return not any((values.constant_of(part) or 0) > 0 for part in parts)
        made_of = closure(op.inputs, _arithmetic_behind)
        return any(value.owner is self.kernel.body for value in made_of)

    def is_local(self, value: SSAValue) -> bool:
        """Whether it is a variable that a loop of the device's makes anew in each iteration."""
        op = value.owner
        return type(op) is values.VarOp and any(map(self.is_repeated, ancestors(op)))

    def once(self, block: Block) -> Iterator[AscOp]:
        """The ops that run at most once in a launch, short of those inside the host's own."""
        for op in ops_in(block):
            yield op
            if op in self.on_device and not self.is_repeated(op):
                for region in op.regions:
                    yield from self.once(region.block)

    def hoist(self, value: SSAValue) -> bool:
        """Gives it one value in a launch, if that can be done."""
        op: Any = value.owner
        if isinstance(op, Block):
            owner: Any = op.parent_op()
            is_repeated = any(map(self.is_repeated, (*ancestors(owner), owner)))
            return value not in self.unknown and (owner is self.kernel or not is_repeated)
        anchor = next(filter(self.is_repeated, ancestors(op)), None)
        if value in self.unknown or anchor is None:
            return value not in self.unknown
        is_choice = type(op) is control.IfOp and all(
            isinstance(inner, (*PURE, control.IfOp, control.YieldOp)) for inner in all_ops(op)
        )
        if not (is_choice or isinstance(op, (*PURE, values.LoadOp))):
            return False
        used = [v for each in (op, *all_ops(op)) for v in each.inputs]
        if not all(self.hoist(v) for v in used if not op.is_ancestor(v.owner)):
            return False
        move_before(anchor, op)
        return True
