"""Text made of a run-time number prints as Python's does, and is refused for anything else."""

import dataclasses
import textwrap

import pytest

import ascpy as asc
from support.kernels import define, refused

ROUTES = [
    'f"k{n}"',
    'f"{n!r}|{n!s}|{n:d}|{n:x}|{n=}"',
    '"k" + str(n)',
    "repr(n)",
    "format(n)",
    '"k%s" % n',
    '"%-3s|%d|%i|%x|%r|%%" % ("a", n, n, n, n)',
    '"%(n)d of %(all)5d" % {"n": n, "all": 9}',
    'f"{n} %d" % 3',
    '"{}-{v}".format(n, v=n + 1)',
    'str.format("{0[0]}", [n])',
    '"{v}".format_map({"v": n})',
    '",".join(str(v) for v in (n, 2))',
    '",".join(map(str, [n, 2]))',
    'str(n).join("ab")',
    "str([n, (n,), {1: n}, str(n)])",
    'f" {n} ".strip() * 2',
    "str(Point(n, 2))",
    'f"{Named(n)} and {[Named(n)]}"',
]
USES = [
    '{} == "k3"',
    '"k3" != {}',
    '{} < "k4"',
    '{} in ("k3", "k4")',
    '{} in "k3k4"',
    '"3" in {}',
    '{{"k3": 7}}.get({})',
    "len({})",
    "{}[1:]",
    "int({})",
    "float({})",
    "list({})",
    '{}.endswith("3")',
    '"k3".startswith({})',
    '{}.strip("3")',
    '{}.split(",")',
    "{}.encode()",
    're.fullmatch("k3", {})',
    "getattr(re, {}, None)",
    'sorted([{}, "a"])',
    'f"{{{}:>9}}"',
]
PRELUDE = """
import re, string, json, pprint, functools

class Named:
    def __init__(self, n):
        self.n = n
    def __repr__(self):
        return f"<{self.n}>"
"""


@dataclasses.dataclass
class Point:
    x: int
    y: int


def program(body, plain):
    """A kernel with this body, or one that calls a plain function with it."""
    body = textwrap.indent(body, "    ")
    if plain:
        text = f"def work(n):\n{body}\n@asc.jit\ndef kernel(n: int):\n    work(n)\n"
    else:
        text = f"@asc.jit\ndef kernel(n: int):\n{body}\n"
    return define(PRELUDE + text, Point=Point).kernel


@pytest.mark.parametrize("plain", [False, True])
def test_every_route_prints_what_python_prints(capsys, plain):
    body = "".join(f"text = {route}\nprint(text)\n" for route in ROUTES)
    exec(PRELUDE + body, {"n": 27, "Point": Point})
    expected = capsys.readouterr().out
    program(body + 'asc.printf(f"{n}%% %s %d\\n", f"[{n}]", 5)', plain)[1](27)
    assert capsys.readouterr().out == expected + "27% [27] 5\n"


@pytest.mark.parametrize("plain", [False, True])
def test_no_route_gives_text_that_can_be_measured(plain):
    for route in ROUTES:
        body = f"text = {route}\nprint(text)\nlen(text)  # here"
        assert "can only be printed" in refused(program(body, plain), 3), route


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("use", USES)
def test_text_is_only_printed(use, plain):
    refused(program(f'text = f"k{{n}}"\n{use.format("text")}  # here', plain), 3)


@pytest.mark.parametrize(
    "line",
    [
        "sorted([n, 10], key=str)",
        'string.Template("$v").substitute(v=n)',
        "json.dumps([n])",
        "pprint.pformat(n)",
        "ascii(n)",
        "n.__str__()",
        'eval("f\'{n}\'", {"n": n})',
        'f"{n:5}"',
        'f"{n!s:.1}"',
        '"%5s" % n',
        '"%.0s" % [n]',
        'f"{n / 2:d}"',
    ],
)
def test_a_route_that_cannot_be_followed_is_refused(line):
    refused(program(f"{line}  # here", plain=False), 3)


def test_constant_text_is_still_a_str():
    body = """
assert f"{3:>{2}}|{'é'!a}" == " 3|'\\\\xe9'" and "%5.1f|%*d" % (1, 2, 3) == "  1.0| 3"
assert isinstance(f"{n}", str) and type(f"{n}") is str and f"{n}"
print("\\ue0000\\ue000")
"""
    assert "\\356\\200\\2000" in program(body, plain=False).compile(3).source


def test_an_assertion_s_message_shows_the_number():
    kernel = program('message = "n is " + str(n)\nassert n < 0, message', plain=False)
    with pytest.raises(asc.KernelFault, match="n is 41"):
        kernel[1](41)


def test_a_plain_function_prints_constants_while_it_runs(capsys):
    program('print("compiling", 3, sep="|")', plain=True).compile(0)
    assert capsys.readouterr().out == "compiling|3\n"
