"""`Tile`: an array that a kernel has computed, with NumPy's operators and methods."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

from ascpy.dialects.asc.types import INT64, ScalarType, dtype_of
from ascpy.dialects.tile.arrays import ExtentOp, ItemOp
from ascpy.dialects.tile.types import DTYPES, SLICE, dims_of
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tiles import (
    arithmetic,
    products,
    promotion,
    recording,
    reductions,
    shapes,
    windows,
)
from ascpy.language.tiles.casts import converted
from ascpy.language.tiles.promotion import kind
from ascpy.language.tiles.recording import Value
from ascpy.language.tiles.shapes import Dim, described
from ascpy.language.tiles.windows import Window
from ascpy.language.traced import AnyShape, AnyTile, Traced, plain

_Operator: TypeAlias = Callable[["Tile", "Operand"], "Tile"]
_Axes: TypeAlias = int | tuple[int, ...] | None

_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float32"}
_WHAT_TILES_HAVE = (
    "use operators, astype, reshape, sum, mean, max, min, argmax, argmin and cumsum, or functions "
    "such as asc.where, exp, log, sqrt, minimum and maximum"
)
_REFLECTED = {
    **{"add": "radd", "subtract": "rsub", "multiply": "rmul", "divide": "rtruediv"},
    **{"floor_divide": "rfloordiv", "remainder": "rmod", "power": "rpow"},
    **{"bitwise_and": "rand", "bitwise_or": "ror", "bitwise_xor": "rxor"},
    **{"less": "gt", "less_equal": "ge", "greater": "lt", "greater_equal": "le"},
    **{"equal": "eq", "not_equal": "ne"},
}


def lowered(operand: Any) -> Any:
    """A tile as a `Value`, and anything else as it is."""
    return operand.value() if isinstance(operand, Tile) else operand


def applied(compute: Callable[..., Value], *operands: Any) -> "Tile":
    return Tile.holding(compute(*map(lowered, operands)))


def _operator(compute: Callable[..., Value], *name: str, reflected: bool = False) -> _Operator:
    def method(self: "Tile", other: Any) -> "Tile":
        return applied(compute, *name, *((other, self) if reflected else (self, other)))

    return method


def _operators(compute: Callable[..., Value], *name: str) -> tuple[_Operator, _Operator, _Operator]:
    """`a + b`, `b + a` and `a += b`."""

    def augmented(self: "Tile", other: Any) -> "Tile":
        return self.updated(lambda a, b: compute(*name, a, b), lowered(other), "".join(name))

    return _operator(compute, *name), _operator(compute, *name, reflected=True), augmented


def require_tile_dtype(dtype: Any) -> str:
    name = require_dtype(_PYTHON_TYPES.get(dtype, dtype) if isinstance(dtype, type) else dtype).name
    if name not in DTYPES:
        raise refusal(
            f"a tile cannot hold {name}",
            "use float32, float16, bfloat16, an fp8, an integer or bool; asc.cast converts the "
            "other dtypes between LocalTensors",
        )
    return name


def require_in_place(own: str, result: str) -> None:
    if not promotion.outranks(kind(own), kind(result)):
        raise refusal(
            f"the result is {result}, which a tile of {own} cannot take in place",
            "write it as `a = a + b`, or convert the other operand with astype",
        )


def _in_rows() -> bool:
    return any(loop.is_rows for loop in shapes.tile_trace().loops)


class _Default:
    def __repr__(self) -> str:
        return "None"


# In `asc.rows` it is the last axis, and elsewhere all of them.
_EVERY: Any = _Default()


class Tile(AnyTile):
    """An array inside a kernel. It is a value, and never changes."""

    storable = _is_value = True
    merge_fix = (
        "give it one dtype and shape on every path, with astype, `asc.full(shape, value, dtype)` "
        "or `t.full(value, dtype)`"
    )

    @classmethod
    def holding(cls, value: Value) -> "Tile":
        made = Tile.of(value.ssa)
        vars(made)["_dims"] = value.dims
        return made

    @cached_property
    def _dims(self) -> tuple[Dim, ...]:
        """Those of a tile from a variable, whose type does not say how long its slices are."""

        def dim_at(at: int, named: Any) -> Dim:
            if named != SLICE:
                return 1 if named == 1 else shapes.tile_trace().axes[named]
            op = ExtentOp.make([self.ssa], INT64, dim=at)
            owner: Any = self.ssa.owner
            owner.parent.insert_op_after(op, owner)
            return shapes.extent(Scalar.of(op.result))

        return tuple(dim_at(*pair) for pair in enumerate(dims_of(self.ssa)))

    def value(self) -> Value:
        return Value(self.operand(current()), self._dims)

    def tile(self) -> "Tile":
        return self

    def updated(self, compute: Callable[[Value, Any], Value], other: Any, name: str) -> "Tile":
        """What `self += other` and the like leave under the name. It keeps the dtype and shape."""
        own = self.value()
        result = compute(own, other)
        require_in_place(own.dtype, result.dtype)
        result = converted(result, own.dtype)
        return Tile.holding(result if _in_rows() else recording.onto(result, own.dims, "this tile"))

    @property
    def dtype(self) -> DataType:
        """The dtype of its elements."""
        return DataType(dtype_of(self.ssa))

    @property
    def shape(self) -> tuple[Integer, ...]:
        """The length of each dimension. That of a tile index is its size in this step."""
        return tuple(map(shapes.length_of, self._dims))

    @property
    def ndim(self) -> int:
        """The number of dimensions, which is a constant."""
        return len(self._dims)

    @property
    def size(self) -> Integer:
        """The number of elements."""
        return windows.product(self.shape)

    def __repr__(self) -> str:
        return f"<a tile of {self.dtype} {described(self._dims)}, known at run time>"

    __add__, __radd__, __iadd__ = _operators(arithmetic.combined, "add")
    __sub__, __rsub__, __isub__ = _operators(arithmetic.combined, "sub")
    __mul__, __rmul__, __imul__ = _operators(arithmetic.combined, "mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators(arithmetic.divided)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(arithmetic.floor_divided, "quotient")
    __mod__, __rmod__, __imod__ = _operators(arithmetic.floor_divided, "remainder")
    __and__, __rand__, __iand__ = _operators(arithmetic.bitwise, "bitwise_and")
    __or__, __ror__, __ior__ = _operators(arithmetic.bitwise, "bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators(arithmetic.bitwise, "bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators(arithmetic.shifted, "shift_left")
    __rshift__, __rrshift__, __irshift__ = _operators(arithmetic.shifted, "shift_right")
    __matmul__ = _operator(products.multiplied)
    __rmatmul__ = _operator(products.multiplied, reflected=True)
    __lt__, __le__ = _operator(arithmetic.compared, "lt"), _operator(arithmetic.compared, "le")
    __gt__, __ge__ = _operator(arithmetic.compared, "gt"), _operator(arithmetic.compared, "ge")
    __eq__ = _operator(arithmetic.compared, "eq")  # type: ignore[assignment]
    __ne__ = _operator(arithmetic.compared, "ne")  # type: ignore[assignment]
    __hash__ = Traced.__hash__

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy calls this for its functions, and for an operator with its scalar on the left."""
        if function.__name__ not in _REFLECTED or inputs[0] is self or options:
            raise refusal(f"np.{function.__name__} cannot take a tile", _WHAT_TILES_HAVE)
        return getattr(self, f"__{_REFLECTED[function.__name__]}__")(inputs[0])

    def __array_function__(self, function: Any, *_: Any) -> NoReturn:
        raise refusal(f"np.{function.__name__} cannot take a tile", _WHAT_TILES_HAVE)

    def __array__(self, *_: Any, **options: Any) -> NoReturn:
        raise refusal("a tile cannot become a NumPy array or scalar", _WHAT_TILES_HAVE)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(f"a tile has no `{name}`; {_WHAT_TILES_HAVE}")

    def __pos__(self) -> "Tile":
        return self.tile()

    def __neg__(self) -> "Tile":
        return applied(arithmetic.negated, self)

    def __abs__(self) -> "Tile":
        return applied(arithmetic.magnitude, self)

    def __invert__(self) -> "Tile":
        return applied(arithmetic.inverted, self)

    def __pow__(self, exponent: float) -> "Tile":
        return Tile.holding(arithmetic.raised(self.value(), exponent))

    def __ipow__(self, exponent: float) -> "Tile":
        return self.updated(arithmetic.raised, exponent, "pow")

    def __rpow__(self, base: Any) -> NoReturn:
        raise refusal("an exponent cannot be a tile", "write `asc.exp(y * math.log(x))`")

    def astype(self, dtype: Any) -> "Tile":
        """Converts as NumPy does: an integer keeps its low bits, and a float is truncated."""
        return applied(converted, self, require_tile_dtype(dtype))

    def copy(self) -> "Tile":
        """The elements as they are now, whatever is later stored where they came from."""
        return self.tile()

    def item(self) -> Scalar:
        """Its one element as a number, for a branch, a bound or an offset."""
        value = self.value()
        value = recording.onto(value, (), "one number")
        value = converted(value, "float32") if kind(value.dtype) == "float" else value
        return Scalar.of(current().add(ItemOp, [value.ssa], ScalarType.of(value.dtype)).result)

    def _reduced(self, compute: Callable[..., Value], axis: Any, keepdims: Any) -> "Tile":
        value, in_rows = self.value(), _in_rows()
        if in_rows and not value.dims:
            return self.tile()
        named = (-1 if in_rows else None) if axis is _EVERY else axis
        axes = reductions.axes_of(named, len(value.dims))
        found = compute(value, axes)
        if not (in_rows if keepdims is None else plain(keepdims)):
            return Tile.holding(recording.without(found, axes))
        if in_rows and len(found.dims) == 2 and axes == (1,):
            row: Any = shapes.tile_trace().loops[-1].indices[0]
            is_shared = shapes.is_one(found.dims[0])
            found = recording.stretched(found, (row.dim, 1)) if is_shared else found
        return Tile.holding(found)

    def _extreme(self, compute: Callable[..., Value], *how: Any) -> "Tile":
        def checked(value: Value, axes: Sequence[int]) -> Value:
            if not _in_rows():
                reductions.require_elements(value, axes)
            return compute(how[0], value, axes)

        return self._reduced(checked, *how[1:])

    def sum(self, axis: _Axes = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The sum. Floats are added in float32; integers in 64 bits, or in `asc.rows` 32."""
        return self._reduced(lambda v, axes: reductions.total(v, axes, _in_rows()), axis, keepdims)

    def mean(self, axis: _Axes = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The mean, worked out in float32."""
        return self._reduced(reductions.mean, axis, keepdims)

    def max(self, axis: _Axes = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The greatest element; NaN propagates."""
        return self._extreme(reductions.extreme, "max", axis, keepdims)

    def min(self, axis: _Axes = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The least element; NaN propagates."""
        return self._extreme(reductions.extreme, "min", axis, keepdims)

    def argmax(self, axis: int | None = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The position of the first greatest element, or of the first NaN, as int64."""
        return self._extreme(reductions.position_of_extreme, "max", axis, keepdims)

    def argmin(self, axis: int | None = _EVERY, keepdims: bool | None = None) -> "Tile":
        """The position of the first least element, or of the first NaN, as int64."""
        return self._extreme(reductions.position_of_extreme, "min", axis, keepdims)

    def cumsum(self, axis: int | None = None) -> "Tile":
        """The running sum, in the dtypes of `sum`."""
        value = self.value() if axis is not None else recording.reshaped(self.value(), [-1])
        (along,) = reductions.axes_of(0 if axis is None else (axis,), len(value.dims))
        return Tile.holding(reductions.running_total(value, along))

    def _window(self) -> Window:
        return Window.over(self._dims)

    def _through(self, window: Window) -> Self:
        return self.holding(recording.picked(self.value(), window))  # type: ignore[return-value]

    def transpose(self, *axes: Any) -> Self:
        """With its dimensions in that order; by default, reversed."""
        named = tuple(axes[0]) if len(axes) == 1 and isinstance(axes[0], tuple | list) else axes
        order = reductions.axes_of(named, self.ndim) if axes else range(self.ndim)[::-1]
        if len(order) != self.ndim:
            raise refusal(f"this tile has {self.ndim} dimensions to order", "name each once")
        return self._through(self._window().transposed(order))

    @property
    def T(self) -> Self:
        """With its dimensions reversed."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        """With its last two dimensions exchanged."""
        if self.ndim < 2:
            raise refusal("mT needs two dimensions or more", "add one with None, as in `v[None]`")
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def reshape(self, *shape: Any) -> Self:
        """The same elements in another shape. A tile index must keep its own dimension."""
        if shape and isinstance(shape[0], AnyShape):
            return current().operator.holding(self, shape[0])  # type: ignore[no-any-return]
        return self.holding(recording.reshaped(self.value(), shape))  # type: ignore[return-value]

    def __getitem__(self, key: Any) -> "Tile":
        """Integers, slices, None, `...` and tile indices, as in NumPy."""
        window, tiles, _ = windows.indexed(self._window(), key, "this tile")
        if tiles:
            raise refusal(
                "only a tensor in memory can be indexed by a tile",
                "index the tensor itself, as in `x[ids[i], :]`; to choose by a mask, use asc.where",
            )
        return self._through(window)

    def __setitem__(self, key: Any, value: "Operand") -> None:
        raise refusal("a tile cannot be changed", "write `v = asc.where(mask, value, v)`")

    def __bool__(self) -> NoReturn:
        raise refusal(
            "a tile may have many elements, so it is neither true nor false",
            "choose with asc.where, asc.minimum or asc.maximum; combine masks with `&`, `|`, `~`; "
            "of one element, test `v.item()`",
        )

    def _refuse_elements(self, *_: Any) -> NoReturn:
        raise refusal(
            "a tile's elements are in registers, and cannot be taken one by one",
            "of one element, take `v.item()`; to see it, pass it to print by itself",
        )

    __iter__ = __float__ = __index__ = __format__ = __str__ = _refuse_elements

    def __len__(self) -> NoReturn:
        raise refusal("len() cannot give a run-time number", "write `x.shape[0]`")


Operand: TypeAlias = Tile | Scalar | int | float
