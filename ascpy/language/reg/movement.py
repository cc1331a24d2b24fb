"""Filling registers, and moving lanes within and between registers or masks."""

from ascpy.language.reg.signatures import binary, several_forms, unary


@several_forms
def duplicate() -> None:
    """`(dst, scalar[, mask, mode])`: dst = scalar

    `(dst, src, mask, part=LOWEST, mode)`: dst = the first or the last lane of src.
    """


@several_forms
def arange() -> None:
    """`(dst, start=0, order=INCREASE_ORDER)`: dst[i] = start + i, or that in reverse.

    The dtype is signed; for indices, fill `view(index, asc.int32)`.
    """


@several_forms
def move() -> None:
    """`(dst, src[, mask])`: dst = src; lanes outside the mask keep their values.

    `(dst, src)` also copies a mask.
    """


@several_forms
def pack() -> None:
    """`(dst, src, part=LOWEST)`: the low half of each lane of src, in that half of dst.

    The other half becomes zero. Of a mask it keeps every second bit.
    """


@several_forms
def unpack() -> None:
    """`(dst, src, part=LOWEST)`: that half of src, each lane extended to twice its width.

    Of a mask it spreads the bits out.
    """


@several_forms
def interleave() -> None:
    """`(dst0, dst1, src0, src1)`: dst0 and dst1 = src0[0], src1[0], src0[1], src1[1]...

    Masks take the dtype of their lanes as a fifth argument.
    """


@several_forms
def deinterleave() -> None:
    """`(dst0, dst1, src0, src1)`: dst0 = the even lanes of src0 then src1, dst1 = the odd.

    Masks take the dtype of their lanes as a fifth argument.
    """


@several_forms
def permute() -> None:
    """`(dst, src, index)`: dst[i] = src[index[i] % lanes]; `Reg::Gather` from a register."""


@several_forms
def unsqueeze() -> None:
    """`(dst, mask)`: dst[i] = the number of the mask's lanes before lane i."""


@binary
def select() -> None:
    """dst = src0 in the mask's lanes, else src1; of registers or of masks."""


@unary
def squeeze() -> None:
    """dst = the mask's lanes of src, moved together at the start; the rest is zero."""
