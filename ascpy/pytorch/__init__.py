"""Importing this registers the built-in operators as `torch.ops.ascpy.*`."""

from ascpy.ops.cast import CAST, cast
from ascpy.ops.repeat_interleave import REPEAT_INTERLEAVE, repeat_interleave
from ascpy.ops.scale import SCALE
from ascpy.ops.tile_with_axis import TILE_WITH_AXIS, tile_with_axis
from ascpy.pytorch import gradients

gradients.register(SCALE.register_torch("ascpy"), gradients.scale)
gradients.register(
    TILE_WITH_AXIS.register_torch(
        "ascpy", call=tile_with_axis, schema="(Tensor x, int axis=1, SymInt tiles=1) -> Tensor"
    ),
    gradients.tile_with_axis,
)
for _name, _dtype in (("cast", "ScalarType"), ("cast.named", "str")):
    _schema = f"(Tensor x, {_dtype} dtype, str? src=None) -> Tensor"
    gradients.register(
        CAST.register_torch("ascpy", name=_name, call=cast, schema=_schema), gradients.cast
    )
# The overloads are named as ATen's. A tensor of one count would pass for an int, so it goes first.
for _overload, _parameters in {
    "self_Tensor": "Tensor x, Tensor repeats, int? dim=None",
    "self_int": "Tensor x, SymInt repeats, int? dim=None",
    "Tensor": "Tensor repeats, *",
}.items():
    _made = REPEAT_INTERLEAVE.register_torch(
        "ascpy",
        name=f"repeat_interleave.{_overload}",
        call=repeat_interleave,
        schema=f"({_parameters}, SymInt? output_size=None) -> Tensor",
    )
    if _overload != "Tensor":
        gradients.register(_made, gradients.repeat_interleave)
