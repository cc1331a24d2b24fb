import contextlib
import multiprocessing
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascpy.cli.main import main
from ascpy.driver import workers
from ascpy.output import write_files
from support.trees import ASCPY, compile_, kernel, write

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def here(*args):
    return CliRunner().invoke(main, ["compile", *args], catch_exceptions=False)


def test_any_number_of_jobs_gives_the_same_bytes():
    noisy = "import os, warnings, shared\nprint('one', end='')\nos.write(1, b' two\\n')\n"
    files = {f"k{n}.py": kernel(f"k{n}", f"{noisy}warnings.warn('w{n}')") for n in range(4)}
    # The first file ends last.
    files["k0.py"] += "import time\ntime.sleep(0.3)\n"
    write(files | {"lib/shared.py": "print('shared')\n"})
    names = [*files, *(str(EXAMPLES / name) for name in ("masked_fill.py", "axpy.py", "scale.py"))]
    serial, parallel = (compile_(*names, "-o-", "-j", jobs, PYTHONPATH="lib") for jobs in "13")
    assert serial.returncode == parallel.returncode == 0
    assert (serial.stdout, serial.stderr) == (parallel.stdout, parallel.stderr)
    assert serial.stderr == "".join(
        f"shared\none two\nk{n}.py:5: warning: w{n}\n" for n in range(4)
    )
    assert here(names[-2], "-o-").stdout in parallel.stdout


BAD = {
    "syntax.py": ("x = (\n", "never closed"),
    "raises.py": ("1 / 0\n", "ZeroDivisionError"),
    "exits.py": ("raise SystemExit(0)\n", "SystemExit"),
    "cancels.py": ("raise GeneratorExit\n", "GeneratorExit"),
    "leaves.py": ("import os\nos._exit(0)\n", "exited with status 0"),
    "killed.py": ("import os\nos.kill(os.getpid(), 9)\n", "died of signal 9"),
    "late.py": (kernel("late", "import sys", "sys.exit()"), "sys.exit()"),
    "flag.py": (kernel("flag").replace("flag()", "flag(x: asc.GlobalAddress)"), "--dtype x=T"),
    "missing.py": (None, "does not exist"),
    "folder": (None, "is a folder"),
    "twin.py": (kernel("good"), "a kernel of good.py also writes good.cpp"),
    "empty.py": ("", "defines no kernel"),
}


def test_no_bad_file_hides_another():
    write({name: text for name, (text, _) in BAD.items() if text is not None})
    write({"good.py": kernel("good"), "folder/k.py": ""})
    serial, parallel = (compile_("good.py", *BAD, "-j", jobs, "--depfile", "d") for jobs in "13")
    assert serial.returncode == parallel.returncode == 2
    assert serial.stderr == parallel.stderr
    errors = re.findall(r"^([\w.]+)[:\d]*: error: (.*)", parallel.stderr, re.M)
    assert [name for name, _ in errors] == list(BAD)
    assert [name for name, message in errors if BAD[name][1] not in message] == []
    assert "Traceback" not in parallel.stderr
    assert not Path("generated").exists() and not Path("d").exists()


def test_a_crash_is_a_compile_error_and_keeps_what_was_printed():
    write({"a.py": kernel("a"), "b.py": "import os\nprint('last words')\nos._exit(3)\n"})
    result = here("a.py", "b.py")
    assert result.exit_code == 1
    assert result.stderr.startswith("last words\nb.py: error: ")


def test_a_shared_fault_is_told_once():
    write({f"{name}.py": kernel(name, "import sizes") for name in "ab"} | {"sizes.py": "1 / 0\n"})
    assert here("a.py", "b.py", "-j2").stderr.count("error:") == 1


def test_flags_need_to_suit_only_one_file():
    write({"a.py": kernel("a"), "b.py": kernel("b", "", "n").replace("b()", "b(n: int)")})
    assert here("a.py", "b.py", "./b.py", "-j0", "-D", "n=5", "--kernel", "b").exit_code == 0
    assert os.listdir("generated") == ["b.cpp"]
    assert "no kernel has that parameter" in here("a.py", "b.py", "-j2", "-D", "m=5").stderr


def test_a_pattern_may_name_the_plain_modules_too():
    write({"p/__init__.py": "", "p/a.py": kernel("a", "from . import n"), "p/n.py": ""})
    assert here("p/__init__.py", "p/a.py", "p/n.py").stdout == "wrote generated/a.cpp\n"


