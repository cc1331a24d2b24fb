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

from ascpy.dialects.asc.types import PIPE

PURE, READS, WRITES = Pure(), MemoryReadEffect(), MemoryWriteEffect()


class AllocatesResult(MemoryEffect):
    """Each run makes a new variable: two are never one, and one that nothing uses can go."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, op.results[0])}


class Constructs(MemoryEffect):
    """Makes an object. A TPipe's constructor also resets the core, so it stays though unused."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        is_pipe = op.results[0].type is PIPE
        return (WRITES if is_pipe else AllocatesResult).get_effects(op)


@cache
def kind_has(kind: type[Operation], *traits: type[OpTrait]) -> bool:
    """Whether ops of a class have one of the traits; xDSL searches them anew each time."""
    return any(map(kind.has_trait, traits))


def is_pure(op: Operation) -> bool:
    """Whether its result depends on its operands alone, and it does nothing else."""
    return kind_has(type(op), Pure)


def may_write(op: Operation) -> bool:
    """Whether it may change memory or an object, or jump. It does not look into regions."""
    return not kind_has(type(op), Pure, MemoryReadEffect, AllocatesResult)
