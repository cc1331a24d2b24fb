"""The five aclnn functions, named and ordered as in CANN's aclnn_repeat_interleave.h."""

import ascpy as asc
from ascpy import TensorInfo


@asc.jit
def check_size(counts: int, slices: int, output_size: int, out_size: int) -> None:
    """All that the host can know, since the counts themselves are on the device."""
    assert out_size == output_size, f"outputSize is {output_size}, but out has {out_size}"
    assert slices > 0 or out_size == 0, f"outputSize is {out_size}, with nothing to repeat"
    if counts == 1 and slices > 0:
        assert out_size % slices == 0, f"one count cannot turn {slices} slices into {out_size}"


@asc.jit
def check_count(repeats: int, slices: int, output_size: int, out_size: int) -> None:
    assert repeats >= 0, f"repeats is {repeats}, and cannot be negative"
    check_size(1, slices, output_size, out_size)
    if slices > 0:
        assert out_size // slices == repeats, (
            f"outputSize is {out_size}, not {slices} times {repeats}"
        )


@asc.entry_point(x=asc.Flattened("self"), axis=0, y="out")
def aclnnRepeatInterleave(
    self: TensorInfo, repeats: TensorInfo, outputSize: int, out: TensorInfo
) -> None:
    """Repeats element i of the flattened self repeats[i] times; one count serves for all."""
    check_size(repeats.size, self.size, outputSize, out.size)


@asc.entry_point(x="self", axis="dim", y="out")
def aclnnRepeatInterleaveWithDim(
    self: TensorInfo, repeats: TensorInfo, dim: int, outputSize: int, out: TensorInfo
) -> None:
    """Repeats slice i of self along dim repeats[i] times; one count serves for all."""
    check_size(repeats.size, self.shape[dim], outputSize, out.shape[dim])


@asc.entry_point(x=asc.Flattened("self"), axis=0, y="out")
def aclnnRepeatInterleaveInt(
    self: TensorInfo, repeats: int, outputSize: int, out: TensorInfo
) -> None:
    """Repeats every element of the flattened self the same number of times."""
    check_count(repeats, self.size, outputSize, out.size)


@asc.entry_point(x="self", axis="dim", y="out")
def aclnnRepeatInterleaveIntWithDim(
    self: TensorInfo, repeats: int, dim: int, outputSize: int, out: TensorInfo
) -> None:
    """Repeats every slice of self along dim the same number of times."""
    check_count(repeats, self.shape[dim], outputSize, out.shape[dim])


@asc.entry_point(axis=0, y="out")
def aclnnRepeatInterleaveTensor(repeats: TensorInfo, outputSize: int, out: TensorInfo) -> None:
    """Repeats each index i repeats[i] times."""
    assert out.dtype == repeats.dtype, f"out is {out.dtype}, but must be {repeats.dtype}"
    check_size(repeats.size, repeats.size, outputSize, out.size)


ENTRY_POINTS = asc.Aclnn(
    aclnnRepeatInterleave,
    aclnnRepeatInterleaveWithDim,
    aclnnRepeatInterleaveInt,
    aclnnRepeatInterleaveIntWithDim,
    aclnnRepeatInterleaveTensor,
)
