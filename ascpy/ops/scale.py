"""Scale: y = x * scale + bias, with `scale` and `bias` broadcast along the other axes of `x`."""

import math
from typing import Any

import ascpy as asc


@asc.jit
def first_scaled_axis(x: Any, scale: Any, axis: int, num_axes: int, from_blob: bool) -> Any:
    """It also checks that `scale` has the shape of the axes from there on."""
    assert -x.ndim <= axis < x.ndim, f"axis is {axis}, but x has rank {x.ndim}"
    assert num_axes >= -1, f"num_axes is {num_axes}, but must be -1 or more"
    first = axis % x.ndim
    if from_blob:
        assert num_axes <= x.ndim - first, f"x has fewer than {num_axes} axes from axis {axis} on"
        is_scalar = scale.size == 1 and num_axes == 0
        end = x.ndim if num_axes == -1 else first + num_axes
    else:
        is_scalar = scale.size == 1 and scale.ndim <= 1
        end = first + scale.ndim
    expected = x.shape[first:end]
    assert is_scalar or scale.shape == expected, (
        f"scale has shape {scale.shape}, but x of shape {x.shape} needs {expected} at axis {axis}"
    )
    return first


@asc.op(dtypes=[asc.float16, asc.float32, asc.bfloat16], name="Scale", frozen=True, stands_in=True)
def scale_channels(
    x: asc.Tensor,
    scale: asc.Tensor,
    bias: asc.Tensor | None = None,
    axis: int = 1,
    num_axes: int = 1,
    scale_from_blob: bool = True,
) -> Any:
    first = first_scaled_axis(x, scale, axis, num_axes, scale_from_blob)
    if bias is not None:
        assert bias.shape == scale.shape, f"bias has shape {bias.shape}, but scale {scale.shape}"
    channels = scale.size
    # One channel scales all of x alike, whatever its axis.
    outer = math.prod(x.shape[: 0 if channels == 1 else first])
    inner = math.prod(x.shape[0 if channels == 1 else first + scale.ndim :])
    y = asc.empty(x.shape, x.dtype)
    value = x.reshape(outer, channels, inner).astype(asc.float32)
    factor = scale.reshape(channels, 1)
    scaled = value * factor if bias is None else asc.fma(value, factor, bias.reshape(channels, 1))
    y.reshape(outer, channels, inner)[...] = scaled
    return y


SCALE = scale_channels


def scale(
    x: Any,
    scale: Any,
    bias: Any = None,
    axis: int = 1,
    num_axes: int = 1,
    scale_from_blob: bool = True,
) -> Any:
    """x * scale + bias, where `scale` and `bias` have the shape of `num_axes` axes from `axis`."""
    return SCALE(x, scale, bias, axis, num_axes, scale_from_blob)
