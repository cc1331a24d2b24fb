"""Orders the pipes: mutexes around the uses of each buffer, and flags for what that leaves."""

from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ascpy.analysis.access_map import AccessMap
from ascpy.analysis.aliases import IN_GM, pointees
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, all_ops, erase, insert_after, insert_before
from ascpy.dialects.asc.control import FuncOp, IfOp
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import LONG_PRODUCT, Lags
from ascpy.dialects.intrinsics.symbolic import Unknown, evaluate
from ascpy.dialects.intrinsics.traits import (
    Binds,
    Channel,
    Matmul,
    OnMatmul,
    Reads,
    Signals,
    State,
    Verbatim,
    has,
)
from ascpy.dialects.target import Event, Pipe
from ascpy.passes.building import Inserter
from ascpy.passes.rewriting import labelled, make_before, rewrite
from ascpy.passes.sync.hazards import Fence, Fences, contended_areas
from ascpy.passes.sync.mutexes import Locker, assign_mutexes

_EVENT_IDS = range(target.MAX_STATIC_EVENT_ID + 1)
_MEMORY = (*IN_GM, types.LocalType, types.ObjectType)
_MARKERS = intrinsics.INSERT_SYNC, intrinsics.DOUBLE_BUFFERED, intrinsics.ORDER_PIPES


class InsertSync(ModulePass):
    name = "insert-sync"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            if verbatim := [call for call in all_ops(kernel) if has(call, Verbatim)]:
                rewrite(filter(_is_given_memory, verbatim), _FenceOpaqueCall(kernel))
            if any(has(call, OnMatmul) for call in all_ops(kernel)):
                _fence_matmul(kernel)
            _order(AccessMap(kernel), Inserter(kernel))


def _order(memory: AccessMap, insert: Inserter) -> None:
    mutexes = assign_mutexes(memory, contended_areas(memory))
    fences = Fences(memory, Locker(memory, mutexes, insert).run())
    fences.follow()
    program, writer = memory.program, _FenceWriter(memory, insert)
    for anchor, needed in fences.before.items():
        for fence in needed:
            writer.write(anchor, fence)
    for request in program.calls(intrinsics.ORDER_PIPES):
        writer.write(request, Event.named(request.const("event")))
    # It reads a register of the vector unit.
    for reader in program.calls(Reads(State.MERGED_COUNTS)):
        writer.write(reader, Event(Pipe.V, Pipe.S))
    for product in program.calls(Lags):
        _await_if_short(product, insert)
    for marker in program.calls(*_MARKERS):
        _erase_with_arithmetic(marker)


def _await_if_short(op: Any, insert: Inserter) -> None:
    barrier = insert.before(op).make_call(intrinsics.PIPE_BARRIER, Pipe.M.pipe_id)
    insert_after(op, barrier)
    domain: dict[str, Any] = {
        name: partial(insert.before(barrier).arith, name) for name in ("mul", "div")
    }
    try:
        fractals = evaluate(op.FORM.one(Lags)(Call(op)), {**domain, "value": values.unconverted})
    except Unknown:
        return
    if isinstance(fractals, int):
        if fractals >= LONG_PRODUCT:
            erase(barrier)
    else:
        is_short: Any = insert.arith("lt", fractals, LONG_PRODUCT)
        insert_before(
            barrier, branch := IfOp.make([is_short], None, op.location, [Block(), Block()])
        )
        branch.body.add_op(op.parent.detach_op(barrier))


def _erase_with_arithmetic(op: AscOp) -> None:
    operands: Any = op.inputs
    erase(op)
    for value in operands:
        is_arithmetic = type(value.owner) in (values.ArithOp, values.ConvertOp)
        if is_arithmetic and value.owner.parent and value.first_use is None:
            _erase_with_arithmetic(value.owner)


def _is_given_memory(op: Operation) -> bool:
    return any(isinstance(v.type, _MEMORY) or pointees(v).tensors for v in op.operands)


