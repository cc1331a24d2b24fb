"""The parameter structs of Ascend C. They are immutable, and may be made outside a kernel."""

from collections.abc import Sequence
from inspect import Parameter, Signature, get_annotations
from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform

from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.language.builder import Builder, current, tracing
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Number
from ascpy.language.traced import Traced, call


def untyped(signature: Signature) -> Signature:
    """As a message shows it."""
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    return Signature([each.replace(annotation=each.empty) for each in parameters])


@dataclass_transform(eq_default=False, frozen_default=True)
class Record(Traced):
    """A subclass annotates its fields as a dataclass does, and names the row that makes it."""

    storable = _is_value = True
    __signature__: ClassVar[Signature]
    _row: ClassVar[str]
    _type: types.RecordType
    # Empty for one that a variable holds, whose fields only the device knows.
    _fields: dict[str, Any] = {}  # noqa: RUF012

    def __init_subclass__(cls, row: str = "") -> None:
        if not row:
            return
        parameters = []
        for name, kind in get_annotations(cls).items():
            default = vars(cls).get(name, Parameter.empty)
            if name in vars(cls):
                delattr(cls, name)
            parameters.append(
                Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=kind)
            )
        cls._row, cls.__signature__ = row, Signature(parameters)

    def __init__(self, *args: Any, **keywords: Any) -> None:
        name = type(self).__name__
        try:
            bound = self.__signature__.bind(*args, **keywords)
        except TypeError as error:
            title = INTRINSICS[self._row].title
            fix = f"call it as {title}{untyped(self.__signature__)}"
            raise refusal(f"{title}: {error}", fix) from None
        bound.apply_defaults()
        vars(self)["_fields"] = self._checked(bound.arguments)
        vars(self)["_type"] = types.RecordType.of(name, *self._template())
        if tracing():
            vars(self)["ssa"] = self.operand(current())

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields

    def _template(self) -> list[Any]:
        """The template arguments of its C++ type."""
        return [require_dtype(self._fields["dtype"]).name] if "dtype" in self._fields else []

    def _arguments(self) -> list[Any]:
        return list(self._fields.values())

    def operand(self, builder: Builder) -> SSAValue:
        if self._fields and not ("ssa" in self.__dict__ and builder.sees(self.ssa)):
            made: SSAValue = call(self._row, *self._arguments(), result=self._type)
            return made
        return super().operand(builder)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self._fields:
                return self._fields[name]
            raise AttributeError(f"{type(self).__name__} has no field {name!r} that is known here")

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self).__name__
        raise refusal(f"a {kind} cannot be changed", f"make a new one: {kind}(..., {name}=...)")

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields.items())
        return f"{type(self).__name__}({fields})"


class BinaryRepeatParams(Record, row="binary_repeat_params"):
    """Start-to-start strides in 32-byte blocks, between blocks and between repeats."""

    dst_blk_stride: Integer = 1
    src0_blk_stride: Integer = 1
    src1_blk_stride: Integer = 1
    dst_rep_stride: Integer = 8
    src0_rep_stride: Integer = 8
    src1_rep_stride: Integer = 8


class UnaryRepeatParams(Record, row="unary_repeat_params"):
    """Start-to-start strides in 32-byte blocks, between blocks and between repeats."""

    dst_blk_stride: Integer = 1
    src_blk_stride: Integer = 1
    dst_rep_stride: Integer = 8
    src_rep_stride: Integer = 8


class DataCopyParams(Record, row="data_copy_params"):
    """`block_count` rows; the strides are the gaps between them.

    For `data_copy` all are in 32-byte blocks. `data_copy_pad` counts as `DataCopyExtParams` does.
    """

    block_count: Integer = 1
    block_len: Integer = 0
    src_stride: Integer = 0
    dst_stride: Integer = 0


class DataCopyExtParams(Record, row="data_copy_ext_params"):
    """`block_count` rows of `block_len` bytes. Gaps are bytes in GM and 32-byte blocks in UB."""

    block_count: Integer = 1
    block_len: Integer = 0
    src_stride: Integer = 0
    dst_stride: Integer = 0
    rsv: Integer = 0


class DataCopyPadParams(Record, row="data_copy_pad_params"):
    """Elements added either side of each loaded row; `padding_value` is raw bits."""

    is_pad: Integer = False
    left_padding: Integer = 0
    right_padding: Integer = 0
    padding_value: Integer = 0


class DataCopyPadExtParams(Record, row="data_copy_pad_ext_params"):
    """Elements added either side of each loaded row, at most 32 bytes a side."""

    dtype: DataType
    is_pad: Integer = False
    left_padding: Integer = 0
    right_padding: Integer = 0
    padding_value: Number = 0


class NdDmaParams(Record, row="nd_dma_params"):
    """A load of up to five dimensions, innermost first.

    Strides are start-to-start, in elements; a source stride of 0 broadcasts.
    """

    dtype: DataType
    src_strides: Sequence[Integer]
    dst_strides: Sequence[Integer]
    sizes: Sequence[Integer]
    left_padding: Sequence[Integer] | None = None
    right_padding: Sequence[Integer] | None = None
    constant_value: Number = 0

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        lists = {name: fields[name] for name in ("src_strides", "dst_strides", "sizes")}
        paddings = ("left_padding", "right_padding")
        lists |= {side: fields[side] for side in paddings if fields[side] is not None}
        for given in lists.values():
            if not hasattr(given, "__len__"):
                raise refusal(
                    f"asc.NdDmaParams takes lists, not {given!r}",
                    "give one entry for each dimension, as in [1] for a single one",
                )
        rank = len(lists["sizes"])
        if not 1 <= rank <= 5 or any(len(items) != rank for items in lists.values()):
            raise refusal(
                "NDDMA takes one to five dimensions",
                "give each list one entry for each dimension, and loop over any further ones",
            )
        return fields | {name: tuple(lists.get(name, [0] * rank)) for name in (*lists, *paddings)}

    def _template(self) -> list[Any]:
        return [*super()._template(), len(self.sizes)]


MultiCopyParams = NdDmaParams
