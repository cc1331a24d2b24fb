"""How far into an argument one launch can reach, given its numbers."""

from collections.abc import Mapping
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Access, Origins, accesses_of
from ascpy.analysis.control_flow import Program
from ascpy.analysis.footprints import Footprints, bits_of
from ascpy.analysis.polynomials import Prover
from ascpy.analysis.symbols import Symbols
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.intrinsics.traits import AccessesElement, Gives, Result, Verbatim, has


class Reach:
    """`numbers` has the values of the kernel's integer arguments."""

    def __init__(self, kernel: AscOp, numbers: Mapping[SSAValue, int], cores: int) -> None:
        self.program = program = Program(kernel)
        given = {value: (number, number) for value, number in numbers.items()}
        given |= {op.results[0]: (cores, cores) for op in program.calls(Gives(Result.CORE_COUNT))}
        given |= {op.results[0]: (0, cores - 1) for op in program.calls(Gives(Result.CORE_INDEX))}
        self.symbols, origins = Symbols(program, Ranges(program, given)), Origins(program)
        self.footprints = Footprints(self.symbols, origins)
        self.accesses = accesses_of(program, origins)

    def stays_within(self, argument: SSAValue, nbytes: int) -> bool:
        """Whether the kernel surely touches only the first `nbytes` of it."""
        accesses = [access for access in self.accesses if access.root is argument]
        return not self.program.calls(Verbatim) and all(self._ends_by(a, nbytes) for a in accesses)

    def _ends_by(self, access: Access, nbytes: int) -> bool:
        start, length, _, lengths = self.footprints(access)
        op: Any = access.op
        if has(op, AccessesElement):
            length = (self.symbols(op.inputs[1]) + 1) * bits_of(access.tensor)
        if start is None or length is None:
            return False
        return Prover(lengths)(-start - length + 8 * nbytes)
