"""What shape and tiling functions compute with: tensors' shapes and dtypes, and the launch."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import add
from typing import Any, ClassVar, NoReturn

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_result_def, prop_def, traits_def, var_operand_def
from xdsl.traits import Pure

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.intrinsics.traits import Output, Prints
from ascpy.dialects.target import MAX_CORES
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar, bounds_of, convert, is_number, logical_not
from ascpy.language.structs import Struct
from ascpy.language.traced import AnyShape, Traced, plain
from ascpy.operator.cann_types import dtype_name

MAX_RANK = 8
# The most elements that a tensor may have, which leaves room to count their bytes.
MAX_SIZE = 2**59
# The bounds of what a tiling function is told about the device.
LIMITS = {"cores": (1, MAX_CORES), "ub_size": (1, 2**31 - 1)}
# In a message, says that the next field is the rank of a shape that is to be printed whole.
SHAPE_MARK = "\ue001"
FIELD = re.compile(f"%%|{SHAPE_MARK}?%l?[duxf]")
# The only calls that host code can make.
PRINTS_TEXT, ASSERTS = Prints(Output.TEXT), Prints(Output.ASSERTION)

# The records of the host's support header. None of them can be changed once it is made.
TENSOR, SHAPE, SHAPES, DTYPE, LAUNCH = RECORDS = tuple(
    map(types.RecordType.of, ("Tensor", "Shape", "Shapes", "DType", "Launch"))
)


@irdl_op_definition
class HostOp(AscOp):
    """An expression of host C++: one of the forms that host_emit.py has, around a `symbol`."""

    name = "asc.host"
    form = prop_def(StringAttr)
    symbol = prop_def(StringAttr)
    # The least and the greatest value of an integer, where they are known.
    bounds = prop_def(ArrayAttr[IntAttr])
    args = var_operand_def()
    result = opt_result_def()

    traits = traits_def(Pure())


def host_value(
    form: str, symbol: str, kind: Attribute, *operands: Traced, bounds: tuple[int, ...] = ()
) -> SSAValue:
    builder = current()
    if builder.kind != ("host" if builder.operator is None else "kernel"):
        raise refusal(
            "this exists only in an operator's shape and tiling functions",
            "pass what the kernel needs in its tiling data",
        )
    inputs = [each.operand(builder) for each in operands]
    return builder.add(HostOp, inputs, kind, form=form, symbol=symbol, bounds=bounds).results[0]


def is_evaluation(test: SSAValue) -> bool:
    return type(op := test.owner) is HostOp and op.form.data == "evaluated"


def _count(form: str, symbol: str, bounds: tuple[int, int], *operands: Traced) -> Scalar:
    return Scalar.bounded(host_value(form, symbol, types.INT64, *operands, bounds=bounds), bounds)


def _test(form: str, symbol: str, *operands: Traced) -> Scalar:
    return Scalar.of(host_value(form, symbol, types.BOOL, *operands))


def _integer(value: Any, title: str) -> Scalar:
    value = plain(value)
    if not is_number(value) or bounds_of(value) is None:
        raise refusal(f"{title} must be an integer, not {value!r}", "divide with // instead of /")
    return convert(value, "int64")


class _Record(Traced):
    storable = _is_value = True

    def __setattr__(self, name: str, value: Any) -> None:
        raise refusal(f"a {type(self).__name__} cannot be changed", "make a new one, and return it")

    def __bool__(self) -> NoReturn:
        raise refusal(
            f"a {type(self).__name__} is neither true nor false",
            "test `x is not None` for an optional input, or `x.rank > 0`",
        )

    def __ne__(self, other: object) -> Any:
        return logical_not(self == other)


class Shape(_Record, AnyShape):
    """A tuple of at most 8 integers, whose length is known only at run time."""

    # A dimension that the caller of the operator gives.
    UNKNOWN: ClassVar[int] = -1
    # Whether it is all or part of a tensor's, and so has no negative dimension.
    _is_real = False

    def __init__(self, dims: "Sequence[Integer] | Shape" = ()) -> None:
        if isinstance(dims, Shape):
            vars(self).update(vars(dims))
            return
        if not isinstance(dims, tuple | list) or len(dims) > MAX_RANK:
            raise refusal(
                f"a shape has 0 to {MAX_RANK} integers, and this is {dims!r}",
                "give a tuple such as (n,), or join shapes with +",
            )
        items = [_integer(dim, "a dimension") for dim in dims]
        vars(self)["ssa"] = host_value("braces", "Shape", SHAPE, *items)

    @classmethod
    def _made(cls, form: str, symbol: str, is_real: bool, *operands: Traced) -> "Shape":
        made = cls.of(host_value(form, symbol, SHAPE, *operands))
        vars(made)["_is_real"] = is_real
        return made

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> "Shape":
        """What a tuple display such as `(*x.shape[:-1], n)` gives."""
        runs = groupby(parts, lambda part: isinstance(part, Shape))
        shapes = [each for is_shape, run in runs for each in (run if is_shape else [Shape([*run])])]
        return reduce(add, shapes)

    @property
    def rank(self) -> Scalar:
        """The number of dimensions."""
        return _count("member", "rank", (0, MAX_RANK), self)

    @property
    def size(self) -> Scalar:
        """The product of the dimensions."""
        return _count("method", "Size", (0, MAX_SIZE), self)

    def __getitem__(self, index: "Integer | slice") -> Any:
        if not isinstance(index, slice):
            limits = (0, MAX_SIZE) if self._is_real else INT_RANGES["int64"]
            return _count("item", "", limits, self, _integer(index, "an index"))
        if index.step is not None:
            raise refusal("a slice of a shape has no step", "build it in a loop with `+= (n,)`")
        ends = [0 if index.start is None else index.start]
        ends += [] if index.stop is None else [index.stop]
        bounds = [_integer(end, "a slice's bound") for end in ends]
        return self._made("method", "Slice", self._is_real, self, *bounds)

    def __add__(self, other: "Sequence[Integer] | Shape") -> "Shape":
        return self._made("infix", "+", False, self, Shape(other))

    def __radd__(self, other: Sequence[Integer]) -> "Shape":
        return Shape(other) + self

    def __eq__(self, other: Any) -> Any:
        return _test("infix", "==", self, Shape(other))

    def __len__(self) -> NoReturn:
        raise refusal("a shape's length is known only at run time", "write `shape.rank`")

    def __iter__(self) -> NoReturn:
        raise refusal(
            "a shape's length is known only at run time",
            "index it, as in `for i in range(shape.rank)`; `shape.size` is its product",
        )

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise refusal("a shape cannot be changed", "write `shape[:i] + (n,) + shape[i + 1:]`")

    def __format__(self, spec: str) -> str:
        return f"{SHAPE_MARK}{self.rank}"

    def __str__(self) -> str:
        return format(self)


def returned_shapes(shapes: Sequence[Shape]) -> Traced:
    """The result of a shape function."""
    if len(shapes) == 1:
        return shapes[0]
    return Traced.of(host_value("array", "Shapes", SHAPES, *shapes))


def as_length(value: Scalar) -> Scalar:
    """The same number, which a kernel gets from the host and never works out itself."""
    return _count("same", "", (0, MAX_SIZE), value)


class RunTimeDtype(_Record):
    """A tensor's dtype in host code, where one function serves them all."""

    def __eq__(self, other: object) -> Any:
        if isinstance(other, RunTimeDtype):
            return _test("infix", "==", self, other)
        return _test("has_dtype", dtype_name(other), self)

    @property
    def bits(self) -> Scalar:
        return _count("function", "Bits", (1, 64), self)

    def sizeof(self) -> Scalar:
        return _count("function", "Bytes", (1, 8), self)

    def __hash__(self) -> NoReturn:
        raise refusal(
            "a dtype is known only at run time here",
            "compare it with ==, or give the operator `constants=` for a table by dtype",
        )

    def __format__(self, spec: str) -> str:
        return f"{SHAPE_MARK}{self.bits}"

    def __str__(self) -> str:
        return format(self)


