"""Makes an operator a `torch.library` custom op, with its shape inference and its gradient."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.autograd import forward_ad

from ascpy.diagnostics import listing
from ascpy.language.dtypes import DataType
from ascpy.operator import arrays
from ascpy.operator.caller import Caller, inferring
from ascpy.operator.declaration import Attr, Input
from ascpy.operator.host_library import Plan, Spec, completed, is_unknown
from ascpy.operator.inference import host_arguments
from ascpy.operator.interpreter import size_of

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator

_SCHEMA_TYPES = {int: "SymInt", float: "float", bool: "bool", str: "str", DataType: "ScalarType"}
# Stands for a size that depends on data, in a call that is then not checked.
_ANY_SIZE = 2
# Each library must outlive its registrations.
_libraries: dict[str, Any] = {}


def register(
    op: "Operator",
    namespace: str,
    backward: "Operator | None",
    name: str,
    call: Callable[..., Any] | None,
    schema: str | None,
) -> Any:
    if (call is None) != (schema is None):
        raise TypeError("`call` and `schema` go together: give both, or neither")
    if not (namespace.isascii() and namespace.isidentifier()):
        raise ValueError(f"{namespace!r} cannot be a namespace of torch.ops; use an ASCII name")
    if call is None or schema is None:
        call, schema = _by_position(op), _schema_of(op)
    title, changed = f"{namespace}::{name}", _changed_in(schema)
    _libraries.pop(title, None)

    def run(*args: Any, **keywords: Any) -> Any:
        return call(*args, **keywords)

    def infer(*args: Any, **keywords: Any) -> Any:
        token = inferring.set(_inferred)
        try:
            return call(*args, **keywords)
        finally:
            inferring.reset(token)

    made = torch.library.custom_op(title, run, mutates_args=changed, schema=schema)
    made.register_fake(infer)
    _refuse_other_derivatives(namespace, name)
    if backward is not None:
        _differentiate(op, made, backward, backward.register_torch(namespace))
    return made


def _changed_in(schema: str) -> list[str]:
    written = (part.partition("!)")[2] for part in schema.partition("->")[0].split(","))
    return [part.strip("? )").partition("=")[0] for part in written if part]


def _spelt(parameter: Input | Attr) -> tuple[str, str]:
    """Its type and name in a schema, and its default."""
    name = parameter.name
    if isinstance(parameter, Input):
        kind = f"Tensor({name}!)" if parameter.in_place else "Tensor"
        return f"{kind}{'?' * parameter.optional} {name}", "=None" * parameter.optional
    if parameter.kind not in _SCHEMA_TYPES:
        raise TypeError(f"torch has no type for {name}; annotate it, as in asc.ConstExpr[int]")
    default = parameter.default
    if default is None:
        return f"{_SCHEMA_TYPES[parameter.kind]} {name}", ""
    # A schema cannot spell every value, and None then stands for the operator's own default.
    is_spelt = type(default) in (int, bool) or (type(default) is float and abs(default) < 1e300)
    kind = _SCHEMA_TYPES[parameter.kind] + "?" * (not is_spelt)
    return f"{kind} {name}", f"={default if is_spelt else None}"


def _schema_of(op: "Operator") -> str:
    parameters, outputs, takes_sizes = op.torch_signature()
    spelt = [*map(_spelt, parameters), *[("SymInt[]? output_size", "=None")] * takes_sizes]
    required = max(n for n, (_, default) in enumerate(spelt) if not default)
    listed = [declared + default * (n > required) for n, (declared, default) in enumerate(spelt)]
    results = "Tensor" if len(outputs) == 1 else f"({', '.join(['Tensor'] * len(outputs))})"
    return f"({', '.join(listed)}) -> {results}"


def _by_position(op: "Operator") -> Callable[..., Any]:
    """It returns only new tensors, since a custom op may not return one that it was given."""
    parameters = op.torch_signature()[0]
    names = [*[each.name for each in parameters], "output_size"]
    attrs = {each.name: each.kind for each in parameters if isinstance(each, Attr)}
    declared = op._caller.signature.parameters.values()
    leading = sum(each.kind is inspect.Parameter.POSITIONAL_ONLY for each in declared)

    def call(*args: Any) -> Any:
        given: dict[str, Any] = {
            name: DataType.of(value) if attrs.get(name) is DataType else value
            for name, value in zip(names[leading:], args[leading:], strict=False)
            if value is not None or name not in attrs
        }
        found = op(*args[:leading], **given)
        found = found if isinstance(found, tuple) else [found]
        new = [each for each in found if not any(each is value for value in (None, *args))]
        return new[0] if len(new) == 1 else tuple(new) or None

    return call


def _hint(size: Any) -> Any:
    """A symbol's value in the example that is being traced; None if it depends on data."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def _dtype_of(name: str, value: Any) -> str:
    sample = torch.empty(0, dtype=arrays.array_of(value).dtype, device="cpu")
    is_raw = isinstance(value, arrays.Raw)
    return str(arrays.spec_of(name, value._replace(array=sample) if is_raw else sample).dtype)


