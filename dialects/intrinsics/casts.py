"""The conversions that the 950 has. Any other compiles in Ascend C and writes nothing."""

from typing import NamedTuple

from ascpy.dialects.intrinsics.schema import FP4

_FIVE = "RINT FLOOR CEIL ROUND TRUNC"
_FP8 = "float8_e4m3fn float8_e5m2"


def _modes(names: str) -> tuple[str, ...]:
    return tuple(f"CAST_{name}" for name in names.split())


# (destination, source) to round modes.
TENSOR_CASTS = {
    (dst, src): _modes(modes)
    for sources, destinations, modes in [
        ("int4", "int16 float16 bfloat16", "NONE"),
        ("int8", "int16 int32 float16", "NONE"),
        ("uint8", "uint16 uint32 float16", "NONE"),
        ("int16", "int4 uint8 int32 uint32 float32", "NONE"),
        ("int16", "float16", f"{_FIVE} NONE"),
        ("uint16", "uint8 uint32", "NONE"),
        ("int32", "uint8 int16 uint16 int64", "NONE"),
        ("int32", "float32", f"{_FIVE} NONE"),
        ("int32", "float16", f"{_FIVE} NONE ODD HYBRID"),
        ("uint32", "uint8 int16 uint16", "NONE"),
        ("int64", "int32", "NONE"),
        ("int64", "float32 float64", _FIVE),
        ("float16 bfloat16", "float32", "NONE"),
        ("float16", "int4 int8 uint8", f"{_FIVE} NONE"),
        ("float16", "int16 int32 bfloat16", _FIVE),
        ("float16 float32", "hifloat8", "ROUND HYBRID"),
        ("bfloat16", f"float16 int32 {FP4}", _FIVE),
        ("float32", "float16", f"{_FIVE} ODD NONE"),
        ("float32", "bfloat16 float32 int16 int32 int64", _FIVE),
        ("float32", _FP8, "RINT"),
        ("float64", "bfloat16 float32", _FIVE),
        ("float64", "int32 int64", "TRUNC"),
        (FP4, "bfloat16", "NONE"),
        (_FP8, "float32", "NONE"),
        ("hifloat8", "float16 float32", "NONE"),
        ("complex32", "complex64", "NONE"),
        ("complex64", "complex64", _FIVE),
        ("complex64", "complex32", f"{_FIVE} ODD NONE"),
    ]
    for src in sources.split()
    for dst in destinations.split()
}
COUNT_ONLY = frozenset({"float64", "complex32", "complex64"})


class RegisterCast(NamedTuple):
    """What a `CastTrait` may say for one pair; an empty field is ignored by the hardware."""

    layouts: tuple[str, ...]
    saturates: bool
    round_modes: tuple[str, ...]


REGISTER_CASTS = {
    (dst, src): RegisterCast(("ZERO", "ONE", "TWO", "THREE")[:slots], saturates, _modes(modes))
    for sources, destinations, slots, saturates, modes in [
        ("uint8", "uint16 float16", 2, False, ""),
        ("int8", "int16 float16", 2, False, ""),
        ("uint16", "uint32", 2, False, ""),
        ("int16", "uint32 int32 float32", 2, False, ""),
        ("int32", "int64", 2, False, ""),
        ("float16 bfloat16", "float32", 2, False, ""),
        ("hifloat8", "float16", 2, False, ""),
        ("uint8", "uint32", 4, False, ""),
        ("int8", "int32", 4, False, ""),
        (f"hifloat8 {_FP8}", "float32", 4, False, ""),
        (FP4, "bfloat16", 4, False, ""),
        ("int4", "int16 float16 bfloat16", 4, False, ""),
        ("uint16 int16", "uint8", 2, True, ""),
        ("uint32 int32", "uint16 int16", 2, True, ""),
        ("int64", "int32", 2, True, ""),
        ("uint32 int32", "uint8", 4, True, ""),
        ("int16", "int4", 4, True, ""),
        ("float32", "int16 int64 bfloat16", 2, True, _FIVE),
        ("float16", "int8 uint8", 2, True, f"{_FIVE} NONE"),
        ("bfloat16", "int32", 2, True, _FIVE),
        ("float32", "float16", 2, True, f"{_FIVE} ODD NONE"),
        ("float16", "int4", 4, True, f"{_FIVE} NONE"),
        ("float32", _FP8, 4, True, "RINT"),
        ("float16", "hifloat8", 2, True, "ROUND HYBRID"),
        ("float32", "hifloat8", 4, True, "ROUND HYBRID"),
        ("float32", "int32", 0, True, _FIVE),
        ("float16", "int16", 0, True, _FIVE),
        ("bfloat16", "float16", 0, True, _FIVE),
        ("float16", "int32", 2, False, _FIVE),
        ("int64", "float32", 2, False, _FIVE),
        ("bfloat16", FP4, 4, False, _FIVE),
        ("int16", "float16", 0, False, f"{_FIVE} NONE"),
        ("int32", "float32", 0, False, f"{_FIVE} NONE"),
        ("float16", "bfloat16", 0, False, _FIVE),
    ]
    for src in sources.split()
    for dst in destinations.split()
}
