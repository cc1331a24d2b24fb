"""A function's integers, and the offsets of its tensors, as polynomials."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.aliases import Aliases, bindings, element_bits, path_to, viewed
from ascpy.analysis.control_flow import Program
from ascpy.analysis.polynomials import Atom, Bound, Polynomial
from ascpy.analysis.searches import operands_first
from ascpy.analysis.value_ranges import Ranges, integer_operands
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import Gives, Result, has

# Beyond these, a value is treated as unknown, which keeps each proof short.
_MAX_TERMS, _MAX_DEGREE, _MAX_DEPTH, _MAX_FACTOR = 16, 6, 12, 2**128
# A bound this large only says how wide the type is.
_HUGE = 2**31 - 1
_SAME_ALL_THROUGH = Gives(Result.CORE_INDEX), Gives(Result.CORE_COUNT)


def _viewed_views(view: Any) -> list[SSAValue]:
    return [base for base in view.owner.inputs[:1] if viewed(base) is not None]


class Symbols:
    """Two values are surely equal where their polynomials are."""

    def __init__(self, program: Program, ranges: Ranges | None = None) -> None:
        self.program, self.aliases = program, Aliases(program)
        self.ranges = ranges or Ranges(program)
        self.known: dict[SSAValue, Polynomial] = {}
        # Equal computations share an atom.
        self.atoms: dict[Any, Atom] = {}
        self.steps: dict[SSAValue, Polynomial | None] = {}
        self.offsets: dict[SSAValue, Polynomial | None] = {}
        self.bindings: dict[SSAValue, list[tuple[Operation, SSAValue]]] = {}
        self.jumps = [n for n, op in enumerate(program.ops) if isinstance(op, control.JumpOp)]

    def __call__(self, value: SSAValue) -> Polynomial:
        if value not in self.known:
            for needed in operands_first(value, self.known, integer_operands):
                self.known[needed] = self._computed(needed)
        return self.known[value]

    def offset(self, tensor: SSAValue, user: Operation) -> Polynomial | None:
        """The bits from its root to where a tensor starts when `user` runs; None if unknown."""
        if viewed(tensor) is None:
            return self._base_offset(tensor, user)
        for view in operands_first(tensor, self.offsets, _viewed_views):
            op: Any = view.owner
            start = self.offset(op.inputs[0], op)
            if start is not None and type(op) is values.OffsetOp:
                start += self(op.inputs[1]) * element_bits(view)
            self.offsets[view] = start
        return self.offsets[tensor]

    def _base_offset(self, tensor: SSAValue, user: Operation) -> Polynomial | None:
        _, has_same_start = self.aliases.leaders.get(tensor, (tensor, False))
        if has_same_start or self.aliases.roots(tensor) == [tensor]:
            return Polynomial()
        if tensor not in self.bindings:
            self.bindings[tensor] = list(bindings(tensor).items())
        match self.bindings[tensor]:
            case [(call, address)] if self.program.always_precedes(call, user):
                return self.offset(address, call)
        return None

    def _computed(self, value: SSAValue) -> Polynomial:
        op: Any = value.owner
        if (constant := self.ranges.constant(value)) is not None:
            return Polynomial.of(constant)
        if type(op) is Block and type(loop := op.parent_op()) is control.ForOp:
            return self._counter(loop)
        if type(op) is values.LoadOp:
            return self._loaded(op)
        if type(op) is values.ConvertOp and op.mode.data != "cast":
            if values.is_integer(op.inputs[0]):
                return self.known[op.inputs[0]]
        elif type(op) is values.ArithOp and all(map(values.is_integer, op.inputs)):
            return self._arithmetic(op, [self.known[operand] for operand in op.inputs])
        elif has(op, *_SAME_ALL_THROUGH):
            return Polynomial.of(self._atom(type(op), value, ()))
        return Polynomial.of(self._atom(value, value, self.program.loops[op]))

    def _atom(self, key: Any, value: SSAValue, loops: Any) -> Atom:
        if key not in self.atoms:
            self.atoms[key] = atom = Atom(loops)
            low, high = self.ranges(value)
            atom.lowers += [Bound(Polynomial.of(low))] * (low > -_HUGE)
            atom.uppers += [Bound(Polynomial.of(high))] * (high < _HUGE)
        return self.atoms[key]

    def _arithmetic(self, op: values.ArithOp, operands: Sequence[Polynomial]) -> Polynomial:
        name: str = op.operator.data
        a, b = operands[0], operands[-1]
        if name == "shl" and 0 <= (b.constant or -1) < 32:
            name, b = "mul", Polynomial.of(1 << (b.constant or 0))
        if name in ("add", "sub", "mul", "neg") and dtype_of(op.result) in ("int64", "uint64"):
            result = a * b if name == "mul" else -a if name == "neg" else a + (b, -b)[name == "sub"]
            if len(result.terms) <= _MAX_TERMS and all(
                len(m) <= _MAX_DEGREE and abs(f) < _MAX_FACTOR for m, f in result.terms.items()
            ):
                return result
        key = name, op.result.type, a.key, b.key
        if key not in self.atoms:
            atom = self._atom(key, op.result, a.loops | b.loops)
            atom.depth = 1 + max((inner.depth for inner in a.atoms | b.atoms), default=0)
            if atom.depth <= _MAX_DEPTH:
                self._bound(atom, op, a, b)
        return Polynomial.of(self.atoms[key])

    def _bound(self, atom: Atom, op: values.ArithOp, a: Polynomial, b: Polynomial) -> None:
        name, divisor = op.operator.data, b.constant or 0
        if name in ("min", "max"):
            atom.cases = [a, b]
            (atom.uppers if name == "min" else atom.lowers)[:] = [Bound(a), Bound(b)]
        elif name in ("div", "floordiv"):
            atom.natural_if = [a, b]
            if divisor > 0:
                rounds_up = name == "div" and self.ranges(op.inputs[0])[0] < 0
                atom.lowers.insert(0, Bound(a - (divisor - 1), divisor))
                atom.uppers.insert(0, Bound(a + (divisor - 1) * rounds_up, divisor))
        elif name in ("mod", "rem") and not divisor and self.ranges(op.inputs[1])[0] >= 0:
            atom.uppers.insert(0, Bound(b - 1))

    def _counter(self, loop: control.ForOp) -> Polynomial:
        start, stop, step = (self.known[bound] for bound in loop.inputs)
        atom, direction = Atom(self.program.loops[loop.body]), loop.direction.data
        atom.advances_in, atom.step = (loop,), step
        last, span = stop - direction, stop - start
        if stride := step.constant:
            if span.constant is not None:
                last = start + (span.constant - direction) // stride * stride
            elif all(factor % stride == 0 for factor in span.terms.values()):
                last = stop - stride
        if direction:
            atom.lowers, atom.uppers = ([Bound(start)], [Bound(last)])[::direction]
        return Polynomial.of(atom)

    def _loaded(self, load: values.LoadOp) -> Polynomial:
        program, place, path = self.program, values.root_of(load.place), path_to(load.place)
        if None in path or place in program.lent:
            return Polynomial.of(self._atom(load, load.result, program.loops[load]))
        stores = program.stores.get(place, [])
        if not stores:
            return Polynomial.of(
                self._atom((place, *path), load.result, program.loops[place.owner])
            )
        if not path and (advancing := self._advancing(load, stores)):
            return advancing
        stored = bisect_left(stores, program.position[load], key=program.position.__getitem__)
        key = place, *path, load.parent, stored
        return Polynomial.of(self._atom(key, load.result, program.loops[load]))

    def _advancing(self, load: values.LoadOp, stores: Sequence[Any]) -> Polynomial | None:
        """A variable that each iteration of a loop adds the same step to, once."""
        program, place, store = self.program, load.inputs[0], stores[0]
        loops, outer = program.loops[store], program.loops[place.owner]
        if len(stores) > 1 or loops == outer or store.parent_op() is not loops[-1]:
            return None
        if place not in self.steps:
            self.steps[place] = None
            self.steps[place] = self._step(store)
        step, first, last = self.steps[place], program.position[load], program.position[store]
        is_skippable = bisect_left(self.jumps, first) < bisect_left(self.jumps, last)
        if step is None or not step.loops <= set(outer) or is_skippable:
            return None
        if not program.contains(loops[-1], load):
            return None
        atom = self._atom(place, load.result, loops)
        atom.advances_in, atom.step = loops[len(outer) :], step
        return Polynomial.of(atom) + step * int(first > last)

    def _step(self, store: Any) -> Polynomial | None:
        place, total = store.inputs[0], unconverted(store.inputs[1]).owner
        if type(total) is not values.ArithOp or total.operator.data not in ("add", "sub"):
            return None
        old = unconverted(total.inputs[0]).owner
        if (
            type(old) is not values.LoadOp
            or old.place is not place
            or old.parent is not store.parent
        ):
            return None
        return self(total.inputs[1]) * (1 if total.operator.data == "add" else -1)
