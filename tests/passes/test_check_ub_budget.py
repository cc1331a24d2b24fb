"""The buffers of a kernel must fit UB on every way through it, and only on those."""

import pytest

from support.snippets import assert_refused

PIPE = "pipe, a, b, que = asc.TPipe(), asc.TBuf(), asc.TBuf(), asc.TQue()\n"
CASES = {
    "three tiles": (
        """\
pipe.init_buffer(a, 256 * 128 * 4)
pipe.init_buffer(que, 2, <<256|112>> * 128 * 4)  # here
pipe.init_buffer(b, n)
""",
        "takes 393,216 bytes of UB, and the limit is 253,952",
        "\n  a    131,072 bytes  (line 11)",
        "\n  que  262,144 bytes = 2 x 131,072  (line 12)",
        "\n  b    sized at run time  (line 13)",
    ),
    "lengths round up": (
        "pipe.init_buffer(a, 253_920)\npipe.init_buffer(b, <<33|1>>)",
        "takes 253,984 bytes",
    ),
    "one branch at a time": (
        """\
if n:
    pipe.init_buffer(a, 200_000)
else:
    pipe.init_buffer(a, 100_000)
pipe.init_buffer(b, <<60_000|50_000>>)
""",
        "takes 260,000 bytes",
    ),
    "nested branches": (
        """\
if n > 1:
    if n > 2:
        pipe.init_buffer(a, 150_016)
    else:
        pipe.init_buffer(a, 150_016)
else:
    pipe.init_buffer(a, 200_000)
pipe.init_buffer(b, <<60_000|50_000>>)
""",
        "takes 260,000 bytes",
    ),
    "an early return": (
        """\
if n:
    pipe.init_buffer(a, 200_000)
    <<pass|return>>
pipe.init_buffer(b, 200_000)  # here
""",
        "takes 400,000 bytes",
    ),
    "a return from a helper": (
        """\
@asc.jit
def reserve():
    if n:
        pipe.init_buffer(a, 200_000)
        return
    pipe.init_buffer(a, 32)
reserve()
pipe.init_buffer(b, <<60_000|50_000>>)
""",
        "takes 260,000 bytes",
    ),
    "buffers": (
        "for _ in asc.static_range(<<65|64>>):\n    pipe.init_buffer(asc.TBuf(), 32)  # here",
        "takes 65 buffers, and the limit is 64",
    ),
    "queue buffers": (
        "pipe.init_buffer(a, 32)\npipe.init_buffer(que, <<29|28>>, 32)",
        "takes 29 queue buffers, and the limit is 28",
    ),
    "a queue with no memory": (
        "<<pass|pipe.init_buffer(que, 1, 32)>>\nque.alloc_tensor(asc.half)  # here",
        "que has no memory",
    ),
    "a buffer with no memory": (
        "pipe.init_buffer(<<b|a>>, 32)\na.get(asc.half)  # here",
        "a has no memory",
    ),
    "placed tensors": (
        "last = asc.LocalTensor(asc.float32, VECIN, 253_920, <<9|8>>)",
        "ends at byte 253,956 of UB, and the limit is 253,952",
        "36 bytes at 253,920",
        "200,000 bytes at 32,768",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_refusal(name):
    twins, *fragments = CASES[name]
    assert_refused(PIPE + twins, *fragments)
