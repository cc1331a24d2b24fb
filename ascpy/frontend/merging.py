"""What one value is where several paths meet."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Attribute, SSAValue

from ascpy.dialects.asc.types import ScalarType
from ascpy.dialects.asc.values import ArithOp, constant_of
from ascpy.dialects.dtypes import INT_RANGES, fits, to_float32
from ascpy.language.builder import current
from ascpy.language.scalar import Scalar, bounds_of, convert, is_number, kind_of
from ascpy.language.traced import Traced, plain

Path = tuple[int, ...]

IN_EACH_BRANCH = "do the work that differs inside each branch"


class Unmergeable(Exception):
    """Says, after a name, why no variable can hold its values."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.fix = fix


def same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    simple = type(a) is type(b) and isinstance(a, int | float | str | bytes | range)
    return simple and repr(a) == repr(b)


def family(value: Any) -> Any:
    """Values of one family can share a variable; None where no variable can hold it."""
    if is_number(plain(value)):
        return Scalar
    if isinstance(value, Traced) and value.storable:
        return value.operand(current()).type if "ssa" not in vars(value) else value.ssa.type
    return None


def storage_dtype(value: Any) -> str:
    """The dtype of a variable that starts with this number."""
    kind, bounds = kind_of(value), bounds_of(value)
    if bounds is None or kind == "bool":
        return kind
    if current().kind == "vf" and all(fits(end, "int32") for end in bounds):
        return "int32"
    return "int64" if fits(bounds[1], "int64") else "uint64"


def wider(a: str, b: str) -> str:
    if a == b:
        return a
    order = ["bool", "int32", "int64", "uint64", "float32", "float64"]
    return max((dtype if dtype in order else "float32" for dtype in (a, b)), key=order.index)


def may_be_negative(value: Any) -> bool:
    return (bounds_of(value) or (0, 0))[0] < 0


def needs_uint64(value: Any) -> bool:
    """Whether it is sure to be too large for int64, or was masked so as to keep all 64 bits."""
    op = value.ssa.owner if isinstance(value, Scalar) else None
    if type(op) is ArithOp and op.operator.data == "and":
        return INT_RANGES["uint64"][1] in map(constant_of, op.inputs)
    return (bounds_of(value) or (0, 0))[0] >= 2**63


def as_stored(value: Any, kind: Attribute, subject: str) -> SSAValue:
    """The operand that puts `value` in a variable of this type."""
    if not isinstance(kind, ScalarType) or not is_number(plain(value)):
        stored: SSAValue = value.stored(current())
        return stored
    value = plain(value)
    bounds = bounds_of(value)
    if bounds is not None and kind.dtype not in INT_RANGES:
        small = max(-bounds[0], bounds[1]) <= 2**24
        if not (small or (isinstance(value, int) and to_float32(value) == value)):
            # The integer may yet turn out to be a variable that needs widening to a float.
            current().refuse_at_end(
                f"{subject} is an integer on one path and a float on another, and float32 would "
                "round it",
                "convert the integer with float(), or the float with int()",
            )
    return convert(value, kind.dtype).ssa


def merge(
    values: Sequence[Any], leaf: Callable[[Path, Sequence[Any]], Any], path: Path = ()
) -> Any:
    """Keeps what every path agrees on, and has `leaf` make a run-time value of the rest."""
    first = values[0]
    if isinstance(first, tuple):
        if all(type(v) is type(first) and len(v) == len(first) for v in values):
            items = [merge(c, leaf, (*path, i)) for i, c in enumerate(zip(*values, strict=True))]
            return rebuilt(first, items)
    elif all(same(first, value) for value in values):
        ssa = vars(first).get("ssa") if isinstance(first, Traced) else None
        if ssa is None or current().sees(ssa) or family(first) is None:
            return first
    families = [family(value) for value in values]
    other = next((v for v, f in zip(values, families, strict=True) if f != families[0]), values[-1])
    if families[0] is None or len(set(families)) > 1:
        one, another = _brief(first), _brief(other)
        another = "a different one" if another == one else another
        raise Unmergeable(
            f"is {one} on one path and {another} on another",
            next((value.merge_fix for value in values if hasattr(type(value), "merge_fix")), None)
            or "only numbers, tensors of one dtype and tuples of those can be chosen at run time; "
            + IN_EACH_BRANCH,
        )
    return leaf(path, values)


def rebuilt(like: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    made: tuple[Any, ...] = getattr(like, "_make", tuple)(items)
    return made


def _brief(value: Any) -> str:
    text = repr(value).removeprefix("<").removesuffix(", known at run time>")
    return text if len(text) < 40 else f"a {type(value).__name__}"


def common_type(values: Sequence[Any]) -> Attribute:
    if family(values[0]) is not Scalar:
        kind: Attribute = family(values[0])
        return kind
    numbers = [plain(value) for value in values]
    dtype = storage_dtype(numbers[0])
    for number in numbers:
        dtype = wider(dtype, storage_dtype(number))
    if dtype == "uint64" and any(map(may_be_negative, numbers)):
        dtype = "uint64" if any(map(needs_uint64, numbers)) else "int64"
    return ScalarType.of(dtype)


def traced_like(values: Sequence[Any], ssa: SSAValue) -> Any:
    """The run-time value that is one of `values`."""
    if family(values[0]) is not Scalar:
        return type(values[0]).of(ssa)
    every: Any = [bounds_of(plain(value)) for value in values]
    kind: Any = ssa.type
    if None in every or kind.dtype not in INT_RANGES:
        return Scalar.of(ssa)
    if kind.dtype == "uint64" and min(every)[0] < 0:
        # Where only its low bits are used, a negative number has wrapped.
        return Scalar.of(ssa)
    low, high = INT_RANGES[kind.dtype]
    return Scalar.bounded(
        ssa, (max(low, min(b[0] for b in every)), min(high, max(b[1] for b in every)))
    )
