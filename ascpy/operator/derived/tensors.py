"""An operator's inputs and allocations: dense tensors, whose rank may be left to run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import dtype_of
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tiles import shapes, windows
from ascpy.language.tiles.views import Tensor, dense_strides, view_of
from ascpy.language.tiles.windows import Window
from ascpy.language.traced import plain
from ascpy.operator.host_values import Shape, as_length
from ascpy.passes.tile.writing import named


@dataclass(eq=False)
class Memory:
    """An argument of the kernel. An allocation has no name until it is assigned or returned."""

    pointer: SSAValue
    name: str = ""
    is_input: bool = False
    # Of an allocation: how many elements it has.
    size: Any = None


class _NeedsRank:
    """Stands for what a tensor has only if its rank is a constant."""

    def __get__(self, tensor: "Dense", owner: type) -> NoReturn:
        tensor._note_asked()
        raise refusal(
            f"this needs the rank of {tensor._memory.name or 'a tensor'}, which varies",
            "reshape it first, as in `x.reshape(-1, x.shape[-1])`",
        )


class Dense(Tensor):
    """All of a `Memory`, in some shape. `_source_of_rank` is the input that decides its rank."""

    _memory: Memory
    _shape: Shape | tuple[Integer, ...]
    # The same, as the host has it.
    _whole_shape: Shape
    _source_of_rank: str
    _base = _view = _dims = _NeedsRank()

    @classmethod
    def shaped(cls, memory: Memory, shape: Shape | Sequence[Integer], source: str = "") -> "Dense":
        made = cls.__new__(cls)
        vars(made).update(_memory=memory, _shape=shape, _source_of_rank=source)
        vars(made)["_whole_shape"] = Shape(shape)
        if not isinstance(shape, Shape):
            dims = tuple(shape)
            base = view_of(memory.pointer, memory.name or "array", dims, dense_strides(dims))
            vars(made).update(_shape=dims, _base=base, _view=Window.over(dims), _dims=dims)
        return made

    def _note_asked(self) -> None:
        current().operator.asked.append(self._source_of_rank)

    def _take_name(self, name: str) -> None:
        if not self._memory.name:
            self._memory.name = name
            if "_base" in vars(self):
                vars(self)["_base"] = vars(self)["_base"]._replace(name=name)

    @property
    def storable(self) -> bool:  # type: ignore[override]
        return False

    @property
    def dtype(self) -> DataType:
        return DataType(dtype_of(self._memory.pointer))

    @property
    def shape(self) -> Any:
        self._note_asked()
        return self._shape

    @property
    def ndim(self) -> Any:
        return shape.rank if isinstance(shape := self.shape, Shape) else len(shape)

    @property
    def size(self) -> Integer:
        return size_of(self._shape)

    def __repr__(self) -> str:
        if isinstance(self._shape, Shape):
            return f"<a tensor of {self.dtype}, known at run time>"
        return super().__repr__()

    def reshape(self, *shape: Any) -> Any:
        given = plain(shape[0]) if len(shape) == 1 else shape
        total = self.size
        if isinstance(given, Shape):
            require_size(total, given.size)
            return self.shaped(self._memory, given, current().operator.last_asked())
        given = given if isinstance(given, tuple | list) else shape
        dims = [windows.as_dim(item, may_be_unknown=True) for item in given]
        if sum(dim is None for dim in dims) > 1 or any(isinstance(d, shapes.Axis) for d in dims):
            return super().reshape(*shape)
        shapes.require_rank(len(dims))
        known = windows.product([dim for dim in dims if dim is not None])
        rest: Integer = 1
        if any(dim is None for dim in dims):
            if shapes.is_same(known, 1):
                return self.shaped(self._memory, [total if d is None else d for d in dims])
            rest = total // shapes.maximum(known, 1)
            if isinstance(rest, Scalar):
                rest = shapes.extent(as_length(rest))
                noun = "rows" if dims[0] is None else "columns"
                named(rest, f"{self._memory.name or 'array'}_{noun}")
        require_size(total, known * rest)
        return self.shaped(self._memory, [rest if dim is None else dim for dim in dims])


def size_of(shape: Shape | Sequence[Integer]) -> Integer:
    return shapes.extent(shape.size) if isinstance(shape, Shape) else windows.product(shape)


def require_size(own: Integer, wanted: Integer) -> None:
    problem, fix = "this reshapes {} elements into {}", "give a shape of the same size"
    shapes.require(own == wanted, problem, fix, own, wanted)
