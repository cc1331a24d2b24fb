"""Random programs race exactly where a brute-force reading of the ordering rules says they do."""

import random
from pathlib import Path

import numpy as np
import pytest

from ascpy import load_cpp
from ascpy.runtime.faults import KernelFault

LOAD, COMPUTE, STORE, SET, WAIT, BARRIER = range(6)
PIPES = (LOAD, COMPUTE, STORE)
BLOCKS = 40


def random_steps(rng):
    raised = set()
    for _ in range(200):
        pair = tuple(rng.sample(PIPES, 2))
        if rng.random() < 0.6:
            yield (WAIT if pair in raised else SET, *pair, 0)
            raised ^= {pair}
        elif rng.random() < 0.2:
            yield (BARRIER, rng.choice((LOAD, STORE)), 0, 0)
        else:
            blocks = rng.randint(1, 5)
            # Downwards, since a copy within UB may not overwrite what it has yet to read.
            to, source = sorted(rng.randrange(BLOCKS - blocks) for _ in range(2))
            yield (pair[0], *((to, source) if pair[0] == STORE else (source, to)), blocks)
    yield from ((WAIT, *pair, 0) for pair in raised)


def first_race(steps):
    """The index of the first copy that conflicts with an earlier one not known to have ended."""
    issued = {pipe: set() for pipe in PIPES}
    ended = {pipe: set() for pipe in PIPES}
    flags, touched = {}, {}
    for index, (action, source, to, blocks) in enumerate(steps):
        if action == SET:
            flags[source, to] = issued[source] | ended[source]
        elif action == WAIT:
            ended[to] |= flags.pop((source, to))
        elif action == BARRIER:
            ended[source] |= issued[source]
        else:
            reads = {(action == LOAD, source + block) for block in range(blocks)}
            writes = {(action == STORE, to + block) for block in range(blocks)}
            ordered = ended[action] | (issued[action] if action == COMPUTE else set())
            for earlier, (read, written) in touched.items():
                if earlier not in ordered and (written & (reads | writes) or read & writes):
                    return index
            touched[index] = reads, writes
            issued[action].add(index)
    return None


def test_races_match_the_rules(capsys):
    kernel = load_cpp(Path(__file__).parent / "kernels" / "program.cpp", "run")

    def run(steps):
        kernel[1](np.zeros(BLOCKS * 8, np.float32), np.array(steps, np.int32), len(steps))

    races = 0
    for seed in range(30):
        steps = list(random_steps(random.Random(seed)))
        # Each race is taken out in turn, until the whole program is clean.
        while (index := first_race(steps)) is not None:
            with pytest.raises(KernelFault) as caught:
                run(steps)
            assert (caught.value.kind, capsys.readouterr().out.split()[-1]) == ("race", str(index))
            del steps[index]
            races += 1
        run(steps)
    assert races > 100
