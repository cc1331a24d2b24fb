import subprocess
import sys
from pathlib import Path

import pytest

from support.trees import compile_, write

EXAMPLE = Path(__file__).parents[2] / "examples/scale.py"


def test_compiling_never_imports_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    everything = "import ascpy\nfrom ascpy.ops import *\ndir(ascpy)\n"
    write({"k.py": everything + EXAMPLE.read_text(), "lib/torch.py": "import os\nos._exit(9)\n"})
    assert compile_("k.py", PYTHONPATH="lib").returncode == 0
    assert compile_("--op", "TileWithAxis", PYTHONPATH="lib").returncode == 0


@pytest.mark.parametrize(
    "program",
    ["import torch; from ascpy import ops", "from ascpy import ops; import torch; ops.scale"],
)
def test_a_program_with_torch_finds_the_operators(program):
    pytest.importorskip("torch")
    check = "import sys; torch.ops.ascpy.cast.default; assert 'sympy' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{program}; {check}"], check=True)
