"""Hand-written Ascend C, launched like a generated kernel."""

import ctypes
import functools
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import ml_dtypes
import numpy as np

from ascpy.dialects.target import KernelType
from ascpy.runtime.arguments import Buffer, array_dtype, buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel, launch_grid, tiling_buffer
from ascpy.runtime.cpu.entry import Parameter
from ascpy.runtime.npu.device import device_for, device_of
from ascpy.runtime.npu.npu_kernel import NpuKernel
from ascpy.runtime.untraced import untraced

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_HOST_LAUNCH = re.compile(r"<<<[^;{}]*?>>>(?=\s*\()")
_CUBE_CORE = re.compile(r"__cube__|__mix__\s*\(\s*1|KERNEL_TYPE_(MIX_)?AIC")
_CORE_WAIT = re.compile(r"\b(SyncAll|CrossCoreWaitFlag|IBWait|WaitPreBlock)\b")
_RAW_BYTES = (bytes, bytearray, memoryview, ctypes.Structure)


def load_cpp(
    path: str | os.PathLike[str],
    entry: str,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    defines: Mapping[str, object] | None = None,
) -> "CppKernel":
    """The kernel `entry` of the Ascend C file `path`, to launch as `kernel[cores](*args)`.

    `entry` may be a template-id such as "add<half>". An operator's entry gets its dtypes and tiling
    key from `defines`, as in {"DTYPE_X": "half", "TILING_KEY_VAR": 1}.
    """
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    if defines and not isinstance(defines, Mapping):
        raise TypeError(f'defines must be a dict such as {{"NAME": 1}}, not {defines!r}')
    return CppKernel(Path(path).absolute(), entry, include_dirs, defines)


class CppKernel:
    """A hand-written kernel, built at its first launch.

    A pointer parameter takes an array, `bytes` (tiling data) or None. A scalar parameter takes a
    number that fits its type, and a struct takes its bytes.
    """

    def __init__(
        self,
        path: Path,
        entry: str,
        include_dirs: Iterable[str | os.PathLike[str]],
        defines: Mapping[str, object] | None,
    ) -> None:
        include_dirs, defines = list(include_dirs), dict(defines or {})
        self._arguments = path, entry, include_dirs, defines
        self._source = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        spelled = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        self._located = f'#line 1 "{spelled}"\n{self._source}'
        folders = [Path(folder).absolute() for folder in (path.parent, *include_dirs)]
        self._build: dict[str, Any] = {"include_dirs": folders, "defines": defines}
        # Host code beside the kernel is never run, but it has to be plain C++.
        plain = _HOST_LAUNCH.sub(lambda found: "\n" * found[0].count("\n"), self._located)
        self._kernel = CpuKernel(plain, entry, hand_written=True, **self._build)

    @functools.cached_property
    def _on_npu(self) -> NpuKernel:
        code = _COMMENT.sub("", self._source)
        return NpuKernel(
            self._located,
            self._kernel.entry,
            cores_meet=bool(_CORE_WAIT.search(code)),
            cores=KernelType.MIX_1_2 if _CUBE_CORE.search(code) else KernelType.VECTOR,
            operator_entry=bool(re.search(r"\b(GET_TILING_DATA|TILING_KEY_IS)", code)),
            **self._build,
        )

    def __getitem__(self, key: object) -> Callable[..., None]:
        return functools.partial(self._launch, *launch_grid(key))

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return CppKernel, self._arguments

    def __call__(self, *args: object) -> None:
        raise TypeError(f"give the number of cores: {self._kernel.entry}[cores](...)")

    @untraced
    def _launch(self, cores: int, stream: object, *args: object) -> None:
        given = zip(self._names(len(args)), args, strict=True)
        arrays = {
            name: arg for name, arg in given if array_dtype(arg) or type(arg) in (list, tuple)
        }
        device = device_for(arrays, stream)
        parameters = (self._on_npu if device else self._kernel).parameters
        names = self._names(len(parameters))
        if len(args) != len(parameters):
            raise TypeError(
                f"{self._kernel.entry} takes {len(parameters)} arguments "
                f"({', '.join(names)}), and {len(args)} were given"
            )
        values = [_convert(*each) for each in zip(names, parameters, args, strict=True)]
        if device is None:
            self._kernel.launch(cores, values)
        else:
            device_of([value for value in values if isinstance(value, Buffer)], stream)
            self._on_npu.launch(device, cores, values, stream)

    def _names(self, count: int) -> list[str]:
        """The parameters' names, for messages; their positions if the file does not show them."""
        found = (names for names in self._definitions if len(names) == count)
        return next(found, [f"#{position + 1}" for position in range(count)])

    @functools.cached_property
    def _definitions(self) -> list[list[str]]:
        function = self._kernel.entry.partition("<")[0].rpartition(":")[2]
        code = _COMMENT.sub("", self._source)
        return [
            re.findall(r"(\w+)\s*(?:,|$)", re.sub(r"<[^<>]*>", "", listed))
            for listed in re.findall(rf"\b{function}\s*\(([^()]*)\)\s*{{", code)
        ]


def _convert(name: str, parameter: Parameter, value: object) -> Buffer | bytes | None:
    if parameter.is_pointer:
        return _pointer(name, parameter.dtype, value)
    if isinstance(value, _RAW_BYTES):
        data = bytes(value)
    elif parameter.dtype:
        return _scalar(name, parameter.dtype, value)
    elif hasattr(value, "tobytes"):
        data = value.tobytes()
    elif hasattr(value, "__bytes__"):
        data = bytes(value)
    else:
        raise TypeError(
            f"argument '{name}' is a struct: pass its bytes, not {type(value).__name__}"
        )
    if len(data) != parameter.nbytes:
        raise ValueError(
            f"argument '{name}' is {parameter.nbytes} bytes in C++, and {len(data)} were given; "
            "check the fields' types and the padding between them"
        )
    return data


def _pointer(name: str, dtype: str, value: Any) -> Buffer | None:
    if value is None:
        return None
    if array_dtype(value) is None and (
        isinstance(value, _RAW_BYTES) or hasattr(type(value), "__bytes__")
    ):
        return tiling_buffer(name, bytes(value))
    buffer = buffer_of(name, value)
    # GM_ADDR is untyped, and unsigned arrays may carry the bits of any type.
    if dtype not in ("", "uint8", buffer.dtype) and not buffer.dtype.startswith(("uint", "void")):
        raise TypeError(
            f"argument '{name}' points to {dtype} in C++, and the array is {buffer.dtype}; "
            f"convert it, or pass {name}.view('uint8') to reinterpret its bytes"
        )
    return buffer


def _scalar(name: str, dtype: str, value: Any) -> bytes:
    target = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    if isinstance(value, np.generic) and value.dtype.kind != "c":
        value = value.item()
    is_float = "float" in dtype
    if not isinstance(value, int | float if is_float else int):
        wanted = "a number" if is_float else "an integer"
        raise TypeError(
            f"argument '{name}' is {dtype} in C++: pass {wanted}, not {type(value).__name__}"
        )
    try:
        with np.errstate(over="ignore"):
            converted = np.array(float(value) if is_float else value, target)
        fits = np.isinf(converted) == math.isinf(value) if is_float else converted.item() == value
    except OverflowError:
        fits = False
    if not fits:
        raise ValueError(f"argument '{name}' is {dtype} in C++, which cannot hold {value}")
    return converted.tobytes()
