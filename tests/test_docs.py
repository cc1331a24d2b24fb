"""The Python blocks of each page run, in order, as one script."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascpy.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_api_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    is_current = generator["page"]() == generator["PAGE"].read_text("utf-8")
    assert is_current, "run python docs/make_api.py"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_readme_shows_real_output(monkeypatch):
    monkeypatch.chdir(ROOT)
    command = re.search(r"ascpy (compile \S+ -o -)", PAGES[0].read_text("utf-8"))[1]
    printed = CliRunner().invoke(main, shlex.split(command)).stdout
    assert blocks(PAGES[0], "cpp")[0] in printed
    assert blocks(PAGES[0], "python")[0] in (ROOT / shlex.split(command)[1]).read_text()
