"""Writes the shape and tiling functions of an operator from the host's parts of its cases."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.analysis.examples import CORES, DIVISIONS, Formula
from ascpy.dialects.asc import types
from ascpy.dialects.asc.control import FuncOp, ReturnOp
from ascpy.dialects.dtypes import byte_size
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import Scalar, binary, ceildiv, kind_of, logical_not, truth
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.operator.derived.cases import Case
from ascpy.operator.derived.host_part import host_function, reject_unless
from ascpy.operator.derived.tidying import tidy
from ascpy.operator.derived.variants import Variant, Variants
from ascpy.operator.host_tracing import HOST_PASSES
from ascpy.operator.host_values import LIMITS, TENSOR, Launch, TensorInfo
from ascpy.passes.copying import fingerprint
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.pipeline import run_pipeline
from ascpy.passes.tile.facts import applied
from ascpy.passes.tile.writing import (
    branch,
    choose,
    maximum,
    minimum,
    named,
    round_up,
    when,
    within,
)

if TYPE_CHECKING:
    from ascpy.operator.derived.package import Package

# Starting a core takes about as long as it needs to move this much.
_BYTES_PER_CORE = 2048
# Each part of the workspace starts on a line of L2.
_ALIGNMENT = 512

Given = Mapping[str, SSAValue]


def blocks_for(size: Any, cores: Any) -> Any:
    """`size` is the bytes of the inputs and outputs."""
    return minimum(cores, ceildiv(size, _BYTES_PER_CORE))


def host_module(op: "Package") -> ModuleOp:
    cases, name = op.cases, op.snake_name
    inputs = cases[0].parameters
    platform = dict.fromkeys(LIMITS, types.INT64)
    outputs = {each.name: TENSOR for each in op.outputs}
    live = [case for case in cases if case.results is not None]

    def shapes(given: Given) -> None:
        key = lambda case: fingerprint(_scratch(case, case.return_shapes))[0]  # noqa: E731
        _by_case(cases, key, given, lambda alike: alike[0].return_shapes(given))

    def tiling(given: Given) -> None:
        def key(case: Case) -> Hashable:
            return fingerprint(_scratch(case, partial(_return_numbers, case)))[0], op.fields(case)

        _by_case(live, key, given, lambda alike: _Tiling(op, alike, given).write())

    functions = [
        host_function(inputs, f"{name}_shapes.shape", cases[0].where, shapes),
        host_function(inputs | outputs | platform, f"{name}_tiling.tiling", cases[0].where, tiling),
    ]
    for function in functions:
        remove_dead_code(function)
        tidy(function)
    module = ModuleOp([*functions])
    run_pipeline(module, HOST_PASSES)
    for function in functions:
        function.drop_unused_arguments()
    return module


def _scratch(case: Case, write: Callable[[Given], None]) -> FuncOp:
    remove_dead_code(function := host_function(case.parameters, "host", case.where, write))
    return function


def _return_numbers(case: Case, given: Given) -> None:
    results = case.host.replay(given, checks=False)
    sizes = [(results[m], types.dtype_of(m.pointer)) for m in case.workspace]
    numbers = [Scalar.of(value) * byte_size(dtype, 1) for value, dtype in sizes]
    wanted = [results[n] for n in range(len(case.kernel.numbers))]
    current().add(ReturnOp, [*wanted, *[number.ssa for number in numbers]])


def _traits(case: Case, given: Given) -> dict[tuple[str, str], Any]:
    """What tells a case from others, in the order in which it is best tested."""
    dtypes, constants = case.request.dtypes, case.request.constants
    inputs = [name for name, value in case.parameters.items() if value is TENSOR]
    found: dict[tuple[str, str], Any] = {("given", name): name in dtypes for name in inputs}
    found |= {("flag", name): value for name, value in constants.items() if name in given}
    return found | {("dtype", name): dtype for name, dtype in dtypes.items()}


def _has(given: Given, trait: tuple[str, str], value: Any) -> Any:
    kind, name = trait
    if kind == "flag":
        return Scalar.of(given[name]) if value else logical_not(Scalar.of(given[name]))
    tensor = TensorInfo._optional(given[name])
    if kind == "dtype":
        return tensor.dtype == DataType(value)
    is_given = named(tensor._is_present(), f"has_{name}")
    return is_given if value else logical_not(is_given)


def _by_case(
    cases: Sequence[Case],
    key: Callable[[Case], Hashable],
    given: Given,
    write: Callable[[list[Case]], None],
) -> None:
    """Writes the code of each group of alike cases, which ends in a `return`, behind its test."""
    groups: dict[Hashable, list[Case]] = {}
    for case in cases:
        groups.setdefault(key(case) if len(cases) > 1 else None, []).append(case)
    pending = list(groups.values())
    while len(pending) > 1:
        alike = pending.pop(0)
        later = [_traits(case, given) for group in pending for case in group]
        ways = []
        for case in alike:
            way = _traits(case, given)
            for trait in reversed(list(way)):
                fewer = {each: value for each, value in way.items() if each != trait}
                # An absent input has no dtype to test.
                may_be_absent = trait[0] == "given" and not all(other[trait] for other in later)
                is_sound = not may_be_absent or ("dtype", trait[1]) not in way
                if is_sound and not any(fewer.items() <= other.items() for other in later):
                    way = fewer
            ways += [way] * (way not in ways)
        tests = [_all([partial(_has, given, *pair) for pair in way.items()]) for way in ways]
        with when(reduce(partial(binary, "or"), tests)):
            write(alike)
    write(pending[0])


def _all(tests: Sequence[Callable[[], Any]]) -> Any:
    return reduce(partial(binary, "and"), [truth(test()) for test in tests])


class _Tiling:
    """For cases that work out the same numbers, and may differ in their kernels."""

    def __init__(self, op: "Package", cases: Sequence[Case], given: Given) -> None:
        self.op, self.cases, self.given = op, cases, given
        self.cores, self.ub_size = (Scalar.bounded(given[n], LIMITS[n]) for n in LIMITS)

    def write(self) -> None:
        op, case = self.op, self.cases[0]
        results, fields = case.host.replay(self.given, checks=False), op.fields(case)
        self.blocks, self.numbers = self._blocks(), []
        for index, number in enumerate(case.kernel.numbers):
            value = Scalar.of(results[index])
            value = within(value, 0, MAX_EXTENT) if number.is_length else value
            self.numbers.append(named(value, fields[index]))
        self.tiling = named(op.tiling_struct(), "tiling")
        for field, value in zip(fields, self.numbers, strict=True):
            op.set_field(self.tiling, field, value)
        # What the passes need of the workspace comes first.
        kernels = [kernel for each in self.cases for kernel in op.variants(each).kernels]
        self.workspace: Any = round_up(max(each.scratch_bytes for each in kernels), _ALIGNMENT)
        for memory in case.workspace:
            op.set_field(self.tiling, f"{memory.name}_offset", self.workspace)
            elements = within(Scalar.of(results[memory]), 0, MAX_EXTENT)
            size = elements * byte_size(types.dtype_of(memory.pointer), 1)
            size = round_up(named(size, f"{memory.name}_bytes"), _ALIGNMENT)
            self.workspace = named(self.workspace + size, "workspace")
        _by_case(self.cases, op.choices, self.given, lambda alike: self._choose(alike[0]))

    def _blocks(self) -> Any:
        tensors = [TensorInfo.of(self.given[tensor.name]) for tensor in self.op.tensors]
        size = named(reduce(add, [tensor.size * tensor.itemsize for tensor in tensors]), "bytes")
        reject_unless(size <= MAX_EXTENT, "its tensors take {} bytes, and the limit is 2^40", size)
        most = (
            named(maximum(self.cores // 2, 1), "groups")
            if self.op.family.has_groups
            else self.cores
        )
        return named(blocks_for(within(size, 1, MAX_EXTENT), most), "blocks")

    def _value(self, formula: Formula) -> Any:
        if isinstance(formula, int):
            return formula
        name, *operands = formula
        if name == "argument":
            return self.arguments[operands[0]]
        if name == "if":
            test, *arms = map(self._value, operands)
            return choose(truth(test), *arms)
        *first, last = map(self._value, operands)
        if name == "eq" and operands[1] == 0 and kind_of(first[0]) == "bool":
            return logical_not(first[0])
        if name in DIVISIONS and not isinstance(last, int):
            # A test of its own rules out a divisor of 0.
            last = maximum(last, 1)
        return applied(name, *first, last)

    def _choose(self, case: Case) -> None:
        variants: Variants = self.op.variants(case)
        self.arguments = {CORES: self.blocks, **dict(enumerate(self.numbers, len(case.memories)))}
        first, last = self.op.first_key(case), len(variants.kernels) - 1
        # One set of sizes for all the cases lets most of them share this code.
        every = [*map(self.op.variants, self.cases)]
        medium, least = (max(each.smaller[n].ub_bytes for each in every) for n in range(2))

        def on_small_platform() -> None:
            with when(self.ub_size >= medium):
                self._launch(variants.kernels[last - 1], first + last - 1, checks=True)
            problem = f"a UB of {{}} bytes is too small, since the kernel needs {least}"
            reject_unless(self.ub_size >= least, problem, self.ub_size)
            self._launch(variants.kernels[last], first + last, checks=True)

        branch(self.ub_size < max(each.ub_bytes for each in every), on_small_platform)
        for tests, key in variants.rules:
            holds = _all([partial(self._value, test) for test in tests])
            branch(holds, partial(self._launch, variants.kernels[key], first + key))
        self._launch(variants.general, first + variants.general_key, checks=True)

    def _launch(self, variant: Variant, key: int, checks: bool = False) -> None:
        for test, text, numbers in variant.needs if checks else ():
            text = text or "no kernel was compiled for these shapes"
            reject_unless(truth(self._value(test)), text, *map(self._value, numbers))
        current().add(ReturnOp, [Launch(self.tiling, self.blocks, key, self.workspace).ssa])
