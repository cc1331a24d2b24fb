"""The description of the chip as C++, for the model's machine/chip.h."""

from collections.abc import Iterable, Iterator

from ascpy.dialects import target
from ascpy.dialects.target import CoreKind, Memory, Pipe

PIPES = tuple(dict.fromkeys(pipe for kind in CoreKind for pipe in kind.core.pipes))
"""In the order of the model's `Pipe`."""
_MEMORIES = tuple(dict.fromkeys(each for kind in CoreKind for each in kind.core.memories))


def chip_flag() -> str:
    """The compiler's option that defines ASCPY_CHIP. As a flag, it counts in every build's key."""
    return f"-DASCPY_CHIP={';'.join(_declarations())};"


def _declarations() -> Iterator[str]:
    for kind, name, value in (
        ("uint32_t", "kVectorBytes", target.VECTOR_BYTES),
        ("uint64_t", "kCacheLineBytes", target.CACHE_LINE_BYTES),
        ("uint64_t", "kL2Bytes", target.L2_BYTES),
        ("uint32_t", "kL1Bytes", Memory.L1.size),
        ("uint32_t", "kL0cBytes", Memory.L0C.size),
        ("uint32_t", "kMaxBuffers", target.MAX_BUFFERS),
        ("int", "kMaxRepeats", target.MAX_REPEATS),
        ("int", "kEventIds", target.MAX_EVENT_ID + 1),
        ("int", "kStaticEventIds", target.MAX_STATIC_EVENT_ID + 1),
        ("int", "kMutexIds", target.MAX_MUTEX_ID + 1),
        ("int", "kCrossCoreFlagIds", target.MAX_CROSS_CORE_FLAG_ID + 1),
        ("int", "kUnalignedRegisters", target.MAX_UNALIGNED_REGISTERS),
        ("int", "kPipes", len(PIPES)),
        ("int", "kMemories", len(_MEMORIES)),
    ):
        yield f"inline constexpr {kind} {name} = {value}"
    yield f"enum class Pipe : uint8_t {_braced(map(_constant, PIPES))}"
    yield f"enum class Memory : uint8_t {_braced(map(_constant, _MEMORIES))}"
    pipes = (_braced([f'"{pipe}"', pipe.pipe_id]) for pipe in PIPES)
    yield f"inline constexpr PipeDescription kPipeDescriptions[] = {_braced(pipes)}"
    memories = map(_memory, _MEMORIES)
    yield f"inline constexpr MemoryDescription kMemoryDescriptions[] = {_braced(memories)}"
    for each in CoreKind:
        yield f"inline constexpr CoreKind {_constant(each)}Core = {_core(each)}"


def _memory(memory: Memory) -> str:
    positions = _braced(f"AscendC::TPosition::{position}" for position in memory.positions)
    sizes = (memory.size, memory.size + memory.reserved, memory.alignment)
    return _braced([f'"{memory.label}"', *sizes, positions])


def _core(kind: CoreKind) -> str:
    core = kind.core
    events = (_braced([f"AscendC::HardEvent::{e.name}", *map(_member, e)]) for e in core.events)
    lists = (map(_member, core.pipes), map(_member, core.memories), events)
    counts = (groups * core.per_group for groups in (target.GROUPS, target.MAX_GROUPS))
    return _braced([*map(_braced, lists), *counts])


def _constant(name: str) -> str:
    return f"k{name.capitalize()}"


def _member(member: Pipe | Memory) -> str:
    return f"{type(member).__name__}::{_constant(member)}"


def _braced(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, items))}}}"
