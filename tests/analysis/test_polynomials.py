"""Polynomials compute as integers do, and nothing false is proved of them."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from ascpy.analysis.polynomials import Atom, Bound, LaterIteration, Polynomial, Prover

of = Polynomial.of
# 0 <= x <= 4, and x - 2 <= y <= 2 * x.
X, Y = Atom(), Atom()
X.lowers, X.uppers = [Bound(of(0))], [Bound(of(4))]
Y.lowers, Y.uppers = [Bound(of(X) - 2)], [Bound(of(X) * 2)]
POINTS = [(x, y) for x in range(5) for y in range(x - 2, 2 * x + 1)]

texts = st.recursive(
    st.sampled_from(["x", "y", "of(1)", "of(3)", "of(-2)", "of(20)"]),
    lambda inner: st.tuples(inner, st.sampled_from("++--*"), inner).map(
        lambda t: f"({''.join(t)})"
    ),
    max_leaves=7,
)


def polynomial(text):
    return eval(text, {"x": of(X), "y": of(Y), "of": of})


def number(text, x, y):
    return eval(text, {"x": x, "y": y, "of": int})


@given(texts, st.integers(), st.integers())
def test_substituting_numbers_gives_cpythons_answer(text, x, y):
    substituted = polynomial(text).substituted(lambda atom: of(x if atom is X else y))
    assert substituted.constant == number(text, x, y)


@given(texts)
def test_what_is_proved_holds_at_every_point(text):
    least = min(number(text, *point) for point in POINTS)
    assert not Prover()(polynomial(text) - least - 1)


def test_proofs_follow_bounds_that_name_other_atoms():
    assert all(Prover()(polynomial(text)) for text in ("x*of(2)-y", "y+of(2)", "of(8)-y"))


def test_a_length_is_assumed_not_to_be_negative():
    length = of(Atom())
    assert not Prover()(length * 4) and Prover([length * 32])(length * 4)


def test_a_counter_has_advanced_in_a_later_iteration_of_its_own_loop():
    counter = Atom(["inner"])
    counter.advances_in, counter.step = ["inner"], of(8)
    for loop, gap in itertools.product(("inner", "other"), (8, 9)):
        advance = LaterIteration(loop)(of(counter)) - of(counter)
        assert Prover()(advance - gap) == ((loop, gap) == ("inner", 8))
