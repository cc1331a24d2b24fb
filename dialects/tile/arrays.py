"""Tile values as tracing records them. Offsets, strides and extents count elements."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure

from ascpy.dialects.asc.attributes import TruthAttr
from ascpy.dialects.asc.base import require
from ascpy.dialects.asc.types import (
    INT64,
    GlobalType,
    GmPointerType,
    LocalType,
    ScalarType,
    dtype_of,
)
from ascpy.dialects.tile.loops import TileOp
from ascpy.dialects.tile.types import TileType, ViewType, dims_of, is_axis, is_tile

# The functions of `tile.map`, and how many operands each takes. A cast also names its rounding.
FUNCTIONS = {
    **dict.fromkeys(["neg", "abs", "bitwise_not", "exp", "ln", "sqrt", "copy", "reinterpret"], 1),
    **dict.fromkeys(["cast", "cast_trunc", "floor", "ceil", "rint"], 1),
    **dict.fromkeys(["add", "sub", "mul", "div", "max", "min", "mul_high", "exp_sub"], 2),
    # One term of `@`, in the dtype of its sum.
    "dot": 2,
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor", "shift_left", "shift_right"], 2),
    **dict.fromkeys(["lt", "le", "gt", "ge", "eq", "ne"], 2),
    **dict.fromkeys(["select", "fma"], 3),
}
REDUCTIONS = ("add", "max", "min")


@irdl_op_definition
class ViewOp(TileOp):
    """Gives memory a shape and strides, which are its operands after the offset.

    `dense` is for the indices that a GlobalAddress takes: bit 0 if it varies by row, and bit 1 if
    by column. With `head`, a tile index counts from the start of its step.
    """

    name = "tile.view"
    traits = traits_def(Pure())
    tensor = prop_def(StringAttr)
    dense = opt_prop_def(IntAttr)
    head = opt_prop_def(TruthAttr)
    memory = operand_def()
    numbers = var_operand_def(INT64)
    result = result_def(ViewType)

    @property
    def offset(self) -> SSAValue:
        return self.inputs[1]

    @property
    def strides(self) -> tuple[SSAValue, ...]:
        return self.inputs[2 + self.result.type.data[1] :]

    def verify_(self) -> None:
        is_memory = isinstance(self.memory.type, GmPointerType | GlobalType | LocalType)
        require(is_memory and dtype_of(self.memory) == self.result.type.dtype, "it takes memory")
        require(len(self.numbers) == 1 + 2 * self.result.type.data[1], "the rank differs")


class Term(NamedTuple):
    """Dimension `source` moves on by `step` with each position along dimension `along`."""

    source: int
    along: int
    step: SSAValue


class Lookup(NamedTuple):
    """The same with each unit of an integer tile, which must be from 0 up to `bound`."""

    source: int
    tile: SSAValue
    step: SSAValue
    bound: SSAValue


class Selection(NamedTuple):
    """Names an element of a source for each position of a shape.

    The shape has an axis or an extent for each dimension. Along an axis, positions count from the
    start of the whole loop. Where the mask is false, no element is named.
    """

    shape: Sequence[SSAValue]
    starts: Sequence[SSAValue]
    terms: Sequence[Term]
    lookups: Sequence[Lookup] = ()
    mask: SSAValue | None = None

    def operands(self) -> list[SSAValue]:
        steps = [term.step for term in self.terms]
        lookups = [value for lookup in self.lookups for value in lookup[1:]]
        return [*self.shape, *self.starts, *steps, *lookups, *([self.mask] if self.mask else [])]

    def properties(self) -> dict[str, Any]:
        looked_up = tuple(lookup.source for lookup in self.lookups)
        return {"terms": tuple(term[:2] for term in self.terms), "lookups": looked_up or None}


class SelectingOp(TileOp):
    """Its operands end with a source and those of a `Selection`."""

    terms = prop_def(ArrayAttr[ArrayAttr[IntAttr]])
    lookups = opt_prop_def(ArrayAttr[IntAttr])
    args = var_operand_def()

    @property
    def selected(self) -> SSAValue:
        """The tile that it gives, or stores."""
        return self.results[0] if self.results else self.inputs[0]

    @property
    def source(self) -> SSAValue:
        return self.inputs[not self.results]

    @property
    def source_rank(self) -> int:
        kind: Any = self.source.type
        return len(kind.dims) if is_tile(self.source) else int(kind.data[1])

    @property
    def selection(self) -> Selection:
        rest = iter(self.inputs[1 + (not self.results) :])
        shape = [next(rest) for _ in dims_of(self.selected)]
        starts = [next(rest) for _ in range(self.source_rank)]
        terms = [Term(source, along, next(rest)) for source, along in self.literal("terms")]
        lookups = [
            Lookup(n, next(rest), next(rest), next(rest)) for n in self.literal("lookups", ())
        ]
        return Selection(shape, starts, terms, lookups, next(rest, None))

    def verify_(self) -> None:
        require(len(self.inputs) > (not self.results) and is_tile(self.selected), "it needs a tile")
        wanted = TileType if isinstance(self, PickOp) else ViewType
        require(type(self.source.type) is wanted, "its source is of the wrong kind")
        require(dtype_of(self.source) == dtype_of(self.selected), "the dtypes differ")
        try:
            selection = self.selection
        except (StopIteration, ValueError):
            require(False, "its operands do not fit its terms")
        numbers = [*selection.starts, *[term.step for term in selection.terms]]
        numbers += [dim for dim in selection.shape if not is_axis(dim)]
        numbers += [number for lookup in selection.lookups for number in lookup[2:]]
        require(all(number.type is INT64 for number in numbers), "the numbers must be int64")
        sources = [t.source for t in selection.terms] + [n.source for n in selection.lookups]
        require(all(0 <= n < self.source_rank for n in sources), "no such dimension")
        require(
            all(0 <= t.along < len(selection.shape) for t in selection.terms), "no such dimension"
        )


@irdl_op_definition
class TileLoadOp(SelectingOp):
    """A copy of a view's elements, as they are at this point. Masked ones hold no value."""

    name = "tile.load"
    traits = traits_def(MemoryReadEffect())
    result = result_def(TileType)


