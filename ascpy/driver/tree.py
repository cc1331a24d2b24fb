"""Joins the outcomes of a command's files into one."""

import os
from collections.abc import Iterable
from pathlib import Path

from ascpy.diagnostics import CompileError, Position, listing
from ascpy.driver.flags import FlagError
from ascpy.driver.outcomes import FileOutcome, Outcome, Request


def distinct(paths: Iterable[Path]) -> list[Path]:
    return list({os.path.realpath(path): path for path in paths}.values())


class Tree(Outcome):
    """Only the order of the files matters, not where each was compiled."""

    def __init__(self, request: Request) -> None:
        request.passes()
        super().__init__(request.strict)
        self.request = request
        self.parts: list[FileOutcome] = []
        self._said: set[str] = set()

    def add(self, part: FileOutcome) -> None:
        self.parts.append(part)
        # A fault in a module that many files import is told once.
        self.messages += [message for message in part.messages if message not in self._said]
        self._said.update(part.messages)
        self.failed |= part.failed
        self.wrong_call |= part.wrong_call
        self.symbols |= part.symbols
        inputs = [str(part.path), *part.module_files]
        for where, files in part.emitted:
            if self.request.op_name is not None and sum(len(p.operators) for p in self.parts) > 1:
                # They all have one name, which `finish` refuses.
                continue
            if clash := min(files.keys() & self.files.keys(), default=None):
                message = f"a kernel of {self.inputs[clash][0]} also writes {clash}"
                fix = "rename one of them, or compile them into different folders"
                self.fail(str(CompileError(message, fix, where)))
            else:
                self.files |= files
                self.inputs |= dict.fromkeys(files, inputs)

    def finish(self) -> None:
        """Raises FlagError for a name that no file knows."""
        # `kernels/*.py` also names the plain modules that the kernels import.
        modules = {file for part in self.parts if part.defined for file in part.module_files}
        used = set(map(os.path.realpath, modules))
        for part in self.parts:
            if not (part.defined or part.failed or os.path.realpath(part.path) in used):
                where, fix = Position(str(part.path), 1), "decorate a function with @asc.jit"
                self.fail(str(CompileError("this file defines no kernel", fix, where)))
        operators = [name for part in self.parts for name in part.operators]
        if self.request.op_name is not None and len(operators) > 1:
            choices = listing(operators)
            raise FlagError(f"--op-name names one operator; choose {choices} with --kernel")
        if self.failed:
            return
        defined = [name for part in self.parts for name in part.defined]
        for name in self.request.kernels:
            if name not in defined:
                raise FlagError(f"--kernel {name}: the kernels are {listing(defined, 'and')}")
        if self.request.op_name is not None and not operators:
            raise FlagError("--op-name names an operator, and none is being compiled; drop it")
        self.request.flags.require_known(name for part in self.parts for name in part.parameters)
