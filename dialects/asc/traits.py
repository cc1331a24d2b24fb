"""What running an op may do, which decides whether it can be dropped or moved."""

from collections.abc import Set
from functools import cache

from xdsl.ir import Operation
from xdsl.traits import (
    EffectInstance,
    MemoryEffect,
    MemoryEffectKind,
    MemoryReadEffect,
    MemoryWriteEffect,
    OpTrait,
    Pure,
)

PURE, READS, WRITES = Pure(), MemoryReadEffect(), MemoryWriteEffect()


class AllocatesResult(MemoryEffect):
    """Each run makes a new variable: two are never one, and one that nothing uses can go."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, op.results[0])}


@cache
def kind_has(kind: type[Operation], *traits: type[OpTrait]) -> bool:
    """Whether ops of a class have one of the traits; xDSL searches them anew each time."""
    if hasattr(kind, "FORM") and not kind.has_trait(MemoryEffect):
        return isinstance((PURE, READS, WRITES)[kind.EFFECT], traits)  # type: ignore[attr-defined]
    return any(map(kind.has_trait, traits))


def is_pure(op: Operation) -> bool:
    """Whether its result depends on its operands alone, and it does nothing else."""
    return kind_has(type(op), Pure)


def may_write(op: Operation) -> bool:
    """Whether it may change memory or an object, or jump. It does not look into regions."""
    return not kind_has(type(op), Pure, MemoryReadEffect, AllocatesResult)
