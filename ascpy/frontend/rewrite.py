"""Rewrites a function's control flow into calls that the tracer sees.

Everything stays in the function's own frame, so closures and tracebacks are Python's. A jump only
marks the path dead, and the statements after it are guarded by `flow.live`.
"""

import ast
import re
from collections.abc import Sequence
from typing import Any

from ascpy.diagnostics import CompileError, Position
from ascpy.frontend.liveness import CONSTRUCTS, Site, analyse, bound_names, own_jumps

HOOKS, SITES, FLOW = "_ascpy_hooks", "_ascpy_sites", "_ascpy_flow"

# The built-ins that must see run-time values, if these names still mean them when called.
BUILTINS = frozenset(
    {"min", "max", "range", "reversed", "print", "any", "all"}
    | {"int", "float", "bool", "isinstance", "type"}
)
# Most statements have none of these in their text, and walking their trees would be wasted.
_MAY_NEED_REWRITING = re.compile(
    rf"\b(?:and|or|not|if|in|is|yield|await|{'|'.join(sorted(BUILTINS))})\b|[<>{{]|[=!]="
)
_UNSUPPORTED = {
    ast.Try: "`try`",
    ast.TryStar: "`try`",
    ast.Yield: "`yield`",
    ast.YieldFrom: "`yield`",
    ast.Await: "`await`",
}


def _place(node: Any, like: Any) -> Any:
    node.lineno, node.col_offset = like.lineno, like.col_offset
    node.end_lineno, node.end_col_offset = like.lineno, like.col_offset
    return node


def _name(name: str, like: ast.AST, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    made: ast.Name = _place(ast.Name(name, context()), like)
    return made


def _member(owner: str, name: str, like: ast.AST) -> Any:
    return _place(ast.Attribute(_name(owner, like), name, ast.Load()), like)


def _call(owner: str, method: str, like: ast.AST, *args: ast.expr | str | int) -> Any:
    values = [a if isinstance(a, ast.expr) else _place(ast.Constant(a), like) for a in args]
    return _place(ast.Call(_member(owner, method, like), values, []), like)


def _do(call: ast.expr) -> Any:
    return _place(ast.Expr(call), call)


def _assign(name: str, value: ast.expr) -> Any:
    return _place(ast.Assign([_name(name, value, ast.Store)], value), value)


def _if(test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt] = ()) -> Any:
    return _place(ast.If(test, list(body) or [_place(ast.Pass(), test)], list(orelse)), test)


def _thunk(body: ast.expr) -> Any:
    return _place(ast.Lambda(ast.arguments([], [], None, [], [], None, []), body), body)


def _assigns_inside(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node))


