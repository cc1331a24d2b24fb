"""Rewrites the expressions that Python would evaluate without asking a run-time value."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from ascpy.diagnostics import CompileError, Position
from ascpy.frontend.liveness import NONE, Names, assigned_inside, assigned_when
from ascpy.frontend.syntax import HOOKS, call, constant, place, thunk, variable

# The built-ins that must see run-time values, if these names still mean them when called.
INSPECTING = frozenset(
    {"type", "str", "repr", "format", "format_map", "join", "map", "print"}
    | {"min", "max", "any", "all", "int", "float", "bool", "get"}
    | {"is_", "is_not"}
)
# The usual names of ascpy's modules, whose functions need no replacing.
_OWN_MODULES = ("asc", "ascpy", "reg")

# Most statements have none of these in their text, and walking their trees would be wasted.
MAY_NEED_REWRITING = re.compile(
    rf"\b(?:and|or|not|if|in|is|yield|await)\b|[<>{{%]|[=!]="
    rf"|(?<![\w.])(?!(?:{'|'.join(_OWN_MODULES)})\.[\w.]+\()[\w.]+\s*[(\[](?![)\d:])"
    r"|[)\]][\w.]*[(\[]|[(,=]\s*\*"
    rf"|\b(?:{'|'.join(sorted(INSPECTING))})\b"
)
_TEXT_METHODS = ("__str__", "__repr__", "__format__")
_UNSUPPORTED = {
    ast.Try: "`try`",
    ast.TryStar: "`try`",
    ast.Yield: "`yield`",
    ast.YieldFrom: "`yield`",
    ast.Await: "`await`",
}


def refuse_unsupported(node: Any, filename: str) -> None:
    if type(node) in _UNSUPPORTED:
        raise CompileError(
            f"{_UNSUPPORTED[type(node)]} has no meaning on the device",
            "move it to a function without @asc.jit, which runs at compile time",
            Position(filename, node.lineno, node.col_offset + 1),
        )


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def _is_ascpys(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and node.id in _OWN_MODULES


def _may_be_a_dtype(index: ast.expr) -> bool:
    if isinstance(index, ast.Tuple):
        return any(map(_may_be_a_dtype, index.elts))
    return not isinstance(index, ast.Constant | ast.Slice | ast.BinOp | ast.UnaryOp)


def _tests_identity(pattern: ast.pattern) -> bool:
    singletons = [p for p in ast.walk(pattern) if isinstance(p, ast.MatchSingleton)]
    return any(singleton.value is not None for singleton in singletons)


class Inspections(ast.NodeTransformer):
    """What asks for a value's text, type or identity. Plain functions need this much too."""

    replacer = "plain_built_in"
    # Whether any call may be one of a built-in under another name, and any index a dtype.
    is_thorough = True
    returns_str = False

    def hook(self, name: str, like: ast.AST, *args: ast.expr | str | int) -> Any:
        return call(HOOKS, name, like, *args)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return self.hook("concatenated", node, *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        spec = self.visit(node.format_spec) if node.format_spec else ""
        conversion = chr(node.conversion) if node.conversion > 0 else ""
        return self.hook("formatted", node, self.visit(node.value), conversion, spec)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Mod) and not _is_number(node.right):
            return self.hook("modulo", node, node.left, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Mod) and isinstance(node.target, ast.Name):
            left = variable(node.target.id, node.target)
            result = self.hook("modulo", node, left, node.value, True)
            return ast.copy_location(ast.Assign([node.target], result), node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        is_lookup = isinstance(node.ctx, ast.Load) and _may_be_a_dtype(node.slice)
        self.generic_visit(node)
        if self.is_thorough and is_lookup:
            node.value = self.hook("keyed", node.value, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        may_be_alias = self.is_thorough and node.args and not _is_ascpys(node.func)
        self.generic_visit(node)
        # With three arguments, `type` makes a class of its caller's module.
        if (name in INSPECTING or may_be_alias) and (name, len(node.args)) != ("type", 3):
            node.func = self.hook(self.replacer, node.func, node.func)
        node.args = [self.handed_on(argument) for argument in node.args]
        for keyword in node.keywords:
            keyword.value = self.handed_on(keyword.value) if keyword.arg == "key" else keyword.value
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        node.value = self.handed_on(node.value)
        return node

    def handed_on(self, node: ast.expr) -> Any:
        """Other built-ins refuse a run-time number under any name; `type` would not."""
        is_type = isinstance(node, ast.Name) and node.id == "type"
        return self.hook(self.replacer, node, node) if is_type else node

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
            operator = type(node.ops[0]).__name__
            return self.hook("compare", node, node.left, operator, node.comparators[0])
        return node

    def subject(self, node: ast.Match) -> Any:
        tests_identity = any(_tests_identity(case.pattern) for case in node.cases)
        return self.hook("subject", node.subject, self.visit(node.subject), tests_identity)

    def visit_Match(self, node: ast.Match) -> Any:
        node.subject = self.subject(node)
        node.cases = [self.visit(case) for case in node.cases]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        outer, self.returns_str = self.returns_str, node.name in _TEXT_METHODS
        self.generic_visit(node)
        self.returns_str = outer
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        self.generic_visit(node)
        if self.returns_str and node.value is not None:
            node.value = self.hook("as_str", node.value, node.value)
        return node


class Expressions(Inspections):
    """Also short circuits, comparisons, conditional expressions and `:=`."""

    replacer = "built_in"

    def __init__(self, filename: str) -> None:
        self.filename = filename
        # The names that `:=` assigns, which may have a value on only some paths.
        self.assigned_inside = NONE

    def generic_visit(self, node: ast.AST) -> ast.AST:
        refuse_unsupported(node, self.filename)
        return super().generic_visit(node)

    def sure_when(self, test: ast.expr, outcome: bool) -> Names:
        """To be asked before `test` is rewritten."""
        return assigned_when(test, outcome) if self.assigned_inside else NONE

    def settling(self, names: Iterable[str], like: ast.AST) -> list[Any]:
        """The calls for a place where these names are sure to have been assigned."""
        return [self.hook("settle", like, thunk(variable(name, like))) for name in sorted(names)]

    def deferred(self, node: ast.expr, sure: Names = NONE) -> Any:
        if sure:
            node = place(ast.BoolOp(ast.Or(), [*self.settling(sure, node), node]), node)
        return thunk(node)

    def test(self, node: ast.expr) -> Any:
        """Only the truth of a test matters, so its operands need not share a type."""
        if isinstance(node, ast.BoolOp):
            return self.short_circuit(node, self.test)
        return self.hook("truth", node, self.visit(node))

    def short_circuit(self, node: ast.BoolOp, rewrite: Any) -> Any:
        goes_on, sure = isinstance(node.op, ast.And), NONE
        operands: list[ast.expr] = []
        for value in node.values:
            sure_after = sure | self.sure_when(value, goes_on)
            operands.append(self.deferred(rewrite(value), sure) if operands else rewrite(value))
            sure = sure_after
        return self.hook("both" if goes_on else "either", node, *operands)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return self.short_circuit(node, self.visit)

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        self.generic_visit(node)
        starred = [item for item in node.elts if isinstance(item, ast.Starred)]
        if not starred or not isinstance(node.ctx, ast.Load):
            return node
        for item in starred:
            item.value = self.hook("spread", item, item.value)
        return self.hook("gathered", node, node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            is_chain = isinstance(node.operand, ast.BoolOp)
            operand = self.test(node.operand) if is_chain else self.visit(node.operand)
            return self.hook("logical_not", node, operand)
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        """A chain of them is one call, however long it is."""
        parts: list[ast.expr] = []
        rest: ast.expr = node
        sure = NONE
        while isinstance(rest, ast.IfExp):
            if_true, if_false = (self.sure_when(rest.test, outcome) for outcome in (True, False))
            test = self.test(rest.test)
            parts.append(self.deferred(test, sure) if parts else test)
            parts.append(self.deferred(self.visit(rest.body), if_true))
            rest, sure = rest.orelse, if_false
        return self.hook("choose", node, *parts, self.deferred(self.visit(rest), sure))

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        operators = [type(operator).__name__ for operator in node.ops]
        *middle, last = node.comparators
        if operators[-1] in ("In", "NotIn") and isinstance(last, ast.Set):
            # A set cannot hold a run-time number, and only its members matter here.
            node.comparators[-1] = place(ast.Tuple(last.elts, ast.Load()), last)
        elif not middle and operators[0] not in ("In", "NotIn", "Is", "IsNot") and _is_number(last):
            return node
        later = [
            part
            for operator, value in zip(operators[1:], node.comparators[1:], strict=True)
            for part in (operator, thunk(value))
        ]
        return self.hook("compare", node, node.left, operators[0], node.comparators[0], *later)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        """A thunk would take the name for its own, so the hook assigns through a closure."""
        reader = thunk(variable(node.target.id, node))
        return self.hook("assign", node, reader, self.visit(node.value))

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self.assigned_inside and isinstance(node.ctx, ast.Load):
            return self.hook("assigned", node, node)
        return node

    def declaring(self, names: Names, like: ast.AST) -> Any:
        """An expression that is never evaluated, and keeps names local to their function."""
        stores = [
            place(ast.NamedExpr(variable(name, like, ast.Store), constant(None, like)), like)
            for name in sorted(names)
        ]
        return place(ast.Tuple(stores, ast.Load()), like)

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        own, outer = assigned_inside([node.body]), self.assigned_inside
        self.assigned_inside = outer | own
        self.generic_visit(node)
        self.assigned_inside = outer
        if own:
            choice = ast.IfExp(constant(True, node), node.body, self.declaring(own, node))
            node.body = place(choice, node)
        return node
