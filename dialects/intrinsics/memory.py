"""Tensors, and the pipe, queues and buffers that hand them out."""

from ascpy.dialects.asc.traits import PURE, READS, WRITES
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import LOCAL_POSITIONS, UB_POSITIONS, VECTOR_EVENTS
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import Footprint, Touches
from ascpy.dialects.intrinsics.rules import Mistake, Requires, only_by_hand, refuses
from ascpy.dialects.intrinsics.schema import (
    ANYWHERE,
    COMPLEX,
    CONSTRUCTOR,
    DTYPE,
    FP4,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    gm,
    held,
    integer,
    local,
    method,
    same,
)
from ascpy.dialects.intrinsics.traits import (
    AccessesElement,
    Allocates,
    Awaits,
    Binds,
    Channel,
    Draws,
    Gives,
    Reads,
    Result,
    Sets,
    Signals,
    State,
    Storage,
)
from ascpy.dialects.target import Pipe

PIPE = Param("pipe", "object", "TPipe", access="rw")
_QUEUE = Param("que", "object", "TQue", access="rw")
_BUFFER = Param("buf", "object", "TBuf", access="r")
_EVENT = enum("event", "HardEvent", VECTOR_EVENTS)
_VALUE = Param("value", "element", "tensor")
_ADDRESS = Param("buffer", "gm_ptr")
_SAME_AS_ADDRESS = same("tensor buffer")
_ANY_TENSOR = held("tensor", "", *ANYWHERE)
_NAMED_TENSOR = local("tensor")._replace(by_reference=True)
_USER_POSITIONS = [
    enum(f"{end}_user_pos", "TPosition", ("GM", *UB_POSITIONS)) for end in ("src", "dst")
]


def buffer_forms(owner: Param) -> list[Form]:
    cpp, length = f"{{{owner.name}}}.InitBuffer", integer("len", "uint32")
    return [
        Form(
            cpp,
            owner,
            _QUEUE,
            integer("num", "uint8", low=1),
            length,
            level="queue",
            traits=[Allocates(Storage.QUEUE)],
        ),
        Form(cpp, owner, _BUFFER, length, level="plain", traits=[Allocates(Storage.BUFFER)]),
    ]


def _local_method(name: str, *params: Param) -> Intrinsic:
    """A getter or a setter of the tensor object, which touches none of its elements."""
    cpp, gets = "{tensor}." + name.title().replace("_", ""), name.startswith("get_")
    form = Form(cpp, _ANY_TENSOR, *params, returns=gets, effect=READS if gets else WRITES)
    return method(f"local_{name}", f"LocalTensor.{name}", form)


def _but(excluded: str) -> Dtypes:
    return same("tensor", [dtype for dtype in ELEMENTS if dtype not in excluded.split()])


def _elements(space: str, tensor: Param, index: Param, unwritable: str) -> list[Intrinsic]:
    """The C++ type of a float4 is a pair of them, so none can be read or written alone."""
    title = f"{space.title()}Tensor"
    read, written = tensor._replace(access="r"), tensor._replace(access="w")
    getter = Form(
        "{tensor}.GetValue",
        read,
        index,
        dtypes=_but(FP4),
        pipe=Pipe.S,
        returns=True,
        effect=READS,
    )
    up_to_index = Touches(lambda c, t: Footprint((getattr(c, index.name) + 1) * t.bits))
    cached = [Sets(State.DATA_CACHE)] * (tensor.kind == "global")
    setter = Form(
        "{tensor}.SetValue",
        written,
        index,
        _VALUE,
        dtypes=_but(unwritable),
        pipe=Pipe.S,
        traits=cached,
    )
    return [
        method(f"{space}_{name}", f"{title}.{name}", form).having(AccessesElement(), up_to_index)
        for name, form in (("get_value", getter), ("set_value", setter))
    ]


@Requires
def _size_fits(call: Call) -> None:
    if (size := call.tensor.bytes(call.size)) > (room := call.room(call.tensor)):
        raise Mistake(
            f"set_size asks for {size:,} bytes, but its buffer has {room:,} from there",
            "ask for fewer elements, or make the buffer larger",
        )


