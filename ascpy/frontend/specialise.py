"""Turns the arguments of a launch or a compile into the parameters of one C++ kernel."""

import inspect
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ascpy.analysis.examples import example_of
from ascpy.dialects.asc import types
from ascpy.dialects.dtypes import ELEMENTS, NUMBERS
from ascpy.dialects.enums import AscEnum
from ascpy.dialects.target import MAX_DIMENSIONS
from ascpy.frontend.parameters import Parameter
from ascpy.language.constexpr import Constant
from ascpy.language.dtypes import DataType, as_dtype
from ascpy.language.structs import PYTHON_DTYPES, Struct, checked_number, pack_number
from ascpy.language.traced import plain
from ascpy.runtime.jit import Mock, MockTensor, MockValue
from ascpy.runtime.strides import layout_of

# What a `ConstExpr[kind]` takes.
_CONSTANT_KINDS = {int: int | AscEnum, bool: int, float: int | float, str: str}


class TensorStandIn(MockTensor):
    """What a Tensor is compiled for: its rank, and if they are known its lengths and strides."""

    def __init__(self, dtype: DataType, rank: int | None, layout: tuple[int, ...] = ()) -> None:
        super().__init__(dtype)
        self.rank, self.layout = rank, layout


class Argument(NamedTuple):
    """A run-time parameter. `value` is what a launch passes, or None for a compile."""

    name: str
    type: types.AscType
    value: Any
    struct: Any = None
    tensor: "TensorStandIn | None" = None


class Specialisation(NamedTuple):
    bound: inspect.BoundArguments
    arguments: list[Argument]
    # The options of `@jit` that this call overrides.
    options: Mapping[str, Any] = {}
    # Whether an argument is a mock, so that there is nothing to run on.
    is_mocked: bool = False
    # Of a launch, if they can all meet at a barrier.
    cores: int | None = None

    @property
    def tensors(self) -> dict[int, TensorStandIn]:
        """By the position of each in C++, where its lengths and strides follow it."""
        found, position = {}, 0
        for argument in self.arguments:
            if argument.tensor is not None:
                found[position] = argument.tensor
                position += 2 * (argument.tensor.rank or 0)
            position += 1
        return found

    @property
    def example(self) -> dict[int, int]:
        layouts = {position: tensor.layout for position, tensor in self.tensors.items()}
        return example_of(layouts, self.cores)

    @property
    def constants(self) -> dict[str, Any]:
        run_time = {argument.name for argument in self.arguments}
        return {name: value for name, value in self.bound.arguments.items() if name not in run_time}

    @property
    def stand_ins(self) -> inspect.BoundArguments:
        """Arguments that give the same specialisation, and hold no array."""
        found: dict[str, Any] = {name: Constant(v) for name, v in self.bound.arguments.items()}
        for argument in self.arguments:
            kind: Any = argument.type
            mock = MockTensor if type(kind) is types.GmPointerType else MockValue
            found[argument.name] = argument.struct or argument.tensor or mock(DataType(kind.dtype))
        declared = self.bound.signature.parameters.values()
        bare = inspect.Signature([inspect.Parameter(each.name, each.kind) for each in declared])
        return inspect.BoundArguments(bare, found)


def specialise(
    kernel: str, bound: inspect.BoundArguments, parameters: dict[str, Parameter], launch: bool
) -> Specialisation:
    """Raises TypeError or ValueError, naming the argument."""
    arguments = []
    mocks = [name for name, value in bound.arguments.items() if isinstance(value, Mock)]
    for name, value in bound.arguments.items():
        parameter, title = parameters[name], f"argument {name!r} of {kernel}"
        if parameter.is_variadic:
            raise TypeError(
                f"{kernel} cannot be a kernel: give *{name} one parameter for each value, or, in "
                "a decorator, use functools.wraps"
            )
        if launch and mocks and _array_dtype(value):
            raise TypeError(
                f"{title} is a real array, but {mocks[0]!r} is a mock, on which nothing runs; "
                f"pass real arguments, or call {kernel}.compile(...)"
            )
        argument = _argument(parameter, title, value, launch)
        if argument is None:
            bound.arguments[name] = plain(value)
        else:
            arguments.append(argument)
    return Specialisation(bound, arguments, is_mocked=bool(mocks))


def _array_dtype(value: Any) -> str | None:
    is_array = hasattr(value, "dtype") and hasattr(value, "shape") and not _is_numpy_scalar(value)
    if not is_array or isinstance(value, type):
        return None
    return str(getattr(value.dtype, "name", value.dtype)).removeprefix("torch.")


def _is_numpy_scalar(value: Any) -> bool:
    return as_dtype(type(value)) is not None


def _role(parameter: Parameter, value: Any, launch: bool) -> str:
    if isinstance(value, Constant) or value is None:
        return "constant"
    if parameter.role:
        return parameter.role
    if isinstance(value, Mock):
        return "address" if isinstance(value, MockTensor) else "number"
    if isinstance(value, Struct) or (isinstance(value, type) and issubclass(value, Struct)):
        return "struct"
    if _array_dtype(value) or (not launch and not isinstance(value, str) and as_dtype(value)):
        return "address"
    is_number = type(value) in PYTHON_DTYPES or _is_numpy_scalar(value)
    return "number" if is_number else "constant"


