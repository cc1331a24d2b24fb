import ctypes
import re
from pathlib import Path
from typing import NamedTuple

import pytest

import ascpy as asc
from ascpy import TensorInfo
from ascpy.operator.cann_types import DTYPES
from ascpy.ops.repeat_interleave import REPEAT_INTERLEAVE
from ascpy.runtime.build.library import Sources, built_library
from ascpy.runtime.build.toolchain import require_compiler

REFERENCE = Path(__file__).parents[3] / "shared" / "reference" / "aclnn_repeat_interleave.h"
NULLPTR, INVALID = 161001, 161002


class Tensor(NamedTuple):
    name: str
    shape: tuple
    dtype: str = "float16"
    format: int = 0


def first_phase_of(op):
    """Calls the emitted ...GetWorkspaceSize on a fake CANN, for its status and planned steps."""
    files = op.host_files()
    stem = f"op_api/aclnn_{op.snake_name}"
    included = re.findall(r'#include "(\w+/.*)"', files[f"{stem}.h"] + files[f"{stem}_steps.h"])
    files |= {f"op_api/{name}": "" for name in included}
    fake = Path(__file__).with_name("fake_cann.h").read_text().replace("#pragma once", "")
    sources = Sources(f'{fake}\n#include "{stem}.cpp"\n', files)
    with built_library(require_compiler(), sources, ["-std=c++17", "-fPIC"]) as path:
        library = ctypes.CDLL(str(path))
    library.make_tensor.restype, library.take_notes.restype = ctypes.c_void_p, ctypes.c_char_p

    def passed(value):
        if not isinstance(value, Tensor):
            return ctypes.c_int64(value) if type(value) is int else value
        rank, code = len(value.shape), DTYPES[value.dtype].code
        dims = (ctypes.c_int64 * rank)(*value.shape)
        made = library.make_tensor(value.name.encode(), dims, rank, code, value.format)
        return ctypes.c_void_p(made)

    def call(variant, *arguments):
        size, executor = ctypes.c_uint64(1), ctypes.c_void_p()
        function = getattr(library, f"aclnn{op.name}{variant}GetWorkspaceSize")
        status = function(*map(passed, arguments), ctypes.byref(size), ctypes.byref(executor))
        assert bool(executor) == (size.value == 0) == (status == 0)
        return status, library.take_notes().decode()

    return call


@pytest.fixture(scope="module")
def repeat():
    return first_phase_of(REPEAT_INTERLEAVE)


def signatures(header):
    declarations = re.findall(r"^aclnnStatus .*?;", header, re.MULTILINE | re.DOTALL)
    return [re.findall(r"\w+|\S", each) for each in declarations]


@pytest.mark.skipif(not REFERENCE.exists(), reason=f"{REFERENCE} is absent")
def test_repeat_interleave_has_the_signatures_of_cann():
    ours = REPEAT_INTERLEAVE.aclnn.files(REPEAT_INTERLEAVE)["op_api/aclnn_repeat_interleave.h"]
    assert len(signatures(ours)) == 10
    assert signatures(ours) == signatures(REFERENCE.read_text(encoding="utf-8"))


X = Tensor("self", (2, 3))


def counts(*shape, dtype="int64"):
    return Tensor("repeats", shape, dtype)


def out(*shape, dtype="float16"):
    return Tensor("out", shape, dtype)


@pytest.mark.parametrize(
    ("arguments", "launched"),
    [
        (("", X, counts(6), 9, out(9)), "dense(self)[6] dense(repeats) result 0"),
        (("WithDim", X, counts(3), -1, 7, out(2, 7)), "dense(self) dense(repeats) result -1"),
        (("WithDim", X, counts(), 0, 4, out(4, 3)), "dense(self) dense(repeats) result 0"),
        (("Int", X, 2, 12, out(12)), "dense(self)[6] tensor(2) result 0"),
        (("Int", Tensor("self", ()), 5, 5, out(5)), "dense(self)[1] tensor(5) result 0"),
        (("IntWithDim", X, 2, 1, 6, out(2, 6)), "dense(self) tensor(2) result 1"),
        (("Tensor", counts(4), 9, out(9, dtype="int64")), "null dense(repeats) result 0"),
    ],
)
def test_each_variant_launches_the_one_operator(repeat, arguments, launched):
    assert repeat(*arguments) == (0, f"RepeatInterleave {launched}; out = result")


@pytest.mark.parametrize(
    "arguments",
    [
        ("Int", X, 0, 0, out(0)),
        ("", Tensor("self", (2, 0)), counts(0), 0, out(0)),
        ("WithDim", Tensor("self", (2, 0)), counts(2), 0, 5, out(5, 0)),
        ("Tensor", counts(0), 0, out(0, dtype="int64")),
    ],
)
def test_an_empty_output_succeeds_without_a_launch(repeat, arguments):
    assert repeat(*arguments) == (0, "")


