"""The settings that make stores combine with what is in GM."""

from collections.abc import Iterator

from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import DTYPE, FLOATS, Form, Intrinsic, Param, enum, row, same
from ascpy.dialects.intrinsics.traits import Clears, Reads, Sets, State, has

_DTYPES = f"int8 int16 int32 {FLOATS}".split()
_ENDS_MODE = Sets(State.ATOMIC_DTYPE), Clears(State.ATOMIC_OPERATION)


def _stores_under(setter: Call) -> Iterator[Call]:
    """The stores that follow in its block, up to the next change of the atomic mode."""
    later = setter.op
    while (later := later.next_op) is not None:
        ops = [later, *all_ops(later)]
        if any(has(op, *_ENDS_MODE) or setter.facts.resets_core(op) for op in ops):
            return
        yield from (Call(op) for op in ops if has(op, Reads(State.ATOMIC_OPERATION)))


def _setter(what: str, *traits: Sets) -> Intrinsic:
    @Requires
    def stores_its_dtype(call: Call) -> None:
        for store in _stores_under(call):
            stored, given = store.dst.dtype, call.dtype
            # A sum has the same bits whatever the sign.
            if stored != given and not (what == "add" and stored == f"u{given}"):
                raise Mistake(
                    f"this stores {stored}, but {call.title} combines its bits as {given}",
                    f"pass asc.{stored} to {call.title}"
                    if stored in _DTYPES
                    else f"store {given}, or call asc.set_atomic_none() first",
                    store.op,
                )

    form = Form(
        (f"AscendC::SetAtomic{what.title()}", "{dtype}"), DTYPE, dtypes=same("dtype", _DTYPES)
    )
    return row(f"set_atomic_{what}", form).having(
        *traits, Sets(State.ATOMIC_DTYPE), Reads(State.OVERFLOW_MODE), stores_its_dtype
    )


SET_ATOMIC_NONE = row("set_atomic_none", Form("AscendC::SetAtomicNone")).having(
    Clears(State.ATOMIC_OPERATION)
)

ROWS = [
    *[_setter(what, Sets(State.ATOMIC_OPERATION)) for what in ("add", "max", "min")],
    _setter("type"),
    SET_ATOMIC_NONE,
    row(
        "set_store_atomic_config",
        Form(
            ("AscendC::SetStoreAtomicConfig", "{atomic_type}", "{atomic_op}"),
            *(enum("atomic_type", "AtomicDtype"), enum("atomic_op", "AtomicOp")),
        ),
    ),
    row(
        "get_store_atomic_config",
        Form(
            "AscendC::GetStoreAtomicConfig",
            Param("config", "array", "uint16", access="w"),
            arguments=["{config}[0]", "{config}[1]"],
        ),
    ),
]
