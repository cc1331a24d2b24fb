"""`@asc.op`."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, overload

from ascpy import operator
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.frontend.guards import Kept, guarded
from ascpy.language.builder import tracing
from ascpy.operator.cann_names import renamed_config, require_name, require_new_name, snake_case
from ascpy.operator.declaration import Attr, Input, checked_config, declaring_module, floats_among
from ascpy.operator.definition import Operator
from ascpy.operator.derived.derivation import Derivation
from ascpy.operator.derived.interface import Interface


class OperatorFunction(Operator):
    """What `@asc.op` gives: an operator whose host code and kernels come from one function.

    Nothing is traced until it is called, or is asked for something that only a trace can tell.
    """

    # Slots keep these from the guards of a kernel that calls it.
    __slots__ = ("_derivations", "_interface", "_is_frozen", "_options", "declared_in")

    def __init__(self, interface: Interface, options: Mapping[str, Any], frozen: bool) -> None:
        self._interface, self._options, self._is_frozen = interface, options, frozen
        self._derivations: Kept[Derivation] = Kept()
        self.declared_in = declaring_module()
        functools.update_wrapper(self, interface.kernel.source.function, updated=())

    name = property(lambda self: self._interface.name)
    snake_name = property(lambda self: snake_case(self.name))
    kernel = property(lambda self: self._interface.kernel)
    attrs = property(lambda self: self._interface.attrs)
    optional = property(lambda self: self._interface.optional)

    @property
    def functions(self) -> list[DeviceFunction]:
        return [self.kernel]

    @in_default_float_mode
    def _derivation(self) -> Derivation:
        if (found := self._derivations.find()) is not None:
            return found

        def derived() -> Derivation:
            made = Derivation(self._interface, self._options)
            made.trace()
            return made

        if self._is_frozen:
            found, holds = derived(), lambda: True
        else:
            found, holds = guarded(derived, [self.kernel.source.function])  # type: ignore[assignment]
        if holds is not None:
            self._derivations.add(found, holds)
        return found

    def __getattr__(self, name: str) -> Any:
        """The rest of a declaration is its package's."""
        if name not in _OF_PACKAGE:
            raise AttributeError(f"the operator {self.name} has no attribute {name!r}")
        return getattr(self._derivation().package, name)

    @property
    def _kernels(self) -> Any:
        return self._derivation().package._kernels

    @cached_property
    def _caller(self) -> "operator.Caller":
        return operator.Router(self)

    @property
    def torch_name(self) -> str:
        is_named_so = self.name == _camel_case(self.kernel.name)
        own: str = self.kernel.name
        return own if is_named_so and own.isascii() else snake_case(self.name)

    def torch_signature(self) -> tuple[Sequence[Input | Attr], Sequence[str], bool]:
        interface, family = self._interface, self._derivation().outline
        inputs = [each._replace(in_place=each.name in family.updated) for each in interface.inputs]
        declared: list[Input | Attr] = [*inputs, *interface.attrs]
        found = {each.name: each for each in declared}
        for name, default in interface.constants.items():
            # None would say that it is required.
            shown = (
                None if default is inspect.Parameter.empty else ... if default is None else default
            )
            found[name] = Attr(name, interface.kind_of(name), shown)
        outputs = [memory.name for memory in family.first.outputs]
        return [found[name] for name in interface.parameters], outputs, False

    def float_inputs(self) -> list[str]:
        return floats_among(self._interface.input_names, self._interface.rows)

    def files(self) -> dict[str, str]:
        return self._derivation().package.files()

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        """Takes the function's arguments, and `cores` and `ub_size` as any operator does.

        In another operator's function it is a helper, and its outputs are that one's workspace.
        """
        return (self.kernel if tracing() else super().__call__)(*args, **keywords)

    def renamed(self, name: str) -> Self:
        if name == self.name:
            return self
        require_new_name(name)
        options = {"config": renamed_config(self._options["config"], self.name, name)}
        return type(self)(self._interface.changed(name=name), options, self._is_frozen)

    @property
    def constant_names(self) -> list[str]:
        return list(self._interface.constants)

    def with_constants(self, **values: Any) -> Self:
        """The same, with other defaults for constants, and so another package."""
        constants = {**self._interface.constants, **values}
        interface = self._interface.changed(constants=constants)
        return type(self)(interface, self._options, self._is_frozen)


_OF_PACKAGE = frozenset(
    {
        *("inputs", "outputs", "tensors", "updated", "combinations", "by_preference", "keys"),
        *("tiling_struct", "tiling_form", "config", "stands_in", "aclnn", "constants"),
    }
)


def _camel_case(name: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in name.split("_"))


@overload
def op(function: Callable[..., Any], /) -> OperatorFunction: ...
@overload
def op(
    *,
    dtypes: Iterable[Any] | None = None,
    name: str | None = None,
    attrs: Sequence[Attr] = (),
    config: Mapping[str, bool | str] | None = None,
    frozen: bool = False,
    stands_in: bool = False,
) -> Callable[[Callable[..., Any]], OperatorFunction]: ...
def op(
    function: Callable[..., Any] | None = None,
    /,
    *,
    dtypes: Iterable[Any] | None = None,
    name: str | None = None,
    attrs: Sequence[Attr] = (),
    config: Mapping[str, bool | str] | None = None,
    frozen: bool = False,
    stands_in: bool = False,
) -> Any:
    """Makes a function of tensors an operator: to call, to ship to CANN, or to give to torch.

    Each row of `dtypes` is one dtype for every input whose annotation has none, or a tuple with
    one for each input. `name` is its type in CANN, by default the function's in CamelCase. `attrs`
    declares attributes otherwise than the signature does. The rest is as for `asc.Operator`.
    """

    def declare(function: Callable[..., Any]) -> OperatorFunction:
        kernel = function if isinstance(function, JitFunction) else JitFunction(function)
        require_name(own := _camel_case(kernel.name) if name is None else name)
        options = {"config": checked_config(config or {}), "stands_in": stands_in}
        return OperatorFunction(Interface(own, kernel, dtypes, attrs), options, frozen)

    return declare if function is None else declare(function)
