"""Launching a kernel: from the arguments to a specialisation that is kept, and onto its device."""

import inspect
import operator
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ascpy.analysis.examples import CORES, Example, example_of, function_of
from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.frontend.contents import Keys, Unreadable, is_atom
from ascpy.frontend.device_functions import KernelFunction
from ascpy.frontend.guards import MAX_BYTES, Kept, Way, part_at, ways_into
from ascpy.frontend.kernel_code import KernelCode
from ascpy.frontend.specialise import Specialisation, number_packer
from ascpy.language.traced import plain
from ascpy.runtime.arguments import Buffer, buffer_of, tensor_buffer_of
from ascpy.runtime.cpu.cpu_kernel import launch_grid
from ascpy.runtime.npu.device import device_for, device_of
from ascpy.runtime.untraced import untraced

# From a specialisation, and the objects that its constants hold by identity, to its kernel and a
# test of whether that may be used again.
Build = Callable[[Specialisation, Sequence[Any]], tuple[KernelCode, Callable[[], bool] | None]]

_INT64 = struct.Struct("<q")
_MAX_KEPT = 512
_THEIR_OWN_KEYS = frozenset({int, bool, str, type(None)})


class _Form(NamedTuple):
    """What to do with the arguments of a call, which their keywords and types decide."""

    # Of the parameters that the call leaves out; they follow its own arguments.
    defaults: tuple[Any, ...]
    # For each parameter in C++: its argument's position, its name, and what converts it.
    converters: list[tuple[int, str, Callable[[str, Any], Buffer | bytes]]]
    # The places of the addresses among those.
    addresses: list[int]
    takes_lists: bool
    # The position and name of each constant, and of each option.
    constants: list[tuple[int, str]]
    # Each set of parts that a specialisation has read of the constants that are objects.
    ways: list[tuple[Way, ...]]
    kept: dict[Hashable, Kept[KernelCode]]
    # The places of the Tensors among them, and each set of numbers that `asc.static` took.
    tensors: list[int]
    statics: dict[Hashable, Callable[[Example], Hashable]]


def _struct_bytes(name: str, value: Any) -> bytes:
    return bytes(value)


class Dispatcher:
    """Keeps the specialisations of one kernel, each for as long as its guard holds."""

    def __init__(self, kernel: KernelFunction, build: Build) -> None:
        self.kernel, self._build = kernel, build
        self._forms: dict[tuple[Any, ...], _Form] = {}

    def launcher(self, owner: Any, grid: Any, leading: tuple[Any, ...]) -> "Launcher":
        return Launcher(self, owner, grid, leading)

    @untraced
    def launch(self, cores: int, stream: Any, args: tuple[Any, ...], keywords: Any) -> None:
        given = (*args, *keywords.values()) if keywords else args
        shape = (*keywords, *map(type, given))
        form, specialisation = self._forms.get(shape), None
        if form is None:
            specialisation = self.kernel.specialise(args, keywords, launch=True)
            if specialisation.is_mocked:
                self._build(specialisation, ())
                return
            addresses = [a for a in specialisation.arguments if type(a.type) is types.GmPointerType]
            # A missing device is the first thing to say.
            device_for({address.name: address.value for address in addresses}, stream)
            form = _remembered(self._forms, shape, self._form(specialisation, args, keywords))
        given += form.defaults
        try:
            values: list[Any] = [convert(name, given[at]) for at, name, convert in form.converters]
        except (TypeError, ValueError):
            # So that a mistake is described alike whichever launches came before it.
            self.kernel.specialise(args, keywords, launch=True)
            raise
        buffers = [values[place] for place in form.addresses]
        device = device_of(buffers, stream)
        key: list[Hashable] = [_dtypes(b) if b.members else b.dtype for b in buffers]
        objects = _add_constants(key, form, given) if form.constants else None
        example: Example = {}
        if form.tensors:
            key += [len(values[place].layout) for place in form.tensors]
            most = 2 * target.GROUPS if device is None else device.vector_cores
            values, example = _with_layouts(values, cores if 0 < cores <= most else None)
            keys = [(*key, taken, of(example)) for taken, of in form.statics.items()]
            compiled = next(filter(None, (self._find(form, each, objects) for each in keys)), None)
        else:
            compiled = self._find(form, tuple(key), objects)
        if compiled is None:
            specialisation = specialisation or self.kernel.specialise(args, keywords, launch=True)
            specialisation = specialisation._replace(cores=example.get(CORES))
            compiled = self._add(form, tuple(key), objects, specialisation)
        if form.takes_lists:
            _require_listed(compiled, values)
        if compiled.shared:
            if example and compiled.has_cube_core and 2 * cores > most:
                example = {at: number for at, number in example.items() if at != CORES}
            compiled = compiled.for_launch(values, example, 0 if device is None else cores)
            values += compiled.scratch_for(values, cores) if example else ()
        if device is None:
            compiled.on_cpu.launch(cores, values)
        else:
            compiled.on_npu.launch(device, cores, values, stream)

    def _form(self, specialisation: Specialisation, args: Any, keywords: Any) -> _Form:
        parameters = specialisation.bound.signature.parameters
        names = [*list(parameters)[: len(args)], *keywords]
        missing: list[inspect.Parameter] = [p for n, p in parameters.items() if n not in names]
        positions = {name: at for at, name in enumerate([*names, *(p.name for p in missing)])}
        takes_lists = any(isinstance(a.value, list | tuple) for a in specialisation.arguments)
        form = _Form(tuple(p.default for p in missing), [], [], takes_lists, [], [], {}, [], {})
        for place, argument in enumerate(specialisation.arguments):
            convert: Any = _struct_bytes
            if type(argument.type) is types.GmPointerType:
                convert = buffer_of if argument.tensor is None else tensor_buffer_of
                form.tensors.extend([] if argument.tensor is None else [place])
                form.addresses.append(place)
            elif type(argument.type) is types.ScalarType:
                convert = number_packer(self.kernel.name, argument.type.dtype)
            form.converters.append((positions.pop(argument.name), argument.name, convert))
        form.constants.extend((at, name) for name, at in positions.items())
        return form

    def _find(self, form: _Form, key: Hashable, objects: Any) -> KernelCode | None:
        if not objects:
            kept = form.kept.get(key)
            return kept.find() if kept else None
        for ways in form.ways:
            kept = form.kept.get((key, _key_of_parts(ways, objects, Keys(MAX_BYTES))))
            if kept and (compiled := kept.find()):
                return compiled
        return None

    def _add(
        self, form: _Form, key: tuple[Any, ...], objects: Any, specialisation: Specialisation
    ) -> KernelCode:
        keys = Keys(MAX_BYTES)
        ways = ways_into(self.kernel, objects) if objects else ()
        parts = _key_of_parts(ways, objects, keys)
        compiled, holds = self._build(specialisation, keys.leaves if parts else ())
        if form.tensors:
            of = form.statics.setdefault(compiled.statics, function_of(compiled.statics))
            key = *key, compiled.statics, of(specialisation.example)
        # A trace that changes an argument has to run every time.
        if holds is not None and parts and parts == _key_of_parts(ways, objects, Keys(MAX_BYTES)):
            if objects:
                key = key, parts
                form.ways.extend({ways}.difference(form.ways))
            kept = form.kept.get(key) or _remembered(form.kept, key, Kept())
            # The key names the leaves by their ids, which no other object may take meanwhile.
            kept.add(compiled, holds, keys.leaves)
        return compiled