@pytest.mark.parametrize("null", [0, 1, 3])
def test_null_tensors(repeat, null):
    arguments = [X, counts(6), 9, out(9)]
    arguments[null] = None
    assert repeat("", *arguments) == (NULLPTR, "")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("Int", X, -2, 12, out(12)), "cannot be negative"),
        (("Int", X, 3, 12, out(12)), "not 6 times 3"),
        (("Int", X, 2, 11, out(12)), "outputSize is 11, but out has 12"),
        (("Int", X, 2, 12, out(12, dtype="float32")), "dtypes"),
        (("Int", Tensor("self", (2,), "float64"), 2, 4, out(4, dtype="float64")), "dtypes"),
        (("Int", Tensor("self", (1,) * 9), 2, 2, out(2)), "at most 8 dimensions"),
        (("Int", Tensor("self", (0,)), 2, 4, out(4)), "nothing to repeat"),
        (("Int", X._replace(format=29), 2, 12, out(12)), "ND format"),
        (("IntWithDim", X, 2, 2, 6, out(2, 6)), "no dimension 2"),
        (("IntWithDim", Tensor("self", ()), 2, 0, 2, out(2)), "no dimension 0"),
        (("IntWithDim", X, 2, 1, 6, out(3, 6)), "has shape [3, 6]"),
        (("", X, counts(5), 9, out(9)), "one for each of 6 slices"),
        (("", X, counts(2, 3), 9, out(9)), "scalar or 1-D"),
        (("", X, counts(1), 9, out(9)), "one count cannot turn 6 slices into 9"),
        (("", X, counts(6, dtype="int16"), 9, out(9)), "dtypes"),
        (("Tensor", counts(), 9, out(9, dtype="int64")), "must be 1-D"),
        (("Tensor", counts(4), 9, out(9, dtype="int32")), "out is int32, but must be int64"),
    ],
)
def test_bad_arguments_are_invalid(repeat, arguments, reason):
    status, logged = repeat(*arguments)
    assert status == INVALID and reason in logged


class NoTiling(asc.Struct):
    unused: int


def one_block():
    return asc.Launch(NoTiling(unused=0), blocks=1)


@asc.jit
def idle(tiling: NoTiling):
    pass


def pool_with(*entry_points):
    return asc.Operator(
        "Pool",
        inputs=["x", asc.Input("bias", optional=True)],
        outputs=["y", "z"],
        dtypes=["float16"],
        attrs=[asc.Attr("steps", int, 3), asc.Attr("kind", asc.DataType, "int8")],
        shape="x",
        tiling=one_block,
        kernel=idle,
        aclnn=asc.Aclnn(*entry_points),
    )


def test_any_operator_may_declare_entry_points():
    @asc.entry_point()
    def aclnnPool(x: TensorInfo, bias: TensorInfo | None, y: TensorInfo, z: TensorInfo):
        """A comment must not swallow the declaration below it \\"""
        if bias is None:
            return
        assert bias.rank == 1, f'"bias" has shape {bias.shape}, 100%s'

    @asc.entry_point(x="y", steps=5)
    def aclnnPoolInPlace(y: TensorInfo, kind: asc.DataType, z: TensorInfo):
        assert kind != asc.bool_

    op = pool_with(aclnnPool, aclnnPoolInPlace)
    assert "OPS_ACLNN_GEN 0" in op.files()["op_host/CMakeLists.txt"]
    assert "below it\n" in op.files()["op_api/aclnn_pool.h"]
    pool, (x, y, z) = first_phase_of(op), (Tensor(name, (4,)) for name in "xyz")
    copies = "; y = result; z = result"
    assert pool("", x, None, y, z) == (0, f"Pool dense(x) null result result 3 2{copies}")
    assert pool("", x, x, y, z) == (0, f"Pool dense(x) dense(x) result result 3 2{copies}")
    assert pool("", x, X, y, z) == (INVALID, '"bias" has shape [2, 3], 100%s')
    assert pool("InPlace", y, 9, z) == (0, f"Pool dense(y) null result result 5 9{copies}")
    assert pool("InPlace", y, DTYPES["bool"].code, z)[0] == INVALID


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"w": "x"}, "passes w, but Pool takes"),
        ({"x": "typo"}, "not 'typo'"),
        ({"x": "maybe"}, "cannot be None"),
        ({"y": "n"}, "from a tensor"),
        ({"y": None}, "must pass y to Pool by name"),
        ({"y": asc.Flattened("y")}, "in its own shape"),
        ({"steps": "x"}, "of type int"),
        ({"steps": 1.5}, "steps must be an integer"),
    ],
)
def test_a_wrong_mapping_is_refused_at_its_function(arguments, message):
    @asc.entry_point(**arguments)
    def aclnnPool(x: TensorInfo, maybe: TensorInfo | None, n: int, y: TensorInfo, z: TensorInfo):
        pass

    with pytest.raises(asc.CompileError, match=rf"test_aclnn.py:\d+:\d+: error: .*{message}"):
        pool_with(aclnnPool).files()


def test_a_wrong_signature_is_refused():
    def pool(x: TensorInfo): ...
    def aclnnReserved(executor: int): ...
    def aclnnBare(x): ...
    def aclnnFine(x: TensorInfo): ...

    declare = asc.entry_point()
    with pytest.raises(ValueError, match="cannot name an entry point"):
        declare(pool)
    with pytest.raises(ValueError, match="cannot take 'executor'"):
        declare(aclnnReserved)
    with pytest.raises(TypeError, match="be annotated as"):
        declare(aclnnBare)
    with pytest.raises(ValueError, match="a name of its own"):
        asc.Aclnn(declare(aclnnFine), declare(aclnnFine))
