"""What an operator's author declares, and the checks that need no tracing."""

import inspect
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

from ascpy.diagnostics import listing
from ascpy.dialects.dtypes import fits
from ascpy.emit.identifiers import identifier
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.language.dtypes import DataType
from ascpy.language.structs import Struct
from ascpy.language.traced import plain
from ascpy.operator.cann_names import (
    following,
    renamed_config,
    require_name,
    require_new_name,
    snake_case,
)
from ascpy.operator.cann_types import dtype_name
from ascpy.operator.host_emit import FRAMEWORK_NAMES

MAX_KEY = 10**9
MAX_OPTIONAL_INPUTS = 4
_MAX_LISTED = 12
# With the values that a dynamic shape needs. CANN sets them only in a configuration that it makes.
OP_DEF_FLAGS = {
    "DynamicCompileStaticFlag": True,
    "DynamicFormatFlag": True,
    "DynamicRankSupportFlag": True,
    "DynamicShapeSupportFlag": True,
    "NeedCheckSupportFlag": False,
    "PrecisionReduceFlag": True,
}
_TILING_EXTRAS = ("cores", "ub_size")
_KERNEL_EXTRAS = ("tiling", "key", "workspace")
# What a call and a package's entry name themselves.
_CALL_NAMES = (*_TILING_EXTRAS, "tiling", "workspace", "output_size", "tiling_data")

# One dtype for each input, then each output.
Combination = tuple[str, ...]


class Input(NamedTuple):
    """With `raw`, the kernel sees unsigned integers, so dtypes of one width share their code.

    `raw` may also be the one dtype that the kernel always sees, such as asc.uint8. The kernel may
    write an input that is `in_place`.
    """

    name: str
    optional: bool = False
    raw: bool | DataType = False
    in_place: bool = False


class Output(NamedTuple):
    """`dtype_from` names the attribute that chooses its dtype; `raw` is as for an Input."""

    name: str
    dtype_from: str = ""
    raw: bool | DataType = False

    @property
    def optional(self) -> bool:
        return False


class Attr(NamedTuple):
    """An int, float, bool or asc.DataType; without a default it is required.

    With `declare_default=False` only the host code knows the default, and the OpDef does not.
    """

    name: str
    kind: type
    default: Any = None
    declare_default: bool = True

    def checked(self, value: Any) -> Any:
        """A value as the attribute holds it; a dtype by its name."""
        if self.kind is DataType:
            return dtype_name(value)
        value = plain(value)
        noun, dtype, accepted = _ATTRIBUTE_KINDS[self.kind]
        if not isinstance(value, accepted) or not fits(value, dtype):
            raise ValueError(f"{self.name} must be {noun}, not {value!r}")
        return self.kind(value)


_ATTRIBUTE_KINDS: dict[type, tuple[str, str, Any]] = {
    int: ("an integer of 64 bits", "int64", int),
    float: ("a number that float32 holds", "float32", int | float),
    bool: ("True or False", "bool", int),
}


class EntryPoints(Protocol):
    """An operator's own aclnn functions, in place of those that the build generates."""

    @property
    def code_gen_options(self) -> str:
        """More arguments for `npu_op_code_gen`."""

    def files(self, operator: Any, /) -> dict[str, str]:
        """The files to add to the package, by their path in it."""

    def cmake(self, operator: Any, /) -> str:
        """The lines of op_host/CMakeLists.txt that define the library `cust_opapi`."""


def declaring_module() -> dict[str, Any]:
    """The globals of the file that declares an operator, even through a function of another."""
    frame: Any = sys._getframe()
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    found: dict[str, Any] = frame.f_globals
    return found


def require_free_names(operator: str, names: Iterable[str], reserved: Sequence[str] = ()) -> None:
    reserved = (*_CALL_NAMES, *reserved)
    # The build makes macros of the names in upper case.
    taken = {name.upper() for name in reserved}
    for name in names:
        if identifier(name) != name or name.upper() in taken or name in FRAMEWORK_NAMES:
            raise ValueError(
                f"{name!r} cannot name a tensor or an attribute of {operator}; use an ASCII "
                f"name of its own that is neither reserved in C++ nor {listing(reserved)}"
            )
        taken |= {name.upper(), f"{name}_dtype".upper()}


