"""Slips with tensor methods, shapes, queues, pools and the allocator are refused at their line."""

import pytest

from support.snippets import assert_refused, assert_warned, source_with

SETUP = """\
pipe, buf, que, pool, other = asc.TPipe(), asc.TBuf(), asc.TQue(), asc.TBufPool(), asc.TBufPool()
f = asc.LocalTensor(asc.float32, addr=20480, tile_size=1024)
"""
AUTO = "<<asc.LocalTensorAuto(f.dtype, 8)|pass>>\n"
POOL = "pipe.init_buf_pool(pool, 1024)\n"
QUEUE = "pipe.init_buffer(que, 1, 32)\n"
IN_PLACE = "que = asc.TQue(VECIN, 0)\n" + QUEUE
ALLOCATOR = "ub = asc.LocalMemAllocator()\n"
FOLLOW = "automatic synchronisation cannot follow"

REFUSALS = [
    ("f.<<get_sise|get_size>>()", "no attribute 'get_sise'"),
    ("pool.<<free|reset>>()", "no attribute 'free'"),
    ("f.<<print(8)|get_size()>>", "lacks LocalTensor.print", "dump_tensor"),
    ("f.<<to_file('f.bin')|get_size()>>", "lacks LocalTensor.to_file"),
    ("pipe.<<get_base_addr(VECIN)|init()>>", "lacks TPipe.get_base_addr"),
    ("que.<<init_start_buf_handle(0, 1, 32)|vacant_in_que()>>", "asc.TBufPool"),
    ("que.<<init_buf_handle(pool, 0, 0, 0, 32)|vacant_in_que()>>", "asc.TBufPool"),
    ("f(<<r|n>>)", "index must be an integer"),
    ("f.set_size(<<1025|1024>>)", "asks for 4,100 bytes, but its buffer has 4,096"),
    ("f.set_size(<<-1|0>>)", "is -1"),
    ("f[8:].<<get_user_tag|get_length>>()", "stray pointer"),
    ("asc.LocalTensor(<<|f.dtype>>).get_size()", "has no dtype"),
    ("f.set_addr_with_offset(<<g|h>>, 0)", "src must be a LocalTensor"),
    ("t = f if n else f[8:]\n<<t|t[0:]>>.set_size(8)", "chosen at run time", "t[0:]"),
    ("t = f if n else f[8:]\n<<f|h>>.set_size(8)", "chosen at run time"),
    ("<<g[8:]|g>>.set_global_buffer(x)", "a view, or"),
    ("g.set_global_buffer(<<|x>>)", "cannot take None"),
    ("f.set_shape_info(<<(4, 4)|asc.ShapeInfo((4, 4))>>)", "must be a ShapeInfo"),
    ("asc.ShapeInfo([2] * <<9|8>>)", "1 to 8 dimensions"),
    ("asc.ShapeInfo([<<r|n>>])", "must hold integers"),
    ("asc.ShapeInfo([<<-1|1>>])", "does not fit in uint32"),
    ("asc.ShapeInfo(<<None|[1]>>, [1])", "needs a shape"),
    ("asc.ShapeInfo([4, 4]).shape(<<2|1>>)", "dimension 2 of a shape that has 2"),
    ("asc.ShapeInfo([4, 4], [4]).<<original_shape|shape>>(1)", "a shape that has 1"),
    ("asc.TBuf(<<A1|None>>)", "TPosition.A1 is for cube work"),
    ("asc.TBufPool(<<B1|VECIN>>)", "TPosition.B1 is for cube work"),
    ("asc.TQueBind(VECIN, <<A1|VECCALC>>)", "TPosition.A1 is for cube work"),
    ("asc.TBufPool(VECIN, <<17|16>>)", "from 1 to 16"),
    ("asc.LocalMemAllocator(asc.Hardware.<<L1|UB>>)", "cannot allocate in Hardware.L1"),
    ("buf.<<vacant_in_que()|free_tensor(f)>>", "a TBuf is no queue"),
    (QUEUE + "que.alloc_tensor(<<f|f.dtype>>)", "only on a queue of depth 0"),
    (QUEUE + "que.deque(<<|f.dtype>>)", "takes a dtype or a tensor"),
    (QUEUE + "que.enque(f, GM, <<GM|VECIN>>)", "from GM to GM"),
    (QUEUE + "que.deque(f.dtype, GM<<|, VECIN>>)", "cannot be at None"),
    (IN_PLACE + "que.deque(<<f.dtype|f>>)", "depth 0", "deque(tensor)"),
    (IN_PLACE + "que.<<free_all_event()|enque(f)>>", "lacks this free_all_event"),
    ("pipe.init_buf_pool(pool<<|, 32>>)", "len of TPipe.init_buf_pool is 0"),
    ("pipe.init_buf_pool(<<buf|pool>>, 32)", "buf_pool must be a TBufPool"),
    ("<<pool|pipe>>.init_buffer(buf, 32)", "pool has no memory", "init_buf_pool"),
    (POOL + "pipe.init_buf_pool(asc.TBufPool(), 32, <<other|pool>>)", "other has no memory"),
    (POOL + "pipe.init_buf_pool(other, <<1025|1024>>, pool)", "pool, which it shares, has 1,024"),
    (POOL + "pipe.init_buf_pool(asc.TBufPool(VECIN, <<5|4>>), 32, pool)", "asks for 5 buffers"),
    (POOL + "pool.init_buffer(que, 2, <<513|512>>)", "pool hands out 1,088 bytes"),
    (POOL + "pool.init_buffer(que, <<5|4>>, 32)", "hands out 5 buffers", "buf_id_size"),
    (POOL + "pool.init_buf_pool(asc.TBufPool(<<VECIN|VECCALC>>), 32)", "make the pools alike"),
    (
        "if <<n|True>>:\n    inner = asc.TBufPool()\n    pipe.init_buf_pool(inner, 32)\n"
        "    inner.init_buffer(buf, 32)\nbuf.get(f.dtype)  # here",
        "does not exist here",
    ),
    (POOL + "pipe.init_buffer(buf, <<253_000|252_000>>)", "pool  1,024 bytes for 4 buffers"),
    (POOL + "pipe.init_buffer(que, <<25|24>>, 32)", "takes 29 queue buffers"),
    (
        POOL + "pool.init_buffer(buf, 64)\nasc.duplicate(buf.get(f.dtype), 0, <<17|16>>)",
        "its buffer has 64",
    ),
    (
        "pipe.init_buffer(buf, 200_000)\nif <<n|True>>:\n    pipe.reset()\n"
        "pipe.init_buffer(que, 1, 200_000)  # here",
        "takes 400,000 bytes",
    ),
    (
        "pipe.init_buffer(buf, 200_000)\npipe.init_buffer(que, 1, <<60_000|32>>)\npipe.reset()",
        "takes 260,000 bytes",
    ),
    (ALLOCATOR + "ub.alloc(<<A1|VECIN>>, f.dtype, 8)", "for cube work"),
    (
        ALLOCATOR
        + "a = ub.alloc(VECIN, f.dtype, 60_000)\nb = ub.alloc(VECIN, h.dtype, <<7_000|8>>)",
        "takes 254,000 bytes",
        "a  240,000 bytes",
    ),
    (
        ALLOCATOR + "ub.alloc(VECIN, f.dtype, <<7|8>>)\n"
        "asc.duplicate(ub.alloc(VECIN, f.dtype, 8), 0, 8)  # here",
        "starts at byte 28 of a block",
    ),
    (ALLOCATOR + "asc.duplicate(ub.alloc(VECIN, f.dtype, 8), 0, <<9|8>>)", "its buffer has 32"),
    (AUTO + "f.set_addr_with_offset(h, 0)  # here", FOLLOW, "src[offset:]"),
    (AUTO + IN_PLACE + "que.alloc_tensor(f)  # here", FOLLOW, "depth 0"),
    (AUTO + QUEUE + "que.deque(f.dtype, GM, VECIN)  # here", FOLLOW),
    (AUTO + "pipe.init_buf_pool(pool, 32)  # here", FOLLOW, "TBufPool"),
    (AUTO + "pipe.reset()  # here", FOLLOW),
    (AUTO + QUEUE + "pipe.init()  # here\n" + QUEUE, FOLLOW, "TPipe.init"),
    (AUTO + ALLOCATOR + "ub.alloc(VECIN, f.dtype, 8)  # here", FOLLOW, "one allocator"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=lambda case: case[0][-60:])
def test_refusal(case):
    twins, *fragments = case
    assert_refused(SETUP + twins, *fragments)


def test_an_allocator_beside_the_buffers_of_a_pipe_is_refused():
    twins = f"<<{QUEUE.strip()}|pass>>\n{ALLOCATOR}ub.alloc(VECIN, f.dtype, 8)  # here"
    assert_refused(SETUP + twins, "so do the TPipe's buffers")


def test_a_buffer_after_an_inner_pool_is_refused():
    twins = "pool.init_buf_pool(other, 32)\n<<pool|other>>.init_buffer(buf, 32)"
    assert_refused(SETUP + POOL + twins, "past the end of its array")


def test_a_number_is_not_taken_for_a_place_to_keep_dimensions():
    twins = "asc.TensorDesc().set_shape_addr(<<0|asc.array(asc.uint64, 2)>>)"
    assert_warned(twins, "keeps its own")


def test_a_synchronised_kernel_may_open_and_close_its_pipe():
    lines = f"asc.LocalTensorAuto(f.dtype, 8)\npipe.init()\n{QUEUE}pipe.destroy()"
    assert "pipe.Destroy();" in source_with(SETUP + lines)


def test_a_shape_of_constants_is_one_array():
    source = source_with("f.set_shape_info(asc.ShapeInfo(asc.array(asc.int32, [4, 8])))")
    assert "uint32_t dims[2] = {4, 8}; f.SetShapeInfo(AscendC::ShapeInfo(2, dims," in source
    assert " int32_t" not in source
