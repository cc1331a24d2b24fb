"""Takes a call of a function with `@asc.op` to the operator that has code for it."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ascpy.operator.caller import Caller, Checked, Planned, Plans, Settings, platform_of
from ascpy.operator.declaration import Combination, combination_of
from ascpy.operator.derived.cases import Case
from ascpy.operator.derived.derivation import Derivation
from ascpy.operator.host_library import require_shape
from ascpy.operator.inference import ShapeFunction, host_arguments

if TYPE_CHECKING:
    from ascpy.operator.derived.function import OperatorFunction

_EMPTY = inspect.Parameter.empty


class Router(Caller):
    op: "OperatorFunction"

    def __init__(self, op: "OperatorFunction") -> None:
        self.op, self.signature = op, op.kernel.signature
        # Where a caller looks for its plans.
        self._kept = {"host": op._derivations}
        parameters = op.kernel.parameters.items()
        defaults = {name: each.default for name, each in parameters} | op._interface.constants
        self.defaults = {name: value for name, value in defaults.items() if value is not _EMPTY}

    def checked(self, given: Mapping[str, Any], *how: Any) -> Checked:
        return self._checked(given, self.op._interface.inputs, (), *how)

    def combination(self, dtypes: Mapping[str, str]) -> Combination:
        interface = self.op._interface
        return combination_of(interface.name, interface.inputs, interface.by_preference, dtypes)

    def _case(
        self,
        derivation: Derivation,
        given: Mapping[str, Any],
        checked: Checked,
        checks: bool = True,
    ) -> tuple[Case, dict[str, Any]]:
        _, specs, attrs = checked
        for name, spec in specs.items():
            require_shape(name, spec.shape)
        arguments = host_arguments(derivation.interface.input_names, specs, attrs)
        dtypes = {name: spec.dtype for name, spec in specs.items()}
        return derivation.case_for(dtypes, {**given, **attrs}, arguments, checks), arguments

    def planned_for(
        self, given: Mapping[str, Any], order: list[str], settings: Settings
    ) -> tuple[Planned, Plans]:
        derivation, checked = self.op._derivation(), self.checked(given)
        case, arguments = self._case(derivation, given, checked)
        _, (cores, _) = platform_of({name: given[name] for name in checked.specs}, settings)
        package = derivation.operator_for(case, checked.row, arguments, cores)
        return package._caller.planned_for(given, order, settings)[0], derivation.planned

    def shape_function(
        self, given: Mapping[str, Any], checked: Checked, checks: bool
    ) -> ShapeFunction:
        derivation = self.op._derivation()
        return derivation.shapes_of(self._case(derivation, given, checked, checks)[0])
