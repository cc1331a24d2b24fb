"""Makes each `tile.require` assert and also trap, since a build may leave out assertions."""

from functools import reduce
from operator import and_

from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language.printing import format_arguments
from ascpy.language.scalar import logical_not
from ascpy.language.traced import call
from ascpy.passes.tile.base import Kernel, TilePass
from ascpy.passes.tile.writing import branch, named, number

_OTHER_LAUNCH = (
    "this kernel was compiled for other shapes or strides; compile it again with these arguments"
)


class LowerChecks(TilePass):
    name = "lower-checks"

    def run(self, kernel: Kernel) -> None:
        checks = [op for op in all_ops(kernel.op) if type(op) is RequireOp]
        # What was taken from the launch stands at the top, and is checked at once.
        assumed = [op for op in checks if op.problem is None and op.parent is kernel.op.body]
        together = assumed[:1]
        for op in assumed[1:]:
            if _follows_closely(together[-1], op):
                together.append(op)
        for op in checks:
            if op not in together[:-1]:
                with kernel.writer.before(op):
                    _write(together if op in together else [op])
        for op in checks:
            erase(op)


def _follows_closely(first: RequireOp, second: RequireOp) -> bool:
    op = first.next_op
    while op is not None and op is not second and op.results:
        op = op.next_op
    return op is second


def _write(checks: list[RequireOp]) -> None:
    op = checks[-1]
    text = _OTHER_LAUNCH if op.problem is None else f"{op.problem.data}; {op.literal('fix')}"

    def stop() -> None:
        desc = text.replace("%", "%%").replace("{}", "%d") + "\n"
        message, arguments = format_arguments(desc, tuple(map(number, op.numbers)))
        call("assert", False, message, *arguments)
        call("trap")

    holds = reduce(and_, [number(each.condition) for each in checks])
    branch(logical_not(named(holds, "is_as_compiled") if op.problem is None else holds), stop)
