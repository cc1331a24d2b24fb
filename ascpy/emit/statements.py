"""Spells a function's body as C++ statements."""

import re
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.value_names import python_name
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.traits import Gives, Preamble, Result, Verbatim, has
from ascpy.emit import cpp
from ascpy.emit.cpp import Definition, Expression, If, Infix, Jump, Name, Statement, negated
from ascpy.emit.expressions import Expressions
from ascpy.emit.file_scope import FileScope
from ascpy.emit.identifiers import Scope
from ascpy.emit.nesting import Nesting
from ascpy.emit.scalar_operators import SYMBOLS, bare_beside
from ascpy.emit.spelling import ZERO


class Body(Expressions):
    def __init__(self, file: FileScope, function: control.FuncOp) -> None:
        super().__init__(file, function.kind.data == "vf")
        self.scope = Scope(file.scope)
        self.nesting = Nesting(file.programs[function], file.callees, self.in_vf)
        # A made-up name leaves these to the values that Python calls so.
        self.python_names = {*function.names, *[op.label for op in file.programs[function].ops]}
        self.parameters = list(map(self.name, function.body.args))
        self.statements = self.block(function.body, self.scope)

    def name(self, value: SSAValue, is_saved: bool = False) -> str:
        if own := python_name(value):
            name = self.scope.claim(own)
        else:
            # A read that is saved before a store is called after its variable.
            named: Any = value.owner.operands[0] if is_saved else value  # type: ignore[union-attr]
            wanted = "old_" * is_saved + self.file.names.name(named)
            name = self.scope.claim(wanted, avoid=self.python_names)
        self.known[value] = Name(name)
        return name

    def block(self, block: Block, scope: Scope | None = None) -> list[Statement]:
        outer, self.scope = self.scope, scope or Scope(self.scope)
        statements: list[Statement] = []
        nested, saved_before = self.nesting.nested, self.nesting.saved_before
        for op in ops_in(block):
            if op in nested:
                continue
            for read in saved_before.get(op, ()):
                statements.append(self.definition(read, is_saved=True))
            statements += self.statements_of(op)
        self.scope = outer
        return statements

    def statements_of(self, op: AscOp) -> list[Statement]:
        where = op.location
        match op:
            case IntrinsicOp() if has(op, Verbatim):
                return [cpp.Verbatim(self.substituted(op), where)]
            case IntrinsicOp() if op.assigned():
                return self.struct(op)
            case IntrinsicOp():
                is_absent = op.FORM.is_model_only and not self.file.checked
                if is_absent or has(op, Preamble):
                    return []
            case values.DeclareOp():
                return [self.declaration(op)]
            case values.VarOp():
                return self.variable(op)
            case values.StoreOp():
                return self.store(op)
            case control.IfOp() if op not in self.nesting.expressions:
                return self.branches(op)
            case control.YieldOp():
                result = self.of(op.parent_op().results[0])  # type: ignore[union-attr]
                return [cpp.Evaluation(Infix(result, "=", self.bare(op.value)), where)]
            case control.ForOp():
                return [self.loop(op)]
            case control.WhileOp():
                body = self.block(op.body)
                if body and isinstance(body[0], If) and body[0].loop_test:
                    return [cpp.While(body[0].loop_test, body[1:], where)]
                return [cpp.While(cpp.Literal("true"), body, where)]
            case control.ConditionOp():
                test = self.of(op.condition)
                return [If(negated(test), [Jump("break", where)], where, loop_test=test)]
            case control.OnceOp():
                return [cpp.While(None, self.block(op.body), where)]
            case control.BreakOp():
                return [Jump("break", where)]
            case control.ContinueOp():
                return [Jump("continue", where)]
            case control.ReturnOp():
                return [Jump("return", where, *map(self.bare, op.inputs))]
        if op.results and op.results[0].first_use:
            return [self.definition(op)]
        return [cpp.Evaluation(self.computed(op), where)]

    def declaration(self, op: AscOp, value: Expression | None = None) -> Definition:
        result = op.results[0]
        # A struct takes its name before the variable can.
        self.file.types.of(result.type)
        variable = self.file.types.variable(result.type, self.name(result))
        return Definition(variable, op.location, value)

    def definition(self, op: AscOp, is_saved: bool = False) -> Definition:
        result = op.results[0]
        arguments = self.arguments(op) if isinstance(op, IntrinsicOp) and op.FORM.constructs else []
        value = None if arguments else self.computed(op)
        const = ["const"] * isinstance(result.type, types.ScalarType | types.RecordType)
        variable = self.file.types.variable(result.type, self.name(result, is_saved), *const)
        return Definition(variable, op.location, value, arguments)

    def struct(self, op: IntrinsicOp) -> list[Statement]:
        arguments, result = self.arguments(op), op.results[0]
        variable = self.file.types.variable(result.type, self.name(result))
        return [
            Definition(variable, op.location, None, arguments),
            *[
                cpp.Evaluation(
                    Infix(cpp.Member(self.of(result), name), "=", self.bare(value)), op.location
                )
                for name, value in op.assigned().items()
            ],
        ]

    def variable(self, op: values.VarOp) -> list[Statement]:
        if isinstance(op.result.type.content, types.ArrayType | types.StructType):
            items = list(map(self.of, op.inputs))
            if op.result.type is types.MASK_WORDS and op.label == "mask":
                for index, word in enumerate(map(constant_of, op.inputs)):
                    if word and word < 2**31:
                        items[index] = cpp.Literal(hex(word))
            is_zero = all(item == ZERO for item in items)
            return [self.declaration(op, cpp.Braces([] if is_zero else items))]
        for initial in op.inputs:
            is_parameter = initial.owner is op.parent and type(op.parent_op()) is control.FuncOp
            if is_parameter and initial.has_one_use() and self.of(initial) == Name(op.label or ""):
                # A parameter that the function assigns to is its own variable.
                self.known[op.result] = self.of(initial)
                return []
        return [self.declaration(op, *map(self.bare, op.inputs))]

    def store(self, op: values.StoreOp) -> list[Statement]:
        place, symbol, value, source = self.of(op.place), "=", self.bare(op.value), op.value.owner
        # Arithmetic that is checked, or that wraps, is no longer an infix operator.
        is_infix = isinstance(value, Infix) and value.level < cpp.COMPARISON
        if is_infix and type(source) is values.ArithOp and self.of(source.inputs[0]) == place:
            symbol = SYMBOLS[source.operator.data] + "="
            value = self.guarded(source, self.of(source.inputs[1]))
        elif value == place:
            return []
        return [cpp.Evaluation(Infix(place, symbol, value), op.location)]

    def branches(self, op: control.IfOp) -> list[Statement]:
        if has(op.condition.owner, Gives(Result.IS_CUBE)):
            cube, vector = (self.block(region.block) for region in op.regions)
            return [If(Name(op.condition.owner.FORM.cpp), cube, op.location, vector, is_macro=True)]  # type: ignore[union-attr]
        test = self.of(op.condition)
        before = [self.declaration(op)] if op.results else []
        then, otherwise = (self.block(region.block) for region in op.regions)
        if not then:
            return [*before, If(negated(test), otherwise, op.location)]
        is_one_block = len(otherwise) == 1 and getattr(otherwise[0], "body", None)
        if is_one_block and isinstance(op.body.last_op, control.JumpOp):
            # Nothing is declared in that branch, so it can simply follow.
            return [*before, If(test, then, op.location), *otherwise]
        return [*before, If(test, then, op.location, otherwise)]

    def loop(self, op: control.ForOp) -> cpp.For:
        start, stop = self.bare(op.start), bare_beside(self.of(op.stop), "int64")
        step, counter = self.bare(op.step), op.body.args[0]
        outer, self.scope = self.scope, Scope(self.scope)
        variable = self.file.types.variable(counter.type, self.name(counter))
        up, down = (Infix(self.of(counter), symbol, stop) for symbol in "<>")
        test = {1: up, -1: down, 0: cpp.Conditional(Infix(step, ">", ZERO), up, down)}
        is_unknown = constant_of(op.step) is None
        if self.file.checks and is_unknown and self.file.overflows.may_be(op.step, 0):
            start = cpp.Parenthesised(self.check("Divisor", step), start)
        advance, body = self.advance(op), self.block(op.body, self.scope)
        self.scope = outer
        return cpp.For(variable, start, test[op.direction.data], advance, body, op.location)

    def substituted(self, op: IntrinsicOp) -> str:
        """The author's own C++. A `$n` beyond the arguments stays as it is."""

        def argument(value: Any) -> Expression:
            is_variable = isinstance(value.owner, Block) or (
                type(value.owner) is values.LoadOp and value not in self.known
            )
            # It is cast to its own type: the passes rely on C++ being unable to assign to it.
            if is_variable and isinstance(value.type, types.ScalarType):
                return cpp.Cast(self.file.types.of(value.type), self.of(value))
            return self.of(value).within(cpp.PRIMARY)

        texts = {str(n): str(argument(value)) for n, value in enumerate(op.inputs[1:])}
        return re.sub(r"\$(\d+)", lambda match: texts.get(match[1], match[0]), op.const("code"))
