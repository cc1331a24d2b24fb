"""Finds the text that a function was made from.

A file may be saved again after Python has imported it, so a text counts only if it compiles to the
function's own code.
"""

import __future__

import ast
import dis
import inspect
import linecache
import sys
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from ascpy.diagnostics import CompileError, Position

Function = ast.FunctionDef | ast.Lambda
Lines = list[str]

# Each text that a file has been seen with, the newest first.
_texts: dict[str, list[Lines]] = defaultdict(list)
_rewritten_from: dict[int, Lines] = {}

# These depend on what surrounds a function, and change nothing that it does.
_INCIDENTAL = frozenset({"NOP", "EXTENDED_ARG", "PUSH_NULL"})


class Definition(NamedTuple):
    node: Any
    lines: Lines


def remember_text(code: CodeType, scope: dict[str, Any]) -> None:
    """Notes the function's file as it is now, whatever is saved over it later."""
    filename = code.co_filename
    linecache.checkcache(filename)
    lines = linecache.getlines(filename, scope)
    if lines and lines not in _texts[filename]:
        _texts[filename].insert(0, lines)


def note_rewritten(code: CodeType, lines: Lines) -> CodeType:
    """Remembers the text of the functions inside it, which no longer compiles to them."""
    for inner in _inner_codes(code):
        if inner.co_name.isidentifier():
            _rewritten_from[id(inner)] = lines
            weakref.finalize(inner, _rewritten_from.pop, id(inner), None)
        note_rewritten(inner, lines)
    return code


def definition_inside_rewritten(code: CodeType) -> Definition | None:
    """Of a `def` that ran while the function around it was being traced."""
    lines = _rewritten_from.get(id(code))
    return Definition(next(_candidates(code, lines)), lines) if lines else None


def definition_of(code: CodeType, scope: dict[str, Any]) -> Definition:
    """`scope` is the function's globals. The tree is the caller's to change."""
    remember_text(code, scope)
    for lines in _texts[code.co_filename]:
        for node in _candidates(code, lines):
            if _compiles_to(code, scope, node, lines):
                return Definition(node, lines)
    where = Position(code.co_filename, code.co_firstlineno)
    if _texts[code.co_filename]:
        raise CompileError(
            f"the text of {code.co_name} in this file is not what Python imported",
            "if the file was edited, reload its module or start Python again",
            where,
        )
    raise CompileError(
        f"the source of {code.co_name} cannot be found, and compiling needs it",
        "define it with `def` in a file or a notebook cell",
        where,
    )


def compiled_like(
    code: CodeType, node: Any, free: Sequence[str] = (), imported: Sequence[str] = ()
) -> CodeType:
    """Compiles a function in scopes like those of `code`. `free` adds to its free variables."""
    *scopes, own = code.co_qualname.replace(".<locals>", "<>").split(".")
    statement = ast.Expr(node) if isinstance(node, ast.Lambda) else node
    inner: Any = ast.copy_location(statement, node)
    for name in reversed(scopes):
        scope: Any = ast.parse("def scope(): pass" if "<" in name else "class scope: pass").body[0]
        scope.name, scope.body = name.removesuffix("<>"), [inner]
        inner = scope
    imports = "".join(f"import {name}\n" for name in imported)
    variables = ", ".join(dict.fromkeys([*free, *code.co_freevars]))
    module: Any = ast.parse(f"{imports}def scope({variables}): pass")
    module.body[-1].body = [inner]
    if (outermost := getattr(inner, "name", own)) not in code.co_freevars:
        module.body[-1].body.insert(0, ast.copy_location(ast.Global([outermost]), node))
    made = _compiled(module, code)
    for _ in range(len(scopes) + 2):
        # A lambda among the decorators or defaults comes before the function.
        *_, made = _inner_codes(made)
    return made


