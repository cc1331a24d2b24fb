"""Which memory each call reads and writes, from the intrinsic table."""

from collections import defaultdict
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.passes.addresses import pointees
from ascpy.passes.automatic.program import Program, common_loops
from ascpy.passes.rules import rules_of

COPY_PIPES = frozenset({"MTE2", "MTE3"})
_REINTERPRETING = ("asc.reinterpret_cast", "asc.reg_view_address", "asc.global_get_phy_addr")
# Any two tensors of a list may be one, so the list's own argument stands for them all.
_FROM_LISTS = ("asc.list_get_data_ptr", "asc.desc_get_data_ptr", "asc.desc_get_data_obj")
_TENSORS = (types.LocalType, types.GlobalType, types.UbPointerType)


class Access(NamedTuple):
    op: AscOp
    pipe: str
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


def viewed(value: SSAValue) -> SSAValue | None:
    """The tensor or address of which this is a view."""
    op: Any = value.owner
    is_view = type(op) in (values.OffsetOp, values.AddressOfOp) or (
        getattr(op, "name", "") in _REINTERPRETING
    )
    return op.inputs[0] if is_view else None


class Origins:
    """Follows tensors back through views and variables."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.addressings: dict[SSAValue, list[IntrinsicOp]] = defaultdict(list)
        for call in program.calls("set_global_buffer", "list_init"):
            self.addressings[call.inputs[0]].append(call)
        self.lists: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for call in program.calls("list_get_desc"):
            self.lists[call.arg("desc")].append(call.arg("tensors"))
        self.found: dict[SSAValue, list[SSAValue]] = {}

    def _sources(self, value: SSAValue) -> list[SSAValue] | None:
        op: Any = value.owner
        if (base := viewed(value)) is not None:
            return [base]
        if getattr(op, "name", "") == "asc.get_sys_workspace":
            return [call.inputs[0] for call in self.program.calls("set_sys_workspace")] or None
        if type(op) is values.LoadOp:
            return [values.root_of(op.inputs[0])]
        if type(op) is values.VarOp:
            return [*op.inputs, *[store.inputs[1] for store in self.program.stores.get(value, ())]]
        if type(op) is values.DeclareOp:
            return [call.inputs[1] for call in self.addressings[value]] + self.lists[value]
        if getattr(op, "name", "") in _FROM_LISTS:
            return [op.inputs[0]]
        return None

    def __call__(self, tensor: SSAValue) -> list[SSAValue]:
        if tensor not in self.found:
            roots, pending, seen = {}, [tensor], {tensor}
            while pending:
                value = pending.pop()
                if value in self.found:
                    roots.update(dict.fromkeys(self.found[value]))
                elif (sources := self._sources(value)) is None:
                    roots[value] = None
                else:
                    pending += [source for source in reversed(sources) if source not in seen]
                    seen.update(sources)
            self.found[tensor] = list(roots)
        return self.found[tensor]


def _operands(call: IntrinsicOp) -> list[tuple[SSAValue, str, str]]:
    """Scratch space is the operand for which the table gives no access."""
    params = call.FORM.params
    params += params[-1:] * (len(call.inputs) - len(params))
    return [
        (value, param.name, param.access or "rw")
        for param, value in zip(params, call.inputs, strict=False)
        if type(value.type) in _TENSORS
    ]


def _addressed(op: IntrinsicOp, name: str, program: Program, origins: Origins) -> list[SSAValue]:
    """The roots that an array of addresses may point into."""
    tensors, is_complete = pointees(op.arg(name))
    if not is_complete:
        raise CompileError(
            f"automatic synchronisation cannot tell which tensors {name} points into",
            "list the tensors themselves, or compute every address from get_phy_addr",
            op.location,
        )
    roots = []
    for root in dict.fromkeys(root for tensor in tensors for root in origins(tensor)):
        made: Any = root.owner
        loops, is_later = program.loops[made], program.position[made] > program.position[op]
        if is_later and not common_loops(loops, program.loops[op]):
            continue
        is_over = is_later or (loops and not program.contains(loops[-1], op))
        if is_over and made.name == "asc.local_tensor_auto":
            raise CompileError(
                f"{name} may point into the tensor of line {position_of(made.location).line}, "
                "which lasts for one iteration",
                "create that tensor before its loop, or keep its addresses apart from these",
                op.location,
            )
        roots.append(root)
    return roots


def _listed(op: IntrinsicOp, program: Program, origins: Origins) -> list[Access]:
    """A list of tensors, or of addresses, may reach any part of their buffers."""
    found = []
    for param, value in zip(op.FORM.params, op.inputs, strict=False):
        if param.kind in ("tensors", "addresses"):
            by_address, use = param.kind == "addresses", param.access
            roots = _addressed(op, param.name, program, origins) if by_address else origins(value)
            found += [
                Access(op, op.FORM.pipe, root, param.name, root, "r" in use, "w" in use, by_address)
                for root in roots
            ]
    return found


def _uses_of_arguments(function: AscOp) -> list[str]:
    program = Program(function)
    origins = Origins(program)
    uses = dict.fromkeys(function.regions[0].block.args, "")
    for op in program.ops:
        if not isinstance(op, IntrinsicOp) or op.name in _REINTERPRETING:
            continue
        for value, _, access in _operands(op):
            for root in origins(value):
                uses[root] += access  # type: ignore[index]
    return list(uses.values())


def _unseen(op: IntrinsicOp, program: Program, origins: Origins) -> list[Access]:
    """What a call reads through an address that another call left in a register."""
    rows = rules_of(op.INTRINSIC.name).reads_through
    roots: Any = dict.fromkeys(
        root
        for call in program.calls(*(rows(op) if rows else ()))
        for tensor in call.inputs
        if type(tensor.type) is types.LocalType
        for root in origins(tensor)
    )
    return [
        Access(op, op.FORM.pipe, root, "", root, True, False, True)
        for root in roots
        if program.position[root.owner] < program.position[op]
    ]


def accesses_of(program: Program, origins: Origins) -> list[Access]:
    """In program order."""
    module: Any = program.function.parent
    assert isinstance(module, Block)
    functions = {function.prop("symbol"): function for function in ops_in(module)}
    found = []
    for op in program.ops:
        if type(op) is control.InvokeOp:
            uses = _uses_of_arguments(functions[op.prop("symbol")])
            pipe = "V"
            operands = [(value, "", use) for value, use in zip(op.inputs, uses, strict=True) if use]
        elif isinstance(op, IntrinsicOp) and op.FORM.pipe:
            pipe, operands = op.FORM.pipe, _operands(op)
            found += _listed(op, program, origins) + _unseen(op, program, origins)
        else:
            continue
        for tensor, name, use in operands:
            for root in origins(tensor):
                found.append(Access(op, pipe, tensor, name, root, "r" in use, "w" in use))
    return found


def by_root(accesses: list[Access]) -> dict[SSAValue, list[Access]]:
    grouped: dict[SSAValue, list[Access]] = defaultdict(list)
    for access in accesses:
        grouped[access.root].append(access)
    return grouped
