"""What a value is called in C++."""

from typing import Any

from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp

# What an unnamed value is called, by its op or else its type.
_DEFAULT_NAMES = {
    **{"asc.if": "chosen", "asc.invoke": "result"},
    **{"asc.local": "local", "asc.global": "tensor", "asc.record": "params", "asc.reg": "reg"},
    **{"TPipe": "pipe", "TQue": "queue", "TBuf": "buffer", "MaskReg": "mask", "AddrReg": "offset"},
    **{"TQueBind": "queue", "TBufPool": "pool", "LocalMemAllocator": "allocator"},
    **{"TensorDesc": "desc", "ListTensorDesc": "tensors"},
}


def name_of(op: AscOp) -> str:
    if type(op) is control.ForOp:
        return op.label if op.label and op.label != "_" else "i"
    if op.label:
        return op.label
    kind: Any = op.results[0].type
    if type(op) is values.VarOp:
        if any(
            isinstance(u.operation, IntrinsicOp)
            and u.operation.FORM.param_at(u.index).kind == "counter"
            for u in op.result.uses
        ):
            return "remaining"
        labels = [getattr(use.operation, "label", None) for use in op.result.uses]
        return next(filter(None, labels), "result")
    use = op.results[0].first_use
    if use is not None and type(use.operation) is control.ForOp:
        return f"{(use.operation.label or 'loop').removesuffix('_step')}_end"
    by_type = _DEFAULT_NAMES.get(kind.name) or _DEFAULT_NAMES.get(kind.data[0], "value")
    return _DEFAULT_NAMES.get(op.name, by_type)
