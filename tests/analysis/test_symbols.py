"""A kernel's integers and offsets as polynomials."""

import itertools
import random

import pytest

from ascpy.analysis.aliases import Alias, declare_aliases
from ascpy.analysis.polynomials import LaterIteration, Prover
from ascpy.analysis.symbols import Symbols
from support.traces import ADDRESS, Trace, random_expression


def test_equal_values_have_equal_polynomials():
    trace = Trace(
        "a: int, b: int",
        """
        factored = (a + b) * (a // 3) * 2
        expanded = (a // 3 << 1) * a + 2 * b * (a // 3)
        other = (a + b) * (a // 4) * 2
        """,
    )
    symbols = Symbols(trace.program)
    factored, expanded, other = (symbols(trace[n]).key for n in ("factored", "expanded", "other"))
    assert factored == expanded != other


def test_a_tile_ends_before_the_next_and_within_the_whole():
    trace = Trace(
        "n: int",
        """
        cursor = 0
        for start in range(0, n, 64):
            end = start + min(64, n - start)
            here = cursor * 2
            cursor += 5
        """,
    )
    symbols, proves = Symbols(trace.program), Prover()
    n, start, end, here = (symbols(trace[name]) for name in ("n", "start", "end", "here"))
    later = LaterIteration(trace["start"].owner.parent_op())
    assert proves(n - end) and proves(later(start) - end) and not proves(end - start - 2)
    assert proves(later(here) - here - 10) and not proves(later(here) - here - 11)


def test_offsets_count_bits_from_the_root():
    trace = Trace(
        f"x: {ADDRESS}, y: {ADDRESS}, z: {ADDRESS}, n: int",
        """
        deep = gm(x + 8)[n:][2:]
        same, shifted = gm(y)[1:], gm(z)[1:]
        narrow = asc.LocalTensorAuto(f32, 64)[8:].reinterpret_cast(asc.uint8)[3:]
        chosen = (gm(x) if n else gm(x + 1))[1:]
        asc.printf("end")
        """,
    )
    declare_aliases(trace.kernel, (Alias(1, 0, True), Alias(2, 0, False)))
    symbols = Symbols(trace.program)

    def offset(name):
        return symbols.offset(trace[name], trace["end"])

    assert (offset("deep") - symbols(trace["n"]) * 32).constant == 320
    assert [offset(name).constant for name in ("same", "narrow")] == [32, 280]
    assert offset("shifted") is None and offset("chosen") is None


@pytest.mark.parametrize("seed", range(4))
def test_a_proved_order_is_cpythons(seed):
    generator = random.Random(seed)
    texts = [f"1 - {random_expression(generator, 'ni', 2)}" for _ in range(20)]
    body = "".join(f"\n    v{n} = {text}" for n, text in enumerate(texts))
    trace = Trace("n: int", f"for i in range(1, n, 2):{body}")
    symbols = Symbols(trace.program)
    points = [{"n": n, "i": i} for n in range(14) for i in range(1, n, 2)]
    results = [[eval(text, dict(point)) for point in points] for text in texts]
    proved = 0
    for a, b in itertools.permutations(range(len(texts)), 2):
        if Prover()(symbols(trace[f"v{a}"]) - symbols(trace[f"v{b}"])):
            proved += 1
            assert all(map(int.__ge__, results[a], results[b])), (texts[a], texts[b])
    assert proved
