"""What a tile loop needs beyond the calls that a kernel can write."""

from ascpy.dialects.asc.traits import READS
from ascpy.dialects.enums import VECTOR_EVENTS
from ascpy.dialects.intrinsics.schema import Form, Intrinsic, Param, enum, flag, gm, integer, method

# The lanes of the register with the most of them; every tile but a core's last is a multiple.
TILE_MULTIPLE = 256


def _numbers(names: str) -> list[Param]:
    return [integer(name, "int64") for name in names.split()]


def _for_model(name: str, function: str, *params: Param) -> Intrinsic:
    return method(name, "a tile loop", Form("", *params, on_model=function))


# Only saved IR has this and `order_pipes`. It is spelt without parentheses, since it is only ever
# a test, an operand of `||`, or inside a cast.
SAME_ADDRESS = method(
    "same_address",
    "a tile loop",
    Form(
        "{first}.GetPhyAddr() == {second}.GetPhyAddr",
        *(gm("first"), gm("second")),
        returns=True,
        effect=READS,
        on_model="ascpy_check::SameAddress",
    ),
)
GM_ADDRESS = method(
    "gm_address",
    "a tile loop",
    Form(
        ("reinterpret_cast", "int64_t"),
        gm("tensor"),
        arguments=["{tensor}.GetPhyAddr()"],
        returns=True,
        effect=READS,
        on_model="ascpy_check::GmAddress",
    ),
)
# The next `for` runs from `first` to `end`, which come of `core` and `cores`. `share-tiles`
# settles those, and leaves `begin_tiles`. Outside `asc.rows`, `length` is 1.
TILE_LOOP = method(
    "tile_loop",
    "a tile loop",
    Form("", flag("split", True), *_numbers("count length core cores first end")),
)
SAME_ON_CORES = _for_model("same_on_cores", "ascpy_check::SameOnCores", Param("value", "rest"))
BEGIN_TILES = _for_model(
    "begin_tiles", "ascpy_check::BeginTiles", *_numbers("sharing count length")
)
ENTER_TILE = _for_model("enter_tile", "const ascpy_check::TileStep __step", *_numbers("start size"))
TILE_ACCESS = _for_model(
    "tile_access",
    "ascpy_check::TileAccess",
    gm("tensor"),
    integer("extent", "int64", 1, 3)._replace(compile_time=True),
    flag("writes", False),
)
# Of the next copy. Two of one family, which is not 0, may reach the same GM only in different
# iterations of the outermost `gm_depth` loops; it may reach its own UB again within `ub_depth`.
# `kind` has bit 0 if no other step of its loop may write its GM, and bit 1 if it has an index.
TILE_COPY = _for_model(
    "tile_copy", "ascpy_check::TileCopy", *_numbers("family gm_depth ub_depth kind")
)
SHARED_COPY = _for_model("shared_copy", "ascpy_check::SharedCopy", *_numbers("loop element_bits"))
# `insert-sync` makes it a flag, with an id that the kernel does not use.
ORDER_PIPES = method(
    "order_pipes", "a tile loop", Form("", enum("event", "HardEvent", VECTOR_EVENTS))
)

ROWS = [
    *(SAME_ADDRESS, GM_ADDRESS, TILE_LOOP, SAME_ON_CORES),
    *(BEGIN_TILES, ENTER_TILE, TILE_ACCESS, TILE_COPY, SHARED_COPY, ORDER_PIPES),
]
