"""Synchronisation, and the core's identity and state."""

from typing import Any, overload

from ascpy.dialects import target
from ascpy.dialects.asc.types import INT64
from ascpy.dialects.enums import CacheLine, DcciDst, HardEvent, PipeID
from ascpy.language.intrinsic import shows_forms
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.language.traced import call, plain, record_call


def set_flag(event: HardEvent, event_id: Integer = 0) -> None:
    """Raises a flag once the event's first pipe has done all that it was given."""
    call("set_flag", event, event_id)


def wait_flag(event: HardEvent, event_id: Integer = 0) -> None:
    """Holds the event's second pipe until the flag is raised, then lowers it."""
    call("wait_flag", event, event_id)


def pipe_barrier(pipe: PipeID) -> None:
    """Orders a pipe against itself, or with `PIPE_ALL` every pipe against every other."""
    call("pipe_barrier", pipe)


def mutex_lock(pipe: PipeID, mutex_id: Integer) -> None:
    """Holds `pipe` until the mutex's last holder has unlocked it."""
    call("mutex_lock", pipe, mutex_id)


def mutex_unlock(pipe: PipeID, mutex_id: Integer) -> None:
    """Releases the mutex once `pipe` has done all that it was given."""
    call("mutex_unlock", pipe, mutex_id)


@overload
def sync_all(is_aiv_only: bool = True) -> None: ...
@overload
def sync_all(
    gm_workspace: GlobalTensor,
    ub_workspace: LocalTensor,
    used_cores: Integer = 0,
    is_aiv_only: bool = True,
) -> None: ...
def sync_all(  # type: ignore[misc]
    gm_workspace: Any = None,
    ub_workspace: LocalTensor | None = None,
    used_cores: Integer = 0,
    is_aiv_only: bool = True,
) -> None:
    """Finishes this core's work so far, and waits until every vector core has come here.

    With `is_aiv_only=False`, the cube cores meet them too.

    With workspaces, of 32 bytes a core, the cores meet through GM that starts at zero. That is
    slower, but can be for the first `used_cores` alone.
    """
    if isinstance(plain(gm_workspace), bool):
        gm_workspace, is_aiv_only = None, gm_workspace
    if gm_workspace is not None and ub_workspace is not None:
        call("sync_all", gm_workspace, ub_workspace, used_cores, is_aiv_only)
        return
    is_for_all = type(plain(used_cores)) is int and plain(used_cores) == 0
    if gm_workspace is not None or ub_workspace is not None or not is_for_all:
        raise refusal(
            "a barrier through GM needs both gm_workspace and ub_workspace",
            "pass both, or meet every core with asc.sync_all()",
        )
    call("sync_all", *([] if plain(is_aiv_only) is True else [is_aiv_only]))


@overload
def data_cache_clean_and_invalid(
    entire_type: CacheLine, dst: GlobalTensor, dcci_dst: DcciDst | None = None
) -> None: ...
@overload
def data_cache_clean_and_invalid(
    entire_type: CacheLine, dcci_dst: DcciDst | None, dst: GlobalTensor
) -> None: ...
@shows_forms
def data_cache_clean_and_invalid(*args: Any, **keywords: Any) -> None:
    """Publishes scalar stores to other pipes and cores."""
    if len(args) in (2, 3) and isinstance(args[1], GlobalTensor):
        args, keywords = args[:1], dict(zip(("dst", "dcci_dst"), args[1:], strict=False)) | keywords
    given = {name: value for name, value in keywords.items() if value is not None}
    record_call("data_cache_clean_and_invalid", args, given)


def get_block_idx() -> Scalar:
    """This core's index, from 0. In group `g`, the vector cores have `2 * g` and `2 * g + 1`."""
    return Scalar.bounded(call("get_block_idx", result=INT64), (0, target.MAX_CORES - 1))


def get_block_num() -> Scalar:
    """The number of cores launched, or of groups if the kernel does cube work."""
    return Scalar.bounded(call("get_block_num", result=INT64), (1, target.MAX_CORES))


def get_data_block_size_in_bytes() -> int:
    """The size of a UB block, to which every operand is aligned."""
    return target.BLOCK_BYTES


def init_soc_state() -> None:
    """Resets the core's mask, atomic and control state. A kernel gets this call by itself."""
    call("init_soc_state")


def set_ctrl_spr(start_bit: int, end_bit: int, value: Integer) -> None:
    """Sets bits of the control register; bits 48, 59 and 60 select how casts saturate."""
    call("set_ctrl_spr", start_bit, end_bit, value)


def get_ctrl_spr(start_bit: int, end_bit: int) -> Scalar:
    """Reads bits of the control register."""
    return Scalar.of(call("get_ctrl_spr", start_bit, end_bit, result=INT64))
