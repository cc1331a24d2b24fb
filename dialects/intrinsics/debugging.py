"""Dumps, time stamps, traps, and C++ that the kernel's author wrote."""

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
from ascpy.dialects.intrinsics.traits import Output, Preamble, Prints, Reads, State, Verbatim
from ascpy.dialects.target import Pipe

_DUMPED = same("tensor", f"bool {INTEGERS} {FLOATS} {FP8}")
_SIZE = integer("dump_size", "uint32")
_LABELLED = integer("desc", "uint32"), _SIZE
_CODE = Param("code", "text", compile_time=True)


def _dumps(cpp: str, *params: Param, suffix: str = "") -> list[Form]:
    return [
        Form(cpp, tensor, *params, level=level + suffix, dtypes=_DUMPED, pipe=Pipe.ALL)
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
