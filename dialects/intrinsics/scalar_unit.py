"""The scalar unit: its bit counts and conversions, its system variables and its caches."""

from xdsl.traits import MemoryEffect

from ascpy.dialects.asc.traits import PURE, READS, WRITES
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    DTYPE,
    Form,
    Intrinsic,
    Param,
    enum,
    gm,
    holes,
    integer,
    row,
    same,
)
from ascpy.dialects.intrinsics.traits import Awaits, Channel
from ascpy.dialects.wording import listing

# The rounding modes from float32, by result.
_CASTS = {
    "float16": ("CAST_ODD",),
    "int32": ("CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND"),
}
_OTHERWISE = {"float16": "asc.number(x, asc.half) rounds to nearest", "int32": "int(x) truncates"}
_BITS = integer("value_in", "uint64")
_BIT = integer("count_value", "int32", 0, 1)._replace(compile_time=True)


def _query(name: str, cpp: str, *params: Param, effect: MemoryEffect = PURE) -> Intrinsic:
    template = holes(param.name for param in params if param.compile_time)
    return row(name, Form((f"AscendC::{cpp}", *template), *params, returns=True, effect=effect))


@Requires
def _can_round(call: Call) -> None:
    dtype, mode = call.dtype, call.round_mode
    if mode not in _CASTS[dtype]:
        raise Mistake(
            f"the scalar unit cannot cast to {dtype} with {mode}; the call would give 0",
            f"use {listing(_CASTS[dtype])}; {_OTHERWISE[dtype]}",
        )


DATA_SYNC_BARRIER = row(
    "data_sync_barrier", Form(("AscendC::DataSyncBarrier", "{arg0}"), enum("arg0", "MemDsbT"))
).having(Awaits(Channel.STORES))

ROWS = [
    _query("scalar_get_count_of_value", "GetBitCount", _BITS, _BIT),
    _query("scalar_get_sff_value", "GetSFFValue", _BITS, _BIT),
    _query("scalar_count_leading_zero", "CountLeadingZero", _BITS),
    _query(
        "count_bits_cnt_same_as_sign_bit", "CountBitsCntSameAsSignBit", integer("value_in", "int64")
    ),
    row(
        "scalar_cast",
        Form(
            ("AscendC::Cast", "float", "{dtype}", "{round_mode}"),
            *(Param("value_in", "element", "float32"), DTYPE, enum("round_mode", "RoundMode")),
            dtypes=same("dtype", _CASTS),
            returns=True,
            effect=PURE,
        ),
    ).having(_can_round),
    _query("get_sub_block_idx", "GetSubBlockIdx"),
    _query("get_sub_block_num", "GetSubBlockNum"),
    _query("get_task_ratio", "GetTaskRatio"),
    # These two tell where and when they are called, so they must stay there.
    _query("get_program_counter", "GetProgramCounter", effect=WRITES),
    _query("get_system_cycle", "GetSystemCycle", effect=WRITES),
    row(
        "get_arch_version",
        Form("AscendC::GetArchVersion", Param("core_version", "variable", "uint32")),
    ),
    DATA_SYNC_BARRIER,
    row(
        "data_cache_preload",
        Form(
            ("AscendC::DataCachePreload", "int64_t"),
            *(gm("src"), integer("cache_offset", "int64")),
            dtypes=same("src", "uint64"),
        ),
    ),
    # The instruction cache has 16 KiB.
    row("icache_preload", Form("AscendC::ICachePreLoad", integer("pre_fetch_len", "int64", 0, 7))),
    _query("get_icache_preload_status", "GetICachePreloadStatus", effect=READS),
]
