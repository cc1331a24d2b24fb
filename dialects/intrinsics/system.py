"""Synchronisation, the core's identity and state, and debugging output."""

from ascpy.dialects import target
from ascpy.dialects.asc.base import PURE, READS
from ascpy.dialects.enums import VECTOR_EVENTS
from ascpy.dialects.intrinsics.schema import Form, Param, enum, gm, integer, method, row

_FLAG = [
    enum("event", "HardEvent", VECTOR_EVENTS),
    integer("event_id", "int32", 0, target.MAX_EVENT_ID, default=0),
]
_MUTEX = [
    enum("pipe", "PipeID", ("PIPE_S", "PIPE_V", "PIPE_MTE2", "PIPE_MTE3")),
    integer("mutex_id", "uint8", 0, target.MAX_MUTEX_ID),
]
_BITS = [
    integer(name, "int8", 0, 63)._replace(compile_time=True) for name in ("start_bit", "end_bit")
]
_MESSAGE = [Param("desc", "text", compile_time=True), Param("params", "rest")]
_CACHE_LINE = enum("entire_type", "CacheLine")

ROWS = [
    row("set_flag", Form("AscendC::SetFlag<{event}>", *_FLAG)),
    row("wait_flag", Form("AscendC::WaitFlag<{event}>", *_FLAG)),
    row(
        "pipe_barrier",
        Form(
            "AscendC::PipeBarrier<{pipe}>",
            enum("pipe", "PipeID", ("PIPE_V", "PIPE_MTE2", "PIPE_MTE3", "PIPE_ALL")),
        ),
    ),
    row("mutex_lock", Form("AscendC::Mutex::Lock<{pipe}>", *_MUTEX)),
    row("mutex_unlock", Form("AscendC::Mutex::Unlock<{pipe}>", *_MUTEX)),
    row("sync_all", Form("AscendC::SyncAll")),
    row(
        "data_cache_clean_and_invalid",
        Form("AscendC::DataCacheCleanAndInvalid<{dst.T}, {entire_type}>", _CACHE_LINE, gm("dst")),
        Form(
            "AscendC::DataCacheCleanAndInvalid<{dst.T}, {entire_type}, {dcci_dst}>",
            *(_CACHE_LINE, enum("dcci_dst", "DcciDst"), gm("dst")),
            level="to",
        ),
    ),
    row("get_block_idx", Form("AscendC::GetBlockIdx", returns=True, effect=PURE)),
    row("get_block_num", Form("AscendC::GetBlockNum", returns=True, effect=PURE)),
    row("init_soc_state", Form("AscendC::InitSocState")),
    row(
        "set_ctrl_spr",
        Form("AscendC::SetCtrlSpr<{start_bit}, {end_bit}>", *_BITS, integer("value", "int64")),
    ),
    row(
        "get_ctrl_spr",
        Form("AscendC::GetCtrlSpr<{start_bit}, {end_bit}>", *_BITS, returns=True, effect=READS),
    ),
    row("printf", Form("AscendC::printf", *_MESSAGE)),
    method("assert", "assert", Form("ascendc_assert", integer("test", "bool"), *_MESSAGE)),
]
