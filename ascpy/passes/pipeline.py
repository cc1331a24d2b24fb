"""The passes, in order."""

import sys
from collections.abc import Callable, Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline

from ascpy import passes
from ascpy.dialects import saved
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.verifier import verify
from ascpy.passes import conditions


class Step(ModulePass):
    """Runs a pass. Where `when` tells that it would do nothing, it is not even imported."""

    def __init__(
        self,
        title: str,
        load: Callable[[], type[ModulePass]],
        when: Callable[[ModuleOp], bool] | None = None,
    ) -> None:
        self.title, self.load, self.when = title, load, when

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.when is None or self.when(op):
            self.load()().apply(ctx, op)


PIPELINE = (
    Step("resolve-overloads", lambda: passes.ResolveOverloads),
    Step("check-matmul", lambda: passes.CheckMatmul, when=conditions.has_matmul),
    Step("infer-cores", lambda: passes.InferCores, when=conditions.may_need_cube),
    Step("settle-shapes", lambda: passes.SettleShapes, when=conditions.has_tiles),
    Step("check-cuts", lambda: passes.CheckCuts, when=conditions.has_tiles),
    Step("read-numbers", lambda: passes.ReadNumbers, when=conditions.has_cube),
    Step("join-steps", lambda: passes.JoinSteps, when=conditions.has_cube),
    Step("fuse-tiles", lambda: passes.FuseTiles, when=conditions.has_tiles),
    Step("widen-loops", lambda: passes.WidenLoops, when=conditions.has_tiles),
    Step("meet-cores", lambda: passes.MeetCores, when=conditions.has_tiles),
    Step("multiply-tiles", lambda: passes.MultiplyTiles, when=conditions.has_cube),
    Step("split-reductions", lambda: passes.SplitReductions, when=conditions.has_tiles),
    Step("stream-tiles", lambda: passes.StreamTiles, when=conditions.has_tiles),
    Step("lower-copies", lambda: passes.LowerCopies, when=conditions.has_tiles),
    Step("vectorise", lambda: passes.Vectorise, when=conditions.has_tiles),
    Step("lower-checks", lambda: passes.LowerChecks, when=conditions.has_tiles),
    Step("share-tiles", lambda: passes.ShareTiles, when=conditions.has_tile_loop),
    Step("check-overlaps", lambda: passes.CheckOverlaps, when=conditions.may_overlap),
    Step("check-vector-functions", lambda: passes.CheckVectorFunctions),
    Step(
        "check-placed-tensors",
        lambda: passes.CheckPlacedTensors,
        when=conditions.places_beside_buffers,
    ),
    Step("lower-masks", lambda: passes.LowerMasks),
    Step("double-buffer", lambda: passes.DoubleBuffer, when=conditions.is_synchronised),
    Step("plan-ub", lambda: passes.PlanUb, when=conditions.needs_plan),
    Step("check-ub-budget", lambda: passes.CheckUbBudget),
    Step("check-constants", lambda: passes.CheckConstants),
    Step("split-cores", lambda: passes.SplitCores, when=conditions.has_cube),
    Step("dead-code", lambda: passes.DeadCode),
    Step("check-doubles", lambda: passes.CheckDoubles),
    Step("insert-sync", lambda: passes.InsertSync, when=conditions.is_synchronised),
    Step("settle-stores", lambda: passes.SettleStores, when=conditions.cleans_cache),
    Step("keep-control-bits", lambda: passes.KeepControlBits),
    Step("init-soc-state", lambda: passes.InitSocState),
    Step("join-pipe", lambda: passes.JoinPipe, when=conditions.takes_beside_pipe),
    Step("drain-pipes", lambda: passes.DrainPipes, when=conditions.may_leave_work),
    Step("join-cores", lambda: passes.JoinCores, when=conditions.has_cube),
    Step("register-matmul", lambda: passes.RegisterMatmul, when=conditions.has_matmul),
    Step("outline-helpers", lambda: passes.OutlineHelpers),
    Step("flatten-chains", lambda: passes.FlattenChains),
)
PASSES = {step.title: step for step in PIPELINE}

# The tests turn this on; otherwise only the result is verified.
verify_each = False


def passes_through(stage: str) -> list[str]:
    """The passes up to and including one; "trace" is before them all."""
    names = list(PASSES)
    return [] if stage == "trace" else names[: names.index(stage) + 1]


@headroom()
def run_pipeline(
    module: ModuleOp, names: Sequence[str] = tuple(PASSES), show_each: bool = False
) -> None:
    def between(_: ModulePass | None, module: ModuleOp, coming: ModulePass | None) -> None:
        if verify_each or coming is None:
            verify(module)
        if show_each and isinstance(coming, Step):
            print(f"// Before {coming.title}\n{saved.print_module(module)}", file=sys.stderr)

    PassPipeline(tuple(PASSES[name] for name in names), between).apply(Context(), module)
