import ctypes
import struct
from pathlib import Path

import numpy as np
import pytest

from ascpy import load_cpp
from ascpy.runtime.faults import BuildError, KernelFault

ENTRIES = Path(__file__).parent / "kernels" / "entries.cpp"
TILING = struct.pack("if", 3, 1.5)
SCALARS = [-128, 2**64 - 1, 0.5, 2, np.float32(-3), True]


class Tiling(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int32), ("value", ctypes.c_float))


@pytest.fixture(scope="module")
def fill():
    return load_cpp(ENTRIES, "fill<half>")


@pytest.fixture(scope="module")
def show():
    return load_cpp(ENTRIES, "show")


def write_kernel(path, body, prefix=""):
    entry = f"__global__ __vector__ void k(GM_ADDR z) {{ {body} }}"
    path.write_text(f'#include "kernel_operator.h"\n{prefix}\n{entry}\n')
    return path


@pytest.mark.parametrize("tiling", [TILING, Tiling(3, 1.5), np.array((3, 1.5), "i4,f4")])
def test_direct_entry_takes_a_struct_by_value(fill, tiling):
    z = np.zeros(4, np.float16)
    fill[1](z, tiling)
    assert z.tolist() == [1.5, 1.5, 1.5, 0]


def test_operator_entry_takes_its_dtype_and_key_from_defines():
    kernel = load_cpp(ENTRIES, "fill_operator", defines={"DTYPE_Z": "float", "TILING_KEY_VAR": 2})
    z = np.zeros(4, np.float32)
    kernel[1, None](z, None, TILING)
    assert z.tolist() == [-1.5, -1.5, -1.5, 0]
    with pytest.raises(
        KernelFault, match=r"reads bytes \[0, 8\) of argument 'tiling', which has 4"
    ):
        kernel[1](z, None, TILING[:4])


def test_operator_entry_with_no_key_does_not_silently_do_nothing():
    kernel = load_cpp(ENTRIES, "fill_operator", defines={"DTYPE_Z": "float"})
    with pytest.raises(KernelFault, match="TILING_KEY_VAR") as caught:
        kernel[1](np.zeros(4, np.float32), None, TILING)
    assert "TILING_KEY_IS(1)" in ENTRIES.read_text().splitlines()[caught.value.line - 1]


def test_defines_are_a_dict():
    with pytest.raises(TypeError, match="defines must be a dict"):
        load_cpp(ENTRIES, "fill_operator", defines=["DTYPE_Z=float"])


def test_numbers_convert_to_their_parameters(show, capsys):
    show[1](*SCALARS)
    assert capsys.readouterr().out == f"-128 {2**64 - 1} 0.500000 2.000000 -3.000000 1"


@pytest.mark.parametrize(
    ("position", "value", "error", "name"),
    [
        (0, 128, ValueError, "small"),
        (0, np.int64(-129), ValueError, "small"),
        (0, 1.0, TypeError, "small"),
        (1, -1, ValueError, "large"),
        (1, 2**64, ValueError, "large"),
        (2, 1e39, ValueError, "single"),
        (2, 10**400, ValueError, "single"),
        (2, np.zeros(1, np.float32), TypeError, "single"),
        (3, 70000, ValueError, "narrow"),
        (4, "1", TypeError, "brain"),
        (5, 2, ValueError, "flag"),
    ],
)
def test_a_number_that_does_not_fit_is_refused(show, position, value, error, name):
    with pytest.raises(error, match=f"argument '{name}'"):
        show[1](*SCALARS[:position], value, *SCALARS[position + 1 :])


@pytest.mark.parametrize(
    ("args", "error", "text"),
    [
        ((np.zeros(4, np.float32), TILING), TypeError, "'z' points to float16"),
        (([0.0], TILING), TypeError, "'z' must be a NumPy array"),
        ((np.zeros(4, np.float16), TILING[:4]), ValueError, "'tiling' is 8 bytes"),
        ((np.zeros(4, np.float16), 8), TypeError, "'tiling' is a struct"),
        ((TILING,), TypeError, r"takes 2 arguments \(z, tiling\)"),
    ],
)
def test_a_wrong_argument_is_named(fill, args, error, text):
    with pytest.raises(error, match=text):
        fill[1](*args)


def test_a_read_only_array_is_not_written(fill, monkeypatch):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    z = np.frombuffer(bytes(8), np.float16)
    with pytest.raises(KernelFault, match="'z', which is read-only") as caught:
        fill[1](z, TILING)
    assert caught.value.kind == "bad-argument"
    assert not z.any()


def test_an_edited_header_is_not_served_stale(tmp_path):
    folder = tmp_path / 'odd "name" é'
    folder.mkdir()
    source = write_kernel(folder / "k.cpp", "z[0] = kValue;", '#include "value.h"')
    z = np.zeros(1, np.uint8)
    for value in (1, 2):
        (folder / "value.h").write_text(f"constexpr int kValue = {value};")
        load_cpp(source, "k")[1](z)
        assert z[0] == value


@pytest.mark.parametrize(
    ("body", "prefix", "entry", "text"),
    [
        ("AscendC::Gemm(z);", "", "k", "the CPU model lacks AscendC::Gemm"),
        ("AscendC::GemmTiling p;", "", "k", "the CPU model lacks AscendC::GemmTiling"),
        ("AscendC::TPipe p; p.InitSpmBuffer(1);", "", "k", "lacks AscendC::TPipe::InitSpmBuffer"),
        (
            "Conv2D(z);",
            "using namespace AscendC;",
            "k",
            "'Conv2D' is not declared: the CPU model",
        ),
        ("", '#include "lib/hccl/hccl.h"', "k", "lacks the header lib/hccl/hccl.h"),
        ("", "EXTERN_IMPL_BUFPOOL(Pool, 0, 4);", "k", "lacks AscendC::EXTERN_IMPL_BUFPOOL"),
        ("Missing();", "void Missing();", "k", "Missing"),
        ("", "", "other", "no single function 'other'"),
    ],
)
def test_what_is_missing_is_named(tmp_path, body, prefix, entry, text):
    kernel = load_cpp(write_kernel(tmp_path / "k.cpp", body, prefix), entry)
    with pytest.raises(BuildError) as caught:
        kernel[1](None)
    assert text in str(caught.value).splitlines()[0]


@pytest.mark.parametrize(
    "options",
    [{"entry": "k; int x"}, {"defines": {"A B": 1}}, {"defines": {"A": "1\n#error"}}],
)
def test_names_and_macros_cannot_smuggle_code(options):
    with pytest.raises(ValueError, match=r"entry|macro"):
        load_cpp(ENTRIES, **{"entry": "show", **options})