class _Expressions(ast.NodeTransformer):
    """Short circuits, comparison chains and conditional expressions."""

    def __init__(self, filename: str) -> None:
        self.filename = filename

    def generic_visit(self, node: ast.AST) -> ast.AST:
        refuse_unsupported(node, self.filename)
        return super().generic_visit(node)

    def test(self, node: ast.expr) -> Any:
        """Only the truth of a test matters, so its operands need not share a type."""
        if isinstance(node, ast.BoolOp) and not _assigns_inside(node):
            return self._short_circuit(node, [self.test(value) for value in node.values])
        return _call(HOOKS, "truth", node, self.visit(node))

    def _short_circuit(self, node: ast.BoolOp, values: list[ast.expr]) -> Any:
        hook = "both" if isinstance(node.op, ast.And) else "either"
        return _call(HOOKS, hook, node, values[0], *map(_thunk, values[1:]))

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        # A lambda would take an assignment expression's name for its own.
        self.generic_visit(node)
        return node if _assigns_inside(node) else self._short_circuit(node, node.values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            is_chain = isinstance(node.operand, ast.BoolOp)
            operand = self.test(node.operand) if is_chain else self.visit(node.operand)
            return _call(HOOKS, "logical_not", node, operand)
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        if _assigns_inside(node.body) or _assigns_inside(node.orelse):
            return self.generic_visit(node)
        arms = [_thunk(self.visit(arm)) for arm in (node.body, node.orelse)]
        return _call(HOOKS, "choose", node, self.test(node.test), *arms)

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        operators = [type(operator).__name__ for operator in node.ops]
        if len(operators) == 1:
            if operators[0] not in ("In", "NotIn", "Is", "IsNot"):
                return node
        elif _assigns_inside(node):
            return node
        later = [
            part
            for operator, value in zip(operators[1:], node.comparators[1:], strict=True)
            for part in (operator, _thunk(value))
        ]
        return _call(HOOKS, "compare", node, node.left, operators[0], node.comparators[0], *later)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        self.generic_visit(node)
        if node.format_spec is None:
            node.value = _call(HOOKS, "shown", node.value, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in BUILTINS:
            node.func = _call(HOOKS, "builtin", node.func, node.func)
        return node


def refuse_unsupported(node: Any, filename: str) -> None:
    if type(node) in _UNSUPPORTED:
        raise CompileError(
            f"{_UNSUPPORTED[type(node)]} has no meaning on the device",
            "move it to a function without @asc.jit, which runs at compile time",
            Position(filename, node.lineno, node.col_offset + 1),
        )


class Rewriter:
    def __init__(self, filename: str, lines: Sequence[str]) -> None:
        self.filename, self.lines = filename, lines
        self.expressions = _Expressions(filename)
        self.sites: list[Site] = []
        self.analysed: dict[ast.stmt, Site] = {}
        self.flags = 0

    def function(self, node: ast.FunctionDef) -> None:
        self.lower_loop_else(node.body)
        self.analysed |= analyse(node)
        node.body = [
            _assign(FLOW, _call(HOOKS, "current_flow", node)),
            *self.block(node.body),
            _do(_call(FLOW, "fall_off", node)),
        ]

    def lower_loop_else(self, body: list[ast.stmt]) -> None:
        """Turns a loop's `else` into an `if` on a flag that its `break`s clear."""
        index = 0
        while index < len(body):
            node: Any = body[index]
            if isinstance(node, ast.For | ast.While) and node.orelse:
                self.flags += 1
                flag = f"_completed_{self.flags}"
                self.before_breaks(node.body, _assign(flag, _place(ast.Constant(False), node)))
                begin = _assign(flag, _place(ast.Constant(True), node))
                body[index : index + 1] = [begin, node, _if(_name(flag, node), node.orelse)]
                node.orelse = []
                continue
            if isinstance(node, (*CONSTRUCTS, ast.With, ast.Match, ast.match_case)):
                for field in ("body", "orelse", "cases"):
                    self.lower_loop_else(getattr(node, field, []))
            index += 1

    def before_breaks(self, body: list[Any], statement: ast.stmt) -> None:
        for node in list(body):
            if isinstance(node, ast.Break):
                body.insert(body.index(node), statement)
            elif isinstance(node, ast.For | ast.While):
                self.before_breaks(node.orelse, statement)
            elif isinstance(node, ast.If | ast.With | ast.Match | ast.match_case):
                for field in ("body", "orelse", "cases"):
                    self.before_breaks(getattr(node, field, []), statement)

    def block(self, body: Sequence[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        tail = result
        for node in body:
            if tail is not result and not tail:
                result.append(_place(ast.If(_member(FLOW, "live", node), tail, []), node))
            may_end_path = isinstance(node, CONSTRUCTS) or any(own_jumps([node]))
            tail += self.statement(node)
            if may_end_path:
                tail = []
        return result

    def statement(self, node: Any) -> list[ast.stmt]:
        refuse_unsupported(node, self.filename)
        handler = getattr(self, f"rewrite_{type(node).__name__.lower()}", None)
        if handler is not None:
            rewritten: list[ast.stmt] = handler(node)
            return rewritten
        text = "".join(self.lines[node.lineno - 1 : node.end_lineno])
        if not isinstance(node, ast.ClassDef) and _MAY_NEED_REWRITING.search(text):
            self.expressions.visit(node)
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) or node.value is None:
            return [node]
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if isinstance(targets[0], ast.Attribute) and not isinstance(node, ast.AugAssign):
            node.value = _call(HOOKS, "label", node.value, targets[0].attr, node.value)
        return [node, *self.bindings(targets, node)]

    def bindings(self, targets: Sequence[ast.expr], like: ast.AST) -> list[ast.stmt]:
        names = [name for target in targets for name in bound_names(target)]
        return [_assign(n, _call(FLOW, "bind", like, n, _name(n, like))) for n in names]

    def site(self, node: ast.stmt) -> Any:
        self.sites.append(self.analysed[node])
        index = _place(ast.Constant(len(self.sites) - 1), node)
        return _place(ast.Subscript(_name(SITES, node), index, ast.Load()), node)

    def step(self, method: str, node: ast.stmt, *args: ast.expr) -> list[ast.stmt]:
        """Tells the flow, then takes from it the values that names have from here on."""
        updates: list[ast.stmt] = []
        for name in self.analysed[node].rebound:
            delete = _place(ast.Delete([_name(name, node, ast.Del)]), node)
            take = _assign(name, _call(FLOW, "take", node, name))
            unbind = _if(_call(FLOW, "unbinds", node, name), [delete])
            updates.append(_if(_call(FLOW, "changes", node, name), [take, unbind]))
        return [_if(_call(FLOW, method, node, *args), updates)]

    def rewrite_if(self, node: ast.If) -> list[ast.stmt]:
        begin = _call(FLOW, "begin_if", node, self.site(node), self.expressions.test(node.test))
        return [
            _if(begin, self.block(node.body)),
            *self.step("begin_else", node),
            *([_if(_member(FLOW, "live", node), self.block(node.orelse))] if node.orelse else []),
            *self.step("end", node),
        ]

    def rewrite_for(self, node: ast.For) -> list[ast.stmt]:
        name = node.target.id if isinstance(node.target, ast.Name) else ""
        iterable = self.expressions.visit(node.iter)
        node.iter = _call(FLOW, "begin_for", node, self.site(node), iterable, name)
        item = f"_ascpy_item_{len(self.sites)}"
        target, node.target = node.target, _name(item, node, ast.Store)
        node.body = [
            *self.step("begin_iteration", node),
            _place(ast.Assign([target], _name(item, target)), target),
            *self.bindings([target], target),
            *self.block(node.body),
            *self.step("end_iteration", node),
        ]
        return [node, *self.step("end", node)]

    def rewrite_while(self, node: ast.While) -> list[ast.stmt]:
        begin = self.step("begin_while", node, self.site(node))
        test = _call(FLOW, "test_while", node, self.expressions.test(node.test))
        body = [*self.block(node.body), *self.step("end_iteration", node)]
        return [*begin, _if(test, body), *self.step("end", node)]

    def rewrite_break(self, node: ast.Break) -> list[ast.stmt]:
        return [_do(_call(FLOW, "jump", node, "break"))]

    def rewrite_continue(self, node: ast.Continue) -> list[ast.stmt]:
        return [_do(_call(FLOW, "jump", node, "continue"))]

    def rewrite_return(self, node: ast.Return) -> list[ast.stmt]:
        values = [] if node.value is None else [self.expressions.visit(node.value)]
        return [_do(_call(FLOW, "leave", node, *values))]

    def rewrite_assert(self, node: ast.Assert) -> list[ast.stmt]:
        message = node.msg or _place(ast.Constant(ast.unparse(node.test)), node)
        test, message = self.expressions.test(node.test), self.expressions.visit(message)
        return [_do(_call(HOOKS, "check", node, test, _thunk(message)))]

    def rewrite_raise(self, node: ast.Raise) -> list[ast.stmt]:
        if node.exc is None:
            return [node]
        error = _assign("_ascpy_error", self.expressions.visit(node.exc))
        node.exc = _name("_ascpy_error", node)
        return [error, _if(_call(FLOW, "reject", node, node.exc), [], [node])]

    def rewrite_with(self, node: ast.With) -> list[ast.stmt]:
        node.items = [self.expressions.visit(item) for item in node.items]
        node.body = self.block(node.body)
        return [node]

    def rewrite_match(self, node: ast.Match) -> list[ast.stmt]:
        node.subject = _call(HOOKS, "subject", node.subject, self.expressions.visit(node.subject))
        for case in node.cases:
            case.body = self.block(case.body)
        return [node]

    def rewrite_functiondef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        """A nested function is a helper, unless it is decorated or a generator."""
        is_generator = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in ast.walk(node))
        if not node.decorator_list and not is_generator:
            self.function(node)
            node.decorator_list = [_member(HOOKS, "nested", node)]
        return [node]
