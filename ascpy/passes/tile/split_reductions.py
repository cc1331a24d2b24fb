"""Where there are too few rows for the cores, has a team of them share each row's reductions.

Each member reduces its part of the row, and leaves the result in a workspace. After a barrier, all
reduce those results. Only a launch knows the cores and gives a workspace, so this needs an example.
"""

from typing import Any

from ascpy.analysis.core_kinds import has_cube_core
from ascpy.analysis.examples import CORES, declare, declared
from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc.attributes import attribute_of
from ascpy.dialects.asc.base import erase
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import GmPointerType
from ascpy.language.scalar import ceildiv
from ascpy.language.system import get_block_idx, get_block_num, sync_all
from ascpy.language.tensors import GlobalAddress, GlobalTensor
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, TilePass, always_runs
from ascpy.passes.tile.graph import Access, Node, ancestry
from ascpy.passes.tile.meet_cores import knows_its_core
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.widen_loops import Nest
from ascpy.passes.tile.writing import maximum, minimum, named, round_up, when, within

# Two barriers take as long as a pass over this many elements.
_LEAST_ELEMENTS = 32 * 1024
# A team takes this much of an axis that is contiguous in memory, and a member a multiple of it.
_RUN = 256
_MEMBER, _EARLIER = "member", "earlier_member"


class SplitReductions(TilePass):
    name = "split-reductions"

    def run(self, kernel: Kernel) -> None:
        if (
            CORES not in kernel.facts.example
            or knows_its_core(kernel.op)
            or has_cube_core(kernel.op)
        ):
            return
        for loop in kernel.outermost_loops():
            is_once = loop.parent is kernel.op.body and always_runs(loop, kernel.op)
            is_shared = loop.split.data or not loop.axes
            if is_once and is_shared and (nest := Nest.of(kernel, loop)) is not None:
                with kernel.writer.before(loop):
                    if (axis := _axis_to_split(kernel, nest)) and _Teams(kernel, nest, axis).form():
                        erase(loop)


def add_workspace(kernel: FuncOp, name: str, dtype: str, elements: int) -> GlobalTensor:
    """A new argument, with so many elements for each block."""
    argument = kernel.body.insert_arg(GmPointerType.of(dtype), len(kernel.body.args))
    kernel.properties["arg_names"] = attribute_of((*kernel.names, name))
    declare(kernel, "workspace", [*declared(kernel, "workspace"), (dtype, elements)])
    return named(GlobalTensor(GlobalAddress.of(argument)), f"{name}_gm")


def _axis_to_split(kernel: Kernel, nest: Nest) -> str | None:
    nodes = nest.nodes
    over = sorted({axis for node in nodes for axis in node.over if axis in nest.slices})
    lengths = {
        axis: kernel.facts.value_of(kernel.numbers.natural(nest.slices[axis])) for axis in over
    }
    if not over or None in lengths.values() or nest.whole:
        return None
    axis = max(over, key=lambda each: lengths[each] or 0)
    written = {root for sink in nest.sinks for root in kernel.roots(sink.access.memory)}
    for node in nodes:
        if axis in node.over:
            is_whole_rows = node.axes - {axis} <= nest.shared.keys() and nest.slices.keys() >= {
                *node.over
            }
            if node.kind is graph.BEST or not is_whole_rows:
                return None
        elif (
            node.kind is graph.READ
            and axis not in node.axes
            and written & kernel.roots(node.access.memory)
        ):
            return None
    return None if any(axis in sink.axes and not sink.is_transfer for sink in nest.sinks) else axis


