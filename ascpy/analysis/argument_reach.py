"""How far into an argument one launch can reach, given its numbers."""

from collections.abc import Mapping

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Access, accesses_of
from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import vectors_per_block
from ascpy.analysis.footprints import Footprints
from ascpy.analysis.polynomials import Prover
from ascpy.analysis.symbols import Symbols
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.intrinsics.traits import Gives, Result, Verbatim


class Reach:
    """`numbers` has the values of the kernel's integer arguments."""

    def __init__(self, kernel: AscOp, numbers: Mapping[SSAValue, int], cores: int) -> None:
        self.program = program = Program(kernel)
        given = {value: (number, number) for value, number in numbers.items()}
        given |= {op.results[0]: (cores, cores) for op in program.calls(Gives(Result.CORE_COUNT))}
        last = cores * max(vectors_per_block(kernel), 1) - 1  # type: ignore[arg-type]
        given |= {op.results[0]: (0, last) for op in program.calls(Gives(Result.CORE_INDEX))}
        symbols = Symbols(program, Ranges(program, given))
        self.footprints = Footprints(symbols, with_elements=True)
        self.accesses = accesses_of(program, symbols.aliases)

    def stays_within(self, argument: SSAValue, nbytes: int) -> bool:
        """Whether the kernel surely touches only the first `nbytes` of it."""
        accesses = [access for access in self.accesses if access.root is argument]
        return not self.program.calls(Verbatim) and all(self._ends_by(a, nbytes) for a in accesses)

    def _ends_by(self, access: Access, nbytes: int) -> bool:
        start, length, _, lengths = self.footprints(access)
        if start is None or length is None:
            return False
        return Prover(lengths)(-start - length + 8 * nbytes)
