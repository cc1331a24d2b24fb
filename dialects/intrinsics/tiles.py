"""What a tile loop needs beyond the calls that a kernel can write."""

from ascpy.dialects.asc.base import READS
from ascpy.dialects.intrinsics.schema import Form, gm, method

ROWS = [
    method(
        "same_address",
        "a tile loop",
        Form(
            "",
            *(gm("first"), gm("second")),
            arguments="{first}.GetPhyAddr() == {second}.GetPhyAddr()",
            returns=True,
            effect=READS,
        ),
    ),
    # Unlike an assertion, it stays in a release build.
    method("trap", "a tile loop", Form("AscendC::Trap")),
]
