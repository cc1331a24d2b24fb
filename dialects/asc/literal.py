"""The one attribute of the dialect: a number, a string, or a list of those."""

import math
from typing import TYPE_CHECKING, Any

from xdsl.ir import Data

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

_KEYWORDS = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}


class Literal(Data[Any]):
    """Holds its value as Python does, so that no integer wraps and no float rounds."""

    name = "asc.literal"

    def __init__(self, data: Any) -> None:
        vars(self)["data"] = data

    @classmethod
    def parse_parameter(cls, parser: "AttrParser") -> Any:
        with parser.in_angle_brackets():
            return parse_literal(parser)

    def print_parameter(self, printer: "Printer") -> None:
        with printer.in_angle_brackets():
            print_literal(printer, self.data)


def print_literal(printer: "Printer", value: Any) -> None:
    if isinstance(value, tuple):
        with printer.in_square_brackets():
            printer.print_list(value, lambda item: print_literal(printer, item))
    elif isinstance(value, str):
        printer.print_bytes_literal(value.encode(errors="surrogateescape"))
    elif isinstance(value, float) and math.isfinite(value) and "." not in repr(value):
        printer.print_string(repr(value).replace("e", ".0e"))
    else:
        printer.print_string(repr(value).lower())


def parse_literal(parser: "AttrParser") -> Any:
    items = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_literal(parser)
    )
    if items is not None:
        return tuple(items)
    if (text := parser.parse_optional_str_literal()) is not None:
        return text
    if (encoded := parser.parse_optional_bytes_literal()) is not None:
        return encoded.decode(errors="surrogateescape")
    negative = parser.parse_optional_punctuation("-") is not None
    keyword = parser.parse_optional_keyword_in(_KEYWORDS)
    value = _KEYWORDS[keyword] if keyword else parser.parse_number()
    return -value if negative else value
