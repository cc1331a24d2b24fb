"""A call to any form of any row as C++, with plain arguments, for asking the model about it."""

import re

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.casts import REGISTER_CASTS
from ascpy.dialects.intrinsics.schema import REQUIRED, Braced
from ascpy.dialects.intrinsics.traits import OnMatmul

_HOLE = re.compile(r"\{(\w+)(\.T)?\}")
_OBJECTS = {"TQue": "TQue<TPosition::VECIN, 1>", "TBufPool": "TBufPool<TPosition::VECCALC>"}

# `Any<T>()` is an object that has never been given anything.
PRELUDE = """
using namespace AscendC;
using namespace AscendC::Reg;
template <typename T> T& Any() { static T object; return object; }
template <typename T> LocalTensor<T> Local(int slot) {
    return {TPosition::VECCALC, 16384u * slot, static_cast<uint32_t>(16384 / sizeof(T))};
}
template <typename T> LocalTensor<T> At(TPosition position) { return {position, 0, 1024}; }
template <typename T> GlobalTensor<T> Gm() {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(Any<uint8_t*>()));
    return tensor;
}
template <typename T> T& Named(T&& temporary) { return temporary; }
uint64_t first_lanes[2] = {0xffffffff, 0};
template <RoundMode mode>
constexpr CastTrait kTrait = {RegLayout::ZERO, SatMode::SAT, MaskMergeMode::ZEROING, mode};
"""


# A Matmul needs a kernel of its own around it, as test_matmul_api.py has.
ROWS = [row for row in INTRINSICS.values() if OnMatmul not in row.keys]


def _scalar(dtype, form):
    is_packed = dtype == "int4" and form.row.in_vector_function
    return "int4x2_t" if is_packed else ELEMENTS[dtype].cpp


def _plain(form, param, dtypes):
    def element(name=param.name):
        return _scalar(dtypes.get(name, "uint8" if form.dtypes else "int32"), form)

    default = param.default
    if default is REQUIRED and param.allowed and (param.compile_time or param.allowed[0] > 1):
        default = param.allowed[0]
    elif default is REQUIRED:
        default = 0 if param.compile_time else 1
    match param.kind:
        case "dtype":
            return element()
        case "enum":
            return f"{ENUMS[param.detail].scope}{default}"
        case "int" if param.name == "mask":
            return "32"
        case "int":
            return f"{ELEMENTS[param.detail].cpp}{{{int(default)}}}"
        case "ints":
            return f"{{{default}}}"
        case "element":
            own = ELEMENTS.get(param.detail)
            return f"Any<{own.cpp if own else element(param.detail)}>()"
        case "local" if param.memories[0].name not in ("UB", "GM"):
            return f"At<{element()}>(TPosition::{param.memories[0].positions[0]})"
        case "record" if param.detail == "FixpipeConfig":
            return "CFG_ROW_MAJOR"
        case "record" if param.detail == "FixpipeParamsArch3510":
            return f"Any<{param.detail}<>>()"
        case "local":
            tensor = f"Local<{element()}>({form.positions[param.name]})"
            return f"Named({tensor})" if param.by_reference else tensor
        case "bits":
            return "first_lanes"
        case "object" if param.detail == "MaskReg":
            return "Named(CreateMask<uint8_t>())"
        case "global":
            return f"Named(Gm<{element()}>())"
        case "ub_ptr":
            return f"Named(reinterpret_cast<{element()}*>(Local<uint8_t>(0).GetPhyAddr()))"
        case "record" if param.detail == "CastTrait":
            modes = REGISTER_CASTS.get((dtypes["dst"], dtypes["src"]), [()])[-1]
            return f"kTrait<RoundMode::{[*modes, 'CAST_RINT'][0]}>"
        case "record" if param.name in dtypes:
            rank = ", 1" * (param.detail == "NdDmaParams")
            return f"Any<{param.detail}<{element()}{rank}>>()"
    kind = {
        "reg": "RegTensor<{}>",
        "gm_ptr": "{}*",
        "counter": "uint32_t",
        "addresses": "uint64_t[16]",
        "tensors": f"LocalTensor<{element('dtype')}>[16]",
    }.get(param.kind)
    named = ELEMENTS[param.detail].cpp if param.detail in ELEMENTS else param.detail
    named = _OBJECTS.get(named, named)
    return f"Any<{kind.format(element()) if kind else named + '[4]' * (param.kind == 'array')}>()"


def spelt(form, dtypes, **given):
    """`dtypes` and `given` are by parameter; `given` are C++ expressions."""
    arguments = {p.name: given.get(p.name) or _plain(form, p, dtypes) for p in form.params}

    def filled(text):
        if isinstance(text, Braced):
            return f"{text.type}{{{', '.join(map(filled, text.items))}}}"
        return _HOLE.sub(lambda m: hole(*m.groups()), text)

    def hole(name, wants_dtype):
        return _scalar(dtypes.get(name, "uint8"), form) if wants_dtype else arguments[name]

    template = form.template or form.optional_template
    named = {m[1] for m in _HOLE.finditer(" ".join([form.cpp, *template])) if not m[2]}
    left_out = (*named, form.ignored, *form.members)
    passed = [value for name, value in arguments.items() if name not in left_out]
    callee = given["result"] if form.constructs else filled(form.cpp)
    callee += f"<{', '.join(map(filled, template))}>" * bool(template)
    call = f"{callee}({', '.join(map(filled, form.arguments) if form.arguments else passed)})"
    sets = [
        f"p.{member} = {given[name]}; " for name, member in form.members.items() if name in given
    ]
    return f"[&] {{ auto p = {call}; {''.join(sets)}return p; }}()" if sets else call
