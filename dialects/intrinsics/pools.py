"""The other ways of taking UB: pools, the allocator, and starting a TPipe afresh."""

from ascpy.dialects.asc.traits import READS
from ascpy.dialects.enums import UB_POSITIONS
from ascpy.dialects.intrinsics.memory import PIPE, buffer_forms
from ascpy.dialects.intrinsics.rules import only_by_hand
from ascpy.dialects.intrinsics.schema import Form, Intrinsic, Param, enum, integer, method
from ascpy.dialects.intrinsics.traits import (
    RESETS_CORE,
    Allocates,
    Gives,
    Releases,
    Restart,
    Result,
    Storage,
)

REUSE = "LocalTensorAuto reuses UB by itself, so use that"

_POOL = Param("pool", "object", "TBufPool", access="rw")
_ALLOCATOR = Param("allocator", "object", "LocalMemAllocator", access="rw")


def _pool_forms(owner: Param) -> list[Form]:
    params = owner, _POOL._replace(name="buf_pool"), integer("len", "uint32", low=1)
    cpp = f"{{{owner.name}}}.InitBufPool"
    return [
        Form(cpp, *params, traits=[Allocates(Storage.POOL)]),
        Form(
            cpp,
            *params,
            _POOL._replace(name="share_buf"),
            level="shared",
            traits=[Allocates(Storage.SHARED_POOL)],
        ),
    ]


def _restart(name: str, how: Restart) -> Intrinsic:
    form = Form(f"{{pipe}}.{name.title()}", PIPE)
    return method(f"pipe_{name}", f"TPipe.{name}", form).having(Releases(how))


PIPE_RESET = _restart("reset", Restart.RESET).having(
    RESETS_CORE, only_by_hand("buffers across TPipe.reset", REUSE)
)

ROWS = [
    method("init_buf_pool", "TPipe.init_buf_pool", *_pool_forms(PIPE)).having(
        only_by_hand("the buffers of a TBufPool", REUSE)
    ),
    method("pool_init_buf_pool", "TBufPool.init_buf_pool", *_pool_forms(_POOL)),
    method("pool_init_buffer", "TBufPool.init_buffer", *buffer_forms(_POOL)),
    method("pool_reset", "TBufPool.reset", Form("{pool}.Reset", _POOL)).having(
        Releases(Restart.RESET)
    ),
    _restart("init", Restart.OPEN),
    PIPE_RESET,
    _restart("destroy", Restart.CLOSE),
    method(
        "allocator_alloc",
        "LocalMemAllocator.alloc",
        Form(
            ("{allocator}.Alloc", "{pos}", "{data_type}"),
            *(_ALLOCATOR, enum("pos", "TPosition", UB_POSITIONS)),
            *(Param("data_type", "dtype", compile_time=True), integer("tile_size", "uint32")),
            returns=True,
        ),
    ).having(Allocates(Storage.STACKED)),
    method(
        "allocator_get_cur_addr",
        "LocalMemAllocator.get_cur_addr",
        Form("{allocator}.GetCurAddr", _ALLOCATOR, returns=True, effect=READS),
    ).having(Gives(Result.NEXT_ADDRESS)),
]
