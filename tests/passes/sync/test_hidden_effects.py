"""What a call reads or changes without having it as a plain operand."""

import re

import numpy as np
import pytest

import ascpy as asc
from support.closing import without_closing_barriers
from support.every_call import ARGUMENTS, kernel_of
from support.kernels import gm, refused

CHOICE = re.compile(r"<<(.*?)\|(.*?)>>")
TABLE = "asc.VdeqInfo([0.5] * 16, [1] * 16, [True] * 16)"


def launched(lines, n=1):
    out = np.zeros(64, np.int32)
    kernel_of(lines, True)[1](np.arange(256, dtype=np.float32), out, n, 0.0)
    return out


def test_views_and_choices_of_an_automatic_tensor_have_the_size_that_was_asked_for():
    out = launched(
        """
        t, other = asc.LocalTensorAuto(asc.float32, 100), asc.LocalTensorAuto(asc.float32, 99 + n)
        slots.set_value(0, t[8:].get_size())
        slots.set_value(1, t.reinterpret_cast(asc.int16).get_size())
        slots.set_value(2, (other if n else t).get_size())
        asc.data_copy_pad(t, g, asc.DataCopyExtParams(1, 400), asc.DataCopyPadExtParams(t.dtype))
        other.set_value(99, 0.0)
        adv.sign(other[8:], t[8:])
        slots.set_value(3, int(other.get_value(99)))
        """
    )
    assert out[:4].tolist() == [92, 200, 100, 1]


def test_a_tensor_that_is_reached_by_address_keeps_its_bytes_and_is_waited_for():
    out = launched(
        """
        kept = asc.LocalTensorAuto(asc.int32, 64)
        asc.duplicate(kept, 5, 64)
        address, result = kept.get_phy_addr(), asc.array(asc.int32, 1)
        asc.duplicate(asc.LocalTensorAuto(asc.int32, 64), 6, 64)
        view = "AscendC::LocalTensor<int32_t>(AscendC::TPosition::VECCALC, $1, 64)"
        asc.inline(f"$0[0] = {view}.GetValue(0);", [result, address])
        slots.set_value(0, result[0])

        asc.duplicate(i, 4, 128)
        for step in range(3):
            if step:
                asc.cast_deq(s, i, 128)
                slots.set_value(step, s.get_value(16))
            table = asc.LocalTensor(asc.uint64, VECCALC, 65536, 16)
            asc.set_deq_scale(table, asc.VdeqInfo([0.5] * 16, [step] * 16, [True] * 16))
        """
    )
    assert out[:3].tolist() == [5, 4 * 0.5 + 0, 4 * 0.5 + 1]


def test_a_table_from_an_earlier_iteration_is_refused():
    lines = f"""
        for step in range(n):
            if step:
                asc.cast_deq(s, i, 128)  # here
            asc.set_deq_scale(asc.LocalTensorAuto(asc.uint64, 16), {TABLE})
        """
    assert "lasts for one iteration" in refused(kernel_of(lines, True), *ARGUMENTS)


def test_a_table_that_has_been_replaced_gives_up_its_bytes():
    loop = f"""
        for step in range(n):
            asc.set_deq_scale(asc.LocalTensorAuto(asc.uint64, 20_000), {TABLE})
            asc.cast_deq(s, i, 128)"""
    assert kernel_of(loop * 2, True).compile(*ARGUMENTS).source.count("CastDeq") == 2


@pytest.mark.parametrize(
    "twins",
    [
        """
        taken, lists = asc.array(asc.uint32, 4), asc.MrgSortSrcList(f.dtype, f2, f3)
        spare = asc.array(asc.uint32, 4)
        asc.data_copy(g[spare[0] if <<False|True>> else taken[0] :], f4, 8)
        asc.mrg_sort(f, lists, [n, n, 0, 0], taken, 3, 1, True)
        asc.data_copy(g[(spare[0] if <<False|True>> else taken[0]) + 8 :], f4, 8)
        """,
        """
        asc.set_atomic_add(asc.float32)
        asc.set_ctrl_spr(<<6, 8|48, 48>>, 0)
        asc.data_copy(g, f, 8)
        asc.data_copy(g, f2, 8)
        """,
        """
        asc.set_atomic_add(asc.float32)
        <<pipe = asc.TPipe()|pass>>
        asc.data_copy(g, f, 8)
        asc.data_copy(g, f2, 8)
        """,
        """
        asc.data_copy(gm(asc.get_sys_workspace()), b, 32)
        asc.data_copy(gm(<<asc.get_sys_workspace()|x>>), <<b|f>>, 32)
        """,
    ],
    ids=["an array that a call writes", "atomic bits", "a TPipe's reset", "the system workspace"],
)
def test_two_stores_that_may_meet_are_ordered(twins):
    meeting, apart = (
        kernel_of(CHOICE.sub(side, twins), True).compile(*ARGUMENTS).source
        for side in (r"\1", r"\2")
    )
    assert "PipeBarrier<PIPE_MTE3>" in meeting
    assert "PipeBarrier" not in without_closing_barriers(apart)


