"""What constants show of the signals between cores."""

from ascpy.analysis.buffers import Buffers
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

_PARTNERS = {
    1: "the two vector cores of one AI core, which only a launch with cube cores pairs",
    2: "vector cores with their cube core",
    4: "a vector core with its cube core",
}


def _check_mode(op: IntrinsicOp, buffers: Buffers) -> None:
    if (mode := op.const("mode_id")) == 0:
        return
    raise CompileError(
        f"mode {mode} of {op.INTRINSIC.title} joins {_PARTNERS[mode]}"
        if mode in _PARTNERS
        else f"{op.INTRINSIC.title} has no mode {mode}",
        "use mode_id=0 for all the vector cores, or asc.ib_set and asc.ib_wait for two of them",
        op.location,
    )


# With one core, which needs the least. The library takes its event ids from a TPipe.
_ONE_SLOT = Rules(extent=lambda op, tensor, counts: BLOCK_BYTES, needs_pipe=lambda op: True)
_SLOT_AND_ROUND = _ONE_SLOT._replace(extent=lambda op, tensor, counts: 2 * BLOCK_BYTES)

RULES = {
    **dict.fromkeys(["cross_core_set_flag", "cross_core_wait_flag"], Rules(_check_mode)),
    **dict.fromkeys(["ib_set", "ib_wait"], _ONE_SLOT),
    **dict.fromkeys(
        ["init_determine_compute_workspace", "wait_pre_block", "notify_next_block"], _SLOT_AND_ROUND
    ),
}
