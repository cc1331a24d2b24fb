"""The shapes, dtypes and attributes of Huawei's public operator tests, from ../shared/cases."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "cases"
MAX_OUTPUT_ELEMENTS = 4_000_000


def shared_cases(operator, valid=None):
    """Parameters for `pytest.mark.parametrize("case", ...)`; one skipped if the file is absent.

    A case has the keys of its line as attributes. `valid` keeps only the cases that must run, or
    only those that must be refused.
    """
    path = FOLDER / f"{operator}.jsonl"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{path} is absent"))]
    cases = [SimpleNamespace(**json.loads(line)) for line in path.read_text().splitlines()]
    return [
        pytest.param(_shrunk(case) if case.valid else case, id=f"line{number}")
        for number, case in enumerate(cases, start=1)
        if valid in (None, case.valid)
    ]


def _shrunk(case):
    """Halves the longest dimension of `x` that no other input is tied to, until the output fits."""
    repeats = getattr(case, "repeats", 1)
    copies = getattr(case, "tiles", 1) * (repeats["max"] if isinstance(repeats, dict) else repeats)
    free = _free_axes(case)
    while free and math.prod(case.x) * copies > MAX_OUTPUT_ELEMENTS:
        longest = max(free, key=case.x.__getitem__)
        case.x[longest] = (case.x[longest] + 1) // 2
        free = _free_axes(case)
    return case


def _free_axes(case):
    rank = len(case.x or ())
    tied = ()
    if hasattr(case, "scale"):
        tied = range(case.axis % rank, case.axis % rank + len(case.scale))
    elif isinstance(getattr(case, "repeats", 1), dict) and math.prod(case.repeats["shape"]) > 1:
        tied = range(rank) if case.dim is None else [case.dim % rank]
    return [axis for axis in range(rank) if axis not in tied and case.x[axis] > 1]
