"""Makes a kernel for each kind of core: its own calls, and what they need.

Memory is planned by now, so both agree on every address. `join-cores` makes them one again.
"""

from collections import defaultdict
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import home_of, kernel_type_of
from ascpy.analysis.searches import closure
from ascpy.analysis.synchronised import is_synchronised
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.attributes import CoreKindAttr, KernelTypeAttr, attribute_of
from ascpy.dialects.asc.base import all_ops, erase, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.intrinsics.traits import MEETS_CORES, Output, Prints, Verbatim, has
from ascpy.dialects.target import CoreKind, KernelType, Memory, Pipe
from ascpy.passes.copying import copy_of
from ascpy.passes.cores.folding import settle_kind
from ascpy.passes.cores.hand_over import hand_over


class SplitCores(ModulePass):
    name = "split-cores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in control.kernels_of(op):
            if kernel.core is not None and kernel.core.data is CoreKind.CUBE:
                _split(kernel)


def _split(kernel: control.FuncOp) -> None:
    _check_addresses(kernel)
    hand_over(kernel, is_synchronised(kernel))
    for mark in [op for op in all_ops(kernel) if has(op, intrinsics.HANDED_OVER)]:
        erase(mark)
    ops = all_ops(kernel)
    parts = {kind: _Part(kernel, ops, kind) for kind in CoreKind}
    cube, vector = parts[CoreKind.CUBE], parts[CoreKind.VECTOR]
    for op in ops:
        home = home_of(op)
        if (
            home is not None
            and op not in parts[home].reached
            and op in cube.reached | vector.reached
        ):
            raise CompileError(
                f"this runs on a {home} core, and is in a branch that only the other kind takes",
                "take it out of that branch; the compiler finds each call's core",
                op.location,
            )
    needing = [
        op
        for op in ops
        if op in vector.reached
        if home_of(op) is CoreKind.VECTOR
        or has(op, *MEETS_CORES)
        or _writes_ub(op)
        or (op not in cube.reached and _is_effect(op))
    ]
    declared = kernel_type_of(kernel) or (KernelType.MIX_1_2 if needing else KernelType.CUBE)
    if not declared.vectors and (work := [op for op in needing if home_of(op) is CoreKind.VECTOR]):
        problem = "this needs a vector core, and the kernel's kernel_type has none"
        raise CompileError(problem, "drop the option", work[0].location)
    cube.trim(vector.reached if declared.vectors else set())
    kept = [cube.function]
    if declared.vectors:
        vector.trim(set())
        cube.function.properties["symbol"] = attribute_of(f"{kernel.symbol.data}.cube")
        kept.append(vector.function)
    for function in kept:
        function.properties["cores"] = KernelTypeAttr(declared)
        insert_before(kernel, function)
    erase(kernel)


def _check_addresses(kernel: Operation) -> None:
    for op in all_ops(kernel):
        held: Any = op.tensor.type if type(op) is values.AddressOfOp else None
        if held is not None and held.memory is not Memory.UB:
            raise CompileError(
                f"the vector unit reaches only UB, and this tensor is in {held.memory.label}",
                "bring it into UB with asc.fixpipe or asc.data_copy",
                op.location,
            )


def _writes_ub(op: Any) -> bool:
    is_cube = home_of(op) is CoreKind.CUBE
    return is_cube and any(getattr(v.type, "memory", None) is Memory.UB for v in op.inputs)


def _changed_by(op: Any) -> list[Any]:
    """The objects and variables that it sets up. It matters only where they do."""
    if type(op) is values.StoreOp:
        return [values.root_of(op.place)]
    if not isinstance(op, IntrinsicOp) or has(op, Verbatim):
        return []
    return list(op.inputs[:1] if has(op, intrinsics.DOUBLE_BUFFERED) else op.changed())


def _is_effect(op: Any) -> bool:
    if type(op) is values.DeclareOp:
        return op.results[0].type is types.PIPE
    is_call = isinstance(op, IntrinsicOp | control.InvokeOp)
    return is_call and may_write(op) and not _changed_by(op)


def _happens_once(op: Any) -> bool:
    """Either kind of core could do it, but a second time would show."""
    return has(op, Prints(Output.TEXT), Verbatim) or (
        getattr(op, "FORM", None) is not None and op.FORM.pipe is Pipe.S
    )


class _Part:
    """A copy of the kernel as one kind of core runs it. `reached` has the originals of its ops."""

    def __init__(self, kernel: control.FuncOp, ops: list[Any], kind: CoreKind) -> None:
        self.function: Any = copy_of(kernel, {})
        self.function.properties["core"], self._kind = CoreKindAttr(kind), kind
        self._originals = dict(zip(all_ops(self.function), ops, strict=True))
        settle_kind(self.function, kind)
        self.reached = {self._originals.get(op) for op in all_ops(self.function)}

    def trim(self, elsewhere: set[Any]) -> None:
        """`elsewhere` has the ops that the other kind of core takes if only one should."""
        program = Program(self.function)
        needs, users = _needs(program), defaultdict(list)
        for op, needed in needs.items():
            for each in needed:
                users[each].append(op)
        foreign = [op for op in program.ops if home_of(op) not in (None, self._kind)]
        # What follows from a value of the other core, such as a check of an index, is that core's.
        dependent = set(closure(foreign, users.__getitem__))
        roots = [
            op
            for op in filter(_is_effect, program.ops)
            if home_of(op) is self._kind
            or not (op in dependent or (_happens_once(op) and self._originals[op] in elsewhere))
        ]
        live = set(closure([*roots, *program.jumps[self.function]], needs.__getitem__))
        for op in live.intersection(foreign):
            user = next((each for each in roots if each in dependent), op)
            raise CompileError(
                f"a {self._kind} core runs this, but it depends on line "
                f"{position_of(op.location).line}, which only the other kind of core can run",
                "read that value straight from a tensor that the kernel does not write",
                user.location,
            )
        for op in reversed(program.ops):
            if op not in live:
                erase(op)
            elif type(op) is control.HelperOp:
                op.keep_operands(lambda v: isinstance(v.owner, Block) or v.owner in live)


def _needs(program: Program) -> dict[Any, list[Any]]:
    """What each op cannot do without."""
    needs: dict[Any, list[Any]] = defaultdict(list)
    changers = defaultdict(list)
    for op in program.ops:
        for value in _changed_by(op):
            changers[value].append(op)
    for op in program.ops:
        own = needs[op]
        own += [op.parent_op()] if op.parent_op() is not program.function else []
        for value in op.inputs if type(op) is not control.HelperOp else ():
            own += [] if isinstance(value.owner, Block) else [value.owner]
            own += changers.get(value, ())
        own += program.jumps.get(op, ())
        own += [
            region.block.last_op for region in op.regions if op.results and type(op) is control.IfOp
        ]
    return needs
