"""Finds temporary space for the high-level calls that were given none.

The vendor's library takes it from above the TPipe's buffers, which needs a TPipe and overwrites
any tensor placed there. Where that could happen, the call gets an automatic tensor instead.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.aliases import Aliases, element_bits
from ascpy.analysis.allocations import (
    AUTOMATIC,
    GIVING,
    GIVING_POOLS,
    PLACES,
    STACKS,
    declares_pipe,
    pipe_calls,
)
from ascpy.analysis.buffers import Buffers
from ascpy.analysis.control_flow import Program
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before, replace
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import NeedsTemporary
from ascpy.dialects.intrinsics.schema import Intrinsic
from ascpy.dialects.intrinsics.symbolic import Number, evaluate, known
from ascpy.dialects.intrinsics.traits import (
    Allocates,
    Reads,
    Releases,
    Restart,
    State,
    Storage,
    has,
)
from ascpy.dialects.target import Memory
from ascpy.passes.building import Inserter, Integer
from ascpy.passes.rewriting import labelled

_SHAPE = types.RecordType.of("ShapeInfo")


def provide_temporaries(kernel: AscOp, calls: list[Any]) -> bool:
    """Whether it added automatic tensors."""
    provider = _Provider(kernel)
    wanting = [
        op
        for op in calls
        if has(op, Allocates(Storage.TEMPORARY)) and not provider.is_stack_free(op)
    ]
    for op in wanting:
        provider.provide(op)
    return bool(wanting)


class _Provider:
    def __init__(self, kernel: AscOp) -> None:
        self.program, self.insert = Program(kernel), Inserter(kernel)
        self.aliases, self.buffers = Aliases(self.program), Buffers(self.program.ops)
        self.pipes = [*filter(declares_pipe, self.program.ops)]
        self.repointed = {root for t in self.buffers.repointed for root in self.aliases.roots(t)}
        self.domain: dict[str, Callable[..., Integer]] = {
            **{name: partial(self.insert.arith, name) for name in ("add", "mul", "div", "min")},
            **{"size": self._size, "shaped_size": self._shaped_size, "within": self._within},
        }

    def _bytes(self, op: IntrinsicOp) -> Number:
        needs = op.FORM.one(NeedsTemporary)
        return needs(Call(op, self.buffers)) if needs else 0

    def is_stack_free(self, op: IntrinsicOp) -> bool:
        program = self.program
        has_pipe = any(program.always_precedes(pipe, op) for pipe in self.pipes)
        if known(self._bytes(op), None) == 0:
            # A kernel with no TPipe at all is given one.
            return has_pipe or not self.pipes
        resets = pipe_calls(program, Releases(Restart.RESET))
        resets = [reset for reset in resets if program.may_follow(op, reset)]
        grows_later = any(
            program.may_follow(op, init)
            and not any(program.always_precedes(reset, init) for reset in resets)
            for init in pipe_calls(program, *GIVING)
        )
        placed = program.calls(AUTOMATIC, STACKS)
        placed += [op for op in program.calls(PLACES) if op.const("tile_size") != 0]
        return has_pipe and not grows_later and not placed

    def provide(self, op: IntrinsicOp) -> None:
        if unplanned := self.program.calls(STACKS, *GIVING_POOLS):
            raise CompileError(
                f"{op.INTRINSIC.title} needs temporary space, and none can be found for it beside "
                f"{unplanned[0].INTRINSIC.title}",
                "pass a tensor of uint8 as temp_buffer",
                op.location,
            )
        insert = self.insert.before(op)
        made = insert.make_call(
            intrinsics.LOCAL_TENSOR_AUTO,
            insert.constant("uint8", types.DtypeType.of("uint8")),
            evaluate(self._bytes(op), self.domain) or 1,
            result=types.LocalType.of("uint8", Memory.UB),
        )
        insert_before(op, made)
        tensor = labelled(made.results[0], op.INTRINSIC.title.rpartition(".")[2] + "_temp")
        kind = form_class(op.INTRINSIC, intrinsics.TEMP)
        names = [param.name for param in kind.FORM.params]
        replace(op, kind.make([op.arg(n) if n in op.FORM.positions else tensor for n in names]))

    def _shaped_size(self, tensor: SSAValue) -> Integer:
        if has(tensor.owner, AUTOMATIC):
            return self._size(tensor)
        shape = self._read(intrinsics.LOCAL_GET_SHAPE_INFO, tensor, _SHAPE)
        return self._within(self._read(intrinsics.GET_SHAPE_SIZE, shape, types.UINT64), tensor)

    def _size(self, tensor: SSAValue) -> Integer:
        size = self._read(intrinsics.LOCAL_GET_SIZE, tensor, types.ScalarType.of("uint32"))
        return self._within(size, tensor)

    def _read(self, row: Intrinsic, argument: SSAValue, result: types.AscType) -> SSAValue:
        made = self.insert.make_call(row, argument, result=result)
        insert_before(self.insert.anchor, made)
        return made.results[0]

    def _within(self, count: SSAValue, tensor: SSAValue, unit: int = 1) -> Integer:
        """A count of `unit`s of the tensor, with the bound that the planner needs."""
        count, roots, arith = unconverted(count), self.aliases.roots(tensor), self.insert.arith
        capacities: Any = [self._capacity(root, element_bits(tensor)) for root in roots]
        if None in capacities:
            return count
        size = reduce(partial(arith, "max"), dict.fromkeys(capacities))
        whole = arith("div", arith("add", size, unit - 1), unit)
        sizings = [use.operation for use in roots[0].uses if has(use.operation, Reads(State.SIZE))]
        # A queue's or a TBuf's tensor may be much shorter than its buffer.
        is_exact = has(roots[0].owner, AUTOMATIC, PLACES)
        is_all = count is size or (is_exact and count.owner in sizings)
        return whole if is_all else arith("min", count, whole)

    def _capacity(self, root: SSAValue, bits: int) -> Integer | None:
        """The most elements of that width that a view of it can have."""
        op: Any = root.owner
        if root in self.repointed or not isinstance(op, IntrinsicOp):
            return None
        if not has(op, AUTOMATIC, PLACES):
            room = self.buffers.sizes.get(op.inputs[0])
            return None if room is None else room * 8 // bits
        if not self.program.sees(self.insert.anchor, op):
            return None
        size, own = unconverted(op.inputs[-1]), element_bits(root)
        return self.insert.arith(
            "mul" if own > bits else "div", size, max(own, bits) // min(own, bits)
        )
