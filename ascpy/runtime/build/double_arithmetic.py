"""Finds arithmetic in `double` in hand-written device code, which bisheng does not compile.

The host's compiler has resolved types, templates and constants by the time that it writes
unoptimised assembly, and that text has one form for g++ and clang++.
"""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator

ASSEMBLY_FLAGS = ("-O0", "-g1")
DOUBLES = "device code cannot compute with a double"

_STRING = re.compile(r'"(?:\\.|[^"\\])*"')
_LABEL = re.compile(r"([^\s.][^\s:]*):")
_SYMBOL = re.compile(r"[^\W\d]\w*")
# For x86-64, then AArch64. Widening a float is left out, since a call to C's printf does that.
_COMPUTES = re.compile(
    r"v?(?:(?:add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*)sd|cvtt?sd2\w+|cvtsi2sd\w?)\s"
    r"|(?:f(?:add|sub|mul|div|sqrt|cmpe?)|[su]cvtf)\s+d\d|fcvt\w*\s+\w+, d\d"
)


def double_arithmetic(assembly: str, entry: str) -> Iterator[tuple[str, int]]:
    """The file and line of each such operation in the functions that the symbol `entry` reaches."""
    files: dict[str, str] = {}
    uses: dict[str, set[str]] = defaultdict(set)
    places: dict[str, list[tuple[str, int]]] = defaultdict(list)
    symbol, place = "", ("", 0)
    for line in assembly.split("\n"):
        first, *rest = line.split(maxsplit=1) or [""]
        operands = "".join(rest)
        if label := _LABEL.match(line):
            symbol = label[1]
        elif first == ".file":
            parts = (os.fsdecode(ast.literal_eval(f"b{each}")) for each in _STRING.findall(line))
            files[operands.split()[0]] = os.path.join(*parts)
        elif first == ".loc":
            file, number, *_ = operands.split()
            place = files[file], int(number)
        elif first == ".set":
            alias, *targets = _SYMBOL.findall(operands)
            uses[alias].update(targets)
        elif _COMPUTES.match(line.lstrip()):
            places[symbol].append(place)
        elif first in (".quad", ".xword") or first.isalnum():
            uses[symbol].update(_SYMBOL.findall(operands))

    reached, pending = {entry}, [entry]
    while pending:
        yield from places[symbol := pending.pop()]
        pending += (new := uses[symbol] - reached)
        reached |= new