def require_inputs(operator: str, inputs: Sequence[Input]) -> None:
    optional = sum(each.optional for each in inputs)
    if optional == len(inputs):
        raise ValueError(f"{operator} needs a required input and an output")
    if optional > MAX_OPTIONAL_INPUTS:
        raise ValueError(
            f"{operator} has {optional} optional inputs, and the limit is "
            f"{MAX_OPTIONAL_INPUTS}: each doubles the number of kernels"
        )


class Declaration:
    # What its functions may take beside tensors and attributes.
    _reserved: Sequence[str] = ("key", "constants")

    def __init__(
        self,
        name: str,
        *,
        inputs: Sequence[str | Input],
        outputs: Sequence[str | Output],
        dtypes: Iterable[Any],
        shape: Callable[..., Any] | str,
        tiling: Callable[..., Any],
        kernel: JitFunction,
        attrs: Sequence[Attr] = (),
        keys: Iterable[int] = (0,),
        constants: Callable[..., Struct] | None = None,
        tiling_form: str = "struct",
        config: Mapping[str, bool | str] | None = None,
        aclnn: EntryPoints | None = None,
        frozen: bool = False,
        stands_in: bool = False,
    ) -> None:
        require_name(name)
        self.name, self.snake_name, self.stands_in = name, snake_case(name), stands_in
        self.declared_in = declaring_module()
        self.inputs = _entries(inputs, Input, "inputs")
        self.outputs = _entries(outputs, Output, "outputs")
        self.tensors: list[Input | Output] = [*self.inputs, *self.outputs]
        self.input_names = [each.name for each in self.inputs]
        self.optional = [each.name for each in self.inputs if each.optional]
        self.updated = [each for each in self.inputs if each.in_place]
        self.attrs = [checked_attribute(each) for each in listed(attrs, "attrs")]
        self._check_names()
        self.combinations = self._combinations(listed(dtypes, "dtypes"))
        self.constants, self.aclnn, self.frozen = constants, aclnn, frozen
        if self.updated and hasattr(aclnn, "entry_points"):
            raise ValueError(f"{name} has an input in place, so leave its aclnn function to CANN")
        self.config = checked_config(config or {})
        if tiling_form not in ("struct", "macro"):
            raise ValueError(f"tiling_form is {tiling_form!r}; use 'struct' or 'macro'")
        self.tiling_form = tiling_form
        self._implement(shape, tiling, kernel, keys)
        # The name that its tiling struct and its entry points were written for.
        self.declared_name = name

    def _implement(self, shape: Any, tiling: Any, kernel: JitFunction, keys: Iterable[int]) -> None:
        self.keys = _checked_keys(listed(keys, "keys"))
        self.shape = shape if isinstance(shape, str) else _host_function(shape, "shape")
        self.tiling = _host_function(tiling, "tiling")
        if not isinstance(kernel, JitFunction):
            raise TypeError(f"the kernel of {self.name} must be a function with @asc.jit")
        self.kernel = kernel
        self._check_parameters()
        self.tiling_struct = self._tiling_struct()

    @property
    def functions(self) -> list[DeviceFunction]:
        """Those of the author's that it is made of."""
        return [f for f in (self.shape, self.tiling, self.kernel) if isinstance(f, DeviceFunction)]

    def renamed(self, name: str) -> Self:
        """The same operator as a type of its own, whose package replaces nothing."""
        if name == self.name:
            return self
        require_new_name(name)
        other = type(self)(
            name,
            inputs=self.inputs,
            outputs=self.outputs,
            dtypes=self.combinations,
            shape=self.shape,
            tiling=self.tiling,
            kernel=self.kernel,
            attrs=self.attrs,
            keys=self.keys.values(),
            constants=self.constants,
            tiling_form=self.tiling_form,
            config=renamed_config(self.config, self.name, name),
            aclnn=self.aclnn,
            frozen=self.frozen,
        )
        other.declared_name = self.declared_name
        return other

    def own(self, name: str) -> str:
        """What a name that was written for this operator is, if that has been renamed."""
        is_renamed = self.name != self.declared_name
        return following(name, self.declared_name, self.name) if is_renamed else name

    def _check_names(self) -> None:
        require_inputs(self.name, self.inputs)
        if not self.outputs and not self.updated:
            raise ValueError(f"{self.name} needs a required input and an output")
        names = [each.name for each in self.tensors] + [each.name for each in self.attrs]
        refs = [f"{each.name}_ref" for each in self.updated]
        require_free_names(self.name, [*names, *refs], self._reserved)
        choosers = ["", *(each.name for each in self.attrs if each.kind is DataType)]
        for output in self.outputs:
            if output.dtype_from not in choosers:
                raise ValueError(
                    f"the dtype of {output.name} comes from {output.dtype_from!r}; declare "
                    f"asc.Attr({output.dtype_from!r}, asc.DataType)"
                )

    def _combinations(self, rows: Iterable[Any]) -> list[Combination]:
        names = [each.name for each in self.tensors]
        found = []
        for row in rows:
            given = row if isinstance(row, tuple | list) else [row] * len(names)
            if len(given) != len(names):
                raise ValueError(f"{row!r} must have one dtype each for {listing(names, 'and')}")
            found.append(tuple(map(dtype_name, given)))
        if not found or len(set(found)) < len(found):
            raise ValueError(f"{self.name} needs dtype combinations, each listed once")
        return found

    def _check_parameters(self) -> None:
        inputs, attrs = [each.name for each in self.inputs], [each.name for each in self.attrs]
        tensors = [each.name for each in self.tensors]
        if not isinstance(self.shape, str):
            _require_parameters(self.shape.source.function, [*inputs, *attrs])
        elif self.shape not in inputs or self.shape in self.optional:
            raise ValueError(f"shape is {self.shape!r}; give a function, or a required input")
        extras = [*_TILING_EXTRAS, *(["constants"] if self.constants else [])]
        _require_parameters(self.tiling.source.function, [*tensors, *attrs, *extras])
        dtypes = [f"{name}_dtype" for name in tensors]
        _require_parameters(self.kernel.source.function, [*tensors, *_KERNEL_EXTRAS, *dtypes])
        if self.constants:
            _require_parameters(self.constants, tensors)

    def _tiling_struct(self) -> type[Struct]:
        parameter = self.kernel.parameters.get("tiling")
        if parameter is None or parameter.role != "struct":
            raise TypeError(
                f"{self.kernel.name} needs a parameter `tiling`, annotated with its asc.Struct"
            )
        struct: type[Struct] = parameter.annotation
        require_host_fields(struct, may_nest=self.tiling_form == "struct")
        return struct

    def float_inputs(self) -> list[str]:
        return floats_among(self.input_names, self.combinations)

    @property
    def by_preference(self) -> list[Combination]:
        """Where an absent input leaves a choice, the combination with the fewest dtypes wins."""
        if not self.optional:
            return self.combinations
        return sorted(self.combinations, key=lambda row: len(set(row)))


