"""Goes once nothing imports it."""

from xdsl.ir import Attribute

from ascpy.dialects.asc.attributes import attribute_of


class Literal(Attribute):
    def __new__(cls, value):  # type: ignore[no-untyped-def]
        return attribute_of(value)
