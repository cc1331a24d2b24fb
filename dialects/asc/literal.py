"""Goes once nothing imports it."""

from abc import ABCMeta

from xdsl.ir import Attribute

from ascpy.dialects.asc.attributes import attribute_of


class _Any(ABCMeta):
    def __call__(cls, value):  # type: ignore[no-untyped-def]
        return attribute_of(value)

    def __instancecheck__(cls, instance: object) -> bool:
        return True


class Literal(Attribute, metaclass=_Any):
    pass
