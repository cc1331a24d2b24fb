"""Compile time and memory beside pyasc 1.1.1, on the same kernels, in one run.

python benchmarks/compile_speed.py [--peer PYTHON] [--runs N]

Without --peer, pyasc is installed from PyPI into a temporary venv.
"""

import argparse
import compileall
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

import ascpy

HEAD = """
@asc.jit
def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int,
           tile: asc.ConstExpr[int]):
    x_gm = asc.GlobalTensor()
    y_gm = asc.GlobalTensor()
    z_gm = asc.GlobalTensor()
    start = asc.get_block_idx() * n
    x_gm.set_global_buffer(x + start)
    y_gm.set_global_buffer(y + start)
    z_gm.set_global_buffer(z + start)
    pipe = asc.TPipe()
    x_queue = asc.TQue(asc.TPosition.VECIN, 2)
    y_queue = asc.TQue(asc.TPosition.VECIN, 2)
    z_queue = asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(x_queue, 2, tile * x.dtype.sizeof())
    pipe.init_buffer(y_queue, 2, tile * x.dtype.sizeof())
    pipe.init_buffer(z_queue, 2, tile * x.dtype.sizeof())
    for i in range(n // tile):
        x_in = x_queue.alloc_tensor(x.dtype)
        y_in = y_queue.alloc_tensor(x.dtype)
        asc.data_copy(x_in, x_gm[i * tile:], tile)
        asc.data_copy(y_in, y_gm[i * tile:], tile)
        x_queue.enque(x_in)
        y_queue.enque(y_in)
        x_local = x_queue.deque(x.dtype)
        y_local = y_queue.deque(x.dtype)
        z_local = z_queue.alloc_tensor(x.dtype)
"""
TAIL = """\
        z_queue.enque(z_local)
        x_queue.free_tensor(x_local)
        y_queue.free_tensor(y_local)
        z_out = z_queue.deque(x.dtype)
        asc.data_copy(z_gm[i * tile:], z_out, tile)
        z_queue.free_tensor(z_out)
"""
ADD = "asc.add(z_local, x_local, y_local, tile)"
WARM_RUNS = 50


def written_out(calls: int) -> str:
    return f"        {ADD}\n" * calls


def unrolled(calls: int) -> str:
    return f"        for _ in asc.static_range({calls}):\n            {ADD}\n"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def cost_of(command: list[str | Path]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, folder: Path, peer: Path, runs: int) -> None:
        self.folder, self.runs = folder, runs
        self.ours, self.theirs = folder / "ours.py", folder / "theirs.py"
        driver = Path(__file__).with_name("peer_compile.py")
        self.peer: list[str | Path] = [peer, driver, self.theirs, folder / "peer.cpp"]

    def write(self, middle: str) -> None:
        self.ours.write_text(f"import ascpy as asc\n{HEAD}{middle}{TAIL}")
        self.theirs.write_text(f"import asc\n{HEAD}{middle}{TAIL}")

    def whole_process(self, middle: str) -> tuple[Cost, Cost]:
        """Medians of alternating runs, so that a busy moment slows both sides alike."""
        self.write(middle)
        command: list[str | Path] = [Path(sys.executable).with_name("ascpy"), "compile", self.ours]
        command += ["--dtype", "float16", "-D", "tile=128", "-o", self.folder]
        pairs = [(cost_of(command), cost_of(self.peer)) for _ in range(self.runs + 1)][1:]
        ours, theirs = (
            Cost(*map(statistics.median, zip(*side, strict=True)))
            for side in zip(*pairs, strict=True)
        )
        return ours, theirs

    def warm(self) -> tuple[float, float]:
        self.write(written_out(1))
        kernel, ours, theirs = runpy.run_path(str(self.ours))["kernel"], [], []
        for turn in range(self.runs):
            for run in range(WARM_RUNS):
                start = time.perf_counter()
                tile = 128 + 16 * (turn * WARM_RUNS + run) % 16384
                assert kernel.compile(*[ascpy.float16] * 3, 0, tile).source
                ours.append(time.perf_counter() - start)
            theirs.append(float(subprocess.check_output([*self.peer, str(WARM_RUNS)])))
        return statistics.median(ours), statistics.median(theirs)

    def first_launch(self) -> float:
        """The model is built by a first kernel; each later tile size is a new kernel."""
        import numpy as np  # noqa: PLC0415 - the children would inherit its memory as their peak.

        self.write(written_out(1))
        os.environ["ASCPY_CACHE_DIR"] = str(self.folder / "cache")
        kernel, times = runpy.run_path(str(self.ours))["kernel"], []
        for run in range(self.runs + 1):
            tile = 128 + 16 * run
            x, z = np.ones(tile, np.float16), np.zeros(tile, np.float16)
            start = time.perf_counter()
            kernel[1](x, x, z, tile, tile)
            times.append(time.perf_counter() - start)
            assert (z == 2).all()
        return statistics.median(times[1:])


def row(work: str, ours: float, theirs: float, unit: str, target: float) -> None:
    verdict = "" if ours <= target * theirs else " MISSED"
    figures = f"{ours:,.1f} {unit} | {theirs:,.1f} {unit} | {ours / theirs:.2f}"
    print(f"| {work} | {figures} | ≤ {target:.2f}{verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a Python that has pyasc 1.1.1")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    for folder in Path(ascpy.__file__).parent.iterdir():
        compileall.compile_dir(folder, quiet=2)
    with tempfile.TemporaryDirectory() as temporary:
        peer = options.peer or Path(temporary, "peer/bin/python")
        if options.peer is None:
            venv.create(Path(temporary, "peer"), with_pip=True)
            subprocess.run([peer, "-m", "pip", "install", "-q", "pyasc==1.1.1"], check=True)
        bench = Bench(Path(temporary), peer, options.runs)
        print("| Work | ascpy | pyasc | Ratio | Target |\n|---|---|---|---|---|")
        # The children come first: one inherits this process's peak memory as its own.
        ours, theirs = bench.whole_process(written_out(1))
        row("Vector add, cold process", 1e3 * ours.seconds, 1e3 * theirs.seconds, "ms", 1)
        row("The same, peak memory", ours.mebibytes, theirs.mebibytes, "MiB", 1)
        for style in (written_out, unrolled):
            for calls in (1_000, 10_000):
                ours, theirs = bench.whole_process(style(calls))
                work = f"{calls:,} calls, {style.__name__.replace('_', ' ')}"
                row(work, 1e3 * ours.seconds, 1e3 * theirs.seconds, "ms", 1.25)
        row("Vector add, warm", *(1e3 * seconds for seconds in bench.warm()), "ms", 1)
        seconds = bench.first_launch()
        verdict = "" if seconds <= 2 else " MISSED"
        print(f"| First CPU launch of a new kernel | {seconds:.2f} s | cannot | | ≤ 2 s{verdict} |")


if __name__ == "__main__":
    main()
