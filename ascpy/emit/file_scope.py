"""What the functions of one C++ file share: names, types, checks and support code."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.overflow import Overflows
from ascpy.analysis.reaching_definitions import Definitions
from ascpy.analysis.rounding import deciding_floats
from ascpy.analysis.value_names import ValueNames
from ascpy.dialects.asc import control
from ascpy.dialects.dtypes import ELEMENTS, FLOATS
from ascpy.dialects.intrinsics.traits import Gives, Result
from ascpy.emit.cpp import Braces, Expression, Name, Type
from ascpy.emit.spelling import TypeNames

FILE_CONSTANT = Gives(Result.CONSTANT)
_SUPPORT_NAMES = {"floordiv": "FloorDiv", "order": "Compare"}


class Support(NamedTuple):
    """A function that gives a C++ operator Python's meaning."""

    operator: str
    name: str
    specifiers: str
    type: str
    is_float: bool
    # The type of the last parameter and of the result.
    last_type: str


class Callee(NamedTuple):
    name: Name
    is_vf: bool
    # Whether a call gives a value and writes nothing.
    is_pure: bool
    # The positions of the tensors that it changes, and so takes by reference.
    changed: set[int]


class FileScope:
    """`checked` adds what the CPU model needs: `#line` and assertions."""

    specifiers, is_host = "static __aicore__ inline", False

    def __init__(
        self,
        functions: Sequence[control.FuncOp],
        types: TypeNames,
        checked: bool,
        given_bounds: Mapping[SSAValue, Any],
    ) -> None:
        self.types, self.scope, self.checked = types, types.scope, checked
        # The namespace of the assertions on arithmetic, or "" where there are none.
        # The host can afford those that a kernel has only on the CPU model.
        self.checks = "checked::" if self.is_host else "ascpy_check::" * checked
        self.callees: dict[str, Callee] = {}
        self.supports: dict[str, Support] = {}
        self.constants: dict[str, tuple[Type, Braces]] = {}
        definitions = Definitions(functions)
        self.programs = {program.function: program for program in definitions.programs}
        self.names = ValueNames(definitions.programs)
        self.overflows = Overflows(definitions, given_bounds)
        self.deciding = deciding_floats(definitions) if self.checks else set()

    def support(self, operator: str, *dtypes: str, in_vf: bool) -> Name:
        """Each dtype has its own name, so that a literal argument is never ambiguous."""
        usual = "int32" if in_vf else "int64"
        name = "Vf" * in_vf + _SUPPORT_NAMES.get(operator, operator.title())
        name += "".join(dtype.title() for dtype in dtypes if dtype != usual)
        specifiers = "static __simd_callee__ inline" if in_vf else self.specifiers
        first, last = ELEMENTS[dtypes[0]].cpp, ELEMENTS[dtypes[-1]].cpp
        self.supports[name] = Support(operator, name, specifiers, first, dtypes[0] in FLOATS, last)
        return Name(f"py::{name}")

    def constant(self, kind: Any, members: Sequence[Any], fields: Sequence[Expression]) -> Name:
        """A struct that is a template argument must be a constant of the file."""
        if kind.data[0] == "FixpipeConfig":
            words = [members[0], *["TO_UB"] * members[1]]
        else:
            words = ["CAST", *[each.removeprefix("CAST_") for each in members if each != "ZEROING"]]
        name = "k" + "".join(word.title().replace("_", "") for word in words)
        self.constants[name] = self.types.of(kind), Braces(fields)
        return Name(f"detail::{name}")
