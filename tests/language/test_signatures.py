"""What editors and type checkers see of the calls."""

import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_overloads

import pytest

import ascpy as asc
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import REQUIRED

ROOT = Path(__file__).parents[2]
CALLS = {
    f"{prefix}.{name}": value
    for prefix, space in {"asc": asc, "asc.adv": asc.adv, "asc.reg": asc.reg}.items()
    for name in dir(space)
    if inspect.isfunction(value := getattr(space, name))
}

# Each line that a checker must reject says so, and mypy reports an `ignore` that is not needed.
KERNEL = """# mypy: warn-unused-ignores
from typing import assert_type

import ascpy as asc


@asc.jit
def kernel(x: asc.GlobalAddress[asc.float32], n: asc.ConstExpr[int], step: asc.int32) -> None:
    assert_type(n, int)
    t = asc.LocalTensorAuto(x.dtype, n)
    asc.data_copy(t, asc.GlobalTensor(x + step), n)
    asc.add(t, t, t, mask=[1, 0], repeat_times=1, repeat_params=asc.BinaryRepeatParams())
    asc.add(t, t, n)  # type: ignore[call-overload]
    asc.adds(t, t, 1.0, cuont=n)  # type: ignore[call-overload]
    asc.set_flag(asc.PipeID.PIPE_V)  # type: ignore[arg-type]
    asc.DataCopyExtParams(block_length=4)  # type: ignore[call-arg]
    asc.reg.store_align()  # type: ignore[call-overload]
    asc.ad(t, t, t, n)  # type: ignore[attr-defined]
"""


def signatures(call):
    return [inspect.signature(form) for form in get_overloads(call) or [call]]


def is_spelt(form, signature):
    """Whether the signature has the form's parameters, in order and with the same defaults."""
    shown = [
        (name, REQUIRED if p.default is p.empty else getattr(p.default, "name", p.default))
        for name, p in signature.parameters.items()
        if name in form.positions or p.default is p.empty
    ]
    return shown == [(param.name, param.default) for param in form.params]


def test_every_call_names_and_annotates_its_parameters():
    vague = {
        title
        for title, call in CALLS.items()
        for signature in (inspect.signature(call), *signatures(call))
        for each in signature.parameters.values()
        if each.annotation is each.empty or each.kind is each.VAR_KEYWORD
    }
    assert vague == {"asc.jit", "asc.entry_point"}  # These do take any keyword.


def test_a_call_that_its_row_judges_has_the_rows_forms():
    judged = [
        (row, signatures(call))
        for row in INTRINSICS.values()
        if (call := CALLS.get(row.title)) and call.__code__ is asc.add.__code__
    ]
    assert len(judged) > 100
    unspelt = [
        (row.title, *form.positions)
        for row, spelt in judged
        for form in row.forms
        if not any(is_spelt(form, signature) for signature in spelt)
    ]
    unfounded = [
        (row.title, *signature.parameters)
        for row, spelt in judged
        for signature in spelt
        if not any(is_spelt(form, signature) for form in row.forms)
    ]
    assert (unspelt, unfounded) == ([], [])


def test_mypy_passes_the_examples_and_finds_mistakes(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "kernel.py").write_text(KERNEL)
    # As a user has it: the default settings, and no errors from inside an installed package.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\ncache_dir = {tmp_path}\ncheck_untyped_defs = true\n"
        "follow_imports = silent\nfollow_imports_for_stubs = true\n"
    )
    files = ["examples", "ascpy/ops", tmp_path / "kernel.py"]
    command = [sys.executable, "-m", "mypy", "--config-file", tmp_path / "mypy.ini", *files]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