def _inferred(caller: Caller, args: Any, keywords: Any, output_size: Any, is_plan: bool) -> Any:
    """The checks are made on the example's sizes. They add no guard, since every call has them."""
    given, hints = caller.bound(args, keywords), []

    def example(size: Any) -> Any:
        hints.append(hint := _hint(size))
        return _ANY_SIZE if hint is None else hint

    def spec_of(name: str, value: Any) -> Spec:
        if not arrays.is_torch(value):
            return arrays.spec_of(name, value)
        return Spec([*map(example, arrays.array_of(value).shape)], _dtype_of(name, value))

    symbols = {name: value for name, value in given.items() if isinstance(value, torch.SymInt)}
    examples = {**given, **{name: example(value) for name, value in symbols.items()}}
    checked = row, specs, attrs = caller.checked(examples, spec_of)
    # The code is for the value of a constant.
    for name in symbols.keys() - attrs:
        examples[name] = int(symbols.pop(name))
    function = caller.shape_function(examples, checked, checks=None not in hints)
    real = {name: Spec(arrays.array_of(given[name]).shape, s.dtype) for name, s in specs.items()}
    arguments = host_arguments(function.op.input_names, real, attrs | symbols)
    dtypes = function.dtypes(row)
    shapes = function.shapes(arguments, min=torch.sym_min, max=torch.sym_max)
    for constant in shapes[len(dtypes) :]:
        int(*constant)
    sizes = output_size if isinstance(output_size, tuple | list) else [output_size]
    sizes = [_size_from_data() if is_unknown(n) else n for n in sizes if n is not None]
    found = completed(caller.op.name, shapes[: len(dtypes)], sizes)
    if is_plan:
        return Plan(found, tuple(dtypes), None, 0, 0, 0)
    tensors = [arrays.array_of(given[name]) for name in specs if arrays.is_torch(given[name])]
    # On the CPU only if every tensor is, so that an output with no data cannot pass for real.
    like = min(tensors, key=lambda tensor: tensor.is_cpu)
    for shape in found:
        try:
            size_of([n for n in map(_hint, shape) if n is not None])
        except ValueError as error:
            raise ValueError(f"{caller.op.name}: {error}") from None
    kinds = [getattr(torch, arrays.torch_name(dtype)) for dtype in dtypes]
    outputs = [like.new_empty(shape, dtype=kind) for shape, kind in zip(found, kinds, strict=True)]
    return function.results(outputs, given)


def _size_from_data() -> torch.SymInt:
    try:
        context = torch.library.get_ctx()
    except RuntimeError:
        raise ValueError("a meta tensor has no data to tell a size; give output_size") from None
    return context.new_dynamic_size()


def _refuse_other_derivatives(namespace: str, name: str) -> None:
    """A custom op would drop a forward-mode tangent without a word."""
    title = f"{namespace}::{name}"

    def checked(own: Any, keys: Any, *args: Any, **keywords: Any) -> Any:
        for tensor in (each for each in args if isinstance(each, torch.Tensor)):
            if forward_ad.unpack_dual(tensor).tangent is not None:
                raise NotImplementedError(f"{title} has no forward-mode derivative; use backward()")
            if tensor.requires_grad and torch.func.debug_unwrap(tensor) is not tensor:
                raise NotImplementedError(
                    f"torch.func cannot differentiate {title}; use backward()"
                )
        return own.call_boxed(keys, *args, **keywords)

    library = _libraries[title] = torch.library.Library(namespace, "FRAGMENT")
    for key in ("AutogradCPU", "AutogradPrivateUse1"):
        kernel = partial(checked, torch.library.get_kernel(title, key))
        library.impl(name, kernel, key, with_keyset=True)


def _differentiate(op: "Operator", made: Any, backward: "Operator", run: Any) -> None:
    parameters, outputs, _ = op.torch_signature()
    own, gradients, _ = backward.torch_signature()
    names, wanted = [each.name for each in parameters], [each.name for each in own]
    others = [each for each in own if each.name not in (*names, *outputs)]
    incoming = [each.name for each in others if isinstance(each, Input)]
    if not 0 < len(incoming) <= len(outputs):
        raise TypeError(
            f"{backward.name} must take a gradient for each of the first outputs of {op.name}, and "
            f"besides those only {listing([*names, *outputs], 'and')}"
        )
    targets = op.float_inputs()
    if not 0 < len(gradients) <= len(targets):
        raise TypeError(f"{backward.name} must return the gradients of {listing(targets, 'and')}")

    def keep(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        given = dict(zip(outputs, output if len(outputs) > 1 else [output], strict=True))
        given |= zip(names, inputs, strict=False)
        kept = {name: given[name] for name in wanted if name in given}
        ctx.tensors = [name for name in kept if isinstance(kept[name], torch.Tensor)]
        ctx.save_for_backward(*map(kept.pop, ctx.tensors))
        ctx.numbers = kept

    def differentiate(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        given: Mapping[str, Any] = {
            **ctx.numbers,
            **dict(zip(ctx.tensors, ctx.saved_tensors, strict=True)),
            **dict(zip(incoming, grads, strict=False)),
        }
        found = run(**given)
        by_name = dict(zip(targets, found if len(gradients) > 1 else [found], strict=False))
        needed = dict(zip(names, ctx.needs_input_grad, strict=False))
        if lacking := [name for name in needed if needed[name] and name not in by_name]:
            raise NotImplementedError(f"{backward.name} gives no gradient of {listing(lacking)}")
        results = [by_name[name] if is_needed else None for name, is_needed in needed.items()]
        return *results, *[None] * (len(ctx.needs_input_grad) - len(results))

    made.register_autograd(differentiate, setup_context=keep)
