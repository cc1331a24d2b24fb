"""The lengths and strides of the arrays that a launch passes as Tensors."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

# NumPy gives up on an exact answer after this many steps.
_MAX_WORK = 100_000


def layout_of(name: str, array: Any) -> tuple[int, ...]:
    """Its lengths, then its strides in elements. A stride that is never taken is as if dense."""
    shape = tuple(array.shape)
    size, given = (
        (1, array.stride()) if hasattr(array, "stride") else (array.itemsize, array.strides)
    )
    strides, dense, is_empty = [], 1, 0 in shape
    for length, step in zip(shape[::-1], given[::-1], strict=True):
        if length == 1 or is_empty:
            step = dense * size
        if step < 0 or step % size:
            problem = "a negative stride" if step < 0 else "a stride that is not whole elements"
            raise ValueError(f"argument '{name}' has {problem}; pass {name}.copy()")
        strides.append(step // size)
        dense = max(strides[-1] * length, 1)
    return (*shape, *strides[::-1])


def dimensions(layout: tuple[int, ...]) -> list[tuple[int, int]]:
    """The length and the stride of each."""
    rank = len(layout) // 2
    return list(zip(layout[:rank], layout[rank:], strict=True))


def span_of(layout: tuple[int, ...]) -> int:
    """In elements, from its first to its last."""
    found = dimensions(layout)
    return 1 + sum((n - 1) * step for n, step in found) if all(n for n, _ in found) else 0


def overlaps_itself(layout: tuple[int, ...]) -> bool:
    """True unless each stride steps over all that the shorter ones reach."""
    reach = 0
    for step, length in sorted((step, n) for n, step in dimensions(layout) if n > 1):
        if step <= reach:
            return span_of(layout) > 0
        reach += step * (length - 1)
    return False


def share_elements(first: Any, second: Any) -> bool:
    """Of two buffers whose spans meet. Their memory is not touched."""
    numpy = import_module("numpy")

    def as_array(buffer: Any) -> Any:
        layout = buffer.layout or (buffer.nbytes, 1)
        size = buffer.nbytes // span_of(layout)
        shape, steps = zip(*dimensions(layout), strict=True)
        described = {"shape": shape, "strides": tuple(step * size for step in steps), "version": 3}
        described |= {"typestr": f"|V{size}", "data": (buffer.address, True)}
        return numpy.asarray(SimpleNamespace(__array_interface__=described))

    try:
        return bool(numpy.shares_memory(as_array(first), as_array(second), max_work=_MAX_WORK))
    except numpy.exceptions.TooHardError:
        return True
