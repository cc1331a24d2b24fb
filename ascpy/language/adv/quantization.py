"""Quantisation to int8."""

from dataclasses import dataclass

from ascpy.language.adv.arguments import count_or_size, record
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Number
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import plain


@dataclass(frozen=True)
class QuantConfig:
    """Sizes known at compile time. The Ascend 950 reads only `calc_count`."""

    calc_count: int = 0
    offset_count: int = 0
    scale_count: int = 0
    work_local_size: int = 0


def quant(
    dst: LocalTensor,
    src: LocalTensor,
    scale: Number,
    offset: Number,
    count: Integer | None = None,
    temp_buffer: LocalTensor | None = None,
    reuse_source: bool = False,
    config: QuantConfig | None = None,
) -> None:
    """src * scale + offset as int8, rounded to even and saturated.

    Every operand and step is rounded to float16 first, even for a float32 `src`. A `calc_count`
    other than 0 in `config` replaces `count`.
    """
    if config is not None:
        if not isinstance(config, QuantConfig):
            raise refusal(
                f"config must be a QuantConfig, not {config!r}",
                "pass asc.adv.QuantConfig(calc_count), or leave it out",
            )
        if type(plain(config.calc_count)) is not int:
            raise refusal(
                "calc_count of a QuantConfig must be an integer known at compile time",
                "pass a run-time number as count instead",
            )
        count = plain(config.calc_count) or count
    arguments = dst, src, scale, offset, count_or_size(count, src)
    record("quant", *arguments, temp_buffer=temp_buffer, reuse_source=reuse_source)
