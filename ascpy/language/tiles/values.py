"""Tile values. Each operator records the register instructions that give NumPy's result."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from ascpy.analysis.intervals import fits_in
from ascpy.dialects.asc.types import ScalarType
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, as_dtype, require_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar, bounds_of, convert, is_number, kind_of
from ascpy.language.tiles import promotion
from ascpy.language.tiles.promotion import FLOATS, bits, is_unsigned, kind
from ascpy.language.tiles.steps import Extent, TileType, add_step
from ascpy.language.traced import Traced, plain

_Operator: TypeAlias = Callable[["Tile", "Operand"], "Tile"]

_MAX_EXPONENT = 64
_SIGN_BIT = 2**31
_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float32"}
_WHAT_TILES_HAVE = (
    "use operators, astype, sum, mean, max and min, or asc.where, exp, log, sqrt, rsqrt, abs, "
    "minimum and maximum"
)
_REFLECTED = {
    **{"add": "radd", "subtract": "rsub", "multiply": "rmul", "divide": "rtruediv"},
    **{"floor_divide": "rfloordiv", "remainder": "rmod", "power": "rpow"},
    **{"bitwise_and": "rand", "bitwise_or": "ror", "bitwise_xor": "rxor"},
    **{"less": "gt", "less_equal": "ge", "greater": "lt", "greater_equal": "le"},
    **{"equal": "eq", "not_equal": "ne"},
}
_ON_MASKS = {"add": "bitwise_or", "max": "bitwise_or", "mul": "bitwise_and", "min": "bitwise_and"}


def _operator(compute: Callable[..., "Tile"], *name: str, reflected: bool = False) -> _Operator:
    def method(self: "Tile", other: Any) -> Any:
        return compute(*name, other, self) if reflected else compute(*name, self, other)

    return method


def _operators(
    compute: Callable[..., "Tile"], *name: str
) -> tuple[_Operator, _Operator, _Operator]:
    """`a + b`, `b + a` and `a += b`, which keeps the dtype of `a`."""

    def augmented(self: "Tile", other: Any) -> "Tile":
        result = compute(*name, self, other)
        if not promotion.outranks(kind(self.type.dtype), kind(result.type.dtype)):
            raise refusal(
                f"the result is {result.dtype}, which a tile of {self.dtype} cannot take in place",
                "write it as `a = a + b`, or convert the other operand with astype",
            )
        return result.astype(self.dtype)

    return _operator(compute, *name), _operator(compute, *name, reflected=True), augmented


def step(action: str, dtype: str, *operands: "Tile", detail: Any = None) -> "Tile":
    extent = reduce(or_, (operand.type.extent for operand in operands))
    values = [operand.operand(current()) for operand in operands]
    return Tile.of(add_step(action, values, TileType.of(dtype, extent.value), detail).results[0])


def require_tile_dtype(dtype: DataType) -> str:
    if dtype.name not in promotion.DTYPES:
        raise refusal(
            f"a tile cannot hold {dtype}",
            "use float32, float16, bfloat16, an integer or bool; asc.cast converts the other "
            "dtypes between LocalTensors",
        )
    return dtype.name


def _number_kind(value: Any) -> str:
    number = plain(value)
    if not is_number(number):
        raise refusal(
            f"a tile operation takes tiles and numbers, not {value!r}",
            "index an address with the loop's variable, as in `x[t]`; on a constant, use math",
        )
    return "float" if bounds_of(number) is None else kind(kind_of(number))


def common_dtype(*operands: "Operand") -> str:
    """Tiles and NumPy scalars decide the dtype; other numbers only its kind."""
    dtype, numbers = "bool", []
    for operand in operands:
        own = None if isinstance(operand, Scalar) else as_dtype(getattr(operand, "dtype", None))
        if not isinstance(operand, Tile):
            numbers.append(_number_kind(operand))
        if own is not None:
            dtype = promotion.promoted(dtype, "float32" if own.name == "float64" else own.name)
    return reduce(promotion.with_number, numbers, dtype)


def as_tile(value: "Operand", dtype: str) -> "Tile":
    if isinstance(value, Tile):
        return value.astype(DataType(dtype))
    is_float, number = _number_kind(value) == "float", plain(value)
    if dtype == "bool":
        return compare("NE", as_tile(number != 0, "uint8"), 0)
    if is_float and dtype in INT_RANGES and not isinstance(number, Scalar):
        number = int(number)
    scalar = convert(number, dtype).operand(current())
    return Tile.of(add_step("duplicate", [scalar], TileType.of(dtype, 0)).results[0])


def _together(a: "Operand", b: "Operand", dtype: str | None = None) -> tuple["Tile", "Tile", str]:
    dtype = dtype or common_dtype(a, b)
    return as_tile(a, dtype), as_tile(b, dtype), dtype


def _in_float32(action: str, *operands: "Tile") -> "Tile":
    """As NumPy computes 16-bit floats; the 16-bit instructions would flush their subnormals."""
    wide = [as_tile(operand, "float32") for operand in operands]
    return step(action, "float32", *wide).astype(operands[0].dtype)


def arithmetic(action: str, a: "Operand", b: "Operand") -> "Tile":
    """Add, subtract, multiply, and the greater or lesser."""
    a, b, dtype = _together(a, b)
    if dtype == "bool":
        if action == "sub":
            raise refusal("masks cannot be subtracted", "use `^`, or convert one with astype")
        return step(_ON_MASKS[action], dtype, a, b)
    if action == "mul" and bits(dtype) == 8:
        return step(action, "int16", *_together(a, b, "int16")[:2]).astype(a.dtype)
    return step(action, dtype, a, b)


def _divide(a: "Operand", b: "Operand") -> "Tile":
    dtype = common_dtype(a, b)
    return _in_float32("div", *_together(a, b, dtype if dtype in FLOATS else "float32")[:2])


def _floor_divide(wanted: str, a: "Operand", b: "Operand") -> "Tile":
    dtype = common_dtype(a, b)
    if dtype in FLOATS:
        raise refusal(
            "`//` and `%` take tiles of integers", "divide with `/`, then convert with astype"
        )
    dtype = "int8" if dtype == "bool" else dtype
    a, b, _ = _together(*_together(a, b, dtype)[:2], dtype if bits(dtype) > 8 else "int16")
    # NumPy gives 0 where the divisor is 0, and the instruction truncates.
    is_zero = b == 0
    divisor = select(is_zero, 1, b)
    quotient = step("div", a.type.dtype, a, divisor)
    rest = a - quotient * divisor
    if not is_unsigned(dtype):
        is_high = (rest != 0) & ((rest ^ divisor) < 0)
        quotient = select(is_high, quotient - 1, quotient)
        rest = select(is_high, rest + divisor, rest)
    return as_tile(select(is_zero, 0, quotient) if wanted == "quotient" else rest, dtype)


def _require_integers(dtype: str) -> None:
    if dtype in FLOATS:
        raise refusal(
            f"a bitwise operator takes integers and masks, not {dtype}",
            "put each comparison in parentheses, as in `(a > 0) & (b > 0)`, or use astype",
        )


def _bitwise(action: str, a: "Operand", b: "Operand") -> "Tile":
    a, b, dtype = _together(a, b)
    _require_integers(dtype)
    return step(action, dtype, a, b)


def _shift(action: str, value: "Operand", count: "Operand") -> "Tile":
    if isinstance(count, Tile):
        raise refusal("a shift count must be a number, not a tile", "multiply or use `//` instead")
    dtype = common_dtype(value, count)
    _require_integers(dtype)
    dtype = "int8" if dtype == "bool" else dtype
    if not isinstance(count, Scalar) and count < 0:
        raise refusal("a shift count must not be negative", "shift the other way")
    return step(action, dtype, as_tile(value, dtype), as_tile(count, "int16"))


def compare(mode: str, a: "Tile", b: "Operand") -> "Tile":
    dtype = common_dtype(a, b)
    bounds = None if isinstance(b, Tile) else bounds_of(plain(b))
    if dtype in INT_RANGES and bits(dtype) < 32 and bounds and not fits_in(bounds, dtype):
        dtype = "int32"
    a, b, _ = _together(a, b, "uint8" if dtype == "bool" else dtype)
    return step("compare", "bool", a, b, detail=mode)


def select(condition: "Operand", a: "Operand", b: "Operand") -> "Tile":
    mask = as_tile(condition, "bool")
    a, b, dtype = _together(a, b)
    if dtype == "bool":
        return (mask & a) | (~mask & b)
    return step("select", dtype, a, b, mask)


def _require_last_axis(axis: Any, keepdims: Any) -> None:
    if plain(axis) not in (1, -1) or keepdims is not True:
        raise refusal(
            "a tile is reduced along its rows, as with `axis=-1, keepdims=True`",
            "leave the arguments out; to add rows together, loop over them inside asc.tiles",
        )


class Tile(Traced):
    """The elements that one step of a tile loop works on. It is a value, and never changes."""

    storable = _is_value = True
    merge_fix = "give it one dtype and shape on every path, with astype or `t.full(value, dtype)`"

    @property
    def type(self) -> TileType:
        kind = self.ssa.type
        assert isinstance(kind, TileType)
        return kind

    @property
    def dtype(self) -> DataType:
        """The dtype of its elements."""
        return DataType(self.type.dtype)

    __add__, __radd__, __iadd__ = _operators(arithmetic, "add")
    __sub__, __rsub__, __isub__ = _operators(arithmetic, "sub")
    __mul__, __rmul__, __imul__ = _operators(arithmetic, "mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators(_divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(_floor_divide, "quotient")
    __mod__, __rmod__, __imod__ = _operators(_floor_divide, "remainder")
    __and__, __rand__, __iand__ = _operators(_bitwise, "bitwise_and")
    __or__, __ror__, __ior__ = _operators(_bitwise, "bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators(_bitwise, "bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators(_shift, "shift_lefts")
    __rshift__, __rrshift__, __irshift__ = _operators(_shift, "shift_rights")
    __lt__, __le__ = _operator(compare, "LT"), _operator(compare, "LE")
    __gt__, __ge__ = _operator(compare, "GT"), _operator(compare, "GE")
    __eq__, __ne__ = _operator(compare, "EQ"), _operator(compare, "NE")  # type: ignore[assignment]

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
        return self

    def __neg__(self) -> "Tile":
        if self.type.dtype == "bool":
            raise refusal("a mask cannot be negated", "use `~`, or convert it with astype")
        return arithmetic("sub", 0, self) if self.dtype.is_unsigned() else self._signed("neg")

    def __abs__(self) -> "Tile":
        return self._signed("abs") if self.dtype.is_signed() or self.dtype.is_float() else self

    def _signed(self, action: str) -> "Tile":
        dtype = self.type.dtype
        return _in_float32(action, self) if dtype == "bfloat16" else step(action, dtype, self)

    def __invert__(self) -> "Tile":
        _require_integers(self.type.dtype)
        return step("bitwise_not", self.type.dtype, self)

    def __pow__(self, exponent: Any) -> "Tile":
        number = plain(exponent)
        is_constant = isinstance(number, int | float) and abs(number) <= _MAX_EXPONENT
        if not is_constant or number % 0.5:
            raise refusal(
                f"a tile's exponent must be a constant multiple of 0.5, up to {_MAX_EXPONENT}",
                "write `asc.exp(y * asc.log(x))`",
            )
        base = as_tile(self, promotion.with_number(common_dtype(self, exponent), "int"))
        if not base.dtype.is_float():
            if number < 0:
                raise refusal("an integer has no negative power", "convert it with astype first")
            return _power(base, int(number))
        wide, whole = as_tile(base, "float32"), abs(int(number))
        power = _power(wide, whole)
        if number % 1:
            power = power * wide.apply("sqrt") if whole else wide.apply("sqrt")
        return (_divide(1, power) if number < 0 else power).astype(base.dtype)

    def __rpow__(self, base: Any) -> NoReturn:
        raise refusal("an exponent cannot be a tile", "write `asc.exp(y * math.log(x))`")

    def apply(self, name: str) -> "Tile":
        if name == "abs":
            return abs(self)
        dtype = self.type.dtype
        value = as_tile(self, dtype if dtype in FLOATS else promotion.promoted(dtype, "float16"))
        if name == "rsqrt":
            return _divide(1, as_tile(value, "float32").apply("sqrt")).astype(value.dtype)
        return _in_float32(name, value)

    def astype(self, dtype: Any) -> "Tile":
        """Converts as NumPy does: an integer keeps its low bits, and a float is truncated."""
        wanted = _PYTHON_TYPES.get(dtype, dtype) if isinstance(dtype, type) else dtype
        return _converted(self, require_tile_dtype(require_dtype(wanted)))

    def sum(self, axis: int = -1, keepdims: bool = True) -> "Tile":
        """The sum of each row. It is added in 32 bits, which an integer result keeps."""
        _require_last_axis(axis, keepdims)
        total = self._reduced("SUM")
        return total.astype(self.dtype) if self.dtype.is_float() else total

    def max(self, axis: int = -1, keepdims: bool = True) -> "Tile":
        """The greatest element of each row; NaN propagates."""
        _require_last_axis(axis, keepdims)
        return self._reduced("MAX").astype(self.dtype)

    def min(self, axis: int = -1, keepdims: bool = True) -> "Tile":
        """The least element of each row; NaN propagates."""
        _require_last_axis(axis, keepdims)
        return self._reduced("MIN").astype(self.dtype)

    def mean(self, axis: int = -1, keepdims: bool = True) -> "Tile":
        """The mean of each row."""
        _require_last_axis(axis, keepdims)
        total = as_tile(self, "float32")._reduced("SUM")
        if self.type.extent is not Extent.PER_ROW:
            length = add_step("length", [], ScalarType.of("int64")).results[0]
            total = _divide(total, Scalar.of(length))
        return total.astype(self.dtype) if self.dtype.is_float() else total

    def _reduced(self, how: str) -> "Tile":
        dtype = self.type.dtype
        wide = "float32" if dtype in FLOATS else "uint32" if is_unsigned(dtype) else "int32"
        value = self if bits(dtype) == 64 else as_tile(self, wide)
        if self.type.extent is Extent.PER_ROW:
            return value
        result = TileType.of(value.type.dtype, Extent.PER_ROW.value)
        return Tile.of(add_step("reduce", [value.operand(current())], result, how).results[0])

    def __bool__(self) -> NoReturn:
        raise refusal(
            "a tile has many elements, so it is neither true nor false",
            "choose with asc.where, asc.minimum or asc.maximum; combine masks with `&`, `|`, `~`",
        )

    def _refuse_elements(self, *_: Any) -> NoReturn:
        raise refusal(
            "a tile's elements are in registers, and cannot be taken one by one",
            "assign it to `local[t.head]` of a LocalTensor, and use that",
        )

    __getitem__ = __iter__ = __float__ = __index__ = __format__ = __str__ = _refuse_elements

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise refusal("a tile cannot be changed", "write `v = asc.where(mask, value, v)`")


Operand: TypeAlias = Tile | Scalar | int | float


def _power(base: Tile, exponent: int) -> Tile:
    if exponent == 0:
        return spread(as_tile(1, base.type.dtype), base.type.extent)
    if exponent == 1:
        return base
    root = _power(base, exponent // 2)
    square = arithmetic("mul", root, root)
    return arithmetic("mul", square, base) if exponent % 2 else square


def spread(value: Tile, extent: Extent) -> Tile:
    """The same value as one of a larger extent, which costs no instruction."""
    result = TileType.of(value.type.dtype, extent.value)
    return Tile.of(add_step("spread", [value.operand(current())], result).results[0])


def _converted(value: Tile, to: str) -> Tile:
    """`astype`, as a route through the casts that the register unit has.

    A narrow element sits in the low bytes of its lane. Narrowing an integer is therefore no more
    than reading the register as another dtype, which wraps whatever the saturation mode.
    """
    source = value.type.dtype
    if source == to:
        return value
    if to == "bool":
        return compare("NE", value, 0)
    if source == "bool":
        return select(value, as_tile(1, to), as_tile(0, to))
    if source not in FLOATS and to not in FLOATS:
        return _between_integers(value, to)
    if "uint64" in (source, to):
        raise refusal(
            f"the vector unit cannot convert {source} to {to}",
            "go through int64 with astype, if the values fit it",
        )
    if to == "float32":
        return _to_float32(value)
    if to == "float16" and bits(source) == 8:
        return _cast(value, to)
    if source != "float32":
        return _converted(_to_float32(value), to)
    return _cast(value, to) if to in FLOATS else _truncated(value, to)


def _cast(value: Tile, to: str, rounding: str = "CAST_RINT") -> Tile:
    return step("cast", to, value, detail=rounding)


def _between_integers(value: Tile, to: str) -> Tile:
    source = value.type.dtype
    if bits(to) == 64 and bits(source) < 64:
        value = _cast(_converted(value, "int32"), "int64")
        if source == "uint32":
            value = value & 2 * _SIGN_BIT - 1
    elif bits(to) > bits(source):
        value = _cast(value, f"{'u' * is_unsigned(source)}int{bits(to)}")
    return value if value.type.dtype == to else step("reinterpret", to, value)


def _to_float32(value: Tile) -> Tile:
    source = value.type.dtype
    if source == "uint32":
        # Both halves convert exactly, so their sum is the only rounding.
        high, low = (_converted(half, "int32") for half in (value >> 16, value & 0xFFFF))
        return _to_float32(high) * 65536.0 + _to_float32(low)
    if source in ("int8", "uint8", "uint16"):
        value = _converted(value, "int32")
    return _cast(value, "float32")


def _truncated(value: Tile, to: str) -> Tile:
    if to != "uint32":
        return _converted(_cast(value, "int64" if to == "int64" else "int32", "CAST_TRUNC"), to)
    is_high = value >= float(_SIGN_BIT)
    low = _converted(_truncated(select(is_high, value - float(_SIGN_BIT), value), "int32"), to)
    return select(is_high, low | _SIGN_BIT, low)
