"""Makes a vector function of each `tile.compute`."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.allocations import AUTOMATIC
from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import all_ops, erase, ops_in
from ascpy.dialects.asc.control import FuncOp, InvokeOp, functions_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import MemType
from ascpy.dialects.intrinsics.traits import has
from ascpy.dialects.target import CoreKind
from ascpy.dialects.tile.groups import ComputeOp
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language import reg
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import Scalar, convert
from ascpy.language.tensors import LocalTensor, UbAddress
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import AUTHORS_UB, Kernel, TilePass
from ascpy.passes.tile.filling import STRIP, JoinedNest, filled
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.instructions import held_as
from ascpy.passes.tile.nests import Arguments, Nest, Sweep
from ascpy.passes.tile.registers import is_aligned
from ascpy.passes.tile.writing import located, name_of, named, ssa

_MAX_NARROW_INDEX = 2**16 - 1


class Vectorise(TilePass):
    name = "vectorise"

    def run(self, kernel: Kernel) -> None:
        module: Any = kernel.op.parent_op()
        taken = len(functions_of(module))
        for op in all_ops(kernel.op):
            if type(op) is ComputeOp:
                symbol = f"{kernel.op.symbol.data}_tile.{taken + len(kernel.writer.functions)}"
                with kernel.writer.before(op):
                    _Function(kernel, op).write(symbol)
                erase(op)


class _Function:
    def __init__(self, kernel: Kernel, op: ComputeOp) -> None:
        self.kernel, self.location, numbers = kernel, op.location, kernel.numbers
        self.sweeps = []
        for each in ops_in(op.body):
            sweep: Any = each
            sinks = graph.rewritten(graph.sinks_of(sweep, numbers), self._from_start)
            sizes = {axis: numbers.of(size) for axis, size in sweep.extents.items()}
            plain = Sweep(sinks, sizes, sweep.literal("lane"), sweep.literal("is_single", False))
            self.sweeps.append(filled(plain, sweep.literal("joined", ()), numbers))
        self.body, self.names, self.passed = Block(), list[str](), list[SSAValue]()
        self.arguments = Arguments({}, {}, {}, {})

    def _from_start(self, node: Node) -> Node:
        """A view may start anywhere, and a gather only at a block."""
        while (
            node.given_access
            and node.access.memory
            and type(op := node.access.memory.owner) is values.OffsetOp
        ):
            offset = node.access.offset + self.kernel.numbers.of(
                convert(Scalar.of(op.offset), "int64")
            )
            node = node.changed(given_access=node.access.changed(memory=op.base, offset=offset))
        return node

    def _declare(self, name: str, value: SSAValue) -> SSAValue:
        self.names.append(name)
        self.passed.append(value)
        return self.body.insert_arg(value.type, len(self.body.args))

    def _pass_memory(self, node: Node) -> None:
        memory, writer, dtype = node.access.memory, self.kernel.writer, held_as(node.dtype)
        if memory is not None and (memory, dtype) not in self.arguments.memory:
            tensor, is_own = LocalTensor.of(memory), dtype == types.dtype_of(memory)
            tensor = tensor if is_own else tensor.reinterpret_cast(DataType(dtype))
            address = writer.add(values.AddressOfOp, [tensor.ssa], types.UbPointerType.of(dtype))
            self.arguments.memory[memory, dtype] = UbAddress.of(
                self._declare(node.access.tensor, address.result)
            )

    def _pass_number(self, number: Polynomial, name: str, is_natural: bool) -> None:
        if number.key not in self.arguments.numbers:
            value = self.kernel.numbers.scalar(number)
            if isinstance(value, Scalar):
                name = getattr(value.ssa.owner, "label", None) or name
                declared = self._declare(name, convert(value, "int32", wrap=not is_natural).ssa)
                value = Scalar.bounded(declared, (0, 2**18) if is_natural else None)
            self.arguments.numbers[number.key] = value

    def _pass_all(self) -> None:
        every = [(sweep, ancestry(sweep.sinks)) for sweep in self.sweeps]
        accesses = [node for _, nodes in every for node in nodes if node.given_access]
        for node in sorted(accesses, key=lambda node: node.kind is not graph.WRITE):
            self._pass_memory(node)
        for node in (node for _, nodes in every for node in nodes if node.kind is graph.SPLAT):
            if node.detail not in self.arguments.scalars:
                value = values.constant_of(node.detail)
                if value is None:
                    name = name_of(node.detail, "")
                    value = Scalar.of(self._declare(name, node.detail))
                    self.arguments.names[node.detail] = name and f"{name}_reg"
                self.arguments.scalars[node.detail] = value
        for sweep, nodes in every:
            for axis, size in sweep.sizes.items():
                names = {STRIP: "group_size", sweep.group: "tile_size"}
                self._pass_number(size, names.get(axis, f"{axis}_size"), is_natural=True)
            for node in (node for node in nodes if node.given_access):
                access = node.access
                self._pass_number(
                    access.offset, f"{access.tensor or 'first'}_offset", bool(access.memory)
                )
                for axis, stride in access.strides.items():
                    self._pass_number(
                        stride,
                        f"{axis.strip()}_stride",
                        bool(access.memory) and axis not in access.backwards,
                    )
                self._require_reach(node, sweep)

    def _require_reach(self, node: Node, sweep: Sweep) -> None:
        """The compiler's own tensors are short enough for the 16-bit indices of a gather."""
        access, numbers = node.access, self.kernel.numbers
        if not access.memory or byte_size(node.dtype, 1) > 2 or sweep.lane not in node.axes:
            return
        if access.is_own or access.blocked or is_aligned(node, sweep.lane):
            return
        last = access.offset
        for axis, stride in access.strides.items():
            last += stride * (0 if axis in access.backwards else sweep.sizes[axis] - 1)
        with located(node.location):
            reach = numbers.scalar(last)
            self.kernel.writer.add(
                RequireOp,
                [ssa(reach <= _MAX_NARROW_INDEX, "bool"), ssa(reach)],
                problem="this gathers element {} of a tensor of narrow elements, and the limit "
                "is 65,535",
                fix="use a shorter LocalTensor, or rows that are a multiple of 32 bytes",
            )

    def write(self, symbol: str) -> None:
        writer = self.kernel.writer
        self._pass_all()
        with writer.function("vf", self.body):
            everything = named(reg.create_mask(DataType("float32")), "all")
            stored, loaded = set[Any](), set[Any]()
            for sweep in self.sweeps:
                reads, writes = (self._roots(sweep, kind) for kind in (graph.READ, graph.WRITE))
                with located(sweep.sinks[0].location):
                    if writes & (stored | loaded):
                        reg.local_mem_bar(MemType.VEC_ALL, MemType.VEC_ALL)
                        stored, loaded = set(), set()
                    elif reads & stored:
                        reg.local_mem_bar()
                        stored, loaded = set(), loaded | stored
                    kind = Nest if sweep.group is None else JoinedNest
                    kind(writer, sweep, self.arguments, everything).write()
                stored, loaded = stored | writes, loaded | reads
        details: dict[str, Any] = {
            "symbol": symbol,
            "kind": "vf",
            "core": CoreKind.VECTOR,
            "arg_names": tuple(self.names),
        }
        writer.functions.append(FuncOp.make((), None, self.location, [self.body], **details))
        writer.add(InvokeOp, self.passed, symbol=symbol)

    def _roots(self, sweep: Sweep, kind: Any) -> set[Any]:
        nodes: Sequence[Node] = ancestry(sweep.sinks)
        found = [self.kernel.aliases.roots(n.access.memory) for n in nodes if n.kind is kind]
        # Tensors that are placed by hand may share bytes.
        return {
            root if has(root.owner, AUTOMATIC) else AUTHORS_UB for roots in found for root in roots
        }
