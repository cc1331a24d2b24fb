"""Finds temporary space for the high-level calls that were given none.

The vendor's library takes it from above the TPipe's buffers, which needs a TPipe and overwrites
any tensor placed there. Where that could happen, the call gets an automatic tensor instead.
"""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.dialects import target
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.intrinsics.advanced import STACK, TEMP
from ascpy.passes.automatic.accesses import Origins
from ascpy.passes.automatic.building import Inserter, Integer, labelled, unconverted
from ascpy.passes.automatic.footprints import bits_of
from ascpy.passes.automatic.program import Program
from ascpy.passes.rewriting import make_before
from ascpy.passes.rules.advanced import temporary_bytes

_PIPE = types.ObjectType.of("TPipe")
_SHAPE = types.RecordType.of("ShapeInfo")
# Floats beyond the source and the sums, for the whole registers that softmax stores.
_SOFTMAX_SPARE = 192
_SIZES = {"asc.local_tensor_auto": "size", "asc.local_tensor": "tile_size"}


def provide_temporaries(kernel: AscOp, calls: list[Any]) -> bool:
    """Whether it added automatic tensors."""
    provider = _Provider(kernel)
    if not provider.pipes and any(map(_takes_event_ids, calls)):
        labelled(make_before(provider.first_statement(), values.DeclareOp, (), _PIPE), "pipe")
    wanting = [op for op in calls if op.FORM.level == STACK and not provider.is_stack_free(op)]
    for op in wanting:
        provider.provide(op)
    return bool(wanting)


def _takes_event_ids(op: IntrinsicOp) -> bool:
    return op.INTRINSIC.name == "adv_power" and types.dtype_of(op.arg("dst")) in INT_RANGES


class _Provider:
    def __init__(self, kernel: AscOp) -> None:
        self.program, self.insert = Program(kernel), Inserter(kernel)
        self.origins = Origins(self.program)
        self.pipes = [
            op
            for op in self.program.ops
            if type(op) is values.DeclareOp and op.result.type is _PIPE
        ]
        self.untouched: SSAValue | None = None

    def first_statement(self) -> Any:
        op: Any = self.insert.entry.first_op
        while type(op) is values.ConstantOp or op.name == "asc.insert_sync":
            op = op.next_op
        return op

    def is_stack_free(self, op: IntrinsicOp) -> bool:
        program = self.program
        if not any(program.always_precedes(pipe, op) for pipe in self.pipes):
            return False
        if temporary_bytes(op) == 0:
            return True
        grows_later = any(program.may_follow(op, init) for init in program.calls("init_buffer"))
        return not (grows_later or program.calls("local_tensor", "local_tensor_auto"))

    def provide(self, op: IntrinsicOp) -> None:
        if temporary_bytes(op) == 0:
            # The call never touches it, so one block serves them all.
            self.untouched = self.untouched or self._tensor(self.first_statement(), 0, op)
            tensor = self.untouched
        else:
            self.insert.before(op)
            tensor = self._tensor(op, temporary_bytes(op) or self._run_time_bytes(op), op)
        kind = form_class(op.INTRINSIC.name, TEMP)
        op.become(
            kind, [tensor if p.name == "temp_buffer" else op.arg(p.name) for p in kind.FORM.params]
        )

    def _tensor(self, anchor: AscOp, size: Integer, call: IntrinsicOp) -> SSAValue:
        dtype = self.insert.constant("uint8", types.DtypeType.of("uint8"))
        made = self.insert.before(anchor).make_call(
            "local_tensor_auto",
            dtype,
            size or target.BLOCK_BYTES,
            result=types.LocalType.of("uint8"),
        )
        made.location = call.location
        insert_before(anchor, made)
        name = call.INTRINSIC.name.removeprefix("adv_")
        return labelled(made.results[0], f"{name}_temp" if size else "unused_temp")

    def _run_time_bytes(self, op: IntrinsicOp) -> Integer:
        """At least what the call needs."""
        arith, name, src = self.insert.arith, op.INTRINSIC.name, op.arg("src")
        if name == "adv_softmax":
            shape = self._read("local_get_shape_info", src, _SHAPE)
            count = self._within(self._read("get_shape_size", shape, types.UINT64), src)
            if op.const("data_format_nz"):
                totals = arith("div", count, 4)
            else:
                size = self._read("local_get_size", op.arg("sum"), types.ScalarType.of("uint32"))
                totals = arith("min", count, self._within(size, op.arg("sum")))
            return arith("mul", arith("add", arith("add", count, totals), _SOFTMAX_SPARE), 4)
        if name == "adv_rmsnorm":
            per_block = 8 * target.BLOCK_BYTES // bits_of(src)
            return arith("mul", self._within(op.arg("main_bs_length"), src, per_block), 4)
        count = self._within(op.arg("count"), src)
        if name == "adv_lgamma":
            return arith("mul", count, 4)
        return arith("mul", arith("add", count, 8), 8)

    def _read(self, row: str, argument: SSAValue, result: types.AscType) -> SSAValue:
        made = self.insert.make_call(row, argument, result=result)
        insert_before(self.insert.anchor, made)
        return made.results[0]

    def _within(self, count: SSAValue, tensor: SSAValue, unit: int = 1) -> Integer:
        """A count of `unit`s of the tensor, with the bound that the planner needs."""
        count, roots = unconverted(count), self.origins(tensor)
        root: Any = roots[0].owner
        if len(roots) > 1 or getattr(root, "name", "") not in _SIZES:
            return count
        size, arith = unconverted(root.arg(_SIZES[root.name])), self.insert.arith
        is_usable = bits_of(roots[0]) == bits_of(tensor) and self.program.sees(self.insert.anchor, root)
        if size is count or not is_usable:
            return count
        return arith("min", count, arith("div", arith("add", size, unit - 1), unit))
