"""Which memory a tensor, a pointer or a UB address may stand for.

The functions read only operands and uses, so they also serve while a kernel is traced.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Operation, SSAValue

from ascpy.analysis.control_flow import Program, results_of
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.attributes import attribute_of, literal_of
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.traits import (
    AccessesElement,
    Allocates,
    Binds,
    Gives,
    Reads,
    Result,
    Sets,
    State,
    Storage,
    has,
)

IN_GM = types.GlobalType, types.GmPointerType

_VIEW, _UB_ADDRESS = Gives(Result.VIEW), Gives(Result.UB_ADDRESS)
# Any two tensors of a list may be one, so the list's own argument stands for them all.
_MEMBER = Gives(Result.MEMBER)
_WORKSPACE = Reads(State.WORKSPACE)
_BUFFERS = ("TBuf", "TQue", "TQueBind")


class Alias(NamedTuple):
    """The argument at `position` shares memory with that at `leader`, which stands for both.

    Only a launch knows this. A list whose members share memory may be its own leader.
    """

    position: int
    leader: int
    has_same_start: bool


def declare_aliases(kernel: Operation, aliases: tuple[Alias, ...]) -> None:
    kernel.attributes["aliases"] = attribute_of(aliases)


def aliases_of(kernel: Operation) -> dict[SSAValue, tuple[SSAValue, bool]]:
    """For each argument that has one, its leader and whether they start at the same byte."""
    declared = literal_of(kernel.attributes.get("aliases", ArrayAttr(())))
    arguments = kernel.regions[0].block.args
    return {arguments[n]: (arguments[leader], is_same) for n, leader, is_same in declared}


def element_bits(tensor: SSAValue) -> int:
    return ELEMENTS[types.dtype_of(tensor)].bits


def viewed(value: SSAValue) -> SSAValue | None:
    """The tensor or address of which this is a view."""
    op: Any = value.owner
    is_view = type(op) in (values.OffsetOp, values.AddressOfOp) or has(op, _VIEW)
    return op.inputs[0] if is_view else None


def views(tensor: SSAValue) -> list[SSAValue]:
    """The tensor, then what it is a view of, and so on."""
    chain = [tensor]
    while (base := viewed(chain[-1])) is not None:
        chain.append(base)
    return chain


def buffer_behind(tensor: SSAValue) -> SSAValue | None:
    """The queue, TBuf or automatic tensor that a LocalTensor plainly comes from."""
    call = views(tensor)[-1].owner
    if has(call, Allocates(Storage.AUTOMATIC)):
        return views(tensor)[-1]
    if not isinstance(call, IntrinsicOp) or not call.inputs:
        return None
    holder = call.inputs[0]
    is_buffer = type(holder.type) is types.ObjectType and holder.type.data[0] in _BUFFERS
    return holder if is_buffer and type(holder.owner) is values.DeclareOp else None


def constant_offset(chain: list[SSAValue]) -> tuple[int, bool]:
    """The bits that constants add along a chain of `views`, and whether nothing else does."""
    offsets = [view.owner for view in chain if type(view.owner) is values.OffsetOp]
    counts = {op.results[0]: values.constant_of(op.inputs[1]) for op in offsets}
    bits = sum((count or 0) * element_bits(view) for view, count in counts.items())
    return bits, None not in counts.values()


def path_to(place: SSAValue) -> tuple[str | int | None, ...]:
    """The fields and indices that lead from its variable to a place; None is a run-time index."""
    path = []
    op: Any
    while type(op := place.owner) in (values.MemberOp, values.ItemOp):
        is_member = type(op) is values.MemberOp
        path.append(op.field.data if is_member else values.constant_of(op.inputs[1]))
        place = op.inputs[0]
    return tuple(path[::-1])


def _users(value: SSAValue) -> list[Any]:
    """The oldest first."""
    return [use.operation for use in value.uses][::-1]


def binding(op: Operation) -> tuple[SSAValue, ...]:
    """The GlobalTensor, list or descriptor that a call points somewhere, and where to."""
    if not (isinstance(op, IntrinsicOp) and has(op, Binds)):
        return ()
    return tuple(map(op.arg, op.get_traits_of_type(Binds)[0].what))


def bindings(holder: SSAValue) -> dict[Operation, SSAValue]:
    """The calls that point this object somewhere, and where to."""
    return {op: pair[1] for op in _users(holder) if (pair := binding(op)) and pair[0] is holder}


def _parts(place: SSAValue) -> list[SSAValue]:
    return [op.results[0] for op in _users(place) if type(op) in (values.MemberOp, values.ItemOp)]


def sources(value: SSAValue) -> list[SSAValue] | None:
    """The values that this is one of, or a part of, one step back; None if it is made here."""
    op: Any = value.owner
    if (base := viewed(value)) is not None:
        return [base]
    if type(op) is values.LoadOp:
        return [values.root_of(op.inputs[0])]
    if type(op) is values.VarOp:
        users = [user for place in closure([value], _parts) for user in _users(place)]
        return [*op.inputs, *[user.inputs[1] for user in users if type(user) is values.StoreOp]]
    if type(op) is values.DeclareOp:
        return list(bindings(value).values())
    if type(op) in (control.IfOp, control.HelperOp):
        return results_of(op)
    return [op.inputs[0]] if has(op, _MEMBER) else None


class Aliases:
    """Follows a function's tensors back to their roots: its arguments, and allocations on chip."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.leaders = {a: to for a, to in aliases_of(program.function).items() if to[0] is not a}
        self._roots: dict[SSAValue, list[SSAValue]] = {}

    def roots(self, tensor: SSAValue) -> list[SSAValue]:
        """There are several where a run chooses among tensors."""
        # The views of one tensor share its answer, which may take a look at each of its uses.
        while tensor not in self._roots and (base := viewed(tensor)) is not None:
            tensor = base
        if tensor not in self._roots:
            roots, pending, seen = {}, [tensor], {tensor}
            while pending:
                value = pending.pop()
                if value in self._roots:
                    roots.update(dict.fromkeys(self._roots[value]))
                elif (earlier := self._sources(value)) is None:
                    roots[value] = None
                else:
                    pending += [source for source in reversed(earlier) if source not in seen]
                    seen.update(earlier)
            self._roots[tensor] = list(roots)
        return self._roots[tensor]

    def _sources(self, value: SSAValue) -> list[SSAValue] | None:
        if value in self.leaders:
            return [self.leaders[value][0]]
        if not has(value.owner, _WORKSPACE):
            return sources(value)
        given = [call.inputs[0] for call in self.program.calls(Sets(State.WORKSPACE))]
        # Where the framework sets it, the first call stands for them all.
        first = self.program.calls(_WORKSPACE)[0]
        return given or (None if value.owner is first else [first.results[0]])


