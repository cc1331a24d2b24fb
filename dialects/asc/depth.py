"""Room to recurse over programs that nest deeply, as a generated `elif` chain does."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The blocks that may be open at once: more than CPython compiles at its default recursion limit.
MAX_DEPTH = 3_000
# The reader of IR is the hungriest, with 8 frames for each block. Few of these take any C stack.
_FRAMES = 9 * MAX_DEPTH

_lock = threading.Lock()
_granted: list[int] = []


def _regrant(frames: int, is_wanted: bool) -> None:
    """The limit is the interpreter's, so threads share the largest grant."""
    with _lock:
        own_limit = sys.getrecursionlimit() - max(_granted, default=0)
        (_granted.append if is_wanted else _granted.remove)(frames)
        sys.setrecursionlimit(own_limit + max(_granted, default=0))


@contextmanager
def headroom(frames: int = _FRAMES) -> Iterator[None]:
    """Raises the recursion limit for a `with` block, or as `@headroom()` for a call."""
    _regrant(frames, True)
    try:
        yield
    finally:
        _regrant(frames, False)
