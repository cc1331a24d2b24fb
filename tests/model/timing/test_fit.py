"""The rows of benchmarks/timing_fit.py on a fraction of their data, scaled back up."""

import pytest
import timing_fit

from support.timed_snippets import Snippets

ROWS = {row.name: row for row in (*timing_fit.FITTED, *timing_fit.FURTHER)}


def shrink_of(name):
    """Leaves each core enough tiles for the start and the end not to matter."""
    if "1 core" in name:
        return 512
    return 32 if "GELU" in name else 8


@pytest.fixture(scope="module")
def launch_us():
    return Snippets(nothing="").profile("nothing").time_us


@pytest.mark.parametrize("name", ROWS)
def test_published_row(name, launch_us):
    row, shrink = ROWS[name], shrink_of(name)
    profile = timing_fit.model(row, shrink)
    total_us = launch_us + (profile.time_us - launch_us) * shrink
    assert total_us == pytest.approx(row.total_us, rel=timing_fit.TOLERANCE)
    if row.vector_us is not None:
        vector_us = profile.busy_us["V"] * shrink
        assert vector_us == pytest.approx(row.vector_us, rel=timing_fit.TOLERANCE)
