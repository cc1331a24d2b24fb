"""The scalar unit: its bit counts and conversions, its system variables and its caches."""

from typing import Any

from ascpy.dialects import target
from ascpy.dialects.asc.types import INT64, ScalarType
from ascpy.dialects.enums import MemDsbT, RoundMode
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.places import named_variable, read
from ascpy.language.scalar import (
    Integer,
    Number,
    Scalar,
    bounds_of,
    convert,
    is_number,
    logical_not,
)
from ascpy.language.tensors import GlobalTensor
from ascpy.language.traced import call, plain

# In bytes, on the Ascend 950.
DEFAULT_C0_SIZE = ONE_BLK_SIZE = target.BLOCK_BYTES
TOTAL_L1_SIZE = 512 * 1024
TOTAL_L0C_SIZE = 256 * 1024


def property(prop: int) -> int:
    """The value of `ONE_BLK_SIZE`, `DEFAULT_C0_SIZE`, `TOTAL_L1_SIZE` or `TOTAL_L0C_SIZE`.

    There is one target, so those are plain integers already.
    """
    if type(prop) is not int:
        raise refusal(f"{prop!r} is not a property", "pass one such as asc.ONE_BLK_SIZE")
    return prop


def _word(value: Any, dtype: str = "uint64") -> Any:
    """An integer's 64 bits, whatever its sign. Anything else is left for the call to refuse."""
    value = plain(value)
    is_integer = is_number(value) and bounds_of(value) is not None
    return convert(value, dtype, wrap=True) if is_integer else value


def _integer(name: str, low: int, high: int, *args: Any) -> Scalar:
    return Scalar.bounded(call(name, *args, result=INT64), (low, high))


def scalar_get_count_of_value(value_in: Integer, count_value: int) -> Scalar:
    """How many of the 64 bits equal `count_value`, which is 0 or 1."""
    return _integer("scalar_get_count_of_value", 0, 64, _word(value_in), count_value)


def scalar_get_sff_value(value_in: Integer, count_value: int) -> Scalar:
    """The index of the lowest of the 64 bits that equals `count_value`, or -1 if none does."""
    return _integer("scalar_get_sff_value", -1, 63, _word(value_in), count_value)


def scalar_count_leading_zero(value_in: Integer) -> Scalar:
    """How many of the 64 bits are above the highest 1."""
    return _integer("scalar_count_leading_zero", 0, 64, _word(value_in))


def count_bits_cnt_same_as_sign_bit(value_in: Integer) -> Scalar:
    """How many bits after the sign bit of an int64 equal it; -1 for the values 0 and -1."""
    return _integer("count_bits_cnt_same_as_sign_bit", -1, 62, _word(value_in, "int64"))


def scalar_cast(value_in: Number, dtype: DataType, round_mode: RoundMode) -> Scalar:
    """Converts a float32 to half with `CAST_ODD`, or to int32, saturating.

    To int32 the modes are `CAST_RINT`, `CAST_ROUND`, `CAST_FLOOR` and `CAST_CEIL`.
    """
    result = ScalarType.of(require_dtype(dtype).name)
    return Scalar.of(call("scalar_cast", value_in, dtype, round_mode, result=result))


def ascend_is_aic() -> "bool | Scalar":
    """Whether this is a cube core. Each kind of core gets only its own side of a test of it.

    No call needs such a test, since the compiler finds the core of each.
    """
    return current().is_cube_only or Scalar.of(call("ascend_is_aic", result=ScalarType.of("bool")))


def ascend_is_aiv() -> "bool | Scalar":
    """Whether this is a vector core."""
    return logical_not(ascend_is_aic())


def get_sub_block_idx() -> Scalar:
    """This vector core's index within its group; 0 on a cube core, and without cube cores."""
    return _integer("get_sub_block_idx", 0, 1)


def get_sub_block_num() -> Scalar:
    """The vector cores in a block: 1 in a launch without cube cores."""
    return _integer("get_sub_block_num", 1, 2)


def get_task_ratio() -> Scalar:
    """The vector cores launched for each block: 1 in a launch without cube cores."""
    return _integer("get_task_ratio", 1, 2)


def get_program_counter() -> Scalar:
    """The address of this instruction. On the CPU, the number of its line."""
    return _integer("get_program_counter", 0, 2**48 - 1)


def get_system_cycle() -> Scalar:
    """A counter of nanoseconds, read without waiting for the other pipes.

    On the CPU it counts the core's instructions instead; `asc.profile` gives modelled times. To
    include the other pipes, call `pipe_barrier(PIPE_ALL)` first.
    """
    return Scalar.of(call("get_system_cycle", result=INT64))


def get_arch_version(core_version: Integer = 0) -> Scalar:
    """Returns the version of the core's architecture; on the CPU, 0x310 stands in for it.

    `core_version` is Ascend C's output parameter, and is ignored.
    """
    version = named_variable("core_version", ScalarType.of("uint32"))
    call("get_arch_version", version)
    return convert(read(version.ssa), "int64")


def data_sync_barrier(arg0: MemDsbT) -> None:
    """Waits for the scalar unit's own earlier accesses to the memory that a `MemDsbT` names.

    It orders no other pipe, and empties no cache.
    """
    call("data_sync_barrier", arg0)


def data_cache_preload(src: GlobalTensor, cache_offset: Integer) -> None:
    """Starts loading the line `cache_offset` bytes into `src` into the scalar unit's cache.

    Like `icache_preload`, it changes only the time on the device.
    """
    call("data_cache_preload", src, cache_offset)


def icache_preload(pre_fetch_len: Integer) -> None:
    """Starts loading the code that follows, in units of 2 KiB."""
    call("icache_preload", pre_fetch_len)


def get_icache_preload_status() -> Scalar:
    """1 while an `icache_preload` is under way, and otherwise 0."""
    return _integer("get_icache_preload_status", 0, 1)
