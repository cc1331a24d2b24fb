"""The `asc.Operator` that some cases of a function make."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ascpy.analysis.core_kinds import does_cube_work
from ascpy.analysis.examples import Example
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.attributes import KernelTypeAttr
from ascpy.dialects.target import KernelType
from ascpy.emit.identifiers import identifier
from ascpy.frontend.decorators import JitFunction
from ascpy.language.dtypes import DataType
from ascpy.language.structs import Field, Struct
from ascpy.operator import kernel_files
from ascpy.operator.declaration import Combination
from ascpy.operator.definition import Operator
from ascpy.operator.derived.cases import Case
from ascpy.operator.derived.host_code import host_module
from ascpy.operator.derived.interface import Interface
from ascpy.operator.derived.variants import Variant, Variants
from ascpy.operator.kernel_files import KernelFiles, Passed

_MAX_KEPT = 256
_explored: dict[Hashable, Variants] = {}


def variants_of(case: Case, example: Example | None = None) -> Variants:
    """Kernels that trace alike are compiled once."""
    if example is not None:
        return Variants(case, example)
    key = case.kernel_key, case.kernel.function.names, case.where, case.kernel.function.cores
    if key not in _explored:
        if len(_explored) >= _MAX_KEPT:
            _explored.clear()
        _explored[key] = Variants(case)
    return _explored[key]


class Family:
    """Cases that agree on their outputs, and share one struct of tiling data."""

    def __init__(self, interface: Interface, cases: Sequence[Case]) -> None:
        self.interface, self.cases = interface, cases
        live = [case for case in cases if case.results is not None]
        if not live:
            problem = f"every call of {interface.kernel.name} fails one of its own checks"
            raise CompileError(problem, "correct that check, or `dtypes`", cases[0].where)
        self.first = live[0]
        for case in live:
            if _layout(case) != _layout(self.first):
                raise CompileError(
                    "what this returns depends on dtypes, flags or which inputs are given",
                    "return the same number of tensors from every call",
                    case.where,
                )
            for own, named in zip(case.outputs, self.first.outputs, strict=True):
                own.name = named.name
        self.updated = {name for case in live for name in case.updated}
        for memory in (result.memory for result in self.first.results or ()):
            if memory.is_input and memory.name not in self.updated:
                problem = f"this returns {memory.name} itself, which it does not change"
                raise CompileError(problem, f"return {memory.name}.copy()", self.first.where)
        self.fields: dict[Case, tuple[str, ...]] = {}
        self.dtypes: dict[str, str] = {}
        # A package has one kernel type, and its host counts blocks in one way.
        self.has_groups = any(does_cube_work(case.kernel.function) for case in live)
        for case in live:
            self._add_fields(case)
            if self.has_groups:
                case.kernel.function.properties["cores"] = KernelTypeAttr(KernelType.MIX_1_2)

    def _add_fields(self, case: Case) -> None:
        offsets = [f"{memory.name}_offset" for memory in case.workspace]
        self.dtypes |= dict.fromkeys(offsets, "int64")
        own: list[str] = []
        for number in case.kernel.numbers:
            stem = name = identifier(number.name)
            while name in (*own, *offsets) or self.dtypes.get(name, number.dtype) != number.dtype:
                name = f"{stem}_{len(own) + len(name) - len(stem) + 1}"
            self.dtypes[name] = number.dtype
            own.append(name)
        self.fields[case] = tuple(own)
        case.kernel.rename([*[memory.name for memory in case.memories], *own])

    def row_of(self, inputs: Combination) -> Combination:
        """With the dtypes of the outputs."""
        given = dict(zip(self.interface.input_names, inputs, strict=True)).items()
        cases = [c for c in self.fields if c.request.dtypes.items() <= given]
        if len(found := {case.output_dtypes for case in cases}) != 1:
            raise CompileError(
                f"the outputs' dtypes must follow from the inputs', and for {', '.join(inputs)} "
                + ("they also depend on something else" if found else "every call is rejected"),
                "make them depend on the inputs' dtypes alone"
                if found
                else "drop it from `dtypes`",
                self.first.where,
            )
        return *inputs, *found.pop()


def _layout(case: Case) -> Any:
    return case.returns_tuple, [r.memory.is_input and r.memory.name for r in case.results or ()]


class Package(Operator):
    """Its host code serves `cases`, and with an `example` only calls of that kind."""

    _reserved = ()

    def __init__(
        self,
        name: str,
        family: Family,
        cases: Sequence[Case],
        dtypes: Iterable[Combination],
        example: Example | None = None,
        **options: Any,
    ) -> None:
        self.family, self.cases, self._example = family, cases, example
        self._variants: dict[Case, Variants] = {}
        self._struct_name = f"{name}TilingData"
        interface = family.interface
        super().__init__(
            name,
            inputs=[i._replace(in_place=i.name in family.updated) for i in interface.inputs],
            outputs=[memory.name for memory in family.first.outputs],
            dtypes=dtypes,
            attrs=interface.attrs,
            shape=interface.kernel,
            tiling=interface.kernel,
            kernel=interface.kernel,
            frozen=True,
            **options,
        )

    def _implement(self, shape: Any, tiling: Any, kernel: JitFunction, keys: Iterable[int]) -> None:
        self.shape = self.tiling = self.kernel = kernel

    def variants(self, case: Case) -> Variants:
        if case not in self._variants:
            self._variants[case] = variants_of(case, self._example)
        return self._variants[case]

    def fields(self, case: Case) -> tuple[str, ...]:
        return self.family.fields[case]

    def kernels_for(self, dtypes: Mapping[str, str]) -> list[tuple[Case, Variant]]:
        """By key, for the inputs that have these dtypes."""
        cases = [c for c in self.cases if c.request.dtypes == dtypes and c.results is not None]
        return [(case, variant) for case in cases for variant in self.variants(case).kernels]

    def first_key(self, case: Case) -> int:
        return [own for own, _ in self.kernels_for(case.request.dtypes)].index(case)

    def choices(self, case: Case) -> Hashable:
        return self.first_key(case), self.variants(case).choices

    @cached_property
    def keys(self) -> dict[int, int]:  # type: ignore[override]
        most = max(len(self.kernels_for(case.request.dtypes)) for case in self.cases)
        return {key: key for key in range(max(most, 1))}

    @cached_property
    def tiling_struct(self) -> type[Struct]:  # type: ignore[override]
        # Wide fields first, which leaves no gaps.
        dtypes = sorted(self.family.dtypes.items(), key=lambda pair: -DataType(pair[1]).bits)
        dtypes = dtypes or [("unused", "int64")]
        fields = {_attribute(n): Field(DataType(dtype), name=n) for n, dtype in dtypes}
        return type(self._struct_name, (Struct,), fields)

    def set_field(self, tiling: Struct, name: str, value: Any) -> None:
        setattr(tiling, _attribute(name), value)

    @cached_property
    def _kernels(self) -> KernelFiles:
        return _PackageKernels(self)

    def host_module(self, constants: type[Struct] | None) -> ModuleOp:
        return host_module(self)

    def results(self, outputs: Sequence[Any], inputs: Mapping[str, Any]) -> Any:
        return self.family.first.returned(outputs, inputs)


def _attribute(field: str) -> str:
    return f"{field}_" if field == "ssa" or hasattr(Struct, field) else field


class _PackageKernels(KernelFiles):
    op: Package

    def _all(self, variant: kernel_files.Variant) -> list[tuple[Case, Variant]]:
        named = zip(self.op.inputs, variant.dtypes, strict=False)
        return self.op.kernels_for({each.name: dtype for each, dtype in named if dtype})

    def variant(self, row: Combination, key: int, absent: Collection[str]) -> kernel_files.Variant:
        """Where there are fewer kernels than keys, the last stands for the rest."""
        named = zip(self.op.tensors, row, strict=True)
        dtypes = tuple("" if tensor.name in absent else dtype for tensor, dtype in named)
        found = kernel_files.Variant(dtypes, key, tuple(n for n in self.op.optional if n in absent))
        return found._replace(key=min(key, max(len(self._all(found)) - 1, 0)))

    def code(self, variant: kernel_files.Variant, checked: bool = False) -> kernel_files.Code:
        return super().code(variant, checked) if self._all(variant) else kernel_files.UNUSED

    def _compiled(self, variant: kernel_files.Variant, passes: Sequence[str]) -> ModuleOp:
        return self._all(variant)[variant.key][1].module(passes)

    def _passed(self, variant: kernel_files.Variant) -> list[Passed]:
        case, own = self._all(variant)[variant.key]
        passed = [
            Passed(m.pointer.type, "workspace", f"{m.name}_offset")
            if m in case.workspace
            else Passed(m.pointer.type, m.name)
            for m in case.memories
        ]
        for number, field in zip(case.kernel.numbers, self.op.fields(case), strict=True):
            passed.append(Passed(types.ScalarType.of(number.dtype), "tiling", field))
        return passed + [
            Passed(types.GmPointerType.of(dtype), "workspace", at) for dtype, at in own.scratch
        ]
