"""Signals between cores, and the system workspace."""

from ascpy.dialects.asc.types import GmPointerType
from ascpy.dialects.enums import PipeID
from ascpy.language.scalar import Integer
from ascpy.language.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascpy.language.traced import call


def cross_core_set_flag(flag_id: Integer, mode_id: int, pipe: PipeID) -> None:
    """Tells the other cores, once `pipe` has done all that it was given. It does not wait.

    In mode 0, every core of one kind sets the flag and waits for it. The others need cube work in
    the kernel: mode 1 joins a group's two vector cores, 2 the cube core with both, and 4 the cube
    core with one, for which it adds 16 to the second's ids. `sync_all` takes ids 11 to 14. A core
    is at most 15 sets ahead of the waits.
    """
    call("cross_core_set_flag", flag_id, mode_id, pipe)


def cross_core_wait_flag(flag_id: Integer, mode_id: int, pipe: PipeID) -> None:
    """Holds `pipe` until every core has set the flag.

    On the Ascend 950 the other pipes run on; `PIPE_S` holds them all. The CPU model suspends the
    whole core, so a core must set a flag before it waits for it.
    """
    call("cross_core_wait_flag", flag_id, mode_id, pipe)


def ib_set(
    gm_workspace: GlobalTensor,
    ub_workspace: LocalTensor,
    block_idx: Integer,
    event_id: Integer,
    is_aiv_only: bool = True,
) -> None:
    """Finishes this core's work so far, and raises a slot in GM for one `ib_wait`.

    The slot is the 32 bytes at `32 * (cores * event_id + block_idx)`, with twice the cores unless
    `is_aiv_only`, and must start at zero. If it is still raised, the call waits. `ub_workspace`
    is 32 bytes of scratch space.
    """
    call("ib_set", gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def ib_wait(
    gm_workspace: GlobalTensor,
    ub_workspace: LocalTensor,
    block_idx: Integer,
    event_id: Integer,
    is_aiv_only: bool = True,
) -> None:
    """Waits for the `ib_set` of the same `block_idx` and `event_id`, and lowers its slot."""
    call("ib_wait", gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def init_determine_compute_workspace(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Prepares for `wait_pre_block` and `notify_next_block`; every core calls it first.

    Each workspace has 32 bytes a core. `ub_workspace` has 32 more, which count the rounds, so
    nothing else may write it between the calls.
    """
    call("init_determine_compute_workspace", gm_workspace, ub_workspace)


def wait_pre_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Waits for this core's turn: until the core before it has called `notify_next_block`.

    From the second round on, core 0 follows the last core.
    """
    call("wait_pre_block", gm_workspace, ub_workspace)


def notify_next_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Finishes this core's work so far, and passes the turn on. Turn atomic stores off first."""
    call("notify_next_block", gm_workspace, ub_workspace)


def get_sys_workspace() -> GlobalAddress:
    """The address, as uint8, of the GM that the vendor's libraries keep for themselves.

    On the CPU it is null until `set_sys_workspace`.
    """
    return GlobalAddress.of(call("get_sys_workspace", result=GmPointerType.of("uint8")))


def set_sys_workspace(workspace: GlobalAddress) -> None:
    """Sets what `get_sys_workspace` gives on this core. An operator's framework sets its own."""
    call("set_sys_workspace", workspace)
