"""What is known of the mask mode, and of who reads the mask state, at each call."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ascpy.analysis.control_flow import reachable, reversed_edges, successors
from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import ObjectType, dtype_of
from ascpy.dialects.asc.values import DeclareOp, ListOp, VarOp, constant_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS
from ascpy.passes.rules import rules_of

_PIPE = ObjectType.of("TPipe")
_SETTERS = ("asc.set_vector_mask", "asc.reset_mask")
_REPEATS = ("repeat_times", "repeat_time", "repeat")
# They have no mask of their own.
_ALWAYS_READERS = ("asc.select_register", "asc.select_scalar_register")


class Span(NamedTuple):
    repeats: int
    # In the last repeat, up to the last active one.
    lanes: int
    # Whether the elements are counted, so that every earlier repeat is whole.
    is_counted: bool = False


def mask_kind(op: IntrinsicOp) -> str:
    """A row with several sets of forms tells them apart by a prefix, as in `scalar_l0`."""
    return op.FORM.level.rpartition("_")[2]


def masked_calls(ops: list[AscOp]) -> list[IntrinsicOp]:
    return [
        op for op in ops if isinstance(op, IntrinsicOp) and mask_kind(op) in (CONTINUOUS, BITWISE)
    ]


def uses_mask_state(op: IntrinsicOp) -> bool:
    return "is_set_mask" in op.FORM.positions and not op.const("is_set_mask")


def tensor_names(op: IntrinsicOp) -> list[str]:
    return [param.name for param in op.FORM.params if param.kind == "local"]


def lanes_of(op: IntrinsicOp) -> int:
    """The elements in one repeat, which the widest of the data operands decides."""
    if own_lanes := rules_of(op.INTRINSIC.name).lanes:
        return own_lanes(op)
    data = [name for name in ("dst", "src", "src0") if name in op.FORM.positions]
    return target.VECTOR_BYTES * 8 // max(ELEMENTS[dtype_of(op.arg(name))].bits for name in data)


def mask_words(op: IntrinsicOp) -> Sequence[SSAValue] | None:
    """The words of a bit mask, unless it is an array that the kernel may have changed."""
    mask = op.arg("mask")
    is_fixed = all(
        isinstance(use.operation, IntrinsicOp) and use.operation.name != "asc.inline"
        for use in mask.uses
    )
    words: Sequence[SSAValue] = getattr(mask.owner, "inputs", ())
    return (
        words if is_fixed and isinstance(mask.owner, ListOp | VarOp) and len(words) == 2 else None
    )


def constant_bits(op: IntrinsicOp) -> int | None:
    """A bit mask as one number, if both its words are constants."""
    low, high = map(constant_of, words) if (words := mask_words(op)) else (None, None)
    return None if low is None or high is None else int(high << 64 | low)


def constant_count(op: IntrinsicOp) -> int | None:
    """The elements that a constant mask stands for in counter mode."""
    words = mask_words(op) if mask_kind(op) == BITWISE else [op.arg("mask")]
    count: int | None = constant_of(words[0]) if words else None
    return None if uses_mask_state(op) else count


def constant_repeats(op: IntrinsicOp) -> int | None:
    """A form that takes no number of repeats makes one."""
    names = [name for name in _REPEATS if name in op.FORM.positions]
    repeats: int | None = op.const(names[0]) if names else 1
    return repeats


def masked_lanes(op: IntrinsicOp) -> int:
    """Up to the last lane that the call's own mask selects in normal mode; 0 if that is unknown."""
    if mask_kind(op) == BITWISE:
        return (constant_bits(op) or 0).bit_length()
    return op.const("mask") or 0


def span_of(op: IntrinsicOp, counts: bool) -> Span | None:
    """What a count or a mask covers, if constants tell and it is not empty.

    `counts` says that a masked call runs in counter mode.
    """
    has_count, lanes = "count" in op.FORM.positions, lanes_of(op)
    if not has_count and ("mask" not in op.FORM.positions or uses_mask_state(op)):
        return None
    if has_count or counts:
        count = (op.const("count") if has_count else constant_count(op)) or 0
        whole, last = divmod(count - 1, lanes)
        return Span(whole + 1, last + 1, True) if count > 0 else None
    repeats, active = constant_repeats(op), min(masked_lanes(op), lanes)
    return Span(repeats, active) if repeats and active else None


def resets_state(op: Operation) -> bool:
    """A TPipe's constructor calls InitSocState, and so does its reset."""
    return op.name in ("asc.init_soc_state", "asc.pipe_reset") or (
        type(op) is DeclareOp and op.result.type is _PIPE
    )


class MaskState:
    def __init__(self, module: ModuleOp, ops: list[AscOp]) -> None:
        # Inline C++ may read the mask, and may leave either mode.
        verbatim = [op for op in ops if op.name == "asc.inline"]
        enters = [op for op in ops if op.name == "asc.set_mask_count"] + verbatim
        masked = masked_calls(ops)
        readers: list[AscOp] = [op for op in masked if uses_mask_state(op)]
        readers += [op for op in ops if op.name in _ALWAYS_READERS] + verbatim
        if any(op.name == "asc.reg_move_mask" for op in ops):
            readers += [op for op in ops if op.name == "asc.invoke"]
        # The ops that may run in counter mode, and those that certainly do.
        self.may_count: set[Operation] = set()
        self.counts: set[Operation] = set()
        # The calls after which something may read the mask state that they leave.
        self.observed: set[Operation] = set()
        if not enters and not readers:
            return
        functions = [op for op in ops if isinstance(op, FuncOp)]
        if any(function.kind.data == "helper" for function in functions):
            # Outlined helpers hide the order of calls.
            self.may_count, self.observed = set(ops if enters else ()), set(ops)
            return
        edges = successors(module)
        leaves = {op for op in ops if op.name == "asc.set_mask_norm" or resets_state(op)}
        self.may_count = reachable(edges, enters, leaves.__contains__)
        self.counts = self.may_count - reachable(
            edges, [*functions, *leaves, *verbatim], set(enters).__contains__
        )
        # It gathers whole rows, and reads its mask as lanes in either mode.
        rows = {op for op in masked if op.INTRINSIC.name == "bilinear_interpolation"}
        self.may_count -= rows
        self.counts -= rows
        writers = {op for op in ops if op.name.startswith(_SETTERS) or resets_state(op)} | {
            op
            for op in masked
            if mask_kind(op) == BITWISE and not uses_mask_state(op) and op not in self.may_count
        }
        self.observed = reachable(reversed_edges(edges), readers, writers.__contains__)
