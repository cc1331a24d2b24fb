"""Builds an operator's emitted shape and tiling functions, and calls them."""

import ctypes
import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ascpy.language.dtypes import DataType
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.operator.cann_types import DTYPES
from ascpy.operator.declaration import Combination, Declaration
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_values import MAX_RANK, MAX_SIZE, Shape
from ascpy.runtime.build.library import EXACT_FLAGS, Sources, built_library
from ascpy.runtime.build.toolchain import require_compiler

# Two operators of one name must not share their inline functions.
_FLAGS = (*EXACT_FLAGS, "-fvisibility=hidden")
_C_FLOATS: dict[str, Any] = {"float32": ctypes.c_float, "float64": ctypes.c_double}


class Spec(NamedTuple):
    """A tensor with no data, for `Operator.plan`."""

    shape: Sequence[int]
    dtype: Any


class Plan(NamedTuple):
    """What the host code decided. `shapes` and `dtypes` are the outputs'."""

    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[str, ...]
    tiling: Any
    blocks: int
    key: int
    workspace: int


class _Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int64), ("dims", ctypes.c_int64 * MAX_RANK))


class _Tensor(ctypes.Structure):
    _fields_ = (("shape", _Shape), ("dtype", ctypes.c_int32), ("present", ctypes.c_bool))


def _c_number(dtype: str) -> Any:
    return _C_FLOATS.get(dtype) or getattr(ctypes, f"c_{dtype}")


def _c_struct(members: Sequence[Any], pack: int = 8) -> Any:
    fields = [(f"m{index}", member) for index, member in enumerate(members)]
    layout = {"_pack_": pack, "_layout_": "ms"} if pack < 8 else {}
    return type("Record", (ctypes.Structure,), {**layout, "_fields_": fields})


def _mirror(struct: type[Struct]) -> Any:
    members = []
    for field in struct._fields.values():
        item = _mirror(field.struct) if field.struct else _c_number(field.dtype)
        members.append(item * field.length if field.length else item)
    return _c_struct(members, struct._pack)


def _read_back(struct: Any, record: Any) -> Any:
    if isinstance(record, ctypes.Array):
        return [_read_back(struct, item) for item in record]
    if struct is None:
        return record
    fields = enumerate(struct._fields.items())
    return struct(
        **{name: _read_back(f.struct, getattr(record, f"m{n}")) for n, (name, f) in fields}
    )


def require_shape(name: str, dims: Sequence[int]) -> None:
    if len(dims) > MAX_RANK:
        raise ValueError(f"{name} has {len(dims)} dimensions, and the limit is {MAX_RANK}")
    if not all(0 <= dim <= MAX_SIZE for dim in dims):
        raise ValueError(f"{name} has shape {list(dims)}; a dimension must be from 0 to 2^59")


def is_unknown(length: Any) -> bool:
    return isinstance(length, int) and length == Shape.UNKNOWN


def completed(
    operator: str, shapes: Sequence[Sequence[Any]], sizes: Sequence[Any]
) -> tuple[tuple[Any, ...], ...]:
    """The shapes, with the caller's sizes in place of the unknown dimensions."""
    unknown = sum(is_unknown(length) for shape in shapes for length in shape)
    if unknown != len(sizes):
        raise ValueError(
            f"{operator}: the outputs have shapes {[*map(list, shapes)]}, so output_size must give "
            f"{unknown} of their dimensions, not {len(sizes)}"
        )
    given = iter(sizes)
    return tuple(tuple(next(given) if is_unknown(n) else n for n in shape) for shape in shapes)


def _tensor(name: str, shape: Sequence[int] | None, dtype: str) -> _Tensor:
    dims = (0,) if shape is None else tuple(map(operator.index, shape))
    require_shape(name, dims)
    return _Tensor(_Shape(len(dims), dims), DTYPES[dtype].code, shape is not None)


@lru_cache(maxsize=64)
def _load(main: str, headers: tuple[tuple[str, str], ...]) -> ctypes.CDLL:
    with built_library(require_compiler(), Sources(main, dict(headers)), _FLAGS) as path:
        library = ctypes.CDLL(str(path))
    library.ascpy_infer.restype = library.ascpy_plan.restype = ctypes.c_char_p
    return library


@lru_cache(maxsize=64)
def _records(op: Declaration) -> tuple[Any, Any]:
    """The plan header's Arguments and Launch."""
    attrs = [_c_number(PYTHON_DTYPES.get(attr.kind, "int32")) for attr in op.attrs]
    launch = [_mirror(op.tiling_struct), *[ctypes.c_int64] * 3]
    return _c_struct([_Tensor] * len(op.tensors) + attrs), _c_struct(launch)


class HostLibrary:
    def __init__(self, files: HostFiles) -> None:
        self.op = files.op
        headers = files.plan_files()
        headers |= {f"op_kernel/{n}": text for n, text in files.kernels.tiling_header().items()}
        self.library = _load(files.exports(), tuple(headers.items()))

    def plan(
        self,
        row: Combination,
        shapes: Sequence[Sequence[int] | None],
        attrs: Mapping[str, Any],
        output_sizes: Sequence[int],
        platform: tuple[int, int],
    ) -> Plan:
        """`shapes` are the inputs'; `platform` is the cores and the bytes of UB."""
        op, names = self.op, [tensor.name for tensor in self.op.tensors]
        arguments_type, launch_type = _records(op)
        values = [
            DTYPES[attrs[attr.name]].code if attr.kind is DataType else attrs[attr.name]
            for attr in op.attrs
        ]

        def arguments(outputs: Sequence[Sequence[int] | None]) -> Any:
            tensors = map(_tensor, names, [*shapes, *outputs], row)
            return ctypes.byref(arguments_type(*tensors, *values))

        inferred, launch = (_Shape * len(op.outputs))(), launch_type()
        self._raise(self.library.ascpy_infer(arguments([None] * len(inferred)), inferred))
        outputs = completed(op.name, [each.dims[: each.rank] for each in inferred], output_sizes)
        limits = map(ctypes.c_int64, platform)
        self._raise(self.library.ascpy_plan(arguments(outputs), *limits, ctypes.byref(launch)))
        tiling, key = _read_back(op.tiling_struct, launch.m0), launch.m2 // 10 ** len(op.optional)
        return Plan(outputs, row[len(shapes) :], tiling, launch.m1, op.keys[key], launch.m3)

    def _raise(self, reason: bytes | None) -> None:
        if reason is not None:
            raise ValueError(f"{self.op.name}: {reason.decode(errors='replace')}")
