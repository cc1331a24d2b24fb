"""Makes DMA calls of each `tile.copy`.

One call moves rows of contiguous bytes, or with NDDMA loads any five strides. The scalar unit walks
the other axes, and those along which an index or a mask decides.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from ascpy.analysis.polynomials import Polynomial
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.control import LoopOp
from ascpy.dialects.asc.values import ArithOp
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import PaddingMode
from ascpy.dialects.intrinsics.traits import Sets, State, has
from ascpy.dialects.tile.groups import CopyOp
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language import copies
from ascpy.language.dtypes import DataType
from ascpy.language.params import DataCopyExtParams, DataCopyPadExtParams, NdDmaParams
from ascpy.language.scalar import Scalar, convert, truth
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.language.traced import call
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, TilePass, ancestors
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.layouts import walked_axes
from ascpy.passes.tile.numbers import ONE, is_multiple
from ascpy.passes.tile.writing import (
    Writer,
    branch,
    choose,
    loop,
    minimum,
    named,
    ssa,
    when,
    within,
)

_MAX_ROWS = 4095
# Packed rows go in parts of this many, so that each part starts on a block.
_PART_ROWS = _MAX_ROWS // target.BLOCK_BYTES * target.BLOCK_BYTES
_NDDMA_DIMENSIONS = 5


class _Dim(NamedTuple):
    axis: str
    size: Polynomial
    in_gm: Polynomial
    in_ub: Polynomial


class _Offsets(NamedTuple):
    in_gm: Polynomial
    in_ub: Polynomial

    def moved(self, dim: _Dim, by: Polynomial) -> "_Offsets":
        return _Offsets(self.in_gm + dim.in_gm * by, self.in_ub + dim.in_ub * by)


class LowerCopies(TilePass):
    name = "lower-copies"

    def run(self, kernel: Kernel) -> None:
        ops = all_ops(kernel.op)
        sets_atomics = any(has(op, Sets(State.ATOMIC_OPERATION)) for op in ops)
        for op in ops:
            if type(op) is CopyOp:
                with kernel.writer.before(op):
                    _Copier(kernel, op).write(sets_atomics)
                erase(op)


def require_index(writer: Writer, given: Any, bound: Any, tensor: str) -> Scalar:
    index = named(convert(given, "int64", wrap=True), "index")
    writer.add(
        RequireOp,
        [ssa((index >= 0) & (index < bound), "bool"), index.ssa, ssa(bound)],
        problem=f"index {{}} is out of range for a dimension of {tensor} with {{}} elements",
        fix="keep it from 0 up to that length, or leave it out with a mask, as in "
        "`x.at[ids].store(v, mask=ids >= 0)`",
    )
    return index


class _Copier:
    def __init__(self, kernel: Kernel, op: CopyOp) -> None:
        self.kernel, self.numbers = kernel, kernel.numbers
        (sink,) = graph.sinks_of(op, kernel.numbers)
        self.is_load = not sink.is_transfer
        self.remote, self.local = (sink.inputs[0], sink) if self.is_load else (sink, sink.inputs[0])
        self.dtype, self.bytes = DataType(sink.dtype), byte_size(sink.dtype, 1)
        in_gm, in_ub = self.remote.access.strides, self.local.access.strides
        self.dims = [_Dim(a, self.numbers.of(n), in_gm[a], in_ub[a]) for a, n in op.extents.items()]
        self.depth = sum(isinstance(each, LoopOp) for each in ancestors(op))

    def write(self, sets_atomics: bool) -> None:
        access = self.remote.access
        if access.accumulate and sets_atomics:
            raise CompileError(
                "this adds atomically, which would undo the kernel's own set_atomic call",
                "store with `=` under asc.set_atomic_add, or leave the atomic mode to the compiler",
                self.remote.location,
            )
        if access.accumulate:
            copies.set_atomic_add(self.dtype)
        walked = walked_axes(self.remote)
        offsets, positions = _Offsets(access.offset, self.local.access.offset), {}
        with ExitStack() as stack:
            for dim in (dim for dim in self.dims if dim.axis in walked):
                positions[dim.axis] = at = self._walk(stack, dim)
                offsets = offsets.moved(dim, at)
            given = list(self.remote.pickers)
            if access.is_masked:
                stack.enter_context(when(truth(self._element(given.pop(), positions))))  # type: ignore[arg-type]
            for picker, (stride, bound) in zip(given, access.indices, strict=True):
                given_index, length = self._element(picker, positions), self.numbers.natural(bound)
                index = require_index(self.kernel.writer, given_index, length, access.tensor)
                offsets = offsets._replace(in_gm=offsets.in_gm + stride * self.numbers.of(index))
            self._copy(
                [d for d in self.dims if d.axis not in walked and d.size.constant != 1], offsets
            )
        if access.accumulate:
            copies.set_atomic_none()

    def _walk(self, stack: ExitStack, dim: _Dim) -> Polynomial:
        if dim.size.constant == 1:
            return Polynomial()
        return self.numbers.of(
            stack.enter_context(loop(f"{dim.axis}_at", 0, self.numbers.natural(dim.size)))
        )

    def _element(self, picker: Node, positions: dict[str, Polynomial]) -> Any:
        offset = picker.access.offset
        for axis, stride in picker.access.strides.items():
            offset += stride * positions[axis]
        at = self.numbers.scalar(offset)
        return (
            at
            if picker.kind is graph.PLACES
            else LocalTensor.of(picker.access.memory).get_value(at)
        )

    def _copy(self, dims: Sequence[_Dim], offsets: _Offsets) -> None:
        if not dims or dims[-1].in_ub.constant != 1 or dims[-1].in_gm.constant == 1:
            self._rows(dims, offsets)
            return
        *outer, last = dims
        dense = lambda: self._rows([*outer, last._replace(in_gm=ONE)], offsets)  # noqa: E731
        strided = self._gathered if self.is_load else self._rows
        branch(
            self._test(self.numbers.scalar(last.in_gm) == 1), dense, lambda: strided(dims, offsets)
        )

    def _test(self, test: Any) -> Any:
        answer = self.kernel.facts.decides(test)
        return test if answer is None else answer

    def _gathered(self, dims: Sequence[_Dim], offsets: _Offsets) -> None:
        natural, own = self.numbers.natural, dims[-_NDDMA_DIMENSIONS:][::-1]
        with ExitStack() as stack:
            for dim in dims[:-_NDDMA_DIMENSIONS]:
                offsets = offsets.moved(dim, self._walk(stack, dim))
            sizes = [within(natural(dim.size), 0, 2**17) for dim in own]
            elements: Any = 1
            for size in sizes:
                elements = minimum(elements, size)

            def load() -> None:
                in_gm, in_ub = (
                    [natural(d.in_gm) for d in own],
                    [within(natural(d.in_ub), 0, 2**17) for d in own],
                )
                shape = NdDmaParams(self.dtype, in_gm, in_ub, sizes)
                remote, local = self._tensors(offsets)
                copies.data_copy(local, remote, shape)

            branch(elements > 0, load)

    def _rows(self, given: Sequence[_Dim], offsets: _Offsets) -> None:
        # The element itself is the innermost run.
        dims = [_Dim("", ONE, ONE, ONE)]
        for dim in reversed(given):
            if self._continues(dim, dims[0]):
                dims[0] = dims[0]._replace(size=dims[0].size * dim.size)
            else:
                dims.insert(0, dim)
        run = dims.pop().size
        if len(dims) < 2 or not is_multiple(dims[-1].in_ub * self.bytes, target.BLOCK_BYTES):
            self._each_row(dims, run, offsets)
            return
        # A tile that spans all of its inner axis is one run of rows, which one call takes.
        *others, outer, inner = dims
        both = inner._replace(size=inner.size * outer.size)
        scalar = self.numbers.scalar
        test = (scalar(outer.in_gm) == scalar(inner.in_gm * inner.size)) & (
            scalar(outer.in_ub) == scalar(inner.in_ub * inner.size)
        )
        may_span = self._may_be_multiple(outer.in_gm, inner.in_gm)
        branch(
            may_span and self._test(test),
            lambda: self._each_row([*others, both], run, offsets),
            lambda: self._each_row(dims, run, offsets),
        )

    def _may_be_multiple(self, stride: Polynomial, of: Polynomial) -> bool:
        """Whether it is, as it is written."""
        atoms = of.atoms
        return bool(stride.terms) and all(atoms.issubset(monomial) for monomial in stride.terms)

    def _each_row(self, dims: Sequence[_Dim], run: Polynomial, offsets: _Offsets) -> None:
        is_packed = bool(dims) and not is_multiple(dims[-1].in_ub * self.bytes, target.BLOCK_BYTES)
        # The fewest calls come of taking the longest axis as the rows.
        rows = (
            dims[-1]
            if is_packed
            else max(dims[::-1], key=lambda d: self._typical(d.size), default=None)
        )
        with ExitStack() as stack:
            for dim in (dim for dim in dims if dim is not rows):
                offsets = offsets.moved(dim, self._walk(stack, dim))
            if rows is None:
                self._call(offsets, 1, run, 0, 0)
            elif is_packed:
                self._packed(rows, run, offsets)
            else:
                self._padded(rows, run, offsets)

    def _continues(self, outer: _Dim, inner: _Dim) -> bool:
        """Whether it takes up where the inner one ends, both in GM and in UB."""
        pairs = [(outer.in_gm, inner.in_gm * inner.size), (outer.in_ub, inner.in_ub * inner.size)]
        scalar, facts = self.numbers.scalar, self.kernel.facts
        tests = [scalar(a) == scalar(b) for a, b in pairs if a.key != b.key]
        return all(map(facts.value_of, tests)) and all(map(facts.holds, tests))

    def _typical(self, size: Polynomial) -> int:
        found = 1
        for value in self.numbers.values_in(size):
            op = value.owner
            parts = op.inputs if type(op) is ArithOp and op.operator.data == "min" else [value]
            found *= min(self.kernel.facts.value_of(part) or _MAX_ROWS for part in parts)
        return size.constant or found

    def _packed(self, rows: _Dim, run: Polynomial, offsets: _Offsets) -> None:
        count, gap = (
            self.numbers.natural(rows.size),
            self.numbers.scalar((rows.in_gm - run) * self.bytes),
        )
        if isinstance(count, int) and count <= _MAX_ROWS:
            self._call(offsets, count, run, gap, 0, PaddingMode.Compact)
            return
        with loop(f"{rows.axis}_at", 0, count, _PART_ROWS) as first:
            part = minimum(count - first, _PART_ROWS)
            self._call(
                offsets.moved(rows, self.numbers.of(first)), part, run, gap, 0, PaddingMode.Compact
            )

    def _padded(self, rows: _Dim, run: Polynomial, offsets: _Offsets) -> None:
        numbers, per_block = self.numbers, target.BLOCK_BYTES // self.bytes
        count, gap = numbers.natural(rows.size), numbers.scalar(rows.in_gm - run)
        # A load's rows may overlap in GM, and a store's may not.
        is_apart = (
            self.is_load
            or rows.in_gm.key == run.key
            or self._test(numbers.scalar(rows.in_gm) >= numbers.scalar(run))
        )

        def together(gap: Any = gap) -> None:
            spare = within(numbers.scalar(rows.in_ub - run), 0, 2**20) // per_block
            spare = 0 if self._is_rounded_up(rows.in_ub, run, per_block) else spare
            self._call(offsets, count, run, gap * self.bytes, spare)

        def one_by_one() -> None:
            with ExitStack() as stack:
                self._call(offsets.moved(rows, self._walk(stack, rows)), 1, run, 0, 0)

        if isinstance(is_apart, bool) or self.remote.access.accumulate:
            branch(is_apart, together, one_by_one)
        else:
            # The stride of a single row may be anything.
            together(choose(count > 1, gap, 0))

    def _is_rounded_up(self, pitch: Polynomial, run: Polynomial, per_block: int) -> bool:
        """Whether it is `run` in whole blocks."""
        match [*pitch.terms.values()], self.numbers.values_in(pitch):
            case [factor], [blocks] if factor == per_block and type(op := blocks.owner) is ArithOp:
                given = [self.numbers.of(value).key for value in op.inputs]
                wanted = [(run + (per_block - 1)).key, Polynomial.of(per_block).key]
                return op.operator.data == "div" and given == wanted
        return False

    def _tensors(self, offsets: _Offsets) -> tuple[GlobalTensor, LocalTensor]:
        """Also tells `insert-sync` and the model what they cannot work out of the next copy."""
        remote, local = (
            GlobalTensor.of(self.remote.access.memory),
            LocalTensor.of(self.local.access.memory),
        )
        remote = remote[self.numbers.scalar(offsets.in_gm)] if offsets.in_gm.terms else remote
        local = local[self.numbers.scalar(offsets.in_ub)] if offsets.in_ub.terms else local
        family, depth, is_checked, is_used = self.remote.access.apart or (0, self.depth, 0, 0)
        # Where another pipe surely takes the tile, its mutex orders the next load.
        call(
            intrinsics.TILE_COPY.name,
            family,
            depth,
            0 if is_used else self.depth,
            is_checked + 2 * bool(self.remote.access.indices),
        )
        return remote, local

    def _call(
        self, offsets: _Offsets, count: Any, run: Polynomial, gap: Any, spare: Any, *mode: Any
    ) -> None:
        length = within(self.numbers.scalar(run), 0, 2**17) * self.bytes
        gaps = (gap, spare) if self.is_load else (spare, gap)
        shape = DataCopyExtParams(within(count, 0, _MAX_ROWS), length, *gaps)
        remote, local = self._tensors(offsets)
        if self.is_load:
            copies.data_copy_pad(local, remote, shape, DataCopyPadExtParams(self.dtype), *mode)
        else:
            copies.data_copy_pad(remote, local, shape, *mode)