def _argument(parameter: Parameter, title: str, value: Any, launch: bool) -> Argument | None:
    role = _role(parameter, value, launch)
    if role == "tensor":
        return _tensor(parameter, title, value, launch)
    if isinstance(value, Mock) and role == ("address" if type(value) is MockTensor else "number"):
        value, launch = value.dtype, False
    if value is None and parameter.role not in ("", "constant") and not parameter.is_optional:
        raise TypeError(f"{title} is None; to allow that, annotate it `... | None`")
    if role == "address":
        dtype = _element(parameter, title, value, launch)
        return Argument(parameter.name, types.GmPointerType.of(dtype), value)
    if role == "number":
        return _number(parameter, title, value, launch)
    if role == "struct":
        kind = value if isinstance(value, type) and not launch else type(value)
        wanted = parameter.annotation if parameter.role else Struct
        if not issubclass(kind, wanted):
            raise TypeError(f"{title} must be a {wanted.__name__}, not {kind.__name__}")
        data = bytes(value) if launch else None
        return Argument(parameter.name, types.PlaceType.of(kind._type), data, kind)
    declared: Any = getattr(parameter.annotation, "kind", None)
    allowed: Any = _CONSTANT_KINDS.get(declared, object)
    if not isinstance(plain(value), allowed) and value is not None:
        raise TypeError(f"{title} must be {declared.__name__}, not {type(value).__name__}")
    return None


def _tensor(parameter: Parameter, title: str, value: Any, launch: bool) -> Argument:
    if isinstance(value, list | tuple):
        raise TypeError(f"{title} must be one array; a list of arrays needs asc.GlobalAddress")
    is_mock = isinstance(value, Mock)
    dtype = _element(parameter, title, value.dtype if is_mock else value, launch and not is_mock)
    rank, layout = (
        getattr(value, "rank", None),
        value.layout if type(value) is TensorStandIn else (),
    )
    if not is_mock and _array_dtype(value):
        rank, layout = len(value.shape), layout_of(parameter.name, value)
    wanted = rank if parameter.rank is None else parameter.rank
    if wanted is None:
        raise TypeError(
            f"{title} has no rank; pass an array, or annotate it asc.Tensor[dtype, rank]"
        )
    if rank not in (None, wanted) or wanted > MAX_DIMENSIONS:
        limit = f"at most {MAX_DIMENSIONS}" if wanted > MAX_DIMENSIONS else wanted
        raise TypeError(f"{title} must have {limit} dimensions, not {rank}")
    tensor = TensorStandIn(DataType(dtype), wanted, layout)
    return Argument(parameter.name, types.GmPointerType.of(dtype), value, tensor=tensor)


def _element(parameter: Parameter, title: str, value: Any, launch: bool) -> str:
    if isinstance(value, list | tuple) and value:
        # A list of tensors. An address of bytes stands for members of any dtypes.
        if parameter.element == "uint8":
            return "uint8"
        dtypes = {_element(parameter, f"a member of {title}", each, launch) for each in value}
        return dtypes.pop() if len(dtypes) == 1 else "uint8"
    named = None if launch else as_dtype(value)
    dtype = named.name if named else _array_dtype(value)
    if dtype is None:
        wanted = "a NumPy array or a torch tensor" if launch else "an array or a dtype"
        raise TypeError(f"{title} must be {wanted}, not {type(value).__name__}")
    if dtype not in ELEMENTS:
        raise TypeError(f"{title} has dtype {dtype}, which the device lacks")
    if named is None and ELEMENTS[dtype].bits < 8:
        raise TypeError(
            f"{title} holds one {dtype} a byte; pack two a byte, and pass that as uint8"
        )
    wanted = parameter.element or dtype
    if wanted != dtype and (named or dtype != _RAW_BITS.get(wanted)):
        raise TypeError(f"{title} must have dtype {wanted}, not {dtype}")
    return wanted


# Types that NumPy cannot hold as the device does travel as their bits.
_RAW_BITS = {
    **dict.fromkeys(["hifloat8", "int4", "uint1", "float4_e2m1fn", "float4_e1m2"], "uint8"),
    "complex32": "uint32",
}


def _number(parameter: Parameter, title: str, value: Any, launch: bool) -> Argument:
    own = as_dtype(type(value))
    if not launch and own is None and not isinstance(value, str):
        # A type in place of a value.
        is_python_type = isinstance(value, type) and value in PYTHON_DTYPES
        if named := as_dtype(PYTHON_DTYPES[value] if is_python_type else value):
            dtype = named.name if named.name == parameter.dtype else _computable(named)
            return Argument(parameter.name, types.ScalarType.of(dtype), None)
    dtype = parameter.dtype or (_computable(own) if own else PYTHON_DTYPES[type(value)])
    if dtype not in NUMBERS:
        raise TypeError(f"{title} is a {dtype}, which the scalar unit cannot compute with")
    if (
        own is not None
        and own.name in NUMBERS
        and isinstance(parameter.annotation, type)
        and parameter.annotation in (int, float)
    ):
        # A NumPy scalar keeps its dtype, if that is of the kind asked for.
        dtype = _computable(own) if own.is_float() == (parameter.annotation is float) else dtype
    data = pack_number(checked_number(title, value, dtype), dtype)
    return Argument(parameter.name, types.ScalarType.of(dtype), data)


def _computable(dtype: DataType) -> str:
    """The device has no double arithmetic, so NumPy's float64 goes the way of Python's float."""
    return "float32" if dtype.name == "float64" else dtype.name


_PYTHON_NUMBERS = {"int64": (int, "<q"), "int32": (int, "<i"), "float32": (float, "<f")}


def number_packer(kernel: str, dtype: str) -> Callable[[str, Any], bytes]:
    """From an argument's name and value to its bytes, with a short way for the usual ones."""
    kind, code = _PYTHON_NUMBERS.get(dtype, (None, ""))
    pack = struct.Struct(code).pack

    def packed(name: str, value: Any) -> bytes:
        if type(value) is kind:
            try:
                return pack(value)
            except (struct.error, OverflowError):
                pass
        return pack_number(checked_number(f"argument {name!r} of {kernel}", value, dtype), dtype)

    return packed
