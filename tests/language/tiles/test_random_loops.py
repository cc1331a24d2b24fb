"""A launch gives what NumPy gives, or fails where the program is ambiguous.

`ASCPY_RANDOM_KERNELS=500` runs that many of each kind.
"""

import os

import pytest

from support.random_loops import check_overlaps, check_shares

COUNT = int(os.environ.get("ASCPY_RANDOM_KERNELS", "0"))


@pytest.mark.parametrize("seed", range(COUNT or 3))
def test_shifts_and_shared_arguments(seed):
    check_overlaps(seed, launches=24 if COUNT else 12)


@pytest.mark.parametrize("seed", range(COUNT or 8))
def test_work_that_depends_on_the_core(seed):
    check_shares(seed)
