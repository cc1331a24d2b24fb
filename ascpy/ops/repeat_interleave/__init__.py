"""RepeatInterleave: slice i along a dimension appears repeats[i] times in a row."""

import math
from typing import Any

import ascpy as asc
from ascpy.ops.repeat_interleave.entry_points import ENTRY_POINTS
from ascpy.ops.repeat_interleave.kernel import repeat_interleave_kernel
from ascpy.ops.repeat_interleave.tiling import Rows, repeated_shape, share_out
from ascpy.runtime.untraced import untraced

DTYPES = (
    *("float16", "bfloat16", "float32", "bool"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
)
COUNT_DTYPES = ("int32", "int64")
MAX_LENGTH = 2**59

REPEAT_INTERLEAVE = asc.Operator(
    "RepeatInterleave",
    # Without x, the indices of the counts are repeated.
    inputs=[asc.Input("x", optional=True, raw=True), asc.Input("repeats", raw=True)],
    outputs=[asc.Output("y", raw=True)],
    dtypes=[(dtype, counts, dtype) for counts in COUNT_DTYPES for dtype in DTYPES],
    attrs=[asc.Attr("axis", int, -1)],
    shape=repeated_shape,
    tiling=share_out,
    kernel=repeat_interleave_kernel,
    keys=Rows,
    aclnn=ENTRY_POINTS,
    frozen=True,
    stands_in=True,
)


def _total(counts: Any) -> int:
    import numpy as np  # noqa: PLC0415 - emitting the package needs no NumPy.

    to_numpy = getattr(counts, "numpy", None)
    counts = np.ravel(to_numpy(force=True) if to_numpy else counts)
    if counts.min(initial=0) < 0:
        index = int(np.argmax(counts < 0))
        raise ValueError(f"a count cannot be negative, but repeats[{index}] is {counts[index]}")
    # In two halves, since the sum may not fit in 64 bits.
    return (int((counts >> 31).sum()) << 31) + int((counts & (2**31 - 1)).sum(dtype=np.int64))


def _require_length(total: Any, output_size: Any) -> None:
    """Of a size that torch keeps as a symbol, it checks the example that is being traced."""
    total, output_size = (n.node.hint if _is_symbol(n) else n for n in (total, output_size))
    if total is not None and total > MAX_LENGTH:
        raise ValueError(f"the counts make {total} slices, and the limit is 2**59")
    if total is None or output_size is None:
        return
    if getattr(output_size, "ndim", 0) != 0 or output_size != total:
        raise ValueError(f"output_size is {output_size!r}, but the counts make {total}")


def _is_symbol(size: Any) -> bool:
    return type(size).__name__ == "SymInt"


@untraced
def repeat_interleave(
    x: Any = None, repeats: Any = None, dim: int | None = None, output_size: int | None = None
) -> Any:
    """Repeats each slice of `x` along `dim`, or each element of the flattened `x`.

    `repeats` is an integer, or int32 or int64 counts: one, or one for each slice. Called with the
    counts alone, it repeats their indices. `output_size`, if given, must be the length that the
    counts make.
    """
    import numpy as np  # noqa: PLC0415 - emitting the package needs no NumPy.

    count = None
    if repeats is None:
        x, repeats = None, x
    elif _is_symbol(repeats):
        count, repeats = repeats, np.array(1, np.int64)
    elif isinstance(repeats, int | np.integer) and not isinstance(repeats, bool):
        if not 0 <= repeats < 2**63:
            raise ValueError(f"repeats must be from 0 to 2**63 - 1, not {repeats}")
        count, repeats = int(repeats), np.array(repeats, np.int64)
    elif not hasattr(repeats, "dtype"):
        raise TypeError(f"repeats must be an integer or an array, not {type(repeats).__name__}")
    axis = 0 if dim is None else dim
    # With no output there is no tiling, so these plans only check the arguments.
    if dim is None and getattr(x, "ndim", 1) != 1:
        if x.ndim > 1:  # Flattening may copy, and hides the rank.
            REPEAT_INTERLEAVE.plan(x, np.ones(1, np.int64), 0, output_size=0)
        x = np.ravel(x) if isinstance(x, np.ndarray) else x.reshape(-1)
    REPEAT_INTERLEAVE.plan(x, repeats, axis, output_size=0)

    if count is None and asc.operator.is_inferring():
        if isinstance(output_size, int) and output_size < 0:
            raise ValueError(f"output_size is {output_size}, but cannot be negative")
        total = asc.Shape.UNKNOWN if output_size is None else output_size
    else:
        total = _total(repeats) if count is None else count
        if x is not None and math.prod(repeats.shape) == 1:
            total *= x.shape[axis]
        _require_length(total, output_size)
    return REPEAT_INTERLEAVE(x, repeats, axis, output_size=total)
