"""How much of each axis one step takes. It works on numbers, to plan, and on the kernel's own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ascpy.analysis.polynomials import Polynomial
from ascpy.language.scalar import Integer
from ascpy.passes.tile.layouts import Layout, Slot
from ascpy.passes.tile.writing import maximum, minimum, named, within


class Mode(Enum):
    # All of it is known to fit.
    RESIDENT = auto()
    # All of it has to fit, which is checked when the kernel runs.
    CLAMPED = auto()
    # A loop takes it a block at a time.
    CUT = auto()


@dataclass
class Axis:
    extent: Polynomial
    mode: Mode
    # Room is kept for this much of it, and a block is a multiple of `grain`.
    least: int = 1
    grain: int = 1
    most: int | None = None
    # Whether `least` only lets its positions share a load, so that a run may keep less room.
    is_for_reuse: bool = False


class Blocks:
    """Each axis in turn takes the room that the others leave, with `wanted` elements as its aim.

    `lengths` gives an axis's extent, or the most that it can be; `adjust` may shorten its block.
    For an axis in `reuse`, no room is kept for more positions than that to share a load.
    """

    def __init__(
        self,
        axes: Mapping[str, Axis],
        slots: Iterable[Slot],
        wanted: int,
        lengths: Callable[[str], Integer],
        adjust: Callable[[str, Any, Mapping[str, Any]], Any] = lambda axis, block, chosen: block,
        reuse: Mapping[str, Integer] = {},
    ) -> None:
        self._axes, self._lengths, self._reuse = axes, lengths, reuse
        self.of: dict[str, Any] = {a: lengths(a) for a in axes if axes[a].mode is Mode.RESIDENT}
        self._rooms: dict[Any, Any] = {}
        self._capacities: dict[Layout, int] = {}
        for slot in slots:
            known = self._capacities.get(slot.layout, slot.capacity)
            self._capacities[slot.layout] = min(known, slot.capacity)
        for mode in (Mode.CLAMPED, Mode.CUT):
            for name in [name for name, axis in axes.items() if axis.mode is mode]:
                block = adjust(name, self._limit(name, wanted), self.of)
                if self._leaves_room(name):
                    block = minimum(block, maximum(lengths(name), 1))
                self.of[name] = named(within(block, 1, 2**20), f"{name}_block")

    def _leaves_room(self, name: str) -> bool:
        """Whether a block that is no longer than its extent shortens a pitch, or helps another."""
        orders = [layout.order for layout in self._capacities if name in layout.order]
        return any(order[0] != name or set(order) - {name, *self.of} for order in orders)

    def _limit(self, name: str, wanted: int) -> Any:
        axis, limits = self._axes[name], dict[Any, Any]()
        for layout, capacity in self._capacities.items():
            if name in layout.order:
                others = [other for other in layout.order if other != name]
                key = layout.padding(name), frozenset((n, layout.padding(n)) for n in others)
                aim = min(capacity, wanted) if axis.mode is Mode.CUT else capacity
                limits[key] = min(limits.get(key, (aim,))[0], aim), layout, others
        found: Any = axis.most or (2**20 if limits else wanted)
        for aim, layout, others in limits.values():
            taken: Any = 1
            for other in others:
                taken = taken * self.room(layout, other)
            found = minimum(found, layout.most(name, aim // maximum(taken, 1)))
        least = 1 if axis.is_for_reuse else axis.least
        return maximum(found, least) // axis.grain * axis.grain

    def least(self, name: str) -> Any:
        axis = self._axes[name]
        if not axis.is_for_reuse:
            return axis.least
        if name not in self._rooms:
            most = minimum(minimum(self._lengths(name), self._reuse.get(name, 2**20)), axis.least)
            self._rooms[name] = named(maximum(most, 1), f"{name}_least")
        return self._rooms[name]

    def room(self, layout: Layout, axis: str) -> Any:
        if axis not in self.of:
            return layout.room(axis, self.least(axis))
        key = axis, layout.padding(axis)
        if key not in self._rooms:
            self._rooms[key] = named(layout.room(axis, self.of[axis]), f"{axis}_pitch")
        return self._rooms[key]

    def strides(self, layout: Layout) -> dict[str, Any]:
        found, stride = {}, layout.spread
        for at, axis in reversed(list(enumerate(layout.order))):
            found[axis] = stride
            if at:
                key = tuple((each, layout.padding(each)) for each in layout.order[at:])
                room = self.room(layout, axis)
                if len(key) > 1 and key not in self._rooms:
                    self._rooms[key] = named(room * stride, f"{layout.order[at - 1]}_stride")
                stride = self._rooms[key] if len(key) > 1 else room
        return found

    def footprint(self, layout: Layout) -> Any:
        total = 1
        for axis in layout.order:
            total = total * self.room(layout, axis)
        return total
