"""Turns helpers back into functions, now that no other pass needs to see through them.

Equal copies of a helper or a vector function become one function.
"""

from collections import Counter
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.value_names import python_name
from ascpy.dialects.asc.base import all_ops, dissolve, erase, insert_before, replace
from ascpy.dialects.asc.control import FuncOp, HelperOp, InvokeOp, functions_of, returns_of
from ascpy.dialects.asc.values import ConstantOp, LoadOp
from ascpy.passes.copying import copy_of, fingerprint
from ascpy.passes.lower.dead_code import DeadCode

# A helper with more variants, typically one for each step of an unrolled loop, reads better inline.
MAX_VARIANTS = 4


class OutlineHelpers(ModulePass):
    name = "outline-helpers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        outliner = _Outliner()
        for function in functions_of(op):
            outliner.visit(function)
        if outliner.changed:
            DeadCode().apply(ctx, op)


class _Outliner:
    def __init__(self) -> None:
        self.symbols: dict[tuple[Any, ...], str] = {}
        self.renamed: dict[str, str] = {}
        self.copies: Counter[str] = Counter()
        self.changed = False

    def fresh_symbol(self, name: str) -> str:
        self.copies[name] += 1
        return name if self.copies[name] == 1 else f"{name}.{self.copies[name]}"

    def visit(self, function: FuncOp) -> None:
        ops = all_ops(function)
        for op in ops:
            if type(op) is InvokeOp:
                op.symbol = StringAttr(self.renamed[op.symbol.data])
        helpers = [op for op in ops if type(op) is HelperOp]
        self.changed |= bool(helpers)
        if function.kind.data == "kernel":
            self.copies[function.symbol.data] += 1
            self.outline_all(helpers, function)
            return
        key, symbol = fingerprint(function)[0], function.symbol.data
        if key in self.symbols:
            erase(function)
        else:
            self.symbols[key] = self.fresh_symbol(key[0])
            function.symbol = StringAttr(self.symbols[key])
        self.renamed[symbol] = self.symbols[key]

    def outline_all(self, helpers: list[HelperOp], kernel: FuncOp) -> None:
        variants = Counter(key[0] for key in {fingerprint(helper)[0] for helper in helpers})
        for helper in sorted(helpers, key=_depth, reverse=True):
            if variants[helper.symbol.data] > MAX_VARIANTS and not returns_of(helper):
                dissolve(helper)
            else:
                self.outline(helper, kernel)

    def outline(self, helper: HelperOp, kernel: FuncOp) -> None:
        key, captured = fingerprint(helper)
        names = dict(zip(reversed(helper.inputs), reversed(helper.names), strict=True))
        declared = {value: index for index, value in enumerate(helper.inputs)}
        order = sorted(range(len(captured)), key=lambda n: declared.get(captured[n], len(declared)))
        key, captured = (*key, *order), [captured[n] for n in order]
        if key not in self.symbols:
            self.symbols[key] = self.fresh_symbol(key[0])
            body = helper.region.detach_block(0)
            function = FuncOp.make(
                location=helper.location,
                blocks=[body],
                symbol=self.symbols[key],
                kind="helper",
                core=None if kernel.core is None else kernel.core.data,
                arg_names=tuple(names.get(value) or _name_of(value) for value in captured),
            )
            _isolate(function, captured)
            insert_before(kernel, function)
        replace(
            helper, InvokeOp.make(captured, tuple(helper.result_types), symbol=self.symbols[key])
        )


def _depth(op: Any) -> int:
    return 0 if op is None else isinstance(op, HelperOp) + _depth(op.parent_op())


def _name_of(value: SSAValue) -> str:
    """Where Python gave it none, the emitter calls the parameter after its argument."""
    owner = value.owner
    return python_name(value) or (_name_of(owner.place) if type(owner) is LoadOp else "")


def _isolate(function: FuncOp, captured: list[SSAValue]) -> None:
    """Makes the body use arguments and its own constants, in place of the caller's values."""
    body = function.body
    inside: dict[SSAValue, SSAValue] = {
        v: body.insert_arg(v.type, len(body.args)) for v in captured
    }
    ops = all_ops(function)
    for op in ops:
        for value in op.inputs:
            if type(value.owner) is ConstantOp and value not in inside:
                insert_before(ops[0], copy_of(value.owner, inside))
        op.operands = [inside.get(value, value) for value in op.inputs]
