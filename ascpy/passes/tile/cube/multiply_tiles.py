"""Shares each loop that has `@` among the groups, and writes the cube core's calls for it.

It writes one program for the whole group. `split-cores` gives each core its part, with the flags
between them, and `plan-ub` and `insert-sync` buffer and order it like any other.
"""

from collections.abc import Callable
from functools import reduce
from operator import and_
from typing import Any

from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import does_cube_work, vectors_per_block
from ascpy.analysis.examples import CORES
from ascpy.analysis.polynomials import Polynomial
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc.base import all_ops, erase, insert_after, move_before, ops_in
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.intrinsics.traits import MEETS_CORES, ON_CUBE, has
from ascpy.dialects.tile.groups import GroupOp, StridedOp
from ascpy.dialects.tile.loops import RequireOp, StartOp, StepOp, TileLoopOp
from ascpy.language import cube
from ascpy.language.scalar import ceildiv
from ascpy.language.scalar_unit import get_sub_block_idx, get_task_ratio
from ascpy.language.system import get_block_idx, sync_all
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.copying import copy_of
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, TilePass, always_runs
from ascpy.passes.tile.budget import Budget
from ascpy.passes.tile.cube import tiling
from ascpy.passes.tile.cube.loop_plan import LoopPlan
from ascpy.passes.tile.cube.loop_writer import LoopWriter
from ascpy.passes.tile.cube.operands import Operand, Site, in_gm
from ascpy.passes.tile.cube.products import STORE_FIRST, NotPlain, Paths, Product, Products
from ascpy.passes.tile.cube.rings import TO_UB, Staging
from ascpy.passes.tile.cube.sums import FLIP, Depth, Sums
from ascpy.passes.tile.cube.tiling import (
    COLUMNS,
    ROWS,
    TILE,
    Spans,
    Tiling,
    counted,
    half_of,
    positive,
)
from ascpy.passes.tile.cube.vector_side import narrowed, write_group
from ascpy.passes.tile.graph import Access, Node
from ascpy.passes.tile.meet_cores import knows_its_core
from ascpy.passes.tile.moving import Mover
from ascpy.passes.tile.numbers import ONE, Numbers
from ascpy.passes.tile.split_reductions import add_workspace
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.widen_loops import Nest
from ascpy.passes.tile.writing import branch, located, minimum, named, number, round_up, ssa, within

# The products that one load serves: as many as fill L1 twice, and as many as leave some of it.
_ALL_STEPS, _FEWER_STEPS = 4, 3
# K is split where each tile can have this many groups, and is long enough to repay the barrier.
_LEAST_MEMBERS, _LEAST_DEPTH = 4, 2048
_MEMBER = "member"
_HALF_TILE_BYTES = TILE // 2 * TILE * 4


class MultiplyTiles(TilePass):
    name = "multiply-tiles"

    def run(self, kernel: Kernel) -> None:
        loops = [*filter(does_cube_work, kernel.outermost_loops())]
        if not loops:
            return
        may_meet = CORES in kernel.facts.example and not knows_its_core(kernel.op)
        staging = Staging(kernel)
        ub_bytes = Budget.of(Program(kernel.op)).bytes
        for loop in loops:
            _check(kernel, loop)
            is_once = loop.parent is kernel.op.body and always_runs(loop, kernel.op)
            if not _is_plain(kernel, loop):
                _write_stages(kernel, loop, staging, ub_bytes)
                continue
            with kernel.writer.before(loop), staging.loop() as groups:
                if (nest := Nest.of(kernel, loop)) is not None:
                    products = Products(nest.sinks, nest.shared | nest.slices, nest.shared)
                    _Multiplier(kernel, products, staging, _group(), groups).write(
                        may_meet and is_once
                    )
                else:
                    _write_steps(kernel, loop, staging, _group(), groups)
            erase(loop)


def _write_stages(kernel: Kernel, loop: TileLoopOp, staging: Staging, ub_bytes: int) -> None:
    def write(plan: LoopPlan) -> None:
        with staging.loop(plan.cuts.halved is not None) as groups:
            LoopWriter(kernel, staging, plan).write(_group(), groups)

    _bring_out_numbers(kernel, loop)
    with kernel.writer.before(loop):
        plan = LoopPlan(kernel, loop, ub_bytes, is_hopeful=kernel.op.ub_bytes is None)
        if plan.hopes:
            other: Any = copy_of(loop, {})
            insert_after(loop, other)
            staging.is_alone = False
            branch(
                named(reduce(and_, plan.hopes), "has_dense_rows"),
                lambda: write(plan),
                lambda: write(LoopPlan(kernel, other, ub_bytes, is_hopeful=False)),
            )
            erase(other)
        else:
            write(plan)
    erase(loop)


