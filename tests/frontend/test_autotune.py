"""`@asc.autotune`: what it picks, what it keeps, and what the command makes of that."""

import runpy

import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy import runtime
from ascpy.cli.main import main
from ascpy.frontend import autotune, tuning_cache

SOURCE = """\
import ascpy as asc

@asc.autotune(configs=[{"size": 64}, {"size": 4096}, {"size": 2**20}], key=["n"])
@asc.jit
def double(x: asc.GlobalAddress, n: int, size: asc.ConstExpr[int]):
    local, array = asc.LocalTensorAuto(x.dtype, size), asc.GlobalTensor(x)
    for start in range(0, n, size):
        asc.data_copy(local, array[start:], size)
        asc.muls(local, local, 2, size)
        asc.data_copy(array[start:], local, size)
"""


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    folder = tuning_cache.private_folder("cpu").with_name(f"tuning-{tmp_path.name}")
    folder.mkdir(exist_ok=True)
    monkeypatch.setattr(tuning_cache, "private_folder", lambda name: folder)
    yield folder
    for path in folder.iterdir():
        path.unlink()
    folder.rmdir()


@pytest.fixture
def load(tmp_path):
    def loaded(source=SOURCE):
        (tmp_path / "kernel.py").write_text(source)
        return runpy.run_path(str(tmp_path / "kernel.py"))["double"]

    return loaded


@pytest.fixture
def trials(monkeypatch):
    made, timed = [], runtime.trial_time_us
    monkeypatch.setattr(runtime, "trial_time_us", lambda *a: made.append(a) or timed(*a))
    return made


def launch(kernel, n=8192):
    x = np.arange(8192, dtype=np.float32)
    kernel[1](x, n)
    return x


def test_it_takes_the_least_modelled_time_and_runs_once(load):
    kernel = load()
    assert kernel.best_config is None
    with asc.profile() as profile:
        np.testing.assert_array_equal(launch(kernel), 2 * np.arange(8192))
    small, large, huge = kernel.trials
    assert kernel.best_config == {"size": 4096}
    assert small.time_us > large.time_us == profile.time_us
    assert huge.time_us is None
    assert "UB" in huge.reason


def test_a_choice_is_kept_by_source_and_key(load, trials):
    launch(load())
    launch(kernel := load())
    assert (len(trials), kernel.best_config, len(kernel.trials)) == (3, {"size": 4096}, 3)
    launch(kernel, 4096)
    assert len(trials) == 6
    launch(load(SOURCE.replace("local, 2,", "local, 3,")))
    assert len(trials) == 9


@pytest.mark.parametrize("text", ["", "[]", '{"best": 7}', "\0\xff"])
def test_a_damaged_choice_is_made_again(load, stored, trials, text):
    launch(load())
    (path,) = stored.iterdir()
    path.write_text(text)
    launch(kernel := load())
    assert (len(trials), kernel.best_config) == (6, {"size": 4096})


def test_no_config_compiles(load):
    kernel = load(SOURCE.replace('{"size": 64}, {"size": 4096}', '{"size": 7}'))
    with pytest.raises(asc.CompileError, match=r"(?s)no config of double.*'size': 7.*1048576"):
        launch(kernel)


def test_a_long_search_shows_progress(load, monkeypatch, capsys):
    monkeypatch.setattr(autotune, "_QUIET_SECONDS", 0)
    launch(load())
    assert "tuning double [3/3] {'size': 1048576}: does not compile" in capsys.readouterr().err


def test_a_trial_leaves_what_a_kernel_stores_by_hand():
    @asc.autotune(configs=[{"step": 1}, {"step": 1, "unused": 2}])
    @asc.jit
    def count(x: asc.GlobalAddress, step: asc.ConstExpr[int], unused: asc.ConstExpr[int] = 0):
        array = asc.GlobalTensor(x)
        array.set_value(0, array.get_value(0) + step)

    count[1](x := np.zeros(16, np.int32))
    assert x[0] == 1


def test_a_config_may_choose_the_cores():
    @asc.autotune(configs=[{"cores": 1}, {"cores": 32}], key=["x"])
    @asc.jit
    def negate(x: asc.Tensor, cores: asc.ConstExpr[int]):
        x[:] = -x

    x = np.ones(2**20, np.float32)
    negate[lambda config: config["cores"]](x)
    assert negate.best_config == {"cores": 32}
    assert (x == -1).all()


@pytest.mark.parametrize(
    ("old", "new", "error", "reason"),
    [
        ('"size": 64', '"n": 64', ValueError, "'n' is no asc.ConstExpr parameter of double"),
        ('key=["n"]', 'key=["m"]', ValueError, "no parameter 'm'"),
        ('key=["n"]', 'key="n"', TypeError, "key must be a list"),
        ('{"size": 64}', "{}", ValueError, "must set size"),
        ("@asc.jit\n", "", TypeError, "directly above @asc.jit"),
    ],
)
def test_a_bad_declaration(load, old, new, error, reason):
    with pytest.raises(error, match=reason):
        load(SOURCE.replace(old, new))


def test_a_launch_cannot_give_what_is_tuned(load):
    with pytest.raises(TypeError, match="double tunes size"):
        load()[1](np.zeros(64, np.float32), 64, size=64)


def test_the_command_takes_a_stored_choice(load, tmp_path):
    def compiled(*flags):
        command = ["compile", str(tmp_path / "kernel.py"), "--dtype", "float32", "-o", tmp_path]
        result = CliRunner().invoke(main, [*map(str, command), *flags])
        return (tmp_path / "double.cpp").read_text() if result.exit_code == 0 else result.output

    kernel = load(SOURCE.replace("range(0, n, size)", "range(0, max(n, size), size)"))
    assert "launch it once" in compiled()
    launch(kernel)
    assert "start += 4096" in compiled()
    launch(kernel, 64)
    assert "pick one with --tuned" in compiled()
    assert "start += 64" in compiled("--tuned", "n=64")
    assert "start += 128" in compiled("-D", "size=128")
    assert "no stored choice" in compiled("--tuned", "n=1")


def test_on_an_npu_it_measures_copies(load, mock_npu):
    kernel, x = load(), mock_npu.torch.arange(8192.0).to("npu")
    kernel[1](x, 8192)
    assert x.cpu().tolist() == [*range(0, 16384, 2)]
    assert [trial.time_us for trial in kernel.trials] == [10, 10, None]
    assert [launch.values[0] for launch in mock_npu.launches].count(x.data_ptr()) == 1
    assert [choice.device for choice, _ in kernel.stored()] == [mock_npu.chip]
