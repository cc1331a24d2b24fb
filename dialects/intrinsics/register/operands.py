"""The parameters and groups of dtypes that the register rows share."""

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.schema import (
    FLOATS,
    INTEGERS,
    Form,
    Intrinsic,
    Param,
    enum,
)

NUMBERS = f"{INTEGERS} {FLOATS}"
# Bits are held by masks, not by registers.
HELD = tuple(name for name in ELEMENTS if name != "uint1")
UP_TO_32_BITS = tuple(name for name in HELD if ELEMENTS[name].bits <= 32)


def reg(name: str, access: str) -> Param:
    return Param(name, "reg", access=access)


def mask(name: str, access: str) -> Param:
    return Param(name, "object", "MaskReg", access=access)


def reg_row(name: str, *forms: Form) -> Intrinsic:
    return Intrinsic(f"reg_{name}", f"asc.reg.{name}", forms, in_vector_function=True)


def on_masks(cpp: str, *sources: str, level: str = "masks") -> Form:
    """The overload of a register call that works on masks."""
    operands = [mask(name, "r") for name in sources]
    return Form(f"AscendC::Reg::{cpp}", mask("dst", "w"), *operands, level=level)


MASK = mask("mask", "r")
SCALAR = Param("scalar", "element", "dst")
MERGE = enum("mode", "MaskMergeMode", default="ZEROING")
PART = enum("part", "HighLowPart", default="LOWEST")
