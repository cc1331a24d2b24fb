"""Replaces the steps that a tile loop recorded by copies and vector functions.

Steps gather into a segment until something must happen between them: control flow around other
steps, a jump, or a call that may touch memory. What later code needs of a segment waits in UB.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.attributes import attribute_of, literal_of
from ascpy.dialects.asc.base import AscOp, all_ops, dissolve, erase, move_before, ops_in
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.traits import PURE
from ascpy.dialects.asc.values import ArithOp, ConvertOp, LoadOp, OffsetOp, StoreOp, VarOp
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.language.builder import block_of, current
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import Scalar, convert
from ascpy.language.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascpy.language.tiles import graph
from ascpy.language.tiles.aliasing import LoopOrder, Traffic
from ascpy.language.tiles.fusion import located, name_of
from ascpy.language.tiles.graph import Buffer, Node
from ascpy.language.tiles.indices import Tiles
from ascpy.language.tiles.segments import Array, Segment, Transfer, copy, new_buffer
from ascpy.language.tiles.splitting import ElementSplitting, RowSplitting, Splitting, branch
from ascpy.language.tiles.steps import Extent, StepOp, TileType, is_tile
from ascpy.language.tiles.walks import Flat, named
from ascpy.language.traced import call


def lower_loop(tiles: Tiles, body: Block, name: str, owner: str, location: Any) -> None:
    """Adds the loop whose `body` has been traced. `name` is its variable, in function `owner`."""
    builder = current()
    _simplify(body)
    ops = _ops_under(body)
    splitting = _splitting(tiles, ops)
    lowering = _Lowering(splitting, body, f"{owner}_{'tile' if tiles.length is None else 'rows'}")
    order = LoopOrder(_arguments(ops), lowering.tensor_at)
    order.enter()
    lowering.hoist(ops)
    with builder.appending_to(body):
        with _before(body.first_op):
            splitting.enter(Scalar.bounded(body.args[0], (0, 2**62)), name)
        lowering.block(body)
    for op in reversed(ops):
        if _is_tile_op(op) and op.parent is not None:
            erase(op)
    bounds = [convert(v, "int64").ssa for v in (splitting.first, splitting.end, splitting.step)]
    with located(location):
        sizes = (
            named(tiles.count, "count"),
            1 if tiles.length is None else named(tiles.length, "length"),
        )
        shares = splitting.core, splitting.cores, splitting.first, splitting.end
        call("tile_loop", tiles.split, *sizes, *shares)
    builder.add(control.ForOp, bounds, None, [body], location, direction=1).label = name
    order.leave()


def _ops_under(block: Block) -> list[AscOp]:
    return [inner for op in ops_in(block) for inner in (op, *all_ops(op))]


def _type_of(op: AscOp) -> TileType:
    kind: Any = op.results[0].type
    found: TileType = getattr(kind, "content", kind)
    return found


def _gives_tile(op: AscOp) -> bool:
    return bool(op.results) and is_tile(op.results[0])


def _is_tile_op(op: AscOp) -> bool:
    if isinstance(op, VarOp | LoadOp):
        return _gives_tile(op)
    return isinstance(op, StepOp) or (isinstance(op, StoreOp) and is_tile(op.place))


def _is_inside(value: SSAValue, body: Block) -> bool:
    block = block_of(value)
    while block is not None and block is not body:
        block = block.parent_block()
    return block is body


def _simplify(body: Block) -> None:
    """Inlines the helpers that work on tiles, and drops the steps that nothing needs."""
    for op in reversed(_ops_under(body)):
        if isinstance(op, control.HelperOp):
            kept = [pair for pair in zip(op.names, op.inputs, strict=True) if not is_tile(pair[1])]
            op.operands = [value for _, value in kept]
            op.properties["arg_names"] = attribute_of(tuple(name for name, _ in kept))
            if not control.returns_of(op) and any(map(_is_tile_op, all_ops(op))):
                dissolve(op)
        elif isinstance(op, StoreOp) and is_tile(op.place) and not _is_inside(op.place, body):
            # A closure keeps the name alive, but nothing can read a tile after its loop.
            variable: Any = op.place.owner
            erase(op)
            if variable.result.first_use is None:
                erase(variable)
        elif _is_tile_op(op):
            if op.results and op.results[0].first_use is None:
                erase(op)
        elif any(map(is_tile, op.inputs)):
            raise CompileError(
                "this call does not take tiles",
                "assign the tile to `local[t.head]` of a LocalTensor, and pass that",
                op.location,
            )


def _splitting(tiles: Tiles, ops: list[AscOp]) -> Splitting:
    steps = [op for op in ops if isinstance(op, StepOp)]
    moved = [
        DataType(types.dtype_of(op.inputs[0]))
        for op in steps
        if op.action.data in ("load", "store") and literal_of(op.detail) == Extent.FULL.value
    ]
    per_row = [op for op in steps if _gives_tile(op) and _type_of(op).extent is Extent.PER_ROW]
    if tiles.length is None:
        if per_row:
            raise CompileError(
                "a reduction over a tile would depend on where asc.tiles happens to cut",
                "loop over asc.rows(count, length), which reduces each row",
                per_row[0].location,
            )
        return ElementSplitting(tiles, moved)
    # Only control flow and other calls make a value wait in a buffer of its own.
    may_wait = any(not _is_tile_op(op) and _ends_segment(op) for op in ops)
    held = [DataType(_type_of(op).dtype) for op in steps if may_wait and _gives_tile(op)]
    row_copies = any(literal_of(op.detail) == Extent.PER_ROW.value for op in steps)
    narrowest = min((dtype.sizeof() for dtype in moved + held), default=4)
    return RowSplitting(tiles, moved, narrowest, row_copies or (may_wait and bool(per_row)))


@contextmanager
def _before(anchor: Any) -> Iterator[None]:
    """What is added to the open block goes before `anchor`, or without one stays at the end."""
    block = current().blocks[-1]
    last = block.last_op
    yield
    while anchor is not None and last is not None and last.next_op is not None:
        move_before(anchor, last.next_op)


def _ends_segment(op: AscOp) -> bool:
    if op.regions:
        return any(_is_tile_op(inner) or _is_observable(inner) for inner in all_ops(op))
    return _is_observable(op)


def _is_observable(op: AscOp) -> bool:
    if isinstance(op, CallOp):
        return any(PURE not in form.keys for form in INTRINSICS[op.callee.data].forms)
    return isinstance(op, control.JumpOp | control.ConditionOp | control.InvokeOp)


def _identity(address: SSAValue) -> Any:
    """Equal for two addresses that are spelt alike."""
    owner: Any = address.owner
    if isinstance(owner, OffsetOp | ArithOp | ConvertOp):
        return owner.name, *owner.properties.values(), address.type, *map(_identity, owner.inputs)
    return address


def _root(address: SSAValue) -> SSAValue:
    return _root(address.owner.base) if isinstance(address.owner, OffsetOp) else address


def _global_accesses(ops: list[AscOp]) -> list[StepOp]:
    return [
        op
        for op in ops
        if isinstance(op, StepOp) and op.action.data in ("load", "store")
        if not isinstance(op.inputs[0].type, types.LocalType)
    ]


def _arguments(ops: list[AscOp]) -> dict[SSAValue, bool]:
    """Those that the steps use, and whether they write them."""
    found: dict[SSAValue, bool] = {}
    for op in _global_accesses(ops):
        root = _root(op.inputs[0])
        found[root] = found.get(root, False) or op.action.data == "store"
    return found


class _Lowering:
    def __init__(self, splitting: Splitting, body: Block, name: str) -> None:
        self.splitting, self.body, self.name = splitting, body, name
        self.nodes: dict[SSAValue, Node] = {}
        # The buffer of each variable and LocalTensor.
        self.buffers: dict[SSAValue, Buffer] = {}
        self.tensors: dict[Any, GlobalTensor] = {}
        self.arrays: dict[tuple[SSAValue, Extent], Array] = {}
        self.shared_rows: dict[Array, Buffer] = {}
        self.traffic = Traffic()

    def hoist(self, ops: list[AscOp]) -> None:
        """Makes before the loop what no step changes: GlobalTensors, and the rows all share."""
        accesses = _global_accesses(ops)
        for op in accesses:
            if not _is_inside(_root(op.inputs[0]), self.body):
                self.tensor_at(_root(op.inputs[0]))
        stored = {_root(op.inputs[0]) for op in accesses if op.action.data == "store"}
        if any(map(_is_observable, ops)):
            return
        transfers = []
        for op in accesses:
            address = op.inputs[0]
            is_fixed = not _is_inside(address, self.body) and _root(address) not in stored
            is_row = literal_of(op.detail) == Extent.PER_COLUMN.value
            if is_row and op.parent is self.body and is_fixed:
                array = self.array_of(op)
                if array not in self.shared_rows:
                    with located(op.location):
                        dtype = array.tensor.dtype.name
                        buffer = new_buffer(self.splitting, dtype, array.name, array.extent)
                    self.shared_rows[array] = buffer
                    transfers.append(Transfer(array, buffer, op.location))

        def load() -> None:
            for transfer in transfers:
                copy(self.splitting, transfer, Flat, is_load=True)

        if transfers:
            branch(self.splitting.first < self.splitting.end, load)

    def tensor_at(self, address: SSAValue) -> GlobalTensor:
        """An offset address becomes a view, so that later passes see which argument it is in."""
        key, owner = _identity(address), address.owner
        known = self.tensors.get(key)
        if known is not None and current().sees(known.ssa):
            return known
        if isinstance(address.type, types.GlobalType):
            tensor = GlobalTensor.of(address)
        elif isinstance(owner, OffsetOp):
            tensor = self.tensor_at(owner.base)[Scalar.of(owner.offset)]
        else:
            name = f"{name_of(address, 'array')}_gm"
            tensor = named(GlobalTensor(GlobalAddress.of(address)), name)
        self.tensors[key] = tensor
        return tensor

    def array_of(self, op: StepOp) -> Array:
        address = op.inputs[0]
        tensor, extent = self.tensor_at(address), Extent(literal_of(op.detail))
        name = name_of(address, "array").removesuffix("_gm")
        array = Array(tensor, name, extent, self.tensor_at(_root(address)))
        return self.arrays.setdefault((tensor.ssa, extent), array)

    def block(self, block: Block) -> None:
        """Lowers the block that is open."""
        segment, pending = Segment(self.splitting, self.name, self.traffic), []
        for op in ops_in(block):
            if _is_tile_op(op):
                with _before(op):
                    self.record(op, segment)
                pending.append(op)
                is_local = op.inputs and isinstance(op.inputs[0].type, types.LocalType)
                # Another view of the LocalTensor may be read next.
                if not is_local or op.results:
                    continue
            elif not _ends_segment(op):
                continue
            with _before(op):
                self.finish(segment, pending)
            segment, pending = Segment(self.splitting, self.name, self.traffic), []
            if isinstance(op, control.LoopOp):
                self.expect_stores(op)
            for region in op.regions:
                with current().appending_to(region.block):
                    self.block(region.block)
        self.finish(segment, pending)

    def expect_stores(self, loop: AscOp) -> None:
        """An inner loop's stores come before the loads of its next iteration."""
        for op in all_ops(loop):
            is_store = isinstance(op, StepOp) and op.action.data == "store"
            if is_store and (argument := self.tensors.get(_root(op.inputs[0]))) is not None:
                self.traffic.stored[argument] = None

    def buffer_for(self, value: SSAValue, kind: TileType, changes: bool) -> Buffer:
        extent = Extent.PER_ROW if kind.extent is Extent.PER_ROW else Extent.FULL
        owner: Any = value.owner
        with located(owner.location):
            dtype = "uint8" if kind.dtype == "bool" else kind.dtype
            return new_buffer(self.splitting, dtype, name_of(value, "kept"), extent, changes)

    def record(self, op: AscOp, segment: Segment) -> None:
        if isinstance(op, VarOp):
            self.buffers[op.result] = self.buffer_for(op.result, _type_of(op), changes=True)
            for initial in op.inputs:
                segment.write(self.buffers[op.result], self.nodes[initial], op.location)
        elif isinstance(op, StoreOp):
            segment.write(self.buffers[op.place], self.nodes[op.value], op.location)
        elif isinstance(op, LoadOp):
            buffer, dtype = self.buffers[op.place], _type_of(op).dtype
            self.nodes[op.result] = segment.read_buffer(buffer, dtype, op.location)
        elif isinstance(op, StepOp):
            self.record_step(op, segment)

    def record_step(self, op: StepOp, segment: Segment) -> None:
        if op.action.data in ("size", "length"):
            number = getattr(self.splitting, op.action.data)
            op.results[0].replace_all_uses_with(convert(number, "int64").ssa)
        elif op.action.data == "store":
            segment.write(self.memory_of(op), self.nodes[op.inputs[1]], op.location)
        else:
            node = self.nodes[op.results[0]] = self.node_of(op, segment)
            node.name = node.name or op.label

    def memory_of(self, op: StepOp) -> Array | Buffer:
        address = op.inputs[0]
        if not isinstance(address.type, types.LocalType):
            array = self.array_of(op)
            with located(op.location):
                tensor = named(array.tensor, f"{array.name}_part")
                call("tile_access", tensor, array.extent.value, op.action.data == "store")
            return array
        if address not in self.buffers:
            name, extent = name_of(address, "local"), Extent(literal_of(op.detail))
            self.buffers[address] = Buffer(LocalTensor.of(address), name, extent, True, True)
        return self.buffers[address]

    def node_of(self, op: StepOp, segment: Segment) -> Node:
        action, dtype = op.action.data, _type_of(op).dtype
        if action == "spread":
            return self.nodes[op.inputs[0]]
        if action == "duplicate":
            return graph.number(Scalar.of(op.inputs[0]), dtype, op.location)
        if action != "load":
            inputs = [self.nodes[value] for value in op.inputs]
            is_alone = op.inputs[0].has_one_use() and inputs[0].name is None
            if action == "exp" and inputs[0].action == "sub" and is_alone:
                action, inputs = "exp_sub", list(inputs[0].inputs)
            return Node(action, dtype, inputs, literal_of(op.detail), op.location)
        memory = self.memory_of(op)
        if isinstance(memory, Buffer):
            return segment.read_buffer(memory, dtype, op.location)
        return segment.read_array(memory, op.location, self.shared_rows.get(memory))

    def finish(self, segment: Segment, ops: list[AscOp]) -> None:
        """Ends a segment, keeping the values that later ones use."""
        own = set(ops)
        kept: dict[SSAValue, Node] = {}
        for op in ops:
            if not _gives_tile(op) or isinstance(op, VarOp):
                continue
            value = op.results[0]
            node = self.nodes[value]
            if node.is_at_hand or all(use.operation in own for use in value.uses):
                continue
            buffer = self.buffer_for(value, _type_of(op), changes=False)
            segment.write(buffer, node, op.location)
            kept[value] = graph.read(buffer, node.dtype, op.location)
        segment.finish()
        self.nodes |= kept
