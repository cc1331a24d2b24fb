"""Opens IR of format 1 as today's. Nothing else in ascpy knows that format.

What today's dialect cannot parse is read by the classes here, and `upgrade` does the rest.
"""

from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc.attributes import (
    CoreKindAttr,
    Literal,
    attribute_of,
    parse_literal,
    print_literal,
)
from ascpy.dialects.asc.base import AscOp, InvalidOpError
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import LocalType, parse_parameters
from ascpy.dialects.target import CoreKind, Memory


class _LocalType(LocalType):
    """It named no memory, since there was only UB."""

    def __new__(cls, data: tuple[Any, ...]) -> Any:
        return LocalType.of(*data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Any, ...]:
        data = parse_parameters(parser)
        return LocalType.checked(parser, (*data, Memory.UB) if len(data) == 1 else data)


class _Literal(Data[Literal]):
    """Every property was one of these, as xDSL's generic syntax shows."""

    name = "asc.literal"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Literal:
        with parser.in_angle_brackets():
            return parse_literal(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_literal(printer, self.data)


# These take the place of today's attributes and types of the same names.
FORMER_ATTRIBUTES: tuple[type[Attribute], ...] = (_LocalType, _Literal)


def upgrade(module: ModuleOp) -> None:
    for op in module.walk():
        if isinstance(op, AscOp):
            try:
                _upgrade(op)
            except VerifyException as error:
                raise InvalidOpError(op, str(error)) from None


def _upgrade(op: AscOp) -> None:
    for key, held in op.properties.items():
        if isinstance(held, _Literal):
            op.properties[key] = op.property_of(key, held.data)
    for key, held in op.attributes.items():
        if isinstance(held, _Literal):
            op.attributes[key] = attribute_of(held.data)
    if isinstance(op, FuncOp) and op.core is None:
        op.core = CoreKindAttr(CoreKind.VECTOR)
