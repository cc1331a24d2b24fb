"""Compiles an operator's kernel for each kind of shape that wants code of its own."""

import random
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IntAttr, ModuleOp

from ascpy.analysis.allocations import AUTOMATIC, is_in_ub
from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import has_cube_core, vectors_per_block
from ascpy.analysis.examples import (
    CORES,
    DIVISIONS,
    Example,
    Formula,
    arguments_in,
    declare,
    declared,
    evaluated,
    formula_of,
    function_of,
)
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.traits import Allocates
from ascpy.dialects.tile.loops import RequireOp
from ascpy.operator.derived.cases import Case
from ascpy.passes.copying import copy_of, fingerprint
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.pipeline import passes_through, run_pipeline
from ascpy.passes.tile.base import ancestors

# The lengths that are tried, the most typical first. Most can be halved, and fill no whole block.
_LENGTHS = (2**20 + 2, 4098, 1, 6, 62, 34, 8, 40, 250, 1022, 8190, 16382, 65534)
_MAX_ELEMENTS, _MAX_EXAMPLES, _MAX_COMPILES = 2**60, 4000, 32
# Of a dimension that a loop with chained products keeps whole, such as a head's.
_USUAL_HELD, _LONGEST_HELD = (128, 64), 256
# For platforms with less UB than the others need: of each row, the first that the kernel fits.
_SMALL_BUDGETS = ((32768, 65536), (1024, 4096, 16384))
# That share a reduction.
_MOST_CORES = 128
_PLANNING = passes_through("vectorise")


class Condition(NamedTuple):
    """What the host must see to, and what it says if no kernel is left. Numbers go into `{}`."""

    test: Formula
    text: str = ""
    numbers: tuple[Formula, ...] = ()


class Variant:
    """The kernel as it is for one example. It is right for any call that meets its `needs`."""

    def __init__(self, case: Case, example: Example, budget: int | None = None) -> None:
        self._case, self._example, self._budget = case, example, budget
        module = self._traced()
        run_pipeline(module, _PLANNING)
        kernel = control.kernels_of(module)[-1]
        self.needs = _lifted(kernel)
        tests = [each.test for each in self.needs]
        guards = [part for guard in declared(kernel, "guards") for part in _conjuncts(guard)]
        self.prefers = [guard for guard in guards if guard not in tests]
        # The addresses that the passes added lead the workspace: each one's dtype and offset.
        self.scratch: list[tuple[str, int]] = []
        self.scratch_bytes = 0
        for dtype, elements in declared(kernel, "workspace"):
            self.scratch.append((dtype, self.scratch_bytes))
            self.scratch_bytes += byte_size(dtype, _MOST_CORES * elements)
        if self.scratch:
            self.needs.append(Condition(("le", ("argument", CORES), _MOST_CORES)))
        self.ub_bytes = _most_bytes(Program(kernel))
        self.code = tuple(fingerprint(function)[0] for function in control.functions_of(module))

    def _traced(self) -> ModuleOp:
        copies: dict[Any, Any] = {}
        given = (*self._case.functions, self._case.kernel.function)
        *_, kernel = functions = [copy_of(function, copies) for function in given]
        declare(kernel, "example", [*self._example.items()])
        if self._budget is not None:
            kernel.properties["ub_bytes"] = IntAttr(self._budget)
        return ModuleOp([*functions])

    def module(self, passes: Sequence[str]) -> ModuleOp:
        module = self._traced()
        run_pipeline(module, passes[: len(_PLANNING)])
        if later := passes[len(_PLANNING) :]:
            _lifted(control.kernels_of(module)[-1])
            run_pipeline(module, later)
        return module


def _lifted(kernel: control.FuncOp) -> list[Condition]:
    """Takes out the checks that follow from the kernel's arguments."""
    found: dict[Formula, Condition] = {}

    def formula(value: Any) -> Any:
        return formula_of(value, lambda block: block is kernel.body)

    for op in all_ops(kernel):
        if type(op) is not RequireOp or None in (given := [*map(formula, op.inputs)]):
            continue
        test, *numbers = given
        for outer in reversed(ancestors(op)):
            if type(outer) is control.IfOp and (way := formula(outer.condition)) is not None:
                test = ("if", way, test, 1) if outer.then.is_ancestor(op) else ("if", way, 1, test)
        text = f"{op.problem.data}; {op.literal('fix')}" if op.problem else ""
        for part in (*_divisors_in(test), *_conjuncts(test)):
            found.setdefault(part, Condition(part, text, tuple(numbers)))
        erase(op)
    remove_dead_code(kernel)
    return [each for each in found.values() if not evaluated(each.test, {})]


