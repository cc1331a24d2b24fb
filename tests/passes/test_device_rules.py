"""The manual's rules that no type-check sees: what is put right, and what is refused."""

import re

import numpy as np
import pytest

import ascpy as asc
from ascpy import reg
from support.kernels import define, gm, refused

BARRIER = "AscendC::PipeBarrier<PIPE_ALL>();"
HEAD = """
@asc.jit
def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int):
    x_gm, y_gm = gm(x), gm(y)
"""


@asc.vf
def fill(dst):
    value = reg.RegTensor(asc.float32)
    reg.duplicate(value, 2.0)
    reg.store_align(dst, value, reg.create_mask(asc.float32))


@asc.jit
def through_queue(pipe, dst, src, size=256):
    que = asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT, 1)
    pipe.init_buffer(que, 2, size)
    tile = que.alloc_tensor(src.dtype)
    asc.data_copy(tile, src, 64)
    que.enque(tile)
    tile = que.deque(src.dtype)
    asc.data_copy(dst, tile, 64)
    que.free_tensor(tile)


@asc.jit
def with_own_pipe(dst, src):
    through_queue(asc.TPipe(), dst, src)


@asc.jit
def doubled(dst, src, size=64):
    tile = asc.LocalTensorAuto(src.dtype, size)
    asc.data_copy(tile, src, 64)
    asc.add(tile, tile, tile, 64)
    asc.data_copy(dst, tile, 64)


def kernel_of(body):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    names = {f.__name__: f for f in (gm, fill, through_queue, with_own_pipe, doubled)}
    placed = "a = asc.LocalTensor(x.dtype, addr=4096, tile_size=64)"
    drain = "asc.pipe_barrier(asc.PipeID.PIPE_ALL)"
    return define(HEAD + lines.replace("PLACE", placed).replace("DRAIN", drain), **names).kernel


def statements(body, dtype=asc.float32):
    source = kernel_of(body).compile(dtype, dtype, 0).source
    return [line.strip() for line in source[source.index(" kernel(") :].splitlines()]


def before_exits(lines, count=1):
    ends = [n for n, line in enumerate(lines) if line == "return;"] + [len(lines) - 1]
    return [lines[end - count : end] for end in ends]


def launched(body, n=0, dtype=np.float32, **options):
    kernel, x, y = kernel_of(body), np.arange(1, 257, dtype=dtype), np.zeros(256, dtype)
    kernel[1](x, y, n, **options)
    return x, y, kernel.compile(x, y, n, **options).source


def test_every_way_out_of_a_kernel_with_no_pipe_has_one_barrier():
    lines = statements("""
if n == 0:
    return
for i in range(n):
    doubled(y_gm[i * 64:], x_gm)
    if i == 3:
        DRAIN
        return
""")
    assert before_exits(lines) == [[BARRIER]] * 3 and lines.count(BARRIER) == 3


@pytest.mark.parametrize(
    ("body", "barriers"),
    [
        ("if n:\n    return\nthrough_queue(asc.TPipe(), y_gm, x_gm)", 0),
        ("y_gm.set_value(0, 1)\nif n:\n    return\nthrough_queue(asc.TPipe(), y_gm, x_gm)", 1),
        ("with_own_pipe(y_gm, x_gm)", 0),
        ("pipe = asc.TPipe()\npipe.destroy()\ny_gm.set_value(0, 1)", 1),
    ],
)
def test_a_pipe_spares_the_barrier_only_for_the_work_in_its_life(body, barriers):
    assert statements(body).count(BARRIER) == barriers


def test_half_arithmetic_chooses_its_overflow_mode_and_puts_the_old_one_back():
    body = "doubled(y_gm, x_gm)\nif n:\n    return\ny_gm.set_value(64, 1)"
    lines = statements(body, asc.float16)
    assert "AscendC::SetCtrlSpr<48, 48>(1);" in lines
    closing = ["AscendC::SetCtrlSpr<48, 48>(old_overflow_mode);", BARRIER]
    assert before_exits(lines, 2) == [closing] * 2
    assert "Ctrl" not in "".join(statements(body))
    x, y = np.full(256, 40000, np.float16), np.zeros(256, np.float16)
    kernel_of(body)[1](x, y, 1)
    assert np.isposinf(y[:64]).all()


