"""Fixtures for kernels' tests: `ascpy_snapshot` of emitted code, and `ascpy_timing` on an NPU."""

import hashlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import pytest

from ascpy import runtime
from ascpy.diagnostics import listing
from ascpy.output import differences, is_generated, write_files

_MAX_NAME = 100
_TIMING = "ascpy_timing"


class _AsWritten:
    """pytest rewrites the asserts of any package that has a plug-in. In ascpy's operators they are
    refusals, whose text users read, so this finds ascpy's modules before pytest does."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("ascpy.") else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := _AsWritten())
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ascpy").addoption(
        "--ascpy-update", action="store_true", help="rewrite the snapshots of emitted code"
    )
    parser.addini(
        "ascpy_snapshot_dir", "folder of ascpy's snapshots; by default `snapshots` beside each test"
    )


def _folder_name(name: str) -> str:
    """A test's name as a folder; a digest tells apart those that had to be changed."""
    simple = re.sub(r"\[([\w.-]*)\]$", r"-\1", name)
    safe = re.sub(r"[^\w.-]", "_", simple)[:_MAX_NAME]
    return safe if safe == simple else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@pytest.fixture
def ascpy_snapshot(request: pytest.FixtureRequest) -> Callable[[Any], None]:
    """Compares a compiled kernel's files, or a mapping from names to text, with the stored ones."""
    config, calls = request.config, 0
    configured = config.getini("ascpy_snapshot_dir")
    root: Path = config.rootpath / configured if configured else request.path.parent / "snapshots"
    test = _folder_name(request.node.nodeid.partition("::")[2].replace("::", "."))

    def compare(compiled: Any) -> None:
        __tracebackhide__ = True
        nonlocal calls
        calls += 1
        folder = root / request.path.stem / (test if calls == 1 else f"{test}.{calls}")
        files: Mapping[str, str] = getattr(compiled, "files", compiled)
        stored = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
        stale = [path for path in stored if path.relative_to(folder).as_posix() not in files]
        if config.getoption("ascpy_update"):
            # A snapshot may be any text, so only a file that the test does not name is in doubt.
            if foreign := [p for p in stale if p.stat().st_size and not is_generated(p)]:
                pytest.fail(
                    f"this would remove {listing(foreign, 'and')}, which may not be a snapshot; "
                    "move or delete that yourself",
                    pytrace=False,
                )
            write_files(folder, files, stale)
            return
        report = differences(folder, files) + "".join(f"{p} is no longer emitted\n" for p in stale)
        if report:
            pytest.fail(
                f"the emitted code differs from its snapshot\n{report}"
                "To accept it, run pytest with --ascpy-update.",
                pytrace=False,
            )

    return compare


@pytest.fixture
def ascpy_timing(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`ascpy_timing(launch, *arrays)` times `launch(*arrays)` on the model and on the NPU."""

    def record(launch: Callable[..., object], *arrays: object) -> None:
        times = tuple(runtime.time_both_ways(launch, *arrays))
        # As a property of the test, it also comes back from a worker of pytest-xdist.
        request.node.user_properties.append((_TIMING, times))

    return record


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = (each for kind in ("passed", "failed") for each in terminalreporter.getreports(kind))
    rows = [
        (report.nodeid.partition("::")[2], *times)
        for report in reports
        for name, times in report.user_properties
        if name == _TIMING
    ]
    if not rows:
        return
    terminalreporter.section(f"modelled and measured time on {rows[0][1]}")
    width = max(len(row[0]) for row in rows)
    titles = f"{'modelled us':>13}{'measured us':>13}{'error':>8}  range over assumed costs"
    terminalreporter.line(" " * width + titles)
    for test, _, modelled, least, most, measured in rows:
        error = f"{modelled / measured - 1:+.0%}" if measured else "none"
        terminalreporter.line(
            f"{test:<{width}}{modelled:>13,.2f}{measured:>13,.2f}{error:>8}  "
            f"{least:,.2f} to {most:,.2f}"
        )
