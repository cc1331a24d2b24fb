"""What may, and what must, run after what."""

import pytest

from ascpy.analysis.control_flow import Program
from ascpy.dialects.intrinsics.traits import Prints, has
from support.traces import Trace


@pytest.fixture(scope="module")
def trace():
    return Trace(
        "n: int",
        """
        asc.printf("first")
        for i in range(n):
            asc.printf("top")
            if i == 1:
                asc.printf("skip")
                continue
            if i == 2:
                asc.printf("leave")
                break
            if i == 3:
                asc.printf("quit")
                return
            asc.printf("bottom")
        if n == 4:
            asc.printf("yes")
        else:
            asc.printf("no")
        while n > 0:
            asc.printf("again")
            n -= 1
        asc.printf("last")
        """,
    )


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("first", "no top yes"),
        ("top", "bottom leave quit skip"),
        ("skip", "no top yes"),
        ("leave", "no yes"),
        ("quit", ""),
        ("yes", "again last"),
        ("again", "again last"),
        ("last", ""),
    ],
)
def test_the_next_statement(trace, start, expected):
    program = trace.program
    assert trace.marks(program.after([trace[start]], program.calls(Prints))) == expected


def test_searches_go_both_ways_and_start_at_the_entry(trace):
    program, marks = trace.program, trace.program.calls(Prints)
    assert trace.marks(program.after([trace["leave"]])) == "again last no yes"
    assert trace.marks(program.before([trace["top"]], marks)) == "bottom first skip"
    assert trace.marks(program.after([trace.kernel], marks)) == "first"
    assert trace.marks(Program(trace.module).after([trace.kernel], marks)) == "first"


def test_returns_that_may_follow(trace):
    program, leaving = trace.program, trace["quit"].next_op
    assert program.returns_after([trace["first"]]) == [leaving]
    assert program.returns_after([trace["first"]], [trace["top"]]) == []
    assert program.returns_after([trace["leave"]]) == []


def test_order_within_one_iteration(trace):
    program = trace.program
    assert program.always_precedes(trace["top"], trace["bottom"])
    assert not program.always_precedes(trace["top"], trace["last"])
    assert program.may_follow(trace["top"], trace["last"])
    assert not program.may_follow(trace["yes"], trace["no"])
    assert not program.may_follow(trace["skip"], trace["bottom"])


def test_jumps_and_what_they_leave(trace):
    program, loop = trace.program, trace["i"].owner.parent_op()
    skip, leave, quit_ = (trace[name].next_op for name in ("skip", "leave", "quit"))
    assert program.jumps[loop] == [skip, leave] and program.target[quit_] is trace.kernel
    assert {loop, skip.parent_op()} <= program.jumping
    assert trace["again"].parent_op() not in program.jumping
    assert trace.marks(program.inside(loop)) == "bottom leave quit skip top"


@pytest.mark.parametrize(("through", "holders"), [("resolve-overloads", 4), ("outline-helpers", 2)])
def test_a_return_leaves_only_its_helper(through, holders):
    helper = """
        @asc.jit
        def show(n):
            if n > 3:
                asc.printf("early")
                return
            asc.printf("late")
    """
    trace = Trace("n: int", "show(n)\nshow(n + 1)\nasc.set_mask_norm()", helper, through)
    program = trace.program
    printing = list(program.doing(lambda op: has(op, Prints)))
    assert len(printing) == holders and not program.jumps[trace.kernel]
    assert all(program.ops[-1] in program.after([op]) for op in printing)
