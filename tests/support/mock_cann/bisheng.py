"""Stands in for bisheng: logs its command line, and builds the source against the CPU model."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ascpy.dialects.target import CoreKind
from ascpy.runtime.build.library import EXACT_FLAGS, Sources
from ascpy.runtime.build.model_build import INCLUDE_FLAGS, built_kernel
from ascpy.runtime.build.toolchain import require_compiler
from ascpy.runtime.cpu.entry import with_export
from ascpy.runtime.faults import BuildError

LAUNCH = re.compile(r"([\w:]+(?:<[^<>]*>)?)<<<(.*?)>>>", re.DOTALL)


def plain(source):
    return LAUNCH.sub(r"MockLaunch<&\1>{&\1, \2}", source.read_text())


def build_library(source, arguments, home):
    headers = {
        str(path.relative_to(root)): path.read_text()
        for root in (source.parent, home / "include")
        for path in root.rglob("*.h")
    }
    folders = [Path(each[2:]) for each in arguments if each.startswith("-I")]
    folders.remove(home / "include")
    macros = [each[2:].replace("=", " ") for each in arguments if each.startswith("-D")]
    text = "".join(f"#define {macro}\n" for macro in macros) + plain(source)
    # The device has a binary for each kind of core. The vector one says where the other is.
    if qualifier := re.search(r"__cube__|__mix__\(1, \d\)", text):
        sources = Sources(with_export(text, LAUNCH.search(source.read_text())[1]), headers, folders)
        with built_kernel(require_compiler(), sources, kind=CoreKind.CUBE) as built:
            note = json.dumps(f"{qualifier[0]}|{built}")
        text += '\nextern "C" __attribute__((visibility("default"))) '
        text += f"const char* MockCube() {{ return {note}; }}"
    with built_kernel(require_compiler(), Sources(text, headers, folders)) as built:
        shutil.copy(built, arguments[arguments.index("-o") + 1])


def compile_or_link(source, arguments):
    """The two steps that CMake takes."""
    command = [*require_compiler().command]
    command += [each for each in arguments if not re.match(r"--(npu|asc|cce)-|.*\.asc$|-O", each)]
    if source:
        command += [*EXACT_FLAGS, "-w", f"-I{source.parent}", *INCLUDE_FLAGS]
        command += ["-include", "machine/prelude.h", "-x", "c++", "-"]
    return subprocess.run(command, input=source and plain(source), text=True).returncode


def main(arguments):
    if arguments == ["--version"]:
        return print("mock bisheng 1.0")
    home = Path(os.environ["ASCEND_HOME_PATH"])
    source = next((Path(each) for each in arguments if each.endswith(".asc")), None)
    if "-M" in arguments:
        return compile_or_link(source, arguments)
    with open(home / "commands.jsonl", "a") as log:
        print(json.dumps(arguments), file=log)
    if source is None or "-c" in arguments:
        return compile_or_link(source, arguments)
    try:
        return build_library(source, arguments, home)
    except BuildError as error:
        return str(error)


sys.exit(main(sys.argv[1:]))
