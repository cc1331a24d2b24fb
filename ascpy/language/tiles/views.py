"""`asc.Tensor`: memory with a shape and strides, and the loads and stores of its elements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeAlias, overload

from typing_extensions import TypeVar
from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import GlobalType, GmPointerType, dtype_of
from ascpy.dialects.tile.arrays import Lookup, Selection, TileLoadOp, TileStoreOp, ViewOp
from ascpy.dialects.tile.types import ViewType
from ascpy.language.automatic import request_sync
from ascpy.language.builder import Builder, current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar, bounds_of
from ascpy.language.tiles import arithmetic, recording, shapes, windows
from ascpy.language.tiles.casts import unwidened
from ascpy.language.tiles.promotion import kind
from ascpy.language.tiles.recording import Value
from ascpy.language.tiles.shapes import Axis, Dim, described, is_one, is_same
from ascpy.language.tiles.values import Operand, Tile, lowered, require_in_place, require_tile_dtype
from ascpy.language.tiles.windows import Picked, Side, Window
from ascpy.language.traced import AnyShape, plain

# For type checkers, which need `Tensor` to be generic.
Element = TypeVar("Element", default=Any, covariant=True)

_Basic: TypeAlias = Integer | slice | EllipsisType | None

_IN_GM = GmPointerType, GlobalType
_ATOMIC_DTYPES = ("int8", "int16", "int32", "float16", "bfloat16", "float32")


@dataclass(frozen=True)
class TypedTensor:
    """What `Tensor[dtype, rank]` evaluates to."""

    dtype: DataType
    rank: int | None
    is_optional: bool = False
    role = "tensor"

    def __or__(self, other: None) -> "TypedTensor":
        return replace(self, is_optional=True)


class Base(NamedTuple):
    """A `tile.view`, with its operands."""

    ssa: SSAValue
    memory: SSAValue
    offset: Integer
    strides: tuple[Integer, ...]
    name: str


def view_of(
    memory: SSAValue,
    name: str,
    shape: Sequence[Integer],
    strides: Sequence[Integer],
    offset: Integer = 0,
    **details: Any,
) -> Base:
    request_sync()
    shapes.tile_trace().has_tensors = True
    builder, kind = current(), ViewType.of(require_tile_dtype(dtype_of(memory)), len(shape))
    operands = [builder.use(memory), *map(shapes.number, (offset, *shape, *strides))]
    op = builder.add(ViewOp, operands, kind, tensor=name, **details)
    return Base(op.result, memory, offset, tuple(strides), name)


def dense_strides(shape: Sequence[Any]) -> list[Integer]:
    return [windows.product(shape[n + 1 :]) for n in range(len(shape))]


class Place:
    """Elements of a tensor that an index names, to load or store where a mask is true."""

    def __init__(self, base: Base, window: Window) -> None:
        self._base, self._window = base, window

    def _selection(self, mask: Any) -> Selection:
        dims, lookups = self._window.dims, []
        if (self._window.picked or mask is not None) and not isinstance(
            self._base.memory.type, _IN_GM
        ):
            raise refusal(
                f"{self._base.name} is in UB, and only GM takes a tile as an index or a mask",
                "use asc.where, or asc.gather and asc.scatter on the LocalTensor",
            )
        for tile, side, at in self._window.picked:
            value = unwidened(tile.value())
            padding = [Side(1)] * (len(dims) - at)
            own = Window.over(value.dims)
            value = recording.picked(value, own._replace(sides=(*own.sides, *padding)))
            value = recording.stretched(value, dims, keeps_ones=True)
            # A new dimension of 1 has no source. Its index is only checked.
            source, step = (0, 0) if side.source is None else (side.source, side.step)
            lookups.append(Lookup(source, value.ssa, *map(shapes.operand_of, (step, side.dim))))
        return self._window.selection(lookups, None if mask is None else self._mask(mask).ssa)

    def _mask(self, mask: Any) -> Value:
        value = arithmetic.as_value(lowered(mask), "bool")
        recording.onto(value, self._window.dims, "the elements that it masks")
        return recording.stretched(value, self._window.dims, keeps_ones=True)

    def _loaded(self, mask: Any = None) -> Value:
        return recording.select(
            TileLoadOp, self._base.ssa, self._selection(mask), self._window.dims
        )

    def load(self, mask: Operand | None = None, other: Operand = 0) -> Tile:
        """The elements, and `other` where the mask is false. An index there may be anything."""
        # Without an index tile, every element exists.
        value = self._loaded(mask if self._window.picked else None)
        if mask is not None:
            rest = arithmetic.as_value(lowered(other), value.dtype)
            value = recording.mapped("select", value.dtype, value, rest, self._mask(mask))
        return Tile.holding(value)

    def store(self, value: Operand, mask: Operand | None = None) -> None:
        """Writes the elements where the mask is true. An index elsewhere may be anything."""
        self._write(lowered(value), mask, accumulates=False)

    def add(self, value: Operand, mask: Operand | None = None) -> None:
        """Adds to the elements where the mask is true, as `np.add.at` does, and atomically."""
        self._add(lowered(value), mask)

    def _add(self, value: Any, mask: Any = None) -> None:
        dtype = dtype_of(self._base.ssa)
        if dtype not in _ATOMIC_DTYPES or not isinstance(self._base.memory.type, _IN_GM):
            raise refusal(
                f"several steps or elements add to one place of {self._base.name}, and the device "
                f"does that only in GM and in {', '.join(_ATOMIC_DTYPES)}; this is {dtype}",
                "add into an array of one of those dtypes",
            )
        own = arithmetic.common_dtype(value)
        require_in_place(dtype, own)
        self._write(value, mask, accumulates=True)

    def _write(self, value: Any, mask: Any, accumulates: bool) -> None:
        base, builder = self._base, current()
        stored = arithmetic.as_value(value, dtype_of(base.ssa))
        stored = recording.onto(stored, self._window.dims, f"this part of {base.name}")
        chosen = self._selection(mask)
        operands = [*map(builder.use, (stored.ssa, base.ssa, *chosen.operands()))]
        builder.add(TileStoreOp, operands, accumulate=accumulates or None, **chosen.properties())

    def _is_shared(self) -> bool:
        """Whether other steps, or other elements of this one, may name the same memory."""
        loops = shapes.tile_trace().loops
        in_gm = isinstance(self._base.memory.type, _IN_GM)
        is_split = bool(loops) and loops[0].is_split and in_gm
        lacks_index = is_split and not self._window.cuts.issuperset(loops[0].indices)
        return lacks_index or any(each.tile.ndim for each in self._window.picked)

    def update(self, compute: Callable[[Value, Any], Value], other: Any, name: str) -> None:
        """`place += other` and the like."""
        if name in ("add", "sub") and self._is_shared():
            is_tile = isinstance(other, Value)
            self._add(other if name == "add" else arithmetic.negated(other) if is_tile else -other)
            return
        own = self._loaded()
        result = compute(own, other)
        require_in_place(own.dtype, result.dtype)
        self._write(result, None, accumulates=False)


class _Copy(Tile):
    """What an index gives where NumPy copies. It remembers its place, for `x[ids] += v`."""

    place: Place
    # The copy that it was updated from, and how.
    pending: tuple[Any, ...] = ()

    @classmethod
    def of(cls, ssa: SSAValue) -> Any:
        return Tile.of(ssa)

    def updated(self, compute: Callable[[Value, Any], Value], other: Any, name: str) -> Tile:
        made = copied(self.place, super().updated(compute, other, name).value())
        made.pending = () if self.pending else (self, compute, other, name)
        return made


def copied(place: Place, value: Value | None = None) -> _Copy:
    value = value or place._loaded()
    made = _Copy.__new__(_Copy)
    vars(made).update(ssa=value.ssa, _dims=value.dims, place=place)
    return made


class _At:
    def __init__(self, tensor: "Tensor") -> None:
        self._tensor = tensor

    def __getitem__(self, key: Any) -> Place:
        return Place(self._tensor._base, self._tensor._indexed(key))


class Tensor(Tile, Generic[Element]):
    """A kernel's NumPy array or torch tensor, or a view of one, with any strides.

    `Tensor[dtype, rank]` fixes both. It is loaded where it is used as a value, so it has all the
    operators and methods of a `Tile`.
    """

    _base: Base
    _view: Window
    # Tells a kernel's parameters what this annotation means.
    role = "tensor"
    merge_fix = (
        "a whole tensor cannot be chosen at run time; do the work that differs inside each branch"
    )

    def __class_getitem__(cls, given: Any) -> Any:
        dtype, rank = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
        if rank is not None and (type(rank) is not int or not 0 <= rank <= shapes.MAX_RANK):
            raise TypeError(f"a Tensor's rank is from 0 to {shapes.MAX_RANK}, not {rank!r}")
        return TypedTensor(require_dtype(dtype), rank)

    @classmethod
    def over(cls, base: Base, window: Window) -> "Tensor":
        made: Tensor = Tensor.__new__(Tensor)
        vars(made).update(_base=base, _view=window, _dims=window.dims)
        return made

    @classmethod
    def of(cls, ssa: SSAValue) -> Any:
        # What comes out of a variable is a copy.
        return Tile.of(ssa)

    @property
    def storable(self) -> bool:  # type: ignore[override]
        return bool(self._view.cuts)

    def operand(self, builder: Builder) -> SSAValue:
        return self.value().ssa

    def value(self) -> Value:
        return Place(self._base, self._view)._loaded()

    def tile(self) -> Tile:
        return Tile.holding(self.value())

    def updated(self, compute: Callable[[Value, Any], Value], other: Any, name: str) -> Tile:
        Place(self._base, self._view).update(compute, other, name)
        return self

    @property
    def dtype(self) -> DataType:
        """The dtype of its elements."""
        return DataType(dtype_of(self._base.ssa))

    @property
    def at(self) -> _At:
        """`x.at[index]` is a `Place`, for a load or store with a mask."""
        return _At(self)

    def __repr__(self) -> str:
        return f"<a tensor of {self.dtype} {described(self._dims)}, known at run time>"

    def _window(self) -> Window:
        return self._view

    def _through(self, window: Window) -> Self:
        return self.over(self._base, window)  # type: ignore[return-value]

    def _indexed(self, key: Any) -> Window:
        window, tiles, at = windows.indexed(self._view, key, self._base.name)
        if not tiles:
            return window
        if any(kind(tile.dtype.name) != "int" for tile, _ in tiles):
            raise refusal(
                "a tile that indexes a tensor must hold integers",
                "convert it with astype; to choose by a mask, use asc.where or `x.at[...]`",
            )
        dims = recording.common_dims(*[tile._dims for tile, _ in tiles])
        if any(isinstance(d, Axis) and any(d is own for own in window.dims) for d in dims):
            raise refusal(
                "a tile index stands beside an integer tile that also runs along it, so this would "
                "take every pair of them",
                "to pair them one by one, write `asc.arange(i)` in place of `i`",
            )
        sides = (*window.sides[:at], *map(Side, dims), *window.sides[at:])
        picked = tuple(Picked(tile, side, at + len(dims)) for tile, side in tiles)
        shapes.require_rank(len(sides))
        return window._replace(sides=sides, picked=picked)

    @overload
    def __getitem__(self, key: _Basic | tuple[_Basic, ...]) -> "Tensor": ...
    @overload
    def __getitem__(self, key: Any) -> Tile: ...
    def __getitem__(self, key: Any) -> Tile:
        """A view. As in NumPy, an integer tile in the index, or a single element, gives a copy."""
        window = self._indexed(key)
        is_copy = window.picked or not window.sides
        made: Any = copied(Place(self._base, window)) if is_copy else self._through(window)
        vars(made)["_source"] = self, key
        return made  # type: ignore[no-any-return]

    if TYPE_CHECKING:
        # These write through, and give the same view back.
        def __iadd__(self, other: Operand) -> Self: ...
        def __isub__(self, other: Operand) -> Self: ...
        def __imul__(self, other: Operand) -> Self: ...
        def __itruediv__(self, other: Operand) -> Self: ...

    def __setitem__(self, key: Any, value: Operand) -> None:
        """Stores, with NumPy's broadcasting and `astype` to its dtype."""

        def came_from_here(tile: Any) -> bool:
            """In `x[key] += v`, Python hands the very same key to both halves."""
            tensor, own = vars(tile).get("_source", (None, None))
            return tensor is self and own is key

        if isinstance(value, _Copy) and value.pending and came_from_here(value.pending[0]):
            value.place.update(*value.pending[1:])
        elif not (isinstance(value, Tensor) and came_from_here(value)):
            self.at[key].store(value)

    def reshape(self, *shape: Any) -> Self:
        """A view in another shape. It is refused where the strides would need a copy."""
        if self._view.cuts or any(isinstance(each, AnyShape) for each in shape):
            return self.tile().reshape(*shape)  # type: ignore[return-value]
        base, view = self._base, self._view
        lead, made, trail = windows.reshaped(view.dims, shape)
        if any((bounds_of(side.step) or (0, 0))[0] < 0 for side in view.sides):
            raise refusal("a reversed view cannot be reshaped", "reshape it first, or copy() it")
        strides = [0 if s.source is None else s.step * base.strides[s.source] for s in view.sides]
        end = len(view.sides) - trail
        inner = _joined_stride(view.dims[lead:end], strides[lead:end], base.name)
        strides[lead:end] = [inner * stride for stride in dense_strides(made)]
        dims: list[Any] = [*view.dims[:lead], *made, *view.dims[end:]]
        offset = base.offset
        for start, stride in zip(view.starts, base.strides, strict=True):
            offset = offset if is_same(start, 0) else offset + start * stride
        made_base = view_of(base.memory, base.name, dims, strides, offset)
        return self.over(made_base, Window.over(dims))  # type: ignore[return-value]


