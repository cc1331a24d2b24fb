"""Finds a function's source, and builds the rewritten function from it."""

import ast
import linecache
import re
import types
from collections.abc import Callable
from typing import Any

from ascpy.diagnostics import CompileError, Position
from ascpy.frontend import hooks
from ascpy.frontend.rewrite import HOOKS, SITES, Rewriter


def definition_position(function: Callable[..., Any]) -> Position:
    """The line of the `def`, past any decorators."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename)
    for number in range(code.co_firstlineno, len(lines) + 1):
        line = lines[number - 1]
        if line.lstrip().startswith("def "):
            return Position(code.co_filename, number, line.index("def ") + 1)
    return Position(code.co_filename, code.co_firstlineno)


class Source:
    """Holds the file as it was when the function was defined, whatever is saved over it later."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        linecache.checkcache(function.__code__.co_filename)
        self.lines = linecache.getlines(function.__code__.co_filename, function.__globals__)
        self._traced: tuple[types.CodeType, types.CellType] | None = None

    def traceable(self) -> Callable[..., Any]:
        """The rewritten function, sharing the original's globals, closure and defaults."""
        original: Any = self.function
        code, sites = self._traced = self._traced or self._rewrite()
        cells = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
        cells |= {HOOKS: types.CellType(hooks), SITES: sites}
        closure = tuple(cells[name] for name in code.co_freevars)
        made = types.FunctionType(code, original.__globals__, None, original.__defaults__, closure)
        made.__kwdefaults__ = original.__kwdefaults__
        return made

    def _rewrite(self) -> tuple[types.CodeType, types.CellType]:
        code = self.function.__code__
        node = self._definition()
        _mangle_private_attributes(node, code.co_qualname)
        rewriter = Rewriter(code.co_filename, self.lines)
        rewriter.function(node)
        node.decorator_list = []
        # An enclosing function makes the free variables free again.
        scope: Any = ast.parse(f"def scope({', '.join([HOOKS, SITES, *code.co_freevars])}): pass")
        scope.body[0].body = [node]
        if node.name not in code.co_freevars:
            scope.body[0].body.insert(0, ast.copy_location(ast.Global([node.name]), node))
        outer = _inner_code(compile(scope, code.co_filename, "exec", dont_inherit=True), "scope")
        return _inner_code(outer, node.name), types.CellType(rewriter.sites)

    def _definition(self) -> ast.FunctionDef:
        code = self.function.__code__
        for tree in self._parses():
            pending = [*tree.body]
            while pending:
                node = pending.pop()
                if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                    first = node.decorator_list[0] if node.decorator_list else node
                    if first.lineno == code.co_firstlineno:
                        return node
                for field in ("body", "orelse", "handlers", "finalbody", "cases"):
                    pending += getattr(node, field, ())
        raise CompileError(
            f"the source of {code.co_name} cannot be found, and compiling needs it",
            "define it with `def` in a file or a notebook cell",
            Position(code.co_filename, code.co_firstlineno),
        )

    def _parses(self) -> Any:
        """First the function's own lines, since a file may hold many kernels; then the file."""
        code = self.function.__code__
        start = code.co_firstlineno - 1
        if start >= len(self.lines):
            return
        margin = len(self.lines[start]) - len(self.lines[start].lstrip())
        last = max((line for _, _, line in code.co_lines() if line), default=start + 1)
        while last < len(self.lines) and _continues(self.lines[last], margin):
            last += 1
        preamble = "\n" * (start - 1) + "if 1:\n" if margin else "\n" * start
        for text in (preamble + "".join(self.lines[start:last]), "".join(self.lines)):
            try:
                yield ast.parse(text, code.co_filename)
            except SyntaxError:
                continue


def _mangle_private_attributes(function: ast.FunctionDef, qualified_name: str) -> None:
    """A method is compiled outside its class, where `self.__x` would not become `self._C__x`."""
    classes = re.sub(r"[^.]+\.<locals>\.", "", qualified_name).split(".")[:-1]
    if classes and (owner := classes[-1].lstrip("_")):
        for node in ast.walk(function):
            if isinstance(node, ast.Attribute) and re.fullmatch(r"__.*(?<!__)", node.attr):
                node.attr = f"_{owner}{node.attr}"


def _continues(line: str, margin: int) -> bool:
    content = line.lstrip()
    return not content or content[0] in "#)]}" or len(line) - len(content) > margin


def _inner_code(outer: types.CodeType, name: str) -> types.CodeType:
    return next(c for c in outer.co_consts if isinstance(c, types.CodeType) and c.co_name == name)
