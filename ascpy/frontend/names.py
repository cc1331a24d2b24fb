"""What the names of one traced call hold, as its branches and loops part and meet."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.values import ConstantOp
from ascpy.frontend.liveness import Site
from ascpy.frontend.merging import same
from ascpy.frontend.variables import UNBOUND, Home, Widenings
from ascpy.language.builder import Builder
from ascpy.language.scalar import Scalar
from ascpy.language.traced import Traced

_MAX_NAMED_ITEMS = 16


def label(name: str, value: Any) -> Any:
    """Gives a value the Python name that it is first assigned to, and its parts names from that."""
    if isinstance(value, Traced):
        if hasattr(type(value), "_take_name"):
            value._take_name(name)  # type: ignore[attr-defined]
        owner = getattr(vars(value).get("ssa"), "owner", None)
        if isinstance(owner, AscOp) and type(owner) is not ConstantOp:
            was_returned = vars(value).pop("_was_returned", False)
            owner.label = name if was_returned else owner.label or name
    elif type(value) in (list, tuple):
        for index, item in enumerate(value if len(value) <= _MAX_NAMED_ITEMS else ()):
            if _is_object(item):
                label(f"{name}{index}", item)
    elif type(value).__dictoffset__ and not isinstance(value, type | ModuleType):
        # The methods of a plain class are not traced from their source, so they name nothing.
        for field, held in object.__getattribute__(value, "__dict__").items():
            if _is_object(held) or type(held) in (list, tuple):
                label(f"{name}_{field}", held)
    return value


def _is_object(value: Any) -> bool:
    """A number that gets no name stays inside the expression that uses it."""
    return issubclass(type(value), Traced) and not isinstance(value, Scalar)


class Names:
    def __init__(self, builder: Builder, widenings: Widenings) -> None:
        self.builder, self._widenings = builder, widenings
        # False from a jump until the next place where a path arrives.
        self.live = True
        self.homes: dict[str, Home] = {}
        self.updates: dict[str, Any] = {}
        # Why a name was unbound, should anything read it.
        self.reasons: dict[str, tuple[str, str]] = {}

    def bind(self, name: str, value: Any) -> Any:
        home = self.homes.get(name)
        if home is not None and home.block in self.builder.blocks:
            assigned = home.assign(value)
            if assigned is not value:
                return assigned
        return label(name, value)

    def home_for(self, name: str, value: Any, site: Site) -> Home:
        """The variable for a name that a construct assigns, holding the name's value now."""
        home = self.homes.get(name)
        reusable = home is not None and home.block in self.builder.blocks
        if home is None or not (home.users or (reusable and _holds_run_time(home, value))):
            home = self.homes[name] = Home(name, site, self._widenings)
        home.store(value, declare=not home.slots and not home.users)
        home.value = value
        home.users += 1
        return home

    def forget(self, names: Iterable[str]) -> None:
        for name in self.homes.keys() & names:
            self.homes[name].value = UNBOUND

    def explain(self, name: str, reason: tuple[str, str]) -> None:
        self.reasons[name] = reason

    def update(self, values: dict[str, Any]) -> bool:
        self.updates = values
        return bool(values)

    def changes(self, name: str) -> bool:
        return name in self.updates

    def take(self, name: str) -> Any:
        return self.updates[name]

    def unbinds(self, name: str) -> bool:
        return self.updates[name] is UNBOUND


def _holds_run_time(home: Home, value: Any) -> bool:
    return isinstance(value, Traced) and same(home.value, value)
