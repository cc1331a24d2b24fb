"""ShapeInfo, and the tensor methods that carry one."""

from ascpy.dialects.asc.traits import PURE, READS
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    CONSTRUCTOR,
    Form,
    Intrinsic,
    Param,
    enum,
    gm,
    integer,
    local,
    method,
    row,
)
from ascpy.dialects.intrinsics.symbolic import Number, Unknown
from ascpy.dialects.intrinsics.traits import Reads, Sets, State
from ascpy.dialects.target import MAX_DIMENSIONS

_INFO = Param("shape_info", "record", "ShapeInfo")
_SHAPE = integer("shape_dim", "uint8", 1, MAX_DIMENSIONS), Param("shape", "array", "uint32")
_ORIGINAL = (
    integer("original_shape_dim", "uint8", 1, MAX_DIMENSIONS),
    Param("original_shape", "array", "uint32"),
)
_FORMAT = enum("data_format", "DataFormat")


def dimensions(info: Call, original: bool) -> list[Number]:
    """Of a ShapeInfo that was made from them."""
    shape: list[Number] | None = info.get("shape")
    if shape is None:
        raise Unknown
    return list(info.get("original_shape", shape)) if original else shape


def _has_dimension(original: bool) -> Requires:
    def rule(call: Call) -> None:
        if call.dim >= (count := len(dimensions(call.shape_info, original))):
            message = f"this reads dimension {call.dim} of a shape that has {count}"
            raise Mistake(message, "count dimensions from 0")

    return Requires(rule)


def _accessors(space: str, tensor: Param) -> list[Intrinsic]:
    title = f"{space.title()}Tensor"
    return [
        method(
            f"{space}_set_shape_info",
            f"{title}.set_shape_info",
            Form("{tensor}.SetShapeInfo", tensor, _INFO),
        ).having(Sets(State.SHAPE)),
        method(
            f"{space}_get_shape_info",
            f"{title}.get_shape_info",
            Form("{tensor}.GetShapeInfo", tensor, returns=True, effect=READS),
        ).having(Reads(State.SHAPE)),
    ]


LOCAL_SET_SHAPE_INFO, LOCAL_GET_SHAPE_INFO = _accessors("local", local("tensor"))
GET_SHAPE_SIZE = row(
    "get_shape_size", Form("AscendC::GetShapeSize", _INFO, returns=True, effect=READS)
)

ROWS = [
    method(
        "shape_info",
        "asc.ShapeInfo",
        # `ShapeInfo info();` would declare a function.
        Form("AscendC::ShapeInfo", level="unset", returns=True, effect=PURE),
        Form(CONSTRUCTOR, *_SHAPE, _FORMAT, returns=True, effect=PURE),
        Form(
            CONSTRUCTOR, *_SHAPE, *_ORIGINAL, _FORMAT, level="original", returns=True, effect=PURE
        ),
    ),
    *[
        method(
            f"shape_info_{name}",
            f"ShapeInfo.{name}",
            Form(
                "",
                *(_INFO, integer("dim", "int32", 0, MAX_DIMENSIONS - 1)),
                arguments=[f"{{shape_info}}.{field}[{{dim}}]"],
                returns=True,
                effect=READS,
            ),
        ).having(_has_dimension(original=name != "shape"))
        for name, field in {"shape": "shape", "original_shape": "originalShape"}.items()
    ],
    GET_SHAPE_SIZE,
    LOCAL_SET_SHAPE_INFO,
    LOCAL_GET_SHAPE_INFO,
    *_accessors("global", gm("tensor")),
]
