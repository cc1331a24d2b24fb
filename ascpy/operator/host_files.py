"""A package's op_host/ and its CMake files."""

import inspect
import itertools
from typing import Any, NamedTuple

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.target import MAX_CORES
from ascpy.emit import spelling
from ascpy.emit.files import render
from ascpy.emit.identifiers import identifier
from ascpy.frontend.source import definition_position
from ascpy.language.dtypes import DataType
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.operator.declaration import Attr, Combination, Declaration, require_host_fields
from ascpy.operator.dtypes import DTYPES
from ascpy.operator.host_emit import HostUnit
from ascpy.operator.host_tracing import shaped_like, trace_host
from ascpy.operator.host_values import MAX_RANK, MAX_SIZE
from ascpy.operator.kernel_files import KernelFiles
from ascpy.operator.names import CANN_HAS_ACLNN
from ascpy.provenance import record_of

# A dynamic shape needs these. CANN sets them itself only in a configuration that it makes.
_DEFAULT_FLAGS = {
    "DynamicCompileStaticFlag": True,
    "DynamicFormatFlag": True,
    "DynamicRankSupportFlag": True,
    "DynamicShapeSupportFlag": True,
    "NeedCheckSupportFlag": False,
    "PrecisionReduceFlag": True,
}


class _AttrView(NamedTuple):
    name: str
    cpp: str
    # As in OpAttrDef::Int and RuntimeAttrs::GetInt.
    cann: str
    required: bool
    default: str
    # The default that the OpDef states, if it does.
    declared: str


class _FieldView(NamedTuple):
    name: str
    cpp: str
    length: int | None


def _attr_view(attr: Attr) -> _AttrView:
    required = attr.default is None
    if attr.kind is DataType:
        name = attr.default or "float32"
        cpp, cann, default, declared = "DType", "Int", _dtype(name), f"ge::{DTYPES[name].ge}"
    else:
        dtype = PYTHON_DTYPES[attr.kind]
        cpp, cann = spelling.element_type(types.ScalarType.of(dtype)), attr.kind.__name__.title()
        default = declared = spelling.number(attr.default or attr.kind(), dtype)
    is_declared = attr.declare_default and not required
    return _AttrView(attr.name, cpp, cann, required, default, declared * is_declared)


def _dtype(name: str) -> str:
    return f"DType::{identifier(name)}"


def _braced(items: Any) -> str:
    return "{" + ", ".join(items) + "}"


def _initialiser(value: Struct) -> str:
    def spelt(item: Any, field: Any) -> str:
        if isinstance(item, list):
            return _braced(spelt(each, field) for each in item)
        return _initialiser(item) if field.struct else spelling.number(item, field.dtype)

    return _braced(spelt(getattr(value, name), field) for name, field in value._fields.items())


def _constants(op: Declaration) -> dict[Combination, Struct]:
    if op.constants is None:
        return {}
    rows: dict[Combination, Struct] = {}
    taken = inspect.signature(op.constants).parameters
    for row in op.combinations:
        named = zip(op.tensors, row, strict=True)
        try:
            value = op.constants(**{t.name: DataType(d) for t, d in named if t.name in taken})
            first = next(iter(rows.values()), value)
            if not isinstance(value, Struct) or type(value) is not type(first):
                raise TypeError(f"it returned {value!r}")
            require_host_fields(type(value))
        except Exception as error:
            raise CompileError(
                f"{op.constants.__name__} failed for {', '.join(row)}: {error}",
                "return a value of one asc.Struct for every combination",
                definition_position(op.constants),
            ) from error
        rows[row] = value
    return rows


def _aclnn_functions(op: Declaration) -> list[str]:
    """Those that the package is known to export."""
    if op.aclnn:
        return [each.name_in(op) for each in getattr(op.aclnn, "entry_points", ())]
    # The build would generate one that has another signature than CANN's, or serves fewer calls.
    return [] if CANN_HAS_ACLNN.get(op.name) else [f"aclnn{op.name}"]


