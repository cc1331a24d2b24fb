"""Buffers, queues, events, mutexes, barriers and single elements, in kernels that must be quiet."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench, run_on
from support.elements import DTYPES, NIBBLES, draw
from support.ir_text import assert_round_trips
from support.kernels import define, gm, refused
from support.snippets import assert_refused, source_with

VECIN, VECOUT, GM = asc.TPosition.VECIN, asc.TPosition.VECOUT, asc.TPosition.GM
Event, Pipe, INT = asc.HardEvent, asc.PipeID, asc.int32
X = np.arange(64, dtype=np.int32) * 3 - 50


def queue(kind, *args, buffers=1):
    made = kind(*args)
    asc.get_tpipe_ptr().init_buffer(que=made, num=buffers, len=256)
    return made


def scratch(nbytes=256):
    buffer = asc.TBuf(asc.TPosition.VECCALC)
    asc.get_tpipe_ptr().init_buffer(buf=buffer, num=nbytes)
    return buffer


def doubled_through(inward, outward, x, y):
    local = inward.alloc_tensor(INT)
    asc.data_copy(local, x, 64)
    inward.enque(local)
    local, result = inward.deque(INT), outward.alloc_tensor(INT)
    asc.add(result, local, local, 64)
    inward.free_tensor(local)
    outward.enque(result)
    result = outward.deque(INT)
    asc.data_copy(y, result, 64)
    outward.free_tensor(result)


def queues(x, y):
    doubled_through(queue(asc.TQue, VECIN, 1), queue(asc.TQue, VECOUT, 1), x, y)


def queues_bound_to_gm(x, y):
    doubled_through(queue(asc.TQueBind, GM, VECIN, 1), queue(asc.TQueBind, VECOUT, GM, 1), x, y)


@asc.jit
def load(que, src):
    local = que.alloc_tensor(INT)
    asc.data_copy(local, src, 16)
    que.enque(local)


@asc.jit
def bound_queue(x, y):
    que, stored = queue(asc.TQueBind, VECIN, VECOUT, 2, buffers=2), 0
    for start in range(0, 64, 32):
        load(que, x[start:])
        load(que, x[start + 16 :])
        while que.has_tensor_in_que():
            local = que.deque(INT)
            asc.data_copy(y[stored:], local, 16)
            que.free_tensor(local)
            stored += 16


def queue_state(x, y):
    que = queue(asc.TQue, VECIN, 2, buffers=2)
    for row in range(3):
        queries = que.get_tensor_count_in_que, que.has_tensor_in_que, que.vacant_in_que
        for column, query in enumerate([*queries, que.has_idle_buffer]):
            y.set_value(4 * row + column, query())
        if row < 2:
            que.enque(que.alloc_tensor(INT))
    que.free_tensor(que.deque(INT))
    que.free_tensor(que.deque(INT))


def buffer_parts(x, y):
    buffer = scratch(250)
    asc.duplicate(buffer.get(INT), 1, 64)
    asc.duplicate(buffer.get(INT, len=16), 2, 16)
    asc.duplicate(buffer.get_with_offset(16, 128, asc.int16), 1, 16)
    whole = buffer.get(INT)
    for index, tensor in enumerate([whole, whole[8:], buffer.get(asc.int8, 32)]):
        whole.set_value(61 + index, tensor.get_size())
    asc.pipe_barrier(Pipe.PIPE_ALL)
    asc.data_copy(y, whole, 64)


def doubled_in_place(x, y, after_load, after_add):
    local = scratch().get(INT)
    asc.data_copy(local, x, 64)
    after_load()
    asc.muls(local, local, 2, 64)
    after_add()
    asc.data_copy(y, local, 64)


def flag(event, event_id):
    asc.set_flag(event=event, event_id=event_id)
    asc.wait_flag(event, event_id)


def event_ids(x, y):
    pipe = asc.get_tpipe_ptr()

    def two_at_once():
        ids = [pipe.alloc_event_id(Event.MTE2_V) for _ in range(2)]
        for step in (asc.set_flag, asc.wait_flag):
            for event_id in ids:
                step(Event.MTE2_V, event_id)
        for event_id in ids:
            pipe.release_event_id(event_id, Event.MTE2_V)

    doubled_in_place(
        x, y, two_at_once, lambda: flag(Event.V_MTE3, pipe.fetch_event_id(Event.V_MTE3))
    )


def every_event(x, y):
    names = [f"{a}_{b}" for a in ("S", "V", "MTE2", "MTE3") for b in ("S", "V", "MTE2", "MTE3")]

    def flags():
        for name in names:
            if name not in ("S_S", "MTE2_MTE2", "MTE3_MTE3"):
                flag(Event[name], 5)

    doubled_in_place(x, y, flags, flags)


def mutexes(x, y):
    def hand_over(first, second):
        asc.mutex_unlock(first, 20)
        asc.mutex_lock(second, mutex_id=20)

    asc.mutex_lock(Pipe.PIPE_MTE2, 20)
    steps = [(Pipe.PIPE_MTE2, Pipe.PIPE_V), (Pipe.PIPE_V, Pipe.PIPE_MTE3)]
    doubled_in_place(x, y, *(functools.partial(hand_over, *step) for step in steps))
    asc.mutex_unlock(Pipe.PIPE_MTE3, 20)


def saturation_bits(x, y):
    local = scratch().get(INT)
    narrow = local[32:].reinterpret_cast(asc.int16)
    asc.duplicate(local, 0x12345, 8)
    for wraps in (0, 1):
        asc.set_ctrl_spr(59, 59, wraps)
        asc.cast(narrow, local, asc.RoundMode.CAST_NONE, 8)
        y.set_value(wraps, narrow.get_value(0))
    y.set_value(2, asc.get_ctrl_spr(59, 60))


PROGRAMS = {
    queues: 2 * X,
    queues_bound_to_gm: 2 * X,
    bound_queue: X,
    queue_state: [0, 0, 1, 1, 1, 1, 1, 1, 2, 1, 0, 0],
    buffer_parts: [2] * 16 + [1] * 16 + [0x10001] * 8 + [1] * 21 + [64, 56, 32],
    event_ids: 2 * X,
    every_event: 2 * X,
    mutexes: 2 * X,
    saturation_bits: [0x7FFF, 0x2345, 3],
}


@asc.jit
def programs(x: asc.GlobalAddress, y: asc.GlobalAddress):
    asc.TPipe()
    core = asc.get_block_idx()
    for index, program in enumerate(PROGRAMS):
        run_on(core, index, functools.partial(program, gm(x), gm(y + 64 * index)))


@pytest.fixture(scope="module")
def outputs():
    y = np.zeros((len(PROGRAMS), 64), np.int32)
    programs[len(y)](X, y)
    return dict(zip(PROGRAMS, y, strict=True))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_program(program, outputs):
    expected = PROGRAMS[program]
    np.testing.assert_array_equal(outputs[program][: len(expected)], expected)


@asc.jit
def rotate(shared: asc.GlobalAddress, y: asc.GlobalAddress):
    """Each core publishes a number on a line of its own, and reads its neighbour's."""
    core, line = asc.get_block_idx(), asc.CacheLine.SINGLE_CACHE_LINE
    mine, next_ = (gm(shared)[16 * (n % asc.get_block_num()) :] for n in (core, core + 1))
    mine.set_value(0, 10 * core)
    asc.data_cache_clean_and_invalid(line, mine)
    asc.sync_all()
    asc.data_cache_clean_and_invalid(line, asc.DcciDst.CACHELINE_OUT, next_)
    gm(y).set_value(16 * core, next_.get_value(0))
    asc.sync_all(is_aiv_only=True)
    whole = asc.CacheLine.ENTIRE_DATA_CACHE
    asc.data_cache_clean_and_invalid(whole, gm(y), dcci_dst=asc.DcciDst.CACHELINE_OUT)


