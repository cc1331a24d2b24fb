"""Importing this registers the built-in operators as `torch.ops.ascpy.*`."""

from ascpy.ops.cast import cast
from ascpy.ops.repeat_interleave import repeat_interleave
from ascpy.ops.scale import scale
from ascpy.ops.tile_with_axis import tile_with_axis
from ascpy.pytorch import gradients, outputs
from ascpy.pytorch.registration import register

register(
    "scale(Tensor x, Tensor scale, Tensor? bias=None, int axis=1, int num_axes=1, "
    "bool scale_from_blob=True)",
    scale,
    outputs.scale,
    gradients.scale,
)
register(
    "tile_with_axis(Tensor x, int axis=1, SymInt tiles=1)",
    tile_with_axis,
    outputs.tile_with_axis,
    gradients.tile_with_axis,
)
for _schema in (
    "cast(Tensor x, ScalarType dtype, str? src=None)",
    "cast.named(Tensor x, str dtype, str? src=None)",
):
    register(_schema, cast, outputs.cast, gradients.cast)
# The overloads are named as ATen's. A tensor of one count would pass for an int, so it goes first.
for _overload, _repeats in (("self_Tensor", "Tensor"), ("self_int", "SymInt")):
    register(
        f"repeat_interleave.{_overload}(Tensor x, {_repeats} repeats, int? dim=None, "
        "SymInt? output_size=None)",
        repeat_interleave,
        outputs.repeat_interleave,
        gradients.repeat_interleave,
    )
register(
    "repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None)",
    repeat_interleave,
    outputs.repeat_interleave,
)
