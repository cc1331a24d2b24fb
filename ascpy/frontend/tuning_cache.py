"""What autotuning chose, kept beside the build cache: one file for each kind of launch."""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import ascpy
from ascpy.frontend.contents import cell_content, is_atom, is_library
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.frontend.reads import names_in
from ascpy.runtime.build.cache import content_key, private_folder, scratch_folder


class Choice(NamedTuple):
    # Each argument that the choice is for, as text.
    arguments: dict[str, str]
    cores: str
    device: str
    # The position of the config, and for every config its time or why it has none.
    best: int
    times_us: list[float | None]
    reasons: list[str]


def _texts(value: Any, seen: set[int]) -> Iterator[str]:
    """The source of a function, and the functions and plain values that it names."""
    if isinstance(value, DeviceFunction):
        value = value.source.written
    if is_atom(value):
        yield repr(value)
    elif id(value) in seen:
        return
    elif isinstance(value, list | tuple | dict):
        seen.add(id(value))
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item, seen)
    elif isinstance(value, FunctionType) and not is_library(value.__module__):
        seen.add(id(value))
        try:
            yield inspect.getsource(value)
        except OSError:
            yield repr((value.__code__.co_code, value.__code__.co_names))
        named = [value.__globals__.get(name) for name in sorted(names_in(value.__code__))]
        for each in (*named, *map(cell_content, value.__closure__ or ()), value.__defaults__):
            yield from _texts(each, seen)


class StoredChoices:
    """A file that is damaged counts as absent, and a cache that cannot be written is not."""

    def __init__(self, kernel: DeviceFunction, configs: Sequence[Mapping[str, Any]]) -> None:
        self._count = len(configs)
        self._source = content_key(ascpy.__version__, repr(configs), *_texts(kernel, set()))

    def _path(self, arguments: Mapping[str, str], cores: str, device: str) -> Path:
        launch = content_key(repr(sorted(arguments.items())), cores, device)
        return private_folder("tuning") / f"{self._source}-{launch}.json"

    def _read(self, path: Path) -> Choice | None:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            choice = Choice(**json.loads(path.read_bytes()))
            is_whole = len(choice.times_us) == len(choice.reasons) == self._count
            is_own = self._path(*choice[:3]) == path and type(choice.best) is int
            if is_whole and is_own and choice.best in range(self._count):
                return choice
        return None

    def find(self, arguments: Mapping[str, str], cores: str, device: str) -> Choice | None:
        return self._read(self._path(arguments, cores, device))

    def all(self) -> list[Choice]:
        paths = sorted(private_folder("tuning").glob(f"{self._source}-*.json"))
        return [*filter(None, map(self._read, paths))]

    def add(self, choice: Choice) -> None:
        with suppress(OSError), scratch_folder("cpu") as scratch:
            (scratch / "choice").write_text(json.dumps(choice._asdict(), indent=1), "utf-8")
            (scratch / "choice").replace(self._path(*choice[:3]))
