"""Tensors, and the pipe, queues and buffers that hand them out."""

from ascpy.dialects.asc.base import PURE, READS
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import UB_POSITIONS, VECTOR_EVENTS
from ascpy.dialects.intrinsics.schema import (
    COMPLEX,
    DTYPE,
    FP4,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    gm,
    integer,
    local,
    method,
    same,
)

_PIPE = Param("pipe", "object", "TPipe", access="rw")
_QUEUE = Param("que", "object", "TQue", access="rw")
_BUFFER = Param("buf", "object", "TBuf", access="r")
_EVENT = enum("event", "HardEvent", VECTOR_EVENTS)
_VALUE = Param("value", "element", "tensor")
_ADDRESS = Param("buffer", "gm_ptr")
_SAME_AS_ADDRESS = same("tensor buffer")


def _but(excluded: str) -> Dtypes:
    return same("tensor", [dtype for dtype in ELEMENTS if dtype not in excluded.split()])


def _scalar_access(space: str, tensor: Param, index: Param, unwritable: str) -> list[Intrinsic]:
    """The C++ type of a float4 is a pair of them, so none can be read or written alone."""
    title = f"{space.title()}Tensor"
    read, written = tensor._replace(access="r"), tensor._replace(access="w")
    return [
        method(
            f"{space}_get_value",
            f"{title}.get_value",
            Form(
                "{tensor}.GetValue",
                read,
                index,
                dtypes=_but(FP4),
                pipe="S",
                returns=True,
                effect=READS,
            ),
        ),
        method(
            f"{space}_set_value",
            f"{title}.set_value",
            Form("{tensor}.SetValue", written, index, _VALUE, dtypes=_but(unwritable), pipe="S"),
        ),
        method(
            f"{space}_get_size",
            f"{title}.get_size",
            Form("{tensor}.GetSize", tensor, returns=True, effect=READS),
        ),
    ]


ROWS = [
    *_scalar_access("local", local("tensor"), integer("index", "uint32"), FP4),
    *_scalar_access("global", gm("tensor"), integer("offset", "uint64"), f"{FP4} {COMPLEX}"),
    method(
        "local_tensor",
        "asc.LocalTensor",
        Form(
            "{result}",
            *(DTYPE, enum("pos", "TPosition", UB_POSITIONS)),
            *(integer("addr", "uint32"), integer("tile_size", "uint32")),
            ignored="dtype",
            returns=True,
            effect=PURE,
        ),
    ),
    method(
        "reinterpret_cast",
        "LocalTensor.reinterpret_cast",
        Form(
            "{tensor}.ReinterpretCast<{dtype}>", local("tensor"), DTYPE, returns=True, effect=PURE
        ),
    ),
    method(
        "set_global_buffer",
        "GlobalTensor.set_global_buffer",
        Form("{tensor}.SetGlobalBuffer", gm("tensor"), _ADDRESS, dtypes=_SAME_AS_ADDRESS),
        Form(
            "{tensor}.SetGlobalBuffer",
            *(gm("tensor"), _ADDRESS, integer("buffer_size", "uint64")),
            level="sized",
            dtypes=_SAME_AS_ADDRESS,
        ),
    ),
    method(
        "set_l2_cache_hint",
        "GlobalTensor.set_l2_cache_hint",
        Form(
            "{tensor}.SetL2CacheHint",
            gm("tensor"),
            enum("mode", "CacheMode", ("CACHE_MODE_NORMAL", "CACHE_MODE_DISABLE")),
            enum("rw_mode", "CacheRwMode", default="RW"),
            template="{rw_mode}",
        ),
    ),
    method(
        "init_buffer",
        "TPipe.init_buffer",
        Form(
            "{pipe}.InitBuffer",
            *(_PIPE, _QUEUE, integer("num", "uint8", low=1), integer("len", "uint32")),
            level="queue",
        ),
        Form("{pipe}.InitBuffer", _PIPE, _BUFFER, integer("len", "uint32"), level="plain"),
    ),
    method(
        "fetch_event_id",
        "TPipe.fetch_event_id",
        Form("{pipe}.FetchEventID", _PIPE, _EVENT, returns=True, effect=READS),
    ),
    method(
        "alloc_event_id",
        "TPipe.alloc_event_id",
        Form("{pipe}.AllocEventID<{event}>", _PIPE, _EVENT, returns=True),
    ),
    method(
        "release_event_id",
        "TPipe.release_event_id",
        Form("{pipe}.ReleaseEventID<{event}>", _PIPE, integer("id", "int8", 0, 7), _EVENT),
    ),
    method(
        "alloc_tensor",
        "TQue.alloc_tensor",
        Form("{que}.AllocTensor<{dtype}>", _QUEUE, DTYPE, returns=True),
    ),
    method("enque", "TQue.enque", Form("{que}.EnQue", _QUEUE, local("tensor"))),
    method("deque", "TQue.deque", Form("{que}.DeQue<{dtype}>", _QUEUE, DTYPE, returns=True)),
    method("free_tensor", "TQue.free_tensor", Form("{que}.FreeTensor", _QUEUE, local("tensor"))),
    *[
        method(name, f"TQue.{name}", Form(f"{{que}}.{cpp}", _QUEUE, returns=True, effect=READS))
        for name, cpp in {
            "get_tensor_count_in_que": "GetTensorCountInQue",
            "has_tensor_in_que": "HasTensorInQue",
            "vacant_in_que": "VacantInQue",
            "has_idle_buffer": "HasIdleBuffer",
        }.items()
    ],
    method(
        "buffer_get",
        "TBuf.get",
        Form("{buf}.Get<{dtype}>", _BUFFER, DTYPE, returns=True, effect=READS),
        Form(
            "{buf}.Get<{dtype}>",
            *(_BUFFER, DTYPE, integer("len", "uint32")),
            level="sized",
            returns=True,
            effect=READS,
        ),
    ),
    method(
        "buffer_get_with_offset",
        "TBuf.get_with_offset",
        Form(
            "{buf}.GetWithOffset<{dtype}>",
            *(_BUFFER, integer("size", "uint32"), integer("buf_offset", "uint32"), DTYPE),
            returns=True,
            effect=READS,
        ),
    ),
]