def floats_among(names: Sequence[str], combinations: Sequence[Combination]) -> list[str]:
    columns = zip(names, zip(*combinations, strict=True), strict=False)
    return [name for name, dtypes in columns if any(DataType(d).is_float() for d in dtypes)]


def combination_of(
    operator: str,
    tensors: Sequence[Input | Output],
    combinations: Iterable[Combination],
    dtypes: Mapping[str, str],
) -> Combination:
    """The first that has these dtypes, by tensor. Raises TypeError."""
    columns = [n for n, tensor in enumerate(tensors) if tensor.name in dtypes]
    rows: dict[tuple[str, ...], Combination] = {}
    for row in combinations:
        rows.setdefault(tuple(row[column] for column in columns), row)
    wanted = tuple(dtypes[tensors[column].name] for column in columns)
    if wanted in rows:
        return rows[wanted]
    given = listing([f"{name} of {dtype}" for name, dtype in dtypes.items()], "with")
    if len(rows) > _MAX_LISTED:
        # Those that differ in the last dtype alone, or else what the first may be.
        near = [row[-1] for row in rows if row[:-1] == wanted[:-1]]
        name = list(dtypes)[-1 if near else 0]
        takes = f"{name} may be {listing(near or dict.fromkeys(row[0] for row in rows))}"
    elif all(len(set(row)) == 1 for row in rows):
        takes = f"it takes {listing(row[0] for row in rows)}" + ", all alike" * (len(wanted) > 1)
    else:
        takes = "it takes " + listing(f"({', '.join(row)})" for row in rows)
    raise TypeError(f"{operator} does not take {given}; {takes}")