def _conjuncts(test: Any) -> list[Formula]:
    is_both = isinstance(test, tuple) and test[0] == "and"
    return [part for each in test[1:] for part in _conjuncts(each)] if is_both else [test]


def _divisors_in(formula: Any) -> Iterator[Formula]:
    """The tests that each is positive."""
    name, *operands = formula if isinstance(formula, tuple) else [formula]
    for operand in operands if name != "argument" else ():
        yield from _divisors_in(operand)
    if name in DIVISIONS and isinstance(operands[1], tuple) and operands[1][0] != "max":
        yield "gt", operands[1], 0


def _most_bytes(program: Program) -> int:
    """Of UB, if the planner shares no bytes, and gives every tensor in a loop a second buffer."""
    total = 0
    for op in filter(is_in_ub, program.calls(Allocates)):
        size = op.const("size") if op in program.calls(AUTOMATIC) else None
        if size is None:
            return target.UB_BYTES
        taken = byte_size(dtype_of(op.results[0]), size) + target.BLOCK_BYTES
        total += taken * (1 + bool(program.loops[op]))
    return min(total, target.UB_BYTES)


def _held_whole(general: Variant) -> dict[int, int]:
    """The lengths that stay whole between a group's cores, each with its limit."""
    found: dict[int, int] = {}
    tests: list[Any] = _tests(general)
    while tests:
        match tests.pop():
            case "if", _, *arms:
                tests += arms
            case "le", ("argument", int(at)), int(limit) if at >= 0 and limit <= _LONGEST_HELD:
                found[at] = max(limit, found.get(at, 0))
    return found


def _examples(case: Case, held: dict[int, int]) -> list[Example]:
    """Calls of every kind, the most typical first. `held` lengths get only their usual values."""
    first, kernel = len(case.memories), case.kernel
    free = [first + n for n, number in enumerate(kernel.numbers) if number.dtype == "int64"]
    tied: dict[int, Formula] = {}
    for pair in kernel.ties:
        for own, other in (pair[::-1], pair):
            is_free = isinstance(own, tuple) and own[0] == "argument" and own[1] in free
            if is_free and own[1] not in _sources(other, tied):
                tied[own[1]] = other
                free.remove(own[1])
                break
    flags = [first + n for n, number in enumerate(kernel.numbers) if number.dtype == "bool"]
    found, cores = [], 2 * target.GROUPS // vectors_per_block(kernel.function)
    usual = [[min(n, held[at]) if at in held else _LENGTHS[0] for at in free] for n in _USUAL_HELD]
    for lengths in usual if held else _grid(len(free)):
        example: Any = {**dict(zip(free, lengths, strict=True)), CORES: cores}
        for _ in tied:
            example |= {at: evaluated(formula, example) for at, formula in tied.items()}
        if None not in example.values():
            found.append(example | dict.fromkeys(flags, 0))
    return found


def _sources(formula: Formula, tied: dict[int, Formula]) -> set[int]:
    own = arguments_in(formula)
    return own.union(*[_sources(tied[at], tied) for at in own if at in tied])


