"""What `kernel.compile` gives: one specialisation, to read, launch or pickle."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

from ascpy import frontend
from ascpy.analysis.examples import evaluated
from ascpy.frontend.device_functions import KernelFunction
from ascpy.frontend.guards import FixedConstant
from ascpy.frontend.kernel_code import KernelCode, compiled_parts
from ascpy.frontend.specialise import Specialisation, specialise


class CompiledKernel(KernelCode):
    """What `kernel.compile` returns; `compiled[cores](*args)` launches it without tracing.

    `source` is the kernel's C++, `files` maps each file's name to its text, and `ir` is the IR.
    """

    def __init__(
        self, kernel: KernelFunction, specialisation: Specialisation, leading: tuple[Any, ...] = ()
    ) -> None:
        # The object of a method, which a launch passes first.
        self._leading, self.kernel = leading, kernel
        self._stand_ins, self._overrides = specialisation.stand_ins, specialisation.options
        self._types = _types_of(specialisation)
        self._constants = {
            name: FixedConstant(kernel, name, value)
            for name, value in specialisation.constants.items()
        }
        super().__init__(*compiled_parts(kernel, specialisation))
        self._taken = [evaluated(each, specialisation.example) for each in self.statics]

    @cached_property
    def _dispatcher(self) -> "frontend.Dispatcher":
        return frontend.Dispatcher(self.kernel, self._itself)

    def _itself(
        self, specialisation: Specialisation, leaves: Sequence[Any]
    ) -> tuple[Self, Callable[[], bool]]:
        fixed, given, types = self._constants, specialisation.constants, _types_of(specialisation)
        for name in self.kernel.parameters:
            is_alike = types.get(name) == self._types.get(name) and (name in fixed) == (
                name in given
            )
            if not is_alike or (name in fixed and not fixed[name].accepts(given[name])):
                raise TypeError(
                    f"argument {name!r} differs from what {self.name} was compiled for; compile "
                    f"it again, or launch {self.name} itself"
                )
        if [evaluated(each, specialisation.example) for each in self.statics] != self._taken:
            raise TypeError(
                f"a length that asc.static took differs from what {self.name} was compiled for; "
                f"compile it again, or launch {self.name} itself"
            )
        changeable = [constant for constant in fixed.values() if constant.may_change]
        return self, lambda: not changeable or all(constant.holds() for constant in changeable)

    def __getitem__(self, grid: Any) -> "frontend.Launcher":
        """Launches without tracing again; globals stay as they were at the compile."""
        return self._dispatcher.launcher(self, grid, self._leading)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.kernel, self._stand_ins, self._overrides, self._leading, self.source
        return _compiled_again, state


def _compiled_again(
    kernel: KernelFunction,
    stand_ins: inspect.BoundArguments,
    options: Any,
    leading: tuple[Any, ...],
    source: str,
) -> CompiledKernel:
    bound = inspect.BoundArguments(stand_ins.signature, stand_ins.arguments.copy())
    specialisation = specialise(kernel.name, bound, kernel.parameters, launch=False)
    compiled = CompiledKernel(kernel, specialisation._replace(options=options), leading)
    if compiled.source != source:
        raise ValueError(
            f"{kernel.name} no longer compiles to the C++ that was pickled, so it or something "
            f"that it reads has changed; pickle {kernel.name} itself, and compile it here"
        )
    return compiled


def _types_of(specialisation: Specialisation) -> dict[str, Any]:
    return {a.name: (a.type, a.tensor and a.tensor.rank) for a in specialisation.arguments}
