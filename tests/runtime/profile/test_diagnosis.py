"""What a profile tells the author of a tile loop."""

import inspect

import numpy as np
import pytest

import ascpy as asc

MB = 10**6


def report_of(launch, *arguments):
    with asc.profile(values=False) as profile:
        launch(*arguments)
    return profile, str(profile).splitlines()[1]


def place_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.__wrapped__)
    at = next(at for at, line in enumerate(lines) if text in line)
    return f"{kernel.__module__.rpartition('.')[2]}.py:{first + at}"


def floats(nbytes):
    return np.zeros(nbytes // 4, np.float32)


@asc.jit
def double(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int, hinted: asc.ConstExpr[bool]):
    source = asc.GlobalTensor(x)
    source.set_l2_cache_hint(asc.CacheMode["CACHE_MODE_DISABLE" if hinted else "CACHE_MODE_NORMAL"])
    for t in asc.tiles(n):
        out[t] = source[t] * 2


@asc.jit
def in_small_tiles(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    for t in asc.tiles(n, max_size=256):
        out[t] = x[t] * 2


@asc.jit
def twice(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    for t in asc.tiles(n):
        out[t] = x[t] * 2
    for t in asc.tiles(n):
        out[t] += x[t]


def test_the_advised_hint_gains_what_it_promises():
    x, out = floats(120 * MB), floats(120 * MB)
    plain, advice = report_of(double[64], x, out, x.size, False)
    assert "GM bandwidth" in advice and "set_l2_cache_hint" in advice
    hinted, advice = report_of(double[64], x, out, x.size, True)
    assert hinted.time_us < 0.9 * plain.time_us
    assert "only moving fewer bytes" in advice


def test_idle_cores():
    x = floats(16 * MB)
    profile, advice = report_of(double[2], x, x.copy(), x.size, False)
    assert "62 are idle" in advice
    assert f"idle cores  {place_of(double, 'asc.tiles')}" in str(profile)


def test_too_few_rows_are_not_blamed_on_the_author():
    @asc.jit
    def softmax(x: asc.GlobalAddress, rows: int, cols: int):
        for r in asc.rows(rows, cols):
            x[r] = asc.exp(x[r]) / asc.exp(x[r]).sum()

    x = np.zeros((3, 150_000), np.float32)
    _, advice = report_of(softmax[64], x, *x.shape)
    assert f"the loop at {place_of(softmax, 'asc.rows')} has 3 steps for 64 cores" in advice
    assert "split the work" not in advice


def test_short_tiles():
    x = floats(16 * MB)
    _, advice = report_of(in_small_tiles[64], x, x.copy(), x.size)
    assert "max_size" in advice and "two buffers" not in advice


@pytest.mark.parametrize(("size", "cause"), [(24 * MB, "repeated reads"), (400 * MB, "L2 misses")])
def test_a_second_pass(size, cause):
    x = floats(size)
    _, advice = report_of(twice[64], x, floats(size), x.size)
    assert f"{cause} at {place_of(twice, '+=')}" in advice and "in one loop" in advice
