"""The shape of a row in the intrinsic table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from xdsl.traits import MemoryEffect, OpTrait

from ascpy.dialects.asc import types
from ascpy.dialects.asc.traits import PURE, WRITES
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics.traits import Reads, State, Trait
from ascpy.dialects.target import Memory, Pipe

_Object = TypeVar("_Object")
REQUIRED: Any = object()
# The levels of a vector call: it takes a number of lanes, a bit for each lane, or a count.
CONTINUOUS, BITWISE, COUNT = "l0", "l1", "l2"

# Kinds of parameter that are one class of type.
_TYPED: dict[str, tuple[type[types.AscType], str]] = {
    "local": (types.LocalType, "a LocalTensor"),
    "global": (types.GlobalType, "a GlobalTensor"),
    "gm_ptr": (types.GmPointerType, "a GlobalAddress"),
    "ub_ptr": (types.UbPointerType, "a UB address (a LocalTensor argument of the vector function)"),
    "reg": (types.RegisterType, "a RegTensor"),
    "dtype": (types.DtypeType, "a dtype"),
    "element": (types.ScalarType, "a number"),
}
_NAMED = {"object": types.ObjectType, "record": types.RecordType, "enum": types.EnumType}
_NOUNS = {
    "int": "an integer",
    "bits": "a list of two integers",
    "ints": "a list of integers",
    "text": "a string",
    "counter": "a reg.Counter",
    "tensors": "a list of LocalTensors",
    "addresses": "a list of UB addresses",
    "variable": "a variable",
}
_TO_UB = "bring it into UB with asc.data_copy"
_HINTS = {
    "int": ((types.ScalarType, "divide with // instead of /, or convert with int()"),),
    "global": ((types.GmPointerType, "give the address to a GlobalTensor with set_global_buffer"),),
    "local": ((types.GmPointerType, _TO_UB), (types.GlobalType, _TO_UB)),
}
ANYWHERE = tuple(Memory)
_COUNTER = types.PlaceType.of(types.ScalarType.of("uint32"))


class Param(NamedTuple):
    name: str
    kind: str
    # An integer's C++ type, the name of an object, record, struct or enumeration, or, for an
    # `element`, the parameter whose dtype it takes. For an `array`, the dtype or record of
    # its items.
    detail: str = ""
    default: Any = REQUIRED
    # "r", "w" or "rw", for what the call does to memory or an object.
    access: str = ""
    # The range of an integer, or the members of an enumeration, that the hardware takes.
    allowed: Sequence[Any] = ()
    compile_time: bool = False
    # C++ takes it by a reference that is not const, so the argument needs a name.
    by_reference: bool = False
    # The way out for one who passes a type, or a class of types, that it does not take.
    hints: tuple[tuple[Any, str], ...] = ()
    # Where a `local` may be.
    memories: tuple[Memory, ...] = (Memory.UB,)

    def accepts(self, given: Any) -> bool:
        kind = self.kind
        if kind == "local":
            return isinstance(given, types.LocalType) and given.memory in self.memories
        if kind in _TYPED:
            return isinstance(given, _TYPED[kind][0])
        if kind in _NAMED:
            names = (self.detail, "TQueBind") if self.detail == "TQue" else (self.detail,)
            return isinstance(given, _NAMED[kind]) and given.data[0] in names
        if kind == "array":
            content = getattr(given, "content", None)
            return isinstance(content, types.ArrayType) and content.data[0].data[0] == self.detail
        if kind in ("tensors", "addresses"):
            content = getattr(given, "content", None)
            item = content.data[0] if isinstance(content, types.ArrayType) else None
            return isinstance(item, types.LocalType) if kind == "tensors" else item is types.UINT64
        if kind == "struct":
            content = getattr(given, "content", None)
            return isinstance(content, types.StructType) and content.data[0] == self.detail
        if kind == "variable":
            return given is types.PlaceType.of(types.ScalarType.of(self.detail))
        if kind == "int" and self.detail == "bool" and self.compile_time:
            return given is types.BOOL
        if kind == "int":
            return isinstance(given, types.ScalarType) and given.dtype in INT_RANGES
        if kind in ("bits", "ints"):
            return given is types.LIST or (kind == "bits" and given is types.MASK_WORDS)
        return kind == "rest" or given is (types.TEXT if kind == "text" else _COUNTER)

    def hint(self, given: Any) -> str:
        """The way out of the commonest slips, if there is one."""
        usual = _HINTS.get(self.kind, ()) if not self.compile_time else ()
        return next(
            (fix for kind, fix in (*self.hints, *usual) if kind in (given, type(given))), ""
        )

    def with_twin(self, title: str) -> "Param":
        """Where another call takes a number in its place."""
        return self._replace(hints=((types.ScalarType, f"for a scalar, call {title}"),))

    def describe(self) -> str:
        if self.kind == "local" and self.memories not in ((Memory.UB,), ANYWHERE):
            return "a LocalTensor in " + " or ".join(memory.label for memory in self.memories)
        if self.kind in _TYPED:
            return _TYPED[self.kind][1]
        if self.kind == "array":
            return f"a list of {self.detail}"
        return (
            "True or False" if self.detail == "bool" else _NOUNS.get(self.kind, f"a {self.detail}")
        )


def integer(
    name: str, ctype: str, low: int | None = None, high: int | None = None, default: Any = REQUIRED
) -> Param:
    smallest, largest = INT_RANGES[ctype]
    allowed = (smallest if low is None else low, largest if high is None else high)
    return Param(name, "int", ctype, default, allowed=allowed)


def flag(name: str, default: bool) -> Param:
    return Param(name, "int", "bool", default, allowed=(0, 1), compile_time=True)


def enum(name: str, kind: str, allowed: Sequence[str] = (), default: Any = REQUIRED) -> Param:
    return Param(name, "enum", kind, default, "", tuple(allowed or ENUMS[kind].members), True)


def one_pipe(pipes: Iterable[Pipe]) -> Param:
    return enum("pipe", "PipeID", [pipe.pipe_id for pipe in pipes])


def local(name: str, access: str = "") -> Param:
    return Param(name, "local", access=access)


def held(name: str, access: str, *memories: Memory) -> Param:
    """A LocalTensor in one of those memories."""
    return copied(name, access)._replace(memories=memories)


def copied(name: str, access: str) -> Param:
    """A LocalTensor of a copy, where the usual advice to copy first would mislead."""
    return local(name, access)._replace(hints=((types.GmPointerType, ""), (types.GlobalType, "")))


def gm(name: str, access: str = "") -> Param:
    return Param(name, "global", access=access)


DTYPE = Param("dtype", "dtype", compile_time=True)


class Dtypes(NamedTuple):
    """The combinations of dtypes that the named parameters may have."""

    names: tuple[str, ...]
    combinations: tuple[tuple[str, ...], ...]

    def beside(self, name: str, dtype: str) -> "Dtypes":
        """With one more parameter, which always has that dtype."""
        return Dtypes((*self.names, name), tuple((*given, dtype) for given in self.combinations))


def same(names: str, dtypes: str | Iterable[str] = ELEMENTS) -> Dtypes:
    params = tuple(names.split())
    listed = dtypes.split() if isinstance(dtypes, str) else dtypes
    return Dtypes(params, tuple((dtype,) * len(params) for dtype in listed))


class Braced(NamedTuple):
    """An argument that a form spells as a list in braces, after its C++ type if it has one."""

    items: "Sequence[str | Braced]"
    type: str = ""


def holes(names: Iterable[str]) -> list[str]:
    """Those parameters, as a form's spelling names them."""
    return [f"{{{name}}}" for name in names]