class _Teams:
    def __init__(self, kernel: Kernel, nest: Nest, axis: str) -> None:
        self.kernel, self.nest, self.axis, self.numbers = kernel, nest, axis, kernel.numbers
        transfers = [node.access for node in nest.nodes if node.is_transfer and axis in node.axes]
        contiguous = {
            a for access in transfers for a, s in access.strides.items() if s.constant == 1
        }
        self.runs = {a: _RUN if a in contiguous else 1 for a in (*nest.shared, axis)}

    def form(self) -> bool:
        facts, natural, nest = self.kernel.facts, self.numbers.natural, self.nest
        counts = {a: ceildiv(natural(extent), self.runs[a]) for a, extent in nest.shared.items()}
        teams: Any = 1
        elements = ONE
        for axis, count in counts.items():
            teams, elements = teams * count, elements * self.runs[axis]
        for axis in {axis for node in nest.nodes if self.axis in node.over for axis in node.over}:
            elements *= nest.slices[axis]
        is_long = facts.prefers(natural(elements) >= _LEAST_ELEMENTS)
        if not (is_long and facts.holds((teams > 0) & (2 * teams <= get_block_num()))):
            return False
        self._share(named(within(teams, 1, 2**20), "teams"), counts)
        self._write_stages()
        return True

    def _share(self, teams: Any, counts: dict[str, Any]) -> None:
        """Each axis becomes a slice of what this core has. A core without a team has nothing."""
        nest, natural, of = self.nest, self.numbers.natural, self.numbers.of
        core = named(get_block_idx(), "core")
        self.members = named(within(get_block_num() // teams, 1, 2**20), "members")
        team = named(minimum(core // self.members, teams - 1), "team") if counts else 0
        self.member = named(within(core - team * self.members, 0, 2**20), "member")
        self.core, self.leader = core, named(team * self.members, "first_member")
        self.starts: dict[str, Polynomial] = {}
        for axis in reversed(counts):
            is_first = axis == next(iter(counts))
            count = within(counts[axis], 1, 2**20)
            start = named((team if is_first else team % count) * self.runs[axis], f"{axis}_start")
            team = team if is_first else team // count
            self.starts[axis] = of(start)
            if self.runs[axis] > 1:
                size = minimum(natural(nest.shared[axis]) - start, self.runs[axis])
                nest.slices[axis] = of(named(size, f"{axis}_size"))
        length = natural(nest.slices[self.axis])
        part = named(round_up(ceildiv(length, self.members), self.runs[self.axis]), "part")
        start = named(minimum(self.member * part, length), f"{self.axis}_start")
        self.starts[self.axis] = of(start)
        nest.slices[self.axis] = of(named(minimum(length - start, part), f"{self.axis}_size"))
        self.dropped = {axis for axis in counts if self.runs[axis] == 1}
        earlier = named(minimum(maximum(self.member, 0), self.members), "earlier_members")
        nest.slices |= {_MEMBER: of(self.members), _EARLIER: of(earlier)}
        nest.shared = {}

    def _own_part(self, node: Node) -> Node:
        access = node.given_access
        if access is not None:
            offset = access.offset
            for axis, stride in access.strides.items():
                offset += stride * self.starts.get(axis, ZERO)
            strides = {a: s for a, s in access.strides.items() if a not in self.dropped}
            backwards = tuple(axis for axis in access.backwards if axis in strides)
            access = access.changed(offset=offset, strides=strides, backwards=backwards)
        over = tuple(axis for axis in node.over if axis not in self.dropped)
        return (
            node.inputs[0]
            if node.over and not over
            else node.changed(given_access=access, over=over)
        )

    def _write_stages(self) -> None:
        stages: list[list[Node]] = []
        depths: dict[Node, int] = {}

        def exchanged(node: Node) -> Node:
            if self.axis not in node.over:
                return node
            depth = max((depths.get(each, 0) for each in ancestry(node.inputs)), default=0)
            stages.extend([] for _ in range(depth + 1 - len(stages)))
            part = node if node.kind is graph.FOLD else node.changed(kind=graph.FOLD, detail="add")
            slots = self._slots(part)
            own = slots.changed(offset=self.numbers.of(self.core) * slots.strides[_MEMBER])
            strides = {a: s for a, s in slots.strides.items() if a != _MEMBER}
            stages[depth].append(graph.write(own.changed(strides=strides), part))
            among = _MEMBER if node.kind is graph.FOLD else _EARLIER
            parts = graph.read(
                slots.changed(strides={among: slots.strides[_MEMBER], **strides}), node.location
            )
            depths[parts] = depth + 1
            total = part.changed(inputs=(parts,), over=(among,))
            return total if node.kind is graph.FOLD else node.changed(inputs=(*node.inputs, total))

        sinks = graph.rewritten(graph.rewritten(self.nest.sinks, self._own_part), exchanged)
        for stage in stages:
            self._write(stage)
            sync_all()
        once = [sink for sink in sinks if sink.is_transfer and self.axis not in sink.axes]
        self._write([sink for sink in sinks if sink not in once])
        if once:
            with when(self.member == 0):
                self._write(once)

    def _write(self, sinks: list[Node]) -> None:
        if sinks:
            self.nest.sinks = sinks
            self.nest.write(split=False)

    def _slots(self, part: Node) -> Access:
        """A new argument, with room for each core's result. It starts at this team's."""
        kernel, size, strides = self.kernel.op, 1, {}
        for axis in sorted(part.axes):
            strides[axis], size = Polynomial.of(size), size * _RUN
        name = f"{part.name or 'partial'}_parts"
        memory = add_workspace(kernel, name, part.dtype, size).ssa
        strides = {_MEMBER: Polynomial.of(size), **dict(reversed(strides.items()))}
        return Access(memory, self.numbers.of(self.leader) * size, strides, tensor=name)
