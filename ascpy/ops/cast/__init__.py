"""Cast: y is x in another dtype."""

from typing import Any

import ascpy as asc
from ascpy.ops.cast.kernel import cast_kernel
from ascpy.ops.cast.policy import DTYPES, PAIRS, detour
from ascpy.ops.cast.tiling import cast_shape, cast_tiling, register_loop
from ascpy.runtime.untraced import untraced

CAST = asc.Operator(
    "Cast",
    inputs=[asc.Input("x", raw=True)],
    outputs=[asc.Output("y", dtype_from="dst_type", raw=True)],
    attrs=[asc.Attr("dst_type", asc.DataType)],
    dtypes=PAIRS,
    shape=cast_shape,
    tiling=cast_tiling,
    constants=register_loop,
    kernel=cast_kernel,
    tiling_form="macro",
    config={
        "DynamicCompileStaticFlag": True,
        "DynamicFormatFlag": False,
        "DynamicRankSupportFlag": True,
        "DynamicShapeSupportFlag": True,
        "NeedCheckSupportFlag": False,
        "PrecisionReduceFlag": True,
        "opFile.value": "cast_apt",
    },
    frozen=True,
    stands_in=True,
)


@untraced
def cast(x: Any, dtype: Any, src: Any = None) -> Any:
    """A new array or tensor with the elements of `x` as `dtype`, which may be given by name.

    hifloat8, float4_e1m2 and uint1 travel as bits in uint8, and complex32 in uint32, one element
    each; `src` names the dtype of such an `x`. Raises TypeError for a pair that Cast lacks.
    """
    if not hasattr(x, "dtype"):
        raise TypeError(f"x must be a NumPy array or a torch tensor, not {type(x).__name__}")
    source, target = conversion(x.dtype if src is None else src, dtype)
    return CAST(x if src is None else asc.Raw(x, source), target)


def conversion(src: Any, dtype: Any) -> tuple[asc.DataType, asc.DataType]:
    """The two as ascpy's dtypes. Raises TypeError for a pair that Cast lacks."""
    source, target = asc.DataType.of(src), asc.DataType.of(dtype)
    if (source, target) not in PAIRS:
        raise TypeError(f"Cast does not convert {source} to {target}; {_advice(source, target)}")
    return source, target


def _advice(source: asc.DataType, target: asc.DataType) -> str:
    if between := detour(source, target):
        return f"if {between} holds the values, cast {source} to {between}, then that to {target}"
    targets = [dtype.name for dtype in DTYPES if (source, dtype) in PAIRS]
    return f"nor do two casts. From {source} it gives {', '.join(targets)}"
