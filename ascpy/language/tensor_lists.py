"""A list of tensors that is passed as one argument."""

from typing import Any

from ascpy.diagnostics import warn
from ascpy.dialects.asc import types
from ascpy.dialects.intrinsics import UNCHECKED
from ascpy.dialects.target import MAX_DIMENSIONS
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import here, refusal
from ascpy.language.named_dtypes import float32, uint64
from ascpy.language.places import Array, named_array
from ascpy.language.printing import run_time_assert
from ascpy.language.scalar import Integer, Scalar, is_number
from ascpy.language.tensors import GlobalAddress, GlobalTensor
from ascpy.language.traced import Traced, call, declare, plain, refuse_in_vector_function


def _require_listed(dtype: DataType, listed: set[str]) -> None:
    """Stops only a run that gets here, since a kernel may have a branch for each dtype."""
    if listed and dtype.name not in listed and "uint8" not in (dtype.name, *listed):
        run_time_assert(
            False,
            f"this reads a list of {min(listed)} as {dtype.name}: give the list's dtype, "
            "as in asc.TensorDesc(tensors.dtype)",
        )


class TensorDesc(Traced):
    """One tensor of a list, once `ListTensorDesc.get_desc` has filled it in.

    It has room for eight dimensions.
    """

    def __init__(self, dtype: DataType = float32) -> None:
        refuse_in_vector_function("a TensorDesc")
        self.dtype = require_dtype(dtype)
        self.ssa = declare("TensorDesc", self.dtype.name)
        # The dtypes of the lists that have filled it.
        self._listed: set[str] = set()
        self._depth = len(current().run_time_blocks)
        self.set_shape_addr(named_array("dims", uint64, MAX_DIMENSIONS))

    def set_shape_addr(self, shape_ptr: Array) -> None:
        """Has `get_desc` write the dimensions to an `asc.array` of uint64."""
        if is_number(plain(shape_ptr)):
            warn(
                "a number is no place for dimensions, so this TensorDesc keeps its own",
                "leave the call out, or pass asc.array(asc.uint64, rank)",
                here(),
            )
            return
        if not isinstance(shape_ptr, Array):
            raise refusal(
                f"{shape_ptr!r} is no place for dimensions", "pass asc.array(asc.uint64, rank)"
            )
        if len(current().run_time_blocks) > self._depth:
            raise refusal(
                "where a TensorDesc keeps its dimensions cannot be chosen at run time",
                "call set_shape_addr where the TensorDesc is made",
            )
        call("desc_set_shape_addr", self, shape_ptr)
        self._shape = shape_ptr

    def _get(self, name: str, result: types.AscType, *args: Any) -> Any:
        # The array must still be in scope.
        self._shape.operand(current())
        return call(f"desc_{name}", self, *args, result=result)

    def get_dim(self) -> Scalar:
        """How many dimensions it has; the same for every tensor of a list."""
        return Scalar.bounded(self._get("get_dim", types.UINT64), (0, UNCHECKED))

    def get_index(self) -> Scalar:
        """Its place in the list."""
        return Scalar.bounded(self._get("get_index", types.UINT64), (0, UNCHECKED))

    def get_shape(self, offset: Integer) -> Scalar:
        """The size of dimension `offset`, counted from 0."""
        return Scalar.bounded(self._get("get_shape", types.UINT64, offset), (0, 2**62))

    def get_data_ptr(self) -> GlobalAddress:
        """The address of its first element."""
        _require_listed(self.dtype, self._listed)
        return GlobalAddress.of(self._get("get_data_ptr", types.GmPointerType.of(self.dtype.name)))

    def get_data_obj(self) -> GlobalTensor:
        """It as a GlobalTensor, whose `get_size()` the device library gives in bytes."""
        _require_listed(self.dtype, self._listed)
        return GlobalTensor.of(self._get("get_data_obj", types.GlobalType.of(self.dtype.name)))


class ListTensorDesc(Traced):
    """Reads the list of tensors at `data`, an argument for which a launch passes a Python list.

    The list has 1 to 4,096 arrays. To copy from the argument itself is a fault, and so is a
    `ListTensorDesc` of an array. An operator cannot declare a list as an input.
    """

    def __init__(
        self,
        data: GlobalAddress | None = None,
        length: Integer = UNCHECKED,
        shape_size: Integer = UNCHECKED,
    ) -> None:
        refuse_in_vector_function("a ListTensorDesc")
        self.ssa = declare("ListTensorDesc")
        self._listed: set[str] = set()
        if data is not None:
            self.init(data, length, shape_size)

    def init(
        self, data: GlobalAddress, length: Integer = UNCHECKED, shape_size: Integer = UNCHECKED
    ) -> None:
        """Points it at a list. Given both its bytes and its count, the CPU model checks them."""
        expected = [plain(length), plain(shape_size)]
        is_unchecked = all(type(value) is int and value == UNCHECKED for value in expected)
        call("list_init", self, data, *([] if is_unchecked else expected))
        self._listed.add(data.dtype.name)

    def get_desc(self, desc: TensorDesc, index: Integer) -> None:
        """Fills `desc` with the address and the shape of tensor `index`."""
        if not isinstance(desc, TensorDesc):
            raise refusal(f"{desc!r} is not a TensorDesc", "call it as get_desc(desc, index)")
        call("list_get_desc", self, desc, index, desc._shape)
        desc._listed |= self._listed

    def get_data_ptr(self, index: Integer, dtype: DataType) -> GlobalAddress:
        """The address of tensor `index`."""
        kind = types.GmPointerType.of(require_dtype(dtype).name)
        _require_listed(dtype, self._listed)
        return GlobalAddress.of(call("list_get_data_ptr", self, index, dtype, result=kind))

    def get_size(self) -> Scalar:
        """How many tensors it holds."""
        return Scalar.of(call("list_get_size", self, result=types.ScalarType.of("uint32")))
