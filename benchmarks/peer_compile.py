"""Run by pyasc's own Python: `peer_compile.py FILE OUT [WARM_RUNS]` compiles FILE's `kernel`.

It takes pyasc as far as C++, skipping the constructor that looks for CANN. With WARM_RUNS it
prints the median seconds for each further specialisation.
"""

import runpy
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import asc
from asc.runtime.compiler import CompileOptions, CompilePlatform, Compiler
from asc.runtime.jit import CodegenOptions, PlainArgType, PointerArgType, Specialization


def to_cpp(kernel: Any, tile: int) -> str:
    types = {**dict.fromkeys("xyz", PointerArgType(asc.float16)), "n": PlainArgType(asc.int64)}
    specialisation = Specialization(types, {"tile": asc.ConstExpr(tile)})
    module = kernel._run_codegen(specialisation, CodegenOptions())
    compiler = object.__new__(Compiler)
    compiler.options, compiler.platform = CompileOptions(), CompilePlatform.Ascend910B
    compiler.run_passes(module)
    return str(compiler.run_translation(module))


def main(file: str, out: str, warm_runs: str = "0") -> None:
    kernel = runpy.run_path(file)["kernel"]
    Path(out).write_text(to_cpp(kernel, 128))
    times = []
    for run in range(int(warm_runs)):
        start = time.perf_counter()
        to_cpp(kernel, 144 + 16 * run)
        times.append(time.perf_counter() - start)
    if times:
        print(statistics.median(times))


main(*sys.argv[1:])