class Pointees(NamedTuple):
    tensors: list[SSAValue]
    # Whether every address is one of theirs, rather than a number from somewhere else.
    is_complete: bool


def pointees(numbers: SSAValue) -> Pointees:
    """The tensors that an integer, or those of an array, may point into as addresses in UB."""
    choices: dict[SSAValue, list[SSAValue]] = {}
    users: dict[SSAValue, list[SSAValue]] = defaultdict(list)

    def feeders(value: SSAValue) -> list[SSAValue]:
        op: Any = value.owner
        choices[value] = _choices(value)
        found = op.inputs if type(op) in (values.ArithOp, values.ConvertOp) else choices[value]
        for source in found:
            users[source].append(value)
        return list(found)

    taken: list[Any] = [
        value for value in closure([numbers], feeders) if has(value.owner, _UB_ADDRESS)
    ]
    addresses = closure(taken, users.__getitem__)
    # Zero is what a variable holds until it is given an address.
    is_complete = bool(taken) and all(
        choice in addresses or values.constant_of(choice) == 0
        for address in addresses
        for choice in choices[address]
    )
    return Pointees([value.owner.inputs[0] for value in taken], is_complete)


def _choices(value: SSAValue) -> list[SSAValue]:
    """The `sources` of an integer, which may also have been kept in a tensor."""
    op: Any = value.owner
    if has(op, AccessesElement) and type(op.inputs[0].type) is types.LocalType:
        return list(_elements(op.inputs[0]))
    if type(op) in (values.MemberOp, values.ItemOp):
        return [values.root_of(value)]
    found = sources(value) or ()
    return [v for v in found if type(v.type) is not types.ScalarType or values.is_integer(v)]


def _elements(tensor: SSAValue) -> Iterator[SSAValue]:
    """The integers that are put in a tensor's buffer; a tensor itself where a call fills it."""
    for alias in closure([tensor], _neighbours):
        for use in alias.uses if type(alias.type) is types.LocalType else ():
            user: Any = use.operation
            if has(user, AccessesElement) and not user.results:
                yield from filter(values.is_integer, user.inputs[-1:])
            elif type(user) in (control.InvokeOp, values.AddressOfOp) or (
                isinstance(user, IntrinsicOp) and "w" in user.FORM.param_at(use.index).access
            ):
                yield alias


def _neighbours(holder: SSAValue) -> Iterator[SSAValue]:
    """The tensors, variables, queues and TBufs that are one step from one of those."""
    near: list[Any] = [*getattr(holder.owner, "inputs", ())]
    for user in _users(holder):
        near += user.inputs if type(user) is values.StoreOp else user.results
    for value in near:
        kind = value.type
        if isinstance(kind, types.PlaceType | types.LocalType) or kind.data[0] in _BUFFERS:
            yield value
