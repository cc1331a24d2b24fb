"""Specialises a kernel from `--dtype`, `--shape` and `-D`, in place of a launch's arguments."""

import ast
import enum
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

from ascpy import driver
from ascpy.diagnostics import listing
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import ENUMS
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.parameters import Parameter
from ascpy.frontend.specialise import Specialisation, TensorStandIn, specialise
from ascpy.language.constexpr import Constant
from ascpy.language.dtypes import DataType, as_dtype
from ascpy.language.structs import PYTHON_DTYPES


class FlagError(Exception):
    """The command line lacks something, or names something that is not there."""


class Flags:
    def __init__(
        self,
        dtypes: Sequence[str],
        defines: Sequence[str],
        shapes: Sequence[str] = (),
        tuned: Sequence[str] = (),
    ) -> None:
        # The dtype for every bare address has the empty name.
        self.dtypes: dict[str, DataType] = {}
        for text in dtypes:
            name, _, spelt = text.rpartition("=")
            dtype = as_dtype(spelt.removeprefix("asc."))
            if dtype is None:
                raise FlagError(f"--dtype {text}: the dtypes are {listing(ELEMENTS, 'and')}")
            self.dtypes[name] = dtype
        for text in defines:
            if "=" not in text:
                raise FlagError(f"-D {text}: write -D {text}=VALUE")
        self.defines = dict(text.split("=", 1) for text in defines)
        self.shapes = dict(map(_shape, shapes))
        if wrong := [text for text in tuned if "=" not in text]:
            raise FlagError(f"--tuned {wrong[0]}: write it as in --tuned n=4096")
        self.tuned = dict(text.split("=", 1) for text in tuned)

    def require_known(self, names: Iterable[str]) -> None:
        """A misspelt name must not leave a default in force."""
        known = sorted(set(names))
        for flag, given in (
            ("--dtype", self.dtypes),
            ("--shape", self.shapes),
            ("-D", self.defines),
            ("--tuned", self.tuned.keys() - {"cores", "device"}),
        ):
            for name in given:
                if name and name not in known:
                    has = f"; the parameters are {listing(known, 'and')}" if known else ""
                    raise FlagError(f"{flag} {name}=...: no kernel has that parameter{has}")

    def constants_of(self, op: Any) -> dict[str, Any]:
        """What `-D` gives those of an operator that is one function."""
        names = self.defines.keys() & getattr(op, "constant_names", ())
        return {name: _parse(op.kernel.parameters[name], self.defines[name]) for name in names}

    def with_constants(self, op: Any) -> Any:
        constants = self.constants_of(op)
        return op.with_constants(**constants) if constants else op

    def specialise(
        self, kernel: JitFunction, note: Callable[[str], None] = lambda text: None
    ) -> Specialisation:
        values, needed = {}, {}
        for name, parameter in kernel.parameters.items():
            try:
                values[name] = self._value(parameter, self.dtypes.get("", kernel.default_dtype))
            except LookupError as flag:
                needed[name] = str(flag.args[0])
        if open_names := [n for n in getattr(kernel, "tuned", ()) if n not in self.defines]:
            chosen = driver.stored_config(kernel, values, self.tuned, note)
            values |= {name: Constant(chosen[name]) for name in open_names if name in chosen}
            values = {name: values[name] for name in kernel.parameters if name in values}
        if missing := [flag for name, flag in needed.items() if name not in values]:
            bare = any(
                kernel.parameters[name].role in ("address", "tensor")
                for name in kernel.parameters.keys() - values
            )
            raise FlagError(
                f"{kernel.name} needs more to compile; add {listing(missing, 'and')}"
                + ". `--dtype T` sets every array at once" * bare
                + ". Or launch it once, to store a tuned choice" * bool(open_names and not chosen)
            )
        try:
            bound = inspect.BoundArguments(kernel.signature, values)
            return specialise(kernel.name, bound, kernel.parameters, launch=False)
        except (TypeError, ValueError) as error:
            raise FlagError(str(error)) from None

    def _value(self, parameter: Parameter, any_address: DataType | None) -> Any:
        """Raises LookupError with the flag to add."""
        name, role = parameter.name, parameter.role
        if name in self.defines:
            return Constant(_parse(parameter, self.defines[name]))
        if role == "tensor":
            return self._tensor(
                parameter, self.dtypes.get(name, as_dtype(parameter.element) or any_address)
            )
        if name in self.shapes:
            raise FlagError(f"--shape {name}=...: {name} is not an asc.Tensor")
        if name in self.dtypes:
            if role in ("constant", "struct"):
                raise FlagError(f"--dtype {name}=...: {name} is not an address or a number; use -D")
            return self.dtypes[name]
        if role == "address" and (dtype := parameter.element or any_address):
            return as_dtype(dtype)
        if role == "number":
            return DataType(parameter.dtype)
        if role == "struct":
            return parameter.annotation
        if parameter.has_default and role != "address":
            return parameter.default
        if parameter.is_variadic:
            return ()
        if role == "address":
            raise LookupError(f"--dtype {name}=T")
        raise LookupError(f"-D {name}=VALUE" if role else f"an annotation on {name}")

    def _tensor(self, parameter: Parameter, dtype: DataType | None) -> TensorStandIn:
        shape = self.shapes.get(parameter.name, self.shapes.get(""))
        if dtype is None:
            raise LookupError(f"--dtype {parameter.name}=T")
        if shape is None and parameter.rank is None:
            raise LookupError(f"--shape {parameter.name}=LENGTHS")
        if shape is None:
            return TensorStandIn(dtype, parameter.rank)
        strides = [max(prod(shape[n + 1 :]), 1) for n in range(len(shape))]
        return TensorStandIn(dtype, len(shape), (*shape, *strides))


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, spelt = text.rpartition("=")
    if not re.fullmatch(r"([0-9]{1,12}([x,][0-9]{1,12})*)?", spelt):
        raise FlagError(f"--shape {text}: give the lengths, as in --shape x=4096x128")
    return name, tuple(map(int, re.findall("[0-9]+", spelt)))


def _parse(parameter: Parameter, text: str) -> Any:
    kind = getattr(parameter.annotation, "kind", None)
    if parameter.annotation in PYTHON_DTYPES:
        kind = parameter.annotation
    if kind is str:
        return text
    owner, _, member = text.removeprefix("asc.").rpartition(".")
    named = kind or (ENUMS[owner].python_class if owner in ENUMS else type(parameter.default))
    value: Any = {"true": True, "false": False}.get(text, text)
    if isinstance(named, enum.EnumMeta):
        if member not in named.__members__:
            raise FlagError(f"-D {parameter.name}={text}: use {listing(named.__members__)}")
        return named[member]
    try:
        value = float(text) if kind is float else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        value = as_dtype(member) or value
    is_absent = value is None and parameter.role in ("address", "tensor", "constant", "")
    if parameter.role in ("address", "tensor", "struct") and not is_absent:
        raise FlagError(f"-D {parameter.name}={text}: that parameter is given at run time")
    wanted = {int: int, bool: int, float: float, DataType: DataType}.get(kind, object)  # type: ignore[arg-type]
    if not isinstance(value, wanted) and not is_absent:
        raise FlagError(f"-D {parameter.name}={text}: the value must be {kind.__name__}")  # type: ignore[union-attr]
    return value
