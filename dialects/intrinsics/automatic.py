"""What a kernel leaves to the compiler. The passes remove each of these, so none has a spelling."""

from ascpy.dialects.asc.traits import PURE
from ascpy.dialects.intrinsics.schema import ANYWHERE, DTYPE, Form, held, integer, method, row
from ascpy.dialects.intrinsics.traits import Allocates, Sets, State, Storage

_TENSOR = held("tensor", "", *ANYWHERE)

LOCAL_TENSOR_AUTO = method(
    "local_tensor_auto",
    "asc.LocalTensorAuto",
    Form("", DTYPE, integer("size", "uint32", low=1), returns=True, effect=PURE),
).having(Allocates(Storage.AUTOMATIC))
LARGEST_TILE = row(
    "largest_tile",
    Form(
        "",
        *[integer(name, "int64")._replace(compile_time=True) for name in ("multiple", "limit")],
        returns=True,
        effect=PURE,
    ),
)
# Says that each iteration may have a tensor of its own, if UB allows.
STREAMED = row("streamed", Form("", _TENSOR))
# Says where the automatic tensors start, above buffers of a TPipe that only a run can size.
AUTOMATIC_FLOOR = row("automatic_floor", Form("", integer("address", "int64"))).having(
    Sets(State.FLOOR)
)
# Says that a tensor is half `slot` of the bytes from `start` to `end`.
DOUBLE_BUFFERED = row(
    "double_buffered",
    Form("", _TENSOR, *[integer(name, "int64") for name in ("slot", "start", "end")]),
)
# Says that a pass has written the flags, of that id, with which a tensor passes between cores.
HANDED_OVER = row("handed_over", Form("", _TENSOR, integer("flag_id", "int64")))
# Says that barriers part a tensor from whatever has its bytes before it is made, and after this.
GIVEN_UP = row("given_up", Form("", _TENSOR))

ROWS = [LOCAL_TENSOR_AUTO, LARGEST_TILE, STREAMED, AUTOMATIC_FLOOR, DOUBLE_BUFFERED]
ROWS += [HANDED_OVER, GIVEN_UP]
