"""Synchronisation, the core's identity and state, and debugging output."""

from ascpy.dialects import target
from ascpy.dialects.asc.traits import PURE, READS
from ascpy.dialects.enums import EVENTS, VECTOR_EVENTS
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import Touches, at_least
from ascpy.dialects.intrinsics.rules import Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import (
    REQUIRED,
    Form,
    Param,
    enum,
    flag,
    gm,
    integer,
    local,
    method,
    one_pipe,
    row,
    same,
)
from ascpy.dialects.intrinsics.symbolic import known
from ascpy.dialects.intrinsics.traits import (
    MEETS_CORES,
    RESETS_CORE,
    Awaits,
    Channel,
    Clears,
    Drains,
    Gives,
    Output,
    Prints,
    Reads,
    Result,
    Sets,
    Signals,
    State,
)
from ascpy.dialects.target import Pipe
from ascpy.dialects.wording import listing

EVERY_PIPE = tuple(pipe for pipe in Pipe if pipe is not Pipe.ALL)
_FLAG = [
    enum("event", "HardEvent", EVENTS),
    integer("event_id", "int32", 0, target.MAX_EVENT_ID, default=0),
]
_MUTEX = [one_pipe(EVERY_PIPE), integer("mutex_id", "uint8", 0, target.MAX_MUTEX_ID)]
_BITS = [
    integer(name, "int8", 0, 63)._replace(compile_time=True) for name in ("start_bit", "end_bit")
]
_MESSAGE = [Param("desc", "text", compile_time=True), Param("params", "rest")]
_CACHE_LINE = enum("entire_type", "CacheLine")

WORKSPACES = gm("gm_workspace", "rw"), local("ub_workspace", "rw")
WORKSPACE_DTYPES = same("gm_workspace ub_workspace", "int32")
AIV_ONLY = flag("is_aiv_only", True)


@Requires
def _bits_are_settable(call: Call) -> None:
    start, end = call.start_bit, call.end_bit
    if not (6 <= start <= end <= 10 or (start == end and start in _SETTABLE_BITS)):
        fix = f"set bits within 6 to 10, or one of {listing(_SETTABLE_BITS)}"
        raise Mistake(f"bits {start} to {end} cannot be set", fix)
    limit = 2 << end - start
    if not 0 <= call.value < limit:
        fix = f"use 0 to {limit - 1}; the value is shifted into place for you"
        raise Mistake(f"{call.value:,} does not fit in bits {start} to {end}", fix)


@Requires
def has_its_core(call: Call) -> None:
    """Ordering the cube core's pipes does not by itself make a kernel one for groups."""
    name = "event" if "event" in call.form.positions else "pipe"
    pipes = [pipe.pipe_id for pipe in (*target.VECTOR_CORE.pipes, Pipe.ALL)]
    allowed = call.form.params[call.form.positions[name]].allowed
    usable = [each for each in allowed if each in (*VECTOR_EVENTS, *pipes)]
    if (given := getattr(call, name)) not in usable and not call.facts.has_cube_core():
        raise Mistake(
            f"{name} of {call.title} cannot be {given} in a kernel that does no cube work",
            f"use {listing(usable)}",
        )


_SETTABLE_BITS = (45, 48, 50, 53, 59, 60)
_BITS_IN_ORDER = refuses(
    lambda c: c.start_bit > c.end_bit, "start_bit is above end_bit", "give the lower bit first"
)
_ID_IS_FREE = refuses(
    lambda c: c.event_id > target.MAX_STATIC_EVENT_ID and not c.facts.has_pipe(),
    "in a kernel with no TPipe, the device library keeps event id {c.event_id} for itself",
    f"use ids 0 to {target.MAX_STATIC_EVENT_ID}",
)
_HAS_CUBE_CORES = refuses(
    lambda c: not c.facts.has_cube_core(),
    "this kernel does no cube work, so sync_all would wait for cube cores for ever",
    "call it as asc.sync_all()",
)
_BLOCK_A_CORE = Touches(lambda c, tensor: at_least((known(c.used_cores) or 1) * target.BLOCK_BYTES))


