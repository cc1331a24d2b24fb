"""What is known of the mask mode, and of who reads the mask state, at each call."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS
from ascpy.passes.control_flow import reachable, reversed_edges, successors


def masked_calls(ops: list[AscOp]) -> list[IntrinsicOp]:
    return [
        op for op in ops if isinstance(op, IntrinsicOp) and op.FORM.level in (CONTINUOUS, BITWISE)
    ]


def uses_mask_state(op: IntrinsicOp) -> bool:
    return "is_set_mask" in op.FORM.positions and not op.const("is_set_mask")


def tensor_names(op: IntrinsicOp) -> list[str]:
    return [param.name for param in op.FORM.params if param.kind == "local"]


def lanes_of(op: IntrinsicOp) -> int:
    """The elements in one repeat, which the widest of the data operands decides."""
    data = [name for name in ("dst", "src", "src0") if name in op.FORM.positions]
    return target.VECTOR_BYTES * 8 // max(ELEMENTS[dtype_of(op.arg(name))].bits for name in data)


def _is(op: Operation, *names: str) -> bool:
    return isinstance(op, IntrinsicOp) and op.INTRINSIC.name in names


class MaskState:
    def __init__(self, module: ModuleOp, ops: list[AscOp]) -> None:
        enters = [op for op in ops if op.name == "asc.set_mask_count"]
        readers = [op for op in masked_calls(ops) if uses_mask_state(op)]
        # The calls that may run in counter mode, and those that certainly do.
        self.may_count: set[Operation] = set()
        self.counts: set[Operation] = set()
        # The calls after which something may read the mask state that they leave.
        self.observed: set[Operation] = set()
        if not enters and not readers:
            return
        functions = [op for op in ops if isinstance(op, FuncOp)]
        if any(function.prop("kind") == "helper" for function in functions):
            # Outlined helpers hide the order of calls.
            self.may_count, self.observed = set(ops if enters else ()), set(ops)
            return
        edges = successors(module)
        leaves = [op for op in ops if _is(op, "set_mask_norm", "init_soc_state")]
        self.may_count = reachable(edges, enters, set(leaves).__contains__)
        self.counts = self.may_count - reachable(
            edges, [*functions, *leaves], set(enters).__contains__
        )
        self.observed = reachable(
            reversed_edges(edges), readers, lambda op: _is(op, "set_vector_mask", "reset_mask")
        )