def _fence_matmul(kernel: FuncOp) -> None:
    """Unless its tensors in GM are apart from each other, and from those of every other call."""
    memory = AccessMap(kernel)
    own = {
        (root, param.access)
        for call in memory.program.calls(OnMatmul)
        for param, value in zip(call.FORM.params, call.inputs, strict=True)
        if param.kind == "global"
        for root in memory.symbols.aliases.roots(value)
    }
    others = {(access.root, "w" if access.writes else "r") for access in memory.accesses}
    if any(
        (root, "w") in others or (use == "w" and (root, "r") in own | others) for root, use in own
    ):
        address = next(a for a in kernel.body.args if isinstance(a.type, types.GmPointerType))
        rewrite(memory.program.calls(OnMatmul(Matmul.WORKS)), _FenceOpaqueCall(kernel, address))


class _FenceOpaqueCall(RewritePattern):
    """For one that may use any pipe, on the memory that it is given or on that behind `hidden`."""

    def __init__(self, kernel: FuncOp, *hidden: SSAValue) -> None:
        self.insert, self.hidden = Inserter(kernel), hidden
        self.has_nddma = any(has(op, Reads(State.NDDMA_CACHE)) for op in all_ops(kernel))

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        insert = self.insert.before(op)
        fence: list[tuple[Any, ...]] = [(intrinsics.PIPE_BARRIER, Pipe.ALL.pipe_id)]
        if in_gm := [v for v in (*op.operands, *self.hidden) if isinstance(v.type, IN_GM)]:
            tensor = _global_tensor(in_gm[0], insert)
            fence.insert(0, (intrinsics.DATA_CACHE_CLEAN, "ENTIRE_DATA_CACHE", tensor))
            fence += [(intrinsics.ND_DMA_DCI,)] * self.has_nddma
        for side in (InsertPoint.before(op), InsertPoint.after(op)):
            rewriter.insert([insert.make_call(*call) for call in fence], side)


def _global_tensor(memory: SSAValue, insert: Inserter) -> SSAValue:
    """One for a call that empties the whole cache, but must be given a tensor."""
    if isinstance(memory.type, types.GlobalType):
        return memory
    kind = types.GlobalType.of(types.dtype_of(memory))
    tensor = labelled(make_before(insert.anchor, values.DeclareOp, (), kind), "any_gm")
    insert.call(intrinsics.SET_GLOBAL_BUFFER, tensor, memory)
    return tensor


class _FenceWriter:
    def __init__(self, memory: AccessMap, insert: Inserter) -> None:
        self.memory, self.program, self.insert = memory, memory.program, insert
        self.raised = {
            (op.const("event"), memory.ranges(op.arg("event_id")))
            for op in self.program.calls(Signals(Channel.FLAG))
        }
        if self.program.calls(OnMatmul):
            # Its client keeps this one raised between messages.
            self.raised.add((Event(Pipe.MTE3, Pipe.S).name, (0, 0)))

    def write(self, anchor: AscOp, fence: Fence) -> None:
        insert = self.insert.before(anchor)
        if fence is State.DATA_CACHE:
            insert.call(intrinsics.DATA_CACHE_CLEAN, "ENTIRE_DATA_CACHE", self._tensor(anchor))
        elif not isinstance(fence, Event):
            insert.call(intrinsics.ND_DMA_DCI)
        elif fence.source is fence.waiter:
            insert.call(intrinsics.PIPE_BARRIER, fence.source.pipe_id)
        else:
            self._flag(fence)

    def _flag(self, event: Event) -> None:
        used = [ids for name, ids in self.raised if name == event.name]
        free = [n for n in _EVENT_IDS if not any(low <= n <= high for low, high in used)]
        if free and event in self.memory.core.events:
            self.insert.call(intrinsics.SET_FLAG, event.name, free[0])
            self.insert.call(intrinsics.WAIT_FLAG, event.name, free[0])
        else:
            # The kernel's own flags may hold every id of this event.
            self.insert.call(intrinsics.PIPE_BARRIER, Pipe.ALL.pipe_id)

    def _tensor(self, anchor: AscOp) -> SSAValue:
        """Any GlobalTensor does for emptying the whole cache."""
        for call in self.program.calls(Binds):
            if type(call.inputs[0].type) is types.GlobalType and self.program.sees(anchor, call):
                return call.inputs[0]
        address: Any = next(access.root for access in self.memory.accesses if access.is_global)
        if isinstance(address.owner, AscOp):
            # Only the system workspace is no argument, and its call may be out of scope.
            again = self.insert.make_call(intrinsics.GET_SYS_WORKSPACE, result=address.type)
            insert_before(anchor, again)
            address = again.results[0]
        return _global_tensor(address, self.insert)
