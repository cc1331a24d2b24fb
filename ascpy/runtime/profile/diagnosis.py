"""What bounds a launch, in words."""

from typing import NamedTuple

from ascpy.runtime.profile.launch import PIPES, Launch

# A resource that is in use for this much of the time is the bound.
_BOUNDING_SHARE = 0.75
# Below this share of useful bytes, or of a pipe's own rate, the copies' shape is to blame.
_EFFICIENT_SHARE = 0.7


class Bound(NamedTuple):
    name: str
    advice: str


def diagnose(launch: Launch) -> Bound:
    work_us = launch.time_us - launch.overhead_us
    if work_us <= launch.overhead_us:
        return Bound("the launch itself", "there is too little work to tune; fuse it with more")
    if launch.charged_bytes >= _BOUNDING_SHARE * work_us * launch.gm_bytes_per_us:
        if launch.gm_bytes < _EFFICIENT_SHARE * launch.charged_bytes:
            return _wasted_bandwidth(launch)
        return Bound("GM bandwidth", "only moving fewer bytes can gain much")

    slowest = launch.cores[launch.slowest_core]
    mean_us = sum(core.end_us - launch.overhead_us for core in launch.cores) / len(launch.cores)
    if mean_us < _EFFICIENT_SHARE * work_us:
        return Bound(
            "uneven work",
            f"the mean core is done after {mean_us / work_us:.0%} of the time that core "
            f"{launch.slowest_core} takes; split the work evenly",
        )
    pipe = max(PIPES, key=slowest.busy_us.__getitem__)
    if slowest.busy_us[pipe] < _BOUNDING_SHARE * work_us:
        return Bound(
            "synchronisation",
            "the pipes wait for each other; overlap them with two buffers and several tiles a core",
        )
    if pipe == "S":
        return Bound("the S pipe", "replace scalar accesses with vector calls and copies")
    if pipe == "V":
        return Bound("the V pipe", "fuse calls into a vector function, on whole registers")
    return _slow_copies(launch, pipe)


def _wasted_bandwidth(launch: Launch) -> Bound:
    return Bound(
        "short or repeated bursts",
        f"they cost {launch.charged_bytes / max(1, launch.gm_bytes):.1f} times the bytes they "
        "move; copy runs of 128 B or more, and broadcast in UB",
    )


def _slow_copies(launch: Launch, pipe: str) -> Bound:
    if launch.gm_bytes < _EFFICIENT_SHARE * launch.charged_bytes:
        return _wasted_bandwidth(launch)
    moved = launch.gm_read_bytes if pipe == "MTE2" else launch.gm_write_bytes
    rate = moved / len(launch.cores) / launch.busy_us(pipe)
    possible = min(launch.pipe_bytes_per_us, launch.gm_bytes_per_us / len(launch.cores))
    if rate < _EFFICIENT_SHARE * possible:
        advice = "starting copies and waiting for them takes much of its time; use longer copies"
        if possible == launch.pipe_bytes_per_us:
            advice += " and more cores"
    else:
        advice = f"one core moves at most {possible / 1e3:.1f} GB/s each way; use more cores"
    return Bound(f"the {pipe} pipe", advice)
