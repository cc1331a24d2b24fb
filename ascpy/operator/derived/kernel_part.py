"""The device's part of an operator's trace: a kernel that takes addresses and numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.analysis.examples import Formula, formula_of
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.attributes import attribute_of
from ascpy.dialects.asc.base import AscOp, all_ops, erase, insert_before
from ascpy.dialects.tile import arrays, loops
from ascpy.operator.derived.sides import PURE, Sides, is_check
from ascpy.operator.derived.tensors import Memory
from ascpy.operator.derived.tidying import equal_in, name_of
from ascpy.operator.host_values import RECORDS, HostOp
from ascpy.passes.lower.dead_code import remove_dead_code


class Number(NamedTuple):
    """An argument of the kernel, and the values of the trace that it stands for."""

    name: str
    dtype: str
    sources: list[SSAValue]
    is_length: bool


class _Equalities:
    """Gives one key to values that are made alike, or that a check has found equal."""

    def __init__(self, checks: Iterable[AscOp], stretches: bool) -> None:
        self._leaders: dict[Any, Any] = {}
        self._keys: dict[SSAValue, Any] = {}
        for op in checks:
            if type(op) is not loops.BroadcastOp:
                pairs = list(equal_in(op.inputs[0]))
            else:
                pairs = [] if stretches else [(op.first, op.second), (op.first, op.result)]
            for pair in pairs:
                first, second = sorted(map(self.key, pair), key=lambda key: type(key) is not int)
                if first != second and type(second) is not int:
                    self._leaders[second] = first
                    self._keys.clear()

    def key(self, value: SSAValue) -> Any:
        if value not in self._keys:
            op = value.owner
            key: Any = value
            if type(op) is values.ConstantOp and value.type is types.INT64:
                key = values.constant_of(value)
            elif isinstance(op, PURE) and type(op) is not values.ConstantOp:
                key = op.name, *op.properties.items(), value.type, *map(self.key, op.inputs)
            while key in self._leaders:
                key = self._leaders[key]
            self._keys[value] = key
        return self._keys[value]


def leaves_of(sides: Sides) -> list[SSAValue]:
    """The numbers that the host has to tell. The kernel does plain arithmetic on those itself."""
    found: list[SSAValue] = [*sides.kernel.body.args]
    for op in sides.once(sides.kernel.body):
        if op not in sides.on_device and (op.regions or type(op) in (HostOp, values.LoadOp)):
            found += op.results
    return [value for value in found if type(value.type) is types.ScalarType]


class KernelPart:
    """Changes the traced function into the kernel. Its addresses come first, then its numbers."""

    def __init__(
        self,
        sides: Sides,
        memories: Sequence[Memory],
        checked: set[AscOp],
        certain: Sequence[AscOp],
        stretches: bool,
    ) -> None:
        self.function = sides.kernel
        body = self.function.body
        host_arguments = body.args[: len(body.args) - len(memories)]
        found = self._pass_leaves(leaves_of(sides), _Equalities(certain, stretches))
        pairs = [*self._tied_pairs()]
        for op in list(sides.once(body)):
            if op.regions and op not in sides.on_device:
                erase(op)
        for op in all_ops(self.function):
            if op in checked and is_check(op):
                erase(op)
            elif type(op) is control.HelperOp:
                op.keep_operands(lambda value: value.type not in RECORDS and _exists(value))
            elif type(op) is arrays.ViewOp:
                named = (memory.name for memory in memories if memory.pointer is op.memory)
                op.properties["tensor"] = attribute_of(next(named, op.tensor.data))
        formulas = [[formula_of(v, lambda block: block is body) for v in pair] for pair in pairs]
        before = list(body.args)
        remove_dead_code(self.function)
        self.numbers = [number for argument, number in found.items() if argument.first_use]
        for argument in (*host_arguments, *[a for a in found if not a.first_use]):
            body.erase_arg(argument)  # type: ignore[arg-type]
        places = {n: a.index for n, a in enumerate(before) if a in body.args}
        # Pairs that are equal in a typical call.
        self.ties: list[list[Any]] = [[_moved(f, places) for f in pair] for pair in formulas]
        self.ties = [pair for pair in self.ties if None not in pair]
        self.rename([*[m.name for m in memories], *[number.name for number in self.numbers]])

    def rename(self, names: Sequence[str]) -> None:
        self.function.properties["arg_names"] = attribute_of(tuple(names))

    def _pass_leaves(self, leaves: list[SSAValue], equal: _Equalities) -> dict[SSAValue, Number]:
        body, alike = self.function.body, dict[Any, list[SSAValue]]()
        for value in leaves:
            alike.setdefault(equal.key(value), []).append(value)
        numbers, found = [*map(self._number, alike.values())], dict[SSAValue, Number]()
        for key, number in zip(alike, numbers, strict=True):
            kind = number.sources[0].type
            if type(key) is int:
                constant = values.ConstantOp.make((), kind, value=key)
                insert_before(body.first_op.next_op, constant)  # type: ignore[union-attr,arg-type]
                stand_in: SSAValue = constant.result
            else:
                found[stand_in := body.insert_arg(kind, len(body.args))] = number
            for value in number.sources:
                value.replace_all_uses_with(stand_in)
        return found

    def _number(self, sources: list[SSAValue]) -> Number:
        labels = (getattr(value.owner, "label", None) for value in sources)
        name = next(filter(None, labels), None) or name_of(sources[0])
        is_length = any(type(value.owner) is HostOp for value in sources)
        return Number(name, types.dtype_of(sources[0]), sources, is_length)

    def _tied_pairs(self) -> Iterator[tuple[SSAValue, ...]]:
        for op in all_ops(self.function):
            if type(op) is loops.BroadcastOp:
                yield op.inputs
            elif is_check(op):
                yield from equal_in(op.inputs[0])
                test: Any = op.inputs[0].owner
                # A loop mostly runs over all of what it indexes.
                if type(op) is loops.RequireOp and type(test) is values.ArithOp:
                    is_limit = (values.constant_of(test.inputs[-1]) or 0) >= 2**31 - 1
                    yield from [test.inputs] if test.operator.data == "le" and not is_limit else []


def _exists(value: SSAValue) -> bool:
    return isinstance(value.owner, Block) or value.owner.parent is not None


def _moved(formula: Formula | None, places: Mapping[int, int]) -> Formula | None:
    """With the positions that its arguments have now; None if one is gone."""
    if not isinstance(formula, tuple):
        return formula
    if formula[0] == "argument":
        return ("argument", places[formula[1]]) if formula[1] in places else None
    operands = [_moved(each, places) for each in formula[1:]]
    return None if None in operands else (formula[0], *operands)