@Requires
def _within_buffer(call: Call) -> None:
    start, length = call.facts.placement(call.op.results[0])
    size = call.facts.buffer_bytes(call.op.arg("buf"))
    if start is not None and length and start // 8 + length > size:
        raise Mistake(
            f"this tensor ends at byte {start // 8 + length:,} of a TBuf of {size:,}",
            "ask for fewer elements, or make the buffer larger; init_buffer counts bytes",
        )


_HAS_TAG = refuses(
    lambda c: c.facts.is_bare(c.tensor.value),
    "a tag is kept by a queue or a TBuf, and this tensor is from neither, so "
    "{c.title} would follow a stray pointer",
    "keep the value in a variable",
)
_IN_PLACE = Sets(State.ADDRESS), only_by_hand("a queue of depth 0", "give the queue a depth of 1")
_BETWEEN = only_by_hand("a hand-over between positions", "leave the positions out")


_RESIZES = Sets(State.SIZE), Sets(State.LENGTH)
LOCAL_GET_SIZE = _local_method("get_size").having(Reads(State.SIZE))
LOCAL_TENSOR = method(
    "local_tensor",
    "asc.LocalTensor",
    Form(
        CONSTRUCTOR,
        *(DTYPE, enum("pos", "TPosition", LOCAL_POSITIONS)),
        *(integer("addr", "uint32"), integer("tile_size", "uint32")),
        ignored="dtype",
        returns=True,
        effect=PURE,
    ),
).having(Allocates(Storage.PLACED))
REINTERPRET_CAST = method(
    "reinterpret_cast",
    "LocalTensor.reinterpret_cast",
    Form(("{tensor}.ReinterpretCast", "{dtype}"), _ANY_TENSOR, DTYPE, returns=True, effect=PURE),
).having(Gives(Result.VIEW))
SET_GLOBAL_BUFFER = method(
    "set_global_buffer",
    "GlobalTensor.set_global_buffer",
    Form("{tensor}.SetGlobalBuffer", gm("tensor"), _ADDRESS, dtypes=_SAME_AS_ADDRESS),
    Form(
        "{tensor}.SetGlobalBuffer",
        *(gm("tensor"), _ADDRESS, integer("buffer_size", "uint64")),
        level="sized",
        dtypes=_SAME_AS_ADDRESS,
    ),
).having(Binds(("tensor", "buffer")), Sets(State.ADDRESS))
LOCAL_SET_SIZE = _local_method("set_size", integer("size", "uint32")).having(_size_fits, *_RESIZES)
INIT_BUFFER = method("init_buffer", "TPipe.init_buffer", *buffer_forms(PIPE))
BUFFER_GET_WITH_OFFSET = method(
    "buffer_get_with_offset",
    "TBuf.get_with_offset",
    Form(
        ("{buf}.GetWithOffset", "{dtype}"),
        *(_BUFFER, integer("size", "uint32"), integer("buf_offset", "uint32"), DTYPE),
        returns=True,
        effect=READS,
    ),
).having(_within_buffer, Draws(Storage.BUFFER))

