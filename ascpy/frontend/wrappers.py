"""The parameters of a kernel under a decorator that passes `*args` and `**keywords` on."""

import inspect
from collections.abc import Callable
from typing import Any

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def passes_arguments_on(function: Callable[..., Any]) -> bool:
    if not hasattr(function, "__wrapped__"):
        return False
    own = inspect.signature(function, follow_wrapped=False).parameters.values()
    return any(each.kind in _VARIADIC for each in own)


def signature_of(function: Any) -> inspect.Signature:
    """A wrapper that passes its arguments on has those of what it wraps, and its own keywords."""
    own = inspect.signature(function, follow_wrapped=False)
    if not passes_arguments_on(function):
        return own
    wrapped = function.__wrapped__
    inner = getattr(wrapped, "signature", None) or signature_of(wrapped)
    keywords = {n: each for n, each in own.parameters.items() if each.kind is each.KEYWORD_ONLY}
    parameters = {**inner.parameters, **keywords}.values()
    return inspect.Signature(sorted(parameters, key=lambda each: each.kind))


def bind_as_given(signature: inspect.Signature, args: Any, keywords: Any) -> inspect.BoundArguments:
    """With no defaults, and keywords left as keywords: a wrapper may supply or look for any."""
    given = signature.bind_partial(*args, **keywords).arguments
    parameters = [
        inspect.Parameter(name, each.KEYWORD_ONLY if name in keywords else each.kind)
        for name, each in signature.parameters.items()
        if name in given
    ]
    return inspect.BoundArguments(
        inspect.Signature(sorted(parameters, key=lambda p: p.kind)), given
    )