def _group() -> Any:
    return named(get_block_idx() // get_task_ratio(), "group")


def _bring_out_numbers(kernel: Kernel, loop: TileLoopOp) -> None:
    """So that an inner loop holds only what changes in it."""
    for op in reversed(all_ops(loop)):
        if isinstance(op, StepOp):
            body: Any = op.axis.owner
            if body.first_op is not op:
                move_before(body.first_op, op)
    Mover(kernel.op).move_all()


def _check(kernel: Kernel, loop: TileLoopOp) -> None:
    ops = all_ops(loop)
    location = next((op.location for op in ops if getattr(op, "is_product", False)), loop.location)
    jumps = Program(kernel.op).jumps
    if not any(getattr(op, "is_product", False) for op in ops) or any(
        has(op, ON_CUBE) for op in ops
    ):
        problem = "a tile loop cannot hold the cube core's low-level calls"
        fix = "write `a @ b`, or use a `range` loop over the groups"
    elif any(isinstance(op, StridedOp) and op.literal("dense") for op in ops):
        problem = "a loop with `@` takes only tensors that have a shape"
        fix = "annotate them asc.Tensor, or use asc.tensor on an address"
    elif not loop.split.data or vectors_per_block(kernel.op) != target.VECTOR_CORE.per_group:
        problem = "a loop with `@` is shared among groups of one cube core and two vector cores"
        fix = "drop split=False, or the kernel_type option"
    elif any(has(op, *MEETS_CORES) for op in ops) or any(
        set(ops).intersection(own) for to, own in jumps.items() if to not in (loop, *ops)
    ):
        problem = "a loop with `@` cannot return, or signal other cores"
        fix = "do that before or after the loop"
    else:
        return
    raise CompileError(problem, fix, location)


def _is_plain(kernel: Kernel, loop: TileLoopOp) -> bool:
    """Whether it only loads, multiplies, computes and stores, so that one tile can fill L0C."""
    *before, group = ops_in(loop.body)
    is_alone = all(type(op) is RequireOp or (is_pure(op) and not op.regions) for op in before)
    if type(group) is not GroupOp or not is_alone or group.literal("whole"):
        return False
    numbers = Numbers(kernel.writer)
    sinks = graph.sinks_of(group, numbers)
    extents = {axis: numbers.of(extent) for axis, extent in group.extents.items()}
    try:
        products = Products(sinks, extents, loop.axes)
    except NotPlain:
        return False
    if products.n is not None and products.n in products.whole:
        with kernel.writer.before(loop):
            is_long = number(group.extents[products.n]) > tiling.most_columns(products)
            if kernel.facts.prefers(is_long):
                return False
    return all(sink.is_transfer for sink in sinks)


def _write_steps(
    kernel: Kernel, loop: TileLoopOp, staging: Staging, group: Any, groups: Any
) -> None:
    """For a loop that fixes its tiles or looks at its steps. A group takes a whole step."""
    extents = {a: number(n, (0, MAX_EXTENT)) for a, n in zip(loop.axes, loop.extents, strict=True)}
    free = min(loop.literal("most", TILE), TILE)
    sizes = {a: size or free for a, size in zip(loop.axes, loop.literal("sizes"), strict=True)}
    counts = {a: named(ceildiv(extents[a], sizes[a]), f"{a}_tiles") for a in loop.axes}
    total = named(reduce(lambda a, b: counted(a * b), counts.values(), 1), "steps")
    with tiling.steps("step", group, total, groups) as step:
        indices, spans = tiling.unravelled(step, counts), {}
        for axis, value in zip(loop.axes, loop.body.args, strict=True):
            span = spans[axis] = tiling.span_at(
                axis, indices[axis], sizes[axis], extents[axis], sizes[axis]
            )
            for user in [use.operation for use in value.uses]:
                user.results[0].replace_all_uses_with(ssa(span[type(user) is not StartOp]))
                erase(user)
        *before, inner = ops_in(loop.body)
        for op in before:
            loop.body.detach_op(op)
            kernel.writer.insert(op)
        of = kernel.numbers.of
        sinks = narrowed(kernel, graph.sinks_of(inner, kernel.numbers), spans, {})  # type: ignore[arg-type]
        own = {a: of(span.size) for a, span in spans.items()}
        own |= {axis: of(extent) for axis, extent in inner.extents.items()}  # type: ignore[attr-defined]
        _Multiplier(kernel, Products(sinks, own, loop.axes), staging, 0, 1).write(may_split=False)


class _Multiplier:
    def __init__(
        self, kernel: Kernel, products: Products, staging: Staging, group: Any, groups: Any
    ) -> None:
        self.kernel, self.products, self.staging = kernel, products, staging
        self.group, self.groups, self.natural = group, groups, kernel.numbers.natural

    def write(self, may_split: bool) -> None:
        with located(self.products.location):
            paths = Paths(self.kernel, self.products, is_hopeful=True)
            if paths.hopes:
                general = Paths(self.kernel, self.products, is_hopeful=False)
                branch(
                    named(reduce(and_, paths.hopes), "has_dense_rows"),
                    lambda: self._write_tiles(paths, _FEWER_STEPS),
                    lambda: self._write_tiles(general, _FEWER_STEPS),
                )
            elif not (may_split and self._split_depth(paths)):
                has_bias = paths.drain is not None and paths.drain.bias is not None
                self._write_tiles(paths, _FEWER_STEPS if has_bias else _ALL_STEPS)

    def _depth(self, product: Product) -> Any:
        return 1 if product.k is None else self.natural(self.products.extents[product.k])

    def _require(self, number: Any, most: int, problem: str, fix: str) -> None:
        test = number <= most
        answer = test if isinstance(test, bool) else self.kernel.facts.decides(test)
        if answer is False:
            found = f"{self.kernel.facts.value_of(number):,}"
            raise self.products.refusal(problem.format(found, f"{most:,}"), fix)
        if answer is None:
            self.kernel.writer.add(
                RequireOp, [test.ssa, ssa(number), ssa(most)], problem=problem, fix=fix
            )

    def _tiling(self, groups: Any) -> Tiling:
        products, tiles = self.products, Tiling(self.kernel.numbers, self.products, groups)
        if products.n is not None and products.n in products.whole:
            problem = "this needs whole rows of a product, of {} elements, and L0C has room for {}"
            self._require(
                self.natural(products.extents[products.n]), tiles.most_columns, problem, STORE_FIRST
            )
        return tiles

    def _write_tiles(self, paths: Paths, steps: int) -> None:
        products, drain, tiles = self.products, paths.drain, self._tiling(self.groups)
        if drain is not None:
            pitch = self.natural(drain.sink.access.strides.get(products.m or "", ONE))
            problem = "the rows of this result are {} elements apart, and the limit is {}"
            self._require(pitch, 2**32 - 1, problem, "store it in a narrower array")
        depths = [*map(self._depth, products.all)]
        are_empty = [
            not (d > 0 if isinstance(d, int) else self.kernel.facts.holds(d > 0)) for d in depths
        ]
        with tiling.steps("tile", self.group, tiles.count, self.groups) as step:
            spans, width = tiles.spans(step), tiles.most_columns
            sums = self._sums(spans, width)

            def multiply(at: int) -> Any:
                depth = Depth(Span(0, depths[at]), are_empty[at], steps)
                operands = self._operands(paths, at)
                return sums.write(products.all[at].node, operands, depth, drain and drain.bias)

            if drain is None:
                self._through_ub(sums, multiply, spans, width, not isinstance(step, int))
                return
            found = multiply(0)
            params = cube.FixpipeParamsArch3510(
                *(sums.columns, sums.rows, sums.padded_rows, within(pitch, 1, 2**32 - 1)),
                relu_en=drain.has_relu,
                unit_flag=FLIP,
            )
            dst = in_gm(self.kernel, drain.sink, self._by_axis(spans, spans[ROWS]))
            cube.fixpipe(dst, found, params)

    def _sums(self, spans: Spans, width: int) -> Sums:
        site = Site(self.kernel, self.staging, self.products.extents, {})
        batch = {axis: spans[axis] for axis in self.products.batch}
        return Sums(site, batch, spans[ROWS], spans[COLUMNS], (TILE, width))

    def _operands(self, paths: Paths, at: int) -> tuple[Operand, Operand]:
        products, (left, right) = self.products, paths.stored[at]
        own = products.all[at]
        return (
            Operand("left", own.left, products.m, own.k, left),
            Operand("right", own.right, products.n, own.k, right),
        )

    def _through_ub(
        self, sums: Sums, multiply: Callable[[int], Any], spans: Spans, width: int, repeats: bool
    ) -> None:
        """Each vector core finishes half of the tile."""
        every, reads = self.products.all, {}
        in_ub = [self.staging.shared("sums_local", p.node.dtype, _HALF_TILE_BYTES) for p in every]
        ring = self.staging.ring("sums", "sums", TO_UB, in_ub[:1])
        with ring.filling():
            for at, (product, own) in enumerate(zip(every, in_ub, strict=True)):
                first = at * TILE // 2 * width
                sums.drain_to_ub(own[first] if at else own, multiply(at), width)
                reads[product.node] = self._read(product, own.ssa, ONE * first, width, spans)
        with ring.reading():
            rows = half_of(spans[ROWS], "row")
            branch(rows.size > 0, lambda: self._finish(self._by_axis(spans, rows), reads, repeats))

    def _by_axis(self, spans: Spans, rows: Span) -> Spans:
        products = self.products
        own = {products.m: rows, products.n: spans[COLUMNS]}
        return {a: spans[a] for a in products.batch} | {a: s for a, s in own.items() if a}

    def _read(
        self,
        product: Product,
        memory: Any,
        offset: Polynomial,
        width: int,
        spans: Spans,
        **outer: Polynomial,
    ) -> Node:
        products, node = self.products, product.node
        sides = (products.m, ROWS, Polynomial.of(width)), (products.n, COLUMNS, ONE)
        strides = {
            a: s
            for a, key, s in sides
            if a and not (isinstance(spans[key].size, int) and spans[key].size == 1)
        }
        access = Access(memory, offset, outer | strides, tensor="sums")
        return graph.read(access, node.location, node.name)

    def _finish(self, spans: Spans, reads: dict[Node, Node], is_in_loop: bool = False) -> None:
        def marked(sink: Node) -> Node:
            is_own = is_in_loop and not sink.pickers and sink.access.strides.keys() >= spans.keys()
            return sink.changed(given_access=sink.access.changed(apart=(1,))) if is_own else sink

        sinks = narrowed(self.kernel, [*map(marked, self.products.sinks)], spans, reads)
        write_group(self.kernel, sinks, self.products.extents, spans)

    def _split_depth(self, paths: Paths) -> bool:
        """Where tiles are few, a team of groups shares each one's K, and adds the parts up."""
        products, facts, (product, *others) = self.products, self.kernel.facts, self.products.all
        depth, tiles = self._depth(product), self._tiling(1)
        if others or not facts.prefers(depth >= _LEAST_DEPTH):
            return False
        count = tiles.count
        are_few = (count > 0) & (count * _LEAST_MEMBERS <= self.groups) & (depth > 0)
        if not facts.holds(are_few & (self.groups <= target.GROUPS)):
            return False
        most = positive(self.groups // positive(count))
        part = named(positive(round_up(ceildiv(depth, most), TILE)), "part")
        members = named(within(ceildiv(depth, part), 1, target.GROUPS), "members")
        tile, member = named(self.group // members, "tile"), named(self.group % members, _MEMBER)
        parts = add_workspace(self.kernel.op, "parts", product.node.dtype, TILE * TILE)
        spans = tiles.spans(minimum(tile, count - 1))

        def multiply() -> None:
            start = named(counted(member * part), "k_start")
            own = Span(start, named(positive(minimum(part, depth - start)), "depth"))
            sums, operands = self._sums(spans, TILE), self._operands(paths, 0)
            found = sums.write(product.node, operands, Depth(own, False, _ALL_STEPS))
            sizes = spans[COLUMNS].size, spans[ROWS].size, sums.padded_rows, TILE
            params = cube.FixpipeParamsArch3510(*sizes, unit_flag=FLIP)
            cube.fixpipe(parts[self.group * (TILE * TILE)], found, params)

        def add_up() -> None:
            of, rows = self.kernel.numbers.of, spans[ROWS]
            offset = of(tile * members) * (TILE * TILE) + of(first) * TILE
            read = self._read(
                product, parts.ssa, offset, TILE, spans, member=Polynomial.of(TILE * TILE)
            )
            total = Node(graph.FOLD, read.dtype, (read,), "add", (_MEMBER,), location=read.location)
            own = Span(
                rows.start + first,
                named(within(minimum(share, rows.size - first), 1, TILE), "own_rows"),
            )
            products.extents[_MEMBER] = of(members)
            self._finish(self._by_axis(spans, own), {product.node: total})

        branch(tile < count, multiply)
        sync_all(False)
        share = named(ceildiv(spans[ROWS].size, 2 * members), "share")
        first = named((2 * member + get_sub_block_idx()) * share, "first_row")
        branch((tile < count) & (first < spans[ROWS].size), add_up)
        return True
