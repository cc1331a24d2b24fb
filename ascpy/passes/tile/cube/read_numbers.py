"""Has the scalar unit read single integers from GM, so that the cube core has them too.

Elsewhere `item()` and an index go through UB, which only a vector core has.
"""

from operator import add, mul, sub
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.argument_uses import written_arguments
from ascpy.dialects.asc.attributes import attribute_of
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile import arrays
from ascpy.dialects.tile.types import INTEGERS, dims_of
from ascpy.language.scalar import Scalar, convert
from ascpy.language.tensors import GlobalTensor
from ascpy.passes.tile.base import Kernel, TilePass, is_local
from ascpy.passes.tile.lower_copies import require_index
from ascpy.passes.tile.overlap import Overlaps, view_of
from ascpy.passes.tile.writing import maximum, minimum, named, number, ssa

_FUNCTIONS = {"add": add, "sub": sub, "mul": mul, "min": minimum, "max": maximum}


class ReadNumbers(TilePass):
    name = "read-numbers"

    def run(self, kernel: Kernel) -> None:
        reader = _Reader(kernel)
        for op in all_ops(kernel.op):
            with kernel.writer.before(op):
                if type(op) is arrays.ItemOp and reader.can_read(op.value):
                    found = named(reader.read(op.value), op.label or "number")
                    op.result.replace_all_uses_with(found.ssa)
                    erase(op)
                elif type(op) in (arrays.TileLoadOp, arrays.TileStoreOp):
                    reader.settle_lookups(op)


class _Reader:
    def __init__(self, kernel: Kernel) -> None:
        module: Any = kernel.op.parent_op()
        self._writer, self._overlaps = kernel.writer, Overlaps(kernel)
        self._stores = [op for op in all_ops(kernel.op) if type(op) is arrays.TileStoreOp]
        self._written = written_arguments(module)

    def can_read(self, tile: SSAValue) -> bool:
        op: Any = tile.owner
        if dtype_of(tile) not in INTEGERS or any(dim != 1 for dim in dims_of(tile)):
            return False
        if type(op) is arrays.PickOp:
            return self.can_read(op.source)
        if type(op) is arrays.MapOp:
            is_known = op.function.data in ("cast", *_FUNCTIONS)
            return is_known and all(map(self.can_read, op.inputs))
        if type(op) is not arrays.TileLoadOp:
            return type(op) is arrays.SplatOp
        is_plain = not (op.selection.lookups or op.selection.mask or is_local(view_of(op).memory))
        roots = self._overlaps.roots(op)
        return is_plain and not (
            any(self._overlaps.may_meet(op, store) for store in self._stores)
            or any(getattr(root, "index", -1) in self._written for root in roots)
        )

    def read(self, tile: SSAValue) -> Any:
        op: Any = tile.owner
        if type(op) is arrays.PickOp:
            return self.read(op.source)
        if type(op) is arrays.SplatOp:
            return Scalar.of(op.number)
        if type(op) is arrays.MapOp:
            given = [convert(self.read(each), "int64", wrap=True) for each in op.inputs]
            if op.function.data in ("min", "max") and dtype_of(tile) == "uint64":
                given = [convert(each, "uint64", wrap=True) for each in given]
            found = _FUNCTIONS[op.function.data](*given) if given[1:] else given[0]
            return convert(found, dtype_of(tile), wrap=True)
        view = view_of(op)
        steps = zip(op.selection.starts, view.strides, strict=True)
        offset = sum((number(at) * number(stride) for at, stride in steps), number(view.offset))
        return GlobalTensor.of(view.memory).get_value(offset)

    def settle_lookups(self, op: Any) -> None:
        """An index that is one number moves the start."""
        chosen = op.selection
        single = [each for each in chosen.lookups if self.can_read(each.tile)]
        if chosen.mask or not single:
            return
        starts = list(chosen.starts)
        for source, tile, step, bound in single:
            index = require_index(
                self._writer, self.read(tile), number(bound), view_of(op).tensor.data
            )
            starts[source] = ssa(number(starts[source]) + index * number(step))
        rest = [each for each in chosen.lookups if each not in single]
        chosen = chosen._replace(starts=starts, lookups=rest)
        op.operands = [*op.inputs[: 1 + (not op.results)], *chosen.operands()]
        op.properties.pop("lookups")
        if rest:
            op.properties["lookups"] = attribute_of(chosen.properties()["lookups"])
