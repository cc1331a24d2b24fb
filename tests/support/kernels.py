"""Kernels written as text, and what the compiler says about them."""

import itertools
import linecache
import re
import textwrap
import types

import pytest

import ascpy as asc

_counter = itertools.count()


def define(source, **names):
    """Runs `source` as a module that has `asc`, `reg` and `names`."""
    filename = f"<kernels {next(_counter)}>"
    text = textwrap.dedent(source)
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    module = types.ModuleType("kernels")
    vars(module).update(asc=asc, reg=asc.reg, **names)
    exec(compile(text, filename, "exec"), vars(module))
    return module


def refused(kernel, *args, **keywords):
    """The text of the error, which must be at the line marked `# here` and say how to fix it."""
    with pytest.raises(asc.CompileError) as caught:
        kernel.compile(*args, **keywords)
    text = str(caught.value)
    heading, line, caret, *rest = text.split("\n")
    assert re.match(r".+:\d+:\d+: error: ", heading), text
    assert line.endswith("# here"), text
    assert caret.strip() == "^", text
    assert rest[-1].startswith("fix: "), text
    return text


def gm(address):
    """A GlobalTensor at `address`; for use inside a kernel."""
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor
