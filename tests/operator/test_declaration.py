import pytest

import ascpy as asc
from support.operators import declare


class Halves(asc.Struct):
    value = asc.Field(asc.float16)


class Nested(asc.Struct):
    inner: Halves


@asc.jit
def with_halves(tiling: Nested):
    pass


@asc.jit
def without_tiling(x: asc.GlobalAddress):
    pass


def takes_output(x, y):
    return x.shape


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"name": "probe"}, "use CamelCase"),
        ({"name": "Probe)\nmessage(x"}, "use CamelCase"),
        ({"inputs": "x"}, "must be a list"),
        ({"inputs": [asc.Input("x", optional=True)]}, "needs a required input"),
        ({"inputs": ["x", *(asc.Input(n, optional=True) for n in "abcde")]}, "the limit is 4"),
        *[
            ({"outputs": [name]}, "cannot name a tensor")
            for name in ("x", "X", "x_dtype", "delete", "cores", "Shape", 'y")', "输出")
        ],
        ({"outputs": [asc.Output("y", dtype_from="to")]}, r"declare asc.Attr\('to'"),
        ({"dtypes": []}, "needs dtype combinations"),
        ({"dtypes": ["int8", "int8"]}, "each listed once"),
        ({"dtypes": [("int8",)]}, "one dtype each for x and y"),
        ({"dtypes": ["int3"]}, "is not a dtype"),
        ({"attrs": [asc.Attr("mode", str)]}, "must be an asc.Attr of int"),
        ({"attrs": [asc.Attr("axis", int, 0.5)]}, "axis must be an integer"),
        ({"keys": [-1]}, "keys must be"),
        ({"shape": "y"}, "or a required input"),
        ({"shape": lambda x: x.shape}, "made by `def`"),
        ({"shape": takes_output}, "takes 'y', which the operator does not give it"),
        ({"kernel": takes_output}, "with @asc.jit"),
        ({"kernel": without_tiling}, "needs a parameter `tiling`"),
        ({"kernel": with_halves}, "Halves.value is float16"),
        ({"kernel": with_halves, "tiling_form": "macro"}, "Nested.inner is a nested struct"),
        ({"tiling_form": "class"}, "use 'struct' or 'macro'"),
        ({"dtypes": "float32"}, "dtypes must be a list"),
        ({"dtypes": asc.float32}, "dtypes must be a list"),
        ({"attrs": asc.Attr("n", int)}, "attrs must be a list"),
        ({"keys": 3}, "keys must be a list"),
        ({"config": {"Fast": True}}, "config cannot set 'Fast'"),
        ({"config": {"opFile.value": "../x"}}, "a name that is free in C"),
    ],
)
def test_a_wrong_declaration_is_refused(changes, text):
    with pytest.raises((TypeError, ValueError), match=text):
        declare(**changes)


@pytest.mark.parametrize(
    ("name", "snake"),
    [
        ("TileWithAxis", "tile_with_axis"),
        ("Conv2DCustom", "conv2_d_custom"),
        ("GRUCell", "gru_cell"),
    ],
)
def test_snake_names_follow_cann(name, snake):
    assert declare(name).snake_name == snake
