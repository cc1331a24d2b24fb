"""One C++ file: its functions, and the names and support code that they share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import WRITES, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.dtypes import ELEMENTS, FLOATS
from ascpy.dialects.intrinsics.system import BETWEEN_CORES
from ascpy.emit.dataflow import Origins
from ascpy.emit.identifiers import Scope
from ascpy.emit.layout import lines_of, wrapped
from ascpy.emit.overflow import Overflows
from ascpy.emit.rounding import deciding_floats
from ascpy.emit.spelling import TypeNames
from ascpy.emit.statements import Body
from ascpy.emit.verbatim import verbatim_lines

_SUPPORT_NAMES = {"floordiv": "FloorDiv", "order": "Compare"}
_BY_REFERENCE = (types.ObjectType, types.PlaceType, types.RecordType)


class Function(NamedTuple):
    head: list[str]
    lines: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.head, "{", *self.lines, "}"])


class Support(NamedTuple):
    """A function that gives a C++ operator Python's meaning."""

    operator: str
    name: str
    qualifier: str
    type: str
    is_float: bool
    # The type of the last parameter and of the result.
    last_type: str


class Struct(NamedTuple):
    name: str
    pack: int
    members: list[str]


def structs_of(spell: TypeNames) -> list[Struct]:
    """Those that it has met so far."""
    return [
        Struct(
            name,
            kind.data[1],
            [spell.declaration(t, spell.fields[kind][field]) for field, t in kind.fields.items()],
        )
        for kind, name in spell.structs.items()
    ]


def kernel_qualifier(cores_meet: bool) -> str:
    if not cores_meet:
        return 'extern "C" __global__ __vector__'
    # A hardware barrier needs a mix of cores, all scheduled at once: two such kernels on two
    # streams could otherwise each hold some cores, and wait for the rest.
    return 'extern "C" __schedmode__(1) __global__ __mix__(0, 1)'


