"""Gives torch's dispatcher an operator's kernel, its shape inference and its gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ascpy.runtime.untraced import untraced

_LIBRARY: Any = torch.library.Library("ascpy", "FRAGMENT")

# From the output's gradient, and which inputs want one, to those of the first inputs.
Backward = Callable[..., Sequence[torch.Tensor | None]]
# From a call's output and arguments to the tensors that the backward pass takes too, and that pass.
Gradient = Callable[..., tuple[Sequence[torch.Tensor | None], Backward]]


def register(
    schema: str,
    run: Callable[..., Any],
    infer: Callable[..., torch.Tensor],
    gradient: Gradient | None = None,
) -> None:
    _LIBRARY.define(f"{schema} -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
    name = schema.partition("(")[0]
    # One kernel for every device: the operator itself tells an NPU tensor from a CPU one.
    _LIBRARY.impl(name, untraced(run), "CompositeExplicitAutograd")
    torch.library.register_fake(f"ascpy::{name}", infer, lib=_LIBRARY)
    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.ascpy, packet), overload or "default")
    _LIBRARY.impl(name, _differentiable(op, gradient), "Autograd")


def _differentiable(op: Any, gradient: Gradient | None) -> Callable[..., Any]:
    """In place of `register_autograd`, which would drop a forward-mode tangent without a word."""

    def unrecorded(*args: Any, **keywords: Any) -> Any:
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return op(*args, **keywords)

    def forward(ctx: Any, *args: Any) -> Any:
        assert gradient is not None
        output = unrecorded(*args)
        saved, ctx.backward_pass = gradient(output, *args)
        ctx.save_for_backward(*saved)
        return output

    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        wanted = ctx.needs_input_grad
        found = ctx.backward_pass(grad, wanted, *ctx.saved_tensors)
        return (*found, *[None] * len(wanted))[: len(wanted)]

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    recorded: Any = type(op.name().replace("::", "_"), (torch.autograd.Function,), methods)

    def kernel(*args: Any, **keywords: Any) -> Any:
        tensors = [each for each in args if isinstance(each, torch.Tensor)]
        if any(forward_ad.unpack_dual(each).tangent is not None for each in tensors):
            raise NotImplementedError(f"{op} has no forward-mode derivative; use backward()")
        if gradient and torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
            if torch._C._are_functorch_transforms_active():
                raise NotImplementedError(f"torch.func cannot differentiate {op}; use backward()")
            return recorded.apply(*args)
        return unrecorded(*args, **keywords)

    return kernel
