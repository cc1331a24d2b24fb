"""Each operator's backward pass, in torch's own operations, so it can be differentiated again.

A function takes a call's output and arguments, and returns the tensors to keep and the pass.
Sums are taken in float32; autograd rounds each gradient to its input's dtype.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def register(op: Any, gradient: Callable[..., Any]) -> None:
    def keep(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        saved, ctx.backward_pass = gradient(output, *inputs)
        ctx.save_for_backward(*saved)

    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        wanted = ctx.needs_input_grad
        found = ctx.backward_pass(grad, wanted, *ctx.saved_tensors)
        return (*found, *[None] * len(wanted))[: len(wanted)]

    op.register_autograd(backward, setup_context=keep)


def is_known(truth: Any) -> bool:
    """Whether it holds for every size. Asking adds no guard."""
    if isinstance(truth, bool):
        return truth
    # Whatever made a symbol has loaded this. An import would make every program wait for SymPy.
    return torch.fx.experimental.symbolic_shapes.statically_known_true(truth)


def scale(
    y: Tensor, x: Tensor, scale: Tensor, bias: Tensor | None = None, axis: int = 1, *_: Any
) -> Any:
    rank, first = x.dim(), axis % x.dim()
    is_scalar = is_known(scale.numel() == 1)

    def backward(grad: Tensor, wanted: Any, x: Tensor | None, scale: Tensor) -> Any:
        covered = () if is_scalar else scale.shape
        spread = (*covered, *[1] * (rank - first - len(covered)))
        others = [*range(first), *range(first + len(covered), rank)]

        def summed(terms: Tensor) -> Tensor:
            # No dimensions would mean all of them.
            return (terms.sum(others) if others else terms).reshape(scale.shape)

        return (
            grad * scale.reshape(spread) if wanted[0] else None,
            None if x is None else summed(grad.float() * x.float()),
            summed(grad.float()) if bias_wants_one else None,
        )

    bias_wants_one = bias is not None and bias.requires_grad
    return (x if scale.requires_grad else None, scale), backward


def tile_with_axis(y: Tensor, x: Tensor, axis: int = 1, tiles: int = 1) -> Any:
    shape = x.shape

    def backward(grad: Tensor, _: Any) -> Any:
        if not shape:
            return (grad.float().sum(),)
        dim = axis % len(shape)
        return (grad.float().reshape(*shape[:dim], tiles, *shape[dim:]).sum(dim),)

    return (), backward


def cast(y: Tensor, x: Tensor, *_: Any) -> Any:
    dtype = x.dtype

    def backward(grad: Tensor, _: Any) -> Any:
        return ((grad if dtype.is_complex else torch.real(grad)).to(dtype),)

    return (), backward


def repeat_interleave(y: Tensor, x: Tensor, repeats: Any, dim: int | None = None, *_: Any) -> Any:
    original = x.shape
    shape, axis = ((x.numel(),), 0) if dim is None else (original, dim % x.dim())
    length = y.shape[axis]

    def of_one_count(grad: Tensor, _: Any) -> Any:
        copies = grad.float().reshape(*shape[: axis + 1], repeats, *shape[axis + 1 :])
        return (copies.sum(axis + 1).reshape(original),)

    def of_counts(grad: Tensor, _: Any, counts: Tensor) -> Any:
        counts = counts.to(grad.device).expand(shape[axis])
        slices = torch.repeat_interleave(counts, output_size=length)
        sums = grad.new_zeros(shape, dtype=torch.float32)
        return (sums.index_add(axis, slices, grad.float()).reshape(original),)

    return ((repeats,), of_counts) if isinstance(repeats, Tensor) else ((), of_one_count)
