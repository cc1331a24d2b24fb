"""The register instructions of each `tile.map`.

A value is one register of 64 lanes, or for 64-bit elements two of 32. A bool is a mask.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import CMPMODE, HighLowPart, RoundMode
from ascpy.dialects.tile.types import NARROW_FLOATS
from ascpy.language import reg
from ascpy.language.dtypes import DataType
from ascpy.language.named_dtypes import uint32
from ascpy.language.traced import call
from ascpy.passes.tile import graph
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.writing import named

Registers: TypeAlias = list[Any]

COMPARISONS = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_COMMUTATIVE = ("add", "mul", "max", "min")
_ROUNDINGS = {"floor": "CAST_FLOOR", "ceil": "CAST_CEIL", "rint": "CAST_RINT"}


def held_as(dtype: str) -> str:
    """Registers and their addresses take these as bytes."""
    return "uint8" if dtype in ("bool", *NARROW_FLOATS) else dtype


def is_wide(dtype: str) -> bool:
    return byte_size(dtype, 1) == 8


def new_register(dtype: str, name: str) -> Any:
    return named(
        reg.MaskReg() if dtype == "bool" else reg.RegTensor(DataType(held_as(dtype))), name
    )


def halves_of(mask: Any, name: str) -> Registers:
    """A mask for each register of 64-bit elements."""
    halves = [new_register("bool", f"{name}_{half}") for half in ("low", "high")]
    for half, part in zip(halves, (HighLowPart.LOWEST, HighLowPart.HIGHEST), strict=True):
        reg.unpack(half, mask, part)
    return halves


class Active:
    """The lanes in use. `in_place` runs a function where the mask was made."""

    def __init__(
        self, mask: Any, in_place: Callable[[Callable[[], Any]], Any], is_all: bool
    ) -> None:
        self.mask, self._in_place, self.is_all = mask, in_place, is_all

    @cached_property
    def _halves(self) -> Registers:
        return (
            [self.mask] * 2 if self.is_all else self._in_place(lambda: halves_of(self.mask, "mask"))
        )

    def of(self, dtype: str) -> Registers:
        return self._halves if is_wide(dtype) else [self.mask]


def split_operands(node: Node) -> tuple[str, Sequence[Node], Node | None]:
    """The function, the inputs that take registers, and the one that is a number in the call."""
    function, inputs = node.detail, node.inputs
    takes_number = function in (*_COMMUTATIVE, *COMPARISONS, "shift_left", "shift_right")
    if not takes_number or (function, node.dtype) == ("mul", "bfloat16"):
        return function, inputs, None
    first, second = inputs
    if first.kind is graph.SPLAT is not second.kind and not function.startswith("shift"):
        function, first, second = COMPARISONS.get(function, function), second, first
    return (
        (function, [first], second)
        if second.kind is graph.SPLAT
        else (function, [first, second], None)
    )


def _evens(parts: Registers, dtype: str, name: str) -> Registers:
    """The low halves of 64-bit lanes, in one register."""
    low, high = new_register("uint32", name), new_register("uint32", "unused")
    reg.deinterleave(low, high, *[reg.view(part, uint32) for part in parts])
    return [reg.view(low, DataType(held_as(dtype)))]


def _cast(node: Node, source: Registers, active: Active, new: Callable[[str], Any]) -> Registers:
    dtypes = node.inputs[0].dtype, node.dtype
    trait = reg.CastTrait(
        round_mode=RoundMode["CAST_TRUNC" if node.detail == "cast_trunc" else "CAST_RINT"]
    )
    if dtypes == ("uint32", "uint64"):
        low, high, zero = (new_register("uint32", name) for name in ("low", "high", "zero"))
        reg.duplicate(zero, 0)
        reg.interleave(low, high, source[0], zero)
        return [reg.view(part, DataType(node.dtype)) for part in (low, high)]
    if is_wide(node.dtype):
        doubled = [new_register(dtypes[0], "spread") for _ in range(2)]
        reg.interleave(doubled[0], doubled[1], source[0], source[0])
        source = doubled
    made = [new(node.dtype) for _ in source]
    masks = active.of(max(dtypes, key=is_wide))
    for dst, src, mask in zip(made, source, masks, strict=True):
        reg.cast(
            reg.view(dst, DataType(node.dtype)), reg.view(src, DataType(dtypes[0])), mask, trait
        )
    return _evens(made, node.dtype, "narrowed") if is_wide(dtypes[0]) else made


def instruction(
    node: Node,
    function: str,
    sources: Sequence[Registers],
    number: Sequence[Any],
    active: Active,
    new: Callable[[str], Any],
) -> Registers:
    """`new` gives a register of a dtype for the result, which may be that of a spent input."""
    dtype, given = node.dtype, node.inputs[0].dtype
    if function == "reinterpret":
        if is_wide(given) and not is_wide(dtype):
            return _evens(sources[0], dtype, "narrowed")
        return [reg.view(part, DataType(held_as(dtype))) for part in sources[0]]
    if function in ("cast", "cast_trunc"):
        return _cast(node, sources[0], active, new)
    if function == "select" and is_wide(dtype):
        sources = [*sources[:2], halves_of(sources[2][0], "condition")]
    made, known = [], dict[Any, Any]()
    for *operands, mask in zip(*sources, active.of(given), strict=True):
        # Both halves of a value that is the same in every lane are one register.
        key = *map(id, operands), id(mask)
        if key not in known:
            _apply(
                function,
                known.setdefault(key, new(dtype)),
                [*operands, *number],
                mask,
                bool(number),
            )
        made.append(known[key])
    if dtype == "bool" and len(made) == 2:
        joined, unused = new(dtype), new_register("bool", "unused")
        reg.deinterleave(joined, unused, made[0], made[1], uint32)
        return [joined]
    return made


def _apply(function: str, dst: Any, operands: list[Any], mask: Any, has_number: bool) -> None:
    if function == "select":
        reg.select(dst, *operands)
    elif function in COMPARISONS:
        compare = reg.compares if has_number else reg.compare
        compare(dst, operands[0], operands[1], mask, CMPMODE[function.upper()])
    elif function in _ROUNDINGS:
        reg.truncate(dst, operands[0], mask, RoundMode[_ROUNDINGS[function]])
    elif function == "mul_high":
        reg.mull(new_register(dst.dtype.name, "unused"), dst, operands[0], operands[1], mask)
    elif function == "fma":
        first, second, addend = operands
        if dst is addend:
            reg.mul_add_dst(dst, first, second, mask)
            return
        first, second = (second, first) if dst is second else (first, second)
        if dst is not first:
            reg.move(dst, first)
        reg.mul_dst_add(dst, second, addend, mask)
    else:
        call(f"reg_{function}{'s' * has_number}", dst, *operands, mask)
