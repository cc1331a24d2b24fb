"""The functions of tiles against float64, in units in the last place of float32."""

import math

import numpy as np
import pytest

import ascpy as asc

REFERENCES = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf),
    **{name: getattr(np, name) for name in ("sin", "cos", "exp2", "log2", "log1p")},
}
EXACT = ("floor", "ceil", "rint", "isnan")


@asc.jit
def applied(x: asc.Tensor, out: asc.Tensor, name: asc.ConstExpr[str]):
    out[:] = getattr(asc, name)(x)


def inputs():
    rng = np.random.default_rng(0)
    every_size = rng.integers(2**23, 255 * 2**23, 40_000, np.uint32).view(np.float32)
    near = [rng.uniform(0, top, 20_000) for top in (1, 5, 130)]
    special = [0, 0.5, 1, 1.5, 2.5, 8, np.inf, np.nan, *np.arange(1, 99) * np.pi / 2]
    sizes = np.concatenate([every_size, *near, special], dtype=np.float32)
    return np.concatenate([sizes, -sizes])


@pytest.mark.parametrize("name", REFERENCES)
def test_within_four_ulp(name):
    x = inputs()
    applied[2](x, found := np.empty_like(x), name)
    with np.errstate(all="ignore"):
        wanted = REFERENCES[name](x.astype(np.float64))
        rounded = wanted.astype(np.float32)
        # The vector unit flushes subnormal quotients.
        unit = np.where(abs(rounded) < 2.0**-126, 2.0**-128, np.spacing(abs(rounded)))
        errors = abs(found - wanted) / unit
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~is_finite], rounded[~is_finite])
    assert errors[is_finite].max() <= 4, x[is_finite][errors[is_finite].argmax()]


@pytest.mark.parametrize("name", EXACT)
def test_exact_functions(name):
    x = inputs()
    wanted = getattr(np, name)(x)
    applied[2](x, found := np.empty_like(wanted), name)
    np.testing.assert_array_equal(found, wanted)
