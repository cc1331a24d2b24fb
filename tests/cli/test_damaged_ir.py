"""`ascpy opt` answers any text with IR or an error. A regression here shows as a hang."""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from ascpy.cli.main import main
from ascpy.passes.lower.dead_code import DeadCode
from ascpy.passes.pipeline import PASSES
from support.trees import ASCPY

SAVED = (Path(__file__).parents[1] / "saved_ir/format1/leaky_relu.trace.mlir").read_bytes()
INT = "!asc.scalar<int64>"
LONG = "a" * 200


def opt(text, passes=PASSES):
    arguments = ["opt", "-", "-p", ",".join(passes)]
    return CliRunner().invoke(main, arguments, input=text, catch_exceptions=False)


def function(body):
    return f'asc.func() <{{symbol = "k", kind = "kernel", arg_names = []}}> {{\n{body}\n}}\n'


DOUBLING = f"!t0 = {INT}\n" + "".join(
    f"!t{n + 1} = !asc.struct<S, 8, a, !t{n}, b, !t{n}>\n" for n in range(80)
)
DAMAGED = {
    "unclosed string": (f'// a "comment\n  "{LONG}\n"', "2:3: error: this string is not closed"),
    "unclosed symbol": (f'builtin.module @"{LONG}', "1:17: error: this string is not closed"),
    "cut escape": (f'"{LONG}\\', "1:1: error: this string is not closed"),
    "bad escape": (f'"{LONG}\\q"', "1:202: error: a string's escapes are"),
    "form feed": (f'"{LONG}\f"', "1:1: error: this string is not closed"),
    "bad bytes": (b'asc.break() as "\xb5\xda"', "1:16: error: this string has bytes that are not"),
    "open brackets": ("asc.constant() <{value = " + "[" * 5000, "nested too deeply"),
    "open regions": ("asc.once() {" * 5000, "nested too deeply"),
    "deep loops": (function("asc.while() {" * 101 + "}" * 101), "2:1301: error: loops are nested"),
    "long number": ("asc.constant() <{value = 0x" + "f" * 5000, "1:26: error: this number has"),
    "no number": ("asc.constant() <{value = ²}>", "this is not valid IR"),
    "long format": ("// asc IR, format " + "9" * 5000, "newer than this ascpy"),
    "huge splat": ("#a = dense<0> : tensor<99999999999xi8>", "1:6: error: attribute expected"),
    "huge width": ("#a = 1 : i99999999999", "1:6: error: attribute expected"),
    "doubling type": (DOUBLING, "more than 100,000 parts"),
    "a device": ('asc.break() loc("/dev/zero":1:1)', "cannot stand here"),
    "no file": ('asc.break() loc("\\00":1:1)', "not a file's name"),
    "use before definition": (function("asc.condition(%later)"), "2:15: error: %later is not"),
    "cycle": (
        function(f'%a = "asc.convert"(%a) <{{mode = #asc.literal<"cast">}}> : ({INT}) -> {INT}'),
        "2:1: error: asc.convert is invalid: an operand is used before its definition",
    ),
    "recursion": (function('asc.invoke() <{symbol = "k"}>'), "must be defined above"),
    "a list for a name": (
        function("asc.call() <{callee = [], keywords = 1}>"),
        "2:1: error: asc.call is invalid",
    ),
}


@pytest.mark.parametrize(("text", "message"), DAMAGED.values(), ids=DAMAGED)
def test_damage_is_named(text, message):
    result = opt(text)
    assert result.exit_code == 1 and message in result.stderr and not result.stdout


@settings(max_examples=150)
@given(st.integers(40, len(SAVED) - 3), st.sampled_from([b"", b'"', b"\\", b"(", b"\xff", b"9"]))
def test_a_truncated_file_is_refused(length, junk):
    result = opt(SAVED[:length] + junk)
    assert result.exit_code == 1 and ": error: " in result.stderr


def test_repeated_squares_do_not_grow_without_end():
    tensor = "!asc.local<float16>"
    squares = (
        f'%v{n + 1} = asc.arith(%v{n}, %v{n}) <{{operator = "mul"}}> : {INT}' for n in range(60)
    )
    lines = [
        "asc.insert_sync()",
        f"%zero = asc.constant() <{{value = 0}}> : {INT}",
        f"%v0 = asc.constant() <{{value = 128}}> : {INT}",
        '%half = asc.constant() <{value = "float16"}> : !asc.dtype<float16>',
        '%pos = asc.constant() <{value = "VECIN"}> : !asc.enum<TPosition>',
        "%g = asc.declare() : !asc.global<float16>",
        f"%t = asc.local_tensor(%half, %pos, %zero, %v0) : {tensor}",
        *squares,
        "%h = asc.offset(%g, %v60) : !asc.global<float16>",
        "asc.data_copy_load_count(%t, %h, %v0)",
        "asc.data_copy_store_count(%h, %t, %v0)",
    ]
    assert "asc.mutex_lock" in opt(function("\n".join(lines)), ["insert-sync"]).stdout


def test_a_pass_that_fails_gives_no_traceback(monkeypatch):
    monkeypatch.setattr(DeadCode, "apply", lambda *_: {}["absent"])
    result = opt(SAVED)
    assert result.exit_code == 1 and "dead-code cannot work on this IR: KeyError" in result.stderr


def test_an_error_does_not_wait_for_a_pipe_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen([*ASCPY, "opt", pipe], stderr=subprocess.PIPE, text=True) as process:
        pipe.write_text("asc.break(\n")
        assert "pipe:2:1: error:" in process.communicate()[1]
