"""The memory limit, which profiles and benchmarks hold a kernel's time against."""

LAUNCH_US = 2.2
GM_BYTES_PER_US = 1.6e6


def memory_limit_us(needed_bytes: int, launches: int = 1) -> float:
    """A launch on all cores, plus its inputs and outputs once at GM's rate.

    A kernel can beat it, by ending while some of its output is still in L2.
    """
    return launches * LAUNCH_US + needed_bytes / GM_BYTES_PER_US
