"""What a tile loop needs beyond the calls that a kernel can write."""

from ascpy.dialects.asc.base import READS
from ascpy.dialects.intrinsics.schema import Form, gm, method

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
    # Unlike an assertion, it stays in a release build.
    method("trap", "a tile loop", Form("AscendC::Trap")),
]
