"""Which memory each call reads and writes, from the intrinsic table."""

from collections import defaultdict
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis import control_flow
from ascpy.analysis.addresses import pointees
from ascpy.analysis.aliases import aliases_of
from ascpy.analysis.program import Program, common_loops
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.schema import Param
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
    """Follows tensors back through views, variables and arguments that share memory."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.addressings: dict[SSAValue, list[IntrinsicOp]] = defaultdict(list)
        for call in program.calls("set_global_buffer", "list_init"):
            self.addressings[call.inputs[0]].append(call)
        self.lists: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for call in program.calls("list_get_desc"):
            self.lists[call.arg("desc")].append(call.arg("tensors"))
        self.found: dict[SSAValue, list[SSAValue]] = {}
        self.aliases = {a: to for a, to in aliases_of(program.function).items() if to[0] is not a}

    def _sources(self, value: SSAValue) -> list[SSAValue] | None:
        op: Any = value.owner
        if (base := viewed(value)) is not None:
            return [base]
        if value in self.aliases:
            return [self.aliases[value][0]]
        if getattr(op, "name", "") == "asc.get_sys_workspace":
            given = [call.inputs[0] for call in self.program.calls("set_sys_workspace")]
            # Where the framework sets it, the first call stands for them all.
            first = self.program.calls("get_sys_workspace")[0]
            return given or (None if op is first else [first.results[0]])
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
    params = map(call.FORM.param_at, range(len(call.inputs)))
    return [
        (value, param.name, param.access or "rw")
        for param, value in zip(params, call.inputs, strict=True)
        if type(value.type) in _TENSORS
    ]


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


class _Indirect:
    """Finds the tensors that a call reaches without having them as operands of their own."""

    def __init__(self, program: Program, origins: Origins) -> None:
        self.program, self.origins = program, origins
        self.reaches: dict[AscOp, set[Operation]] = {}

    def __call__(self, op: IntrinsicOp) -> list[Access]:
        """Any part of their buffers may be touched."""
        found = [(root, "", "r", True) for root in self._through_registers(op)]
        for param, value in zip(op.FORM.params, op.inputs, strict=False):
            if param.kind == "tensors":
                found += [(root, param.name, param.access, False) for root in self.origins(value)]
            elif param.kind == "addresses":
                found += [(root, param.name, param.access, True) for root in self._in(op, param)]
        if op.name == "asc.inline":
            tensors = [tensor for value in op.inputs for tensor in pointees(value).tensors]
            found += [(root, "", "rw", True) for root in self._roots(op, tensors, "an argument")]
        return [
            Access(op, op.FORM.pipe, root, name, root, "r" in use, "w" in use, by_address)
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
        rows = rules_of(op.INTRINSIC.name).reads_through
        calls = self.program.calls(*(rows(op) if rows else ()))
        calls = [call for call in calls if type(call.inputs[0].type) is types.LocalType]
        # An address that is only returned may be for another purpose, and replaces none.
        setters = {call for call in calls if not call.results}
        if missing := [call for call in calls if call not in self.reaches]:
            edges = control_flow.successors(self.program.function)
            for call in missing:
                self.reaches[call] = control_flow.reachable(edges, [call], setters.__contains__)
        tensors = [call.inputs[0] for call in calls if op in self.reaches[call]]
        setting = next((f"what {call.INTRINSIC.title} set" for call in setters), "")
        return self._roots(op, tensors, setting)

    def _roots(self, op: IntrinsicOp, tensors: list[SSAValue], pointer: str) -> list[SSAValue]:
        """Refuses a tensor that is gone by then, if `pointer` names what still leads to it."""
        program, roots = self.program, []
        for root in dict.fromkeys(root for tensor in tensors for root in self.origins(tensor)):
            made: Any = root.owner
            loops, is_later = program.loops[made], program.position[made] > program.position[op]
            if is_later and not common_loops(loops, program.loops[op]):
                continue
            is_over = is_later or (loops and not program.contains(loops[-1], op))
            if not is_over or made.name != "asc.local_tensor_auto":
                roots.append(root)
            elif pointer:
                raise CompileError(
                    f"{pointer} may point into the tensor of line "
                    f"{position_of(made.location).line}, which lasts for one iteration",
                    "create that tensor before its loop, or keep its addresses apart from these",
                    op.location,
                )
        return roots


def accesses_of(program: Program, origins: Origins) -> list[Access]:
    """In program order."""
    module: Any = program.function.parent
    assert isinstance(module, Block)
    functions = {function.symbol.data: function for function in ops_in(module)}
    found, indirect = [], _Indirect(program, origins)
    for op in program.ops:
        if type(op) is control.InvokeOp:
            uses = _uses_of_arguments(functions[op.symbol.data])
            pipe = "V"
            operands = [(value, "", use) for value, use in zip(op.inputs, uses, strict=True) if use]
        elif isinstance(op, IntrinsicOp) and op.FORM.pipe:
            pipe, operands = op.FORM.pipe, _operands(op)
            found += indirect(op)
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
