"""The host's side of a launch on the NPU, against a mock of CANN and torch_npu."""

import ctypes
import os
import platform
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy import ops
from ascpy.cli.main import main
from ascpy.runtime import backend, config
from ascpy.runtime.build.library import Sources
from ascpy.runtime.npu import cann
from ascpy.runtime.npu.npu_kernel import NpuKernel
from support.kernels import gm
from support.mock_npu import VECTOR_CORES
from support.operators import Count, declare
from support.shipped_kernels import LAYOUT, echo, rotate


@asc.jit
def add_to(y: asc.GlobalAddress, x: asc.GlobalAddress):
    """On every core but the first, it does nothing."""
    if asc.get_block_idx() == 0:
        gm(y).set_value(1, gm(y).get_value(1) + gm(x).get_value(0))
        gm(y).set_value(2, gm(x).get_value(0))


@pytest.fixture
def pair(mock_npu):
    return [mock_npu.torch.tensor([1.0, 2.0, 3.0]).to("npu:1") for _ in range(2)]


@pytest.fixture
def no_cann(monkeypatch, tmp_path):
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    monkeypatch.setattr(cann, "USUAL_HOMES", (f"{tmp_path}/root", f"{tmp_path}/user"))
    monkeypatch.setitem(sys.modules, "torch_npu", None)


def test_without_cann_it_says_where_it_looked(no_cann, tmp_path, monkeypatch):
    def complaint():
        with pytest.raises(asc.ToolchainError) as caught:
            cann.require_cann()
        assert str(caught.value) in CliRunner().invoke(main, ["info"]).stdout
        return str(caught.value)

    assert f"set_env.sh in {tmp_path}/root or {tmp_path}/user" in complaint()
    (tmp_path / "user").mkdir()
    (tmp_path / "user/set_env.sh").touch()
    assert f"Run `source {tmp_path}/user/set_env.sh`" in complaint()
    monkeypatch.setenv("ASCEND_HOME_PATH", f"{tmp_path}/root")
    assert "root, which is not a folder" in complaint()
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    folder = tmp_path / f"{platform.machine()}-linux/ccec_compiler/bin"
    assert f"not in {folder}, in {tmp_path}/bin or on PATH" in complaint()
    folder.mkdir(parents=True)
    (folder / "bisheng").write_text("#!/bin/sh\nexit 127\n")
    (folder / "bisheng").chmod(0o755)
    assert f"{folder}/bisheng cannot be run" in complaint()


def test_info_shows_bisheng(cann_home, monkeypatch):
    monkeypatch.setenv("ASCEND_HOME_PATH", str(cann_home))
    shown = CliRunner().invoke(main, ["info"]).stdout
    assert f"{cann_home}/bin/bisheng (mock bisheng 1.0)" in shown
    monkeypatch.delenv("ASCEND_HOME_PATH")
    monkeypatch.setenv("PATH", f"{cann_home}/bin")
    assert f"{cann_home}/bin/bisheng; " in CliRunner().invoke(main, ["info"]).stdout


def test_choosing_the_npu_never_falls_back_to_the_model(no_cann, monkeypatch):
    monkeypatch.setattr(backend, "_backend", config.Backend.Model)
    with pytest.raises(
        asc.ToolchainError, match=r"(?s)ASCEND_HOME_PATH.*needs torch and torch_npu"
    ):
        config.set_platform("NPU")
    assert asc.lib.runtime.is_model()
    config.set_platform("NPU", check=False)
    x = np.ones(3, np.float32)
    for launch in (lambda: add_to[1](x, x), lambda: ops.cast(x, "float16")):
        with pytest.raises(asc.ToolchainError, match="torch_npu"):
            launch()
    assert (x == 1).all()


