"""Runs each `*.mlir` here through `ascpy opt`, and matches what it prints with FileCheck.

A file's `// RUN:` line gives the options. `// -----` separates its modules, and one that checks for
`error:` must fail.
"""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from ascpy.cli.opt import opt_command


def modules():
    for path in sorted(Path(__file__).parent.glob("*.mlir")):
        text = path.read_text()
        options = re.search(r"^// RUN: ascpy opt %s (.*)$", text, re.MULTILINE)[1].split()
        for number, module in enumerate(text.split("// -----\n"), 1):
            yield pytest.param(options, module, id=f"{path.stem}-{number}")


@pytest.mark.parametrize(("options", "module"), list(modules()))
def test_module(options, module, tmp_path):
    source, printed = tmp_path / "input.mlir", tmp_path / "output"
    source.write_text(module)
    result = CliRunner().invoke(opt_command, [str(source), *options], catch_exceptions=False)
    assert result.exit_code == ("error:" in module), result.output
    printed.write_text(result.output)
    arguments = parse_argv_options(["filecheck", str(source), "--input-file", str(printed)])
    assert Matcher.from_opts(arguments).run() == 0, result.output
