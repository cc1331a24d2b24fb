"""What the names of one traced call hold, as its branches and loops part and meet."""

from collections.abc import Iterable
from typing import Any

from ascpy.dialects.asc.base import AscOp
from ascpy.frontend.liveness import Site
from ascpy.frontend.merging import same
from ascpy.frontend.variables import UNBOUND, Home, Widenings
from ascpy.language.builder import Builder
from ascpy.language.scalar import Scalar
from ascpy.language.traced import Traced

_MAX_NAMED_ITEMS = 16


def label(name: str, value: Any) -> Any:
    """Gives a value the Python name that it is first assigned to."""
    if isinstance(value, Traced):
        owner = getattr(vars(value).get("ssa"), "owner", None)
        if isinstance(owner, AscOp) and owner.name != "asc.constant":
            was_returned = vars(value).pop("_was_returned", False)
            owner.label = name if was_returned else owner.label or name
    elif type(value) in (list, tuple) and len(value) <= _MAX_NAMED_ITEMS:
        for index, item in enumerate(value):
            if isinstance(item, Traced) and not isinstance(item, Scalar):
                label(f"{name}{index}", item)
    return value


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
