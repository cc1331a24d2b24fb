"""What bounds a launch, in words."""

from typing import NamedTuple

from ascpy.dialects.target import Pipe
from ascpy.runtime.profile.launch import Launch
from ascpy.runtime.profile.losses import CORES, MEMORY, Cause, Loss, balance, losses
from ascpy.runtime.profile.wording import count_of, format_place

# A resource that is in use for this much of the time is the bound.
_BOUNDING_SHARE = 0.75
# The same for a launch in which each core makes only a few transfers.
_SHORT_BOUNDING_SHARE = 0.6
_FEW_TRANSFERS = 32
# A loss of this much of the bounding resource's time is what to mend first.
_BLAMED_SHARE = 0.25
_WORTHWHILE_SHARE = 0.1

# What to do about a loss at a line of one's own, and at a line of a tile loop.
_REMEDIES = {
    Cause.BANK_CONFLICTS: (
        "make block strides odd, by padding each row with 32 B, and spread gather indices",
        "rows of another length, such as an odd one, spread over more banks",
    ),
    Cause.DEPENDENT_CHAINS: (
        "each instruction waits for the one before; work on two rows or registers in each pass",
        "each operation waits for the one before; use fewer steps that need the last result",
    ),
    Cause.MEMORY_BARRIERS: (
        "keep values in registers between steps, and use count forms, not mask forms",
        "keep the arithmetic in one chain, with no call or run-time branch inside it",
    ),
    Cause.SPILLS: (
        "keep fewer registers alive at once, or split the loop",
        "keep fewer tiles alive at once",
    ),
    Cause.SOFTWARE: 2 * ("64-bit arithmetic and integer division are slow; use 32 bits or floats",),
    Cause.SHORT_CALLS: (
        "give each call more elements, or fuse the calls into one vector function",
        "give each step more elements, and keep calls and branches out of the chain",
    ),
    Cause.SHORT_TRANSFERS: (
        "use longer copies, in runs of 128 B or more, and rearrange or broadcast in UB",
        "give each core a longer stretch of each array, and raise any `max_size`",
    ),
    Cause.MISSES: (
        "these bytes come from GM more than once; reuse them in blocks that fit L2, with no hint",
        "these bytes come from GM more than once; do all the work on them in one loop",
    ),
    Cause.REREADS: (
        "these bytes were read before; keep them in UB, and give all their uses to one core",
        "these bytes were read before; do all the work on them in one loop",
    ),
    Cause.SAME_ADDRESS: 2
    * (
        "cores take turns on each 512 B; give each its own, or have them start at different places",
    ),
    Cause.CORE_BARRIERS: 2 * ("do more between one `sync_all` and the next",),
    Cause.SCALAR_ACCESSES: (
        "replace scalar accesses with vector calls and copies",
        "replace scalar accesses with tiles",
    ),
}


class Bound(NamedTuple):
    name: str
    advice: str
    # The losses that lengthen the launch, largest first.
    losses: list[Loss]


def diagnose(launch: Launch) -> Bound:
    work_us = launch.time_us - launch.empty_us
    if work_us <= launch.empty_us or launch.starting_us >= _BOUNDING_SHARE * launch.time_us:
        return Bound("the launch itself", _launch_advice(launch), [])
    found = losses(launch)
    memory_us = max(launch.memory.read_path_us, launch.memory.store_path_us)
    pipe, pipe_us = max(_own_work_us(launch).items(), key=lambda item: item[1])
    # With few tiles, the first load and the last store overlap nothing, whatever the kernel does.
    is_short = launch.transfers <= _FEW_TRANSFERS * launch.blocks
    bounding_us = (_SHORT_BOUNDING_SHARE if is_short else _BOUNDING_SHARE) * work_us
    if memory_us >= max(pipe_us, bounding_us):
        return _memory_bound(launch, [loss for loss in found if loss.resource == MEMORY])

    found = [loss for loss in found if loss.resource != MEMORY]
    if balance(launch) < _BOUNDING_SHARE:
        return Bound("uneven work", _sharing_advice(launch), found)
    if pipe_us < bounding_us:
        pipe, busy_us = max(launch.busiest_core.busy_us.items(), key=lambda item: item[1])
        if busy_us < _BOUNDING_SHARE * work_us:
            return Bound("synchronisation", _waiting_advice(launch) + _more_cores(launch), found)
    found = [loss for loss in found if loss.resource in (pipe, CORES)]
    blamed = _blamed([loss for loss in found if loss.resource == pipe], launch.busy_us(pipe))
    advice = _remedy(launch, blamed) if blamed else _pipe_advice(launch, pipe)
    return Bound(f"the {pipe} pipe", advice + _more_cores(launch), found)


def _own_work_us(launch: Launch) -> dict[Pipe, float]:
    """Of the busiest core's pipes. It leaves out the time for which a copy waits for memory."""
    work_us = dict(launch.busiest_core.busy_us)
    for pipe in work_us.keys() & {Pipe.MTE2, Pipe.MTE3, Pipe.FIX}:
        copies = [call for call in launch.calls if call.pipe is pipe]
        if busy_us := sum(call.busy_us for call in copies):
            work_us[pipe] *= sum(call.own_us for call in copies) / busy_us
    return work_us


