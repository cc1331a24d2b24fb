"""The dimensions that a tensor may carry."""

from collections.abc import Sequence
from typing import Any

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import VarOp, constant_of
from ascpy.dialects.enums import DataFormat
from ascpy.dialects.target import MAX_DIMENSIONS
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.named_dtypes import uint32
from ascpy.language.places import Array, named_array
from ascpy.language.scalar import Integer, Scalar, bounds_of, is_number
from ascpy.language.traced import Traced, call, member_of, plain

SHAPE_INFO = types.RecordType.of("ShapeInfo")


class ShapeInfo(Traced):
    """One to eight dimensions, outermost first, as a tuple, a list or an `asc.array`.

    `original_shape` is the shape before any padding, and by default the same. Without a shape it
    holds garbage.
    """

    storable = True

    def __init__(
        self,
        shape: Array | Sequence[Integer] | None = None,
        original_shape: Array | Sequence[Integer] | None = None,
        data_format: DataFormat = DataFormat.ND,
    ) -> None:
        arguments: list[Any] = []
        if shape is not None:
            arguments += _dimensions("shape", shape)
            if original_shape is not None:
                arguments += _dimensions("original_shape", original_shape)
            arguments.append(member_of(DataFormat, data_format or DataFormat.ND))
        elif original_shape is not None:
            raise refusal("an original_shape needs a shape", "give the shape too")
        self.ssa = call("shape_info", *arguments, result=SHAPE_INFO)

    def shape(self, dim: Integer) -> Scalar:
        """The size of dimension `dim`, counted from 0."""
        return Scalar.of(call("shape_info_shape", self, dim, result=types.ScalarType.of("uint32")))

    def original_shape(self, dim: Integer) -> Scalar:
        """The size of dimension `dim` before any padding."""
        kind = types.ScalarType.of("uint32")
        return Scalar.of(call("shape_info_original_shape", self, dim, result=kind))


def get_shape_size(shape_info: ShapeInfo) -> Scalar:
    """The product of its dimensions."""
    return Scalar.bounded(call("get_shape_size", shape_info, result=types.UINT64), (0, 2**62))


def _dimensions(name: str, given: Any) -> tuple[int, Array]:
    """Their number, and a copy as the array that the constructor takes."""
    given = plain(given)
    if not isinstance(given, Array | list | tuple) or not 1 <= len(given) <= MAX_DIMENSIONS:
        raise refusal(
            f"{name} must hold 1 to {MAX_DIMENSIONS} dimensions",
            "pass a tuple such as (rows, cols)",
        )
    items = _items(given) if isinstance(given, Array) else [plain(item) for item in given]
    if not all(is_number(item) and bounds_of(item) for item in items):
        raise refusal(f"{name} must hold integers", "divide with // instead of /")
    return len(items), named_array("dims" if name == "shape" else "original_dims", uint32, items)


def _items(given: Array) -> list[Any]:
    """An array that nothing can have changed yet is its initial values, which may be constants."""
    made = given.ssa.owner
    is_fresh = (
        isinstance(made, VarOp)
        and made.parent is current().blocks[-1]
        and made.result.first_use is None
        and len(made.inputs) == len(given)
    )
    return [_number(value) for value in made.inputs] if is_fresh else list(given)  # type: ignore[union-attr]


def _number(value: Any) -> Any:
    constant = constant_of(value)
    return Scalar.of(value) if constant is None else constant
