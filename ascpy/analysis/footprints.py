"""The rows' footprints as polynomials: which bits of its buffer or argument a call touches."""

from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Access
from ascpy.analysis.polynomials import Polynomial, Prover
from ascpy.analysis.symbols import Symbols
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.arguments import Call, Facts, Operand
from ascpy.dialects.intrinsics.footprints import Touches
from ascpy.dialects.intrinsics.symbolic import Number, Unknown, evaluate
from ascpy.dialects.intrinsics.traits import AccessesElement, has


class Extent(NamedTuple):
    """From the start of the root. None is unknown."""

    start: Polynomial | None
    length: Polynomial | None
    # Whether every bit of that range is touched.
    is_dense: bool
    # What cannot be negative where the call runs.
    lengths: list[Polynomial]


class Footprints(Facts):
    def __init__(self, symbols: Symbols, with_elements: bool = False) -> None:
        """Without `with_elements`, scalar accesses are told apart by buffer and argument only."""
        self.symbols, self.with_elements = symbols, with_elements
        self._domain: dict[str, Callable[..., Polynomial]] = {
            "value": symbols,
            "add": Polynomial.__add__,
            "mul": Polynomial.__mul__,
        }

    def constant(self, value: SSAValue) -> Any:
        return self.symbols(value).constant if values.is_integer(value) else super().constant(value)

    def __call__(self, access: Access) -> Extent:
        lengths = []
        for loop in self.symbols.program.loops[access.op]:
            if type(loop) is control.ForOp:
                start, stop, step = (self.symbols(v) * loop.direction.data for v in loop.inputs)
                lengths += [step, stop - start]
        try:
            length, is_dense = self._length(access, lengths)
        except Unknown:
            length, is_dense = None, False
        return Extent(self.symbols.offset(access.tensor, access.op), length, is_dense, lengths)

    def _length(self, access: Access, lengths: list[Polynomial]) -> tuple[Polynomial | None, bool]:
        op = access.op
        touched = op.FORM.one(Touches) if isinstance(op, IntrinsicOp) else None
        is_left_out = has(op, AccessesElement) and not self.with_elements
        if touched is None or is_left_out or not access.parameter:
            raise Unknown
        footprint = touched(Call(op, self), Operand(access.parameter, access.tensor))
        if not footprint.is_complete:
            raise Unknown
        lengths += map(self._polynomial, footprint.naturals)
        if footprint.provided and not all(
            map(Prover(lengths), map(self._polynomial, footprint.provided))
        ):
            raise Unknown
        return self._polynomial(footprint.bits), footprint.is_dense

    def _polynomial(self, number: Number) -> Polynomial:
        return Polynomial.of(evaluate(number, self._domain))
