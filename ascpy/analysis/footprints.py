"""Which part of its buffer or argument a call touches. Everything here counts bits."""

from typing import Any, NamedTuple

from ascpy.analysis.accesses import Access, Origins, viewed
from ascpy.analysis.polynomials import Polynomial, Prover
from ascpy.analysis.strides import record_of
from ascpy.analysis.symbols import Symbols
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.target import BLOCK_BYTES

BLOCK_BITS = 8 * BLOCK_BYTES


def bits_of(tensor: Any) -> int:
    return ELEMENTS[dtype_of(tensor)].bits


class Footprint(NamedTuple):
    """From the start of the root. None is unknown."""

    start: Polynomial | None
    length: Polynomial | None
    # Whether every bit of that range is touched.
    is_dense: bool
    # What cannot be negative where the call runs.
    lengths: list[Polynomial]


class Footprints:
    def __init__(self, symbols: Symbols, origins: Origins) -> None:
        self.symbols, self.origins, self.program = symbols, origins, symbols.program
        self.starts: dict[Any, Polynomial | None] = {}

    def __call__(self, access: Access) -> Footprint:
        lengths = []
        for loop in self.program.loops[access.op]:
            if type(loop) is control.ForOp:
                start, stop, step = (self.symbols(v) * loop.direction.data for v in loop.inputs)
                lengths += [step, stop - start]
        length, is_dense = self._length(access, lengths)
        return Footprint(self._start(access), length, is_dense, lengths)

    def _start(self, access: Access) -> Polynomial | None:
        start: Polynomial | None = Polynomial()
        value, user = access.tensor, access.op
        while start is not None and value is not access.root:
            op: Any = value.owner
            if value in self.starts:
                base = self.starts[value]
                start = base and start + base
                break
            if type(op) is values.OffsetOp:
                start += self.symbols(op.inputs[1]) * bits_of(value)
            if (source := viewed(value)) is not None:
                value, user = source, op
                continue
            leader, has_same_start = self.origins.aliases.get(value, (value, False))
            if has_same_start:
                value = leader
                continue
            addressings = self.origins.addressings.get(value, [])
            if len(addressings) != 1 or not self.program.always_precedes(addressings[0], user):
                return None
            value = addressings[0].inputs[1]
        if viewed(access.tensor) is not None:
            self.starts[access.tensor] = start
        return start

    def _length(self, access: Access, lengths: list[Polynomial]) -> tuple[Polynomial | None, bool]:
        op, bits = access.op, bits_of(access.tensor)
        if not isinstance(op, IntrinsicOp):
            return None, False
        if op.FORM.pipe == "S":
            # Scalar accesses are told apart by buffer and by argument only.
            return None, False
        is_copy = op.INTRINSIC.name in ("data_copy", "data_copy_pad")
        if "count" in op.FORM.positions and (is_copy or op.FORM.elementwise):
            lengths.append(self.symbols(op.arg("count")))
            return lengths[-1] * bits, True
        record = record_of(op, op.FORM.params[2].name) if is_copy else None
        if record is None:
            return None, False
        if "sizes" in record.FORM.positions:
            return self._strided(access, record, lengths), False
        if "block_count" not in record.FORM.positions:
            return None, False
        return self._rows(access, op, record, lengths)

    def _rows(
        self, access: Access, op: IntrinsicOp, record: IntrinsicOp, lengths: list[Polynomial]
    ) -> tuple[Polynomial | None, bool]:
        fields = "block_count", "block_len", f"{access.parameter}_stride"
        rows, length, gap = (self.symbols(record.arg(name)) for name in fields)
        lengths += [rows, length]
        is_padded = op.INTRINSIC.name == "data_copy_pad"
        length *= 8 if is_padded else BLOCK_BITS
        if is_padded and not access.is_global:
            padding = record_of(op, "pad_params") if access.writes else record
            sides = ("left_padding", "right_padding") if access.writes else ()
            if rows.constant != 1 or padding is None or any(padding.const(s) != 0 for s in sides):
                return None, False
        if rows.constant == 1 or gap.constant == 0:
            return rows * length, True
        if access.writes or not is_padded:
            lengths.append(gap)
        elif not Prover(lengths)(gap):
            # A load may step backwards.
            return None, False
        gap *= 8 if is_padded else BLOCK_BITS
        return rows * (length + gap) - gap, False

    def _strided(
        self, access: Access, record: IntrinsicOp, lengths: list[Polynomial]
    ) -> Polynomial | None:
        if not access.is_global:
            return None
        strides, sizes = (record.arg(name).owner for name in ("src_strides", "sizes"))
        elements = Polynomial.of(1)
        for stride, size in zip(strides.inputs, sizes.inputs, strict=True):  # type: ignore[union-attr]
            lengths += [self.symbols(stride), self.symbols(size)]
            elements += lengths[-2] * (lengths[-1] - 1)
        return elements * bits_of(access.tensor)
