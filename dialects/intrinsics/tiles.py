"""What a tile loop needs beyond the calls that a kernel can write."""

from ascpy.dialects.asc.base import READS
from ascpy.dialects.enums import VECTOR_EVENTS
from ascpy.dialects.intrinsics.schema import Form, enum, gm, method

ROWS = [
    # Spelt without parentheses: it is only ever a test, an operand of `||`, or inside a cast.
    method(
        "same_address",
        "a tile loop",
        Form(
            "{first}.GetPhyAddr() == {second}.GetPhyAddr",
            *(gm("first"), gm("second")),
            returns=True,
            effect=READS,
        ),
    ),
    # `insert-sync` makes it a flag, with an id that the kernel does not use.
    method("order_pipes", "a tile loop", Form("", enum("event", "HardEvent", VECTOR_EVENTS))),
    # Unlike an assertion, it stays in a release build.
    method("trap", "a tile loop", Form("AscendC::Trap")),
]
