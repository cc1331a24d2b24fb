"""Orders tiles that fit UB into loads, sweeps of the vector unit, and stores.

A value waits in a slot between two sweeps. All other values of a sweep stay in registers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ascpy.analysis.aliases import buffer_behind
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.tile.groups import BufferOp
from ascpy.passes.tile import graph
from ascpy.passes.tile.graph import MAP, PLACES, PREFIX, PRINT, READ, WRITE, Node, ancestry
from ascpy.passes.tile.layouts import Arranger, Part, Slot, slot_of

SLOW = frozenset({"exp", "exp_sub", "ln", "sqrt", "div"})
# Of one sweep: instructions, loaded tiles and live registers. Constants take the other registers.
_MAX_WORK, _MAX_LOADS, _MAX_LIVE = 128, 12, 17


@dataclass(eq=False)
class Sweep:
    domain: frozenset[str]
    # The kind and the axes of the reductions or scans in it.
    ordered: tuple[Any, ...] = ()
    piece: int = 0
    jobs: list[Node] = field(default_factory=list)
    sinks: list[Node] = field(default_factory=list)
    lane: str | None = None
    # The axes that go along the registers together, if `lane` is not alone.
    joined: tuple[str, ...] = ()


class Transfer(NamedTuple):
    node: Node
    part: Part
    slot: Slot
    pickers: tuple[Node, ...]


class Compute(NamedTuple):
    sweeps: list[Sweep]


class Print(NamedTuple):
    value: Node
    order: tuple[str, ...]


class Pass(NamedTuple):
    """A loop over an axis, a block at a time; or with `is_round`, over each position."""

    axis: str
    items: list["Item"]
    is_round: bool = False


Item: TypeAlias = Transfer | Compute | Print | Pass


def slots_in(item: Item) -> Iterator[Slot]:
    nodes: Iterable[Node] = ()
    match item:
        case Pass():
            yield from (slot for inner in item.items for slot in slots_in(inner))
        case Compute():
            nodes = ancestry(sink for sweep in item.sweeps for sink in sweep.sinks)
        case Transfer():
            yield item.slot
            nodes = item.pickers
        case Print():
            nodes = [item.value]
    yield from filter(None, map(slot_of, nodes))


def flattened(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield from flattened(item.items) if isinstance(item, Pass) else [item]


def domain_of(node: Node) -> frozenset[str]:
    """The axes of the loops that make it."""
    return node.axes.union(*[each.axes for each in node.inputs], node.consumed)


def worth_storing(nodes: Sequence[Node]) -> set[Node]:
    """Those that must wait in UB, and those that cost more to make again than to load."""
    users: dict[Node, list[Node]] = defaultdict(list)
    stored = {node for node in nodes if node.over or (node.is_transfer and node.kind is READ)}
    for node in nodes:
        for each in set(node.inputs):
            users[each].append(node)
        if node.is_transfer:
            stored.update(picker for picker in node.pickers if picker.kind is not PLACES)
        elif node.kind in (PRINT, graph.BEST):
            stored.add(node.inputs[0])
    costs: dict[Node, int] = {}
    for node in nodes:
        if node.kind is MAP and node.axes and node not in stored:
            cost = (8 if node.detail in SLOW else 1) + sum(
                costs.get(n, 0) for n in set(node.inputs)
            )
            is_repeated = any(domain_of(user) > node.axes for user in users[node])
            if cost >= (4 if is_repeated else 8) and (is_repeated or len(users[node]) > 1):
                stored.add(node)
            else:
                costs[node] = cost
    return stored


def _may_share(first: Any, second: Any) -> bool:
    """Any of the author's LocalTensors may be a view of another, unless their owners differ."""
    if any(isinstance(m, Slot) or type(m.owner) is BufferOp for m in (first, second)):
        return first is second
    owners = [*map(buffer_behind, (first, second))]
    return None in owners or owners[0] is owners[1]


def name_for(node: Node) -> str:
    if node.name or node.given_access:
        return node.name or node.access.tensor or "positions"
    if node.kind is graph.FOLD:
        return {"add": "sum", "max": "greatest", "min": "least"}[node.detail]
    return (
        "running_sum"
        if node.kind is PREFIX
        else graph.NOUNS.get(node.detail, "condition" if node.dtype == "bool" else "bits")
    )