def test_cores_meet_and_see_published_stores():
    shared, y = np.zeros((2, 5, 16), np.int32)
    rotate[5](shared, y)
    assert y[:, 0].tolist() == [10, 20, 30, 40, 0]


bench = Bench(32)


def shuffle(t):
    t.d.set_value(1, t.a.get_value(2))
    t.d.set_value(index=t.late(2), value=t.a.get_value(t.late(3)))
    t.d[2:].set_value(1, 0)


SHUFFLED = {
    dtype: bench.add(shuffle, (dtype, draw(dtype, 32, 0)), (dtype, draw(dtype, 32, 1)))
    for dtype in DTYPES
    if "float4" not in dtype
}


@pytest.mark.parametrize("dtype", SHUFFLED)
def test_single_elements_of_ub(dtype):
    expected = draw(dtype, 32, 0)
    expected[1:4] = *draw(dtype, 32, 1)[2:4], 0
    np.testing.assert_array_equal(SHUFFLED[dtype](), expected)


NAMED = [name for name in DTYPES if name not in (*NIBBLES, "complex32", "complex64", "hifloat8")]


def test_single_elements_of_gm():
    names = ", ".join(f"{name}_array" for name in NAMED)
    kernel = define(f"""
        @asc.jit
        def move(two: int, {names.replace(",", ": asc.GlobalAddress,")}: asc.GlobalAddress):
            for address in ({names}):
                tensor = asc.GlobalTensor()
                tensor.set_global_buffer(address, buffer_size=4)
                tensor.set_value(tensor.get_size() - 4, tensor.get_value(offset=two))
                tensor[two:].set_value(1, 0)
    """).move
    arrays = [np.array([0, 2, 3, 4]).astype(name) for name in NAMED]
    kernel[1](2, *arrays)
    for array in arrays:
        np.testing.assert_array_equal(array, np.array([3, 2, 3, 0]).astype(array.dtype))


