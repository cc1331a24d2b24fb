"""All that is traced of one operator's function, for as long as what it reads stays the same."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

from ascpy.analysis.examples import CORES, function_of
from ascpy.diagnostics import CompileError
from ascpy.dialects.dtypes import byte_size
from ascpy.frontend.contents import Keys
from ascpy.frontend.source import definition_position
from ascpy.operator.declaration import Combination
from ascpy.operator.derived.cases import Case, traced_case
from ascpy.operator.derived.host_code import blocks_for
from ascpy.operator.derived.interface import Interface
from ascpy.operator.derived.package import Family, Package
from ascpy.operator.derived.tracing import Request
from ascpy.operator.inference import ShapeFunction
from ascpy.operator.interpreter import Described, Interpreter
from ascpy.passes.copying import fingerprint

_MAX_CASES, _MAX_KEPT = 512, 256


class CaseShapes(ShapeFunction):
    def __init__(self, interface: Interface, case: Case) -> None:
        super().__init__(interface, case.shape_module)  # type: ignore[arg-type]
        self._case = case

    def dtypes(self, row: Combination) -> Sequence[str]:
        return self._case.output_dtypes

    def results(self, outputs: Sequence[Any], inputs: Mapping[str, Any]) -> Any:
        return self._case.returned(outputs, inputs)

    @property
    def may_be_unknown(self) -> bool:
        return False


class Derivation:
    def __init__(self, interface: Interface, options: Mapping[str, Any]) -> None:
        self.interface, self._options = interface, options
        self._narrowed: dict[Hashable, Package] = {}
        self._exact: dict[Hashable, list[tuple[Any, Package]]] = {}
        self._shapes: dict[Case, CaseShapes] = {}
        # The callers' plans.
        self.planned: dict[Hashable, Any] = {}

    def _requests(self, flags: Sequence[str]) -> Iterator[Request]:
        interface, seen = self.interface, []
        optional, constants = interface.optional, interface.defaults()
        for row, given in product(interface.by_preference, product((1, 0), repeat=len(optional))):
            absent = [name for name, is_given in zip(optional, given, strict=True) if not is_given]
            if (dtypes := interface.present(row, absent)) not in seen:
                seen.append(dtypes)
                for values in product((False, True), repeat=len(flags)):
                    yield Request(dtypes, {**constants, **dict(zip(flags, values, strict=True))})

    def _traced(self, flags: Sequence[str]) -> list[Case]:
        requests = list(self._requests(flags))
        if len(requests) > _MAX_CASES:
            raise CompileError(
                f"its dtypes, optional inputs and flags make {len(requests):,} cases, and the "
                f"limit is {_MAX_CASES}",
                "split the operator, or make a flag an asc.ConstExpr",
                definition_position(self.interface.kernel.source.function),
            )
        return [traced_case(self.interface, request) for request in requests]

    @cached_property
    def _family_or_error(self) -> Family | CompileError:
        """A flag that only the host tests stays a number. Any other makes a case of each value."""
        flags = [attr.name for attr in self.interface.attrs if attr.kind is bool]
        with suppress(CompileError):
            cases = self._traced(()) if flags else []
            numbers = [number for case in cases for number in case.kernel.numbers]
            if cases and all(number.dtype != "bool" for number in numbers):
                return Family(self.interface, cases)
        try:
            return Family(self.interface, self._traced(flags))
        except CompileError as error:
            return error

    def trace(self) -> bool:
        """Whether a package can be made."""
        return isinstance(self._family_or_error, Family)

    @property
    def family(self) -> Family:
        """Of the cases that a package has."""
        if isinstance(found := self._family_or_error, CompileError):
            raise found
        return found

    @cached_property
    def package(self) -> Package:
        family = self.family
        rows = map(family.row_of, self.interface.rows)
        return Package(self.interface.name, family, family.cases, rows, **self._options)

    @cached_property
    def outline(self) -> Family:
        """Tells the outputs and what changes in place, even where no package can be made."""
        if isinstance(found := self._family_or_error, Family):
            return found
        interface = self.interface
        constants = {a.name: bool(a.default) for a in interface.attrs if a.kind is bool}
        constants |= interface.defaults(guessing=True)
        request = Request(interface.present(interface.rows[0], ()), constants, call={})
        return Family(interface, [traced_case(interface, request)])

    def shapes_of(self, case: Case) -> CaseShapes:
        if len(self._shapes) >= _MAX_KEPT:
            self._shapes.clear()
        return self._shapes.setdefault(case, CaseShapes(self.interface, case))

    def packaged_case(self, dtypes: Mapping[str, str], given: Mapping[str, Any]) -> Case | None:
        """`given` has the attributes and constants."""
        cases = getattr(self._family_or_error, "cases", ())

        def is_alike(constants: Mapping[str, Any]) -> bool:
            return all(_key(given[name]) == _key(value) for name, value in constants.items())

        fitting = (c for c in cases if c.request.dtypes == dtypes and is_alike(c.request.constants))
        return next(fitting, None)

    def case_for(
        self,
        dtypes: Mapping[str, str],
        given: Mapping[str, Any],
        arguments: Mapping[str, Any],
        checks: bool,
    ) -> Case:
        """The package's, or else one that is traced for this call. Raises what rejects it."""
        interface, packaged, rejection = self.interface, self.packaged_case(dtypes, given), None
        ranks = packaged.request.ranks.items() if packaged else ()
        has_its_ranks = all(len(arguments[name].shape) == rank for name, rank in ranks)
        if packaged is not None:
            try:
                if checks or not has_its_ranks:
                    self.shapes_of(packaged).check(arguments)
            except ValueError as error:
                rejection = error
            else:
                return packaged
        flags = [attr.name for attr in interface.attrs if attr.kind is bool]
        constants = {name: given[name] for name in (*interface.constants, *flags)}
        try:
            case = traced_case(interface, Request(dtypes, constants, call=arguments))
            if checks or case.results is None:
                self.shapes_of(case).check(arguments)
        except (CompileError, ValueError) as error:
            if rejection is None or (isinstance(error, ValueError) and not has_its_ranks):
                raise
            raise rejection from None
        return case

    def operator_for(
        self, case: Case, row: Combination, arguments: Mapping[str, Any], cores: int
    ) -> Package:
        """It has the package's code for a call like this, and no more."""
        name, row = self.interface.name, (*row, *case.output_dtypes)
        if case.request.call is None:
            key = row, *case.request.dtypes
            if key not in self._narrowed:
                cases = [c for c in self.family.cases if c.request.dtypes == case.request.dtypes]
                self._narrowed[key] = Package(name, self.family, cases, [row], **self._options)
            return self._narrowed[key]
        interpreter = Interpreter()
        interpreter.call(case.host.function, [*map(arguments.get, case.parameters)])
        example = {
            len(case.memories) + index: int(interpreter[case.host.results[index]])
            for index, number in enumerate(case.kernel.numbers)
            if number.dtype in ("int64", "bool")
        }
        sizes = [(a.shape, a.dtype) for a in arguments.values() if isinstance(a, Described)]
        shapes = self.shapes_of(case).shapes(arguments)
        sizes += zip(shapes, case.output_dtypes, strict=False)
        example[CORES] = blocks_for(sum(byte_size(d, prod(shape)) for shape, d in sizes), cores)
        if len(self._exact) >= _MAX_KEPT:
            self._exact.clear()
        key = row, case.kernel_key, fingerprint(case.host.function)[0], *case.request.dtypes
        known = self._exact.setdefault(key, [])
        for serves, package in known:
            if (answers := serves(example)) is not None and all(answers):
                return package
        package = Package(name, Family(self.interface, [case]), [case], [row], example)
        general = package.variants(case).general
        known.append((function_of([*[n.test for n in general.needs], *general.prefers]), package))
        return package


def _key(value: Any) -> Any:
    return type(value), Keys().of(value)
