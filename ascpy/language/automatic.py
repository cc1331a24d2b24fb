"""Tensors that the compiler places and synchronises."""

from collections.abc import Iterable
from typing import Any

from xdsl.ir import Block

from ascpy.diagnostics import listing
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc.base import insert_before
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.types import INT64
from ascpy.dialects.enums import LOCAL_POSITIONS, TPosition
from ascpy.dialects.intrinsics.traits import has
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.places import Array
from ascpy.language.scalar import Integer, Scalar, bounds_of, is_number
from ascpy.language.tensors import LocalTensor, constant_shape, local_type, memory_at
from ascpy.language.traced import call, plain

# UB holds no more elements than this, even of 4 bits.
_MAX_ELEMENTS = 2 * target.UB_BYTES
_SHAPES = tuple, list, range, Array


def mark_for_sync(body: Block) -> None:
    first = body.first_op
    if first is not None and not has(first, intrinsics.INSERT_SYNC):
        insert_before(first, form_class(intrinsics.INSERT_SYNC).make())


def request_sync() -> None:
    """Marks the kernel being traced, at its very top, where the passes look."""
    builder = current()
    # Later constants then follow this one, and so the mark.
    builder.constant(0, INT64)
    if builder.kind == "kernel":
        mark_for_sync(builder.blocks[0])


class LocalTensorAuto(LocalTensor):
    """A tensor, in UB unless `pos` says otherwise, that the compiler places and synchronises.

    `shape` is a number of elements or a tuple of dimensions, which may be run-time values. The
    contents start undefined each time that the line runs.
    """

    def __init__(
        self,
        dtype: DataType,
        shape: Integer | Iterable[Integer],
        pos: TPosition = TPosition.VECCALC,
    ) -> None:
        if getattr(plain(pos), "name", None) not in LOCAL_POSITIONS:
            raise refusal(
                f"a LocalTensorAuto cannot be at {pos!r}", f"use {listing(LOCAL_POSITIONS)}"
            )
        given = plain(shape)
        dimensions = [plain(d) for d in given] if isinstance(given, _SHAPES) else [given]
        size: Any = None
        for dimension in dimensions:
            bounds = bounds_of(dimension) if is_number(dimension) else None
            if bounds is None or bounds[1] < 1:
                raise refusal(
                    f"a dimension of a tensor must be a positive integer, not {dimension!r}",
                    "give a number of elements, or a tuple of them",
                )
            size = dimension if size is None else size * dimension
        request_sync()
        self.shape = constant_shape(dimensions)
        self.ssa = call(
            "local_tensor_auto",
            dtype,
            1 if size is None else size,
            result=local_type(dtype, memory_at(pos)),
        )

    @classmethod
    def of(cls, ssa: Any) -> Any:
        # A view, or a choice between tensors, is an ordinary tensor.
        return LocalTensor.of(ssa)


def largest_tile(multiple: int = 64, limit: int | None = None) -> Scalar:
    """The largest multiple of `multiple`, up to `limit`, at which the kernel's buffers fit in UB.

    Size LocalTensorAutos with it. It is a run-time value while tracing and a constant in the C++.
    """
    multiple, limit = plain(multiple), _MAX_ELEMENTS if limit is None else plain(limit)
    if type(multiple) is not int or type(limit) is not int or not 1 <= multiple <= limit:
        raise refusal(
            "largest_tile takes constant integers, with 1 <= multiple <= limit",
            "pass a multiple such as 64, and leave the limit out or raise it",
        )
    limit = max(multiple, min(limit, _MAX_ELEMENTS))
    request_sync()
    return Scalar.bounded(call("largest_tile", multiple, limit, result=INT64), (multiple, limit))