def test_a_launch_builds_once_and_runs_on_its_tensors_device(mock_npu, pair):
    y, x = pair
    add_to[3](y, x, bisheng_options=["-DONCE"])
    add_to[0](y, x, bisheng_options=["-DONCE"])
    add_to[3](y, x[1:], bisheng_options=["-DONCE"])
    assert y.cpu().tolist() == [1, 5, 2]
    ((source, dash_o, _, *flags),) = mock_npu.commands
    assert (Path(source).suffix, dash_o) == (".asc", "-o")
    assert flags == [
        *("-shared", "-fPIC", "-std=c++17", "--npu-arch=dav-3510", "-Wl,-Bsymbolic"),
        *(f"-I{mock_npu.home}/include", "-O3", "-DONCE"),
    ]
    stream = id(mock_npu.streams[1])
    assert mock_npu.launches == [
        (1, 3, 0, stream, [y.data_ptr(), x.data_ptr() + offset]) for offset in (0, 4)
    ]
    assert mock_npu.current == 0


def test_values_have_the_layout_of_their_cpp_types(mock_npu):
    out = mock_npu.torch.zeros(17).to("npu")
    echo[1](out, -2, LAYOUT, 0.25, 2**40, 384.0, False, 1.5)
    spans = struct.pack("<?xq2e?xq2e", True, -(2**20), 0.5, 2, False, 7, 3, 0)
    layout = struct.pack("<bx28s2xfH2x", -3, spans, 1.25, 65535)
    packed = [struct.pack(*each) for each in (("b", -2), ("e", 0.25), ("q", 2**40), ("f", 1.5))]
    expected = [out.data_ptr(), packed[0], layout, *packed[1:3], b"\xc0\x43", b"\0", packed[3]]
    assert mock_npu.launches[0].values == expected


def test_jit_options_reach_bisheng(mock_npu, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        add_to[1](*pair, debug=True, opt_level=1, auto_sync=False, always_compile=True)
    add_to[1](*pair, auto_sync_log="sync.log")
    assert [command[9:] for command in mock_npu.commands] == [
        *[["-O2", "-g", "--cce-auto-sync=off"]] * 2,
        ["-O3", "-g", f"--cce-auto-sync-log={tmp_path}/sync.log"],
    ]
    mixed = add_to.compile(*pair, kernel_type=config.KernelType.MIX_AIV_1_0)
    assert "__schedmode__(1) __global__ __mix__(0, 1) void add_to" in mixed.source


LISTS_INCLUDES = '[ "$2" = -M ] && { s=$1; shift 6; exec c++ -M -x c++ "$s" "$@"; }\n'


def test_the_cache_follows_headers_options_and_the_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    (tmp_path / "bin").mkdir()
    bisheng = tmp_path / "bin/bisheng"
    bisheng.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{LISTS_INCLUDES}touch "$3"\n')
    bisheng.chmod(0o755)
    (tmp_path / "bin/outer.h").write_text('#include "../inner.h"')

    def built(**options):
        options = cann.BuildOptions(bisheng_options=("-I", f"{tmp_path}/bin"), **options)
        with cann.require_cann().library(Sources("#include <outer.h>"), options) as library:
            return library

    (tmp_path / "inner.h").touch()
    libraries = [built(), built(debug=True)]
    for text in ("int a;", "int b;"):
        (tmp_path / "inner.h").write_text(text)
        libraries.append(built())
    os.utime(bisheng, (0, 0))
    libraries.append(built())
    (tmp_path / "asc/include").mkdir(parents=True)
    (tmp_path / "asc/include/kernel_operator.h").touch()
    libraries.append(built())
    assert len(set(libraries)) == 6 and built() == libraries[-1]
    assert libraries[0].parent == tmp_path / "cache/npu"


@pytest.fixture
def fake_bisheng(tmp_path, monkeypatch):
    """Installs a shell script as bisheng, under a path that a shell would misread."""
    home = tmp_path / "CANN 9;'é"
    monkeypatch.setenv("ASCPY_CACHE_DIR", str(tmp_path / "my cache"))
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home))

    def install(script):
        (home / "bin").mkdir(parents=True)
        (home / "bin/bisheng").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{script}\n')
        (home / "bin/bisheng").chmod(0o755)

    return install


