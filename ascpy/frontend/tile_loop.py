"""Traces the loop of `asc.tiles` or `asc.rows`."""

from collections.abc import Iterable, Iterator
from typing import Any

from ascpy.dialects.asc.types import INT64
from ascpy.frontend.constructs import RunTimeLoop
from ascpy.frontend.liveness import Site
from ascpy.frontend.names import Names
from ascpy.language.location import refusal
from ascpy.language.tiles.indices import ElementsIndex, RowsIndex, TileIndex
from ascpy.language.tiles.lowering import lower_loop


class TileLoop(RunTimeLoop):
    """Its bounds depend on what the body needs of UB, so they are made after the body."""

    def __init__(
        self, flow: Names, site: Site, tiles: Any, name: str, owner: str, around: Iterable[object]
    ) -> None:
        if flow.builder.kind != "kernel":
            raise refusal(
                "a tile loop cannot be in a vector function or a host function",
                "move it into a function decorated with @asc.jit",
            )
        if any(isinstance(c, TileLoop) for c in around):
            raise refusal(
                "tile loops cannot nest: each gives a core only its own share",
                "make one of them a range(), or use asc.rows(count, length) for a matrix",
            )
        super().__init__(flow, site)
        self.tiles, self.name, self.owner = tiles, name or "tile", owner

    def __iter__(self) -> Iterator[TileIndex]:
        self.body.insert_arg(INT64, 0)
        yield (ElementsIndex if self.tiles.length is None else RowsIndex)(self.body)

    def end(self) -> bool:
        self.builder.close()
        lower_loop(self.tiles, self.body, self.name, self.owner, self.location)
        return self.finish([self.entry, *self.continues])
