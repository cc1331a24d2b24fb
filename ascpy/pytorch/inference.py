"""Runs an operator's own shape function as plain Python, on sizes that may be symbolic."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from ascpy.language.dtypes import DataType
from ascpy.operator import arrays
from ascpy.operator.definition import Operator
from ascpy.operator.host_library import require_shape
from ascpy.operator.host_values import MAX_SIZE


def is_known(truth: Any) -> bool:
    """Whether it holds for every size. Asking adds no guard."""
    if isinstance(truth, bool):
        return truth
    # Whatever made a symbol has loaded this. An import would make every program wait for SymPy.
    return torch.fx.experimental.symbolic_shapes.statically_known_true(truth)


def _arithmetic(combine: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: sized(combine(self.symbol, unwrapped(other)))


def _check(compare: Callable[[Any, Any], Any]) -> Any:
    def holds(self: "Size", other: Any) -> bool:
        truth = compare(self.symbol, unwrapped(other))
        if isinstance(truth, bool):
            return truth
        if truth.node.has_hint():
            return bool(truth.node.hint)
        return not is_known(torch.sym_not(truth))

    return holds


class Size:
    """A symbolic size, whose comparisons are checks and must not choose the output's shape.

    A check is made on the example's value, and passes if the size depends on data. It adds no
    guard to the graph, since the real operator checks every call.
    """

    def __init__(self, symbol: torch.SymInt) -> None:
        self.symbol = symbol

    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __rfloordiv__ = _arithmetic(lambda divisor, dividend: dividend // divisor)
    __eq__ = _check(operator.eq)
    __lt__, __le__ = _check(operator.lt), _check(operator.le)
    __gt__, __ge__ = _check(operator.gt), _check(operator.ge)

    def __repr__(self) -> str:
        return str(self.symbol.node.hint if self.symbol.node.has_hint() else self.symbol)


def sized(value: Any) -> Any:
    return Size(value) if isinstance(value, torch.SymInt) else value


def unwrapped(value: Any) -> Any:
    return value.symbol if isinstance(value, Size) else value


class Dims(tuple[Any, ...]):
    """Stands for `asc.Shape`."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Dims(found) if isinstance(index, slice) else found

    def __repr__(self) -> str:
        return repr(list(self))


class Described(NamedTuple):
    """Stands for `asc.TensorInfo`."""

    shape: Dims
    dtype: Any

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)


def described(name: str, tensor: torch.Tensor | None, src: DataType | None = None) -> Any:
    """`src` is the dtype whose bits the tensor holds."""
    if tensor is None:
        return None
    sample = torch.empty(0, dtype=tensor.dtype, device="cpu")
    dtype = arrays.spec_of(name, sample if src is None else arrays.Raw(sample, src)).dtype
    return Described(Dims(map(sized, tensor.shape)), dtype)


def infer(op: Operator, inputs: Mapping[str, Any], **attrs: Any) -> tuple[list[Any], torch.dtype]:
    """The shape and dtype of its one output. Raises what a real call would."""
    given = {name: each for name, each in inputs.items() if each is not None}
    dtypes = {name: each.dtype for name, each in given.items()}
    dtypes |= {each.name: attrs[each.dtype_from].name for each in op.outputs if each.dtype_from}
    row = op.combination(dtypes)
    for name, each in given.items():
        require_shape(name, each.shape)
    offered = {**inputs, **{name: sized(value) for name, value in attrs.items()}}
    offered |= {name: each._replace(dtype=DataType(each.dtype)) for name, each in given.items()}
    assert not isinstance(op.shape, str)
    try:
        shape = op.shape.source.function(*(offered[name] for name in op.shape.signature.parameters))
    except AssertionError as refusal:
        raise ValueError(f"{op.name}: {refusal}") from None
    return list(shape), getattr(torch, arrays.torch_name(row[-1]))


def output(op: Operator, args: Sequence[Any], shape: list[Any], dtype: torch.dtype) -> torch.Tensor:
    """It is on the CPU only if every tensor is, so an output with no data cannot pass for real."""
    like = min((each for each in args if isinstance(each, torch.Tensor)), key=lambda t: t.is_cpu)
    require_shape(op.outputs[0].name, shape)
    if not math.prod(shape) <= MAX_SIZE:
        raise ValueError(f"{op.name}: shape {shape} is too large: the limit is 2^59 elements")
    return like.new_empty([unwrapped(each) for each in shape], dtype=dtype)