@pytest.mark.parametrize(
    ("change", "undoing"),
    [
        ("asc.set_ctrl_spr(48, 48, 0)", "AscendC::SetCtrlSpr<48, 48>(old_overflow_mode);"),
        ("asc.set_ctrl_spr(60, 60, n % 2)", "AscendC::SetCtrlSpr<60, 60>(1);"),
        ("asc.set_ctrl_spr(53, 53, 1)", "AscendC::SetCtrlSpr<53, 53>(0);"),
        ("asc.set_atomic_add(asc.float32)", "AscendC::SetAtomicNone();"),
    ],
)
def test_what_a_kernel_changes_is_put_back(change, undoing):
    lines = statements(f"if n == 9:\n    return\nif n:\n    {change}\ndoubled(y_gm, x_gm)")
    assert lines[-3:-1] == [undoing, BARRIER] and lines.count(undoing) == 1


def test_a_kernel_that_puts_a_bit_back_itself_is_left_alone():
    body = "old = asc.get_ctrl_spr(48, 48)\nasc.set_ctrl_spr(48, 48, 0)\ndoubled(y_gm, x_gm)\n"
    text = "".join(statements(body + "asc.set_ctrl_spr(48, 48, old)", asc.float16))
    assert (text.count("GetCtrlSpr"), text.count("SetCtrlSpr")) == (1, 2)


QUEUED, DOUBLED = "through_queue(pipe, y_gm, x_gm", "doubled(y_gm[64:], x_gm[64:]"
BY_HAND = "asc.data_copy(a, x_gm[64:], 64)\nDRAIN\nasc.add(a, a, a, 64)\nDRAIN\n"
STORED = "asc.data_copy(y_gm[64:], a, 64)"


@pytest.mark.parametrize(
    "body",
    [
        f"pipe = asc.TPipe()\n{QUEUED})\nfor i in range(2):\n    {DOUBLED})",
        f"{DOUBLED}, n)\npipe = asc.TPipe()\n{QUEUED})\npipe.destroy()",
        f"pipe = asc.TPipe()\npipe.init()\n{QUEUED}, n * 4)\nfor i in range(2):\n    {DOUBLED}, n)",
        f"with_own_pipe(y_gm, x_gm)\n{DOUBLED})",
        f"pipe = asc.TPipe()\n{QUEUED})\nfor i in asc.tiles(64):\n (y + 64)[i] = (x + 64)[i] * 2",
        f"PLACE\npipe = asc.TPipe()\n{BY_HAND}{QUEUED})\npipe.reset()\n{QUEUED}, 2048)\n{STORED}",
    ],
    ids=["automatic", "late pipe", "run-time sizes", "a helper's pipe", "tiles", "across a reset"],
)
def test_beside_a_pipe_every_tensor_and_mutex_comes_from_it(body):
    x, y, source = launched(body, 64)
    np.testing.assert_array_equal(y[:128], [*x[:64], *2 * x[64:128]])
    assert source.count("AscendC::TPipe ") == 1 and "GetWithOffset" in source
    assert not re.search(r"LocalTensor<\w+> ?\w*\(", source)
    assert ("AllocMutexID" in source) == ("Mutex::Lock" in source)


@pytest.mark.parametrize(
    "making",
    [
        "PLACE\nb = asc.LocalTensor(x.dtype, addr=0, tile_size=64)",
        "ub = asc.LocalMemAllocator()\n"
        "a, b = (ub.alloc(asc.TPosition.VECIN, x.dtype, 64) for _ in 'ab')",
    ],
    ids=["placed", "allocated"],
)
def test_the_pipe_that_a_call_needs_owns_the_tensors_too(making):
    x, y, source = launched(f"""
{making}
asc.data_copy(a, x_gm, 64)
asc.data_copy(b, x_gm[64:], 64)
DRAIN
asc.compare(a, b, asc.CMPMODE.LT, 64, asc.BinaryRepeatParams())
asc.sub(a, b, a, 64)
DRAIN
asc.data_copy(y_gm, a, 64)
""")
    np.testing.assert_array_equal(y[:64], x[64:128] - x[:64])
    assert "AscendC::TPipe " in source and source.count("GetWithOffset") == 2
    assert "LocalMemAllocator" not in source


def test_a_tensor_at_the_address_of_a_buffer_is_a_view_of_it():
    x, y, _ = launched(
        """
pipe, buffer = asc.TPipe(), asc.TBuf()
pipe.init_buffer(buffer, 512)
asc.data_copy(buffer.get(x.dtype), x_gm, 128)
address = buffer.get(x.dtype).get_phy_addr(8) + n
asc.data_copy(y_gm, asc.LocalTensor(x.dtype, addr=address, tile_size=16), 16)
""",
        64,
        insert_sync=True,
    )
    np.testing.assert_array_equal(y[:16], x[24:40])


