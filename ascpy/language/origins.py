"""How a run-time number could be had at compile time, if at all."""

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc.values import ArithOp, ConstantOp, ConvertOp
from ascpy.language.builder import current


def way_to_constant(*values: SSAValue) -> str:
    """Words to end a fix with: none where the number comes from data, or from the path taken."""
    builder = current()
    steps: dict[str, None] = {}
    pending, seen = list(values), set(values)
    while pending:
        owner = pending.pop().owner
        sources: tuple[SSAValue, ...] = ()
        if isinstance(owner, ArithOp | ConvertOp | ConstantOp):
            sources = tuple(owner.operands)
        elif isinstance(owner, Block) and owner in builder.loop_bounds:
            sources = tuple(builder.loop_bounds[owner])
            steps["unroll its loop with asc.static_range"] = None
        elif owner is builder.blocks[0] and builder.kind == "kernel":
            steps["make the kernel's parameter an asc.ConstExpr"] = None
        else:
            return ""
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return f"; or {' and '.join(sorted(steps))}" if steps else ""
