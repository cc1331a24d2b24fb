"""`print(v)`: the scalar unit reads a tile from UB, and prints a line for each row."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ascpy.dialects.tile.types import FLOATS
from ascpy.language.printing import printf
from ascpy.language.tensors import LocalTensor
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.numbers import ZERO, Numbers
from ascpy.passes.tile.writing import branch, loop


def print_rows(numbers: Numbers, read: Node, sizes: Mapping[str, Any]) -> None:
    access, field = read.access, "%f" if read.dtype in FLOATS else "%d"
    tensor, offset = LocalTensor.of(access.memory), access.offset
    if not sizes:
        printf(f"{field}\n", tensor.get_value(numbers.scalar(offset)))
        return
    *rows, last = sizes
    with ExitStack() as loops:
        for axis in rows:
            at = loops.enter_context(loop(f"{axis}_at", 0, sizes[axis]))
            offset += access.strides.get(axis, ZERO) * numbers.of(at)
        printf("[")
        with loop(f"{last}_at", 0, sizes[last]) as at:
            offset += access.strides.get(last, ZERO) * numbers.of(at)
            branch(at > 0, lambda: printf(" "))
            printf(field, tensor.get_value(numbers.scalar(offset)))
        printf("]\n")
