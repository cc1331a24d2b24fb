"""The barrier that ends a kernel with no TPipe, for tests that look for any other."""

import re

_CLOSING = re.compile(
    r" *AscendC::PipeBarrier<PIPE_ALL>\(\);\n(?=(#line .*\n)*( *return;|\}\s*\Z))"
)


def without_closing_barriers(source):
    return _CLOSING.sub("", source)
