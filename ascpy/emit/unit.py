"""One C++ file of a kernel, as functions of the tree."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.analysis.core_kinds import kernel_type_of, matmuls_of
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.intrinsics import traits
from ascpy.dialects.target import KernelType
from ascpy.emit.cpp import Function, Name, Pointer, Type, Variable, Verbatim
from ascpy.emit.file_scope import Callee, FileScope
from ascpy.emit.identifiers import Scope
from ascpy.emit.nesting import changed_by
from ascpy.emit.spelling import TypeNames, element_type
from ascpy.emit.statements import Body

_BY_REFERENCE = (types.ObjectType, types.PlaceType, types.RecordType)

# What lib/matmul_intf.h declares at file scope, and its registration in the kernel's.
_MATMUL_NAMES = """BatchMode BatchOutMode CubeFormat Gemm IterateMode IterateOrder LayoutMode
    MatmulApiStaticTiling MatmulConfig MatmulConfigMode MatmulVersion ScheduleType server qCO1
    ASCubeObjConfig asEnableMixDualMaster enableHardPollKfc"""


def entry_specifiers(cores: KernelType, cores_meet: bool) -> str:
    # Cores that meet must all be scheduled at once: two such kernels on two streams could otherwise
    # each hold some cores, and wait for the rest.
    together = "__schedmode__(1) " * (cores_meet or cores is KernelType.MIX_0_1)
    return f'extern "C" {together}__global__ {cores}'


def _meets_other_blocks(op: IntrinsicOp) -> bool:
    return traits.has(op, *traits.MEETS_CORES) and not op.optional_const("mode_id")


class Unit(FileScope):
    """A module's helpers and vector functions; a subclass adds those that call them."""

    body_class = Body

    def __init__(
        self, module: ModuleOp, names: TypeNames, checked: bool, bounds: Mapping[SSAValue, Any]
    ) -> None:
        functions = control.functions_of(module)
        super().__init__(functions, names, checked, bounds)
        self._detail = Scope(taken=names.reserved)
        self._inner = [each for each in functions if each.kind.data != "kernel"]
        self.header_structs = list(names.structs.values())
        self.preamble: list[Verbatim] = []

    def _callees(self) -> list[Function]:
        return list(map(self._callee, self._inner))

    def _callee(self, function: control.FuncOp) -> Function:
        symbol, is_vf = function.symbol.data, function.kind.data == "vf"
        name = self._detail.claim(symbol)
        changed = {argument.index for argument in function.body.args if self._is_changed(argument)}
        self.callees[symbol] = Callee(
            Name(f"detail::{name}"), is_vf, self._is_pure(function), changed
        )
        return self._function(
            function, "static __simd_vf__ inline" if is_vf else self.specifiers, name
        )

    def _is_pure(self, function: control.FuncOp) -> bool:
        if any(isinstance(kind, types.PlaceType) for kind in function.body.arg_types):
            return False
        return any(op.inputs for op in control.returns_of(function)) and not any(
            (isinstance(op, IntrinsicOp) and may_write(op))
            or (isinstance(op, control.InvokeOp) and not self.callees[op.symbol.data].is_pure)
            for op in self.programs[function].ops
        )

    def _is_changed(self, argument: SSAValue) -> bool:
        """Whether a helper changes a tensor, which it could otherwise take by value."""
        return any(argument in changed_by(use.operation, self.callees) for use in argument.uses)

    @headroom()
    def _function(self, function: control.FuncOp, specifiers: str, name: str) -> Function:
        results = [value.type for op in control.returns_of(function) for value in op.inputs]
        result = self.types.of(results[0]) if results else Name("void")
        body = self.body_class(self, function)
        is_helper = [function.kind.data == "helper"] * len(body.parameters)
        parameters = map(self._parameter, function.body.args, body.parameters, is_helper)
        return Function(specifiers, result, name, list(parameters), body.statements)

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool, *marks: str) -> Variable:
        kind = argument.type
        is_reference = is_helper and (isinstance(kind, _BY_REFERENCE) or self._is_changed(argument))
        const = ["const"] * (is_reference and isinstance(kind, types.RecordType))
        return self.types.variable(kind, name, *marks, *const, is_reference=is_reference)


class KernelUnit(Unit):
    def __init__(
        self,
        module: ModuleOp,
        checked: bool = False,
        names: TypeNames | None = None,
    ) -> None:
        super().__init__(module, names or TypeNames(), checked, {})
        kernel = control.kernels_of(module)[-1]
        self.name: str = kernel.symbol.data
        made = [intrinsics.MatmulKind.of(op.results[0].type) for op in matmuls_of(module)]
        self.matmul = next(iter(made), None)
        self.scope.taken.update(_MATMUL_NAMES.split() if made else ())
        # Only at file scope does it clash with the library's `namespace matmul`.
        self.entry = self.scope.claim(self.name, True, ["matmul"] if made else ())
        # Structs get their names first, so that no local variable can hide one.
        self.parameter_types: list[Any] = list(kernel.body.arg_types)
        self.launch_types: Sequence[Type] = list(map(self._on_host, self.parameter_types))
        self.header_structs = list(self.types.structs.values())
        # Nothing calls the kernel, so a variable may have its name.
        self.scope.taken.discard(self.entry)
        self.functions = self._callees()
        calls = [
            op for each in self.programs.values() for op in each.ops if isinstance(op, IntrinsicOp)
        ]
        found = frozenset().union(*{op.KEYS for op in calls})
        self.cores_meet = any(map(_meets_other_blocks, calls))
        # A hardware barrier needs a mix of cores.
        self.cores = kernel_type_of(kernel) or KernelType.VECTOR
        if self.cores_meet and self.cores is KernelType.VECTOR:
            self.cores = KernelType.MIX_0_1
        self.has_time_stamps = traits.Prints(traits.Output.TIME_STAMP) in found
        self.has_verbatim = traits.Verbatim in found
        # The C++ that `asc.inline` puts above the functions, each text once.
        above: dict[str, Verbatim] = {}
        for op in calls:
            if traits.Preamble in op.KEYS:
                above.setdefault(op.const("code"), Verbatim(op.const("code"), op.location))
        self.preamble = list(above.values())
        specifiers = entry_specifiers(self.cores, self.cores_meet)
        self.kernel = self._function(kernel, specifiers, self.entry)

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool, *marks: str) -> Variable:
        registers = traits.OnMatmul(traits.Matmul.REGISTERS)
        if any(traits.has(use.operation, registers) for use in argument.uses):
            marks += ("__kfc_workspace__",)
        return super()._parameter(argument, name, is_helper, *marks)

    def _on_host(self, kind: Any) -> Type:
        """The host has no address spaces."""
        is_pointer = isinstance(kind, types.GmPointerType)
        return Pointer(element_type(kind)) if is_pointer else self.types.of(kind)
