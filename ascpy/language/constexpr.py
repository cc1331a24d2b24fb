"""Compile-time parameters."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typing_extensions import TypeVar

T = TypeVar("T", default=Any)


class CompileTime:
    """`ConstExpr[kind]` marks a compile-time parameter, and `ConstExpr(value)` an argument."""

    def __init__(self, kind: Any = None) -> None:
        self.kind = kind

    def __getitem__(self, kind: Any) -> "CompileTime":
        return CompileTime(kind)

    def __call__(self, value: Any) -> "Constant":
        return Constant(value)

    def unwrap(self, value: Any) -> Any:
        return Constant(value).value

    def __or__(self, other: object) -> "CompileTime":
        return CompileTime()


class Constant:
    """`ConstExpr(value)`: makes an argument compile-time whatever its parameter says."""

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, Constant) else value


if TYPE_CHECKING:
    # Inside the kernel, a `ConstExpr[int]` is an `int`.
    ConstExpr: TypeAlias = Annotated[T, "compile time"]
else:
    ConstExpr = CompileTime()