# The `cpp` of a form that is the constructor of its result's type.
CONSTRUCTOR = "{result}"


class Form:
    """One signature of an intrinsic.

    `cpp` is the function, or a tuple of that and its template arguments. `optional_template` is
    printed only where one of its parameters differs from its default. These name parameters in
    braces, `{dst.T}` being the C++ element type. Every parameter that they do not name is an
    argument of the call, unless it is `ignored` or `arguments` spells them, one item for each.
    An `elementwise` form touches the same elements of each tensor, those of its count or its mask.
    A form on the pipe `ALL` needs no synchronisation: it waits for every pipe, and they for it.
    `members` has the C++ names of a struct's fields that are assigned after its constructor.
    The CPU build calls `on_model` instead, with every operand; without `cpp`, only it has the call.
    """

    row: "Intrinsic"

    def __init__(
        self,
        cpp: str | tuple[str, ...],
        *params: Param,
        level: str = "",
        dtypes: Dtypes | None = None,
        optional_template: Sequence[str] = (),
        arguments: Sequence[str | Braced] = (),
        ignored: str = "",
        pipe: Pipe | None = None,
        returns: bool = False,
        effect: MemoryEffect = WRITES,
        elementwise: bool = False,
        on_model: str = "",
        traits: Sequence[Trait[Any]] = (),
        members: Mapping[str, str] | None = None,
    ) -> None:
        self.members = members or {}
        self.cpp, *self.template = (cpp,) if isinstance(cpp, str) else cpp
        self.params, self.level, self.dtypes = params, level, dtypes
        self.optional_template, self.arguments, self.ignored = optional_template, arguments, ignored
        self.constructs = cpp == CONSTRUCTOR
        self.is_method = self.cpp.startswith("{") and not self.constructs
        self.pipe, self.returns = pipe, returns
        self.elementwise, self.on_model = elementwise, on_model
        self.is_model_only = bool(on_model) and not cpp
        self._traits: tuple[OpTrait, ...] = (effect, *traits)
        self._deferred: Callable[[], Sequence[OpTrait]] = tuple
        # A row with several sets of forms tells them apart by a prefix, as in `scalar_l0`.
        self.prefix, _, last = level.rpartition("_")
        self.masking = last if last in (CONTINUOUS, BITWISE) else None
        self.positions = {param.name: index for index, param in enumerate(params)}

    def having(self, *traits: Trait[Any]) -> Self:
        self._traits += traits
        return self

    def having_on_use(self, traits: Callable[[], Sequence[Trait[Any]]]) -> Self:
        """For those of a rare form of a common row, which another family holds."""
        self._deferred = traits
        return self

    @cached_property
    def traits(self) -> tuple[OpTrait, ...]:
        return (*self._traits, *self._deferred())

    @cached_property
    def keys(self) -> frozenset[object]:
        """Its row, its traits and their classes: all that `has` answers to."""
        return _keys(self.row, self.traits)

    @cached_property
    def _objects(self) -> dict[type, list[Any]]:
        objects: dict[type, list[Any]] = {}
        for trait in self.traits:
            objects.setdefault(type(trait), []).append(getattr(trait, "what", None))
        return objects

    def every(self, verb: type[Trait[_Object]]) -> Sequence[_Object]:
        """The objects of its traits of one class."""
        return self._objects.get(verb, ())

    def one(self, verb: type[Trait[_Object]]) -> _Object | None:
        return self._objects.get(verb, (None,))[-1]

    def param_at(self, index: int) -> Param:
        """The parameter of an operand. A last one of kind `rest` has any number of them."""
        return self.params[min(index, len(self.params) - 1)]

    def dtypes_in(self, given: Sequence[Any]) -> tuple[str, ...]:
        """The dtypes of the parameters that `dtypes` constrains, from the operands' types."""
        kinds = [given[self.positions[name]] for name in self.dtypes.names] if self.dtypes else []
        return tuple(kind.data[isinstance(kind, types.RecordType)] for kind in kinds)

    def allows(self, given: Sequence[Any]) -> bool:
        return self.dtypes is None or self.dtypes_in(given) in self.dtypes.combinations


