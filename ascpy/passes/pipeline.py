"""The passes, in order."""

import sys
from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.verifier import verify
from ascpy.passes.check.check_constants import CheckConstants
from ascpy.passes.check.check_doubles import CheckDoubles
from ascpy.passes.check.check_placed_tensors import CheckPlacedTensors
from ascpy.passes.check.check_ub_budget import CheckUbBudget
from ascpy.passes.check.check_vector_functions import CheckVectorFunctions
from ascpy.passes.lower.dead_code import DeadCode
from ascpy.passes.lower.flatten_chains import FlattenChains
from ascpy.passes.lower.init_soc_state import InitSocState
from ascpy.passes.lower.keep_control_bits import KeepControlBits
from ascpy.passes.lower.lower_masks import LowerMasks
from ascpy.passes.lower.outline_helpers import OutlineHelpers
from ascpy.passes.lower.resolve_overloads import ResolveOverloads
from ascpy.passes.memory.double_buffer import DoubleBuffer
from ascpy.passes.memory.join_pipe import JoinPipe
from ascpy.passes.memory.plan_ub import PlanUb
from ascpy.passes.sync.drain_pipes import DrainPipes
from ascpy.passes.sync.insert_sync import InsertSync
from ascpy.passes.sync.settle_stores import SettleStores
from ascpy.passes.tile.check_overlaps import CheckOverlaps
from ascpy.passes.tile.share_tiles import ShareTiles

PIPELINE: tuple[type[ModulePass], ...] = (
    ResolveOverloads,
    ShareTiles,
    CheckOverlaps,
    CheckVectorFunctions,
    CheckPlacedTensors,
    LowerMasks,
    DoubleBuffer,
    PlanUb,
    CheckUbBudget,
    CheckConstants,
    DeadCode,
    CheckDoubles,
    InsertSync,
    SettleStores,
    KeepControlBits,
    InitSocState,
    JoinPipe,
    DrainPipes,
    OutlineHelpers,
    FlattenChains,
)
PASSES = {kind.name: kind for kind in PIPELINE}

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
    context = Context()
    for name in names:
        if verify_each:
            verify(module)
        if show_each:
            from ascpy.dialects.asc.text import print_module

            print(f"// Before {name}\n{print_module(module)}", file=sys.stderr)
        PASSES[name]().apply(context, module)
    verify(module)
