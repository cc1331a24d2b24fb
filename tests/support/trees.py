"""Trees of kernel files, and the real `ascpy` command to run on them."""

import os
import subprocess
import sys
from pathlib import Path

ASCPY = [sys.executable, "-m", "ascpy"]


def kernel(name, head="", value="1"):
    return f"import ascpy as asc\n{head}\n@asc.jit\ndef {name}():\n    print({value})\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def compile_(*args, **environment):
    return subprocess.run(
        [*ASCPY, "compile", *args], env=os.environ | environment, capture_output=True, text=True
    )
