"""The Python blocks of each page run, in order, as one script."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy.cli.main import main

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *MANUAL]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "page.py"
    script.write_text("\n\n".join(blocks(page, "python")), "utf-8")
    if re.search(r"^import torch$", script.read_text("utf-8"), re.M):
        pytest.importorskip("torch")
    assert runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_lead_somewhere(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
    assert [(n, a) for n, a in links if a not in anchors(page.parent / n if n else page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_row_of_a_table_has_the_same_cells(page):
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text("utf-8"), re.M):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table


# The page on the IR spells ops in the same way.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.name != "architecture.md"], ids=lambda p: p.name
)
def test_the_names_in_prose_exist(page):
    names = set(re.findall(r"`asc\.([\w.]*\w)", page.read_text("utf-8")))
    found = {n: reduce(lambda at, part: getattr(at, part, None), n.split("."), asc) for n in names}
    assert [name for name, value in found.items() if value is None] == []


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_makefile_builds_once_and_quietly(tmp_path):
    recipe = blocks(ROOT / "docs" / "cli.md", "make")[0]
    command = shlex.quote(str(Path(sys.executable).with_name("ascpy")))
    (tmp_path / "Makefile").write_text(recipe.replace("\tascpy", f"\t{command}"))
    (tmp_path / "kernels").mkdir()
    shutil.copy(ROOT / "examples" / "vadd.py", tmp_path / "kernels")
    first, second = (
        subprocess.run(["make"], cwd=tmp_path, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert (tmp_path / "generated" / "vadd.cpp").exists()
    assert "compile" not in second.stdout
    assert "stamp.d.cpp" not in first.stdout + second.stdout


def test_the_tutorials_operators_are_those_of_the_example():
    example = (ROOT / "examples" / "operators" / "rms_norm.py").read_text("utf-8")
    tutorial = "".join(blocks(ROOT / "docs" / "tutorial.md", "python"))
    shown = re.findall(r"^@asc\.op.*?^    return [^\n]*", tutorial, re.M | re.S)
    assert [function in example for function in shown] == [True, True]


def test_the_hand_written_operator_ships(tmp_path):
    source = tmp_path / "scaled_head.py"
    source.write_text("\n\n".join(blocks(ROOT / "docs" / "operators_by_hand.md", "python")[:5]))
    assert CliRunner().invoke(main, ["compile", str(source), "-o", str(tmp_path)]).exit_code == 0
    assert (tmp_path / "scaled_head" / "op_host" / "scaled_head_def.cpp").exists()


def test_the_api_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    is_current = generator["page"]() == generator["PAGE"].read_text("utf-8")
    assert is_current, "run python docs/make_api.py"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_readme_shows_real_output(monkeypatch):
    monkeypatch.chdir(ROOT)
    command = re.search(r"ascpy (compile .+ -o -)", PAGES[0].read_text("utf-8"))[1]
    printed = CliRunner().invoke(main, shlex.split(command)).stdout
    assert blocks(PAGES[0], "cpp")[0] in printed
    assert blocks(PAGES[0], "python")[0] in (ROOT / shlex.split(command)[1]).read_text()
