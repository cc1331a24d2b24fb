"""Finds temporary space for the high-level calls that were given none.

The vendor's library takes it from above the TPipe's buffers, which needs a TPipe and overwrites
any tensor placed there. Where that could happen, the call gets an automatic tensor instead.
"""

from functools import partial, reduce
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Origins
from ascpy.analysis.buffers import Buffers
from ascpy.analysis.control_flow import Program
from ascpy.analysis.footprints import bits_of
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.intrinsics.advanced import STACK, TEMP
from ascpy.dialects.target import Memory
from ascpy.passes.building import Inserter, Integer, labelled, unconverted
from ascpy.passes.rules.advanced import temporary_bytes

_PIPE = types.ObjectType.of("TPipe")
_SHAPE = types.RecordType.of("ShapeInfo")
# Floats beyond the source and the sums, for the whole registers that softmax stores.
_SOFTMAX_SPARE = 192
_GET_SIZE = "asc.local_get_size"
_SIZES = {"asc.local_tensor_auto": "size", "asc.local_tensor": "tile_size"}


def provide_temporaries(kernel: AscOp, calls: list[Any]) -> bool:
    """Whether it added automatic tensors."""
    provider = _Provider(kernel)
    wanting = [op for op in calls if op.FORM.level == STACK and not provider.is_stack_free(op)]
    for op in wanting:
        provider.provide(op)
    return bool(wanting)


class _Provider:
    def __init__(self, kernel: AscOp) -> None:
        self.program, self.insert = Program(kernel), Inserter(kernel)
        self.origins = Origins(self.program)
        declared = [op for op in self.program.ops if type(op) is values.DeclareOp]
        self.pipes = [op for op in declared if op.results[0].type is _PIPE]
        self.buffers = Buffers(self.program.ops)
        self.repointed = {root for t in self.buffers.repointed for root in self.origins(t)}

    def is_stack_free(self, op: IntrinsicOp) -> bool:
        program = self.program
        has_pipe = any(program.always_precedes(pipe, op) for pipe in self.pipes)
        if temporary_bytes(op, self.buffers) == 0:
            # A kernel with no TPipe at all is given one.
            return has_pipe or not self.pipes
        resets = [reset for reset in program.calls("pipe_reset") if program.may_follow(op, reset)]
        grows_later = any(
            program.may_follow(op, init)
            and not any(program.always_precedes(reset, init) for reset in resets)
            for init in program.calls("init_buffer", "init_buf_pool")
        )
        placed = program.calls("local_tensor_auto", "allocator_alloc")
        placed += [op for op in program.calls("local_tensor") if op.const("tile_size") != 0]
        return has_pipe and not grows_later and not placed

    def provide(self, op: IntrinsicOp) -> None:
        if unplanned := self.program.calls("allocator_alloc", "init_buf_pool"):
            raise CompileError(
                f"{op.INTRINSIC.title} needs temporary space, and none can be found for it beside "
                f"{unplanned[0].INTRINSIC.title}",
                "pass a tensor of uint8 as temp_buffer",
                op.location,
            )
        insert, size = self.insert.before(op), temporary_bytes(op, self.buffers)
        made = insert.make_call(
            "local_tensor_auto",
            insert.constant("uint8", types.DtypeType.of("uint8")),
            self._run_time_bytes(op) if size is None else max(size, 1),
            result=types.LocalType.of("uint8", Memory.UB),
        )
        insert_before(op, made)
        tensor = labelled(made.results[0], op.INTRINSIC.name.removeprefix("adv_") + "_temp")
        kind = form_class(op.INTRINSIC.name, TEMP)
        op.become(
            kind, [tensor if p.name == "temp_buffer" else op.arg(p.name) for p in kind.FORM.params]
        )

    def _run_time_bytes(self, op: IntrinsicOp) -> Integer:
        """At least what the call needs."""
        arith, name, src = self.insert.arith, op.INTRINSIC.name, op.arg("src")
        if name == "adv_softmax":
            if getattr(src.owner, "name", "") == "asc.local_tensor_auto":
                count = self._size(src)
            else:
                shape = self._read("local_get_shape_info", src, _SHAPE)
                count = self._within(self._read("get_shape_size", shape, types.UINT64), src)
            if op.const("data_format_nz"):
                totals = arith("div", count, 4)
            else:
                totals = arith("min", count, self._size(op.arg("sum")))
            return arith("mul", arith("add", arith("add", count, totals), _SOFTMAX_SPARE), 4)
        if name == "adv_rmsnorm":
            per_block = 8 * target.BLOCK_BYTES // bits_of(src)
            return arith("mul", self._within(op.arg("main_bs_length"), src, per_block), 4)
        count = self._within(op.arg("count"), src)
        if name == "adv_lgamma":
            return arith("mul", count, 4)
        return arith("mul", arith("add", count, 8), 8)

    def _size(self, tensor: SSAValue) -> Integer:
        size = self._read("local_get_size", tensor, types.ScalarType.of("uint32"))
        return self._within(size, tensor)

    def _read(self, row: str, argument: SSAValue, result: types.AscType) -> SSAValue:
        made = self.insert.make_call(row, argument, result=result)
        insert_before(self.insert.anchor, made)
        return made.results[0]

    def _within(self, count: SSAValue, tensor: SSAValue, unit: int = 1) -> Integer:
        """A count of `unit`s of the tensor, with the bound that the planner needs."""
        count, roots, arith = unconverted(count), self.origins(tensor), self.insert.arith
        capacities: Any = [self._capacity(root, bits_of(tensor)) for root in roots]
        if None in capacities:
            return count
        size = reduce(partial(arith, "max"), dict.fromkeys(capacities))
        whole = arith("div", arith("add", size, unit - 1), unit)
        sizings = [use.operation for use in roots[0].uses if use.operation.name == _GET_SIZE]
        # A queue's or a TBuf's tensor may be much shorter than its buffer.
        is_exact = getattr(roots[0].owner, "name", "") in _SIZES
        is_all = count is size or (is_exact and count.owner in sizings)
        return whole if is_all else arith("min", count, whole)

    def _capacity(self, root: SSAValue, bits: int) -> Integer | None:
        """The most elements of that width that a view of it can have."""
        op: Any = root.owner
        if root in self.repointed or not isinstance(op, IntrinsicOp):
            return None
        if op.name not in _SIZES:
            room = self.buffers.sizes.get(op.inputs[0])
            return None if room is None else room * 8 // bits
        if not self.program.sees(self.insert.anchor, op):
            return None
        size, own = unconverted(op.arg(_SIZES[op.name])), bits_of(root)
        return self.insert.arith(
            "mul" if own > bits else "div", size, max(own, bits) // min(own, bits)
        )
