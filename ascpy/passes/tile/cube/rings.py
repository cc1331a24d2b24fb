"""Passes tiles between a group's cores through rings of slots, with a flag each way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ascpy.analysis.control_flow import Program
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.enums import PipeID, TPosition
from ascpy.dialects.intrinsics.traits import MEETS_CORES
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.cores import cross_core_set_flag, cross_core_wait_flag
from ascpy.language.dtypes import DataType
from ascpy.language.location import here
from ascpy.language.scalar import Scalar
from ascpy.language.scalar_unit import get_sub_block_idx
from ascpy.language.system import get_block_num
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import call
from ascpy.passes.cores.hand_over import BOTH_VECTORS, FLAG_IDS, ONE_VECTOR
from ascpy.passes.tile.base import Kernel, ancestors
from ascpy.passes.tile.writing import named, ssa, when

# The pipe that fills a slot, and the one that reads it.
TO_UB, TO_L1 = (PipeID.PIPE_FIX, PipeID.PIPE_V), (PipeID.PIPE_MTE3, PipeID.PIPE_MTE1)
Route = tuple[PipeID, PipeID]


class Ring:
    """Each core has its own count of a flag, so one id says both "filled" and "free"."""

    def __init__(self, staging: "Staging", name: str, route: Route, slots: int, flag: int) -> None:
        self._writer, self._route, self._slots = staging.writer, route, slots
        self._flag = flag, BOTH_VECTORS if staging.is_paired else ONE_VECTOR
        self._name, place = name, types.PlaceType.of(types.INT64)
        # The slot at which each side is.
        self._cursors = {
            pipe: named(self._writer.add(values.VarOp, [ssa(0)], place).result, f"{name}_next")
            for pipe in (route if slots > 1 else ())
        }

    def filling(self) -> Any:
        return self._turn(self._route[0])

    def reading(self) -> Any:
        return self._turn(self._route[1])

    @contextmanager
    def _turn(self, pipe: PipeID) -> Iterator[Any]:
        slot: Any = 0
        if (cursor := self._cursors.get(pipe)) is not None:
            held = self._writer.add(values.LoadOp, [cursor], types.INT64).result
            slot = Scalar.bounded(held, (0, self._slots - 1))
        cross_core_wait_flag(*self._flag, pipe)
        yield slot
        cross_core_set_flag(*self._flag, pipe)
        if cursor is not None:
            self._writer.add(values.StoreOp, [cursor, ssa((slot + 1) % self._slots)])

    def open(self) -> None:
        for _ in range(self._slots):
            cross_core_set_flag(*self._flag, self._route[1])

    def close(self) -> None:
        for _ in range(self._slots):
            cross_core_wait_flag(*self._flag, self._route[0])


class Staging:
    """The tensors that pass between the cores of one kernel, and the rings of its loop at hand."""

    def __init__(self, kernel: Kernel, first: TileLoopOp) -> None:
        self.writer, self.is_paired = kernel.writer, True
        self._top: Any = (*ancestors(first), first)[0].prev_op
        self._tensors: dict[str, LocalTensor] = {}
        self._free, self._flags = _unused_flags(kernel.op), dict[Any, int]()

    @contextmanager
    def loop(self, is_paired: bool = True) -> Iterator[Any]:
        """It gives the number of groups. Unless `is_paired`, the second vector core stays out."""
        self.is_paired, self._rings = is_paired, dict[Any, tuple[Route, Ring]]()
        with _first_vector_only(not is_paired):
            groups = named(get_block_num(), "groups")
            self._start: Any = self.writer.add(values.VarOp, [ssa(0)], _PLACE)
            yield groups
            with self.before_loop():
                for _, ring in self._rings.values():
                    ring.open()
            for _, ring in self._rings.values():
                ring.close()

    def before_loop(self) -> Any:
        return self.writer.before(self._start)

    def ring(
        self, key: Any, name: str, route: Route, tensors: Sequence[LocalTensor], slots: int = 1
    ) -> Ring:
        """Loops may share an id that the same pipes set, since no set can then overtake another."""
        if key not in self._rings:
            use = route, self.is_paired, sum(own == route for own, _ in self._rings.values())
            if use not in self._flags:
                if not self._free:
                    problem = "no cross-core flag is left with which to pass this between the cores"
                    raise CompileError(problem, "use fewer products in one loop", here())
                self._flags[use] = self._free.pop(0)
            with self.before_loop():
                for tensor in tensors:
                    call(intrinsics.HANDED_OVER.name, tensor, self._flags[use])
                self._rings[key] = route, Ring(self, name, route, slots, self._flags[use])
        return self._rings[key][1]

    def tensor(self, name: str, dtype: str, elements: int, pos: Any = TPosition.VECCALC) -> Any:
        """One of the loop at hand."""
        with self.before_loop():
            return named(LocalTensorAuto(DataType(dtype), elements, pos), name)

    def shared(self, name: str, dtype: str, size: int, pos: Any = TPosition.VECCALC) -> Any:
        """One of `size` bytes that all loops use in turn."""
        kind = DataType(dtype)
        if name not in self._tensors:
            with self.writer.after(self._top):
                self._tensors[name] = named(LocalTensorAuto(kind, size * 8 // kind.bits, pos), name)
        tensor = self._tensors[name]
        if tensor.dtype != kind:
            with self.before_loop():
                return named(tensor.reinterpret_cast(kind), name)
        return tensor


_PLACE = types.PlaceType.of(types.INT64)


@contextmanager
def _first_vector_only(applies: bool) -> Iterator[None]:
    """The cube core's own index in its group is 0 as well."""
    if applies:
        with when(get_sub_block_idx() == 0):
            yield
    else:
        yield


def _unused_flags(kernel: AscOp) -> list[int]:
    program = Program(kernel)
    calls = [op for op in program.calls(*MEETS_CORES) if "flag_id" in op.FORM.positions]
    used = [*map(Ranges(program), [op.arg("flag_id") for op in calls])]
    # In mode 4 the cube core adds 16 to the ids of the second vector core.
    return [n for n in FLAG_IDS if not any(a <= m <= b for a, b in used for m in (n, n + 16))]
