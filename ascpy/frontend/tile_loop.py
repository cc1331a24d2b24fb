"""Traces the loop of `asc.tiles` or `asc.rows`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ascpy.dialects.asc.types import INT64
from ascpy.frontend.constructs import RunTimeLoop
from ascpy.frontend.liveness import Site
from ascpy.language.location import refusal
from ascpy.language.tiles.indices import ElementsIndex, RowsIndex, TileIndex
from ascpy.language.tiles.lowering import lower_loop

if TYPE_CHECKING:
    from ascpy.frontend.flow import Flow


class TileLoop(RunTimeLoop):
    """Its bounds depend on what the body needs of UB, so they are made after the body."""

    def __init__(self, flow: "Flow", site: Site, tiles: Any, name: str) -> None:
        if flow.builder.kind != "kernel":
            raise refusal(
                "a tile loop cannot be in a vector function or a host function",
                "move it into a function decorated with @asc.jit",
            )
        if any(isinstance(c, TileLoop) for f in flow.builder.flows for c in f.constructs):
            raise refusal(
                "tile loops cannot nest: each gives a core only its own share",
                "make one of them a range(), or use asc.rows(count, length) for a matrix",
            )
        super().__init__(flow, site)
        self.tiles, self.name = tiles, name or "tile"

    def __iter__(self) -> Iterator[TileIndex]:
        self.body.insert_arg(INT64, 0)
        yield (ElementsIndex if self.tiles.length is None else RowsIndex)(self.body)

    def end(self) -> bool:
        self.builder.close()
        owner = self.flow.function.__name__
        lower_loop(self.tiles, self.body, self.name, owner, self.location)
        return self.finish([self.entry, *self.continues])