def test_a_kernels_own_mutex_ids_are_allocated_beside_queues():
    x, y, source = launched(f"""
pipe = asc.TPipe()
{QUEUED})
PLACE
for i in range(2):
    asc.mutex_lock(asc.PipeID.PIPE_MTE2, i % 2)
    asc.data_copy(a[32 * i:], x_gm[64 + 32 * i:], 32)
    asc.mutex_unlock(asc.PipeID.PIPE_MTE2, i % 2)
    asc.mutex_lock(asc.PipeID.PIPE_MTE3, i % 2)
    asc.data_copy(y_gm[64 + 32 * i:], a[32 * i:], 32)
    asc.mutex_unlock(asc.PipeID.PIPE_MTE3, i % 2)
""")
    np.testing.assert_array_equal(y[:128], x[:128])
    assert source.count("AllocMutexID") == 2


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("asc.set_flag(asc.HardEvent.V_S, 6)  # here", "use ids 0 to 5"),
        (
            f"pipe = asc.TPipe()\n{QUEUED}, 4096)\nPLACE  # here\nasc.duplicate(a, 1.0, 64)",
            "starts among the TPipe's buffers",
        ),
        (
            f"pipe = asc.TPipe()\n{QUEUED})\nasc.mutex_lock(asc.PipeID.PIPE_V, n)  # here",
            "bound an id",
        ),
    ],
)
def test_what_cannot_be_put_right_is_refused(body, words):
    assert words in refused(kernel_of(body), asc.float32, asc.float32, 0)


def test_a_scalar_store_is_awaited_between_the_cleaning_and_the_flag():
    x, y, source = launched("""
y_gm.set_value(0, x_gm.get_value(5))
doubled(y_gm[64:], y_gm)
""")
    assert y[64] == 2 * x[5]
    assert re.search(r"DataCacheClean[^;]*;[^;]*DataSyncBarrier[^;]*;[^;]*S_MTE2", source)


@pytest.mark.parametrize(
    ("first", "event", "second", "options"),
    [
        ("fill(a)", "V_S", "y_gm.set_value(0, a.get_value(1))", {}),
        ("a.set_value(0, 1)", "S_V", "fill(a)", {}),
        ("asc.duplicate(a, 1.0, 64)", "V_S", "a.set_value(3, 1)", {"auto_sync": False}),
        ("a.set_value(0, 1)", "S_MTE2", "asc.data_copy(a, x_gm, 8)", {"auto_sync": False}),
        (
            "asc.data_copy(a, x_gm, 8)",
            "MTE2_S",
            "y_gm.set_value(0, a.get_value(1))",
            {"bisheng_options": ("--cce-auto-sync=off",)},
        ),
        (
            "fill(a)\nDRAIN\nasc.data_copy(y_gm, a, 8)",
            "MTE3_S",
            "x_gm.set_value(0, y_gm.get_value(1))",
            {"auto_sync": False},
        ),
        (
            "fill(a)\nDRAIN\nx_gm.set_value(0, y_gm.get_value(1))",
            "S_MTE3",
            "asc.data_copy(y_gm, a, 8)",
            {"auto_sync": False},
        ),
    ],
)
def test_what_bisheng_does_not_order_needs_a_flag(first, event, second, options):
    flag = f"asc.set_flag(asc.HardEvent.{event})\n    asc.wait_flag(asc.HardEvent.{event})"
    body = f"PLACE\n{first}\nif n:\n    {flag}\n{second}"
    with pytest.raises(asc.KernelFault, match=f"(?s)race.*{event}"):
        launched(body, 0, **options)
    by_hand = launched(body, 1, **options)
    automatic = launched(body, 0, insert_sync=True, **options)
    np.testing.assert_array_equal(by_hand[:2], automatic[:2])


@pytest.mark.parametrize("last", ["held.append(reg.UnalignRegForLoad())", "reg.load(value, src)"])
def test_a_fifth_unaligned_register_is_refused(last):
    source = f"""
@asc.vf
def read(src, count):
    value, held = reg.RegTensor(asc.float32), [reg.UnalignRegForLoad() for _ in range(count)]
    {last}  # here
    for at, register in enumerate(held):
        reg.load_unalign_pre(register, src + at)
        reg.load_unalign(value, register, src + at)

@asc.jit
def kernel(count: asc.ConstExpr[int]):
    read(asc.LocalTensor(asc.float32, addr=0, tile_size=128), asc.ConstExpr(count))
"""
    kernel = define(source).kernel
    kernel.compile(3)
    assert "needs 5 UnalignRegForLoad" in refused(kernel, 4)
