"""A package's op_host/ and its CMake files."""

import inspect
import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.intrinsics.traits import has
from ascpy.dialects.target import MAX_CORES
from ascpy.emit import spelling
from ascpy.emit.cpp import Braces, Call, Expression, Infix, Item, Member, Name, Prefix, joined
from ascpy.emit.files import render
from ascpy.frontend.source import definition_position
from ascpy.language.dtypes import DataType
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.operator.cann_names import CANN_HAS_ACLNN
from ascpy.operator.cann_types import DTYPES
from ascpy.operator.declaration import (
    OP_DEF_FLAGS,
    Attr,
    Combination,
    Declaration,
    require_host_fields,
)
from ascpy.operator.host_emit import HostTypeNames, HostUnit, dtype_member
from ascpy.operator.host_tracing import shaped_like
from ascpy.operator.host_values import MAX_RANK, MAX_SIZE, PRINTS_TEXT
from ascpy.operator.kernel_files import KernelFiles
from ascpy.provenance import record_of

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator


class _AttrView(NamedTuple):
    name: str
    cpp: str
    # As in OpAttrDef::Int and RuntimeAttrs::GetInt.
    cann: str
    required: bool
    default: Expression
    # The default that the OpDef states, if it does.
    declared: Expression | str


def _attr_view(attr: Attr) -> _AttrView:
    required = attr.default is None
    default: Expression
    declared: Expression
    if attr.kind is DataType:
        name = attr.default or "float32"
        cpp, cann = "DType", "Int"
        default, declared = dtype_member(name), Name(f"ge::{DTYPES[name].ge}")
    else:
        dtype = PYTHON_DTYPES[attr.kind]
        cpp, cann = spelling.scalar_type(dtype).text, attr.kind.__name__.title()
        default = declared = spelling.number(attr.default or attr.kind(), dtype)
    is_declared = attr.declare_default and not required
    return _AttrView(attr.name, cpp, cann, required, default, declared if is_declared else "")


def _initialiser(value: Any, dtype: str = "") -> Expression:
    if isinstance(value, Struct):
        return Braces(_initialiser(getattr(value, n), f.dtype) for n, f in value._fields.items())
    if isinstance(value, list):
        return Braces(_initialiser(item, dtype) for item in value)
    return spelling.number(value, dtype)


def _given(*path: str) -> Expression:
    """An argument of the operator, or a field of one."""
    return Member(_given(*path[:-1]), path[-1]) if path else Name("args")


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

    def __init__(self, op: "Operator", kernels: KernelFiles, checked: bool = False) -> None:
        self.op, self.kernels = op, kernels
        self.constants = _constants(op)
        struct = next((type(value) for value in self.constants.values()), None)
        module = op.host_module(struct)
        self.prints = any(has(each, PRINTS_TEXT) for each in all_ops(module))
        like = shaped_like(op, module)
        self.unit = HostUnit(module, HostTypeNames(*kernels.naming), checked)
        self.constants_type = None
        if struct and "constants" in self.unit.takes[-1]:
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
        op, unit = self.op, self.unit
        members = {each.name for each in (*op.tensors, *op.attrs)}
        # Qualified where a parameter or a local of the caller could hide the function.
        hidden = {"args", "cores", "ub_size", "constants", "shapes", "launch"}
        calls = [
            Call(
                f"{self.context['namespace']}::" * (function.name in hidden) + function.name,
                *[_given(name) if name in members else Name(name) for name in takes],
            )
            for function, takes in zip(unit.definitions, unit.takes, strict=True)
        ]
        if isinstance(op.shape, str):
            inferred: Expression = Braces(
                [Braces([_given(op.shape, "shape")] * len(op.outputs))] if op.outputs else []
            )
        else:
            inferred = calls[0] if len(op.outputs) != 1 else Braces([Braces(calls[:1])])
        rows = [
            Braces(
                [Braces(map(dtype_member, row))]
                + ([_initialiser(self.constants[row])] if self.constants_type else [])
            )
            for row in op.by_preference
        ]
        unused = {n: n if n in unit.takes[-1] else f"/* {n} */" for n in ("cores", "ub_size")}
        return self._render(
            "plan.h",
            unit=unit,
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
            wanted = Item(Member(Name("each"), "dtypes"), spelling.number(index))
            test = Infix(_given(tensor.name, "dtype"), "==", wanted)
            if tensor.optional or index >= len(op.inputs):
                test = Infix(Prefix("!", _given(tensor.name, "present")), "||", test)
            tests.append(test)
            if chooser := getattr(tensor, "dtype_from", ""):
                tests.append(Infix(_given(chooser), "==", wanted))
        named = {each.name: _given(each.name, "dtype") for each in op.inputs if not each.optional}
        named |= {each.name: _given(each.name) for each in op.attrs if each.kind is DataType}
        fields = " and ".join(f"{name} is {{}}" for name in named)
        text = spelling.quoted(f"these dtypes do not go together; {fields}")
        rejection = Call("Reject", text, *named.values())
        return {"dtype_test": joined(tests, "&&"), "dtype_rejection": rejection}

    def exports(self) -> str:
        """What makes a library of `plan_files` for Python to call."""
        return self._render("host_exports.cpp")

    def files(self, cores_meet: bool, has_time_stamps: bool) -> dict[str, str]:
        """Everything outside op_kernel/, and its CMake file."""
        op, stem = self.op, f"op_host/{self.op.snake_name}"
        fields = self.kernels.structs[-1].fields.values()
        config = dict(op.config)
        if self.kernels.entry != op.snake_name:
            config["opInterface.value"] = self.kernels.entry
        columns = [[DTYPES[name].ge for name in c] for c in zip(*op.combinations, strict=True)]
        functions = _aclnn_functions(op)
        files = {
            "CMakeLists.txt": self._render("CMakeLists.txt", functions=functions),
            "op_host/CMakeLists.txt": self._render("host.cmake", functions=functions),
            f"{stem}_def.cpp": self._render(
                "def.cpp", ge_columns=columns, config=config and OP_DEF_FLAGS | config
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
