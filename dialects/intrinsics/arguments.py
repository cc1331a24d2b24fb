"""A resolved call as its row's footprint and rules see it: `call.count`, `call.dst.dtype`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import RecordType, dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.symbolic import Number, Symbol, Unknown, ceildiv
from ascpy.dialects.target import BLOCK_BYTES, Memory

_HOLDERS = frozenset({"local", "global", "reg", "ub_ptr"})
_LISTS = frozenset({"ints", "bits", "array", "tensors"})


class Placement(NamedTuple):
    # Bits past a 32-byte aligned address, and the most bytes that can lie ahead; None if unknown.
    bit_offset: int | None = None
    room: int | None = None


class Facts:
    """What the kernel around a call shows. Each pass answers as much as it has worked out."""

    def constant(self, value: SSAValue) -> Any:
        return constant_of(value)

    def placement(self, tensor: SSAValue) -> Placement:
        raise Unknown

    def buffer_bytes(self, buffer: SSAValue) -> int:
        """Those of a TBuf, or of each buffer of a queue."""
        raise Unknown

    def is_bare(self, tensor: SSAValue) -> bool:
        """Whether it surely belongs to neither a queue nor a TBuf."""
        raise Unknown

    def shapings(self, tensor: SSAValue) -> Sequence[Any] | None:
        """The calls that may have given it its shape, or None if they cannot be listed."""
        raise Unknown

    def counts(self, op: Any) -> bool:
        """Whether it runs in counter mode."""
        raise Unknown

    def may_count(self, op: Any) -> bool:
        raise Unknown

    def calls(self, *traits: object) -> Sequence[Any]:
        """All of the kernel's that have one of the traits."""
        raise Unknown

    def resets_core(self, op: Any) -> bool:
        raise Unknown

    def has_pipe(self) -> bool:
        raise Unknown

    def has_cube_core(self) -> bool:
        raise Unknown

    def is_automatic(self, op: Any) -> bool:
        """Whether the compiler inserts the synchronisation of the kernel that it is in."""
        raise Unknown


class Operand:
    """A tensor, a register or an address."""

    def __init__(self, name: str, value: SSAValue) -> None:
        self.name, self.value, self.dtype = name, value, dtype_of(value)
        self.bits = ELEMENTS[self.dtype].bits
        # The bytes of one element, or of a pair that shares a byte.
        self.size = (self.bits + 7) // 8
        self.per_block = 8 * BLOCK_BYTES // self.bits

    @property
    def memory(self) -> Memory:
        memory: Memory = getattr(self.value.type, "memory", Memory.GM)
        return memory

    def bytes(self, count: Number) -> Number:
        return ceildiv(count * self.bits, 8)


class Call:
    """Each parameter is an attribute: an `Operand`, a number, a name, a list or a struct's call."""

    def __init__(self, op: Any, facts: Facts = Facts()) -> None:  # noqa: B008
        self.op, self.form, self.title, self.facts = op, op.FORM, op.INTRINSIC.title, facts

    def __getattr__(self, name: str) -> Any:
        if name not in self.form.positions:
            raise AttributeError(f"this form of {self.title} has no parameter {name}")
        index = self.form.positions[name]
        kind, value = self.form.params[index].kind, self.op.inputs[index]
        if kind in _HOLDERS:
            argument: Any = Operand(name, value)
        elif kind in _LISTS:
            # The items with which it was made.
            items = getattr(value.owner, "operands", ())
            is_tensors = kind == "tensors"
            argument = [Operand(name, v) if is_tensors else self._made(v) for v in items]
        else:
            argument = self._made(value) if kind == "record" else self.number(value)
        vars(self)[name] = argument
        return argument

    def get(self, name: str, otherwise: Any = None) -> Any:
        """For a parameter that only some forms have."""
        return getattr(self, name) if name in self.form.positions else otherwise

    def number(self, value: SSAValue) -> Number:
        constant = self.facts.constant(value)
        return Symbol("value", value) if constant is None else constant

    def _made(self, value: SSAValue) -> Any:
        is_struct = type(value.type) is RecordType and hasattr(value.owner, "FORM")
        return Call(value.owner, self.facts) if is_struct else self.number(value)

    def others(self, *traits: object) -> list["Call"]:
        return [Call(op, self.facts) for op in self.facts.calls(*traits)]

    def room(self, tensor: Operand) -> int:
        """The bytes that lie ahead of a tensor in its buffer."""
        if (room := self.facts.placement(tensor.value).room) is None:
            raise Unknown
        return max(room, 0)
