"""Passes tiles between a group's cores through rings of slots, with a flag each way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from ascpy.analysis.control_flow import Program
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.enums import PipeID, TPosition
from ascpy.dialects.intrinsics.traits import MEETS_CORES
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.cores import cross_core_set_flag, cross_core_wait_flag
from ascpy.language.dtypes import DataType
from ascpy.language.location import here
from ascpy.language.scalar import Scalar
from ascpy.language.scalar_unit import get_sub_block_idx
from ascpy.language.system import get_block_num, pipe_barrier
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import call
from ascpy.passes.cores.hand_over import BOTH_VECTORS, FLAG_IDS, ONE_VECTOR
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.writing import branch, named, ssa, when

# The pipe that fills a slot, and the one that reads it.
TO_UB, TO_L1 = (PipeID.PIPE_FIX, PipeID.PIPE_V), (PipeID.PIPE_MTE3, PipeID.PIPE_MTE1)
Route = tuple[PipeID, PipeID]
_PLACE = types.PlaceType.of(types.INT64)


class Ring:
    """Each core has its own count of a flag, so one id says both "filled" and "free"."""

    def __init__(self, staging: "Staging", name: str, route: Route, slots: int, flag: int) -> None:
        self._writer, self.route, self._slots = staging.writer, route, slots
        self.flag, self._mode = flag, BOTH_VECTORS if staging.is_paired else ONE_VECTOR
        # The slot at which each side is.
        self._cursors = {
            pipe: named(self._writer.add(values.VarOp, [ssa(0)], _PLACE).result, f"{name}_next")
            for pipe in (route if slots > 1 else ())
        }

    def filling(self) -> Any:
        return self._turn(self.route[0])

    def reading(self) -> Any:
        return self._turn(self.route[1])

    @contextmanager
    def _turn(self, pipe: PipeID) -> Iterator[Any]:
        slot: Any = 0
        if (cursor := self._cursors.get(pipe)) is not None:
            held = self._writer.add(values.LoadOp, [cursor], types.INT64).result
            slot = Scalar.bounded(held, (0, self._slots - 1))
        cross_core_wait_flag(self.flag, self._mode, pipe)
        yield slot
        cross_core_set_flag(self.flag, self._mode, pipe)
        if cursor is not None:
            self._writer.add(values.StoreOp, [cursor, ssa((slot + 1) % self._slots)])

    def open(self) -> None:
        for _ in range(self._slots):
            cross_core_set_flag(self.flag, self._mode, self.route[1])

    def close(self) -> None:
        for _ in range(self._slots):
            cross_core_wait_flag(self.flag, self._mode, self.route[0])


class Staging:
    """The tensors and the rings of the loop at hand. Only the flags' ids outlast it."""

    def __init__(self, kernel: Kernel) -> None:
        self.writer, self.is_alone = kernel.writer, len(kernel.outermost_loops()) == 1
        self._free, self._flags = _unused_flags(kernel.op), dict[Any, int]()

    @contextmanager
    def loop(self, is_paired: bool = True) -> Iterator[Any]:
        """It gives the number of groups. Unless `is_paired`, the second vector core stays out."""
        self.is_paired, self._rings, self._marked = is_paired, dict[Any, Ring](), set[Any]()
        self._tensors, self.names = list[LocalTensor](), dict[str, LocalTensor]()
        with _first_vector_only(not is_paired):
            groups = named(get_block_num(), "groups")
            # It only marks the place, and is dropped as dead code.
            self._start: Any = self.writer.add(values.VarOp, [ssa(0)], _PLACE)
            yield groups
            # A flag says nothing of what other pipes do with the same bytes in another loop.
            is_fenced = bool(self._rings) and not self.is_alone
            with self.before_loop():
                branch(is_fenced, partial(pipe_barrier, PipeID.PIPE_ALL))
                for ring in self._rings.values():
                    ring.open()
            for ring in self._rings.values():
                ring.close()
            branch(is_fenced, partial(pipe_barrier, PipeID.PIPE_ALL))
            for tensor in self._tensors if is_fenced else ():
                call(intrinsics.GIVEN_UP.name, tensor)

    def before_loop(self) -> Any:
        return self.writer.before(self._start)

    def ring(
        self, key: Any, name: str, route: Route, tensors: Sequence[LocalTensor], slots: int = 1
    ) -> Ring:
        """Turns of one `key` never nest, so their tensors can share a ring.

        Loops may share an id that the same pipes set, since no set can then overtake another.
        """
        with self.before_loop():
            if key not in self._rings:
                self._rings[key] = Ring(self, name, route, slots, self._flag(route))
            ring, marked = self._rings[key], self._marked
            for tensor in (each for each in tensors if (each.ssa, ring.flag) not in marked):
                marked.add((tensor.ssa, ring.flag))
                call(intrinsics.HANDED_OVER.name, tensor, ring.flag)
        return ring

    def _flag(self, route: Route) -> int:
        use = route, self.is_paired, sum(ring.route == route for ring in self._rings.values())
        if use not in self._flags:
            if not self._free:
                problem = "no cross-core flag is left with which to pass this between the cores"
                raise CompileError(problem, "chain fewer products in one loop", here())
            self._flags[use] = self._free.pop(0)
        return self._flags[use]

    def tensor(self, name: str, dtype: str, elements: int, pos: Any = TPosition.VECCALC) -> Any:
        with self.before_loop():
            self._tensors.append(named(LocalTensorAuto(DataType(dtype), elements, pos), name))
        return self._tensors[-1]

    def shared(self, name: str, dtype: str, size: int, pos: Any = TPosition.VECCALC) -> Any:
        """One of `size` bytes, which the loop's products use in turn."""
        kind = DataType(dtype)
        if name not in self.names:
            self.names[name] = self.tensor(name, dtype, size * 8 // kind.bits, pos)
        tensor = self.names[name]
        with self.before_loop():
            return tensor if tensor.dtype == kind else named(tensor.reinterpret_cast(kind), name)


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
