"""An operator's function, traced for one set of dtypes and constants, and split in two."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.control import ReturnOp
from ascpy.dialects.tile.arrays import TileStoreOp
from ascpy.dialects.tile.loops import RequireOp
from ascpy.emit.identifiers import Scope
from ascpy.language.builder import current
from ascpy.language.scalar import Scalar
from ascpy.operator.derived.host_part import HostPart, HostSlicer, host_function, reject_unless
from ascpy.operator.derived.interface import Interface
from ascpy.operator.derived.kernel_part import KernelPart, leaves_of
from ascpy.operator.derived.sides import Sides
from ascpy.operator.derived.tracing import OperatorTrace, Request, trace_operator
from ascpy.operator.host_emit import FRAMEWORK_NAMES
from ascpy.operator.host_values import MAX_RANK, Shape, TensorInfo, returned_shapes
from ascpy.passes.copying import fingerprint
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.tile.writing import when

# The ranks to try for a package, in order.
_RANKS = (*range(1, MAX_RANK + 1), 0)
_TAKEN = (*FRAMEWORK_NAMES, "cores", "ub_size", "tiling", "workspace", "output_size", "tiling_data")


class _Found(NamedTuple):
    trace: OperatorTrace
    # For each input whose rank it fixes, the trace that came to need that.
    prefixes: Mapping[str, OperatorTrace]


class Case:
    """`host` gives an output's shape or a workspace's size by its Memory, a number by index."""

    def __init__(self, found: _Found) -> None:
        trace = found.trace
        self.request, self.where, self.functions = trace.request, trace.where, trace.functions
        self.results, self.returns_tuple = trace.results, trace.returns_tuple
        self.outputs = [each.memory for each in self.results or () if each.shape is not None]
        self.inputs = [memory for memory in trace.memories if memory.is_input]
        self.memories = trace.memories
        self.workspace = [m for m in self.memories if m not in (*self.inputs, *self.outputs)]
        scope = Scope(taken=[*_TAKEN, *trace.interface.parameters])
        for memory in (*self.outputs, *self.workspace):
            name = memory.name if memory.name.isascii() else ""
            memory.name = scope.claim(
                name.lower() or ("y" if memory in self.outputs else "scratch")
            )
        self.parameters = {name: value.type for name, value in trace.arguments.items()}
        sides = Sides(trace.kernel())
        stores = [op for op in all_ops(sides.kernel) if type(op) is TileStoreOp]
        written = {op.source.owner.inputs[0] for op in stores}  # type: ignore[union-attr]
        self.updated = [memory.name for memory in self.inputs if memory.pointer in written]
        wanted: dict[Any, SSAValue] = {m: m.size for m in self.workspace}
        wanted |= {r.memory: r.shape for r in self.results or () if r.shape is not None}
        wanted |= {("static", n): value for n, value in enumerate(trace.statics)}
        if not all(map(sides.hoist, wanted.values())):
            raise CompileError(
                "the shape of a tensor that this makes depends on something of the device's",
                "make it of shapes and attributes alone",
                self.where,
            )
        self._split(found, sides, wanted)

    def _split(self, found: _Found, sides: Sides, wanted: Mapping[Any, SSAValue]) -> None:
        trace, stretches, results = found.trace, self.request.call is not None, {}

        def write(given: Mapping[str, SSAValue]) -> None:
            for name, rank in self.request.ranks.items():
                _require_rank(name, rank, given, found.prefixes.get(name))
            arguments = {trace.arguments[name]: value for name, value in given.items()}
            slicer = HostSlicer(sides, arguments, stretches)
            numbers = leaves_of(sides)
            find = slicer.run([*wanted.values(), *numbers])
            results.update({key: find(value) for key, value in wanted.items()})
            self.kernel = KernelPart(
                sides, self.memories, slicer.checked, slicer.certain, stretches
            )
            for index, number in enumerate(self.kernel.numbers):
                results[index] = find(*number.sources)

        self.host = HostPart(host_function(self.parameters, "host", self.where, write), results)

    @property
    def output_dtypes(self) -> tuple[str, ...]:
        return tuple(types.dtype_of(memory.pointer) for memory in self.outputs)

    def returned(self, outputs: Sequence[Any], inputs: Mapping[str, Any]) -> Any:
        """What the function gives, with these for its new tensors."""
        new = iter(outputs)
        found = [next(new) if r.shape else inputs[r.memory.name] for r in self.results or ()]
        return tuple(found) if self.returns_tuple else found[0] if found else None

    def return_shapes(self, given: Mapping[str, SSAValue], with_statics: bool = False) -> None:
        """Writes the body of a shape function."""
        results = self.host.replay(given)
        if self.results is not None:
            shapes = [Shape.of(results[memory]) for memory in self.outputs]
            statics = [Scalar.of(v) for key, v in results.items() if isinstance(key, tuple)]
            shapes += [Shape([number]) for number in statics if with_statics]
            current().add(ReturnOp, [returned_shapes(shapes).ssa])

    @cached_property
    def shape_module(self) -> ModuleOp:
        write = lambda given: self.return_shapes(given, with_statics=True)  # noqa: E731
        remove_dead_code(function := host_function(self.parameters, "shape", self.where, write))
        return ModuleOp([function])

    @cached_property
    def kernel_key(self) -> Any:
        """Equal for kernels that are."""
        return tuple(fingerprint(f)[0] for f in (*self.functions, self.kernel.function))


def _require_rank(
    name: str, rank: int, given: Mapping[str, SSAValue], prefix: OperatorTrace | None
) -> None:
    """The author's own checks come first, as far as they need no rank."""
    shape = TensorInfo.of(given[name]).shape
    with when(shape.rank != rank):
        if prefix is not None:
            for op in all_ops(function := prefix.kernel()):
                if type(op) is RequireOp:
                    erase(op)
            sides = Sides(function)
            arguments = {prefix.arguments[each]: value for each, value in given.items()}
            HostSlicer(sides, arguments, stretches=False).run([])
        count = f"{rank} dimension{'s' * (rank != 1)}"
        reject_unless(False, f"{name} must have {count}, not {{}}", shape.rank)


def _search(interface: Interface, request: Request) -> Iterator[_Found | CompileError]:
    """Each way of fixing the ranks that the function turns out to need, until one traces."""
    trace, error = trace_operator(interface, request)
    if error is None:
        yield _Found(trace, {})
        return
    if not (name := trace.last_asked()):
        yield error
        return
    for rank in [len(request.call[name].shape)] if request.call else _RANKS:
        fixed = request._replace(ranks={**request.ranks, name: rank})
        for found in _search(interface, fixed):
            if not isinstance(found, CompileError):
                yield found._replace(prefixes={**found.prefixes, name: trace})
            elif (found.position, found.message) == (error.position, error.message):
                # The rank is not to blame.
                yield found
                return
            else:
                yield found


def traced_case(interface: Interface, request: Request) -> Case:
    """For a package it takes the least ranks that work, and for a call those that it has."""
    annotated = {name: interface.parameters[name].rank for name in request.dtypes}
    request = request._replace(ranks={n: rank for n, rank in annotated.items() if rank is not None})
    errors: list[CompileError] = []
    rejected = None
    for found in _search(interface, request):
        if isinstance(found, CompileError):
            errors.append(found)
        elif found.trace.results is not None:
            return Case(found)
        else:
            rejected = rejected or found
    if errors:
        # The one that got furthest is least likely to come of a wrong rank.
        raise max(errors, key=lambda error: error.position.line)
    assert rejected is not None
    return Case(rejected)
