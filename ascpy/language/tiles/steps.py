"""The ops that stand for tile operations while their loop is traced."""

from enum import Flag
from typing import Any

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import base, irdl_op_definition, opt_result_def, prop_def, var_operand_def

from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.types import AscType
from ascpy.dialects.intrinsics import BY_COLUMN, BY_ROW
from ascpy.language.builder import current


class Extent(Flag):
    """The directions in which a value varies. A tile of `asc.tiles` counts as one row."""

    UNIFORM = 0
    PER_ROW = BY_ROW
    PER_COLUMN = BY_COLUMN
    FULL = BY_ROW | BY_COLUMN


class TileType(AscType):
    """Parameters: the dtype, and the value of an `Extent`."""

    name = "asc.tile"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) == 2

    @property
    def dtype(self) -> str:
        return str(self.data[0])

    @property
    def extent(self) -> Extent:
        return Extent(self.data[1])

    def describe(self) -> str:
        nouns = {Extent.PER_ROW: "one {} for each row", Extent.PER_COLUMN: "one {} for each column"}
        return nouns.get(self.extent, "a tile of {}").format(self.dtype)


@irdl_op_definition
class StepOp(AscOp):
    """One register instruction, named as in `asc.reg`, or a `load`, `store` or `reduce`."""

    name = "asc.tile_step"
    action = prop_def(StringAttr)
    # The value of an `Extent`, the name of a mode, or nothing.
    detail = prop_def(base(IntAttr) | base(StringAttr))
    args = var_operand_def()
    result = opt_result_def()


def add_step(
    action: str, operands: list[SSAValue], result: Any = None, detail: Any = None
) -> StepOp:
    return current().add(
        StepOp, operands, result, action=action, detail="" if detail is None else detail
    )


def is_tile(value: SSAValue) -> bool:
    """Whether it is a tile, or a variable that holds one."""
    return isinstance(getattr(value.type, "content", value.type), TileType)
