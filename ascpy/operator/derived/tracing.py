"""Traces a function with `@asc.op`, whose host code and kernel are then still one."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import erase, location
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.target import CoreKind
from ascpy.frontend.device_calls import run
from ascpy.frontend.flow import Flow, Trace
from ascpy.frontend.source import definition_position
from ascpy.frontend.tracing import traced
from ascpy.language.automatic import request_sync
from ascpy.language.builder import current
from ascpy.language.location import located, refusal
from ascpy.language.printing import run_time_assert
from ascpy.language.scalar import Scalar
from ascpy.language.structs import PYTHON_DTYPES
from ascpy.language.tiles import shapes, windows
from ascpy.language.tiles.values import Tile, require_tile_dtype
from ascpy.language.tiles.views import Tensor
from ascpy.language.traced import plain
from ascpy.operator.derived.interface import Interface
from ascpy.operator.derived.tensors import Dense, Memory, require_size, size_of
from ascpy.operator.host_values import TENSOR, Shape, TensorInfo
from ascpy.operator.interpreter import Interpreter, Rejection

# What `asc.static` gives where only the operator's outputs are asked for.
_ANY_LENGTH = 64


class Request(NamedTuple):
    """What one trace is for."""

    # Of the inputs that are given.
    dtypes: Mapping[str, str]
    # The constants, and the attributes that count as such.
    constants: Mapping[str, Any]
    ranks: Mapping[str, int] = {}
    # The host's arguments, if it is for one call. If there are none, the trace will not be run.
    call: Mapping[str, Any] | None = None


class Result(NamedTuple):
    memory: Memory
    # None for an input.
    shape: SSAValue | None


class _Rejected(BaseException):
    """Ends a trace that no call can get past."""


class OperatorTrace:
    """The body takes the host's arguments, then an address for each input and allocation."""

    def __init__(self, interface: Interface, request: Request) -> None:
        self.interface, self.request = interface, request
        self.where = location(*definition_position(interface.kernel.source.function))
        kinds: dict[str, Any] = {name: TENSOR for name in interface.input_names}
        kinds |= {a.name: types.ScalarType.of(PYTHON_DTYPES[a.kind]) for a in interface.attrs}
        self.body = Block(arg_types=kinds.values())
        self.arguments: dict[str, SSAValue] = dict(zip(kinds, self.body.args, strict=True))
        self.memories: list[Memory] = []
        self._inputs: list[Dense] = []
        self.functions: list[FuncOp] = []
        # None if every path is rejected.
        self.results: list[Result] | None = None
        self.returns_tuple = False
        # The inputs whose shapes it has looked at, in order, and the numbers of `asc.static`.
        self.asked: list[str] = []
        self.statics: list[SSAValue] = []

    def last_asked(self) -> str:
        """The input whose rank is most likely to blame for an error here."""
        free = [name for name in self.asked if name and name not in self.request.ranks]
        return free[-1] if free else ""

    def record(self, trace: Trace) -> None:
        kernel, trace.operator, self.functions = self.interface.kernel, self, trace.functions
        with trace.function("kernel", self.body), suppress(_Rejected):
            with located(self.where):
                request_sync()
                given = {name: self._argument(name) for name in kernel.parameters}
            bound = inspect.BoundArguments(kernel.signature, given)
            for op, _ in run(kernel.source.traceable(), bound, _EntryFlow).returns:
                if op.parent is self.body:
                    erase(op)

    def _argument(self, name: str) -> Any:
        dtypes, constants, ranks, _ = self.request
        if name in constants:
            return constants[name]
        if name not in self.interface.input_names:
            return Scalar.of(self.arguments[name])
        if name not in dtypes:
            return None
        shape: Any = TensorInfo.of(self.arguments[name]).shape
        if name in ranks:
            shape = [shapes.extent(shape[n]) for n in range(ranks[name])]
        made = Dense.shaped(self._memory(require_tile_dtype(dtypes[name]), name), shape, name)
        self._inputs.append(made)
        return made

    def _memory(self, dtype: str, name: str = "") -> Memory:
        pointer = self.body.insert_arg(types.GmPointerType.of(dtype), len(self.body.args))
        self.memories.append(memory := Memory(pointer, name, is_input=bool(name)))
        return memory

    def allocate(self, shape: Any, dtype: str) -> Dense:
        shape = plain(shape)
        if not isinstance(shape, Shape):
            shape = [*map(windows.as_dim, shape if isinstance(shape, tuple | list) else [shape])]
            shapes.require_rank(len(shape))
        made = Dense.shaped(self._memory(dtype), shape, self.last_asked())
        size = made._whole_shape.size
        made._memory.size = size.ssa
        # Counting the elements also rejects a negative length.
        problem = "a tensor would have {} elements, and the limit is 2^40"
        if not getattr(shape, "_is_real", False):
            shapes.require(size <= shapes.MAX_EXTENT, problem, "make it smaller", size)
        return made

    def holding(self, tile: Tile, shape: Any) -> Dense:
        """A new tensor with the elements of a tile."""
        if current().loop_blocks:
            raise refusal(
                "a tile of a loop cannot be returned, nor take a shape whose rank varies",
                "make the output with asc.empty before the loop, and store into it",
            )
        made = self.allocate(shape, tile.dtype.name)
        if isinstance(shape, Shape):
            require_size(tile.size, size_of(shape))
        Dense.shaped(made._memory, tile.shape)[...] = tile
        return made

    def reject(self, message: object) -> NoReturn:
        run_time_assert(False, message)
        raise _Rejected

    def static(self, value: Scalar) -> int:
        if not (call := self.request.call):
            if call is not None:
                return _ANY_LENGTH
            raise refusal(
                "a package serves every shape, so asc.static cannot be in it",
                "assert that the length equals a constant, and use the constant",
            )
        interpreter = Interpreter()
        interpreter.values = {ssa: call[name] for name, ssa in self.arguments.items()}
        try:
            found: int = interpreter[value.operand(current())]
        except Rejection as rejection:
            self.reject(str(rejection))
        except KeyError:
            raise refusal(
                "asc.static needs a number that follows from shapes and attributes",
                "work it out without a run-time branch or loop",
            ) from None
        self.statics.append(shapes.number(value))
        return found

    def leave(self, value: Any) -> None:
        is_tuple = isinstance(value, tuple | list)
        found = [*map(self._result, value if is_tuple else [] if value is None else [value])]
        memories = [each.memory for each in found]
        if len(set(memories)) < len(memories):
            raise refusal("this returns one tensor twice", "return a copy(), as in `y, y.copy()`")
        earlier = found if self.results is None else self.results
        if len(earlier) != len(found) or not all(map(_is_alike, earlier, found)):
            raise refusal(
                "this returns other tensors than an earlier `return` does",
                "make the outputs once, before the branch, and return those from every path",
            )
        self.results, self.returns_tuple = earlier, is_tuple

    def _result(self, value: Any) -> Result:
        if not isinstance(value, Tile):
            raise refusal(
                f"an operator returns tensors, not {value!r}",
                "store it into `asc.empty((), dtype)`, and return that",
            )
        if isinstance(value, Dense) and any(value is each for each in self._inputs):
            return Result(value._memory, None)
        if not isinstance(value, Dense):
            name = "" if isinstance(value, Tensor) else getattr(value.ssa.owner, "label", "")
            value = self.holding(value, value.shape)
            value._take_name(name or "")
        elif value._memory.is_input:
            value = self.holding(value.reshape(-1), value.shape)
        return Result(value._memory, value._whole_shape.ssa)

    def kernel(self) -> FuncOp:
        names = (*self.arguments, *[memory.name for memory in self.memories])
        details: dict[str, Any] = {"kind": "kernel", "core": CoreKind.VECTOR, "arg_names": names}
        symbol = self.interface.kernel.name
        return FuncOp.make((), None, self.where, [self.body], symbol=symbol, **details)


def _is_alike(first: Result, second: Result) -> bool:
    return first.memory is second.memory and first.shape is second.shape


class _EntryFlow(Flow):
    def leave(self, value: Any = None) -> None:
        self.builder.operator.leave(value)
        super().leave()


class Attempt(NamedTuple):
    """A trace, as far as it got."""

    trace: OperatorTrace
    error: CompileError | None


def trace_operator(interface: Interface, request: Request) -> Attempt:
    made: list[OperatorTrace] = []

    def once(trace: Trace) -> ModuleOp:
        made.append(OperatorTrace(interface, request))
        made[-1].record(trace)
        return ModuleOp([])

    try:
        traced(once)
    except CompileError as error:
        return Attempt(made[-1], error)
    return Attempt(made[-1], None)
