"""Many small C++ kernels in one file, so that they share one build.

A file's entry `run` chooses a case by the line of its `CASE(name)`. In a case that can go wrong, a
comment `// kind: text` marks the line at fault, and `wrong` chooses it or its correct twin. For a
line outside the case, `// kind at label: text` refers to the line that ends in `// at label`.
"""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from ascpy import load_cpp
from ascpy.runtime.faults import FAULT_KINDS

_CASE = re.compile(r"CASE\((\w+)(?:, (\d+))?\)")
_FAULT = re.compile(rf"// ({'|'.join(FAULT_KINDS)})(?: at (\w+))?: (.*)")
_LABEL = re.compile(r"// at (\w+)$")


@dataclass
class Case:
    path: Path
    name: str
    line: int
    cores: int
    kind: str = ""
    text: str = ""
    fault_line: int = 0

    def run(self, x, z, wrong=False):
        _kernel(self.path)[self.cores](x, z, self.line, wrong)


def read_cases(path):
    """The cases of `path`, by name."""
    cases, labels = {}, {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if label := _LABEL.search(line):
            labels[label[1]] = number
        if start := _CASE.search(line):
            case = cases[start[1]] = Case(path, start[1], number, int(start[2] or 1))
        if fault := _FAULT.search(line):
            case.kind, case.text = fault[1], fault[3]
            case.fault_line = labels[fault[2]] if fault[2] else number
    return cases


@functools.cache
def _kernel(path):
    return load_cpp(path, "run")