@pytest.mark.parametrize("option", [("-isystem", "."), ("-iquote.",), ("-include", "sizes.h")])
def test_the_cache_follows_every_way_to_name_a_header(fake_bisheng, option, tmp_path, monkeypatch):
    fake_bisheng(f'{LISTS_INCLUDES}touch "$3"')
    monkeypatch.chdir(tmp_path)
    sources = Sources("" if "-include" in option else '#include "sizes.h"')
    libraries = []
    for text in ("int a;", "int b;", "int a;"):
        Path("sizes.h").write_text(text)
        with cann.require_cann().library(sources, cann.BuildOptions(bisheng_options=option)) as so:
            libraries.append(so)
    assert libraries[0] == libraries[2] != libraries[1]


def test_a_kernel_whose_headers_bisheng_does_not_list_is_built_each_time(fake_bisheng, tmp_path):
    fake_bisheng(f'[ "$2" = -M ] && exit; echo >> {tmp_path}/builds; touch "$3"')
    for _ in range(2):
        with cann.require_cann().library(Sources("", {}, [tmp_path]), cann.BuildOptions()) as so:
            assert so.is_file()
    assert (tmp_path / "builds").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("true", "reported no error, but wrote no library"),
        ('echo text > "$3"', "cannot be loaded"),
        ('echo | c++ -shared -x c++ - -o "$3"', "without its launcher"),
    ],
)
def test_a_compiler_that_succeeds_in_name_only(fake_bisheng, script, text):
    fake_bisheng(script)
    with pytest.raises(asc.BuildError, match=text):
        _ = NpuKernel("", "k").parameters


def test_a_kernel_named_like_a_loaded_function_launches_itself(fake_bisheng):
    fake_bisheng('s=$1; so=$3; shift 7; c++ -shared -fPIC -x c++ "$s" -o "$so" "$@"')
    cases = [
        f'extern "C" {{ int twin() {{ return {n}; }} int run{n}() {{ return twin(); }} }}'
        for n in (1, 2)
    ]
    for text, mode in zip(cases, (ctypes.RTLD_GLOBAL, ctypes.RTLD_LOCAL), strict=True):
        options = cann.BuildOptions(bisheng_options=("-O0",))
        with cann.require_cann().library(Sources(text), options) as path:
            library = ctypes.CDLL(str(path), mode)
    assert library.run2() == 2


@pytest.mark.parametrize("index", [0, None])
def test_what_looks_like_an_npu_tensor_never_runs_on_the_model(no_cann, index):
    where = SimpleNamespace(type="npu", index=index)
    x = SimpleNamespace(device=where, dtype="float32", shape=(3,), data_ptr=lambda: 4096)
    for launch in (lambda: add_to[1](x, x), lambda: ops.cast(x, "float16")):
        with pytest.raises(asc.ToolchainError, match=r"(?s)ASCEND_HOME_PATH.*torch_npu"):
            launch()


def test_streams(mock_npu, pair):
    npu = mock_npu.torch.npu
    current, other = npu.current_stream(1), npu.Stream(1)
    for stream in (other, current, id(current), ctypes.c_void_p(id(current)), None):
        add_to[1, stream](*pair)
    assert [launch.stream for launch in mock_npu.launches] == [id(other), *[id(current)] * 4]
    assert (len(other.recorded), current.recorded) == (2, [])
    for stream, error, text in [
        (npu.Stream(0), ValueError, "the stream is on npu:0, the tensors on npu:1"),
        (id(other), ValueError, "pass the torch.npu.Stream itself"),
        ("fast", TypeError, "must be a torch.npu.Stream"),
    ]:
        with pytest.raises(error, match=text):
            add_to[1, stream](*pair)


