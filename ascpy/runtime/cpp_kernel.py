"""Hand-written Ascend C, launched like a generated kernel."""

import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from ascpy.dialects.target import KernelType
from ascpy.runtime.arguments import Buffer, array_dtype, buffer_of
from ascpy.runtime.build.model_build import described_kernel
from ascpy.runtime.build.toolchain import require_compiler
from ascpy.runtime.cpu.cpu_kernel import CpuKernel, launch_grid, tiling_buffer
from ascpy.runtime.cpu.entry import Parameter
from ascpy.runtime.npu.cann import BuildOptions
from ascpy.runtime.npu.device import device_for, device_of
from ascpy.runtime.npu.npu_kernel import NpuKernel
from ascpy.runtime.untraced import untraced
from ascpy.runtime.vendor.headers import VENDOR_HEADERS
from ascpy.runtime.vendor.host_code import device_part, has_host_code
from ascpy.runtime.vendor.options import Options
from ascpy.runtime.vendor.scalars import scalar_of
from ascpy.runtime.vendor.text import read, without_comments

_CUBE_CORE = re.compile(r"__cube__|__mix__\s*\(\s*1|KERNEL_TYPE_(MIX_)?AIC|REGIST_MATMUL_OBJ")
_CORE_WAIT = re.compile(r"\b(SyncAll|CrossCoreWaitFlag|IBWait|WaitPreBlock)\b")
# In the build's folder.
_VENDOR = "vendor"
_RAW_BYTES = (bytes, bytearray, memoryview, ctypes.Structure)


class CppKernel:
    """A hand-written kernel, built at its first launch.

    A pointer parameter takes an array, None, or tiling data as `bytes` or a dict of fields. A
    scalar parameter takes a number that fits its type, and a struct takes its bytes.
    """

    # Of the `generated` headers, which CANN's build would make, this one goes before the source.
    PREAMBLE = "ascpy_preamble.h"

    def __init__(
        self,
        path: Path,
        entry: str,
        include_dirs: Iterable[Path],
        defines: Mapping[str, object],
        options: Options,
        generated: Mapping[str, str] | None = None,
    ) -> None:
        include_dirs, defines = list(include_dirs), dict(defines)
        self._arguments = path, entry, include_dirs, defines, options, generated
        self._source, self._options, self._is_operator = read(path), options, bool(generated)
        spelled = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        line, folders = f'#line 1 "{spelled}"\n', [path.parent, *include_dirs]
        self._located = line + self._source
        self._build: dict[str, Any] = {"include_dirs": folders, "defines": defines}
        # The vendor's headers have these macros only where the host is built apart.
        preamble = "" if has_host_code(self._source) else '#include "api/operator/dtypes.h"\n'
        preamble += f'#include "{self.PREAMBLE}"\n' if generated else ""
        self._kernel = CpuKernel(
            preamble + line + device_part(self._source),
            entry,
            headers={f"{_VENDOR}/{name}": text for name, text in VENDOR_HEADERS.items()}
            | dict(generated or {}),
            include_dirs=[*folders, Path(_VENDOR)],
            defines=options.defines | defines,
            auto_sync=options.auto_sync,
            freed_ub_bytes=options.freed_ub_bytes,
            hand_written=True,
        )
        self.sources = self._kernel.sources

    def build(self) -> None:
        """For the CPU model. It raises `BuildError` if that fails."""
        _ = self._kernel.parameters

    @functools.cached_property
    def _structs(self) -> list[Any]:
        # It is slow to import, and only tiling data by name needs it.
        from ascpy.runtime.vendor import fields  # noqa: PLC0415

        with described_kernel(require_compiler(), self.sources, fields.DEBUG_FLAGS) as library:
            return fields.structs_in(library)

    def _with_fields(self, name: str, value: object) -> object:
        if not isinstance(value, Mapping):
            return value
        from ascpy.runtime.vendor.fields import packed  # noqa: PLC0415

        return packed(name, self._structs, value)

    @functools.cached_property
    def _on_npu(self) -> NpuKernel:
        if self._is_operator:
            raise TypeError(
                "an operator's folder runs on the CPU model only; on the NPU, build and install it "
                "with CANN"
            )
        code = without_comments(self._source)
        return NpuKernel(
            self._located,
            self._kernel.entry,
            cores_meet=bool(_CORE_WAIT.search(code)),
            cores=KernelType.MIX_1_2 if _CUBE_CORE.search(code) else KernelType.VECTOR,
            operator_entry=bool(re.search(r"\b(GET_TILING_DATA|TILING_KEY_IS)", code)),
            options=BuildOptions(
                auto_sync=self._options.auto_sync, bisheng_options=self._options.given
            ),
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
        given_values = map(self._with_fields, names, args)
        values = [_convert(*each) for each in zip(names, parameters, given_values, strict=True)]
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
        code = without_comments(self._source)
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
        return scalar_of(f"argument '{name}'", parameter.dtype, value).tobytes()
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
