from pathlib import Path

from support.trees import compile_, write

EXAMPLE = Path(__file__).parents[2] / "examples/scale.py"


def test_compiling_never_imports_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    everything = "import ascpy\nfrom ascpy.ops import *\ndir(ascpy)\n"
    write({"k.py": everything + EXAMPLE.read_text(), "lib/torch.py": "import os\nos._exit(9)\n"})
    assert compile_("k.py", PYTHONPATH="lib").returncode == 0
    assert compile_("--op", "TileWithAxis", PYTHONPATH="lib").returncode == 0