def test_a_file_leaves_nothing_behind_for_the_next():
    imports = "import os, sys, colorsys\nfrom common import sizes\n"
    value = "sizes.N, os.environ.get('LEFT'), hasattr(colorsys, 'OWN')"
    litter = "os.environ['LEFT'] = '1'\nos.chdir('a')\nsys.stdout.close()\n"
    write(
        {
            "a/k.py": kernel("a", imports + litter, value),
            "a/common/sizes.py": "N = 2\n",
            "b/k.py": kernel("b", imports + "print('heard')", value),
            "b/common/sizes.py": "N = 3\n",
            "b/colorsys.py": "OWN = 1\n",
        }
    )
    assert compile_("a/k.py", "b/k.py").stderr == "heard\n"
    assert '"2 1 False' in Path("generated/a.cpp").read_text()
    assert '"3 None True' in Path("generated/b.cpp").read_text()


def test_a_file_leaves_nothing_in_a_library_for_the_next():
    head = "import numpy\nSEEN = hasattr(numpy, 'mark')\nnumpy.mark = 1"
    write({f"{name}.py": kernel(name, head, "SEEN") for name in "abc"})
    assert compile_("a.py", "b.py", "c.py", "-o-").stdout.count('"False') == 3


def test_one_file_that_leaves_the_folder_is_written_where_the_command_began():
    write({"a/k.py": kernel("k", "import os\nos.chdir('a')")})
    assert compile_("a/k.py").returncode == 0
    assert os.listdir("generated") == ["k.cpp"]


def test_workers_need_no_fork(monkeypatch):
    monkeypatch.setattr(workers, "_PROCESSES", multiprocessing.get_context("spawn"))
    write({"a.py": kernel("a", "print('hello')")})
    result = here("a.py", "--dtype", "float16")
    assert (result.stderr, result.stdout) == ("hello\n", "wrote generated/a.cpp\n")


def on_a_terminal(*args, term="xterm"):
    ours, theirs = pty.openpty()
    command, environment = [*ASCPY, "compile", *args], os.environ | {"TERM": term}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_a_bar_below_the_messages():
    write({"a.py": kernel("a", "print('hello')"), "b.py": kernel("b")})
    shown = on_a_terminal("a.py", "b.py", "-j2")
    assert re.findall(r"files +\[#*-*\] +(\d)/2", shown) == ["0", "1", "2"]
    lines = [re.sub(r".*\r|\x1b\[(K|\?25[hl])", "", line) for line in shown.split("\r\n")]
    assert re.fullmatch(r"files +\[#+\] +2/2 *", lines.pop(1))
    assert lines == ["hello", "wrote generated/a.cpp", "wrote generated/b.cpp", ""]
    assert on_a_terminal("a.py", "b.py", term="dumb") == "hello\r\n"


@pytest.mark.parametrize(
    ("send", "number", "status", "said"),
    [(os.killpg, signal.SIGINT, -2, "Aborted!"), (os.kill, signal.SIGTERM, 143, "")],
)
def test_an_interrupt_leaves_no_worker_and_no_file(send, number, status, said):
    waits = "import os, time\nopen(f'{os.getpid()}.pid', 'w').close()\ntime.sleep(60)\n"
    write({"a.py": kernel("a"), "b.py": waits, "c.py": waits})
    process = subprocess.Popen(
        [*ASCPY, "compile", "a.py", "b.py", "c.py", "-j2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(pids := list(Path().glob("*.pid"))) < 2:
        assert process.poll() is None
        time.sleep(0.02)
    send(process.pid, number)
    assert process.communicate(timeout=30)[1].strip() == said
    assert process.returncode == status
    assert not Path("generated").exists()
    for worker in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(worker.stem), 0)


@pytest.mark.parametrize(("step", "left"), [("write_bytes", "old"), ("replace", "new")])
def test_an_interrupted_write_leaves_all_old_or_all_new(step, left, monkeypatch):
    write(dict.fromkeys("abc", "old"))
    real, calls = getattr(Path, step), []

    def interrupted(path, argument):
        real(path, argument)
        calls.append(path)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(Path(), dict.fromkeys("abc", "new"))
    assert {path.name: path.read_text() for path in Path().iterdir()} == dict.fromkeys("abc", left)


def test_one_file_loads_nothing_that_only_trees_need():
    write({"a.py": kernel("a")})
    imports = compile_("a.py", "-j2", PYTHONVERBOSE="1").stderr
    assert "ascpy.driver.loading" in imports
    assert not re.findall(r"import '(multiprocessing|signal|.*\.(?:workers|depfile))'", imports)
