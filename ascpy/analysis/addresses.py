"""Follows UB addresses, which are plain integers, back to the tensors that they were taken from.

It reads only operands and uses, so it serves both while a kernel is traced and afterwards.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import CallOp, IntrinsicOp

_BUFFERS = ("TBuf", "TQue", "TQueBind")


class Pointees(NamedTuple):
    tensors: list[SSAValue]
    # Whether every address is one of theirs, rather than a number from somewhere else.
    is_complete: bool


def _callee(op: Any) -> str:
    if isinstance(op, IntrinsicOp):
        return op.INTRINSIC.name
    return str(op.prop("callee")) if type(op) is CallOp else ""


def _closure(
    starts: Iterable[SSAValue], neighbours: Callable[[SSAValue], Iterable[SSAValue]]
) -> list[SSAValue]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for value in found:
        for neighbour in neighbours(value):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found


def _is_holder(value: SSAValue) -> bool:
    kind: Any = value.type
    return isinstance(kind, types.PlaceType | types.LocalType) or kind.data[0] in _BUFFERS


def _aliases(holder: SSAValue) -> Iterator[SSAValue]:
    """The views, items, variables and queues one step from a tensor or a variable."""
    near = [*getattr(holder.owner, "inputs", ())]
    for use in holder.uses:
        user: Any = use.operation
        near += user.inputs if type(user) is values.StoreOp else user.results
    return filter(_is_holder, near)


def _contents(holder: SSAValue) -> Iterator[SSAValue]:
    """The numbers that are put in a variable or tensor; the tensor itself where a call fills it."""
    for alias in _closure([holder], _aliases):
        if type(alias.owner) is values.VarOp:
            yield from filter(values.is_integer, alias.owner.inputs)
        for use in alias.uses:
            user: Any = use.operation
            if type(user) is values.StoreOp or _callee(user) == "local_set_value":
                yield from filter(values.is_integer, user.inputs[-1:])
            elif isinstance(user, IntrinsicOp) and type(alias.type) is types.LocalType:
                if "w" in user.FORM.param_at(use.index).access:
                    yield alias
            elif type(user) is control.InvokeOp or type(user) is values.AddressOfOp:
                yield alias


def _choices(value: SSAValue) -> list[SSAValue]:
    """What a variable, a tensor's element or a result of control flow may be equal to."""
    op: Any = value.owner
    if type(value.type) is types.PlaceType:
        return list(_contents(value))
    if type(op) is values.LoadOp and values.is_integer(value):
        return [values.root_of(op.inputs[0])]
    if _callee(op) == "local_get_value":
        return list(_contents(op.inputs[0]))
    if type(op) is control.IfOp:
        return [region.block.last_op.inputs[0] for region in op.regions]  # type: ignore[union-attr]
    if type(op) is control.HelperOp:
        return [leave.inputs[0] for leave in control.returns_of(op)]
    return []


def pointees(array: SSAValue) -> Pointees:
    """The tensors that the addresses in an array may point into."""
    choices: dict[SSAValue, list[SSAValue]] = {}
    users: dict[SSAValue, list[SSAValue]] = defaultdict(list)

    def sources(value: SSAValue) -> list[SSAValue]:
        op: Any = value.owner
        choices[value] = _choices(value)
        is_computed = type(op) in (values.ArithOp, values.ConvertOp)
        found = list(op.inputs) if is_computed else choices[value]
        for source in found:
            users[source].append(value)
        return found

    taken: list[Any] = [
        value
        for value in _closure([array], sources)
        if _callee(value.owner) == "local_get_phy_addr"
    ]
    addresses = set(_closure(taken, users.__getitem__))
    # Zero is what a variable holds until it is given an address.
    is_complete = bool(taken) and all(
        choice in addresses or values.constant_of(choice) == 0
        for address in addresses
        for choice in choices[address]
    )
    return Pointees([value.owner.inputs[0] for value in taken], is_complete)