REFUSALS = [
    ("u.reinterpret_cast(asc.<<float4_e2m1fn|int4>>).get_value(0)", "its bytes as uint8"),
    ("u.reinterpret_cast(asc.<<float4_e1m2|int4>>).set_value(0, 0)", "not take float4_e1m2"),
    ("asc.TPipe()\n<<asc.TPipe()|asc.get_tpipe_ptr()>>", "only one TPipe"),
    ("if <<n|True>>:\n    asc.TPipe()  # here", "as long as the kernel"),
    ("<<pass|asc.TPipe()>>\nasc.get_tpipe_ptr()  # here", "no TPipe yet"),
    ("asc.TQue(<<A1|VECIN>>)", "TPosition.A1 is for cube work", "asc.TPosition.VECIN"),
    ("asc.TQue(VECIN, <<n|2>>)", "depth must be a constant"),
    ("asc.TQue(VECIN, 1, mask=<<1|0>>)", "leave mask out"),
    ("asc.TQueBind(GM, <<VECOUT|VECIN>>)", "no queue from GM to VECOUT"),
    ("asc.sync_all(<<False|True>>)", "does no cube work"),
    ("asc.set_pad_value(0, <<A1|MAX>>)", "cannot pad at"),
    ("<<dense.dst_rep_stride|_>> = 4", "cannot be changed"),
    ("asc.NdDmaParams(f.dtype, [1], [1], [8<<, 8|>>])", "one entry for each dimension"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=lambda case: case[0])
def test_refusal(case):
    assert_refused(*case)


def test_a_complex_element_of_gm_can_be_read_but_not_written():
    @asc.jit
    def swap(x: asc.GlobalAddress):
        first = gm(x).get_value(0)
        gm(x).set_value(1, first)  # here

    assert "GlobalTensor.set_value does not take complex64" in refused(swap, asc.complex64)


def test_the_l2_hint_is_emitted():
    source = source_with("g.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)")
    assert "g.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);" in source


def test_the_ir_round_trips():
    for kernel in (programs, rotate):
        assert_round_trips(kernel, INT, INT)
    assert_round_trips(bench.kernel, *bench.arguments)
