import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm


class Axis(asc.Struct):
    flag: bool = False
    size: int = 1


class Tiling(asc.Struct):
    rank = asc.Field(asc.uint8, default=2)
    shape = asc.Field(asc.int32, length=3)
    inner = asc.StructField(Axis)
    axes = asc.Field(Axis, length=2)
    gain = asc.Field(asc.float32, default=0.5, name="delete")

    def total(self):
        return self.shape[0] * self.shape[1]


class Packed(asc.Struct, pack=1):
    small = asc.Field(asc.int8)
    large = asc.Field(asc.int64)


def test_a_kernel_reads_what_the_host_wrote():
    @asc.jit
    def kernel(out: asc.GlobalAddress, tiling: Tiling, packed: Packed):
        values = [tiling.rank, tiling.total(), tiling.inner.size, tiling.axes[1].flag]
        values += [tiling.shape[tiling.rank], tiling.gain, packed.small, packed.large]
        for index, value in enumerate(values):
            gm(out).set_value(index, value)

    tiling = Tiling(shape=[4, 5, 6], axes=[Axis(), Axis(flag=True)])
    tiling.inner.size = 9
    out = np.zeros(8, np.float32)
    kernel[1](out, tiling, Packed(small=-3, large=2**20))
    assert out.tolist() == [2, 20, 9, 1, 6, 0.5, -3, 2**20]


def test_the_layout_is_that_of_a_c_struct():
    axis = np.dtype([("flag", "?"), ("size", "i8")], align=True)
    fields = [
        ("rank", "u1"),
        ("shape", "i4", 3),
        ("inner", axis),
        ("axes", axis, 2),
        ("gain", "f4"),
    ]
    expected = np.zeros((), np.dtype(fields, align=True))
    expected["rank"], expected["shape"], expected["gain"] = 2, [7, 0, 0], 0.5
    expected["inner"]["size"] = expected["axes"]["size"] = 1
    assert Tiling(shape=[7]).pack() == expected.tobytes()
    assert len(bytes(Packed(small=1, large=2))) == 9


def test_a_struct_in_a_kernel_can_change_at_run_time():
    @asc.jit
    def grow(axis, by):
        if by > 1:
            axis.size += by

    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        axis = Axis(flag=n > 0)
        before = axis.size
        for i in range(n):
            grow(axis, i)
        for index, value in enumerate([before, axis.size, axis.flag]):
            gm(out).set_value(index, value)

    out = np.zeros(3, np.int64)
    kernel[1](out, 4)
    assert out.tolist() == [1, 6, 1]


def test_the_header(ascpy_snapshot):
    @asc.jit
    def kernel(out: asc.GlobalAddress, tiling: Tiling, packed: Packed):
        gm(out).set_value(0, tiling.gain)

    ascpy_snapshot(kernel.compile(asc.float32, Tiling, Packed))


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: Tiling(rank=256), ValueError, "Tiling.rank is 256"),
        (lambda: Tiling(rank=1.5), TypeError, "Tiling.rank must be an integer"),
        (lambda: Tiling(shape=[1, 2, 3, 4]), ValueError, "holds 3 items"),
        (lambda: Tiling(inner=3), TypeError, "must be a Axis"),
        (lambda: Tiling(rnak=1), TypeError, "no field 'rnak'"),
        (lambda: setattr(Tiling(), "rnak", 1), TypeError, "no field 'rnak'"),
        (lambda: Packed(small=1), TypeError, "Packed.large needs a value"),
        (lambda: asc.Field(str), TypeError, "a number or a Struct"),
    ],
)
def test_a_wrong_value_is_named(make, error, text):
    with pytest.raises(error, match=text):
        make()


class Pair(asc.Struct):
    first = asc.Field(asc.int32, length=2)
    second = asc.Field(asc.int32, length=2)


def test_an_array_field_is_replaced_as_on_the_host(capsys):
    def replace(pair: Pair):
        pair.second = [pair.second[1], pair.second[0]]
        pair.first = (value for value in [pair.first[1]])
        print(pair.first, pair.second)

    replace(Pair(first=[1, 2], second=[3, 4]))
    expected = capsys.readouterr().out
    asc.jit(replace)[1](Pair(first=[1, 2], second=[3, 4]))
    assert capsys.readouterr().out == expected


def test_a_field_is_not_replaced_under_a_holder_of_its_old_value():
    @asc.jit
    def swap(pair: Pair):
        pair.first, pair.second = pair.second, pair.first

    with pytest.raises(asc.CompileError, match="first is replaced while its old value"):
        swap.compile(Pair)


def test_fields_named_like_an_arrays_attributes():
    class Like(asc.Struct):
        dtype = asc.Field(asc.int32)
        shape = asc.Field(asc.int32, length=2)

    @asc.jit
    def kernel(like):
        print(like.dtype)

    assert "like.dtype" in kernel.compile(Like(dtype=1)).source


def test_wrong_definitions_and_calls_say_what_to_write():
    with pytest.raises(TypeError, match=r"of_ = asc\.Field"):
        type("Bad", (asc.Struct,), {"of": asc.Field(int)})
    with pytest.raises(TypeError, match=r"Pair\(first=\.\.\., second="):
        Pair([1], [2])


def test_a_local_copy_changes_apart_from_its_source():
    @asc.jit
    def kernel(out: asc.GlobalAddress, tiling: Tiling):
        copy = tiling.create_local()
        copy.shape[1] += 10
        copy.axes[1].size += 20
        values = tiling.shape[1], copy.shape[1], tiling.axes[1].size, copy.axes[1].size
        for index, value in enumerate(values):
            gm(out).set_value(index, value)

    out = np.zeros(4, np.int64)
    kernel[1](out, Tiling(shape=[1, 2], axes=[Axis(), Axis(size=5)]))
    assert out.tolist() == [2, 12, 5, 25]
