"""Which of a kernel's addresses it may write through, and which are lists of tensors."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.passes.automatic.accesses import Origins
from ascpy.passes.automatic.program import Program

_IN_GM = (types.GlobalType, types.GmPointerType)


def listed_arguments(module: ModuleOp) -> set[int]:
    """The positions of those that a ListTensorDesc reads."""
    kernel: Any = module.body.block.last_op
    program = Program(kernel)
    origins = Origins(program)
    roots = {root for call in program.calls("list_init") for root in origins(call.inputs[1])}
    return {argument.index for argument in kernel.body.args if argument in roots}


def written_arguments(module: ModuleOp) -> set[int]:
    """Their positions, in IR whose helpers are still in place. In doubt, an address is written."""
    kernel: Any = module.body.block.last_op
    program = Program(kernel)
    origins = Origins(program)
    addresses = {a: a.index for a in kernel.body.args if isinstance(a.type, types.GmPointerType)}
    everything = set(addresses.values())
    if program.calls("inline"):
        return everything
    pending = [value for op in program.ops if isinstance(op, IntrinsicOp) for value in _targets(op)]
    written: set[int] = set()
    seen: set[SSAValue] = set()
    while pending:
        for root in set(origins(pending.pop())) - seen:
            seen.add(root)
            if root in addresses:
                written.add(addresses[root])
            elif isinstance(root.owner, control.HelperOp):
                pending += [value for op in control.returns_of(root.owner) for value in op.inputs]
            else:
                return everything
    return written


def _targets(call: IntrinsicOp) -> list[SSAValue]:
    if call.INTRINSIC.name == "set_global_buffer":
        # Through a variable, it repoints a tensor that `Origins` cannot name.
        return [] if type(call.inputs[0].owner) is values.DeclareOp else [call.inputs[1]]
    return [
        value
        for param, value in zip(call.FORM.params, call.inputs, strict=False)
        if isinstance(value.type, _IN_GM) and "w" in (param.access or "w" * bool(call.FORM.pipe))
    ]
