"""Makes the nodes of rewritten code, each at the place of a node that the user wrote."""

import ast
from collections.abc import Sequence
from typing import Any

HOOKS, SITES, FLOW = "_ascpy_hooks", "_ascpy_sites", "_ascpy_flow"


def place(node: Any, like: Any) -> Any:
    node.lineno, node.col_offset = like.lineno, like.col_offset
    node.end_lineno, node.end_col_offset = like.lineno, like.col_offset
    return node


def variable(name: str, like: ast.AST, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    made: ast.Name = place(ast.Name(name, context()), like)
    return made


def constant(value: Any, like: ast.AST) -> Any:
    return place(ast.Constant(value), like)


def member(owner: str, name: str, like: ast.AST) -> Any:
    return place(ast.Attribute(variable(owner, like), name, ast.Load()), like)


def call(owner: str, method: str, like: ast.AST, *args: ast.expr | str | int) -> Any:
    values = [a if isinstance(a, ast.expr) else constant(a, like) for a in args]
    return place(ast.Call(member(owner, method, like), values, []), like)


def do(expression: ast.expr) -> Any:
    return place(ast.Expr(expression), expression)


def assign(name: str, value: ast.expr) -> Any:
    return place(ast.Assign([variable(name, value, ast.Store)], value), value)


def when(test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt] = ()) -> Any:
    return place(ast.If(test, list(body) or [place(ast.Pass(), test)], list(orelse)), test)


def thunk(body: ast.expr) -> Any:
    return place(ast.Lambda(ast.arguments([], [], None, [], [], None, []), body), body)
