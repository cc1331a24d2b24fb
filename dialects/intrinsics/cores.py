"""Signals between cores, and the system workspace."""

from ascpy.dialects.asc.traits import READS
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import fixed
from ascpy.dialects.intrinsics.rules import ALWAYS_NEEDS_PIPE, Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import Form, Intrinsic, Param, integer, one_pipe, row
from ascpy.dialects.intrinsics.system import (
    AIV_ONLY,
    EVERY_PIPE,
    WORKSPACE_DTYPES,
    WORKSPACES,
    has_its_core,
)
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
from ascpy.dialects.target import BLOCK_BYTES, MAX_CROSS_CORE_FLAG_ID, Pipe

_PARTNERS = {
    1: "the two vector cores of one AI core, which only a launch with cube cores pairs",
    2: "vector cores with their cube core",
    4: "a vector core with its cube core",
}
_POLLS = *MEETS_CORES, Drains(), ALWAYS_NEEDS_PIPE
# In mode 4, the cube core adds 16 to the ids 0 to 10 of its second vector core.
_MAX_PAIRED_ID = 26


@Requires
def _has_partners(call: Call) -> None:
    if (mode := call.mode_id) and not (mode in _PARTNERS and call.facts.has_cube_core()):
        raise Mistake(
            f"mode {mode} of {call.title} joins {_PARTNERS[mode]}"
            if mode in _PARTNERS
            else f"{call.title} has no mode {mode}",
            "use mode_id=0 for all the vector cores, or asc.ib_set and asc.ib_wait for two of them",
        )


_ID_SUITS_MODE = refuses(
    lambda c: c.mode_id != 4 and c.flag_id > MAX_CROSS_CORE_FLAG_ID,
    f"flag_id of {{c.title}} is {{c.flag_id}}, "
    f"but the hardware takes 0 to {MAX_CROSS_CORE_FLAG_ID}",
    "use a value in that range",
)


def _flag(name: str, cpp: str, pipes: tuple[Pipe, ...]) -> Intrinsic:
    mode = Param("mode_id", "int", "uint8", compile_time=True)
    params = integer("flag_id", "uint16", 0, _MAX_PAIRED_ID), mode, one_pipe(pipes)
    return row(name, Form((f"AscendC::{cpp}", "{mode_id}", "{pipe}"), *params)).having(
        _has_partners, _ID_SUITS_MODE, has_its_core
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

CROSS_CORE_SET_FLAG = _flag("cross_core_set_flag", "CrossCoreSetFlag", EVERY_PIPE[1:]).having(
    Signals(Channel.CORES)
)
CROSS_CORE_WAIT_FLAG = _flag("cross_core_wait_flag", "CrossCoreWaitFlag", EVERY_PIPE).having(
    Awaits(Channel.CORES)
)

ROWS = [
    CROSS_CORE_SET_FLAG,
    CROSS_CORE_WAIT_FLAG,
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
