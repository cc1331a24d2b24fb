"""The C++ variable behind a Python name whose value depends on the path taken."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc.base import AscOp, move_before
from ascpy.dialects.asc.types import PlaceType, ScalarType
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.frontend.merging import (
    Path,
    Unmergeable,
    as_stored,
    family,
    may_be_negative,
    merge,
    needs_uint64,
    rebuilt,
    same,
    storage_dtype,
    traced_like,
    wider,
)
from ascpy.language.builder import current
from ascpy.language.scalar import Scalar, is_number
from ascpy.language.traced import plain

UNBOUND: Any = object()


class Widenings:
    """A loop's body is traced once, so a variable may turn out too narrow after it was read.

    The trace then runs to its end, and is redone with the dtypes noted here.
    """

    def __init__(self) -> None:
        self.dtypes: dict[Any, str] = {}
        # The variables that may be negative, and those that are sure to pass int64.
        self.signed: set[Any] = set()
        self.unsigned: set[Any] = set()
        self.begin_trace()

    def begin_trace(self) -> None:
        self.stale = False
        self._seen: Counter[Any] = Counter()

    def key(self, origin: Any) -> Any:
        self._seen[origin] += 1
        return origin, self._seen[origin]

    def dtype_for(self, variable: Any, held: str | None, number: Any) -> str:
        """What a variable of dtype `held` must be to take this number too.

        A uint64 that may go below zero, as a count of what remains does, is kept as int64.
        """
        if may_be_negative(number) and not self.stale:
            self.signed.add(variable)
        if needs_uint64(number):
            self.unsigned.add(variable)
        needed = wider(held or storage_dtype(number), storage_dtype(number))
        is_signed = variable in self.signed and variable not in self.unsigned
        return "int64" if needed == "uint64" and is_signed else needed


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    elif value is not UNBOUND and family(value) is not None:
        yield path, value


class Home:
    """One variable for each number or tensor in the name's value."""

    def __init__(self, name: str, origin: Any, widenings: Widenings) -> None:
        self.name, self.widenings = name, widenings
        self.key = widenings.key((origin, name))
        self.block: Block = current().blocks[-1]
        self.slots: dict[tuple[Path, Any], SSAValue] = {}
        # The open constructs that need it, and the value that it holds on the path being traced.
        self.users = 0
        self.value: Any = UNBOUND

    def store(self, value: Any, declare: bool = False) -> None:
        """`declare` says that the path so far is that of the declaration."""
        if not same(value, self.value):
            for path, leaf in _leaves(value):
                self._store_leaf(path, leaf, declare)

    def _store_leaf(self, path: Path, value: Any, declare: bool) -> None:
        builder, kind = current(), family(value)
        slot = self.slots.get((path, kind))
        if kind is Scalar:
            number = plain(value)
            held: Any = slot and slot.type
            dtype = held.content.dtype if held else self.widenings.dtypes.get((self.key, path))
            needed = self.widenings.dtype_for((self.key, path), dtype, number)
            if slot is not None and needed != dtype:
                self.widenings.dtypes[self.key, path] = needed
                self.widenings.stale = True
                return
            content = ScalarType.of(needed)
        else:
            content = kind
        stored = as_stored(value, content, f"`{self.name}`")
        if slot is None:
            initial = [stored] if declare else []
            with builder.appending_to(self.block):
                variable = builder.add(VarOp, initial, PlaceType.of(content))
            variable.label = "_".join([self.name, *map(str, path)])
            slot = self.slots[path, kind] = variable.result
            if declare:
                if kind is Scalar and isinstance(value, Scalar) and value.ssa is stored:
                    self._take_over(variable, value)
                return
        builder.add(StoreOp, [slot, stored])

    def _take_over(self, variable: VarOp, value: Scalar) -> None:
        """Declares the variable where the name was first assigned, in place of a constant."""
        first = value.ssa.owner
        if not isinstance(first, AscOp) or first.parent is not self.block:
            return
        if first.label != variable.label or first.next_op is None:
            return
        first.label = None
        if first.next_op is not variable:
            move_before(first.next_op, variable)
        load = LoadOp.make([variable.result], value.ssa.type, first.location)
        self.block.insert_op_after(load, variable)
        variable.location = first.location
        value.ssa.replace_uses_with_if(load.result, lambda use: use.operation is not variable)
        value.ssa = load.result

    def assign(self, value: Any) -> Any:
        """Stores a number as it is assigned, so that the C++ reads like the Python."""
        slot: Any = self.slots.get(((), Scalar))
        if not is_number(value) or (slot is None and not self.users):
            return value
        if not isinstance(value, Scalar) and not self.users:
            return value
        dtype = slot.type.content.dtype if slot else self.widenings.dtypes.get((self.key, ()))
        if dtype not in (None, storage_dtype(value)):
            return value
        self.store(value)
        self.value = self._load((), [value]) if isinstance(value, Scalar) else value
        return self.value

    def _load(self, path: Path, values: Sequence[Any]) -> Any:
        slot: Any = self.slots[path, family(values[0])]
        return traced_like(values, current().add(LoadOp, [slot], slot.type.content).result)

    def refresh(self, number: Scalar) -> Any:
        """Reads the number that the variable holds again, unless that would change its dtype."""
        slot: Any = self.slots.get(((), Scalar))
        return self._load((), [number]) if slot and slot.type.content is number.ssa.type else number

    def reload(self, value: Any, path: Path = ()) -> Any:
        """The value at the top of a loop, which any iteration may have left."""
        if isinstance(value, tuple):
            items = [self.reload(item, (*path, i)) for i, item in enumerate(value)]
            return rebuilt(value, items)
        if value is UNBOUND or family(value) is None:
            return value
        return type(loaded := self._load(path, [value])).of(loaded.ssa)

    def meet(self, values: Sequence[Any]) -> Any:
        """The value where the paths meet. Raises `Unmergeable`."""
        if all(value is UNBOUND for value in values):
            return UNBOUND
        require_mergeable(values)
        return merge(values, self._load)


def require_mergeable(values: Sequence[Any]) -> None:
    if any(value is UNBOUND for value in values):
        raise Unmergeable("has no value on some path", "give it one beforehand")
    merge(values, lambda path, leaves: None)