def test_a_call_before_the_pipe_that_it_needs_is_refused():
    lines = "asc.reduce_sum(f, f2, f3, 100)  # here\npipe = asc.TPipe()"
    assert "create the TPipe first" in refused(kernel_of(lines), *ARGUMENTS)


def test_a_size_that_follows_the_counter_is_computed_in_its_loop():
    out = launched(
        """
        for step in range(n):
            t = asc.LocalTensorAuto(asc.int32, n + step * 8)
            asc.duplicate(t, step, 8)
            asc.data_copy(slots[step * 8 :], t, 8)
        """,
        n=8,
    )
    assert (out == np.arange(64) // 8).all()


@asc.jit
def shrink(tensor, size):
    tensor.set_size(size)


def test_a_change_reaches_later_views_and_choices_only():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        t = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 64)
        early = iter([t[8:][8:], t.reinterpret_cast(asc.int16)])
        shrink(t, 32)
        gm(out).set_value(0, next(early).get_size())
        gm(out).set_value(1, next(early).get_size())
        del early
        for step in range(n):
            shrink(t, 16 + step)
        gm(out).set_value(2, (t if n else t[8:]).get_size())

    out = np.zeros(3, np.int32)
    kernel[1](out, 3)
    assert out.tolist() == [48, 128, 18]


@pytest.mark.parametrize(
    "lines",
    [
        """
        last = f2
        for step in range(n):
            f.set_size(step)
            w.set_value(step, last.get_size())
            last = f if step == 1 else f2  # here
        """,
        """
        chosen = f if n else f4
        adv.concat(f, f2, f3, 1)  # here
        asc.duplicate(chosen, 1.0, 8)
        """,
    ],
)
def test_a_change_that_a_copy_would_miss_is_refused(lines):
    assert "chosen at run time" in refused(kernel_of(lines), *ARGUMENTS)


@pytest.mark.parametrize("beside", ["", "asc.LocalTensor(asc.float32, VECCALC, 8192, 8)"])
def test_temporary_space_fits_a_tensor_that_a_queue_has_pointed(beside):
    kernel = kernel_of(
        f"""
        pipe, queue, buffer = asc.TPipe(), asc.TQue(VECIN, 0), asc.TBuf()
        pipe.init_buffer(queue, 1, 1024)
        pipe.init_buffer(buffer, 1024)
        given, result = asc.LocalTensor(asc.float32), buffer.get(asc.float32)
        {beside}
        queue.alloc_tensor(given)
        asc.duplicate(given, 4.0, n)
        adv.lgamma(result, given, n)
        asc.pipe_barrier(PIPE_ALL)
        asc.data_copy(g, result, n)
        queue.free_tensor(given)
        """
    )
    out = np.zeros(256, np.float32)
    kernel[1](out, np.zeros(1, np.int32), out.size, 0.0)
    np.testing.assert_allclose(out, np.log(6), rtol=1e-5)
    assert ("lgamma_temp" in kernel.compile(*ARGUMENTS).source) == bool(beside)


def test_inline_code_may_give_a_tensor_its_shape():
    lines = """
        asc.inline("$0.SetShapeInfo($1);", [f2, asc.ShapeInfo((2, 64))])
        adv.softmax(f, f3, f4, f2, adv.SoftmaxTiling(), b)
        """
    assert "SoftMax" in kernel_of(lines).compile(*ARGUMENTS).source


@pytest.mark.parametrize(
    "source",
    [
        "asc.LocalTensorAuto(asc.float16, 2 * tile).reinterpret_cast(asc.float32)",
        "first if n else result",
        "buffer.get(asc.float32)",
    ],
)
def test_a_tile_is_sized_around_temporary_space(source):
    out = launched(
        f"""
        pipe, buffer, tile = asc.TPipe(), asc.TBuf(), asc.largest_tile()
        pipe.init_buffer(buffer, 1024)
        result = asc.LocalTensorAuto(asc.float32, tile)
        first = asc.LocalTensorAuto(asc.float32, tile)
        given = {source}
        asc.duplicate(given, 6.0, given.get_size())
        adv.lgamma(result, given)
        slots.set_value(0, int(100 * result.get_value(given.get_size() - 1)))
        """
    )
    assert out[0] == int(100 * np.log(120))


def test_a_short_tensor_of_a_large_buffer_needs_little_temporary_space():
    out = launched(
        """
        pipe, buffer = asc.TPipe(), asc.TBuf()
        pipe.init_buffer(buffer, 200_000)
        given = buffer.get(asc.float32, 64)
        asc.duplicate(given, 6.0, 64)
        adv.lgamma(f, given)
        slots.set_value(0, int(100 * f.get_value(63)))
        """
    )
    assert out[0] == int(100 * np.log(120))