@irdl_op_definition
class TileStoreOp(SelectingOp):
    """Writes its first operand. With `accumulate` it adds, atomically and in any order."""

    name = "tile.store"
    traits = traits_def(MemoryWriteEffect())
    accumulate = opt_prop_def(TruthAttr)


@irdl_op_definition
class PickOp(SelectingOp):
    """Slices, transposes, broadcasts or splits the dimensions of a tile."""

    name = "tile.pick"
    traits = traits_def(Pure())
    result = result_def(TileType)


class ValueOp(TileOp):
    traits = traits_def(Pure())
    result = result_def(TileType)


@irdl_op_definition
class SplatOp(ValueOp):
    """A number as a tile without dimensions."""

    name = "tile.splat"
    number = operand_def(ScalarType)


@irdl_op_definition
class PositionsOp(ValueOp):
    """0, 1, 2 and so on up to an extent; or of an axis, the positions of the step under way."""

    name = "tile.positions"
    dimension = operand_def()


@irdl_op_definition
class MapOp(ValueOp):
    """A function of each element. An operand is the same all along a dimension that it lacks."""

    name = "tile.map"
    function = prop_def(StringAttr)
    args = var_operand_def(TileType)

    @property
    def is_product(self) -> bool:
        return self.function.data == "dot"

    def verify_(self) -> None:
        require(FUNCTIONS.get(self.function.data) == len(self.args), "no such function")


class AlongOp(ValueOp):
    """It works along some dimensions of its first operand."""

    dims = prop_def(ArrayAttr[IntAttr])
    args = var_operand_def()

    @property
    def value(self) -> SSAValue:
        return self.inputs[0]

    def verify_(self) -> None:
        require(self.inputs and is_tile(self.value), "it needs a tile")
        numbers = isinstance(self, TopOp | FlattenOp)
        require([n.type for n in self.inputs[1:]] == [INT64] * numbers, "its numbers do not fit")
        rank = len(dims_of(self.value))
        require(self.dims.data and all(0 <= n.data < rank for n in self.dims), "no such dimension")


@irdl_op_definition
class ReduceOp(AlongOp):
    """Those dimensions become 1."""

    name = "tile.reduce"
    function = prop_def(StringAttr)

    def verify_(self) -> None:
        super().verify_()
        require(self.function.data in REDUCTIONS, "no such function")


@irdl_op_definition
class ScanOp(AlongOp):
    """The running sum."""

    name = "tile.scan"


@irdl_op_definition
class TopOp(AlongOp):
    """So many of the greatest integers, or their `indices`. None may be the least of its dtype."""

    name = "tile.top"
    indices = prop_def(TruthAttr)


@irdl_op_definition
class FlattenOp(AlongOp):
    """Joins a dimension and the next into one, whose length is the second operand."""

    name = "tile.flatten"


@irdl_op_definition
class ExtentOp(TileOp):
    """The length of a dimension, for a tile that comes out of a variable."""

    name = "tile.extent"
    traits = traits_def(Pure())
    dim = prop_def(IntAttr)
    value = operand_def(TileType)
    result = result_def(INT64)

    def verify_(self) -> None:
        require(0 <= self.dim.data < len(dims_of(self.value)), "no such dimension")


@irdl_op_definition
class ItemOp(TileOp):
    """The one element of a tile, for the scalar unit."""

    name = "tile.item"
    traits = traits_def(MemoryReadEffect())
    value = operand_def(TileType)
    result = result_def(ScalarType)


@irdl_op_definition
class PrintOp(TileOp):
    """Prints a line for each row. In a group, a second operand has its axes in their order."""

    name = "tile.print"
    traits = traits_def(MemoryWriteEffect())
    value = operand_def(TileType)
    order = opt_operand_def(TileType)