def _joined_stride(dims: Sequence[Any], strides: Sequence[Integer], name: str) -> Integer:
    """The stride of the one dimension that these make."""
    sides = [pair for pair in zip(dims, strides, strict=True) if not is_one(pair[0])]
    if not sides:
        return 1
    count, inner = sides.pop()
    for length, stride in reversed(sides):
        shapes.require(
            (stride == count * inner) | (length <= 1) | (count == 0),
            f"this reshape joins dimensions of {name} whose strides, {{}} and {{}}, forbid it",
            "pass a contiguous array, or loop over both dimensions with asc.tiles(shape)",
            stride,
            inner,
        )
        count = count * length
    return inner


def parameter(name: str, memory: SSAValue, numbers: Sequence[SSAValue]) -> Tensor:
    """`numbers` are its shape, then its strides."""
    given = [shapes.extent(Scalar.of(number)) for number in numbers]
    shape, strides = given[: len(given) // 2], given[len(given) // 2 :]
    return Tensor.over(view_of(memory, name, shape, strides), Window.over(shape))


def tensor(
    memory: Any, shape: Sequence[Integer], strides: Sequence[Integer] | None = None
) -> Tensor:
    """A `Tensor` over a GlobalAddress, a GlobalTensor or a LocalTensor. Strides count elements."""
    if not hasattr(memory, "_advanced") or not isinstance(plain(shape), tuple | list):
        raise refusal(
            "asc.tensor takes an address or a tensor in GM or UB, and a tuple of lengths",
            "write `asc.tensor(x, (rows, cols))`",
        )
    dims: list[Dim] = [windows.as_dim(length) for length in plain(shape)]
    steps = dense_strides(dims) if strides is None else [*map(windows.as_dim, plain(strides))]
    if len(steps) != len(dims) or any(isinstance(dim, Axis) for dim in (*dims, *steps)):
        raise refusal(
            "asc.tensor needs one length and one stride for each dimension", "give numbers"
        )
    shapes.require_rank(len(dims))
    ssa = memory.operand(current())
    return Tensor.over(view_of(ssa, name_of(ssa), dims, steps), Window.over(dims))  # type: ignore[arg-type]


def name_of(memory: SSAValue) -> str:
    """What the author calls it, or what it is a view of."""
    owner: Any = memory.owner
    if getattr(owner, "label", None):
        return str(owner.label).removesuffix("_gm").removesuffix("_local")
    if getattr(owner, "inputs", ()) and owner.inputs[0].type is memory.type:
        return name_of(owner.inputs[0])
    trace: Any = current()
    arguments = trace.flows[0].arguments.items()
    return next(
        (n for n, v in arguments if getattr(v, "__dict__", {}).get("ssa") is memory), "array"
    )