def test_what_a_device_cannot_take_is_refused_before_a_launch(mock_npu, pair):
    y, x = pair
    tiled, rows = sys.modules["torch_npu"].npu_format_cast(x, 29), x.int()
    for text, launch in [
        ("'x' is in host memory, and others are on npu:1", lambda: add_to[1](y, x.cpu())),
        ("'y' is in host memory", lambda: add_to[1](np.ones(3, np.float32), x)),
        ("'x' is on npu:0 and 'y' on npu:1", lambda: add_to[1](y, x.cpu().to("npu:0"))),
        ("'x' is strided", lambda: add_to[1](y, x[::2])),
        ("'x' has one of the NPU's tiled formats", lambda: add_to[1](y, tiled)),
        ("57 would hang npu:1", lambda: rotate[VECTOR_CORES + 1](rows, rows, rows)),
        ("ub_size must be .* to 253,952", lambda: declare()(x, ub_size=253_984)),
        ("there is no npu:2", lambda: config.set_platform("NPU", device_id=2)),
    ]:
        with pytest.raises(ValueError, match=text):
            launch()
    with asc.profile(), pytest.raises(RuntimeError, match="models launches on the CPU"):
        add_to[1](y, x)
    mock_npu.chip = "Ascend910B4"
    with pytest.raises(asc.ToolchainError, match="npu:1 is an Ascend910B4"):
        add_to[1](y, x)
    assert not mock_npu.launches


@pytest.mark.parametrize("wait", ["SyncAll()", "CrossCoreWaitFlag(1)"])
def test_a_hand_written_wait_for_other_cores_limits_them(mock_npu, pair, tmp_path, wait):
    source = f'#include "kernel_operator.h"\nvoid k(float* x) {{ AscendC::{wait}; }}'
    (tmp_path / "k.asc").write_text(source)
    with pytest.raises(ValueError, match="57 would hang npu:1"):
        asc.load_cpp(tmp_path / "k.asc", "k")[VECTOR_CORES + 1](pair[0])


def test_failures_of_the_build_and_of_the_launch(mock_npu, pair, tmp_path):
    mock_npu.status = 107000
    with pytest.raises(asc.LaunchError, match=r"add_to on 2 cores.* 107000: the mock said no"):
        add_to[2](*pair)
    (tmp_path / "k.asc").write_text("\nvoid k(Unknown* x) {}")
    with pytest.raises(asc.BuildError, match=r"(?s)cannot build 'k' for the NPU.*k\.asc:2"):
        asc.load_cpp(tmp_path / "k.asc", "k")[1](pair[0])


def test_host_arrays_go_to_the_chosen_device_and_back(mock_npu):
    config.set_platform("NPU", device_id=1)
    y, constant = np.float32([1, 2, 3]), np.frombuffer(struct.pack("f", 10), np.float32)
    add_to[1](y, constant)
    assert y.tolist() == [1, 12, 10]
    on_cpu = mock_npu.torch.zeros(3)
    add_to[1](on_cpu, mock_npu.torch.ones(1).to("npu:1"))
    assert on_cpu.tolist() == [0, 1, 1]
    # The device sees the overlap. The mock's model does not, so this launch only records.
    mock_npu.status = 1
    with pytest.raises(asc.LaunchError):
        add_to[1](y, y[1:])
    first, second = mock_npu.launches[-1].values
    assert second - first == 4
    assert {launch.device for launch in mock_npu.launches} == {1}


def test_an_operator_tiles_for_its_device_and_reads_any_format(mock_npu, pair):
    def tiling(y, cores):
        return asc.Launch(Count(count=y.size, factor=cores), blocks=1)

    op, x = declare(tiling=tiling), pair[0]
    assert (op.plan(x).tiling.factor, op.plan(x.cpu()).tiling.factor) == (VECTOR_CORES, 64)
    assert op(sys.modules["torch_npu"].npu_format_cast(x, 29)).cpu().tolist() == [1, 2, 3]
    config.set_platform("NPU")
    np.testing.assert_array_equal(op(np.float32([4, 5])), np.float32([4, 5]), strict=True)
    assert [launch.device for launch in mock_npu.launches] == [1, 0]


def test_asking_for_the_npu_tests_without_one_is_a_failure(pytester, no_cann):
    pytester.makeconftest((Path(__file__).parents[2] / "conftest.py").read_text())
    pytester.makepyfile("import pytest\n@pytest.mark.npu\ndef test_on_device(): assert False")
    pytester.runpytest("--strict-markers").assert_outcomes(skipped=1)
    asked = pytester.runpytest("-m", "npu")
    assert asked.ret != 0 and "ASCEND_HOME_PATH is not set" in asked.stdout.str()
