"""The other ways of taking UB: pools, the allocator, and starting a TPipe afresh."""

from ascpy.dialects.asc.base import READS
from ascpy.dialects.enums import UB_POSITIONS
from ascpy.dialects.intrinsics.memory import PIPE, buffer_forms
from ascpy.dialects.intrinsics.schema import Form, Param, enum, integer, method

MAX_POOL_BUFFERS = 16

_POOL = Param("pool", "object", "TBufPool", access="rw")
_ALLOCATOR = Param("allocator", "object", "LocalMemAllocator", access="rw")


def _pool_forms(owner: Param) -> list[Form]:
    params = owner, _POOL._replace(name="buf_pool"), integer("len", "uint32", low=1)
    cpp = f"{{{owner.name}}}.InitBufPool"
    return [
        Form(cpp, *params),
        Form(cpp, *params, _POOL._replace(name="share_buf"), level="shared"),
    ]


ROWS = [
    method("init_buf_pool", "TPipe.init_buf_pool", *_pool_forms(PIPE)),
    method("pool_init_buf_pool", "TBufPool.init_buf_pool", *_pool_forms(_POOL)),
    method("pool_init_buffer", "TBufPool.init_buffer", *buffer_forms(_POOL)),
    method("pool_reset", "TBufPool.reset", Form("{pool}.Reset", _POOL)),
    *[
        method(f"pipe_{name}", f"TPipe.{name}", Form(f"{{pipe}}.{name.title()}", PIPE))
        for name in ("init", "reset", "destroy")
    ],
    method(
        "allocator_alloc",
        "LocalMemAllocator.alloc",
        Form(
            "{allocator}.Alloc<{pos}, {data_type}>",
            *(_ALLOCATOR, enum("pos", "TPosition", UB_POSITIONS)),
            *(Param("data_type", "dtype", compile_time=True), integer("tile_size", "uint32")),
            returns=True,
        ),
    ),
    method(
        "allocator_get_cur_addr",
        "LocalMemAllocator.get_cur_addr",
        Form("{allocator}.GetCurAddr", _ALLOCATOR, returns=True, effect=READS),
    ),
]
