"""`ascpy compile --project`."""

import ctypes
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from ascpy.cli.main import main
from support import shipped_kernels
from support.mock_npu import VECTOR_CORES, MockCann
from support.shipped_kernels import LAYOUT, LAYOUT_VALUES

SHIPPED = shipped_kernels.__file__
AXPY = str(Path(__file__).parents[2] / "examples" / "axpy.py")
HEAD = "import ascpy as asc\nfrom support.kernels import gm\nF = asc.GlobalAddress[asc.float32]\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["compile", *arguments, "--project"])


def written(text, name="k.py"):
    Path(name).write_text(HEAD + text, "utf-8")
    return name


def schemas(*arguments):
    result = run(*arguments, "-o", "-")
    assert result.exit_code == 0, result.stderr
    return re.findall(r'"(\w+\(.*\)) -> \(\)"', result.stdout)


def test_snapshot(ascpy_snapshot):
    assert run(SHIPPED).exit_code == 0
    ascpy_snapshot({path.name: path.read_text() for path in Path("generated").iterdir()})


def test_cmake_builds_launchers_that_compute(cann_home, monkeypatch):
    if not shutil.which("cmake"):
        pytest.skip("needs CMake")
    mock = MockCann(cann_home, monkeypatch)
    tuned = written(
        "@asc.jit(opt_level=2, bisheng_options=['-DNOTE=\"a b\"'])\ndef cores(): pass\n"
        "@asc.jit\ndef status(AscpyRead: asc.bfloat16, aclrtGetLastError: F): asc.sync_all()"
    )
    chosen = [f"--kernel={name}" for name in ("echo", "rotate", "cores", "status")]
    assert run(SHIPPED, tuned, *chosen).exit_code == 0
    configure = ["-S", "generated", "-B", "build", f"-DASC_DIR={cann_home}/cmake"]
    subprocess.run(["cmake", *configure, "-DASCPY_TORCH=OFF"], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    tuning, plain = (json.dumps(command) for command in mock.commands[:2])
    assert '"--npu-arch=dav-3510", "-fPIC", "-O3", "-c"' in plain
    assert '"-O3", "-O2", "-DNOTE=\\"a b\\""' in tuning
    assert "-Wl,-Bsymbolic" in mock.commands[-1]
    library = ctypes.CDLL(str(Path("build/libkernels_launch.so").absolute()))

    def on_device(array):
        mock.memory[array.ctypes.data] = 0, array.nbytes, array
        return array.ctypes.data_as(ctypes.c_void_p)

    out = np.zeros(17, np.float32)
    numbers = [0x3400, ctypes.c_int64(-5 << 32), 0x43C0, True, ctypes.c_float(1.5)]
    assert library.launch_echo(1, 77, on_device(out), -128, bytes(LAYOUT), *numbers) == 0
    assert out.tolist() == [*LAYOUT_VALUES, -128, 0.25, -5, 384, 1, 1.5]
    x = np.arange(5 * 64, dtype=np.int32).reshape(5, 64)
    shared, y = np.zeros((2, *x.shape), np.int32)
    rows = [*map(on_device, (x, shared, y))]
    statuses = [library.launch_rotate(cores, None, *rows) for cores in (5, 0, VECTOR_CORES + 1)]
    assert statuses == [0, 0, 100000]
    np.testing.assert_array_equal(y, np.roll(x, -1, axis=0))
    assert [(launch.cores, launch.stream) for launch in mock.launches] == [(1, 77), (5, None)]
    mock.status = 107000
    assert library.launch_cores(1, None) == 107000


@pytest.mark.parametrize(
    ("body", "mutated"),
    [
        ("gm(b).set_value(0, gm(a).get_value(0) + gm(c).get_value(0))", "b"),
        ("gm(a + 8)[4:].set_value(0, 1.0)", "a"),
        ("t = gm(a) if n else gm(c)\n t.set_value(0, gm(b).get_value(0))", "ac"),
        ("t = gm(a)\n if n: t.set_global_buffer(b)\n t.set_value(0, 1.0)", "ab"),
        ("store(second(gm(a), gm(b)), gm(c))", "b"),
        ("gm(a).set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)", ""),
        ("asc.inline('*$0 = 1;', [a])", "abc"),
        ("for t in asc.tiles(n): a[t] = a[t] + b[t]", "a"),
    ],
)
def test_the_schema_marks_what_may_be_written(body, mutated):
    file = written(
        "@asc.jit\ndef second(x, y): return y[1:]\n"
        "@asc.jit\ndef store(x, y): x.set_value(0, y.get_value(0))\n"
        f"@asc.jit\ndef k(a: F, b: F, c: F, n: int):\n {body}"
    )
    (schema,) = schemas(file, "--kernel", "k")
    assert "".join(re.findall(r"Tensor\(\w+!\) (\w)", schema)) == mutated


def test_torch_reads_the_schemas():
    file = written(
        "class T(asc.Struct):\n n: int\n"
        "@asc.jit\ndef 加(new: F, 数: int, cores: int, t: T, t_n: float = 1e999, N: int = -3,"
        " tile: asc.ConstExpr[int] = 8, absent: F = None): gm(new).set_value(0, 1.0)"
    )
    found = schemas(file, SHIPPED, "-D", "absent=None")
    assert found[0] == (
        "u52a0(Tensor(new_!) new, int u6570, int cores, int t_n_2, float t_n, int N=-3, *, "
        "int cores_2)"
    )
    torch = pytest.importorskip("torch")
    parsed = [torch._C.parse_schema(f"{schema} -> ()") for schema in found]
    assert [each.default_value for each in parsed[1].arguments[-3:]] == [True, 1e-06, None]
    assert [each.is_write for each in parsed[3].arguments] == [False, True, True, False]
    assert found[2] == "last_of_each(Tensor[] xs, Tensor(ys!)[] ys, *, int cores)"


def test_an_integer_is_a_floats_default_too():
    file = written("@asc.jit\ndef k(Ellipsis: int = 1, n: int = 2, factor: float = 3): pass")
    assert schemas(file) == ["k(int Ellipsis_2, int n=2, float factor=3.0, *, int cores)"]


def test_what_the_project_no_longer_has_is_removed():
    kept = "class T(asc.Struct):\n n: int\n@asc.jit(debug=True)\ndef a(t: T): pass\n"
    assert run(written(kept + "@asc.jit\ndef 加(): pass")).exit_code == 0
    assert CliRunner().invoke(main, ["compile", AXPY]).exit_code == 0
    Path("generated/加_torch.h").write_text("// Mine now.")
    file = written("@asc.jit\ndef a(): pass")
    before = {path.name for path in Path("generated").iterdir()}
    assert "a_options.cmake is no longer emitted" in run(file, "--check").stdout
    assert run(file).exit_code == run(file, "--check").exit_code == 0
    assert before - {path.name for path in Path("generated").iterdir()} == {
        *("a_tiling.h", "a_options.cmake", "加.cpp", "加_launch.h", "加_launch.asc")
    }


def test_several_files_make_one_library_beside_an_operators_package():
    op = written("from support.operators import declare\nOP = declare()", "op.py")
    call = [AXPY, op, SHIPPED, "-j2", "--project-name", "mine"]
    assert run(*call, "--depfile", "k.d").exit_code == 0
    binding = Path("generated/torch-binding.cpp").read_text()
    assert re.findall(r"TORCH_LIBRARY\(\w+|define_\w+", binding) == [
        *(
            "TORCH_LIBRARY(mine",
            "define_axpy",
            "define_echo",
            "define_last_of_each",
            "define_rotate",
        )
    ]
    assert Path("generated/probe/CMakeLists.txt").is_file()
    rule = re.search(r"generated/CMakeLists.txt.*?:((?:.*\\\n)*.*)", Path("k.d").read_text())[1]
    assert AXPY in rule and "shipped_kernels.py" in rule
    assert run(*call, "--check").exit_code == 0
    stale = run(AXPY, "--project-name", "mine", "--check")
    assert stale.exit_code == 1 and '-    "echo_launch.asc"' in stale.stdout


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--op", "Scale"], "has its own CMake"),
        ([AXPY, "--emit", "ir"], "drop --emit ir"),
        ([AXPY, "--project-name", "a-b"], "cannot be called 'a-b'"),
        ([AXPY, "--project-name", "aten"], "or CMake has the name"),
        ([AXPY, "-o", "."], "would overwrite CMakeLists.txt"),
        (["op.py"], "found no kernel"),
        (["op.py", "twins.py", "--kernel=a", "--kernel=_a"], "_a and a would both define a "),
        (["twins.py", "--kernel=a", "--kernel=launch_a"], "would both define launch_a "),
    ],
)
def test_a_wrong_call_writes_nothing(arguments, text):
    written("from support.operators import declare\nOP = declare()", "op.py")
    written("".join(f"@asc.jit\ndef {n}(): pass\n" for n in ("a", "_a", "launch_a")), "twins.py")
    Path("CMakeLists.txt").write_text("mine")
    result = run(*arguments)
    assert result.exit_code == 2 and text in result.stderr
    assert {path.name for path in Path().glob("[!_]*")} == {"op.py", "twins.py", "CMakeLists.txt"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "T = type('T', (asc.Struct,), {f'f{n}': asc.Field(int) for n in range(64)})\n"
            "@asc.jit\ndef k(t: T): pass",
            "65 arguments",
        ),
        ("\n@asc.jit(bisheng_options=['-DX=$<a>'])\ndef k(): pass", "CMake would not pass on"),
        ("\n@asc.jit\ndef name(): pass", "use of its own for the name name"),
        ("\n@asc.jit\ndef aclInit(): pass", "use of its own for the name aclInit"),
    ],
)
def test_what_cannot_be_shipped_is_refused_at_its_kernel(text, message):
    result = run(written(text))
    assert result.exit_code == 1 and re.search(rf"k.py:[56]:.*{message}", result.stderr)
    assert not Path("generated").exists()


def test_a_product_ships():
    file = written(
        "@asc.jit\ndef square(a: F, out: F, n: int):\n"
        " x = asc.tensor(a, (n, n))\n asc.tensor(out, (n, n))[...] = x @ x + 1"
    )
    assert run(file).exit_code == 0
    assert "__mix__(1, 2)" in Path("generated/square.cpp").read_text()
