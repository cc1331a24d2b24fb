"""The text of a fault: where, on which core, what, and the fix."""

import linecache
import re
from dataclasses import dataclass

_SITE = re.compile("\x02([^\x03]*):(\\d+)\x03")
_API_NAME = re.compile(r"`(\w+)`")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".h", ".hpp", ".asc", ".cce")
_IRREGULAR_NAMES = {
    "EnQue": "enque",
    "DeQue": "deque",
    "StoreUnAlignPost": "store_unalign_post",
    "isBasicBlock": "basic_block",
}


@dataclass(frozen=True)
class Finding:
    """What the model reports. `message` reads "what is wrong", a newline, then "the fix"."""

    kind: str
    fatal: bool
    core: int
    file: str
    line: int
    message: str
    core_kind: str = "core"

    def __str__(self) -> str:
        problem, _, fix = self.message.partition("\n")
        here = (self.file, self.line)
        others = dict.fromkeys((file, int(line)) for file, line in _SITE.findall(problem))
        place = f"{self.file}:{self.line}: " if self.line else ""
        problem = _SITE.sub(r"\1:\2", problem)
        if not self.line:
            problem = re.sub(r",? after this line", "", problem)
        lines = [f"{place}{self.kind} on {self.core_kind} {self.core}: {problem}", *_quote(*here)]
        for other in others:
            if other != here and (quote := _quote(*other)):
                lines += [f"{other[0]}:{other[1]}:", *quote]
        if fix:
            lines.append(f"fix: {_API_NAME.sub(self._spell, fix)}")
        return "\n".join(lines)

    def _spell(self, match: re.Match[str]) -> str:
        """An API name, as the kernel's own language has it."""
        name = match[1]
        if self.file.endswith(_CPP_SUFFIXES):
            return name
        return _IRREGULAR_NAMES.get(name) or _WORD_START.sub("_", name).lower()


def _quote(file: str, line: int) -> list[str]:
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return [f"    {text}"] if text else []
