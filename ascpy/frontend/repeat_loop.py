"""Traces a loop that a call of the device's drives, as `Matmul.iterate` does."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.frontend.constructs import RunTimeLoop
from ascpy.frontend.liveness import Site, own_jumps
from ascpy.frontend.names import Names
from ascpy.frontend.syntax import place, variable
from ascpy.language.ranges import Repetition
from ascpy.language.scalar import Scalar

STEPS, _UNNAMED = "_ascpy_steps", "_ascpy_count"


def repeat_body(node: ast.With) -> None:
    """pyasc spells the loop `with matmul.iterate() as count`, so such a body goes under a `for`."""
    item = node.items[-1]
    is_loop = getattr(getattr(item.context_expr, "func", None), "attr", "") == "iterate"
    jumps = any(isinstance(n, ast.Break | ast.Continue) for n in own_jumps(node.body))
    if is_loop and not jumps and getattr(item.optional_vars, "id", "") != STEPS:
        count = item.optional_vars or variable(_UNNAMED, node, ast.Store)
        loop = place(ast.For(count, variable(STEPS, node), node.body, []), node)
        loop.end_lineno, loop.end_col_offset = node.end_lineno, node.end_col_offset
        item.optional_vars, node.body = variable(STEPS, node, ast.Store), [loop]


@contextmanager
def steps_of(manager: Any) -> Iterator[Any]:
    """For any other context manager, the `for` of `repeat_body` has one step."""
    if isinstance(manager, Repetition):
        yield manager
    else:
        with manager as value:
            yield [value]


class RepeatLoop(RunTimeLoop):
    def __init__(self, flow: Names, site: Site, steps: Repetition, name: str) -> None:
        self.steps, self.taken = steps, None
        if name not in (_UNNAMED, "_"):
            zero = flow.builder.constant(0, types.INT64)
            self.taken = flow.builder.add(VarOp, [zero], types.PlaceType.of(types.INT64))
            self.taken.label = f"next_{name or 'step'}"
        super().__init__(flow, site)

    def __iter__(self) -> Iterator[Any]:
        builder, count = self.builder, None
        with builder.appending_to(self.body):
            builder.add(control.ConditionOp, [self.steps.advance()])
            if self.taken is not None:
                read = builder.add(LoadOp, [self.taken.result], types.INT64).result
                count = Scalar.bounded(read, (0, 2**62))
                builder.add(StoreOp, [self.taken.result, (count + 1).operand(builder)])
        yield count

    def end(self) -> bool:
        self.builder.close()
        self.builder.add(control.WhileOp, (), None, [self.body], self.location)
        return self.finish([self.entry, *self.continues])
