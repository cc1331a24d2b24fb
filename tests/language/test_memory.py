"""Tensor methods, shapes, the forms of queues, pools and the allocator."""

import linecache
from types import SimpleNamespace

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm

INT, Position = asc.int32, asc.TPosition
GM, VECIN, VECOUT, VECCALC = Position.GM, Position.VECIN, Position.VECOUT, Position.VECCALC
X = np.arange(256, dtype=np.int32) * 3 + 1
CASES, RESULTS, FAULTS = {}, {}, {}


def gives(*expected):
    """The function leaves these values at the start of `t.y`. `t.two` is 2, at run time."""

    def register(function):
        CASES[function.__name__] = asc.jit(function)
        RESULTS[function.__name__] = np.hstack(expected)

    return register


def faults(kind, text):
    """The function is wrong where `t.wrong` is 1, at the line marked `# here`."""

    def register(function):
        CASES[function.__name__], FAULTS[function.__name__] = asc.jit(function), (kind, text)

    return register


def report(t, *values):
    for index, value in enumerate(values):
        t.y.set_value(index, value)


def drain():
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def scratch(owner, nbytes):
    buf = asc.TBuf()
    owner.init_buffer(buf, nbytes)
    return buf


def queue(owner, que, num=1):
    owner.init_buffer(que, num, 256)
    return que


@gives(96, 96 + 20, 96 + 2 * 4, 96 + 16, X[7], X[10], X[2])
def addresses(t):
    scratch(t.pipe, 96)
    local = scratch(t.pipe, 64).get(INT)
    nibbles = local.reinterpret_cast(asc.int4)
    report(
        t,
        *(local.get_phy_addr(), local.get_phy_addr(5), local[t.two :].get_phy_addr()),
        nibbles.get_phy_addr(offset=32),
        *(gm(t.x.get_phy_addr(7))(0), gm(t.x[8:].get_phy_addr() + t.two).get_value(0), t.x(t.two)),
    )


@gives(X[8:16])
def a_tensor_placed_at_the_address_of_another(t):
    local = scratch(t.pipe, 64).get(INT)
    asc.data_copy(local, t.x, 16)
    drain()
    asc.data_copy(t.y, asc.LocalTensor(INT, VECCALC, local.get_phy_addr(8), 8), 8)


@asc.jit
def shorten(tensor, size):
    tensor.set_size(size)
    return tensor.get_length() + 0


