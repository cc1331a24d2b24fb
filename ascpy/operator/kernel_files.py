"""A package's op_kernel/: one header for each specialisation, and the entry that selects one."""

import inspect
import itertools
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ascpy.analysis.core_kinds import matmuls_of
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc import types
from ascpy.dialects.target import KernelType
from ascpy.emit import cpp
from ascpy.emit.cpp import Call, Expression, Member, Name, Parenthesised, Prefix, Variable, joined
from ascpy.emit.files import render
from ascpy.emit.identifiers import Scope, identifier
from ascpy.emit.spelling import TypeNames, number
from ascpy.emit.unit import KernelUnit
from ascpy.frontend.source import definition_position
from ascpy.frontend.specialise import Specialisation, specialise
from ascpy.language.constexpr import Constant
from ascpy.language.dtypes import DataType
from ascpy.operator.cann_types import DTYPES, dtype_name, unsigned_like
from ascpy.operator.declaration import Combination, Declaration
from ascpy.operator.host_emit import FRAMEWORK_NAMES
from ascpy.passes.pipeline import PASSES, run_pipeline

_TASK_TYPES = {
    KernelType.VECTOR: "AIV_ONLY",
    KernelType.CUBE: "AIC_ONLY",
    KernelType.MIX_0_1: "MIX_AIV_1_0",
    KernelType.MIX_1_0: "MIX_AIC_1_0",
    KernelType.MIX_1_1: "MIX_AIC_1_1",
    KernelType.MIX_1_2: "MIX_AIC_1_2",
}


class Variant(NamedTuple):
    """What the kernel is traced with. Combinations that it cannot tell apart share one."""

    # For each tensor, "" where it is absent or the kernel does not take it.
    dtypes: tuple[str, ...]
    key: int
    absent: tuple[str, ...]


class Code(NamedTuple):
    """A variant's C++, without the namespace that names it."""

    text: str
    cores_meet: bool = False
    has_time_stamps: bool = False
    has_lists: bool = False
    cores: KernelType = KernelType.VECTOR


# The entry names every key's kernel, and this stands for one that is never launched.
UNUSED = Code("template <typename... Arguments> __aicore__ inline void Run(Arguments...) {}\n")


class Passed(NamedTuple):
    """An argument of the kernel: an address of the entry's, or its tiling data."""

    type: Attribute
    source: str
    # A field of the tiling data, or a constant: the number to pass, or an address's offset.
    number: str | int = 0


