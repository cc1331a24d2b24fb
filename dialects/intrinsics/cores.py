"""Signals between cores, and the system workspace."""

from ascpy.dialects.asc.traits import READS
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import fixed
from ascpy.dialects.intrinsics.rules import ALWAYS_NEEDS_PIPE, Mistake, Requires
from ascpy.dialects.intrinsics.schema import Form, Intrinsic, Param, integer, one_pipe, row
from ascpy.dialects.intrinsics.system import AIV_ONLY, WORKSPACE_DTYPES, WORKSPACES
from ascpy.dialects.intrinsics.traits import (
    MEETS_CORES,
    Awaits,
    Channel,
    Drains,
    Reads,
    Sets,
    Signals,
    State,
)
from ascpy.dialects.target import BLOCK_BYTES, MAX_CROSS_CORE_FLAG_ID, VECTOR_CORE, Pipe

_PARTNERS = {
    1: "the two vector cores of one AI core, which only a launch with cube cores pairs",
    2: "vector cores with their cube core",
    4: "a vector core with its cube core",
}
_POLLS = *MEETS_CORES, Drains(), ALWAYS_NEEDS_PIPE


@Requires
def _joins_vector_cores(call: Call) -> None:
    if mode := call.mode_id:
        raise Mistake(
            f"mode {mode} of {call.title} joins {_PARTNERS[mode]}"
            if mode in _PARTNERS
            else f"{call.title} has no mode {mode}",
            "use mode_id=0 for all the vector cores, or asc.ib_set and asc.ib_wait for two of them",
        )


def _flag(name: str, cpp: str, pipes: tuple[Pipe, ...]) -> Intrinsic:
    mode = Param("mode_id", "int", "uint8", compile_time=True)
    params = integer("flag_id", "uint16", 0, MAX_CROSS_CORE_FLAG_ID), mode, one_pipe(pipes)
    return row(name, Form((f"AscendC::{cpp}", "{mode_id}", "{pipe}"), *params)).having(
        _joins_vector_cores
    )


def _slot(name: str, cpp: str) -> Intrinsic:
    slot = integer("block_idx", "int32", 0), integer("event_id", "int32", 0)
    form = Form(
        f"AscendC::{cpp}",
        *(*WORKSPACES, *slot, AIV_ONLY),
        dtypes=WORKSPACE_DTYPES,
        optional_template=("{is_aiv_only}",),
        pipe=Pipe.ALL,
    )
    return row(name, form).having(*_POLLS, fixed(BLOCK_BYTES))


def _turn(name: str, cpp: str) -> Intrinsic:
    """One core needs a slot and a round, and more cores need more."""
    named = [param._replace(by_reference=True) for param in WORKSPACES]
    return row(
        name, Form(f"AscendC::{cpp}", *named, dtypes=WORKSPACE_DTYPES, pipe=Pipe.ALL)
    ).having(*_POLLS, fixed(2 * BLOCK_BYTES))


GET_SYS_WORKSPACE = row(
    "get_sys_workspace", Form("GetSysWorkSpacePtr", returns=True, effect=READS)
).having(Reads(State.WORKSPACE))

ROWS = [
    _flag("cross_core_set_flag", "CrossCoreSetFlag", VECTOR_CORE.issued).having(
        Signals(Channel.CORES)
    ),
    _flag("cross_core_wait_flag", "CrossCoreWaitFlag", VECTOR_CORE.pipes).having(
        Awaits(Channel.CORES)
    ),
    _slot("ib_set", "IBSet"),
    _slot("ib_wait", "IBWait"),
    _turn("init_determine_compute_workspace", "InitDetermineComputeWorkspace"),
    _turn("wait_pre_block", "WaitPreBlock"),
    _turn("notify_next_block", "NotifyNextBlock"),
    GET_SYS_WORKSPACE,
    row(
        "set_sys_workspace",
        # SetSysWorkspace is deprecated, and a direct launch on the 950 does not read what it sets.
        Form(
            "AscendC::SetSysWorkspaceForce",
            Param("workspace", "gm_ptr"),
            arguments=["reinterpret_cast<GM_ADDR>({workspace})"],
        ),
    ).having(Sets(State.WORKSPACE)),
]