class Stage:
    """`ready` has the read of each value that is in a slot, and gains those that this leaves.

    `inline` reductions are over just the block at hand, and are part of the write that adds them.
    """

    def __init__(
        self, arranger: Arranger, stored: set[Node], inline: set[Node], ready: dict[Node, Node]
    ) -> None:
        self._arranger, self._stored, self._inline = arranger, set(stored), inline
        self.ready, self._before = ready, set(ready)
        self._sweeps: list[Sweep] = []
        # For each stored value, the sweep that makes it, or that its load must follow.
        self._position: dict[Node, int] = {}
        self._pieces: dict[Node, int] = {}
        self._loads: dict[Slot, Transfer] = {}
        self._slots: dict[int, Slot] = {}
        self._made_in: dict[Slot, Sweep] = {}

    def items(self, wanted: Sequence[Node], sinks: Sequence[Node]) -> list[Item]:
        nodes = ancestry([*wanted, *sinks], self._before)
        self._cut_chains(nodes)
        local = [sink for sink in sinks if sink.kind is WRITE and not sink.is_transfer]
        last = self._hazards(nodes, local, sinks)
        writes = {sink: self._filling(sink) for sink in sinks if sink.is_transfer}
        for node in nodes:
            if node in self._stored or (node in local and node not in last):
                self._place(node)
            elif (write := writes.get(node)) is not None:
                self._pieces[write] = self._pieces[node]
                self._place(write)
        earliest = len(self._sweeps)
        for sink in last:
            self._pieces[sink] = -1
            self._place(sink, earliest)
        for node in wanted:
            self._read(node)
        ends: list[Item] = [*{id(t.part): t for t in map(self._transfer, writes)}.values()]
        ends += [
            Print(self._read(sink.inputs[0]), tuple(sink.inputs[1].access.strides))
            for sink in sinks
            if sink.kind is PRINT
        ]
        for sweep in reversed(self._sweeps):
            self._connect(sweep)
        return self._in_order(ends)

    def _cut_chains(self, nodes: Sequence[Node]) -> None:
        """Before a sweep would spill registers, or grow slow to compile."""
        uses = Counter(each for node in nodes for each in set(node.inputs))
        piece, work, loads, live = 0, 0, set[Node](), dict[Node, int]()
        for node in nodes:
            if node.kind is MAP and node.axes:
                if work >= _MAX_WORK or len(loads) >= _MAX_LOADS or sum(live.values()) > _MAX_LIVE:
                    self._stored.update(live)
                    piece, work, loads, live = piece + 1, 0, set(), {}
                work += 1
                live[node] = 3 if node.dtype == "bool" else 1 + (byte_size(node.dtype, 1) == 8)
            self._pieces[node] = piece
            for each in set(node.inputs):
                loads.update([each] if each.is_transfer else [])
                uses[each] -= 1
                if not uses[each]:
                    live.pop(each, None)

    def _hazards(
        self, nodes: Sequence[Node], local: list[Node], sinks: Sequence[Node]
    ) -> list[Node]:
        """The writes that must follow every other sweep, since they change what those read.

        Within a sweep, only a register orders a store after a load of its address.
        """
        reads = [n for n in nodes if n.kind is READ and not n.is_transfer]
        needs = {job: set(self._inside(job)) for job in (*sinks, *self._stored.intersection(nodes))}
        last = []
        for sink in local:
            rivals = [r for r in reads if _may_share(r.access.memory, sink.access.memory)]
            readers = [job for job, own in needs.items() if not own.isdisjoint(rivals)]
            is_in_step = all(r.access.key == sink.access.key and not r.detail for r in rivals)
            if rivals and not (is_in_step and readers == [sink]):
                last.append(sink)
                self._stored.update(job.inputs[0] for job in readers if job in local)
        return last

    def _inside(self, job: Node) -> list[Node]:
        """It and what is made with it, with the stored values that those take."""
        found = dict.fromkeys(pending := [job])
        while pending:
            for each in pending.pop().inputs:
                if each not in found and not (each in self._stored or each in self._before):
                    pending.append(each)
                found[each] = None
        return list(found)

    def _filling(self, sink: Node) -> Node | None:
        """The write into the slot that goes to GM, unless its value lies there already."""
        (part, shift), value = self._arranger.parts[sink], sink.inputs[0]
        if value.axes == sink.axes and part.span == 1 and not part.access.backwards:
            if value.is_transfer or value in self.ready:
                held = self._read(value)
                slot: Any = slot_of(held)
                if (
                    slot.layout == part.layout
                    and not slot.backwards
                    and not held.access.offset.terms
                ):
                    self._slots[id(part)], slot.is_copied = slot, True
                    return None
            elif value in self._stored:
                self.ready[value] = graph.read(
                    self._slot(sink).access(), value.location, value.name
                )
                return None
        return graph.write(self._slot(sink).access(shift), value, sink.location)

    def _slot(self, node: Node) -> Slot:
        part = self._arranger.parts[node][0]
        if id(part) not in self._slots:
            name, backwards = part.access.tensor, part.access.backwards
            self._slots[id(part)] = Slot(
                name, node.dtype, part.layout, node.location, backwards, True
            )
        return self._slots[id(part)]

    def _transfer(self, node: Node) -> Transfer:
        pickers = tuple(n if n.kind is PLACES else self._read(n) for n in node.pickers)
        return Transfer(node, self._arranger.parts[node][0], self._slot(node), pickers)

    def _read(self, node: Node) -> Node:
        if node not in self.ready:
            if node.is_transfer:
                transfer = self._transfer(node)
                self._loads.setdefault(transfer.slot, transfer)
                access = transfer.slot.access(self._arranger.parts[node][1])
            else:
                layout = self._arranger.layout(node.dtype, node.axes)
                access = Slot(name_for(node), node.dtype, layout, node.location).access()
            self.ready[node] = graph.read(access, node.location, node.name)
        return self.ready[node]

    def _place(self, job: Node, earliest: int = 0) -> None:
        inside = self._inside(job)
        needed = [node for node in inside[1:] if node in self._position]
        if job.is_transfer:
            self._position[job] = max((self._position[node] for node in needed), default=-1)
            return
        lead = next((node for node in inside if node in self._inline), job)
        domain, piece = domain_of(lead) | job.axes, self._pieces[job]
        ordered = (lead.kind, frozenset(lead.over)) if lead.over else ()
        lane = job.access.blocked if job.kind is WRITE else None
        for node in needed:
            is_in_register = node.axes == domain == domain_of(node) and not node.is_transfer
            earliest = max(earliest, self._position[node] + (not is_in_register))
        for at, sweep in enumerate(self._sweeps[earliest:], earliest):
            is_alike = not ordered or sweep.ordered in ((), ordered)
            is_alike &= lane is None or sweep.lane in (None, lane)
            if sweep.domain == domain and sweep.piece == piece and is_alike:
                self._position[job] = at
                break
        else:
            self._position[job] = len(self._sweeps)
            self._sweeps.append(sweep := Sweep(domain, piece=piece))
        sweep.jobs.append(job)
        sweep.ordered, sweep.lane = sweep.ordered or ordered, sweep.lane or lane

    def _connect(self, sweep: Sweep) -> None:
        """Its graph, from slots to slots. The sweeps that read those are connected already."""
        jobs = [job for job in sweep.jobs if job.kind is WRITE or job in self.ready]
        outside = (self._stored | self._before).difference(sweep.jobs)
        nodes = ancestry(jobs, outside)
        done = {n: self._read(n) for node in nodes for n in node.inputs if n in outside}
        for job, made in zip(jobs, graph.rewritten(jobs, lambda node: node, done), strict=True):
            sink = made if job.kind is WRITE else graph.write(self.ready[job].access, made)
            sweep.sinks.append(sink)
            if (slot := slot_of(sink)) is not None:
                self._made_in[slot] = sweep

    def _in_order(self, ends: list[Item]) -> list[Item]:
        """Each load goes just before the function that first needs it."""
        items: list[Item] = []
        function: list[Sweep] = []
        work = 0

        def finish() -> None:
            nonlocal function, work
            items.extend([Compute(function)] if function else [])
            function, work = [], 0

        def load(slot: Slot) -> None:
            if (transfer := self._loads.pop(slot, None)) is not None:
                for needed in slots_in(transfer):
                    load(needed)
                    if self._made_in.get(needed) in function:
                        finish()
                items.append(transfer)

        for sweep in (sweep for sweep in self._sweeps if sweep.sinks):
            size = len(ancestry(sweep.sinks))
            if function and (work + size > 2 * _MAX_WORK or 0 < function[-1].piece != sweep.piece):
                finish()
            for slot in slots_in(Compute([sweep])):
                load(slot)
            function.append(sweep)
            work += size
        for slot in list(self._loads):
            load(slot)
        finish()
        return items + ends
