"""Which of a kernel's addresses it may write through, and which are lists of tensors."""

from collections.abc import Callable, Iterable
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import IN_GM, Aliases, binding
from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.traits import Verbatim, has


def listed_arguments(module: ModuleOp) -> set[int]:
    """The positions of those that a ListTensorDesc reads."""
    return _arguments_behind(module, _lists)


def written_arguments(module: ModuleOp) -> set[int]:
    """Their positions. In doubt, an address is written."""
    if any(has(op, Verbatim) for op in all_ops(module)):
        return _addresses(module)
    return _arguments_behind(module, _targets)


def _addresses(module: ModuleOp) -> set[int]:
    kernel: Any = module.body.block.last_op
    return {a.index for a in kernel.body.args if isinstance(a.type, types.GmPointerType)}


def _arguments_behind(module: ModuleOp, used: Callable[[AscOp], Iterable[SSAValue]]) -> set[int]:
    """The kernel's addresses that the `used` operands of any op may come from."""
    behind: dict[str, set[int]] = {}
    # A helper stands before its callers, and the kernel comes last.
    for function in control.functions_of(module):
        program = Program(function)
        operands = [value for op in program.ops for value in used(op)]
        for op in program.ops:
            if type(op) is control.InvokeOp:
                operands += [op.inputs[index] for index in behind[op.symbol.data]]
        aliases, parameters = Aliases(program), program.body.args
        roots = {root for value in operands for root in aliases.roots(value)}
        is_unknown = any(isinstance(root.type, IN_GM) for root in roots.difference(parameters))
        found = {each.index for each in parameters if is_unknown or each in roots}
        behind[function.symbol.data] = found
    return _addresses(module) & found


def _lists(op: AscOp) -> list[SSAValue]:
    pair = binding(op)
    return [pair[1]] if pair and pair[0].type is types.ObjectType.of("ListTensorDesc") else []


def _targets(call: AscOp) -> list[SSAValue]:
    if type(call) is values.StoreOp and isinstance(call.inputs[1].type, IN_GM):
        # A helper hands a tensor back through its caller's variable.
        is_handed_back = isinstance(values.root_of(call.inputs[0]).owner, Block)
        return [call.inputs[1]] if is_handed_back else []
    if not isinstance(call, IntrinsicOp):
        return []
    if (pair := binding(call)) and type(pair[0].type) is types.GlobalType:
        # Through a variable, it repoints a tensor that `Aliases` cannot name.
        return [] if type(pair[0].owner) is values.DeclareOp else [pair[1]]
    return [
        value
        for param, value in zip(call.FORM.params, call.inputs, strict=False)
        if isinstance(value.type, IN_GM) and "w" in (param.access or "w" * bool(call.FORM.pipe))
    ]
