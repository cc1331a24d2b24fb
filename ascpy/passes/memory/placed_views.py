"""Sorts out the tensors that a kernel places by address beside its TPipe's buffers."""

from typing import Any

from ascpy.analysis.aliases import pointees
from ascpy.analysis.control_flow import Program
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, erase, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.target import Memory
from ascpy.passes.building import Inserter, Integer, labelled, unconverted
from ascpy.passes.memory import reserved
from ascpy.passes.rewriting import make_before


def keep_apart_from_pipe(kernel: AscOp) -> None:
    """One at another tensor's address becomes a view. No other may be among the buffers."""
    program = Program(kernel)
    ranges, insert = Ranges(program), Inserter(kernel)
    taken = reserved.pipe_bytes(kernel.regions[0].block, ranges, 0)
    for op in reserved.placed_tensors(program):
        if not op.results[0].first_use or _became_view(op, insert):
            continue
        address = op.arg("addr")
        if reserved.placed_range(op, ranges)[0] < taken or pointees(address).tensors:
            verb = "may start" if ranges.constant(address) is None else "starts"
            raise CompileError(
                f"this tensor {verb} among the TPipe's buffers, which take the first {taken:,} "
                "bytes of UB or more",
                "take it from a TBuf, or make it an asc.LocalTensorAuto",
                op.location,
            )


def _became_view(op: IntrinsicOp, insert: Inserter) -> bool:
    """If its address is what `get_phy_addr` gave, perhaps plus some bytes."""
    terms: list[Any] = [unconverted(op.arg("addr"))]
    while type(sum_ := terms[0].owner) is values.ArithOp and sum_.operator.data == "add":
        terms[:1] = map(unconverted, sum_.inputs)
    taking = terms[0].owner
    if getattr(taking, "name", "") != "asc.local_get_phy_addr":
        return False

    def advanced(tensor: Any, count: Integer) -> Any:
        if count == 0 or (not isinstance(count, int) and values.constant_of(count) == 0):
            return tensor
        return make_before(op, values.OffsetOp, [tensor, insert.integer(count)], tensor.type)

    def viewed_as(tensor: Any, dtype: str) -> Any:
        named = insert.constant(dtype, types.DtypeType.of(dtype))
        call = insert.make_call(
            "reinterpret_cast", tensor, named, result=types.LocalType.of(dtype, Memory.UB)
        )
        insert_before(op, call)
        return call.results[0]

    insert.before(op)
    view = advanced(taking.arg("tensor"), taking.arg("offset"))
    if terms[1:]:
        view = viewed_as(view, "uint8")
    for term in terms[1:]:
        view = advanced(view, term)
    view = labelled(viewed_as(view, types.dtype_of(op.results[0])), op.label)
    insert.call("local_set_size", view, op.arg("tile_size"))
    op.results[0].replace_all_uses_with(view)
    erase(op)
    return True