class Unit:
    qualifier, is_host = "static __aicore__ inline", False
    body_class, types_class = Body, TypeNames

    @headroom()
    def __init__(
        self,
        module: ModuleOp,
        checked: bool,
        reserved: Sequence[str] = (),
        shared: Any = None,
        shared_as: str = "",
    ) -> None:
        """No name is one of `reserved`. `shared` is a struct that every unit calls `shared_as`."""
        self.checked = checked
        self.scope, self.detail = Scope(), Scope()
        self.scope.taken.update(reserved)
        self.detail.taken.update(reserved)
        self.types = self.types_class(self.scope)
        if shared is not None:
            self.types.renamed[shared] = shared_as or shared.data[0]
            self.types.of(shared)
        self.header_structs = structs_of(self.types)
        # For each symbol, its C++ name and whether it is a vector function.
        self.callees: dict[str, tuple[str, bool]] = {}
        self.bodies: dict[str, Block] = {}
        self.pure_functions: set[str] = set()
        # The symbol and position of each tensor that a helper takes by reference.
        self.changed_tensors: set[tuple[str, int]] = set()
        self.supports: dict[str, Support] = {}
        self.traits: dict[str, str] = {}
        self.preamble: list[str] = []
        functions = [op for op in ops_in(module.body.block) if isinstance(op, control.FuncOp)]
        origins = Origins(functions)
        self.overflows = Overflows(functions, origins, self._given_bounds(functions))
        self.deciding = deciding_floats(origins) if self.checks else set()
        self._spell(functions)
        self.local_structs = structs_of(self.types)[len(self.header_structs) :]

    @property
    def checks(self) -> str:
        """The namespace of the assertions on arithmetic, or "" where there are none."""
        return "ascpy_check::" * self.checked

    def _given_bounds(self, functions: Sequence[control.FuncOp]) -> dict[SSAValue, Any]:
        return {}

    def _spell(self, functions: Sequence[control.FuncOp]) -> None:
        *callees, kernel = functions
        self.name: str = kernel.prop("symbol")
        self.entry = self.scope.claim(self.name, is_global=True)
        # Structs get their names first, so that no local variable can hide one.
        for argument in kernel.body.args:
            self.types.of(argument.type)
        self.header_structs = structs_of(self.types)
        # Nothing calls the kernel, so a variable may have its name.
        self.scope.taken.discard(self.entry)
        self.functions = [self._callee(function) for function in callees]
        calls = [op for f in functions for op in all_ops(f) if isinstance(op, IntrinsicOp)]
        self.called = {op.INTRINSIC.name for op in calls}
        self.preamble = self._preamble(calls)
        self.cores_meet = not self.called.isdisjoint(BETWEEN_CORES)
        self.kernel = self._function(kernel, f"{self._kernel_qualifier()} void {self.entry}")

    def _preamble(self, calls: Sequence[IntrinsicOp]) -> list[str]:
        """The C++ that `asc.inline` puts above the functions, each text once."""
        places: dict[str, Any] = {}
        for op in calls:
            if op.name == "asc.inline_before_function":
                places.setdefault(op.const("code"), op.location)
        # On the CPU, a declaration that is left open then fails at its own line.
        ending = ["static_assert(true);"]
        return [
            "\n".join(verbatim_lines(code, place, "", self.checked, ending))
            for code, place in places.items()
        ]

    def _kernel_qualifier(self) -> str:
        return kernel_qualifier(self.cores_meet)

    def _callee(self, function: control.FuncOp) -> Function:
        symbol, is_vf = function.prop("symbol"), function.prop("kind") == "vf"
        name = self.detail.claim(symbol)
        self.bodies[symbol] = function.body
        self.changed_tensors |= {
            (symbol, a.index) for a in function.body.args if self._is_repointed(a)
        }
        self.callees[symbol] = f"detail::{name}", is_vf
        results = [value.type for op in control.returns_of(function) for value in op.inputs]
        result = self.types.of(results[0]) if results else "void"
        if results and self._is_pure(function):
            self.pure_functions.add(symbol)
        qualifier = "static __simd_vf__ inline" if is_vf else self.qualifier
        return self._function(function, f"{qualifier} {result} {name}")

    def _is_pure(self, function: control.FuncOp) -> bool:
        if any(isinstance(kind, types.PlaceType) for kind in function.body.arg_types):
            return False
        return not any(
            (isinstance(op, IntrinsicOp) and op.EFFECT == WRITES)
            or (isinstance(op, control.InvokeOp) and op.prop("symbol") not in self.pure_functions)
            for op in all_ops(function)
        )

    def _function(self, function: control.FuncOp, prefix: str) -> Function:
        body = self.body_class(self, function)
        is_helper = function.prop("kind") == "helper"
        parameters = [
            self._parameter(argument, name, is_helper)
            for argument, name in zip(function.body.args, body.parameters, strict=True)
        ]
        head = wrapped(f"{prefix}({', '.join(parameters)})", "")
        return Function(head, lines_of(body.statements, self.checked))

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool) -> str:
        kind: Any = argument.type
        if not (is_helper and (isinstance(kind, _BY_REFERENCE) or self._is_repointed(argument))):
            return self.types.declaration(kind, name)
        if isinstance(getattr(kind, "content", None), types.ArrayType):
            return self.types.declaration(kind, f"(&{name})")
        return f"{'const ' * isinstance(kind, types.RecordType)}{self.types.of(kind)}& {name}"

    def _is_repointed(self, argument: SSAValue) -> bool:
        """Whether a helper changes a tensor, which it could otherwise take by value."""
        is_tensor = isinstance(argument.type, types.GlobalType | types.LocalType)
        for use in argument.uses if is_tensor else ():
            user = use.operation
            if isinstance(user, control.InvokeOp):
                if self._is_repointed(self.bodies[user.prop("symbol")].args[use.index]):
                    return True
            elif isinstance(user, IntrinsicOp) and user.changes(argument):
                return True
        return False

    def support(self, operator: str, *dtypes: str, in_vf: bool) -> str:
        """Each dtype has its own name, so that a literal argument is never ambiguous."""
        usual = "int32" if in_vf else "int64"
        name = "Vf" * in_vf + _SUPPORT_NAMES.get(operator, operator.title())
        name += "".join(dtype.title() for dtype in dtypes if dtype != usual)
        qualifier = "static __simd_callee__ inline" if in_vf else self.qualifier
        first, last = ELEMENTS[dtypes[0]].cpp, ELEMENTS[dtypes[-1]].cpp
        self.supports[name] = Support(operator, name, qualifier, first, dtypes[0] in FLOATS, last)
        return f"py::{name}"

    def cast_trait(self, members: list[str], arguments: str) -> str:
        """A trait is a template argument, so it must be a constant of the file."""
        words = [member.removeprefix("CAST_") for member in members if member != "ZEROING"]
        name = "kCast" + "".join(word.title().replace("_", "") for word in words)
        self.traits[name] = arguments
        return f"detail::{name}"
