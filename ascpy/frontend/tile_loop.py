"""Traces the loop of `asc.tiles` or `asc.rows`."""

from collections.abc import Iterator
from typing import Any

from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.frontend.constructs import RunTimeLoop
from ascpy.frontend.liveness import Site
from ascpy.frontend.names import Names
from ascpy.language.automatic import request_sync
from ascpy.language.location import refusal
from ascpy.language.tiles import shapes
from ascpy.language.tiles.indices import RowsIndex, TileIndex


class TileLoop(RunTimeLoop):
    def __init__(self, flow: Names, site: Site, tiles: Any, names: list[str]) -> None:
        if flow.builder.kind != "kernel":
            raise refusal(
                "a tile loop cannot be in a vector function or a host function",
                "move it into a function decorated with @asc.jit",
            )
        request_sync()
        self.given = names
        lengths = [] if tiles.length is None else [tiles.length]
        self.tiles, self.operands = tiles, [*map(shapes.number, (*tiles.extents, *lengths))]
        super().__init__(flow, site)

    def _names(self) -> list[str]:
        """What Python calls each index, where the C++ can too."""
        rank = len(self.tiles.extents)
        names = self.given * rank if len(self.given) == 1 else [*self.given, *[""] * rank]
        return [name if name.isascii() and name.strip("_") else "tile" for name in names[:rank]]

    def __iter__(self) -> Iterator[Any]:
        tiles = self.tiles
        kind = TileIndex if tiles.length is None else RowsIndex
        with self.builder.appending_to(self.body):
            indices = tuple(kind(self.body, tiles, *pair) for pair in enumerate(self._names()))
        shapes.tile_trace().loops.append(shapes.OpenLoop(indices, tiles.split, kind is RowsIndex))
        yield indices if tiles.gives_tuple else indices[0]

    def end(self) -> bool:
        self.builder.close()
        shapes.tile_trace().loops.pop()
        self.builder.add(
            TileLoopOp,
            self.operands,
            None,
            [self.body],
            self.location,
            sizes=tuple(self.tiles.sizes),
            most=self.tiles.max_size,
            split=self.tiles.split,
        )
        return self.finish([self.entry, *self.continues])