SET_FLAG = row("set_flag", Form(("AscendC::SetFlag", "{event}"), *_FLAG)).having(
    has_its_core, _ID_IS_FREE, Signals(Channel.FLAG)
)
WAIT_FLAG = row("wait_flag", Form(("AscendC::WaitFlag", "{event}"), *_FLAG)).having(
    has_its_core, _ID_IS_FREE, Awaits(Channel.FLAG)
)
PIPE_BARRIER = row(
    "pipe_barrier",
    Form(("AscendC::PipeBarrier", "{pipe}"), one_pipe([*EVERY_PIPE[1:], Pipe.ALL])),
).having(has_its_core, Awaits(Channel.PIPE))
# Asks `insert-sync` to run on this kernel.
INSERT_SYNC = row("insert_sync", Form(""))
ALLOC_MUTEX_ID = row("alloc_mutex_id", Form("AscendC::AllocMutexID", returns=True))
MUTEX_LOCK = row("mutex_lock", Form(("AscendC::Mutex::Lock", "{pipe}"), *_MUTEX)).having(
    has_its_core, Awaits(Channel.MUTEX)
)
MUTEX_UNLOCK = row("mutex_unlock", Form(("AscendC::Mutex::Unlock", "{pipe}"), *_MUTEX)).having(
    has_its_core, Signals(Channel.MUTEX)
)
DATA_CACHE_CLEAN = row(
    "data_cache_clean_and_invalid",
    Form(("AscendC::DataCacheCleanAndInvalid", "{dst.T}", "{entire_type}"), _CACHE_LINE, gm("dst")),
    Form(
        ("AscendC::DataCacheCleanAndInvalid", "{dst.T}", "{entire_type}", "{dcci_dst}"),
        *(_CACHE_LINE, enum("dcci_dst", "DcciDst"), gm("dst")),
        level="to",
    ),
).having(Clears(State.DATA_CACHE))
INIT_SOC_STATE = row("init_soc_state", Form("AscendC::InitSocState")).having(RESETS_CORE)
SET_CTRL_SPR = row(
    "set_ctrl_spr",
    Form(("AscendC::SetCtrlSpr", "{start_bit}", "{end_bit}"), *_BITS, integer("value", "int64")),
).having(_bits_are_settable, Sets(State.CONTROL_BITS))
GET_CTRL_SPR = row(
    "get_ctrl_spr",
    Form(("AscendC::GetCtrlSpr", "{start_bit}", "{end_bit}"), *_BITS, returns=True, effect=READS),
).having(_BITS_IN_ORDER, Reads(State.CONTROL_BITS))
# Only `join-cores` leaves one, as the test of an `if`.
ASCEND_IS_AIC = row("ascend_is_aic", Form("ASCEND_IS_AIC", returns=True, effect=PURE)).having(
    Gives(Result.IS_CUBE)
)
ASSERT = method(
    "assert", "assert", Form("ascendc_assert", integer("test", "bool"), *_MESSAGE)
).having(Prints(Output.ASSERTION))

ROWS = [
    SET_FLAG,
    WAIT_FLAG,
    PIPE_BARRIER,
    INSERT_SYNC,
    ALLOC_MUTEX_ID,
    MUTEX_LOCK,
    MUTEX_UNLOCK,
    row(
        "sync_all",
        Form("AscendC::SyncAll"),
        Form(
            ("AscendC::SyncAll", "{is_aiv_only}"),
            AIV_ONLY._replace(default=REQUIRED),
            level="groups",
            traits=[_HAS_CUBE_CORES],
        ),
        Form(
            "AscendC::SyncAll",
            *(*WORKSPACES, integer("used_cores", "int32", 0, default=0), AIV_ONLY),
            level="soft",
            traits=[_BLOCK_A_CORE],
            dtypes=WORKSPACE_DTYPES,
            optional_template=("{is_aiv_only}",),
            pipe=Pipe.ALL,
        ),
    ).having(*MEETS_CORES, Drains()),
    DATA_CACHE_CLEAN,
    row("get_block_idx", Form("AscendC::GetBlockIdx", returns=True, effect=PURE)).having(
        Gives(Result.CORE_INDEX)
    ),
    row("get_block_num", Form("AscendC::GetBlockNum", returns=True, effect=PURE)).having(
        Gives(Result.CORE_COUNT)
    ),
    ASCEND_IS_AIC,
    INIT_SOC_STATE,
    SET_CTRL_SPR,
    GET_CTRL_SPR,
    row("printf", Form("AscendC::printf", *_MESSAGE)).having(Prints(Output.TEXT)),
    ASSERT,
    row("trap", Form("AscendC::Trap")),
]
