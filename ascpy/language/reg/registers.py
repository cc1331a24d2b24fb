"""What a vector function holds its state in, and the options of its calls."""

from typing import Any, TypeAlias, overload

from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import DeclareOp, LoadOp, VarOp
from ascpy.language.builder import Builder, current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.intrinsic import Function, intrinsic
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, bounds_of, convert, is_number
from ascpy.language.tensors import UbAddress
from ascpy.language.traced import Traced, call, declare, plain


def reg_intrinsic(function: Function) -> Function:
    return intrinsic(function, "reg_")


def _register_type(dtype: DataType) -> types.RegisterType:
    if require_dtype(dtype).bits == 1:
        raise refusal("a RegTensor cannot hold uint1", "load the bits into a MaskReg")
    return types.RegisterType.of(require_dtype(dtype).name)


class RegTensor(Traced):
    """A 256-byte vector register."""

    merge_fix = "make one register beforehand, and write to it on each path, as reg.move does"

    def __init__(self, dtype: DataType) -> None:
        self.ssa = current().add(DeclareOp, (), _register_type(dtype)).result

    @property
    def dtype(self) -> DataType:
        """The dtype of its lanes."""
        return DataType(types.dtype_of(self.ssa))


class _RegisterView(RegTensor):
    """Spelt anew at each use, because a named C++ value would be a copy of the register."""

    def __init__(self, register: RegTensor, dtype: DataType) -> None:
        self.ssa, self._kind = register.ssa, _register_type(dtype)

    @property
    def dtype(self) -> DataType:
        return DataType(self._kind.dtype)

    def operand(self, builder: Builder) -> SSAValue:
        viewed: SSAValue = call("reg_view", RegTensor.of(self.ssa), self.dtype, result=self._kind)
        return viewed


class MaskReg(Traced):
    """A mask register: one bit for each byte of a vector register."""

    merge_fix = "choose the count or the condition at run time, and make one mask from that"

    def __init__(self) -> None:
        self.ssa = declare("MaskReg")


class AddrReg(Traced):
    """An offset that the hardware steps with the loop counters; see `create_addr_reg`."""


class UnalignRegForLoad(Traced):
    """Holds the block that the next `load_unalign` starts in."""

    def __init__(self) -> None:
        self.ssa = declare("UnalignRegForLoad")


class UnalignRegForStore(Traced):
    """Holds the bytes that `store_unalign` has not yet written."""

    def __init__(self) -> None:
        self.ssa = declare("UnalignRegForStore")


def _variable(initial: SSAValue) -> SSAValue:
    return current().add(VarOp, [initial], types.PlaceType.of(initial.type)).result


class Counter(Traced):
    """The elements still to do. Each `update_mask` takes one register's worth off it."""

    def __init__(self, count: Integer) -> None:
        count = plain(count)
        if not is_number(count) or bounds_of(count) is None:
            raise refusal(
                f"a count must be an integer, not {count!r}", "divide with // instead of /"
            )
        self.ssa = _variable(convert(count, "uint32").ssa)


class Cursor(Traced):
    """A UB address that the loads and stores with a stride or a count move on."""

    def __init__(self, address: UbAddress) -> None:
        if not isinstance(address, UbAddress):
            raise refusal(
                f"a Cursor starts at a UB address, not at {address!r}",
                "make it inside the vector function, from one of its LocalTensor arguments",
            )
        self.ssa = _variable(address.operand(current()))
        self.dtype = address.dtype

    def operand(self, builder: Builder) -> SSAValue:
        pointer = types.UbPointerType.of(self.dtype.name)
        return builder.add(LoadOp, [builder.use(self.ssa)], pointer).result


# Wherever a UB address will do, so will a cursor, which stays where it is.
Address: TypeAlias = UbAddress | Cursor


@overload
def view(value: RegTensor, dtype: DataType) -> RegTensor: ...
@overload
def view(value: UbAddress, dtype: DataType) -> UbAddress: ...
def view(value: Any, dtype: DataType) -> Any:
    """The same register, or the same UB address, as another dtype. It costs no instruction."""
    dtype = require_dtype(dtype)
    if isinstance(value, RegTensor):
        own = RegTensor.of(value.ssa)
        return own if own.dtype == dtype else _RegisterView(own, dtype)
    if not isinstance(value, UbAddress):
        raise refusal(
            f"only a RegTensor or a UB address has a view, not {value!r}",
            "outside a vector function, use LocalTensor.reinterpret_cast",
        )
    if value.dtype == dtype:
        return value
    pointer = types.UbPointerType.of(dtype.name)
    return UbAddress.of(call("reg_view_address", value, dtype, result=pointer))


def lanes(dtype: DataType) -> int:
    """The elements of `dtype` in one register."""
    return 2048 // require_dtype(dtype).bits
