"""Which inner axes of a tile loop are so short that their rows lie end to end in UB."""

from collections.abc import Mapping, Sequence
from math import prod

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.tile.blocks import Axis
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.layouts import LANES, Layout
from ascpy.passes.tile.lengths import Lengths
from ascpy.passes.tile.numbers import ONE

# Rows up to the first length are packed, and so are those up to the second that no bank minds.
_SHORT, _SHORT_IF_UNEVEN = 16, 47
# Where elements stand alone, rows are packed up to this many bytes, or a register's worth, and
# several axes up to this many elements.
_JOINED_BYTES, _JOINED_ELEMENTS = 128, 512


class ShortRows:
    """`axes` are those that were found short. In an elementwise loop, such rows share registers."""

    def __init__(
        self,
        nodes: Sequence[Node],
        extents: Mapping[str, Polynomial],
        lengths: Lengths,
        is_dense: bool,
        is_elementwise: bool,
    ) -> None:
        self._extents, self._lengths = extents, lengths
        self._is_dense, self._is_elementwise = is_dense, is_elementwise
        self._widest = max((byte_size(n.dtype, 1) for n in nodes if n.is_transfer), default=4)
        self.axes: set[str] = set()

    def admit(self, axis: str, inner: Sequence[str]) -> bool:
        """Whether it is packed, with the `inner` axes."""
        extent, lengths = self._extents[axis], self._lengths
        if self._is_elementwise and inner:
            is_short = lengths.at_most(self._product([axis, *inner]), _JOINED_ELEMENTS, forks=True)
        elif self._is_elementwise:
            most = max(_JOINED_BYTES // self._widest, LANES) if self._widest < 8 else _SHORT
            fills_registers = extent.constant in (LANES, 2 * LANES)
            is_short = not fills_registers and lengths.at_most(extent, most, forks=True)
        else:
            is_short = lengths.at_most(extent, _SHORT, forks=self._is_dense) or (
                lengths.at_most(extent, _SHORT_IF_UNEVEN) and lengths.is_uneven(extent)
            )
        if is_short:
            self.axes.add(axis)
        return is_short

    def are_joined(self, *axes: str) -> bool:
        return self._is_elementwise and bool(axes) and self.axes.issuperset(axes)

    def fit(self, layout: Layout, resident: list[str], axes: Mapping[str, Axis], room: int) -> bool:
        """For joined axes, the limit on their product stands for a limit on each."""
        if not self.are_joined(*resident) or layout.padded in resident or layout.spread > 1:
            return False
        others = [layout.room(a, axes[a].least) for a in layout.order if a not in resident]
        product = self._product(resident)
        most = min(self._lengths.bound(product), _JOINED_ELEMENTS)
        return most * prod(others) <= room and self._lengths.at_most(product, most)

    def _product(self, axes: Sequence[str]) -> Polynomial:
        return prod((self._extents[axis] for axis in axes), start=ONE)