class HostFiles:
    """Traces the shape and tiling functions. `checked` adds assertions that name Python lines."""

    def __init__(self, op: Declaration, kernels: KernelFiles, checked: bool = False) -> None:
        self.op, self.kernels = op, kernels
        self.constants = _constants(op)
        struct = next((type(value) for value in self.constants.values()), None)
        module = trace_host(op, struct)
        self.prints = any(each.name == "asc.printf" for each in all_ops(module))
        like = shaped_like(op, module)
        self.unit = HostUnit(module, checked, *kernels.naming)
        self.constants_type = ""
        if struct and "constants" in self.unit.entries[-1][1]:
            self.constants_type = self.unit.types.of(struct._type)
        used = list(dict.fromkeys(itertools.chain(*op.combinations)))
        self.context: dict[str, Any] = {
            "op": op,
            "namespace": f"{op.snake_name}_host",
            "dtypes": DTYPES,
            "used": used,
            "shaped_like": like,
            "attrs": list(map(_attr_view, op.attrs)),
            "tiling_type": kernels.tiling_type,
        }

    def _render(self, template: str, **more: Any) -> str:
        return render(f"operator/{template}.j2", **self.context, **more)

    def plan_files(self) -> dict[str, str]:
        """The part that needs nothing from CANN, by path in the package."""
        widths: dict[int, list[str]] = {}
        for name in self.context["used"]:
            widths.setdefault(DTYPES[name].bits, []).append(name)
        limits = {"max_rank": MAX_RANK, "max_size_bits": MAX_SIZE.bit_length() - 1}
        stem = f"op_host/{self.op.snake_name}"
        return {
            f"{stem}_support.h": self._render("host_support.h", widths=widths, **limits),
            f"{stem}_plan.h": self._plan(),
        }

    def _plan(self) -> str:
        op, entries = self.op, self.unit.entries
        members = {each.name for each in (*op.tensors, *op.attrs)}
        # Qualified where a parameter or a local of the caller could hide the function.
        hidden = {"args", "cores", "ub_size", "constants", "shapes", "launch"}
        calls = [
            f"{self.context['namespace']}::" * (name in hidden)
            + f"{name}({', '.join('args.' * (p in members) + p for p in parameters)})"
            for name, parameters in entries
        ]
        if isinstance(op.shape, str):
            inferred = _braced([_braced([f"args.{op.shape}.shape"] * len(op.outputs))])
        else:
            inferred = calls[0] if len(op.outputs) > 1 else _braced([_braced(calls[:1])])
        rows = [
            _braced(
                [_braced(map(_dtype, row))]
                + ([_initialiser(self.constants[row])] if self.constants_type else [])
            )
            for row in op.by_preference
        ]
        unused = {n: n if n in entries[-1][1] else f"/* {n} */" for n in ("cores", "ub_size")}
        return self._render(
            "plan.h",
            unit=self.unit,
            rows=rows,
            constants_type=self.constants_type,
            inferred=inferred,
            tiling_call=calls[-1],
            max_cores=MAX_CORES,
            **unused,
            **self._dtype_search(),
        )

    def _dtype_search(self) -> dict[str, Any]:
        op, tests = self.op, []
        for index, tensor in enumerate(op.tensors):
            test = f"args.{tensor.name}.dtype == each.dtypes[{index}]"
            may_be_absent = tensor.optional or index >= len(op.inputs)
            tests.append(f"(!args.{tensor.name}.present || {test})" if may_be_absent else test)
            if chooser := getattr(tensor, "dtype_from", ""):
                tests.append(f"args.{chooser} == each.dtypes[{index}]")
        named = {each.name: f"args.{each.name}.dtype" for each in op.inputs if not each.optional}
        named |= {each.name: f"args.{each.name}" for each in op.attrs if each.kind is DataType}
        fields = " and ".join(f"{name} is {{}}" for name in named)
        text = f'"these dtypes do not go together; {fields}"'
        return {
            "dtype_tests": tests,
            "dtype_rejection": f"Reject({', '.join([text, *named.values()])});",
        }

    def exports(self) -> dict[str, str]:
        """What makes a library of `plan_files` for Python to call."""
        return {
            "main": self._render("host_exports.cpp"),
        }

    def files(self, cores_meet: bool, has_time_stamps: bool) -> dict[str, str]:
        """Everything outside op_kernel/, and its CMake file."""
        op, stem = self.op, f"op_host/{self.op.snake_name}"
        kind, spell = op.tiling_struct._type, self.kernels.types
        fields = [
            _FieldView(spell.fields[kind][field.name], spell.of(field.type), field.length)
            for field in op.tiling_struct._fields.values()
        ]
        config = dict(op.config)
        if self.kernels.entry != op.snake_name:
            config["opInterface.value"] = self.kernels.entry
        columns = [[DTYPES[name].ge for name in c] for c in zip(*op.combinations, strict=True)]
        functions = _aclnn_functions(op)
        files = {
            "CMakeLists.txt": self._render("CMakeLists.txt", functions=functions),
            "op_host/CMakeLists.txt": self._render("host.cmake", functions=functions),
            f"{stem}_def.cpp": self._render(
                "def.cpp", ge_columns=columns, config=config and _DEFAULT_FLAGS | config
            ),
            f"{stem}_infershape.cpp": self._render("infershape.cpp"),
            f"{stem}_tiling.cpp": self._render("tiling.cpp", fields=fields, cores_meet=cores_meet),
            f"{stem}_context.h": self._render("context.h"),
            **self.plan_files(),
            **(op.aclnn.files(op) if op.aclnn else {}),
            "op_kernel/CMakeLists.txt": self._render(
                "kernel.cmake", entry_file=self.kernels.entry_file, has_time_stamps=has_time_stamps
            ),
        }
        if op.tiling_form == "macro":
            files[f"{stem}_tiling.h"] = self._render("tiling_macros.h", fields=fields)
        # An operator's own `aclnn` may give files that carry no notice.
        files["op_host/CMakeLists.txt"] += record_of(files.values())
        return files
