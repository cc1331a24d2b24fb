"""Which of a kernel's arguments share memory. Only a launch knows, and it tells the passes."""

from typing import NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.literal import Literal


class Alias(NamedTuple):
    """The argument at `position` shares memory with that at `leader`, which stands for both.

    A list whose members share memory with each other may be its own leader.
    """

    position: int
    leader: int
    has_same_start: bool


def declare_aliases(kernel: AscOp, aliases: tuple[Alias, ...]) -> None:
    kernel.attributes["aliases"] = Literal(aliases)


def aliases_of(kernel: AscOp) -> dict[SSAValue, tuple[SSAValue, bool]]:
    """For each argument that has one, its leader and whether they start at the same byte."""
    declared = getattr(kernel.attributes.get("aliases"), "data", ())
    arguments = kernel.regions[0].block.args
    return {arguments[n]: (arguments[leader], is_same) for n, leader, is_same in declared}
