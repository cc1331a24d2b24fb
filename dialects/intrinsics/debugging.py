"""Dumps, time stamps, traps, and C++ that the kernel's author wrote."""

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, Touches, at_least
from ascpy.dialects.intrinsics.rules import Doubt, Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    FLOATS,
    FP8,
    INTEGERS,
    Form,
    Param,
    gm,
    integer,
    local,
    method,
    row,
    same,
)
from ascpy.dialects.intrinsics.symbolic import known
from ascpy.dialects.intrinsics.traits import Output, Preamble, Prints, Reads, State, Verbatim
from ascpy.dialects.target import BLOCK_BYTES, Pipe

_DUMPED = same("tensor", f"bool {INTEGERS} {FLOATS} {FP8}")
_SIZE = integer("dump_size", "uint32")
_LABELLED = integer("desc", "uint32"), _SIZE
_CODE = Param("code", "text", compile_time=True)


# The device's buffer for one core's output, unless the host asks for more.
_LARGEST_DUMP = 30 * 1024


@Requires
def _fits_log(call: Call) -> None:
    if (size := call.tensor.bytes(call.dump_size)) > _LARGEST_DUMP:
        raise Doubt(
            f"this dumps {size:,} bytes, and the device skips more than {_LARGEST_DUMP:,}",
            "dump a part, or raise simd_printf_fifo_size_per_core in aclInit's configuration",
        )


@Requires
def _starts_on_block(call: Call) -> None:
    if byte := call.tensor.bytes(call.get("count_off", 0)) % BLOCK_BYTES:
        raise Mistake(
            f"count_off starts the dump at byte {byte} of a block, "
            "but UB operands are 32-byte aligned",
            f"use a multiple of {call.tensor.per_block} elements",
        )


@Touches
def _dumped(call: Call, tensor: Operand) -> Footprint:
    return at_least(
        call.dump_size and tensor.bytes(known(call.get("count_off", 0)) + call.dump_size)
    )


def _dumps(cpp: str, *params: Param, suffix: str = "") -> list[Form]:
    return [
        Form(cpp, tensor, *params, level=level + suffix, dtypes=_DUMPED, pipe=Pipe.ALL).having(
            _dumped, _fits_log, *[_starts_on_block] * (level == "local")
        )
        for level, tensor in (("local", local("tensor", "r")), ("global", gm("tensor", "r")))
    ]


# Unlike an assertion, it stays in a release build.
TRAP_FOR_UB = method(
    "trap_for_ub", "a buffer", Form("AscendC::Trap", on_model="ascpy::model::TrapForUb")
)

ROWS = [
    row(
        "dump_tensor",
        *_dumps("AscendC::DumpTensor", *_LABELLED),
        *_dumps(
            "AscendC::DumpTensor",
            *(*_LABELLED, Param("shape_info", "record", "ShapeInfo")),
            suffix="_shaped",
        ),
    ),
    row(
        "dump_acc_chk_point",
        *_dumps(
            "AscendC::DumpAccChkPoint",
            *(integer("index", "uint32"), integer("count_off", "uint32"), _SIZE),
        ),
    ),
    row("print_time_stamp", Form("AscendC::PrintTimeStamp", integer("desc_id", "uint32"))).having(
        Prints(Output.TIME_STAMP)
    ),
    row("metrics_prof_start", Form("AscendC::MetricsProfStart")),
    row("metrics_prof_stop", Form("AscendC::MetricsProfStop")),
    TRAP_FOR_UB,
    # The emitter spells these two itself.
    row("inline", Form("", _CODE, Param("args", "rest", by_reference=True), pipe=Pipe.ALL)).having(
        Verbatim(), Reads(State.OVERFLOW_MODE)
    ),
    method("inline_before_function", "asc.inline", Form("", _CODE)).having(Preamble()),
]
