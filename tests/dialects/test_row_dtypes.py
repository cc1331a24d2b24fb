"""The dtypes of each row are those for which the CPU model compiles the call."""

import re
from collections import defaultdict

import pytest

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.casts import REGISTER_CASTS, TENSOR_CASTS
from ascpy.dialects.intrinsics.schema import BITWISE, COMPLEX, FP4, FP8
from ascpy.dialects.target import Memory
from ascpy.runtime.build.model_build import INCLUDE_FLAGS
from ascpy.runtime.build.toolchain import require_compiler
from ascpy.runtime.faults import BuildError
from support.model_calls import PRELUDE, ROWS, spelt

DTYPES = [dtype for dtype in ELEMENTS if dtype != "uint1"]
FORMS = [form for row in ROWS for form in row.forms if form.dtypes and form.cpp]

BY_MEMORY = [
    form for form in INTRINSICS["data_copy"].forms if form.params[0].memories != (Memory.UB,)
]

_NIBBLES = f"int4 {FP4}"
_BY_WIDTH = f"bool float64 {COMPLEX} {FP8} {_NIBBLES}"
# The model also runs hand-written C++, so it takes these dtypes too, which the rows leave out.
ONLY_IN_CPP = {
    # The vendor's headers look at the width alone.
    **dict.fromkeys(["brcb", "gather", "scatter", "gatherb"], _BY_WIDTH),
    "copy": f"bool float64 {COMPLEX} {_NIBBLES}",
    "transpose": f"bool {_NIBBLES}",
    "set_pad_value": f"int64 uint64 {_BY_WIDTH}",
    "data_copy": f"{FP8} {_NIBBLES}",
    "data_copy_pad": _NIBBLES,
    "gather_mask": "bool",
    "reg_gather": f"bool uint8 int16 float16 bfloat16 {FP8} {_NIBBLES}",
    # No number of a kernel has these dtypes.
    **dict.fromkeys(["duplicate", "local_get_value", "local_set_value", "global_get_value"], FP4),
    "global_set_value": f"{COMPLEX} {FP4}",
    "reg_duplicate": f"{COMPLEX} {FP8} {FP4}",
    **{f"reg_{name}": COMPLEX for name in ("add", "sub", "mul", "div", "adds", "muls")},
    **{f"reg_bitwise_{name}": "bool" for name in ("and", "or", "xor")},
    # The row has a 32-bit dst for these, as the sums are.
    "reg_reduce_block_sum": "int16 uint16",
    # For these the call takes scales, as `asc.mmad_mx` does.
    "mmad": FP4,
    # For these the call is the basic Axpy, which is `asc.axpy`.
    "adv_axpy": "int64 uint64 bfloat16",
}


@pytest.fixture
def errors_in(tmp_path):
    """Gives the indices of the statements that do not compile against the model."""
    compiler = require_compiler()
    flags = ["-std=c++17", "-fsyntax-only", "-w", *["-ferror-limit=0"] * compiler.is_clang]

    def errors(statements):
        functions = "".join(f"void f{n}() {{ {line}; }}\n" for n, line in enumerate(statements))
        source = f'#include "kernel_operator.h"\n{PRELUDE}#line 1 "calls"\n{functions}'
        (tmp_path / "calls.cpp").write_text(source)
        try:
            compiler.run([*flags, *INCLUDE_FLAGS, "calls.cpp"], tmp_path)
        except BuildError as error:
            lines = {int(line) - 1 for line in re.findall(r"(?m)^calls:(\d+):", str(error))}
            assert lines, error
            return lines
        return set()

    return errors


def call(form, dtypes):
    given = {}
    if form.row.name == "scalar_cast":
        given["round_mode"] = f"RoundMode::CAST_{'ODD' if dtypes == ('float16',) else 'RINT'}"
    return spelt(form, dict(zip(form.dtypes.names, dtypes, strict=True)), **given)


def near_misses(form):
    """Each dtype throughout, and each in the place of one dtype of the first combination."""
    first = form.dtypes.combinations[0]
    tried = {(dtype,) * len(first) for dtype in DTYPES}
    tried |= {tuple(new if d == old else d for d in first) for old in first for new in DTYPES}
    return sorted(tried - set(form.dtypes.combinations))


def test_the_model_takes_all_that_a_row_does(errors_in):
    calls = [call(form, dtypes) for form in FORMS for dtypes in form.dtypes.combinations]
    assert len(calls) > 2000
    assert [calls[index] for index in errors_in(calls)] == []


def test_the_model_takes_no_more_than_a_row_does(errors_in):
    # Both kinds of mask go to one function of the model. It checks a cast only when that runs.
    forms = [form for form in FORMS if form.masking != BITWISE and form.row.name != "cast"]
    # A tensor's memory is no part of its C++ type, and scales are passed as their bytes.
    forms = [f for f in forms if f not in BY_MEMORY and "src_mx" not in f.positions]
    taken = [(form, dtypes) for form in forms for dtypes in near_misses(form)]
    # A template that several calls share fails for the first of them only.
    while refused := errors_in([call(*case) for case in taken]):
        taken = [case for index, case in enumerate(taken) if index not in refused]
    more = defaultdict(set)
    for form, dtypes in taken:
        more[form.row.name] |= set(dtypes) - set(form.dtypes.combinations[0]) or {dtypes[0]}
    assert more == {name: set(dtypes.split()) for name, dtypes in ONLY_IN_CPP.items()}


def test_the_tables_of_casts_are_the_models(errors_in):
    def modes(names):
        return " | ".join(["0", *(f"Only(RoundMode::{name})" for name in names)])

    masked = INTRINSICS["cast"].form(BITWISE).dtypes.combinations
    claims = []
    for pair in [(dst, src) for dst in DTYPES for src in DTYPES]:
        types = ", ".join(f"kTypeOf<{ELEMENTS[dtype].cpp}>" for dtype in pair)
        claims += [
            f"TensorCastModes({types}, true) == ({modes(TENSOR_CASTS.get(pair, ()))})",
            f"(TensorCastModes({types}, false) != 0) == {int(pair in masked)}",
        ]
        held = (REGISTER_CASTS[pair].round_modes or ["CAST_NONE"]) if pair in REGISTER_CASTS else ()
        claims.append(f"RegisterCastModes({types}) == ({modes(held)})")
    wrong = errors_in([f"using namespace ascpy::model; static_assert({c})" for c in claims])
    assert [claims[index] for index in sorted(wrong)] == []
