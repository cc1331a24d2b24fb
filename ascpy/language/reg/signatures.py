"""The signatures that families of register calls share, for editors and type checkers."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from ascpy.language.intrinsic import intrinsic
from ascpy.language.reg.registers import MaskReg, RegTensor
from ascpy.language.scalar import Number

# Some calls take masks in place of registers.
Held = TypeVar("Held", RegTensor, MaskReg)


class Binary(Protocol):
    def __call__(
        self, dst: Held, src0: Held, src1: Held, mask: MaskReg, mode: Any = ...
    ) -> None: ...


class Unary(Protocol):
    def __call__(self, dst: Held, src: Held, mask: MaskReg) -> None: ...


class WithScalar(Protocol):
    def __call__(self, dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None: ...


binary = intrinsic[Binary]("reg_")
unary = intrinsic[Unary]("reg_")
with_scalar = intrinsic[WithScalar]("reg_")
several_forms = intrinsic[Callable[..., None]]("reg_")
