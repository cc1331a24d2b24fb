"""Each less common call, beside the other features of the language and with wrong arguments."""

import ast
import random
import re

import numpy as np
import pytest

import ascpy as asc
from ascpy.dialects.saved import print_module
from ascpy.driver import compiling as driver
from ascpy.emit.identifiers import identifier
from ascpy.passes.pipeline import PASSES
from support.every_call import ARGUMENTS, BY_HAND, CALLS, NAMES, TENSORS, VECTOR, kernel_of
from support.ir_text import assert_round_trips
from support.kernels import define, gm, refused
from support.operators import declare

pytestmark = pytest.mark.filterwarnings("ignore::ascpy.CompileWarning")

EVERY = [*CALLS, *BY_HAND]
WRONG = ["None", "'a'", "2.5", "-1", "2**70", "r", "g", "asc.int8", "VECIN", "[1, 2]", "object()"]


def callees(source):
    return set(re.findall(r"AscendC::(\w+)[<(]", source))


@pytest.mark.parametrize("is_automatic", [False, True])
def test_the_text_of_every_stage_reads_back(is_automatic):
    assert_round_trips(kernel_of("\n".join(CALLS), is_automatic), *ARGUMENTS)


@pytest.mark.parametrize("line", BY_HAND)
def test_the_text_of_a_kernel_with_its_own_memory_reads_back(line):
    assert_round_trips(kernel_of(line), *ARGUMENTS)


@pytest.mark.parametrize(
    "around",
    [
        "for tile in asc.tiles(n):\n    v = x[tile] * 2\n    {}\n    x[tile] = v + 1",
        "def inner(a):\n    if a:\n        return\n    {}\ninner(n)\ninner(n + 1)",
    ],
    ids=["tile loop", "helper"],
)
def test_no_call_is_lost(around):
    alone = kernel_of("\n".join(CALLS)).compile(*ARGUMENTS).source
    inside = kernel_of(around.format("\n    ".join(CALLS)), True).compile(*ARGUMENTS).source
    assert callees(alone) <= callees(inside)


@pytest.mark.parametrize(
    "line",
    [
        *[line for line in VECTOR.splitlines() if line.startswith("asc.")],
        "asc.adv.sin(f, f, 8, temp_buffer=f)",
        "asc.adv.softmax(f, f, f, f, asc.adv.SoftmaxTiling())",
        "asc.adv.concat(f, f, f, 1)",
        "asc.ListTensorDesc().get_desc(f, 0)",
        "asc.TensorDesc().set_shape_addr(f)",
    ],
)
def test_a_vector_function_refuses_it(line):
    names = ", ".join([name for name in TENSORS if re.search(rf"\b{name}\b", line)] + ["n", "r"])
    inner = define(f"@asc.vf\ndef inner({names}):\n    {line}  # here", **NAMES).inner
    text = refused(kernel_of(f"inner({names})", inner=inner), *ARGUMENTS)
    assert "vector function" in text


def test_a_wrong_argument_is_refused_in_the_kernels_own_terms():
    pick, refusals = random.Random(7).choice, 0
    for line in EVERY * 3:
        tree = ast.parse(line)
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
        calls = [call for call in calls if not re.search("range$|^gm$", ast.unparse(call.func))]
        if not calls:
            continue
        arguments = pick(calls).args
        arguments[pick(range(len(arguments)))] = ast.parse(pick(WRONG), mode="eval").body
        try:
            assert kernel_of(ast.unparse(tree)).compile(*ARGUMENTS).source
        except asc.CompileError as error:
            refusals += 1
            assert str(error).startswith("<kernels") and "runs as Python" not in str(error), error
    assert refusals > 2 * len(EVERY)


def test_ir_that_lacks_an_operand_is_refused_or_compiled():
    refusals = 0
    for line in EVERY:
        kernel = kernel_of(line)
        text = print_module(kernel.trace(kernel.specialise(ARGUMENTS, {}, launch=False)))
        for operand in list(re.finditer(r", %\w+\)", text))[-3:]:
            shortened = text[: operand.start()] + text[operand.end() - 1 :]
            refusals += driver.optimise(shortened, "short.mlir", list(PASSES)).failed
    assert refusals > len(EVERY)


def test_a_variable_cannot_hide_a_name_that_a_call_spells():
    source = kernel_of("\n".join(CALLS)).compile(*ARGUMENTS).source
    code = re.sub(r'//.*|#.*|".*?"', "", source[source.index('extern "C"') :])
    used = set(re.findall(r"(?<![\w:.])([A-Za-z]\w*)[<(]", code))
    declared = set(re.findall(r"(?:\w|>) (\w+)\(", code))
    assert "GetSysWorkSpacePtr" in used
    assert [name for name in used - declared if identifier(name) == name] == []


class Rows(asc.Struct):
    norm: asc.adv.RmsNormTiling


def rows_tiling(x):
    rows, length = x.shape[0], x.shape[1]
    norm = asc.adv.RmsNormTiling(
        h_length=length,
        original_h_length=length,
        reciprocal_of_h_length=1 / length,
        main_bs_length=rows,
        loop_round=1,
    )
    return asc.Launch(Rows(norm=norm), blocks=1)


@asc.jit
def rows_kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, tiling: Rows):
    data, gamma = asc.LocalTensorAuto(x.dtype, 256), asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(data, gm(x), 256)
    asc.duplicate(gamma, 2.0, 64)
    asc.adv.rmsnorm(data, data, gamma, 0.0, tiling.norm)
    asc.data_copy(gm(y), data, 256)


def test_an_operators_tiling_function_builds_a_high_level_tiling():
    x = np.random.default_rng(0).random((4, 64), np.float32)
    result = declare(tiling=rows_tiling, kernel=rows_kernel)(x)
    np.testing.assert_allclose(result, 2 * x / np.sqrt((x * x).mean(1, keepdims=True)), rtol=1e-5)
