"""`asc.static`, which turns a number of the launch into a constant of the kernel."""

from typing import Any

from ascpy.analysis.examples import evaluated, formula_of
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.traced import plain


def static(value: Integer) -> int:
    """A length of a `Tensor` parameter, or arithmetic on such, as a constant.

    The kernel is compiled again for each value.
    """
    given: Any = plain(value)
    if not isinstance(given, Scalar):
        return given  # type: ignore[no-any-return]
    builder = current()
    if builder.operator is not None:
        return builder.operator.static(given)  # type: ignore[no-any-return]
    formula = formula_of(given.operand(builder), lambda block: block is builder.blocks[0])
    found = None if formula is None else evaluated(formula, builder.examples)
    if found is None:
        raise refusal(
            "asc.static needs a number that follows from the shapes of the kernel's tensors",
            "compile with real arrays, or with `--shape NAME=LENGTHS`; for any other number, "
            "annotate its parameter asc.ConstExpr[int]",
        )
    builder.statics.append(formula)
    builder.add(RequireOp, [(given == found).ssa])
    return found