class KernelFiles:
    def __init__(self, op: Declaration) -> None:
        self.op = op
        self.entry = str(op.config.get("opInterface.value", identifier(op.snake_name, True)))
        self.entry_file = f"{op.config.get('opFile.value', op.snake_name)}.cpp"
        refs = [f"{each.name}_ref" for each in op.updated]
        self.addresses = [*(tensor.name for tensor in op.tensors), *refs, "workspace"]
        kind = op.tiling_struct._type
        # What each file of the package needs to name things alike.
        self.naming = (*FRAMEWORK_NAMES, op.name + "CompileInfo"), kind, op.own(kind.data[0])
        # The tiling data's comes last, after those that it holds.
        self.structs = list(TypeNames(*self.naming).structs.values())
        self.tiling_type = self.structs[-1].name

    def variant(self, row: Combination, key: int, absent: Collection[str]) -> Variant:
        taken = self.op.kernel.parameters

        def seen(tensor: Any, dtype: str) -> str:
            if f"{tensor.name}_dtype" in taken and tensor.name not in absent:
                return dtype
            if tensor.name in absent or tensor.name not in taken:
                return ""
            return _address_dtype(tensor, dtype) if tensor.raw else dtype

        dtypes = tuple(map(seen, self.op.tensors, row))
        return Variant(dtypes, key, tuple(name for name in self.op.optional if name in absent))

    def variants(self, row: Combination) -> dict[int, Variant]:
        """By registered key: the declared one, then a digit for each optional input."""
        optional, found = self.op.optional, {}
        for key, *digits in itertools.product(self.op.keys, *[(0, 1)] * len(optional)):
            absent = [name for name, digit in zip(optional, digits, strict=True) if not digit]
            found[int("".join(map(str, [key, *digits])))] = self.variant(row, key, absent)
        return found

    def name_of(self, variant: Variant) -> str:
        """Of its namespace and its header."""
        dtypes = [dtype for dtype in variant.dtypes if dtype]
        parts = [self.op.snake_name, *(dtypes[:1] if len(set(dtypes)) == 1 else dtypes)]
        if len(self.op.keys) > 1:
            member = getattr(self.op.keys[variant.key], "name", "")
            is_plain = member.isascii() and member.replace("_", "").isalnum() and member.isupper()
            parts.append(member.lower() if is_plain else f"key{variant.key}")
        parts += [f"no_{name}" for name in variant.absent]
        return identifier("_".join(parts) + "_kernel" * (len(parts) == 1))

    def specialise(self, variant: Variant) -> Specialisation:
        op, kernel = self.op, self.op.kernel
        if any(parameter.role == "tensor" for parameter in kernel.parameters.values()):
            raise CompileError(
                "an operator's kernel takes addresses and tiling data, and this one has a Tensor",
                "write the operator as one function with @asc.op, or take an asc.GlobalAddress "
                "and give it the tiling's lengths with asc.tensor",
                definition_position(kernel.source.function),
            )
        workspace = kernel.parameters.get("workspace")
        offered: dict[str, Any] = {
            "tiling": op.tiling_struct,
            "key": Constant(op.keys[variant.key]),
            "workspace": DataType((workspace and workspace.element) or "uint8"),
        }
        for tensor, dtype in zip(op.tensors, variant.dtypes, strict=True):
            offered[tensor.name] = DataType(_address_dtype(tensor, dtype)) if dtype else None
            offered[f"{tensor.name}_dtype"] = Constant(DataType(dtype) if dtype else None)
        values = {
            name: offered[name] if name in offered else Constant(parameter.default)
            for name, parameter in kernel.parameters.items()
        }
        try:
            bound = inspect.BoundArguments(kernel.signature, values)
            return specialise(kernel.name, bound, kernel.parameters, launch=False)
        except (TypeError, ValueError) as error:
            fix = f"make the kernel's annotations agree with the declaration of {op.name}"
            where = definition_position(kernel.source.function)
            raise CompileError(str(error), fix, where) from None

    def _compiled(self, variant: Variant, passes: Sequence[str]) -> ModuleOp:
        module = self.op.kernel.trace(self.specialise(variant))
        for matmul in matmuls_of(module):
            fix = "multiply with `@`, or compile this kernel by itself"
            raise CompileError("an operator's kernel cannot use a Matmul", fix, matmul.location)
        run_pipeline(module, passes)
        return module

    def _passed(self, variant: Variant) -> list[Passed]:
        return [Passed(each.type, each.name) for each in self.specialise(variant).arguments]

    def module(self, variant: Variant, passes: Sequence[str] = tuple(PASSES)) -> ModuleOp:
        try:
            return self._compiled(variant, passes)
        except CompileError as error:
            message = f"{error.message}\nwhile compiling {self.name_of(variant)}"
            raise CompileError(message, error.fix, error.position) from error.__cause__

    def code(self, variant: Variant, checked: bool = False) -> Code:
        unit = KernelUnit(self.module(variant), checked, names=TypeNames(*self.naming))
        passed = self._passed(variant)
        given = dict.fromkeys([*(each.source for each in passed), "tiling"])
        # `Run` has every address, and names only those that this kernel takes.
        names = dict(zip(given, map(Scope(unit.scope).claim, given), strict=True))
        parameters = [Variable(Name("GM_ADDR"), names.get(n, f"/* {n} */")) for n in self.addresses]
        tiling = Variable(Name(self.tiling_type), names["tiling"], "const", is_reference=True)

        def argument(kind: Attribute, source: str, given: str | int) -> Expression:
            value, fields = Name(names[source]), self.structs[-1].fields
            spelt = (
                Member(Name(names["tiling"]), fields[given].name)
                if isinstance(given, str)
                else number(given)
            )
            if not isinstance(kind, types.GmPointerType):
                return spelt if given else value
            moved = Parenthesised(cpp.Infix(value, "+", spelt)) if given else value
            return Prefix(Parenthesised(unit.types.of(kind)), moved)

        arguments = itertools.starmap(argument, passed)
        call = cpp.Evaluation(Call(unit.entry, *arguments))
        run = cpp.Function(unit.specifiers, Name("void"), "Run", [*parameters, tiling], [call])
        kernel = unit.kernel._replace(specifiers=unit.specifiers)
        text = render("operator/kernel.j2", unit=unit, kernel=kernel, run=run)
        return Code(text, unit.cores_meet, unit.has_time_stamps, unit.types.has_lists, unit.cores)

    def header(self, variant: Variant, code: Code, same_as: str = "", checked: bool = False) -> Any:
        """Its path in op_kernel/, and its text."""
        name = self.name_of(variant)
        context = {"name": name, "code": code, "same_as": same_as, "checked": checked}
        return f"kernels/{name}.h", render("operator/specialisation.h.j2", op=self.op, **context)

    def tiling_header(self) -> dict[str, str]:
        text = render("kernel/tiling.h.j2", structs=self.structs, source="operator")
        return {f"{self.op.snake_name}_tiling.h": text}

    @cached_property
    def _branches(self) -> list[tuple[list[Expression], dict[int, str]]]:
        """The conditions on DTYPE_<ARG> that share their kernels, and each key's kernel."""
        op, columns = self.op, list(zip(*self.op.combinations, strict=True))
        # A tensor that always has the dtype of a required one adds nothing to a condition.
        deciding: dict[tuple[str, ...], int] = {}
        for index in sorted(range(len(columns)), key=lambda n: op.tensors[n].optional):
            deciding.setdefault(columns[index], index)
        branches: dict[tuple[tuple[int, str], ...], list[Expression]] = {}
        for row in op.by_preference:
            tests = [_test(op.tensors[index], row[index]) for index in deciding.values()]
            names = tuple((key, self.name_of(each)) for key, each in self.variants(row).items())
            branches.setdefault(names, []).append(joined(tests, "&&"))
        return [(tests, dict(names)) for names, tests in branches.items()]

    def entry_source(self, cores: KernelType) -> str:
        used = dict.fromkeys(itertools.chain(*self.op.combinations))
        return render(
            "operator/entry.cpp.j2",
            op=self.op,
            entry=self.entry,
            addresses=self.addresses,
            tiling_type=self.tiling_type,
            macros=[DTYPES[name].macro for name in used],
            branches=self._branches,
            task_type=_TASK_TYPES[cores],
        )

    def all_variants(self) -> list[Variant]:
        every = (each for row in self.op.combinations for each in self.variants(row).values())
        variants = list(dict.fromkeys(every))
        names = [self.name_of(variant) for variant in variants]
        if clashes := sorted({name for name in names if names.count(name) > 1}):
            raise CompileError(
                f"several kernels would be named {listing(clashes)}",
                "rename the optional inputs or the tiling keys",
                definition_position(self.op.kernel.source.function),
            )
        return variants

    def files(self) -> tuple[dict[str, str], bool, bool]:
        """The files by their path in op_kernel/, and each flag of `Code` that any kernel has."""
        files = self.tiling_header() if self.op.tiling_form == "struct" else {}
        first_with: dict[str, str] = {}
        cores_meet = has_time_stamps = False
        kinds = set()
        for variant in self.all_variants():
            code = self.code(variant)
            cores_meet |= code.cores_meet or code.cores.cubes > 0
            kinds |= {code.cores} if code is not UNUSED else set()
            has_time_stamps |= code.has_time_stamps
            files.update([self.header(variant, code, first_with.get(code.text, ""))])
            first_with.setdefault(code.text, self.name_of(variant))
        files[self.entry_file] = self.entry_source(self._common_type(kinds))
        return files, cores_meet, has_time_stamps

    def _common_type(self, kinds: set[KernelType]) -> KernelType:
        if len(kinds) > 1 and any(kind.cubes for kind in kinds):
            raise CompileError(
                "an operator has one kernel type, and only some of these kernels need each core",
                "give the kernel the option kernel_type=KernelType.MIX_AIC_1_2",
                definition_position(self.op.kernel.source.function),
            )
        return next(iter(kinds - {KernelType.VECTOR}), KernelType.VECTOR)


def _address_dtype(tensor: Any, dtype: str) -> str:
    if tensor.raw is True:
        return unsigned_like(dtype)
    return dtype_name(tensor.raw) if tensor.raw else dtype


def _test(tensor: Any, dtype: str) -> Expression:
    macro = f"DTYPE_{tensor.name.upper()}"
    test = Call("ASCPY_IS", macro, DTYPES[dtype].macro)
    is_absent = Prefix("!", Call("defined", macro))
    return Parenthesised(cpp.Infix(is_absent, "||", test)) if tensor.optional else test
