"""Calls that normalise each row of a matrix."""

from collections.abc import Sequence
from typing import Any

from ascpy.dialects.intrinsics import RMSNORM_FIELDS, SOFTMAX_FIELDS
from ascpy.language.adv.arguments import record, require_local
from ascpy.language.adv.tiling import RmsNormTiling, SoftmaxTiling
from ascpy.language.location import refusal
from ascpy.language.scalar import Number
from ascpy.language.tensors import LocalTensor


def _tensors(call: str, **tensors: LocalTensor) -> list[LocalTensor]:
    """Checked here, since the table's forms would show the tiling field by field."""
    for name, tensor in tensors.items():
        require_local(call, name, tensor, "pass a tensor in UB; asc.data_copy brings data there")
    return list(tensors.values())


def _fields(tiling: Any, kind: type, names: Sequence[str]) -> list[Any]:
    if not isinstance(tiling, kind):
        raise refusal(
            f"tiling must be a {kind.__name__}, not {tiling!r}",
            f"make one with asc.adv.{kind.__name__}(...), in the kernel or on the host",
        )
    return [getattr(tiling, name) for name in names]


def softmax(
    dst: LocalTensor,
    sum: LocalTensor,
    max: LocalTensor,
    src: LocalTensor,
    tiling: SoftmaxTiling,
    temp_buffer: LocalTensor | None = None,
    reuse_source: bool = False,
    basic_block: bool = False,
    data_format_nz: bool = False,
) -> None:
    """The softmax along the last axis of `src`, whose shape comes from `src.set_shape_info`.

    Rows are whole 32-byte blocks; the original shape says how much of them is data. `max` and `sum`
    get a block for each row, filled with its maximum and with the sum of exp(src - max). `dst` may
    be `src`. M rows of K need at most 4 * (M * (K + 16) + 192) bytes of temporary space.
    `basic_block` needs rows of a multiple of 64. Rows of 8 or 16, and padded NZ ones, overwrite
    the vector mask.

    `sum`, `max` and the temporary space must be apart from `dst`. A tensor from a queue or a TBuf
    starts without a shape.
    """
    record(
        "softmax",
        *_tensors("softmax", dst=dst, sum=sum, max=max, src=src),
        *_fields(tiling, SoftmaxTiling, SOFTMAX_FIELDS),
        temp_buffer=temp_buffer,
        reuse_source=reuse_source,
        basic_block=basic_block,
        data_format_nz=data_format_nz,
    )


def rmsnorm(
    dst: LocalTensor,
    src: LocalTensor,
    gamma: LocalTensor,
    epsilon: Number,
    tiling: RmsNormTiling,
    temp_buffer: LocalTensor | None = None,
    basic_block: bool = False,
) -> None:
    """src * gamma / sqrt(mean(src ** 2) + epsilon) for each row that `tiling` describes.

    It computes in float32, but `epsilon` has the dtype of `src`. `dst` may be `src`. It needs 4
    bytes of temporary space for each row of a batch. It ignores shapes. `gamma` and the temporary
    space must be apart from `dst`.
    """
    fields = _fields(tiling, RmsNormTiling, RMSNORM_FIELDS)
    arguments = *_tensors("rmsnorm", dst=dst, src=src, gamma=gamma), epsilon, *fields
    record("rmsnorm", *arguments, temp_buffer=temp_buffer, basic_block=basic_block)