def _blamed(found: list[Loss], total_us: float) -> Loss | None:
    """The costliest line of the costliest cause, if that cause is worth the blame."""

    def lost_to(loss: Loss) -> float:
        return sum(each.time_us for each in found if each.cause is loss.cause)

    worst = max(found, key=lost_to, default=None)
    return worst if worst and lost_to(worst) >= _BLAMED_SHARE * total_us else None


def _remedy(launch: Launch, loss: Loss) -> str:
    place = format_place(loss.file, loss.line)
    remedy = _REMEDIES[loss.cause][launch.tile_loop is not None]
    return f"{loss.cause.value}{f' at {place}' if place else ''}; {remedy}"


def _launch_advice(launch: Launch) -> str:
    if launch.blocks > launch.chip_blocks:
        return f"blocks start one by one; launch {launch.chip_blocks}, and loop inside the kernel"
    return "there is too little work to tune; fuse it with more"


def _memory_bound(launch: Launch, found: list[Loss]) -> Bound:
    memory = launch.memory
    total_us = max(memory.read_path_us, memory.store_path_us)
    in_l2 = memory.store_path_us > memory.read_path_us or 2 * memory.hit_us > memory.read_path_us
    name = "L2 bandwidth" if in_l2 else "GM bandwidth"
    if blamed := _blamed(found, total_us):
        return Bound(name, _remedy(launch, blamed), found)
    if _hint_gain_us(launch) > _WORTHWHILE_SHARE * total_us:
        advice = (
            "inputs push the output out of L2; read them through a `GlobalTensor` after "
            "`set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)`"
        )
        return Bound(name, advice, found)
    return Bound(name, "only moving fewer bytes can gain much", found)


def _hint_gain_us(launch: Launch) -> float:
    """Roughly the write-backs that are spared if what is read once takes no room in L2."""
    memory = launch.memory
    read_once = sum(
        call.memory.fetched_bytes
        for call in launch.calls
        if call.pipe is Pipe.MTE2
        and not call.bypasses_l2
        and 10 * call.memory.hit_bytes < call.memory.fetched_bytes
    )
    if not memory.written_back_bytes or not launch.gm_write_bytes:
        return 0
    # The room is shared between those bytes and the output, which could have it all.
    kept = max(0, launch.gm_write_bytes - memory.written_back_bytes)
    spared = min(memory.written_back_bytes, kept * read_once / launch.gm_write_bytes)
    return memory.write_back_us * spared / memory.written_back_bytes


def _sharing_advice(launch: Launch) -> str:
    cores, loop = launch.resident_blocks, launch.tile_loop
    if launch.blocks > cores and launch.blocks % cores and launch.blocks < 4 * cores:
        return f"{launch.blocks} blocks leave most cores idle in the last round; launch {cores}"
    facts = f"the mean core has {balance(launch):.0%} of the work of {launch.busiest_core.name}"
    if loop is None:
        return f"{facts}; split the work evenly"
    place = format_place(loop.file, loop.line)
    if loop.is_shared:
        return (
            f"the loop at {place} has {count_of(loop.steps, 'step')} for {cores} cores, and a row "
            "is never divided; give it more rows at once"
        )
    return f"{facts}, as each core runs all of the loop at {place}; give them equal shares"


def _more_cores(launch: Launch) -> str:
    idle = launch.chip_blocks - launch.blocks
    if 4 * idle < launch.chip_blocks:
        return ""
    return f"; use more {launch.block_noun}s, as {idle} are idle"


def _waiting_advice(launch: Launch) -> str:
    if launch.transfers <= 4 * launch.blocks:
        return "each core has too few tiles for its pipes to overlap; give the launch more work"
    if any(call.name == "SyncAll" and call.runs > 2 * launch.blocks for call in launch.calls):
        return "the cores often wait for each other; do more between one `sync_all` and the next"
    if launch.tile_loop is not None:
        return "the pipes wait for each other; keep calls, jumps and scalar reads out of the loop"
    return "the pipes wait for each other; overlap them with two buffers and several tiles a core"


def _pipe_advice(launch: Launch, pipe: Pipe) -> str:
    if pipe is Pipe.S:
        return "issuing instructions takes its time; use fewer and longer ones"
    if pipe is Pipe.M:
        return "the products themselves take the time; only fewer or narrower ones can gain much"
    if pipe is Pipe.MTE1:
        return "loads into L0 take the time; give each `mmad` more rows and columns"
    if pipe is Pipe.V:
        calls = [call for call in launch.calls if call.pipe is Pipe.V]
        on_tensors = [call for call in calls if call.name != "a vector function"]
        if len(on_tensors) > 1 or sum(call.runs for call in on_tensors) > launch.transfers:
            return "every call passes its operands through UB; fuse them into a vector function"
        return "the arithmetic itself takes the time; use fewer or cheaper operations"
    copies = [call for call in launch.calls if call.pipe is pipe]
    if 2 * sum(call.own_us for call in copies) > sum(call.busy_us for call in copies):
        return "each core copies as fast as it can"
    if launch.tile_loop is not None:
        return "it waits for each copy to arrive; give each core more, and raise any `max_size`"
    return "it waits for each copy to arrive; use longer copies, and start the next one sooner"