def _keys(row: "Intrinsic", traits: Sequence[OpTrait]) -> frozenset[object]:
    return frozenset((row, *traits, *map(type, traits)))


class Intrinsic:
    def __init__(
        self, name: str, title: str, forms: Sequence[Form], in_vector_function: bool = False
    ) -> None:
        """`title` is the name as a user calls it, for messages."""
        self.name, self.title, self.forms = name, title, forms
        self.in_vector_function = in_vector_function
        for form in forms:
            form.row = self

    def having(self, *traits: Trait[Any]) -> Self:
        """Gives every form these traits too."""
        for form in self.forms:
            form.having(*traits)
        return self

    @cached_property
    def keys(self) -> frozenset[object]:
        return frozenset.intersection(*[_keys(self, form._traits) for form in self.forms])

    def form(self, level: str = "") -> Form:
        return next(form for form in self.forms if form.level == level)

    def twin(self, form: Form, level: str) -> Form:
        """The form that does what a masked one does, with another kind of mask or with a count."""
        return self.form(f"{form.prefix}_{level}".removeprefix("_"))


def row(name: str, *forms: Form) -> Intrinsic:
    return Intrinsic(name, f"asc.{name}", forms)


def method(name: str, title: str, *forms: Form) -> Intrinsic:
    """A row whose first parameter is the object that it is called on."""
    return Intrinsic(name, title, forms)


def record(
    name: str,
    title: str,
    *fields: Param,
    arguments: Sequence[Braced] = (),
    in_vector_function: bool = False,
) -> Intrinsic:
    """The constructor of a parameter struct."""
    form = Form(
        CONSTRUCTOR, *fields, arguments=arguments, ignored="dtype", returns=True, effect=PURE
    )
    return Intrinsic(name, f"asc.{title}", (form,), in_vector_function)


def saturating(*rows: Intrinsic) -> list[Intrinsic]:
    """Calls whose results in a narrow float may depend on the overflow mode."""
    return [row.having(Reads(State.OVERFLOW_MODE)) for row in rows]


# Groups of dtypes, as the rows spell them.
B8 = "int8 uint8"
B16_32 = "int16 uint16 int32 uint32"
B64 = "int64 uint64"
INTEGERS = f"{B8} {B16_32} {B64}"
F16_32 = "float16 float32"
FLOATS = "float16 bfloat16 float32"
COMPLEX = "complex32 complex64"
FP8 = "float8_e4m3fn float8_e5m2 hifloat8"
FP4 = "float4_e2m1fn float4_e1m2"
