"""The intrinsic table. Op classes, overload resolution, checks and emission all derive from it."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from ascpy.dialects.intrinsics.schema import Intrinsic

# The modules that hold rows, the most used first.
FAMILIES = (
    "vector",
    "copy",
    "memory",
    "system",
    "register",
    "automatic",
    "tiles",
    "scalar_unit",
    "cores",
    "debugging",
    "shapes",
    "pools",
    "tensor_lists",
    "reduce",
    "compare",
    "quantise",
    "sorting",
    "copy_layouts",
    "atomics",
    "advanced",
    "rearrange",
    "cube",
    "matmul",
)


class _Table(Mapping[str, Intrinsic]):
    """Imports families until it has the row, so that a compile pays only for what it calls."""

    def __init__(self) -> None:
        self._rows: dict[str, Intrinsic] = {}
        self._loaded: set[str] = set()

    def _load(self, wanted: str = "") -> dict[str, Intrinsic]:
        for family in FAMILIES:
            if wanted in self._rows:
                break
            if family not in self._loaded:
                rows = import_module(f"{__package__}.{family}").ROWS
                self._rows |= {row.name: row for row in rows}
                self._loaded.add(family)
        return self._rows

    def __getitem__(self, name: str) -> Intrinsic:
        return self._rows.get(name) or self._load(name)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())


INTRINSICS = _Table()
