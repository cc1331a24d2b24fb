"""The tensors in which one group's stages leave tiles for each other."""

from math import prod
from typing import Any, NamedTuple

from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import TPosition
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS
from ascpy.passes.tile.cube.cuts import Cuts
from ascpy.passes.tile.cube.operands import MADE_BYTES, Columns
from ascpy.passes.tile.cube.stages import Route, Side, Stages, Step
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.sweeps import name_for
from ascpy.passes.tile.writing import round_up


def name_of(operand: Node) -> str:
    is_converted = operand.name is None and operand.detail == "cast"
    return name_for(operand.inputs[0] if is_converted else operand)


class Room(NamedTuple):
    """For so many `slots` of so many `elements`."""

    name: str
    dtype: str
    elements: int
    slots: int = 1
    position: Any = TPosition.VECCALC
    strides: Any = None

    @property
    def bytes(self) -> int:
        return byte_size(self.dtype, self.elements * self.slots) + BLOCK_BYTES


class Rooms:
    """An operand that the vector cores make has `columns` in UB, and one of `matrices` in L1."""

    def __init__(self, stages: Stages, cuts: Cuts) -> None:
        self._cuts, self._stages = cuts, stages
        self.results = {node: self._result(step) for node, step in stages.steps.items()}
        self.waiting = {node: self._waiting(node, last) for node, last in stages.waiting.items()}
        self.columns: dict[tuple[Step, Side], Room] = {}
        self.matrices: dict[tuple[Step, Side], Room] = {}
        for step, side in (*stages.sides(Route.AHEAD), *stages.sides(Route.ONCE)):
            name, dtype, stage = name_of(side.node), side.node.dtype, stages.of[step.node] - 1
            lines, depth = cuts.most(side.axis), cuts.most(step.k)
            unit = max(BLOCK_BYTES // byte_size(dtype, 1), FRACTAL_ROWS)
            elements = round_up(lines, FRACTAL_ROWS) * round_up(depth, unit)
            slots = stages.slots(stage - 1, stage) if side.route is Route.AHEAD else 1
            self.matrices[step, side] = Room(f"{name}_l1", dtype, elements, slots, TPosition.A1)
            if side.stored is None:
                elements = Columns.elements(dtype, cuts.own(side.axis), depth)
                self.columns[step, side] = Room(f"{name}_local", dtype, elements)

    def _result(self, step: Step) -> Room:
        cuts, (rows, columns) = self._cuts, (side.axis for side in step.sides)
        sizes = {axis: cuts.own(axis) for axis in step.batch}
        sizes |= {rows or "": cuts.own(rows), columns or " ": round_up(cuts.most(columns), 8)}
        strides = {axis: prod([*sizes.values()][at + 1 :]) for at, axis in enumerate(sizes)}
        stage, own = self._stages.of[step.node], {axis: strides[axis] for axis in step.axes}
        name, slots = f"{step.node.name or 'sums'}_local", self._stages.slots(stage - 1, stage)
        # A row's last register is loaded whole, and must not reach a slot that is being filled.
        spare = LANES if slots > 1 and cuts.most(columns) % LANES else 0
        return Room(name, step.node.dtype, prod(sizes.values()) + spare, slots, strides=own)

    def _waiting(self, node: Node, last: int) -> Room:
        cuts = self._cuts
        axes = sorted((a for a in cuts.extents if a in node.axes), key=lambda a: a != cuts.halved)
        strides, elements = cuts.strides(axes, node.dtype)
        slots = self._stages.slots(self._stages.of[node], last)
        return Room(f"{name_for(node)}_local", node.dtype, elements, slots, strides=strides)

    @property
    def axes(self) -> set[str]:
        """Those whose bounds the rooms rely on."""
        tiles = (*self.results.values(), *self.waiting.values())
        found = {axis for room in tiles for axis in room.strides}
        return found | {a for step, side in self.matrices for a in (step.k, side.axis) if a}

    @property
    def ub_bytes(self) -> int:
        rooms = (*self.results.values(), *self.waiting.values(), *self.columns.values())
        made = {
            step.sides.index(s) for step, s in self._stages.sides(Route.IN_PARTS) if not s.stored
        }
        return sum(room.bytes for room in rooms) + MADE_BYTES * len(made)

    @property
    def l1_bytes(self) -> int:
        return sum(room.bytes for room in self.matrices.values())