def _compiled(module: ast.Module, like: CodeType) -> CodeType:
    flags = like.co_flags & __future__.annotations.compiler_flag
    # Python gave its warnings when it imported the text.
    with warnings.catch_warnings(action="ignore"):
        made: CodeType = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
    return made


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _parsed(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _candidates(code: CodeType, lines: Lines) -> Iterator[Function]:
    """First the function's own lines, since a file may hold many kernels; then its namesakes."""
    is_lambda = code.co_name == "<lambda>"
    if not is_lambda:
        for node in _parsed(_own_lines(code, lines)).body[:1]:
            node = node.body[0] if isinstance(node, ast.If) else node
            if isinstance(node, ast.FunctionDef):
                yield node
    namesakes = [
        node
        for node in ast.walk(_parsed("".join(lines)))
        if isinstance(node, Function) and getattr(node, "name", "<lambda>") == code.co_name
    ]
    yield from sorted(namesakes, key=lambda node: abs(node.lineno - code.co_firstlineno))


def _own_lines(code: CodeType, lines: Lines) -> str:
    start = code.co_firstlineno - 1
    if start >= len(lines):
        return ""
    margin = len(lines[start]) - len(lines[start].lstrip())
    last = max((line for _, _, line in code.co_lines() if line), default=start + 1)
    while last < len(lines) and _continues(lines[last], margin):
        last += 1
    preamble = "\n" * (start - 1) + "if 1:\n" if margin else "\n" * start
    return preamble + "".join(lines[start:last])


def _continues(line: str, margin: int) -> bool:
    content = line.lstrip()
    return not content or content[0] in "#)]}" or len(line) - len(content) > margin


def _compiles_to(code: CodeType, scope: dict[str, Any], node: Function, lines: Lines) -> bool:
    # A call through an imported name compiles differently; a right guess makes comparing quick.
    imported = [n for n in code.co_names if n.isidentifier() and inspect.ismodule(scope.get(n))]
    try:
        if _does_the_same(compiled_like(code, node, imported=imported), code):
            return True
        if isinstance(node, ast.Lambda):
            return False
        first = min([node.lineno, *[each.lineno for each in node.decorator_list]])
        return any(
            made.co_firstlineno == first and _does_the_same(made, code)
            for made in _as_imported(code, scope.get("__loader__"), "".join(lines))
        )
    except SyntaxError:
        return False


def _as_imported(code: CodeType, loader: Any, text: str) -> Iterator[CodeType]:
    """Every function of the file, as an import hook such as pytest's would change it."""
    rewrite_asserts = getattr(sys.modules.get(type(loader).__module__), "rewrite_asserts", None)
    pending = []
    with warnings.catch_warnings(action="ignore"):
        if rewrite_asserts is not None:
            rewrite_asserts(tree := ast.parse(text), text.encode(), code.co_filename, loader.config)
            pending.append(_compiled(tree, code))
        elif hasattr(loader, "source_to_code"):
            pending.append(loader.source_to_code(text.encode(), code.co_filename))
    while pending:
        yield (made := pending.pop())
        pending += _inner_codes(made)


def _does_the_same(made: CodeType, code: CodeType) -> bool:
    flags = made.co_flags & ~inspect.CO_NESTED | code.co_flags & inspect.CO_NESTED
    return made.replace(co_flags=flags) == code or _meaning(made) == _meaning(code)


def _meaning(code: CodeType) -> list[Any]:
    """Its parameters and instructions, without lines or columns."""
    steps: list[dis.Instruction] = []
    index_at = {}
    for step in dis.get_instructions(code):
        index_at[step.offset] = len(steps)
        if step.opname not in _INCIDENTAL:
            steps.append(step)

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return index_at[step.argval]
        return _meaning(step.argval) if isinstance(step.argval, CodeType) else _typed(step.argval)

    return [
        (inspect.getargs(code), code.co_posonlyargcount, code.co_kwonlyargcount),
        *[(step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(step)) for step in steps],
    ]


def _typed(constant: Any) -> Any:
    """Tells apart the constants that `==` does not, such as 1 and 1.0, or the two zeros."""
    if isinstance(constant, tuple | frozenset):
        return type(constant)(map(_typed, constant))
    return type(constant), repr(constant) if isinstance(constant, float | complex) else constant
