import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scalar_programs import Program, on_both

INPUTS = [*itertools.product((-7, 0, 5), (-2, 1, 8), (0, 3))]


@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_random_scalar_programs_agree_with_cpython(rng):
    sources = [Program(rng, f"p{index}").source() for index in range(3)]
    actual, expected = on_both(sources, INPUTS)
    np.testing.assert_array_equal(actual, expected, err_msg="\n".join(sources))
