"""`copy`, `pickle` and `dataclasses.replace` on what stands for a run-time value."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import ascpy as asc
from ascpy.language.traced import Traced
from support.kernels import define, gm, refused


class Point(asc.Struct):
    x: int


class Path(asc.Struct):
    points = asc.Field(Point, length=2)
    steps = asc.Field(asc.int32, length=2)


@dataclasses.dataclass
class Holder:
    items: object
    count: object


def change_copies(put, items, path, n):
    shallow, deep = copy.copy(items), copy.deepcopy({"a": items, "b": items, "n": n})
    shallow[0], deep["a"][1], items[1] = 10, 20, 30
    point, other, points = (
        copy.copy(path.points[1]),
        copy.deepcopy(path),
        copy.deepcopy(path.points),
    )
    point.x, other.steps[0], other.points[0].x, points[1].x = 40, 50, 60, 70
    holder = dataclasses.replace(Holder(items, 0), count=copy.copy(n))
    holder.items[0] += deep["n"]
    numbers = [*items, *shallow, *deep["b"], point.x, holder.count]
    for each in (path, other):
        numbers += [*each.steps, *[p.x for p in each.points]]
    for index, number in enumerate([*numbers, points[0].x, points[1].x]):
        put(index, number)


def test_a_copy_changes_apart_from_its_original():
    @asc.jit
    def kernel(out: asc.GlobalAddress, path: Path, n: int):
        change_copies(gm(out).set_value, asc.array(asc.int64, [1, 2]), path, n)

    path = Path(points=[Point(x=3), Point(x=4)], steps=[5, 6])
    actual, expected = np.zeros((2, 18), np.int64)
    kernel[1](actual, path, 7)
    change_copies(expected.__setitem__, [1, 2], path, 7)
    np.testing.assert_array_equal(actual, expected)


def test_a_struct_on_the_host_copies_as_any_object_does():
    path = Path(points=[Point(x=3), Point(x=4)], steps=[5, 6])
    assert copy.copy(path).steps is path.steps
    for other in (copy.deepcopy(path), pickle.loads(pickle.dumps(path))):
        assert other == path
        assert other.steps is not path.steps


def test_values_are_their_own_copies():
    def source(same):
        @asc.jit
        def kernel(x: asc.GlobalAddress, n: int):
            for t in asc.tiles(n):
                x[same(t)] = same(x[t]) + same(n)
            local = asc.LocalTensorAuto(asc.int32, 8)
            asc.data_copy(local, gm(x), same(asc.DataCopyParams(1, 1, 0, 0)))

        return kernel.compile(asc.int32, 0).source

    assert source(copy.copy) == source(copy.deepcopy) == source(lambda value: value)


class Later(Traced):
    """A class that nobody has thought about."""


@pytest.mark.parametrize(
    "statement",
    [
        "copy.copy(gm(x))",
        "copy.deepcopy([asc.LocalTensorAuto(asc.int32, 8)])",
        "copy.copy(asc.TPipe())",
        "copy.copy(path)",
        "copy.copy(path.points)",
        "copy.copy(Later.of(n.ssa))",
        "pickle.dumps(n)",
        "pickle.dumps(path)",
    ],
)
def test_other_copies_are_refused(statement):
    source = f"@asc.jit\ndef kernel(x, path, n):\n    {statement}  # here"
    kernel = define(source, copy=copy, pickle=pickle, gm=gm, Later=Later).kernel
    refused(kernel, asc.int32, Path, 0)
