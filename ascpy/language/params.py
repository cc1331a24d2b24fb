"""The parameter structs of Ascend C. They are immutable, and may be made outside a kernel."""

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.language.builder import Builder, current, tracing
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Number
from ascpy.language.traced import Traced, call


class Record(Traced):
    storable = _is_value = True
    _row: ClassVar[str]
    _fields: dict[str, Any] = {}  # noqa: RUF012

    def _make(self, fields: dict[str, Any], *template: Any) -> None:
        fields = {name: value for name, value in fields.items() if name != "self"}
        kind = types.RecordType.of(type(self).__name__, *template)
        self.__dict__.update(_fields=fields, _type=kind)
        if tracing():
            self.__dict__["ssa"] = self.operand(current())

    def _arguments(self) -> list[Any]:
        return list(self._fields.values())

    def operand(self, builder: Builder) -> SSAValue:
        if self._fields and not ("ssa" in self.__dict__ and builder.sees(self.ssa)):
            made: SSAValue = call(self._row, *self._arguments(), result=self._type)
            return made
        return super().operand(builder)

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


class BinaryRepeatParams(Record):
    """Start-to-start strides in 32-byte blocks, between blocks and between repeats."""

    _row = "binary_repeat_params"

    def __init__(
        self,
        dst_blk_stride: Integer = 1,
        src0_blk_stride: Integer = 1,
        src1_blk_stride: Integer = 1,
        dst_rep_stride: Integer = 8,
        src0_rep_stride: Integer = 8,
        src1_rep_stride: Integer = 8,
    ) -> None:
        self._make(locals())


class UnaryRepeatParams(Record):
    """Start-to-start strides in 32-byte blocks, between blocks and between repeats."""

    _row = "unary_repeat_params"

    def __init__(
        self,
        dst_blk_stride: Integer = 1,
        src_blk_stride: Integer = 1,
        dst_rep_stride: Integer = 8,
        src_rep_stride: Integer = 8,
    ) -> None:
        self._make(locals())


class DataCopyParams(Record):
    """`block_count` rows; the strides are the gaps between them.

    For `data_copy` all are in 32-byte blocks. `data_copy_pad` counts as `DataCopyExtParams` does.
    """

    _row = "data_copy_params"

    def __init__(
        self,
        block_count: Integer = 1,
        block_len: Integer = 0,
        src_stride: Integer = 0,
        dst_stride: Integer = 0,
    ) -> None:
        self._make(locals())


class DataCopyExtParams(Record):
    """`block_count` rows of `block_len` bytes. Gaps are bytes in GM and 32-byte blocks in UB."""

    _row = "data_copy_ext_params"

    def __init__(
        self,
        block_count: Integer = 1,
        block_len: Integer = 0,
        src_stride: Integer = 0,
        dst_stride: Integer = 0,
        rsv: Integer = 0,
    ) -> None:
        self._make(locals())


class DataCopyPadParams(Record):
    """Elements added either side of each loaded row; `padding_value` is raw bits."""

    _row = "data_copy_pad_params"

    def __init__(
        self,
        is_pad: Integer = False,
        left_padding: Integer = 0,
        right_padding: Integer = 0,
        padding_value: Integer = 0,
    ) -> None:
        self._make(locals())


class DataCopyPadExtParams(Record):
    """Elements added either side of each loaded row, at most 32 bytes a side."""

    _row = "data_copy_pad_ext_params"

    def __init__(
        self,
        dtype: DataType,
        is_pad: Integer = False,
        left_padding: Integer = 0,
        right_padding: Integer = 0,
        padding_value: Number = 0,
    ) -> None:
        self._make(locals(), require_dtype(dtype).name)


class NdDmaParams(Record):
    """A load of up to five dimensions, innermost first.

    Strides are start-to-start, in elements; a source stride of 0 broadcasts.
    """

    _row = "nd_dma_params"

    def __init__(
        self,
        dtype: DataType,
        src_strides: Sequence[Integer],
        dst_strides: Sequence[Integer],
        sizes: Sequence[Integer],
        left_padding: Sequence[Integer] | None = None,
        right_padding: Sequence[Integer] | None = None,
        constant_value: Number = 0,
    ) -> None:
        paddings = [side for side in (left_padding, right_padding) if side is not None]
        for given in (src_strides, dst_strides, sizes, *paddings):
            if not hasattr(given, "__len__"):
                raise refusal(
                    f"asc.NdDmaParams takes lists, not {given!r}",
                    "give one entry for each dimension, as in [1] for a single one",
                )
        none = (0,) * len(sizes)
        lists = {
            "src_strides": tuple(src_strides),
            "dst_strides": tuple(dst_strides),
            "sizes": tuple(sizes),
            "left_padding": none if left_padding is None else tuple(left_padding),
            "right_padding": none if right_padding is None else tuple(right_padding),
        }
        if not 1 <= len(sizes) <= 5 or any(len(items) != len(sizes) for items in lists.values()):
            raise refusal(
                "NDDMA takes one to five dimensions",
                "give each list one entry for each dimension, and loop over any further ones",
            )
        fields = {"dtype": dtype, **lists, "constant_value": constant_value}
        self._make(fields, require_dtype(dtype).name, len(sizes))


MultiCopyParams = NdDmaParams
