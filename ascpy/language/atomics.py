"""The less used settings of atomic stores."""

from enum import IntEnum
from typing import Any

from ascpy.dialects.asc.types import EnumType
from ascpy.dialects.enums import ENUMS
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, float32, uint16
from ascpy.language.location import refusal
from ascpy.language.params import named_array
from ascpy.language.scalar import Scalar
from ascpy.language.traced import Traced, call, plain

__all__ = [
    "AtomicDtype",
    "AtomicOp",
    "get_store_atomic_config",
    "set_atomic_type",
    "set_store_atomic_config",
]


def _numbered(name: str) -> Any:
    """Members are integers too, to compare with what `get_store_atomic_config` returns."""
    return IntEnum(name, ENUMS[name].members, start=0, module=__name__)


AtomicDtype = _numbered("AtomicDtype")
AtomicOp = _numbered("AtomicOp")


def set_atomic_type(dtype: DataType = float32) -> None:
    """Makes later stores to GM atomic in `dtype`, with the operation that was last set.

    `set_atomic_add`, `set_atomic_max` and `set_atomic_min` set the dtype too.
    """
    call("set_atomic_type", dtype)


def _member(kind: Any, value: Any) -> Traced:
    if not isinstance(value := plain(value), kind):
        raise refusal(
            f"asc.set_store_atomic_config takes an {kind.__name__} here, not {value!r}",
            "call it as set_store_atomic_config(asc.AtomicDtype.ATOMIC_F32, "
            "asc.AtomicOp.ATOMIC_SUM)",
        )
    return Traced.of(current().constant(value.name, EnumType.of(kind.__name__)))


def set_store_atomic_config(atomic_type: Any, atomic_op: Any) -> None:
    """Sets the scalar unit's atomic-store register to an `AtomicDtype` and an `AtomicOp`.

    Copies and `set_value` do not read it: for atomic copies, call `set_atomic_add`.
    """
    call("set_store_atomic_config", _member(AtomicDtype, atomic_type), _member(AtomicOp, atomic_op))


def get_store_atomic_config() -> tuple[Scalar, Scalar]:
    """What `set_store_atomic_config` set, as the numbers of its `AtomicDtype` and `AtomicOp`."""
    config = named_array("atomic_config", uint16, [0, 0])
    call("get_store_atomic_config", config)
    return config[0], config[1]
