"""The less used settings of atomic stores."""

from ascpy.dialects.enums import AtomicDtype, AtomicOp
from ascpy.language.dtypes import DataType
from ascpy.language.named_dtypes import float32, uint16
from ascpy.language.places import named_array
from ascpy.language.scalar import Scalar
from ascpy.language.traced import call


def set_atomic_type(dtype: DataType = float32) -> None:
    """Makes later stores to GM atomic in `dtype`, with the operation that was last set.

    `set_atomic_add`, `set_atomic_max` and `set_atomic_min` set the dtype too.
    """
    call("set_atomic_type", dtype)


def set_store_atomic_config(atomic_type: AtomicDtype, atomic_op: AtomicOp) -> None:
    """Sets the scalar unit's atomic-store register to an `AtomicDtype` and an `AtomicOp`.

    Copies and `set_value` do not read it: for atomic copies, call `set_atomic_add`.
    """
    call("set_store_atomic_config", atomic_type, atomic_op)


def get_store_atomic_config() -> tuple[Scalar, Scalar]:
    """What `set_store_atomic_config` set, as the numbers of its `AtomicDtype` and `AtomicOp`."""
    config = named_array("atomic_config", uint16, [0, 0])
    call("get_store_atomic_config", config)
    return config[0], config[1]