def _with_layouts(values: Sequence[Any], cores: int | None) -> tuple[list[Any], Example]:
    """In C++, a Tensor's lengths and strides follow its address."""
    spread, layouts = [], {}
    for value in values:
        spread.append(value)
        if (layout := getattr(value, "layout", None)) is not None:
            layouts[len(spread) - 1] = layout
            spread += map(_INT64.pack, layout)
    return spread, example_of(layouts, cores)


def _dtypes(table: Buffer) -> frozenset[str]:
    return frozenset(member.dtype for member in table.members)


def _require_listed(compiled: KernelCode, values: Sequence[Any]) -> None:
    if compiled.listed is None:
        return
    for place, value in enumerate(values):
        if getattr(value, "members", ()) and place not in compiled.listed:
            raise TypeError(
                f"argument {value.name!r} is a list of arrays, but {compiled.name} uses it as one "
                "array; pass an array, or read the list with asc.ListTensorDesc"
            )


def _add_constants(key: list[Any], form: _Form, given: Sequence[Any]) -> dict[str, Any]:
    """Adds the plain values to the key, and returns the others by name."""
    objects = {}
    for at, name in form.constants:
        value = given[at]
        if type(value) in _THEIR_OWN_KEYS:
            key.append(value)
        elif is_atom(value := plain(value)):
            key.append(Keys().of(value))
        else:
            key.append(type(value))
            objects[name] = value
    return objects


def _key_of_parts(ways: Sequence[Way], objects: Any, keys: Keys) -> Hashable:
    """None if a part is missing, or cannot be read cheaply."""
    try:
        return ways, *[keys.of(part_at(way, objects)) for way in ways]
    except (Unreadable, AttributeError):
        return None


def _remembered(table: dict[Any, Any], key: Hashable, value: Any) -> Any:
    if len(table) >= _MAX_KEPT:
        table.pop(next(iter(table)), None)
    table[key] = value
    return value


class Launcher:
    """What `kernel[cores]` and `kernel[cores, stream]` give."""

    __slots__ = ("_dispatcher", "_leading", "_owner", "cores", "stream")

    def __init__(self, dispatcher: Dispatcher, owner: Any, grid: Any, leading: Any) -> None:
        self._dispatcher, self._owner, self._leading = dispatcher, owner, leading
        self.cores, self.stream = launch_grid(grid)

    @property
    def kernel(self) -> KernelFunction:
        return self._dispatcher.kernel

    def __call__(self, /, *args: Any, **keywords: Any) -> None:
        self._dispatcher.launch(self.cores, self.stream, self._leading + args, keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._owner, (self.cores, self.stream))
