"""Rewrites a function's control flow into calls that the tracer sees.

Everything stays in the function's own frame, so closures and tracebacks are Python's. A jump only
marks the path dead, and the statements after it are guarded by `flow.live`.
"""

import ast
from collections.abc import Sequence
from typing import Any

from ascpy.frontend.liveness import (
    CONSTRUCTS,
    NONE,
    Site,
    analyse,
    assigned_inside,
    bound_names,
    own_jumps,
)
from ascpy.frontend.repeat_loop import STEPS, repeat_body
from ascpy.frontend.rewrite_expressions import (
    MAY_NEED_REWRITING,
    Expressions,
    Inspections,
    refuse_unsupported,
)
from ascpy.frontend.syntax import (
    FLOW,
    HOOKS,
    SITES,
    assign,
    call,
    constant,
    do,
    member,
    place,
    thunk,
    variable,
    when,
)


class Rewriter:
    def __init__(self, filename: str, lines: Sequence[str]) -> None:
        self.filename, self.lines = filename, lines
        self.expressions = Expressions(filename)
        self.sites: list[Site] = []
        self.analysed: dict[ast.stmt, Site] = {}
        self.flags = 0

    def function(self, node: ast.FunctionDef) -> None:
        self.lower_loops(node.body)
        self.analysed |= analyse(node)
        own = every = NONE
        if ":=" in self.text_of(node):
            own, every = assigned_inside(node.body), assigned_inside(node.body, skipped=())
        outer = self.expressions.assigned_inside
        self.expressions.assigned_inside = outer | own
        node.body = [
            assign(FLOW, call(HOOKS, "current_flow", node, *sorted(every))),
            *self.block(node.body),
            do(call(FLOW, "fall_off", node)),
            when(constant(False, node), [do(self.expressions.declaring(own, node))]),
        ]
        self.expressions.assigned_inside = outer

    def text_of(self, node: ast.stmt) -> str:
        return "".join(self.lines[node.lineno - 1 : node.end_lineno])

    def lower_loops(self, body: list[ast.stmt]) -> None:
        """Turns a loop's `else` into an `if` on a flag that its `break`s clear.

        A `with` that may be a loop gets a `for` inside it.
        """
        index = 0
        while index < len(body):
            node: Any = body[index]
            if isinstance(node, ast.For | ast.While) and node.orelse:
                self.flags += 1
                flag = f"_completed_{self.flags}"
                self.before_breaks(node.body, assign(flag, constant(False, node)))
                begin = assign(flag, constant(True, node))
                body[index : index + 1] = [begin, node, when(variable(flag, node), node.orelse)]
                node.orelse = []
                continue
            if isinstance(node, ast.With):
                repeat_body(node)
            if isinstance(node, (*CONSTRUCTS, ast.With, ast.Match, ast.match_case)):
                for field in ("body", "orelse", "cases"):
                    self.lower_loops(getattr(node, field, []))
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
                result.append(place(ast.If(member(FLOW, "live", node), tail, []), node))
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
        if isinstance(node, ast.ClassDef):
            return [Inspections().visit(node)]
        rewritten = [node]
        if self.expressions.assigned_inside or MAY_NEED_REWRITING.search(self.text_of(node)):
            rewritten = [self.expressions.visit(node)]
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) or node.value is None:
            return rewritten
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if isinstance(targets[0], ast.Attribute) and not isinstance(node, ast.AugAssign):
            node.value = call(HOOKS, "label", node.value, targets[0].attr, node.value)
        # `m += 1` reads the name too.
        updated = bound_names(node.target) if isinstance(node, ast.AugAssign) else ()
        doubted = self.expressions.assigned_inside.intersection(updated)
        checks = [do(self.expressions.visit(variable(name, node))) for name in doubted]
        return [*checks, *rewritten, *self.bindings(targets, node)]

    def bindings(self, targets: Sequence[ast.expr], like: ast.AST) -> list[ast.stmt]:
        names = [name for target in targets for name in bound_names(target)]
        return [assign(n, call(FLOW, "bind", like, n, variable(n, like))) for n in names]

    def site(self, node: ast.stmt) -> Any:
        self.sites.append(self.analysed[node])
        index = constant(len(self.sites) - 1, node)
        return place(ast.Subscript(variable(SITES, node), index, ast.Load()), node)

    def step(self, method: str, node: ast.stmt, *args: ast.expr) -> list[ast.stmt]:
        """Tells the flow, then takes from it the values that names have from here on."""
        updates: list[ast.stmt] = []
        for name in self.analysed[node].rebound:
            delete = place(ast.Delete([variable(name, node, ast.Del)]), node)
            take = assign(name, call(FLOW, "take", node, name))
            unbind = when(call(FLOW, "unbinds", node, name), [delete])
            updates.append(when(call(FLOW, "changes", node, name), [take, unbind]))
        return [when(call(FLOW, method, node, *args), updates)]

    def settling(self, test: ast.expr, outcome: bool) -> list[ast.stmt]:
        names = self.expressions.sure_when(test, outcome)
        return [do(each) for each in self.expressions.settling(names, test)]

    def rewrite_if(self, node: ast.If) -> list[ast.stmt]:
        body, orelse = self.settling(node.test, True), self.settling(node.test, False)
        begin = call(FLOW, "begin_if", node, self.site(node), self.expressions.test(node.test))
        body += self.block(node.body)
        orelse += self.block(node.orelse)
        return [
            when(begin, body),
            *self.step("begin_else", node),
            *([when(member(FLOW, "live", node), orelse)] if orelse else []),
            *self.step("end", node),
        ]

    def rewrite_for(self, node: ast.For) -> list[ast.stmt]:
        parts = node.target.elts if isinstance(node.target, ast.Tuple) else [node.target]
        name = " ".join(part.id if isinstance(part, ast.Name) else "" for part in parts)
        iterable = self.expressions.visit(node.iter)
        node.iter = call(FLOW, "begin_for", node, self.site(node), iterable, name)
        item = f"_ascpy_item_{len(self.sites)}"
        target, node.target = node.target, variable(item, node, ast.Store)
        node.body = [
            *self.step("begin_iteration", node),
            place(ast.Assign([target], variable(item, target)), target),
            *self.bindings([target], target),
            *self.block(node.body),
            *self.step("end_iteration", node),
        ]
        return [node, *self.step("end", node)]

    def rewrite_while(self, node: ast.While) -> list[ast.stmt]:
        begin = self.step("begin_while", node, self.site(node))
        entered = self.settling(node.test, True)
        test = call(FLOW, "test_while", node, self.expressions.test(node.test))
        body = [*entered, *self.block(node.body), *self.step("end_iteration", node)]
        return [*begin, when(test, body), *self.step("end", node)]

    def rewrite_break(self, node: ast.Break) -> list[ast.stmt]:
        return [do(call(FLOW, "jump", node, "break"))]

    def rewrite_continue(self, node: ast.Continue) -> list[ast.stmt]:
        return [do(call(FLOW, "jump", node, "continue"))]

    def rewrite_return(self, node: ast.Return) -> list[ast.stmt]:
        values = [] if node.value is None else [self.expressions.visit(node.value)]
        return [do(call(FLOW, "leave", node, *values))]

    def rewrite_assert(self, node: ast.Assert) -> list[ast.stmt]:
        message = node.msg or constant(ast.unparse(node.test), node)
        passed = self.settling(node.test, True)
        test, message = self.expressions.test(node.test), self.expressions.visit(message)
        return [do(call(HOOKS, "check", node, test, thunk(message))), *passed]

    def rewrite_raise(self, node: ast.Raise) -> list[ast.stmt]:
        if node.exc is None:
            return [node]
        error = assign("_ascpy_error", self.expressions.visit(node.exc))
        node.exc = variable("_ascpy_error", node)
        return [error, when(call(FLOW, "reject", node, node.exc), [], [node])]

    def rewrite_with(self, node: ast.With) -> list[ast.stmt]:
        node.items = [self.expressions.visit(item) for item in node.items]
        if getattr((last := node.items[-1]).optional_vars, "id", "") == STEPS:
            last.context_expr = call(HOOKS, "steps_of", node, last.context_expr)
        node.body = self.block(node.body)
        return [node]

    def rewrite_match(self, node: ast.Match) -> list[ast.stmt]:
        node.subject = self.expressions.subject(node)
        for case in node.cases:
            case.guard = case.guard and self.expressions.visit(case.guard)
            case.body = self.block(case.body)
        return [node]

    def rewrite_functiondef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        """A nested function is a helper, unless it is decorated or a generator."""
        is_generator = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in ast.walk(node))
        if not node.decorator_list and not is_generator:
            self.function(node)
            node.decorator_list = [member(HOOKS, "nested", node)]
            return [node]
        return [Inspections().visit(node)]
