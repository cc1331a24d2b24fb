"""The ways to call a vector operation, and the elements that each of them touches."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np
import pytest

import ascpy as asc
from support.elements import bits_of, rounded

NBYTES = 2048
PATTERN = 0xC3F0_0F3C_FC03_30CF_F00C_3FC0_CC33_0FF3


class Form(NamedTuple):
    kind: str  # "count", "continuous" or "bits"
    by_keyword: bool = False
    is_late: bool = False
    is_strided: bool = False
    from_state: bool = False
    in_counter_mode: bool = False


COUNT_FORMS = [Form("count"), Form("count", by_keyword=True, is_late=True)]
MASK_FORMS = [
    Form("continuous"),
    Form("continuous", by_keyword=True, is_late=True, is_strided=True),
    Form("bits", by_keyword=True, is_strided=True),
    Form("bits", is_late=True),
    Form("bits", from_state=True, is_strided=True),
    Form("continuous", in_counter_mode=True, is_strided=True),
    Form("continuous", by_keyword=True, from_state=True, in_counter_mode=True, is_late=True),
]


class Call:
    """One form for operands of given dtypes: makes the call, and says what it should touch."""

    def __init__(self, form, dtypes):
        self.form, self.widths = form, [bits_of(dtype) for dtype in dtypes]
        self.lanes = 2048 // max(self.widths)
        # 4-bit elements go in pairs; for any other an odd tail is the harder case.
        self.length = self.lanes - 10 - (min(self.widths) > 4)
        self.is_counted = form.kind == "count" or form.in_counter_mode
        if self.is_counted:
            self.length += self.lanes
        self.bits = (PATTERN if min(self.widths) == 4 else PATTERN ^ 5) % 2**self.lanes
        dense = [(1, self.lanes * width // 256) for width in self.widths]
        self.strides = [(2, 17), (3, 5), (1, 0)][: len(dtypes)] if form.is_strided else dense

    def positions(self):
        """The active lanes, counted through all the repeats."""
        if self.is_counted:
            return np.arange(self.length)
        bits = self.bits if self.form.kind == "bits" else 2**self.length - 1
        return np.array([n for n in range(3 * self.lanes) if bits >> n % self.lanes & 1])

    def indices(self, operand):
        repeat, lane = np.divmod(self.positions(), self.lanes)
        per_block, (block_stride, repeat_stride) = (
            256 // self.widths[operand],
            self.strides[operand],
        )
        block = repeat * repeat_stride + lane // per_block * block_stride
        return block * per_block + lane % per_block

    def make(self, t, function, operands):
        """`operands` are the arguments that come before the count or the mask, by name."""
        number = t.late if self.form.is_late else int
        with self.mode():
            if self.form.kind == "count":
                extent = {"count": number(self.length)}
            else:
                extent = {"mask": self.mask(t.d.dtype, number), "repeat_times": number(3)}
                extent |= self._strides(number)
            self.invoke(function, operands | extent)

    @contextlib.contextmanager
    def mode(self):
        if self.form.in_counter_mode:
            asc.set_mask_count()
        yield
        if self.form.in_counter_mode:
            asc.set_mask_norm()

    def invoke(self, function, arguments):
        arguments = arguments | ({"is_set_mask": False} if self.form.from_state else {})
        if self.form.by_keyword:
            function(**dict(reversed(arguments.items())))
        else:
            function(*arguments.values())

    def mask(self, dtype, number):
        words = [number(self.bits % 2**64), number(self.bits >> 64)]
        if not self.form.from_state:
            return words if self.form.kind == "bits" else number(self.length)
        if self.form.kind == "bits":
            asc.set_vector_mask(*reversed(words), dtype, asc.MaskMode.NORMAL)
            return [asc.MASK_PLACEHOLDER] * 2
        asc.set_vector_mask(length=number(self.length), dtype=dtype, mode=asc.MaskMode.COUNTER)
        return asc.MASK_PLACEHOLDER

    def _strides(self, number):
        blocks, repeats = ([*map(number, part)] for part in zip(*self.strides, strict=True))
        if len(blocks) == 1:
            return {"dst_block_stride": blocks[0], "dst_repeat_stride": repeats[0]}
        params = asc.UnaryRepeatParams if len(blocks) == 2 else asc.BinaryRepeatParams
        return {"repeat_params": params(*blocks, *repeats)}


def add_cases(bench, forms, operands, make, reference, tolerance=0.0):
    """Adds a case for each form, and returns the check of them all.

    `make(t)` gives the function and its leading arguments. `reference` takes the values of dst
    and of each source.
    """
    dtype, values = operands[0][0], [values for _, values in operands]

    def body(call, t):
        call.make(t, *make(t))

    calls = [Call(form, [dtype for dtype, _ in operands]) for form in forms]
    results = [bench.add(functools.partial(body, call), *operands) for call in calls]

    def check():
        for call, result in zip(calls, results, strict=True):
            expected, actual, written = values[0].copy(), result(), call.indices(0)
            expected[written] = reference(*(v[call.indices(n)] for n, v in enumerate(values)))
            expected = rounded(expected, dtype)
            if tolerance:
                np.testing.assert_allclose(actual[written], expected[written], tolerance)
                expected[written] = actual[written]
            np.testing.assert_array_equal(actual, expected, str(call.form))

    return check


@asc.jit
def _one_call(make: asc.ConstExpr, form: asc.ConstExpr, dtypes: asc.ConstExpr):
    tensors = [asc.LocalTensor(asc.DataType(dtype)) for dtype in dtypes]
    t = type("Operands", (), dict(zip("dab", tensors, strict=False)))
    Call(form, dtypes).make(t, *make(t))


def refusal_of(make, form, dtypes):
    """The text of the error that one call on these dtypes gets."""
    with pytest.raises(asc.CompileError) as caught:
        _one_call.compile(make, form, tuple(dtypes))
    return str(caught.value)