ROWS = [
    *_elements("local", local("tensor"), integer("index", "uint32"), FP4),
    *_elements("global", gm("tensor"), integer("offset", "uint64"), f"{FP4} {COMPLEX}"),
    LOCAL_TENSOR,
    REINTERPRET_CAST,
    SET_GLOBAL_BUFFER,
    method(
        "set_l2_cache_hint",
        "GlobalTensor.set_l2_cache_hint",
        Form(
            "{tensor}.SetL2CacheHint",
            gm("tensor"),
            enum("mode", "CacheMode", ("CACHE_MODE_NORMAL", "CACHE_MODE_DISABLE")),
            enum("rw_mode", "CacheRwMode", default="RW"),
            optional_template=("{rw_mode}",),
        ),
    ).having(Sets(State.CACHE_HINT)),
    method(
        "global_get_phy_addr",
        "GlobalTensor.get_phy_addr",
        # Without an offset it would give a pointer to const.
        Form("{tensor}.GetPhyAddr", gm("tensor"), arguments=["0"], returns=True, effect=READS),
    ).having(Gives(Result.VIEW)),
    _local_method("get_phy_addr", integer("offset", "uint32")).having(Gives(Result.UB_ADDRESS)),
    LOCAL_GET_SIZE,
    method(
        "global_get_size",
        "GlobalTensor.get_size",
        Form("{tensor}.GetSize", gm("tensor"), returns=True, effect=READS),
    ),
    _local_method("get_length").having(Reads(State.LENGTH)),
    _local_method("get_position"),
    _local_method("get_user_tag").having(_HAS_TAG),
    _local_method("set_user_tag", integer("tag", "int32")).having(_HAS_TAG),
    LOCAL_SET_SIZE,
    _local_method("set_buffer_len", integer("data_len", "uint32")).having(*_RESIZES),
    _local_method(
        "set_addr_with_offset", _NAMED_TENSOR._replace(name="src"), integer("offset", "uint32")
    ).having(
        only_by_hand("a tensor that is pointed elsewhere", "use the view src[offset:]"),
        Sets(State.ADDRESS),
    ),
    INIT_BUFFER,
    method(
        "fetch_event_id",
        "TPipe.fetch_event_id",
        Form("{pipe}.FetchEventID", PIPE, _EVENT, returns=True, effect=READS),
    ).having(Gives(Result.EVENT_ID)),
    method(
        "alloc_event_id",
        "TPipe.alloc_event_id",
        Form(("{pipe}.AllocEventID", "{event}"), PIPE, _EVENT, returns=True),
    ).having(Gives(Result.RESERVED_EVENT_ID)),
    method(
        "release_event_id",
        "TPipe.release_event_id",
        Form(("{pipe}.ReleaseEventID", "{event}"), PIPE, integer("id", "int8", 0, 7), _EVENT),
    ),
    method(
        "alloc_tensor",
        "TQue.alloc_tensor",
        Form(("{que}.AllocTensor", "{dtype}"), _QUEUE, DTYPE, returns=True),
        Form(
            "{que}.AllocTensor",
            _QUEUE,
            _NAMED_TENSOR,
            level="in_place",
            traits=_IN_PLACE,
        ),
    ).having(Draws(Storage.QUEUE)),
    method(
        "enque",
        "TQue.enque",
        Form("{que}.EnQue", _QUEUE, local("tensor")),
        Form(
            ("{que}.EnQue", "{src_user_pos}", "{dst_user_pos}"),
            *(_QUEUE, local("tensor"), *_USER_POSITIONS),
            level="between",
            traits=[_BETWEEN],
        ),
    ).having(Signals(Channel.QUEUE)),
    method(
        "deque",
        "TQue.deque",
        Form(("{que}.DeQue", "{dtype}"), _QUEUE, DTYPE, returns=True),
        Form("{que}.DeQue", _QUEUE, _NAMED_TENSOR, level="in_place", traits=_IN_PLACE),
        Form(
            ("{que}.DeQue", "{src_user_pos}", "{dst_user_pos}", "{dtype}"),
            *(_QUEUE, DTYPE, *_USER_POSITIONS),
            level="between",
            traits=[_BETWEEN],
            returns=True,
        ),
    ).having(Awaits(Channel.QUEUE)),
    method("free_all_event", "TQue.free_all_event", Form("{que}.FreeAllEvent", _QUEUE)),
    method("free_tensor", "TQue.free_tensor", Form("{que}.FreeTensor", _QUEUE, _NAMED_TENSOR)),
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
        Form(("{buf}.Get", "{dtype}"), _BUFFER, DTYPE, returns=True, effect=READS),
        Form(
            ("{buf}.Get", "{dtype}"),
            *(_BUFFER, DTYPE, integer("len", "uint32")),
            level="sized",
            returns=True,
            traits=[_within_buffer],
            effect=READS,
        ),
    ).having(Draws(Storage.BUFFER)),
    BUFFER_GET_WITH_OFFSET,
]
