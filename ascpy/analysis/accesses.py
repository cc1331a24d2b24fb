"""Which memory each call reads and writes, from the intrinsic table."""

from collections import defaultdict
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from ascpy.analysis.aliases import Aliases, pointees
from ascpy.analysis.control_flow import Program, common_loops
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import ReadsThrough
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.intrinsics.traits import Allocates, Gives, Storage, Verbatim, has
from ascpy.dialects.target import Pipe

_TENSORS = (types.LocalType, types.GlobalType, types.UbPointerType)


class Access(NamedTuple):
    op: AscOp
    pipe: Pipe
    # The operand, and the name of its parameter; that is empty for a vector function's.
    tensor: SSAValue
    parameter: str
    # An allocation in UB or a kernel's argument. A run-time choice has an access for each.
    root: SSAValue
    reads: bool
    writes: bool
    # Whether the call was given an address, which a second buffer would leave stale.
    by_address: bool = False

    @property
    def is_global(self) -> bool:
        return type(self.tensor.type) is types.GlobalType


def _operands(call: IntrinsicOp) -> list[tuple[SSAValue, str, str]]:
    """Scratch space is the operand for which the table gives no access."""
    params = map(call.FORM.param_at, range(len(call.inputs)))
    return [
        (value, param.name, param.access or "rw")
        for param, value in zip(params, call.inputs, strict=True)
        if type(value.type) in _TENSORS
    ]


def _uses_of_arguments(function: AscOp) -> list[str]:
    program = Program(function)
    aliases = Aliases(program)
    uses = dict.fromkeys(function.regions[0].block.args, "")
    for op in program.ops:
        if not isinstance(op, IntrinsicOp) or has(op, Gives):
            continue
        for value, _, access in _operands(op):
            for root in aliases.roots(value):
                uses[root] += access  # type: ignore[index]
    return list(uses.values())


class _Indirect:
    """Finds the tensors that a call reaches without having them as operands of their own."""

    def __init__(self, program: Program, aliases: Aliases) -> None:
        self.program, self.aliases = program, aliases
        self.reaches: dict[AscOp, set[Operation]] = {}

    def __call__(self, op: IntrinsicOp, pipe: Pipe) -> list[Access]:
        """Any part of their buffers may be touched."""
        found = [(root, "", "r", True) for root in self._through_registers(op)]
        for param, value in zip(op.FORM.params, op.inputs, strict=False):
            if param.kind == "tensors":
                found += [
                    (root, param.name, param.access, False) for root in self.aliases.roots(value)
                ]
            elif param.kind == "addresses":
                found += [(root, param.name, param.access, True) for root in self._in(op, param)]
        if has(op, Verbatim):
            tensors = [tensor for value in op.inputs for tensor in pointees(value).tensors]
            found += [(root, "", "rw", True) for root in self._roots(op, tensors, "an argument")]
        return [
            Access(op, pipe, root, name, root, "r" in use, "w" in use, by_address)
            for root, name, use, by_address in found
        ]

    def _in(self, op: IntrinsicOp, addresses: Param) -> list[SSAValue]:
        tensors, is_complete = pointees(op.arg(addresses.name))
        if not is_complete:
            raise CompileError(
                f"automatic synchronisation cannot tell which tensors {addresses.name} points into",
                "list the tensors themselves, or compute every address from get_phy_addr",
                op.location,
            )
        return self._roots(op, tensors, addresses.name)

    def _through_registers(self, op: IntrinsicOp) -> list[SSAValue]:
        through = op.FORM.one(ReadsThrough)
        if not (trait := through and through(Call(op))):
            return []
        calls = self.program.calls(trait)
        # An address that is only returned may be for another purpose, and replaces none.
        setters = [call for call in calls if not call.results]
        for call in calls:
            if call not in self.reaches:
                self.reaches[call] = self.program.after([call], setters)
        tensors = [call.inputs[0] for call in calls if op in self.reaches[call]]
        setting = next((f"what {call.INTRINSIC.title} set" for call in setters), "")
        return self._roots(op, tensors, setting)

    def _roots(self, op: IntrinsicOp, tensors: list[SSAValue], pointer: str) -> list[SSAValue]:
        """Refuses a tensor that is gone by then, if `pointer` names what still leads to it."""
        program, roots = self.program, []
        for root in dict.fromkeys(
            root for tensor in tensors for root in self.aliases.roots(tensor)
        ):
            made: Any = root.owner
            loops, is_later = program.loops[made], program.position[made] > program.position[op]
            if is_later and not common_loops(loops, program.loops[op]):
                continue
            is_over = is_later or (loops and not program.contains(loops[-1], op))
            if not is_over or not has(made, Allocates(Storage.AUTOMATIC)):
                roots.append(root)
            elif pointer:
                raise CompileError(
                    f"{pointer} may point into the tensor of line "
                    f"{position_of(made.location).line}, which lasts for one iteration",
                    "create that tensor before its loop, or keep its addresses apart from these",
                    op.location,
                )
        return roots


def accesses_of(program: Program, aliases: Aliases) -> list[Access]:
    """In program order."""
    found, indirect = [], _Indirect(program, aliases)
    for op in program.ops:
        if type(op) is control.InvokeOp:
            uses = _uses_of_arguments(program.callees[op.symbol.data])
            pipe = Pipe.V
            operands = [(value, "", use) for value, use in zip(op.inputs, uses, strict=True) if use]
        elif isinstance(op, IntrinsicOp) and op.FORM.pipe:
            pipe, operands = op.FORM.pipe, _operands(op)
            found += indirect(op, pipe)
        else:
            continue
        for tensor, name, use in operands:
            for root in aliases.roots(tensor):
                found.append(Access(op, pipe, tensor, name, root, "r" in use, "w" in use))
    return found


def by_root(accesses: list[Access]) -> dict[SSAValue, list[Access]]:
    grouped: dict[SSAValue, list[Access]] = defaultdict(list)
    for access in accesses:
        grouped[access.root].append(access)
    return grouped
