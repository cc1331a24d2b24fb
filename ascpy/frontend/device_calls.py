"""Traces calls to helpers and vector functions."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import dissolve, erase
from ascpy.dialects.asc.control import FuncOp, HelperOp, InvokeOp, ReturnOp
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.values import AddressOfOp
from ascpy.dialects.target import CoreKind
from ascpy.frontend.choices import operands_at, through_variables
from ascpy.frontend.flow import Flow, active_trace
from ascpy.frontend.merging import Unmergeable, common_type, traced_like
from ascpy.frontend.parameters import Parameter
from ascpy.language.builder import Expansion, current
from ascpy.language.constexpr import Constant
from ascpy.language.location import here, refusal
from ascpy.language.params import Record
from ascpy.language.scalar import Scalar, bounds_of, convert, is_number, kind_of
from ascpy.language.tensors import LocalTensor, UbAddress
from ascpy.language.traced import Traced, plain

# The frames that tracing adds to Python's own: for nested operands, and for each call of a helper.
# Any more would let a plain function that recurses through C, as by `sorted`, overflow the stack.
_FRAMES, _FRAMES_PER_CALL, _MAX_CALLS = 500, 5, 1_000


def run(
    function: Callable[..., Any], bound: inspect.BoundArguments, kind: type[Flow] = Flow
) -> Flow:
    """Runs a rewritten function into the open block."""
    trace = active_trace()
    if any(flow.function.__code__ is function.__code__ for flow in trace.flows):
        raise refusal(
            f"{function.__name__} calls itself, and device code cannot recurse", "use a loop"
        )
    flow = kind(trace, function, bound.arguments)
    trace.flows.append(flow)
    with headroom(_FRAMES + _FRAMES_PER_CALL * min(len(trace.flows), _MAX_CALLS)):
        function(*bound.args, **bound.kwargs)
    trace.flows.pop()
    return flow


def run_without_result(function: Callable[..., Any], bound: inspect.BoundArguments) -> None:
    """Runs a kernel or a vector function."""
    for op, value in run(function, bound).returns:
        if value is not None:
            raise CompileError(
                f"{function.__name__} cannot return a value", "write it to a tensor", op.location
            )
        if op.parent is current().blocks[0]:
            erase(op)


def bind(
    signature: inspect.Signature, name: str, args: Any, keywords: Any
) -> inspect.BoundArguments:
    try:
        bound = signature.bind(*args, **keywords)
    except TypeError as error:
        wanted = ", ".join(signature.parameters)
        raise refusal(f"{name}(): {error}", f"call it as {name}({wanted})") from None
    bound.apply_defaults()
    return bound


def trace_helper(
    function: Callable[..., Any], bound: inspect.BoundArguments, inline: bool = False
) -> Any:
    """With `inline`, it becomes a C++ function only if it has `return`s that need one."""
    trace = active_trace()
    named: dict[str, SSAValue] = {}
    for name, value in bound.arguments.items():
        if isinstance(value, Constant):
            bound.arguments[name] = value.value
        elif isinstance(value, Traced) and (ssa := vars(value).get("ssa")) and trace.sees(ssa):
            named[name] = ssa
    had_pipe, location = trace.pipe is not None, here()
    trace.expansions.append(Expansion("call", trace))
    body = trace.open(Block(), run_time=False)
    flow = run(function, bound)
    trace.close()
    trace.expansions.pop()

    def close(result: Any = None) -> HelperOp:
        names, symbol = tuple(named), function.__name__
        operands = list(named.values())
        return trace.add(
            HelperOp, operands, result, [body], location, symbol=symbol, arg_names=names
        )

    if len(flow.returns) > 1 or any(op.parent is not body for op, _ in flow.returns):
        return _merge_returns(flow, body, close)
    value = flow.returns[0][1] if flow.returns else None
    is_inlined = inline or trace.kind == "vf" or (trace.pipe is not None and not had_pipe)
    made_here = isinstance(value, Scalar) and not trace.sees(value.ssa) and is_number(value)
    if made_here and not is_inlined and any(op.regions for op in body.ops):
        return _merge_returns(flow, body, close)
    if flow.returns:
        erase(flow.returns[0][0])
    if isinstance(value, Traced) and "ssa" in vars(value) and not trace.sees(value.ssa):
        # The caller's name for a result says more than the helper's.
        vars(value)["_was_returned"] = True
    op = close()
    if is_inlined or (value is not None and not is_number(plain(value))) or made_here:
        dissolve(op)
    return value


def _merge_returns(flow: Flow, body: Block, close: Callable[..., HelperOp]) -> Any:
    """The result of a helper that becomes a C++ function with `return`s of its own."""
    values = [value for _, value in flow.returns]
    ends, locations = [], [op.location for op, _ in flow.returns]
    for op, _ in flow.returns:
        blocks: list[Any] = [op.parent]
        while blocks[0] is not body:
            blocks.insert(0, blocks[0].parent_block())
        ends.append(blocks)
        erase(op)

    def add_returns(operands: list[list[SSAValue]]) -> None:
        for blocks, given, location in zip(ends, operands, locations, strict=True):
            if given or blocks[-1] is not body:
                blocks[-1].add_op(ReturnOp.make(given, None, location))

    try:
        if not all(is_number(plain(value)) for value in values):
            load = through_variables(ends, values)
            add_returns([[] for _ in ends])
            close()
            return load()
        kind = common_type(values)
        add_returns([[operand] for operand in operands_at(ends, values, kind)])
    except Unmergeable as failure:
        message = f"the result of {flow.function.__name__} {failure}"
        raise CompileError(message, failure.fix, locations[0]) from None
    return traced_like(values, close(kind).results[0])


def nested(function: Callable[..., Any], inline: bool = False) -> Callable[..., Any]:
    signature = inspect.signature(function, follow_wrapped=False)

    @functools.wraps(function)
    def helper(*args: Any, **keywords: Any) -> Any:
        return trace_helper(function, bind(signature, function.__name__, args, keywords), inline)

    return helper


def trace_vector_function(
    function: Callable[..., Any], bound: inspect.BoundArguments, parameters: dict[str, Parameter]
) -> None:
    trace = active_trace()
    body = Block()
    passed: dict[str, SSAValue] = {}

    def pass_in(name: str, value: Any, parameter: Parameter) -> Any:
        if type(value) in (tuple, list):
            return type(value)(pass_in(f"{name}{i}", v, parameter) for i, v in enumerate(value))
        if isinstance(value, LocalTensor):
            pointer = types.UbPointerType.of(value.dtype.name)
            passed[name] = trace.add(AddressOfOp, [value.operand(trace)], pointer).result
            return UbAddress.of(body.insert_arg(pointer, len(body.args)))
        if isinstance(value, Scalar) or (is_number(plain(value)) and parameter.dtype):
            number = _vector_function_scalar(name, plain(value), parameter)
            passed[name] = number.operand(trace)
            low, _ = bounds_of(plain(value)) or (-1, 0)
            inner = Scalar.of(body.insert_arg(number.ssa.type, len(body.args)))
            widest = bounds_of(inner)
            return Scalar.bounded(inner.ssa, (0, widest[1])) if widest and low >= 0 else inner
        if isinstance(value, Traced) and "ssa" in vars(value) and not isinstance(value, Record):
            raise refusal(
                f"a vector function takes LocalTensors and numbers, but {name} is {value!r}",
                "copy the data into a LocalTensor, or pass the fields one by one",
            )
        return value.value if isinstance(value, Constant) else value

    for name, value in bound.arguments.items():
        bound.arguments[name] = pass_in(name, value, parameters[name])
    with trace.function("vf", body):
        run_without_result(function, bound)
    # Each call has its own copy, until `outline-helpers` merges the equal ones.
    symbol = f"{function.__name__}.{len(trace.functions)}"
    location = here()
    trace.functions.append(
        FuncOp.make(
            (),
            None,
            location,
            [body],
            symbol=symbol,
            kind="vf",
            core=CoreKind.VECTOR,
            arg_names=tuple(passed),
        )
    )
    trace.add(InvokeOp, list(passed.values()), symbol=symbol)


def _vector_function_scalar(name: str, value: Any, parameter: Parameter) -> Scalar:
    """Integers go in as 32 bits, which is what the vector unit's own scalar unit has."""
    dtype = parameter.dtype or kind_of(value)
    if parameter.annotation is int or (not parameter.dtype and dtype == "int64"):
        dtype = "int32"
    if bounds_of(value) is None and "int" in dtype:
        raise refusal(f"{name} must be an integer, not a float", "convert it with int()")
    return value if isinstance(value, Scalar) and not is_number(value) else convert(value, dtype)
