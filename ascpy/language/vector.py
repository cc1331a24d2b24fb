"""Vector operations on LocalTensors.

Each takes a `count` of elements, which is the fastest form, or a `mask`, `repeat_times` and
strides. With `is_set_mask=False` a mask form uses the state that `set_vector_mask` left.
"""

from ascpy.language import signatures
from ascpy.language.intrinsic import intrinsic
from ascpy.language.traced import call

# The mask to pass with `is_set_mask=False`.
MASK_PLACEHOLDER = 0

_binary = intrinsic[signatures.Binary]()
_unary = intrinsic[signatures.Unary]()
_with_scalar = intrinsic[signatures.WithScalar]()


@_binary
def add() -> None:
    """dst = src0 + src1"""


@_binary
def sub() -> None:
    """dst = src0 - src1"""


@_binary
def mul() -> None:
    """dst = src0 * src1"""


@_binary
def div() -> None:
    """dst = src0 / src1; floats are within 1 ulp, and subnormals flush to zero."""


@_binary
def max() -> None:
    """dst = the greater of src0 and src1; NaN propagates."""


@_binary
def min() -> None:
    """dst = the lesser of src0 and src1; NaN propagates."""


@_binary
def bitwise_and() -> None:
    """dst = src0 & src1"""


@_binary
def bitwise_or() -> None:
    """dst = src0 | src1"""


@_binary
def add_relu() -> None:
    """dst = max(src0 + src1, 0)"""


@_binary
def sub_relu() -> None:
    """dst = max(src0 - src1, 0)"""


@_binary
def fused_mul_add() -> None:
    """dst = src0 * dst + src1, rounded once."""


@_binary
def fused_mul_add_relu() -> None:
    """dst = max(src0 * dst + src1, 0), rounded once."""


@_binary
def mul_add_dst() -> None:
    """dst = src0 * src1 + dst, rounded once."""


@_binary
def mul_cast() -> None:
    """dst = src0 * src1, rounded to nearest even and saturated to dst's dtype."""


@_binary
def add_deq_relu() -> None:
    """dst = max((src0 + src1) * scale, 0), with the scale of `set_deq_scale`."""


@intrinsic[signatures.Bilinear]()
def bilinear_interpolation() -> None:
    """Each of `v_repeat` rows of dst sums `h_repeat` gathered rows of src0, weighted by src1.

    `src0_offset` holds a byte offset for each 32-byte block. With `repeat_mode`, each block has
    its own weight.
    """


@_unary
def abs() -> None:
    """dst = |src|"""


@_unary
def exp() -> None:
    """dst = e ** src"""


@_unary
def ln() -> None:
    """dst = the natural logarithm of src"""


@_unary
def sqrt() -> None:
    """dst = the square root of src"""


@_unary
def rsqrt() -> None:
    """dst = 1 / sqrt(src)"""


@_unary
def reciprocal() -> None:
    """dst = 1 / src"""


@_unary
def bitwise_not() -> None:
    """dst = ~src"""


@_unary
def relu() -> None:
    """dst = max(src, 0)"""


@_with_scalar
def adds() -> None:
    """dst = src + scalar"""


@_with_scalar
def muls() -> None:
    """dst = src * scalar"""


@_with_scalar
def maxs() -> None:
    """dst = max(src, scalar)"""


@_with_scalar
def mins() -> None:
    """dst = min(src, scalar)"""


@_with_scalar
def leaky_relu() -> None:
    """dst = src where that is positive, else src * scalar"""


@_with_scalar
def shift_left() -> None:
    """dst = src << scalar"""


@_with_scalar
def shift_right() -> None:
    """dst = src >> scalar, keeping the sign of a signed dtype."""


@_with_scalar
def axpy() -> None:
    """dst += src * scalar. dst may be float32 for a float16 src; bfloat16 rounds the product."""


@intrinsic[signatures.Duplicate]()
def duplicate() -> None:
    """dst = scalar"""


@intrinsic[signatures.Cast]()
def cast() -> None:
    """dst = src, converted with a `RoundMode` that the 950 has for the pair of dtypes."""


@intrinsic[signatures.SetVectorMask]()
def set_vector_mask() -> None:
    """Sets the mask state to a length or to two words, the high one first."""


@intrinsic[signatures.SetDeqScale]()
def set_deq_scale() -> None:
    """A scale alone is the float16 of `add_deq_relu`, and of any cast from int32 to float16.

    The other forms are for `cast_deq` from int16. Their scales keep 10 fraction bits, offsets are
    0 to 255, and `sign_mode` picks int8 over uint8. The 16 of a `VdeqInfo` are written to `vdeq`,
    128 bytes that must stay untouched until the last `cast_deq`.
    """


def set_mask_count() -> None:
    """Enters counter mode: a mask is the total count of elements, and repeats are ignored."""
    call("set_mask_count")


def set_mask_norm() -> None:
    """Leaves counter mode."""
    call("set_mask_norm")


def reset_mask() -> None:
    """Sets every lane of the mask state; the mode stays."""
    call("reset_mask")