class TensorInfo(_Record):
    """An input or output as host code sees it. An absent one `is None`, and has no elements."""

    storable = False
    _is_optional = False

    @classmethod
    def _optional(cls, ssa: SSAValue) -> "TensorInfo":
        made = cls.of(ssa)
        vars(made)["_is_optional"] = True
        return made

    @property
    def shape(self) -> Shape:
        """Its dimensions, outermost first."""
        return Shape._made("member", "shape", True, self)

    @property
    def rank(self) -> Scalar:
        """The number of dimensions."""
        return self.shape.rank

    @property
    def size(self) -> Scalar:
        """The number of elements."""
        return self.shape.size

    @property
    def dtype(self) -> RunTimeDtype:
        """A run-time value, which compares with dtypes."""
        return RunTimeDtype.of(host_value("member", "dtype", DTYPE, self))

    @property
    def bits(self) -> Scalar:
        """The bits of one element."""
        return self.dtype.bits

    @property
    def itemsize(self) -> Scalar:
        """The bytes of one element. A narrower dtype is rejected."""
        return self.dtype.sizeof()

    def is_none(self) -> Any:
        return self._is_optional and logical_not(self._is_present())

    def _is_present(self) -> Scalar:
        return _test("member", "present", self)


class Launch(_Record):
    """What a tiling function returns. `workspace` is in bytes."""

    def __init__(
        self, tiling: Struct, blocks: Integer, key: Integer = 0, workspace: Integer = 0
    ) -> None:
        if not isinstance(tiling, Struct) or not tiling._on_device:
            raise refusal(
                f"a Launch takes the tiling data first, not {tiling!r}",
                "make the kernel's asc.Struct in the tiling function, and pass that",
            )
        given = {"blocks": blocks, "key": key, "workspace": workspace}
        numbers = [_integer(value, name) for name, value in given.items()]
        vars(self)["ssa"] = host_value("braces", "Launch", LAUNCH, tiling, *numbers)