def require_host_fields(struct: type[Struct], may_nest: bool = True) -> None:
    for field in struct._fields.values():
        if field.struct and not may_nest:
            raise TypeError(f"{field.title} is a nested struct, which the macro form cannot hold")
        if field.struct:
            require_host_fields(field.struct)
        elif field.dtype in ("float16", "bfloat16"):
            raise TypeError(f"{field.title} is {field.dtype}, which the host lacks; use float32")


def listed(given: Iterable[Any], title: str) -> list[Any]:
    if isinstance(given, str | Attr) or not isinstance(given, Iterable):
        raise TypeError(f"{title} must be a list, even of one item, not {given!r}")
    return list(given)


def _entries(given: Sequence[Any], kind: Any, title: str) -> list[Any]:
    if isinstance(given, str | kind) or not all(isinstance(each, str | kind) for each in given):
        raise TypeError(f"{title} must be a list, each item a name or an asc.{kind.__name__}")
    return [kind(each) if isinstance(each, str) else each for each in given]


def checked_attribute(attr: Attr) -> Attr:
    if not isinstance(attr, Attr) or attr.kind not in (*_ATTRIBUTE_KINDS, DataType):
        raise TypeError(f"{attr!r} must be an asc.Attr of int, float, bool or asc.DataType")
    return attr if attr.default is None else attr._replace(default=attr.checked(attr.default))


def _checked_keys(keys: Iterable[int]) -> dict[int, int]:
    """Each key's number, and the key as declared, which may be a member of an IntEnum."""
    numbered = {operator.index(key): key for key in keys}
    if not numbered or not all(0 <= number <= MAX_KEY for number in numbered):
        raise ValueError(f"keys must be one or more integers from 0 to {MAX_KEY:,}")
    return numbered


def checked_config(config: Mapping[str, bool | str]) -> dict[str, bool | str]:
    for key, value in config.items():
        if not isinstance(value, bool if key in OP_DEF_FLAGS else str if "." in key else ()):
            raise ValueError(
                f"config cannot set {key!r} to {value!r}; it takes True or False for "
                f"{listing(OP_DEF_FLAGS, 'and')}, and text for keys such as 'opFile.value'"
            )
        is_name = key in ("opFile.value", "opInterface.value")
        if is_name and identifier(str(value), is_global=key == "opInterface.value") != value:
            raise ValueError(f"{key} is {value!r}; use a name that is free in C++")
    return dict(config)


def _host_function(function: Any, title: str) -> DeviceFunction:
    if isinstance(function, DeviceFunction):
        return function
    if not inspect.isfunction(function) or function.__name__ == "<lambda>":
        raise TypeError(f"the {title} function must be made by `def`, not {function!r}")
    return DeviceFunction(function)


def _require_parameters(function: Callable[..., Any], offered: Collection[str]) -> None:
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in offered and parameter.default is parameter.empty:
            raise TypeError(
                f"{function.__name__} takes {name!r}, which the operator does not give it; "
                f"it may take {listing(offered, 'and')}"
            )
