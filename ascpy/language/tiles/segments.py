"""Tile operations with no control flow between them: loads, one vector function, and stores."""

from typing import Any, NamedTuple

from ascpy.dialects.enums import HardEvent
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.copies import data_copy_pad
from ascpy.language.dtypes import DataType
from ascpy.language.params import DataCopyPadExtParams
from ascpy.language.scalar import Scalar, convert
from ascpy.language.tensors import GlobalTensor
from ascpy.language.tiles import graph
from ascpy.language.tiles.aliasing import Traffic, same_address, wait_if_shared
from ascpy.language.tiles.fusion import fuse, located
from ascpy.language.tiles.graph import Buffer, Node, Write
from ascpy.language.tiles.splitting import Splitting
from ascpy.language.tiles.steps import Extent
from ascpy.language.tiles.walks import AcrossRows, Walk, named


class Array:
    """An operand in global memory, and the part of it that goes with a tile.

    `argument` is the kernel's argument that it is a view of.
    """

    def __init__(
        self, tensor: GlobalTensor, name: str, extent: Extent, argument: GlobalTensor
    ) -> None:
        self.tensor, self.name, self.extent, self.argument = tensor, name, extent, argument


class Transfer(NamedTuple):
    array: Array
    buffer: Buffer
    location: Any


def new_buffer(
    splitting: Splitting, dtype: str, name: str, extent: Extent, changes: bool = False
) -> Buffer:
    tensor = LocalTensorAuto(DataType(dtype), splitting.elements(extent))
    return Buffer(named(tensor, f"{name}_local"), name, extent, changes)


def copy(splitting: Splitting, transfer: Transfer, walk: type[Walk], is_load: bool) -> None:
    tensor, extent, local = transfer.array.tensor, transfer.array.extent, transfer.buffer.tensor
    with located(transfer.location):
        offset = splitting.offset(extent)
        view = tensor[offset] if isinstance(offset, Scalar) else tensor
        gap = "dst_stride" if is_load else "src_stride"
        shape = splitting.copy_shape(extent, local.dtype, walk, gap)
        if is_load:
            data_copy_pad(local, view, shape, DataCopyPadExtParams(local.dtype))
        else:
            data_copy_pad(view, local, shape)


class Segment:
    """Collects reads and writes in program order. What was written is read from its register."""

    def __init__(self, splitting: Splitting, name: str, traffic: Traffic) -> None:
        self.splitting, self.name, self.traffic = splitting, name, traffic
        self.loads: list[Transfer] = []
        self.seen: dict[Any, Node] = {}
        # By array or buffer, the last value written and where; the latest is last.
        self.written: dict[Any, tuple[Node, Any]] = {}
        # For each array, the writes that its value in `seen` has taken account of.
        self.accounted: dict[Any, set[tuple[Any, Node]]] = {}

    def read_buffer(self, buffer: Buffer, dtype: str, location: Any) -> Node:
        if buffer not in self.seen:
            self.seen[buffer] = graph.read(buffer, dtype, location)
        return self.seen[buffer]

    def read_array(self, array: Array, location: Any, loaded: Buffer | None = None) -> Node:
        dtype = array.tensor.dtype.name
        if array not in self.seen:
            if loaded is None:
                with located(location):
                    loaded = new_buffer(self.splitting, dtype, array.name, array.extent)
                self.loads.append(Transfer(array, loaded, location))
            self.seen[array] = graph.read(loaded, dtype, location)
        # The caller may have passed one array twice, and a write through one name shows in both.
        accounted = self.accounted.setdefault(array, set())
        for other, (value, _) in self.written.items():
            if not isinstance(other, Array) or other is array or (other, value) in accounted:
                continue
            is_as_wide = other.tensor.dtype.bits == array.tensor.dtype.bits
            if is_as_wide and other.extent is array.extent:
                accounted.add((other, value))
                flag = convert(same_address(array.tensor, other.tensor), "uint8")
                flag = named(flag, f"{array.name}_is_{other.name}")
                is_same = graph.as_mask(graph.number(flag, "uint8", location))
                self.seen[array] = graph.choice(
                    is_same, graph.viewed(value, dtype), self.seen[array]
                )
        return self.seen[array]

    def write(self, target: Array | Buffer, value: Node, location: Any) -> None:
        self.accounted[target] = {(other, written) for other, (written, _) in self.written.items()}
        self.written.pop(target, None)
        self.written[target] = value, location
        self.seen[target] = value

    def finish(self) -> None:
        """Adds the segment's code."""
        writes, stores = [], []
        for target, (value, location) in self.written.items():
            if isinstance(target, Array):
                with located(location):
                    buffer = new_buffer(self.splitting, value.dtype, target.name, target.extent)
                stores.append(Transfer(target, buffer, location))
                target = buffer
            writes.append(Write(target, graph.storable(value), location))
        functions = self._without_hazards(writes) if writes else []
        nodes = graph.ancestry(write.value for write in writes)
        read = {node.detail for node in nodes if node.action == "load"}
        traffic = self.traffic
        traffic.loaded |= {t.array.argument: None for t in self.loads if t.buffer not in read}
        wait_if_shared([t.array.argument for t in self.loads], traffic.stored, HardEvent.MTE3_MTE2)

        def add(walk: type[Walk]) -> None:
            for transfer in self.loads:
                copy(self.splitting, transfer, walk, is_load=True)
            name = self.name + "_short" * (walk is AcrossRows)
            for each in functions:
                fuse(name, each, walk, self.splitting.sizes(walk))
            wait_if_shared([t.array.argument for t in stores], traffic.loaded, HardEvent.MTE2_MTE3)
            for transfer in stores:
                copy(self.splitting, transfer, walk, is_load=False)

        if functions or self.loads:
            self.splitting.for_each_walk(add)
        traffic.stored |= {transfer.array.argument: None for transfer in stores}

    def _without_hazards(self, writes: list[Write]) -> list[list[Write]]:
        """Inside a vector function, only a register orders a store after a load of its address.

        Any other write to what the function reads goes to a spare buffer, and a second function
        moves it.
        """
        nodes = graph.ancestry(write.value for write in writes)
        reads = [node for node in nodes if node.action == "load" and node.detail.changes]
        is_one_pass = all(node.stage == 0 for node in nodes)
        first, second = [], []
        for write in writes:
            buffer, value, location = write
            rivals = [node for node in reads if buffer.may_overlap(node.detail)]
            sources = graph.ancestry([value]) if rivals else []
            if all(is_one_pass and n.detail is buffer and n in sources for n in rivals):
                first.append(write)
                continue
            with located(location):
                spare = new_buffer(self.splitting, value.dtype, f"new_{buffer.name}", buffer.extent)
            first.append(Write(spare, value, location))
            second.append(Write(buffer, graph.read(spare, value.dtype, location), location))
        return [first, second] if second else [first]