@asc.jit
def halve(tensor):
    tensor.set_size(tensor.get_size() // 2)


@gives(256, 64, 56, 16, 16, 4, 40, 10, 1024, 28)
def sizes(t):
    local = scratch(t.pipe, 256).get(INT)
    seen = [local.get_length(), local.get_size()]
    earlier = [local[8:], local[8:]]
    local.set_size(16)
    seen += [earlier[0].get_size(), local.get_size(), shorten(local, 2 * t.two), local.get_size()]
    local.set_buffer_len(40)
    seen += [local.get_length(), local.get_size()]
    local.set_buffer_len(1024)
    halve(earlier[1])
    report(t, *seen, local.get_length(), earlier[1].get_size())


@gives(X[:64])
def a_part_grows_within_its_buffer(t):
    local = scratch(t.pipe, 256).get_with_offset(8, 0, INT)
    local.set_size(64)
    asc.data_copy(local, t.x, 64)
    drain()
    asc.data_copy(t.y, local, 64)


@gives(X[:5], 0, 5)
def a_padded_copy_fills_the_last_block_of_a_shortened_tensor(t):
    local, row = scratch(t.pipe, 256).get(INT), asc.DataCopyExtParams(1, 20)
    local.set_size(5)
    asc.data_copy_pad(local, t.x, row, asc.DataCopyPadExtParams(INT))
    drain()
    report(t, *[local(index) for index in range(5)], 0, local.get_size())


@gives(9, 10, 11, 1, 0, 64, 64, 8)
def positions_and_whole_buffers(t):
    into, out = queue(t.pipe, asc.TQue(VECIN)), queue(t.pipe, asc.TQueBind(VECOUT, GM))
    a, b, buf = into.alloc_tensor(INT), out.alloc_tensor(dtype=INT), scratch(t.pipe, 256)
    c, shaped = buf.alloc_tensor(INT), buf.get(INT, (8, 8))
    buf.enque(c)
    buf.free_tensor(buf.deque(INT))
    report(
        t,
        *(a.get_position(), b.get_position(), c.get_position()),
        *(a.get_position() == VECIN, b.get_position() != VECOUT),
        *(buf.get(INT, len=0).get_size(), shaped.get_size(), shaped.shape[1]),
    )
    into.free_tensor(a)
    out.free_tensor(b)
    into.free_all_event()


@gives(-1, 7, -2)
def tags_travel_with_buffers(t):
    que = queue(t.pipe, asc.TQue(VECIN, 2), 2)
    first, second = que.alloc_tensor(INT), que.alloc_tensor(INT)
    fresh = first.get_user_tag()
    first.set_user_tag(7)
    second[8:].set_user_tag(-t.two)
    que.enque(first)
    que.enque(second)
    taken = [que.deque(INT), que.deque(INT)]
    report(t, fresh, *[tensor.get_user_tag() for tensor in taken])
    for tensor in taken:
        que.free_tensor(tensor)


@gives(X[8], X[16], X[24], X[3], X[5], 64)
def readdressed(t):
    whole = scratch(t.pipe, 256).get(INT)
    asc.data_copy(whole, t.x, 64)
    drain()
    moving, low_half, untyped = asc.LocalTensor(INT), asc.LocalTensor(asc.int16), asc.LocalTensor()
    moving.set_addr_with_offset(whole, 8)
    for step in range(t.two + 1):
        t.y.set_value(step, moving(0))
        moving.set_addr_with_offset(moving[4:], 4)
    low_half.set_addr_with_offset(src=whole, offset=3)
    untyped.set_addr_with_offset(whole, 5)
    for index, value in enumerate((low_half(0), untyped(0), untyped.get_size()), 3):
        t.y.set_value(index, value)


@gives(4, 2, 8, 3, 2, 8, 30, 5, 6)
def shapes(t):
    local = scratch(t.pipe, 64).get(INT)
    local.set_shape_info(asc.ShapeInfo((4, t.two), asc.array(INT, [3, 2]), asc.DataFormat.NZ))
    info = local[8:].get_shape_info()
    changed = asc.array(asc.int64, [5, 0])
    changed[1] = 6
    view = t.x[4:]
    view.set_shape_info(asc.ShapeInfo(changed))
    other = view.get_shape_info()
    chosen = info if t.two == 2 else other
    report(
        t,
        *(info.shape(0), info.shape(t.two - 1), asc.get_shape_size(info)),
        *(info.original_shape(0), info.original_shape(1), asc.get_shape_size(chosen)),
        *(asc.get_shape_size(other), other.shape(0), other.original_shape(1)),
    )


@asc.jit
def take(que, tensor):
    que.alloc_tensor(tensor)


@gives(X[:192])
def queues_in_place(t):
    que, local = queue(t.pipe, asc.TQueBind(), 2), asc.LocalTensor(INT)
    for step in range(t.two + 1):
        take(que, local)
        asc.data_copy(local, t.x[64 * step :], 64)
        que.enque(local)
        que.deque(tensor=local)
        asc.data_copy(t.y[64 * step :], local, 64)
        que.free_tensor(local)


@gives(X[:128] + 5)
def one_buffer_through_three_pipes(t):
    que = queue(t.pipe, asc.TQueBind(VECIN, VECOUT, 1))
    for step in range(t.two):
        local = que.alloc_tensor(INT)
        asc.data_copy(local, t.x[64 * step :], 64)
        que.enque(local, GM, VECIN)
        local = que.deque(INT, GM, VECIN)
        asc.adds(local, local, 5, 64)
        que.enque(local, src_user_pos=VECOUT, dst_user_pos=GM)
        local = que.deque(INT, src_user_pos=VECOUT, dst_user_pos=GM)
        asc.data_copy(t.y[64 * step :], local, 64)
        que.free_tensor(local)


@asc.jit
def pass_through(owner, t, start):
    que = queue(owner, asc.TQueBind(VECIN, VECOUT))
    local = que.alloc_tensor(INT)
    asc.data_copy(local, t.x[start:], 64)
    que.enque(local)
    local = que.deque(INT)
    asc.data_copy(t.y[start:], local, 64)
    que.free_tensor(local)


@gives(X[:128])
def pools_take_turns(t):
    first, second = asc.TBufPool(VECIN), asc.TBufPool()
    t.pipe.init_buf_pool(first, 200_000)
    t.pipe.init_buf_pool(second, 100_000, share_buf=first)
    for start, pool in ((0, first), (64, second)):
        scratch(pool, 150_000)
        pass_through(pool, t, start)
        pool.reset()


@gives(32, 32 + 64, 32 + 64, 32 + 1024, 32)
def pools_nest(t):
    outer, inner, twin = (asc.TBufPool(VECOUT, buf_id_size=2) for _ in range(3))
    scratch(t.pipe, 32)
    t.pipe.init_buf_pool(buf_pool=outer, len=1000)
    buffers = [scratch(outer, 64)]
    outer.init_buf_pool(inner, 64 * t.two)
    outer.init_buf_pool(twin, 32, inner)
    buffers += [scratch(inner, 32), scratch(twin, 32), scratch(t.pipe, 32)]
    seen = [buf.get(INT).get_phy_addr() for buf in buffers]
    outer.reset()
    outer.init_buffer(buf=buffers[0], num=1024)
    report(t, *seen, buffers[0].get(INT).get_phy_addr())


@asc.jit
def give_from_a_pool(pipe, buf):
    pool = asc.TBufPool()
    pipe.init_buf_pool(pool, 64)
    pool.init_buffer(buf, 64)


def test_a_pool_lives_as_long_as_its_buffers():
    @asc.jit
    def kernel():
        buf = asc.TBuf()
        give_from_a_pool(asc.TPipe(), buf)
        asc.duplicate(buf.get(INT), 0, 8)

    assert "TBufPool" in kernel.compile().source.partition("__global__")[2]


@gives(X[:192])
def the_pipe_starts_afresh(t):
    for step in range(t.two):
        scratch(t.pipe, 200_000)
        pass_through(t.pipe, t, 64 * step)
        t.pipe.reset()
    scratch(t.pipe, 200_000)
    t.pipe.destroy()
    t.pipe.init()
    scratch(t.pipe, 200_000)
    pass_through(t.pipe, t, 128)


@faults("uninitialized", "has no shape")
def size_of_no_shape(t):
    local = scratch(t.pipe, 32).get(INT)
    if not t.wrong:
        local.set_shape_info(asc.ShapeInfo([8]))
    t.y.set_value(0, asc.get_shape_size(local.get_shape_info()))  # here


@faults("uninitialized", "dimension 2 of a shape that has 2")
def past_the_last_dimension(t):
    t.y.set_value(0, asc.ShapeInfo([8, 8]).shape(1 + t.wrong))  # here


@faults("out-of-bounds", "where this tensor ends at 32")
def past_a_shortened_tensor(t):
    local = scratch(t.pipe, 64).get(INT)
    local.set_size(16 - 8 * t.wrong)
    asc.duplicate(local, 0, 16)  # here


@faults("out-of-bounds", "64-byte buffer")
def past_the_buffer_of_a_readdressed_tensor(t):
    local = asc.LocalTensor(INT)
    local.set_addr_with_offset(scratch(t.pipe, 64).get(INT), 8 * t.wrong)
    asc.duplicate(local, 0, 16)  # here


@faults("bad-argument", "lost its memory in a reset")
def a_buffer_from_before_a_reset(t):
    old = scratch(t.pipe, 64)
    if t.wrong:
        t.pipe.reset()
    scratch(t.pipe, 64)
    asc.duplicate(old.get(INT), 0, 8)  # here


@faults("bad-argument", "needs a TPipe")
def a_buffer_after_destroy(t):
    if t.wrong:
        t.pipe.destroy()
    t.pipe.init_buffer(asc.TBuf(), 64)  # here


@faults("ub-overflow", "only 64 are usable")
def a_pool_overflows(t):
    pool = asc.TBufPool()
    t.pipe.init_buf_pool(pool, 64)
    pool.init_buffer(asc.TBuf(), 64 + t.wrong)  # here


@faults("ub-overflow", "its pool has too few left")
def a_reset_pool_runs_out_of_mutexes(t):
    pool, que = asc.TBufPool(buf_id_size=4), asc.TQue()
    t.pipe.init_buf_pool(pool, 64)
    for _ in range(2 + t.wrong):
        pool.init_buffer(que, 2, 32)  # here
        pool.reset()


@faults("bad-argument", "neither a queue nor a TBuf")
def the_tag_of_a_placed_tensor(t):
    local = asc.LocalTensor(INT, 64) if t.wrong else scratch(t.pipe, 32).get(INT)
    local.set_user_tag(1)  # here


@asc.jit
def program(x: asc.GlobalAddress, y: asc.GlobalAddress, which: int, two: int, wrong: int):
    t = SimpleNamespace(x=gm(x), y=gm(y), pipe=asc.TPipe(), two=two, wrong=wrong)
    for index, case in enumerate(CASES.values()):
        if which == index:
            case(t)
            return


@pytest.fixture(scope="module")
def launch():
    compiled = program.compile(INT, INT, 0, 0, 0)

    def run(name, wrong=0):
        y = np.zeros_like(X)
        compiled[1](X, y, list(CASES).index(name), 2, wrong)
        return y

    return run


@pytest.mark.parametrize("name", RESULTS)
def test_result(name, launch):
    np.testing.assert_array_equal(launch(name)[: len(RESULTS[name])], RESULTS[name])


@pytest.mark.parametrize("name", FAULTS)
def test_the_wrong_kernel_faults_and_its_twin_does_not(name, launch):
    kind, text = FAULTS[name]
    launch(name)
    with pytest.raises(asc.KernelFault, match=text) as caught:
        launch(name, wrong=1)
    assert caught.value.kind == kind
    assert linecache.getline(caught.value.file, caught.value.line).endswith("# here\n")


@asc.jit(insert_sync=True)
def allocated(x: asc.GlobalAddress, y: asc.GlobalAddress, tile: int):
    allocator = asc.LocalMemAllocator(hard=asc.Hardware.UB)
    a, b = allocator.alloc(VECIN, INT, 64), allocator.alloc(VECOUT, INT, tile)
    out = gm(y)
    for start in range(0, 192, tile):
        asc.data_copy(a, gm(x)[start:], tile)
        asc.adds(b, a, allocator.get_cur_addr(), tile)
        asc.data_copy(gm(out.get_phy_addr(start)), b, tile)
    asc.data_copy(a, out[128:], 64)
    asc.data_copy(out[192:], a, 64)


def test_an_allocator_and_addresses_are_synchronised():
    y = np.zeros_like(X)
    allocated[1](X, y, 32)
    np.testing.assert_array_equal(y, np.hstack([X[:192], X[128:192]]) + 4 * (64 + 32))


@asc.jit
def planned(x: asc.GlobalAddress, y: asc.GlobalAddress, rows: int):
    out = gm(y)
    for step in range(rows):
        fixed = asc.LocalTensorAuto(dtype=INT, shape=(3, 7))
        late = asc.LocalTensorAuto(INT, asc.array(INT, [rows, 5]))
        report = [fixed.get_size(), fixed.shape[1], late.get_length(), late.shape is None]
        fixed.set_shape_info(asc.ShapeInfo([step, 7]))
        fixed.set_size(16)
        asc.data_copy(fixed, gm(x)[16 * step :], 16)
        asc.adds(fixed, fixed, asc.get_shape_size(fixed.get_shape_info()), 16)
        asc.data_copy(out[16 * step :], fixed, fixed.get_size())
        for index, value in enumerate(report):
            out.set_value(128 + index, value)


def test_automatic_tensors_have_the_same_methods():
    y = np.zeros_like(X)
    planned[1](X, y, 3)
    np.testing.assert_array_equal(y[:48], X[:48] + np.repeat([0, 7, 14], 16))
    assert y[128:132].tolist() == [21, 7, 60, 1]


def test_a_size_lasts_into_the_next_iteration():
    @asc.jit
    def shrink(x: asc.GlobalAddress, y: asc.GlobalAddress, steps: int):
        local = asc.LocalTensorAuto(INT, 64)
        for step in range(steps):
            asc.data_copy(local, gm(x), 8)
            asc.adds(local, local, local.get_size(), 8)
            asc.data_copy(gm(y)[8 * step :], local, 8)
            local.set_size(local.get_size() // 2)

    y = np.zeros(24, np.int32)
    shrink[1](X, y, 3)
    np.testing.assert_array_equal(y, np.hstack([X[:8] + size for size in (64, 32, 16)]))


def test_the_ir_round_trips():
    assert_round_trips(program, INT, INT, 0, 0, 0)
    assert_round_trips(allocated, INT, INT, 0)
