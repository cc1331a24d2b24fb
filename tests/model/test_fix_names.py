"""Each name that a fault's fix gives to a Python kernel is one that the language has."""

import re

from ascpy.runtime.build.model_build import MODEL_DIR
from ascpy.runtime.cpu.findings import Finding


def words(pattern, folder, glob):
    return {word for path in folder.rglob(glob) for word in re.findall(pattern, path.read_text())}


def test_each_name_in_a_fix_is_in_the_language():
    lines = words(r'(?m)^(?! *//).*?".*`\w+`.*', MODEL_DIR, "*.cpp")
    fix = " ".join(re.findall(r"`\w+`", " ".join(lines)))
    spelled = str(Finding("race", True, 0, "kernel.py", 0, f"\n{fix}")).partition("fix: ")[2]
    assert "ib_set" in spelled
    assert set(spelled.split()) <= words(r"\w+", MODEL_DIR.parent / "language", "*.py")
