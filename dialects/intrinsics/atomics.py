"""The less used settings of atomic stores."""

from ascpy.dialects.intrinsics.copy import ATOMIC_DTYPES
from ascpy.dialects.intrinsics.schema import DTYPE, Form, Param, enum, row
from ascpy.dialects.intrinsics.traits import Reads, Sets, State

ROWS = [
    row(
        "set_atomic_type", Form(("AscendC::SetAtomicType", "{dtype}"), DTYPE, dtypes=ATOMIC_DTYPES)
    ).having(Sets(State.ATOMIC_DTYPE), Reads(State.OVERFLOW_MODE)),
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