def _grid(count: int) -> Iterator[tuple[int, ...]]:
    places = range(len(_LENGTHS))
    points: Any = product(places, repeat=count)
    if len(places) ** count > _MAX_EXAMPLES:
        draw = random.Random(0).choices
        weights = [len(places) // 2, *[1] * (len(places) - 1)]
        points = {(n,) * count for n in places}
        points |= {tuple(draw(places, weights, k=count)) for _ in range(_MAX_EXAMPLES)}
    for point in sorted(points, key=lambda point: (sum(n > 1 for n in point), sum(point), point)):
        if prod(lengths := tuple(_LENGTHS[n] for n in point)) <= _MAX_ELEMENTS:
            yield lengths


class Rule(NamedTuple):
    tests: tuple[Formula, ...]
    key: int


class Variants:
    """The first rule whose tests all hold gives a call its kernel, and `general` takes the rest.

    The last kernels, `smaller`, serve platforms with less UB than `ub_bytes`.
    """

    def __init__(self, case: Case, example: Example | None = None) -> None:
        """With an `example`, it need serve only calls of that kind."""
        self.kernels: list[Variant] = []
        self.rules: list[Rule] = []
        self.general = self._explore(case) if example is None else Variant(case, example)
        self.general_key = self._key_of(self.general)
        self.ub_bytes = max(variant.ub_bytes for variant in self.kernels)
        self.smaller: list[Variant] = []
        for budgets in _SMALL_BUDGETS:
            larger = self.smaller[-1] if self.smaller else self.general
            self.smaller.append(_within(budgets, case, example or {}) or larger)
        self.kernels += self.smaller

    def _key_of(self, variant: Variant) -> int:
        codes = [each.code for each in self.kernels]
        if variant.code not in codes:
            self.kernels.append(variant)
        return [*codes, variant.code].index(variant.code)

    def _explore(self, case: Case) -> Variant:
        general = Variant(case, {}) if has_cube_core(case.kernel.function) else None
        examples, found = _examples(case, _held_whole(general) if general else {}), []
        truths = _Truths(examples)
        left = truths.everything
        for _ in range(_MAX_COMPILES):
            if not left:
                break
            own = left & -left
            try:
                variant = Variant(case, examples[own.bit_length() - 1])
            except CompileError:
                left -= own
                continue
            served = left & truths.of_all([*_tests(variant), *variant.prefers]) | own
            found.append((variant, served))
            left -= served
        general = next((v for v, _ in found if not v.needs), general) or Variant(case, {})
        self._write_rules(found, general, truths)
        return general

    def _write_rules(self, found: list[tuple[Variant, int]], general: Variant, truths: Any) -> None:
        """Each keeps only the preferences that tell its examples from those still to be placed."""
        left = sum(served for _, served in found)
        for variant, served in sorted(found, key=lambda pair: -len(pair[0].needs)):
            if variant.code == general.code or not served & left:
                continue
            others = left & ~sum(own for other, own in found if other.code == variant.code)
            needs, prefers = _tests(variant), list(variant.prefers)
            for test in variant.prefers:
                fewer = [each for each in prefers if each != test]
                prefers = prefers if truths.of_all([*needs, *fewer]) & others else fewer
            left &= ~truths.of_all([*needs, *prefers])
            self.rules.append(Rule((*needs, *prefers), self._key_of(variant)))

    @property
    def choices(self) -> Any:
        """Equal where the host code that chooses among them is."""
        needs = [tuple(each.needs) for each in (self.general, *self.smaller)]
        return *self.rules, self.general_key, *needs, len(self.kernels)


def _tests(variant: Variant) -> list[Formula]:
    """Of several upper limits on one number, the least."""
    limits: dict[Any, Any] = {}
    for test in (each.test for each in variant.needs):
        is_limit = isinstance(test, tuple) and test[0] == "le" and isinstance(test[2], int)
        key = test[:2] if is_limit else test  # type: ignore[index]
        limits[key] = min(limits.get(key, test), test) if is_limit else test
    return list(limits.values())


def _within(budgets: Sequence[int], case: Case, example: Example) -> Variant | None:
    for budget in budgets:
        try:
            return Variant(case, example, budget)
        except CompileError:
            continue
    return None


class _Truths:
    """For each formula, the examples in which it holds, as the bits of an integer."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples, self.everything = examples, (1 << len(examples)) - 1
        self._known: dict[Formula, int] = {}

    def of(self, formula: Formula) -> int:
        if formula not in self._known:
            answers = map(function_of([formula]), self._examples)
            self._known[formula] = sum(1 << n for n, a in enumerate(answers) if a and a[0])
        return self._known[formula]

    def of_all(self, formulas: Sequence[Formula]) -> int:
        return reduce(int.__and__, map(self.of, formulas), self.everything)
