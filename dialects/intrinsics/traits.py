"""What a call does, beyond reading and writing its operands. Passes ask for these, not for names.

Most traits are a verb and its object, such as `Awaits(Channel.MUTEX)`. The class alone stands for
the verb with any object. Each is an xDSL trait of the call's op class.
"""

from enum import Enum, auto
from typing import Any, Generic, Self, TypeVar

from xdsl.traits import OpTrait

_Object = TypeVar("_Object")
_NONE: frozenset[object] = frozenset()
_interned: dict[tuple[type, Any], Any] = {}


class Trait(OpTrait, Generic[_Object]):
    """Interned, so that a set of them is quick to search."""

    what: _Object

    def __new__(cls, what: _Object | None = None) -> Self:
        known: Self | None = _interned.get((cls, what))
        return known or _interned.setdefault((cls, what), object.__new__(cls))

    def __init__(self, what: _Object | None = None) -> None:
        vars(self)["what"] = what

    __eq__ = object.__eq__
    __hash__ = object.__hash__


def has(op: object, *traits: object) -> bool:
    """Whether it is a call with any of these traits, or a call of any of these rows."""
    keys: frozenset[object] = getattr(op, "KEYS", _NONE)
    return not keys.isdisjoint(traits)


class State(Enum):
    """What outlasts a call, and is no element of a tensor."""

    # Of the core. `Clears(CORE)` puts all of these back, but for the overflow mode.
    CORE = auto()
    MASK = auto()
    COUNTER_MODE = auto()
    CONTROL_BITS = auto()
    OVERFLOW_MODE = auto()
    ATOMIC_OPERATION = auto()
    ATOMIC_DTYPE = auto()
    # Registers that the vector unit or the copy unit keeps from one call to the next.
    PAD_VALUE = auto()
    DEQ_SCALE = auto()
    DEQ_TABLE = auto()
    MERGED_COUNTS = auto()
    # HF32 and the like, which outlive the kernel unless it sets them to False again.
    CUBE_MODE = auto()
    # The caches of GM: the scalar unit's, and that of N-dimensional loads.
    DATA_CACHE = auto()
    NDDMA_CACHE = auto()
    WORKSPACE = auto()
    # The address in UB at which the automatic tensors start.
    FLOOR = auto()
    # Of the operand `tensor`: its size counts elements, and its length bytes.
    ADDRESS = auto()
    SIZE = auto()
    LENGTH = auto()
    SHAPE = auto()
    CACHE_HINT = auto()


class Reads(Trait[State]):
    """What it does, or gives, depends on that state."""


class Sets(Trait[State]):
    """It gives that state a value of the kernel's choice."""


class Clears(Trait[State]):
    """It puts that state back to its default, or empties that cache."""


class Channel(Enum):
    """A way in which work is ordered. The parameters that say which one are in brackets."""

    FLAG = auto()  # (event, event_id)
    MUTEX = auto()  # (pipe, mutex_id)
    QUEUE = auto()  # (que)
    PIPE = auto()  # (pipe) a barrier, which is only awaited
    STORES = auto()  # (arg0) the scalar unit's, which are only awaited
    CORES = auto()


class Signals(Trait[Channel]):
    """It lets go on whatever awaits the channel, once its own pipe's earlier work is done."""


class Awaits(Trait[Channel]):
    """It holds a pipe until the channel is signalled."""


class Drains(Trait[None]):
    """It waits for every pipe of its core, and they wait for it."""


class Storage(Enum):
    # A tensor, which is the result: at `addr`, where the planner puts it, or next in an allocator.
    PLACED = auto()
    AUTOMATIC = auto()
    STACKED = auto()
    # The second operand gets it from the first, which is a TPipe or a pool.
    QUEUE = auto()
    BUFFER = auto()
    POOL = auto()
    # A pool that lies over `share_buf`, and so takes no more of the first operand's bytes.
    SHARED_POOL = auto()
    # Temporary space, which the library takes from above the TPipe's buffers for one call.
    TEMPORARY = auto()


class Allocates(Trait[Storage]):
    """It takes bytes of a memory."""


class Draws(Trait[Storage]):
    """It gives a tensor in the bytes that its first operand has, as a free queue buffer is."""


class Restart(Enum):
    RESET = auto()
    OPEN = auto()
    CLOSE = auto()


class Releases(Trait[Restart]):
    """Its first operand, a TPipe or a pool, takes back all that it has handed out."""


class Result(Enum):
    # The memory of its first operand, and one of the tensors that its first operand lists.
    VIEW = auto()
    MEMBER = auto()
    # A number: where `tensor` is in UB, and where an allocator's next tensor will be.
    UB_ADDRESS = auto()
    NEXT_ADDRESS = auto()
    CORE_INDEX = auto()
    CORE_COUNT = auto()
    IS_CUBE = auto()
    # An id that is free now, and one that nothing else gets until it is released.
    EVENT_ID = auto()
    RESERVED_EVENT_ID = auto()
    # A `constexpr` of the file, which other calls take as a template argument.
    CONSTANT = auto()


class Gives(Trait[Result]):
    """What its result is."""


class Binds(Trait[tuple[str, str]]):
    """It points the object that the first parameter names at the GM that the second leads to."""


class Copies(Trait[None]):
    """It moves the bytes of `src` to `dst` as they are, whatever their dtype."""


class AccessesElement(Trait[None]):
    """The scalar unit reads or writes one element. The second operand is its index."""


class Borrows(Trait[str]):
    """It needs a register of that kind for a moment, beside those that the function declares."""


class FillsLanes(Trait[None]):
    """It keeps the other lanes of the register that it writes, which may be unwritten so far."""


class MaskQuirk(Enum):
    # It takes its mask as lanes in counter mode too.
    NEVER_COUNTS = auto()
    # Only its form with a bit mask can be told to read the mask state.
    STATE_NEEDS_BITS = auto()


class Masks(Trait[MaskQuirk]):
    """How it differs from the other calls that take a mask."""


class Output(Enum):
    TEXT = auto()
    ASSERTION = auto()
    TIME_STAMP = auto()


class Prints(Trait[Output]):
    """It writes to the host's log. The host's code can do so too, but for a time stamp."""


class Verbatim(Trait[None]):
    """The author's own C++, which may do anything to its operands and to the core's state."""


class Preamble(Trait[None]):
    """The author's own C++, which stands above the file's functions."""


class OnCube(Trait[None]):
    """Only a cube core runs it, so a kernel that has it is launched on groups."""


class Matmul(Enum):
    REGISTERS = auto()
    SETS = auto()
    # The cube core reads or writes the tensors in GM that this call or an earlier one names.
    WORKS = auto()
    # Only a vector core that is served has it, or only a cube core that runs the kernel itself.
    IS_REQUEST = auto()
    IS_DIRECT = auto()


class OnMatmul(Trait[Matmul]):
    """It is a call of the vendor's Matmul API."""


ON_CUBE = OnCube()
RESETS_CORE = Clears(State.CORE)
MEETS_CORES = Signals(Channel.CORES), Awaits(Channel.CORES)
