"""Local arrays, and reading and writing the items and fields of run-time aggregates."""

from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

from xdsl.ir import SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import ItemOp, LoadOp, MemberOp, StoreOp, VarOp
from ascpy.dialects.dtypes import INT_RANGES, NUMBERS
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.origins import way_to_constant
from ascpy.language.run_time_text import is_writing
from ascpy.language.scalar import Integer, Number, Scalar, bounds_of, convert, is_number
from ascpy.language.traced import Traced, plain

# A core's stack is 32 KiB.
MAX_ARRAY_BYTES = 32 * 1024

# The nested structs and arrays that Python code still holds, by id.
_held: WeakValueDictionary[int, Traced] = WeakValueDictionary()


def content_of(place: SSAValue) -> Any:
    kind: Any = place.type
    return kind.content


def read(place: SSAValue, struct: Any = None) -> Any:
    """What a place holds: a number now, or an aggregate that stays tied to the place."""
    content = content_of(place)
    if isinstance(content, types.ScalarType):
        return Scalar.of(current().add(LoadOp, [place], content).result)
    if isinstance(content, types.StructType):
        aggregate = struct.of(place)
    else:
        aggregate = Array.of(place)
        aggregate.struct = struct
    vars(aggregate)["_path"] = _path(place)
    _held[id(aggregate)] = aggregate
    return aggregate


def _path(place: SSAValue) -> list[Any]:
    """The variable, and the fields that lead from it to the place; None stands for any item."""
    step = place.owner
    if isinstance(step, MemberOp | ItemOp):
        return [
            *_path(step.operands[0]),
            step.field.data if isinstance(step, MemberOp) else None,
        ]
    return [place]


def is_held(place: SSAValue) -> bool:
    """Whether Python code holds the aggregate at this place, or one inside it."""
    path = _path(place)
    held = (reference() for reference in _held.valuerefs())
    return any(item is not None and vars(item)["_path"][: len(path)] == path for item in held)


def element(value: Any, dtype: str) -> SSAValue:
    value = plain(value)
    if not is_number(value):
        raise refusal(f"{value!r} is not a number", f"give a value of {dtype}")
    if dtype in INT_RANGES and isinstance(value, Scalar) and bounds_of(value) is None:
        raise refusal(f"a float would lose its fraction in {dtype}", "convert it with int()")
    return convert(value, dtype).ssa


def write(place: SSAValue, value: Any) -> None:
    content = content_of(place)
    if not isinstance(content, types.ScalarType):
        raise refusal(
            f"{content.describe()} cannot be assigned whole",
            "assign its items or fields one by one",
        )
    current().add(StoreOp, [place, element(value, content.dtype)])


def copied(place: SSAValue) -> SSAValue:
    """A new variable that holds what an array or a struct holds now."""
    builder = current()
    variable = builder.add(VarOp, (), place.type).result

    def fill(target: SSAValue, source: SSAValue) -> None:
        content, both = content_of(source), (target, source)
        if isinstance(content, types.ScalarType):
            builder.add(StoreOp, [target, builder.add(LoadOp, [source], content).result])
        elif isinstance(content, types.StructType):
            for name, kind in content.fields.items():
                field = types.PlaceType.of(kind)
                fill(*(builder.add(MemberOp, [p], field, field=name).result for p in both))
        else:
            item = types.PlaceType.of(content.data[0])
            for index in range(content.data[1]):
                at = builder.constant(index, types.INT64)
                fill(*(builder.add(ItemOp, [p, at], item).result for p in both))

    fill(variable, place)
    return variable


def shallow_copy_refusal(what: str) -> CompileError:
    return refusal(
        f"copy.copy of {what} would share the arrays and structs in it, which C++ cannot",
        "use copy.deepcopy",
    )


class Array(Traced):
    """A fixed-length array that a run-time index can read and write."""

    struct: Any = None

    @property
    def dtype(self) -> DataType:
        return DataType(content_of(self.ssa).data[0].dtype)

    def __len__(self) -> int:
        return int(content_of(self.ssa).data[1])

    def _item(self, index: Any) -> SSAValue:
        builder, index = current(), plain(index)
        if not is_number(index) or bounds_of(index) is None:
            raise refusal(f"an array's index must be an integer, not {index!r}", "index one item")
        if not isinstance(index, Scalar):
            if not -len(self) <= index < len(self):
                raise refusal(
                    f"index {index} is outside an array of {len(self)}", f"use 0 to {len(self) - 1}"
                )
            index = convert(index % len(self), "int64")
        item = types.PlaceType.of(content_of(self.ssa).data[0])
        return builder.add(ItemOp, [self.operand(builder), index.operand(builder)], item).result

    def __getitem__(self, index: Integer) -> Any:
        return read(self._item(index), self.struct)

    def __setitem__(self, index: Integer, value: Number) -> None:
        write(self._item(index), value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __copy__(self) -> "Array":
        if self.struct:
            raise shallow_copy_refusal("an array of structs")
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: dict[int, Any]) -> "Array":
        made = Array.of(copied(self.operand(current())))
        made.struct = self.struct
        return made

    def __repr__(self) -> str:
        return repr(list(self)) if is_writing() else super().__repr__()


def array(
    dtype: DataType, length_or_values: int | Sequence[Number], fill_value: Number | None = None
) -> Array:
    """A local array of the given values, or of `length` times `fill_value`, by default zero."""
    kind, given = require_dtype(dtype), plain(length_or_values)
    if kind.name not in NUMBERS:
        raise refusal(f"an array cannot hold {kind}", "use a LocalTensor")
    if isinstance(given, Scalar):
        raise refusal(
            "an array's length must be a constant",
            "use the greatest length that it can have" + way_to_constant(given.ssa),
        )
    if not isinstance(given, int) and not hasattr(given, "__len__"):
        raise refusal(f"an array takes a length or values, not {given!r}", "pass an int or a list")
    length = given if isinstance(given, int) else len(given)
    if not 0 < length * kind.sizeof() <= MAX_ARRAY_BYTES:
        raise refusal(
            f"an array takes 1 to {MAX_ARRAY_BYTES:,} bytes, not {length * kind.sizeof():,}",
            "keep larger data in a LocalTensor",
        )
    if isinstance(given, int):
        initial = [] if fill_value is None else [element(fill_value, kind.name)] * length
    elif fill_value is None:
        initial = [element(value, kind.name) for value in given]
    else:
        raise refusal("an array takes values or a fill_value, not both", "leave one out")
    place = types.PlaceType.of(types.ArrayType.of(types.ScalarType.of(kind.name), length))
    return Array.of(current().add(VarOp, initial, place).result)


def named_array(name: str, dtype: DataType, items: int | Sequence[Any]) -> Array:
    """An array for a call that takes one, which the C++ calls `name`."""
    made = array(dtype, items)
    made.ssa.owner.label = name  # type: ignore[union-attr]
    return made


def named_variable(name: str, content: types.AscType, initial: Sequence[SSAValue] = ()) -> Traced:
    """A variable for a call that takes one, which the C++ calls `name`."""
    made = current().add(VarOp, initial, types.PlaceType.of(content))
    made.label = name
    return Traced.of(made.result)
