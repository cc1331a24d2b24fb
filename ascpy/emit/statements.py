"""Spells a function's body as C++ statements."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import constant_of
from ascpy.emit.expressions import Expressions
from ascpy.emit.identifiers import Scope
from ascpy.emit.nesting import Nesting
from ascpy.emit.precedence import COMPARISON, INFIX, SUM, Expression, negated
from ascpy.emit.verbatim import substituted

if TYPE_CHECKING:
    from ascpy.emit.unit import Unit

# What an unnamed value is called, by its op or else its type.
_DEFAULT_NAMES = {
    **{"asc.if": "chosen", "asc.invoke": "result"},
    **{"asc.local": "local", "asc.global": "tensor", "asc.record": "params", "asc.reg": "reg"},
    **{"TPipe": "pipe", "TQue": "queue", "TBuf": "buffer", "MaskReg": "mask", "AddrReg": "offset"},
    **{"TQueBind": "queue", "TBufPool": "pool", "LocalMemAllocator": "allocator"},
    **{"TensorDesc": "desc", "ListTensorDesc": "tensors"},
}


class Statement(NamedTuple):
    """A line, or with a `body` the head of a braced block."""

    text: str
    location: Any
    body: "list[Statement] | None" = None
    otherwise: "Sequence[Statement]" = ()
    # What follows the closing brace.
    tail: str = ""
    # For the exit of a `while`: what the loop's head says instead, if nothing comes before it.
    loop_test: str = ""
    # C++ that the kernel's author wrote, which keeps its own lines.
    is_verbatim: bool = False


def _default_name(op: AscOp) -> str:
    kind: Any = op.results[0].type
    if type(op) is values.VarOp:
        if any(use.operation.name == "asc.reg_update_mask" for use in op.result.uses):
            return "remaining"
        labels = [getattr(use.operation, "label", None) for use in op.result.uses]
        return next(filter(None, labels), "result")
    use = op.results[0].first_use
    if use is not None and type(use.operation) is control.ForOp:
        return f"{(use.operation.label or 'loop').removesuffix('_step')}_end"
    by_type = _DEFAULT_NAMES.get(kind.name) or _DEFAULT_NAMES.get(kind.data[0], "value")
    return _DEFAULT_NAMES.get(op.name, by_type)


class Body:
    speller = Expressions

    def __init__(self, unit: "Unit", function: control.FuncOp) -> None:
        self.unit, self.scope = unit, Scope(unit.scope)
        self.nesting = Nesting(function, unit.pure_functions, unit.changed_tensors)
        self.expressions = self.speller(unit, function.prop("kind") == "vf")
        self.spell = self.expressions.of
        self.parameters = [
            self.name(argument, name)
            for argument, name in zip(function.body.args, function.prop("arg_names"), strict=True)
        ]
        self.statements = self.block(function.body, self.scope)

    def name(self, value: SSAValue, wanted: str) -> str:
        name = self.scope.claim(wanted)
        self.expressions.known[value] = Expression(name)
        return name

    def declaration(self, op: AscOp) -> str:
        result = op.results[0]
        self.unit.types.of(result.type)
        return self.unit.types.declaration(
            result.type, self.name(result, op.label or _default_name(op))
        )

    def block(self, block: Block, scope: Scope | None = None) -> list[Statement]:
        outer, self.scope = self.scope, scope or Scope(self.scope)
        statements: list[Statement] = []
        nested, saved_before = self.nesting.nested, self.nesting.saved_before
        for op in ops_in(block):
            if op in nested:
                continue
            for read in saved_before.get(op, ()):
                source = self.spell(read.results[0]).text
                statements.append(
                    self.definition(read, read.label or f"old_{source.rpartition('.')[2]}")
                )
            if isinstance(op, IntrinsicOp) and op.FORM.is_model_only and not self.unit.checked:
                continue
            if isinstance(op, IntrinsicOp) and op.name.startswith("asc.inline"):
                if op.name == "asc.inline":
                    code = substituted(op, self.expressions)
                    statements.append(Statement(code, op.location, is_verbatim=True))
            elif isinstance(op, IntrinsicOp) or op in self.nesting.expressions:
                statements.append(self.evaluation(op))
            else:
                handler = getattr(self, op.name.removeprefix("asc.") + "_", None)
                statements += handler(op) if handler else [self.evaluation(op)]
        self.scope = outer
        return statements

    def evaluation(self, op: AscOp) -> Statement:
        if op.results and op.results[0].first_use:
            return self.definition(op, op.label or _default_name(op))
        return Statement(self.expressions.computed(op).text + ";", op.location)

    def definition(self, op: AscOp, wanted: str) -> Statement:
        result = op.results[0]
        is_constructor = isinstance(op, IntrinsicOp) and op.FORM.cpp == "{result}"
        if isinstance(op, IntrinsicOp) and is_constructor:
            initialiser = f"({self.expressions.call_parts(op)[1]})"
        else:
            initialiser = f" = {self.expressions.computed(op).text}"
        const = "const " * isinstance(result.type, types.ScalarType | types.RecordType)
        declared = self.unit.types.declaration(result.type, self.name(result, wanted))
        return Statement(f"{const}{declared}{initialiser};", op.location)

    def declare_(self, op: values.DeclareOp) -> list[Statement]:
        return [Statement(self.declaration(op) + ";", op.location)]

    def var_(self, op: values.VarOp) -> list[Statement]:
        content, initialiser = op.result.type.content, ""
        if isinstance(content, types.ArrayType | types.StructType):
            items = [self.spell(value).text for value in op.inputs]
            if op.result.type is types.MASK_WORDS and op.label == "mask":
                items = [
                    hex(int(item)) if item.isdigit() and item != "0" else item for item in items
                ]
            initialiser = " = {" + ", ".join(items if set(items) != {"0"} else ()) + "}"
        elif op.inputs:
            initial = op.inputs[0]
            source = self.spell(initial)
            is_parameter = source.text in self.parameters and initial.owner is op.parent
            if is_parameter and source.text == op.label and initial.has_one_use():
                # A parameter that the function assigns to is its own variable.
                self.expressions.known[op.result] = source
                return []
            initialiser = f" = {source.bare.text}"
        return [Statement(f"{self.declaration(op)}{initialiser};", op.location)]

    def store_(self, op: values.StoreOp) -> list[Statement]:
        place, value = self.spell(op.place).text, self.spell(op.value).bare
        source = op.value.owner
        if type(source) is values.ArithOp and source in self.nesting.nested:
            symbol, level = INFIX.get(source.prop("operator"), ("", COMPARISON))
            is_update = level < COMPARISON and self.spell(source.inputs[0]).text == place
            # Arithmetic that is checked, or that wraps, is no longer an infix operator.
            if is_update and value.level == level and op.value.type is not types.BOOL:
                right = self.expressions.guarded(source, self.spell(source.inputs[1]))
                return [Statement(f"{place} {symbol}= {right.text};", op.location)]
        return [] if value.text == place else [Statement(f"{place} = {value.text};", op.location)]

    def if_(self, op: control.IfOp) -> list[Statement]:
        test = self.spell(op.condition)
        before = [Statement(self.declaration(op) + ";", op.location)] if op.results else []
        then, otherwise = (self.block(region.block) for region in op.regions)
        if not then:
            test, then, otherwise = negated(test), otherwise, []
        elif (
            isinstance(op.body.last_op, control.JumpOp)
            and len(otherwise) == 1
            and otherwise[0].body
        ):
            # Nothing is declared in that branch, so it can simply follow.
            return [*before, Statement(f"if ({test.text})", op.location, then), *otherwise]
        return [*before, Statement(f"if ({test.text})", op.location, then, otherwise)]

    def yield_(self, op: control.YieldOp) -> list[Statement]:
        result = self.spell(op.parent_op().results[0]).text  # type: ignore[union-attr]
        return [Statement(f"{result} = {self.spell(op.value).bare.text};", op.location)]

    def for_(self, op: control.ForOp) -> list[Statement]:
        start, stop, step = (self.spell(value) for value in op.inputs)
        start, step = start.bare, step.bare
        stop = stop if stop.turns_unsigned("int64") else stop.bare
        counter, known_step = op.body.args[0], constant_of(op.step)
        outer, self.scope = self.scope, Scope(self.scope)
        name = self.name(counter, op.label if op.label and op.label != "_" else "i")
        up, down = (f"{name} {symbol} {stop.within(SUM)}" for symbol in "<>")
        sign = step.within(SUM)
        if self.unit.checks and known_step is None and self.unit.overflows.may_be(op.step, 0):
            start = Expression(f"({self.unit.checks}Divisor({step.text}), {start.text})")
        test = {1: up, -1: down, 0: f"{sign} > 0 ? {up} : {down}"}[op.prop("direction")]
        advance = self.expressions.advance(op)
        head = f"for ({self.unit.types.of(counter.type)} {name} = {start.text}; {test}; {advance})"
        body = self.block(op.body, self.scope)
        self.scope = outer
        return [Statement(head, op.location, body)]

    def while_(self, op: control.WhileOp) -> list[Statement]:
        body = self.block(op.body)
        if body and body[0].loop_test:
            return [Statement(f"while ({body[0].loop_test})", op.location, body[1:])]
        return [Statement("while (true)", op.location, body)]

    def condition_(self, op: control.ConditionOp) -> list[Statement]:
        test = self.spell(op.condition)
        leave = f"if ({negated(test).text})"
        return [Statement(leave, op.location, self.break_(op), loop_test=test.text)]

    def once_(self, op: control.OnceOp) -> list[Statement]:
        return [Statement("do", op.location, self.block(op.body), tail=" while (false);")]

    def break_(self, op: AscOp) -> list[Statement]:
        return [Statement("break;", op.location)]

    def continue_(self, op: AscOp) -> list[Statement]:
        return [Statement("continue;", op.location)]

    def return_(self, op: control.ReturnOp) -> list[Statement]:
        value = "".join(f" {self.spell(value).bare.text}" for value in op.inputs)
        return [Statement(f"return{value};", op.location)]
