"""What a launch's shapes and strides say about a kernel, and the guards that come of asking."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.examples import Formula, declare, declared, evaluated, folded, formula_of
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.values import ConstantOp
from ascpy.dialects.intrinsics.traits import has
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language.scalar import Integer, Scalar, binary, convert
from ascpy.language.system import get_block_num
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile.writing import Writer, choose

_AS_PYTHON = {"div": "floordiv", "rem": "mod"}


class Facts:
    """Code must be right for any launch where a question went unanswered, or was answered no."""

    def __init__(self, kernel: FuncOp, writer: Writer) -> None:
        self._kernel, self._writer = kernel, writer
        self.example: dict[int, int] = dict(declared(kernel, "example"))
        self._guards = dict.fromkeys(declared(kernel, "guards"))
        self._known = len(self._guards)
        self._assumed: list[Formula] = []

    def _formula(self, value: Integer | SSAValue) -> Formula | None:
        if isinstance(value, int):
            return int(value)
        held = value.ssa if isinstance(value, Scalar) else value
        return formula_of(held, lambda block: block is self._kernel.body)

    def value_of(self, value: Integer | SSAValue) -> int | None:
        """In the example. It leaves no guard, so only speed may depend on it."""
        formula = self._formula(value)
        return None if formula is None else evaluated(formula, self.example)

    def prefers(self, test: Integer | SSAValue) -> bool | None:
        """The example's answer, which a launch with another gets other code for."""
        formula = self._formula(test)
        found = None if formula is None else evaluated(formula, self.example)
        if found is not None and evaluated(formula or 0, {}) is None:
            self._guards[formula if found else ("eq", formula, 0)] = None
        return None if found is None else bool(found)

    def decides(self, test: Integer | SSAValue) -> bool | None:
        """The same, where the code is right only if a yes stays true. The kernel checks that."""
        formula = self._formula(test)
        is_new = formula not in self._guards
        found = self.prefers(test)
        if found and is_new and formula in self._guards:
            self._assumed.append(formula)  # type: ignore[arg-type]
        return found

    def holds(self, test: Integer | SSAValue) -> bool:
        return bool(self.decides(test))

    def commit(self) -> None:
        if len(self._guards) > self._known:
            declare(self._kernel, "guards", [*self._guards])
        body, writer = self._kernel.body, self._writer
        leading = [
            op
            for op in body.ops
            if type(op) in (ConstantOp, RequireOp) or has(op, intrinsics.INSERT_SYNC)
        ]
        anchor = next((op for op in body.ops if op not in leading), None)
        with writer.at_end(body) if anchor is None else writer.before(anchor):
            for formula in self._assumed:
                test = folded(formula, self._argument, applied)
                writer.add(RequireOp, [convert(test, "bool").ssa], location=self._kernel.location)

    def _argument(self, position: int) -> Scalar:
        if position < 0:
            return get_block_num()
        return Scalar.bounded(self._kernel.body.args[position], (0, MAX_EXTENT))


def applied(name: str, *operands: Any) -> Any:
    if name in ("if", "neg"):
        return choose(*operands) if name == "if" else -operands[0]
    first, second = operands
    if not isinstance(first, Scalar) and not isinstance(second, Scalar):
        return evaluated((name, int(first), int(second)), {})
    return binary(_AS_PYTHON.get(name, name), first, second)
