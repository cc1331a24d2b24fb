"""What each operator gives for fake and meta tensors: an output with no data, or its refusal."""

from typing import Any

import torch
from torch import Tensor

from ascpy.operator.host_values import Shape
from ascpy.ops.cast import CAST, conversion
from ascpy.ops.repeat_interleave import REPEAT_INTERLEAVE, require_count, require_length
from ascpy.ops.scale import SCALE
from ascpy.ops.tile_with_axis import TILE_WITH_AXIS
from ascpy.pytorch.inference import Described, Dims, described, infer, output, sized


def scale(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    axis: int = 1,
    num_axes: int = 1,
    scale_from_blob: bool = True,
) -> Tensor:
    tensors = {"x": x, "scale": scale, "bias": bias}
    inputs = {name: described(name, tensor) for name, tensor in tensors.items()}
    found = infer(SCALE, inputs, axis=axis, num_axes=num_axes, scale_from_blob=scale_from_blob)
    return output(SCALE, [x, scale, bias], *found)


def tile_with_axis(x: Tensor, axis: int = 1, tiles: int = 1) -> Tensor:
    found = infer(TILE_WITH_AXIS, {"x": described("x", x)}, axis=axis, tiles=tiles)
    return output(TILE_WITH_AXIS, [x], *found)


def cast(x: Tensor, dtype: torch.dtype | str, src: str | None = None) -> Tensor:
    source, target = conversion(x.dtype if src is None else src, dtype)
    inputs = {"x": described("x", x, None if src is None else source)}
    return output(CAST, [x], *infer(CAST, inputs, dst_type=target))


def repeat_interleave(
    x: Tensor, repeats: Any = None, dim: int | None = None, output_size: Any = None
) -> Tensor:
    if repeats is None:
        source, counts = None, described("repeats", x)
    elif isinstance(repeats, Tensor):
        source, counts = described("x", x), described("repeats", repeats)
    else:
        require_count(sized(repeats))
        source, counts = described("x", x), Described(Dims(), "int64")
    if source is not None and dim is None:
        if source.rank > 1:  # Flattening hides the rank.
            infer(REPEAT_INTERLEAVE, {"x": source, "repeats": Described(Dims(), "int64")}, axis=0)
        source = source._replace(shape=Dims([source.size]))
    axis = dim or 0
    shape, dtype = infer(REPEAT_INTERLEAVE, {"x": source, "repeats": counts}, axis=axis)
    assert shape[axis] == Shape.UNKNOWN
    if source is not None and not isinstance(repeats, Tensor):
        shape[axis] = source.shape[axis] * sized(repeats)
        require_length(shape[axis], sized(output_size))
    elif output_size is None:
        shape[axis] = sized(_size_from_data())
    elif not sized(output_size) >= 0:
        raise ValueError(f"output_size is {sized(output_size)}, but cannot be negative")
    else:
        shape[axis] = sized(output_size)
    return output(REPEAT_INTERLEAVE, [x, repeats], shape, dtype)


def _size_from_data() -> torch.SymInt:
    try:
        context = torch.library.get_ctx()
    except RuntimeError:
        raise ValueError("a meta tensor has no counts to add up; give output_size") from None
    return context.new_dynamic_size()
