"""RepeatInterleave: slice i along a dimension appears repeats[i] times in a row."""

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


def require_count(repeats: Any) -> None:
    if not 0 <= repeats < 2**63:
        raise ValueError(f"repeats must be from 0 to 2**63 - 1, not {repeats}")


def require_length(total: Any, output_size: Any) -> None:
    """Each test says what must hold, so that a size that torch cannot know yet passes."""
    if not total <= MAX_LENGTH:
        raise ValueError(f"the counts make {total} slices, and the limit is 2**59")
    agrees = output_size is None or (getattr(output_size, "ndim", 0) == 0 and output_size == total)
    if not agrees:
        raise ValueError(f"output_size is {output_size!r}, but the counts make {total}")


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

    if repeats is None:
        x, repeats = None, x
    elif isinstance(repeats, int | np.integer) and not isinstance(repeats, bool):
        require_count(repeats)
        repeats = np.array(repeats, np.int64)
    elif not hasattr(repeats, "dtype"):
        raise TypeError(f"repeats must be an integer or an array, not {type(repeats).__name__}")
    axis = 0 if dim is None else dim
    # With no output there is no tiling, so these plans only check the arguments.
    if dim is None and getattr(x, "ndim", 1) != 1:
        if x.ndim > 1:  # Flattening may copy, and hides the rank.
            REPEAT_INTERLEAVE.plan(x, np.ones(1, np.int64), 0, output_size=0)
        x = np.ravel(x) if isinstance(x, np.ndarray) else x.reshape(-1)
    REPEAT_INTERLEAVE.plan(x, repeats, axis, output_size=0)

    to_numpy = getattr(repeats, "numpy", None)
    counts = np.ravel(to_numpy(force=True) if to_numpy else repeats)
    if counts.min(initial=0) < 0:
        index = int(np.argmax(counts < 0))
        raise ValueError(f"a count cannot be negative, but repeats[{index}] is {counts[index]}")
    # In two halves, since the sum may not fit in 64 bits.
    total = (int((counts >> 31).sum()) << 31) + int((counts & (2**31 - 1)).sum(dtype=np.int64))
    if x is not None and counts.size == 1:
        total *= x.shape[axis]
    require_length(total, output_size)
    return REPEAT_INTERLEAVE(x, repeats, axis, output_size=total)
