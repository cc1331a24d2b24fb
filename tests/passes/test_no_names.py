"""Passes, analyses and the emitter know a call by its traits, and a pipe as the target's value."""

import ast
import re
from pathlib import Path

import pytest

import ascpy
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.target import CoreKind, Pipe
from ascpy.dialects.tile.arrays import FUNCTIONS

ROOT = Path(ascpy.__file__).parent
SOURCES = sorted(
    path for name in ("analysis", "passes", "emit") for path in ROOT.glob(f"{name}/**/*.py")
)

_PARAMETERS = {name for row in INTRINSICS.values() for form in row.forms for name in form.positions}
# A row's name of one word, such as `add` or `select`, is often another thing's name too.
_CALLS = {name for name in INTRINSICS if "_" in name} - _PARAMETERS
# The functions of `tile.map` are that dialect's own.
_CALLS -= FUNCTIONS.keys()
_PIPES = {text for pipe in Pipe for text in (pipe.value, pipe.pipe_id) if text != "ALL"}
_PIPES |= {event.name for kind in CoreKind for event in kind.core.events}
_NAME_OF_CALL = re.compile(
    r"\b(op|call|owner|user|INTRINSIC|intrinsic|row)\.(name|title)$|(?i:form)\.cpp$|^'AscendC::"
)


def examined(node):
    """The expressions that a node compares, takes apart or looks up."""
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Match():
            return [node.subject]
        case ast.Subscript():
            return [node.slice]
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith" | "split") as method):
            return [method.value]
        case ast.Call(func=ast.Attribute(attr="get" | "search" | "match" | "fullmatch")):
            return node.args
    return []


def matches_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
            is_op = re.fullmatch(r"asc\.\w*", text)
            if is_op or text in _CALLS or text in _PIPES:
                yield f"{node.lineno}: {text!r}"
        for text in map(ast.unparse, examined(node)):
            if _NAME_OF_CALL.search(text):
                yield f"{node.lineno}: {text}"


def test_no_source_matches_on_a_name():
    assert len(SOURCES) > 50
    found = [f"{path}:{match}" for path in SOURCES for match in matches_in(path.read_text())]
    assert found == []


@pytest.mark.parametrize(
    "line",
    [
        "op.name == wanted",
        "op.INTRINSIC.name in TAKING",
        "op.name.startswith(prefix)",
        "'Mutex' in op.FORM.cpp",
        "'AscendC::Add' in text",
        "RULES[call.INTRINSIC.name]",
        "RULES.get(op.name)",
        "program.calls('data_copy')",
        "kinds = {'asc.add_l2'}",
        "pipe == 'MTE2'",
    ],
)
def test_each_way_of_matching_is_seen(line):
    assert list(matches_in(line))
