"""Compile time of a tree of kernels: a process for each file, beside one command with `-j`.

python benchmarks/compile_tree.py [--files N] [--runs N]
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from compile_speed import cost_of

EXAMPLES = Path(__file__).parents[1] / "examples"
# Queues, automatic sync, tiles and registers.
STYLES = ("vadd", "scale", "axpy")
FILES_IN_A_FOLDER = 20
SAMPLED_ALONE = 2 * len(STYLES)


def write_tree(root: Path, count: int) -> list[Path]:
    paths = []
    for number in range(count):
        style = STYLES[number % len(STYLES)]
        source = (EXAMPLES / f"{style}.py").read_text("utf-8")
        folder = root / f"group{number // FILES_IN_A_FOLDER}"
        folder.mkdir(exist_ok=True)
        (folder / "sizes.py").write_text(f"GROUP = {number // FILES_IN_A_FOLDER}\n")
        paths.append(folder / f"{style}_{number}.py")
        renamed = re.sub(rf"\bdef {style}\(", f"def {paths[-1].stem}(", source)
        paths[-1].write_text(f"{renamed}\nimport sizes\n", "utf-8")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        paths, output = write_tree(Path(temporary), options.files), Path(temporary, "generated")
        command: list[str | Path] = [Path(sys.executable).with_name("ascpy"), "compile"]
        command += ["-o", output, "--depfile", Path(temporary, "kernels.d")]
        sample = paths[:SAMPLED_ALONE]
        alone = statistics.mean(cost_of([*command, path]).seconds for path in sample)
        costs = {jobs: [] for jobs in sorted({1, 2, os.cpu_count() or 1})}
        trees = set()
        for _ in range(options.runs):
            for jobs, runs in costs.items():
                shutil.rmtree(output)
                runs.append(cost_of([*command, *paths, "-j", str(jobs)]))
                trees.add(tuple(path.read_bytes() for path in sorted(output.iterdir())))
        if len(trees) != 1:
            raise SystemExit("the output differs between runs")
    print(f"| {len(paths)} files | Time | A file | Largest process |\n|---|---|---|---|")
    way = f"A process for each, projected from {len(sample)}"
    print(f"| {way} | {alone * len(paths):.1f} s | {1e3 * alone:.0f} ms | |")
    for jobs, runs in costs.items():
        seconds, mebibytes = map(statistics.median, zip(*runs, strict=True))
        each = 1e3 * seconds / len(paths)
        print(f"| `-j {jobs}` | {seconds:.1f} s | {each:.0f} ms | {mebibytes:.0f} MiB |")


if __name__ == "__main__":
    main()
