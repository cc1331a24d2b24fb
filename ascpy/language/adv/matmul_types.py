"""What a Matmul is made from: the types of its matrices, and its config."""

from dataclasses import dataclass
from typing import Any

from ascpy.diagnostics import listing
from ascpy.dialects.enums import UB_POSITIONS, CubeFormat, LayoutMode, TPosition
from ascpy.dialects.intrinsics.matmul import MatmulKind
from ascpy.dialects.intrinsics.schema import FLOATS
from ascpy.language.dtypes import DataType, as_dtype
from ascpy.language.location import refusal
from ascpy.language.traced import plain

OTHERWISE = "multiply with `@` or asc.mmad, or write this kernel in Ascend C"
_FLOATS = tuple(FLOATS.split())
_FP8 = ("float8_e4m3fn", "float8_e5m2")
_FACTORS = (*_FLOATS, "int8", "hifloat8", *_FP8)
_FROM_INTEGERS = ("int32", "float16", "bfloat16", "int8", "uint8")
_FROM_FLOATS = (*_FLOATS, "int8", "uint8", "hifloat8", "float8_e4m3fn")


@dataclass(frozen=True)
class MatmulType:
    """Where one matrix of a Matmul lies. `is_trans` allows A or B to be given transposed.

    A, B and the bias are in GM, and C is in GM or UB. The format is ND. The layout is NORMAL for
    `iterate_batch`, and otherwise NONE.
    """

    position: TPosition
    format: CubeFormat
    dtype: DataType
    is_trans: bool = False
    layout: LayoutMode = LayoutMode.NONE


class MatmulConfig:
    """One of the vendor's two general templates: Norm, or MDL with `do_multi_data_load`.

    MDL loads `step_k_a` and `step_k_b` tiles into L1 at a time. pyasc's other fields are refused.
    """

    def __init__(
        self, do_norm: bool = True, *, do_multi_data_load: bool = False, **others: Any
    ) -> None:
        if others:
            raise refusal(
                f"ascpy does not compile {listing(others, 'and')} of asc.adv.MatmulConfig",
                f"keep the vendor's defaults; or {OTHERWISE}",
            )
        if bool(do_norm) == bool(do_multi_data_load):
            raise refusal(
                "a MatmulConfig has exactly one of do_norm and do_multi_data_load",
                "use asc.adv.get_normal_config() or asc.adv.get_mdl_config()",
            )
        self.do_norm, self.do_multi_data_load = bool(do_norm), bool(do_multi_data_load)


def get_normal_config() -> MatmulConfig:
    """The default template, which loads one tile into L1 at a time."""
    return MatmulConfig()


def get_mdl_config() -> MatmulConfig:
    """The template for large products, which loads several steps of K into L1 at a time."""
    return MatmulConfig(False, do_multi_data_load=True)


def _dtype_of(name: str, given: Any, positions: tuple[str, ...] = ("GM",)) -> str:
    if not isinstance(given, MatmulType):
        raise refusal(f"{name} must be a MatmulType, not {given!r}", "make an asc.adv.MatmulType")
    if given.position not in [TPosition[each] for each in positions]:
        fix = f"keep it in {listing(positions)}; or {OTHERWISE}"
        raise refusal(f"ascpy does not compile a Matmul whose {name} is in {given.position}", fix)
    if given.format != CubeFormat.ND or given.layout not in (LayoutMode.NONE, LayoutMode.NORMAL):
        raise refusal(
            f"ascpy does not compile a Matmul whose {name} has {given.format} and {given.layout}",
            f"use the format ND, and the layout NONE or NORMAL; or {OTHERWISE}",
        )
    if not isinstance(plain(given.is_trans), int):
        fix = "pass True here, and the run-time choice to set_tensor_a or set_tensor_b"
        raise refusal(f"is_trans of {name} must be known at compile time", fix)
    if (dtype := as_dtype(given.dtype)) is None:
        raise refusal(f"{name} has {given.dtype!r} for its dtype", "pass one such as asc.float16")
    return dtype.name


def kind_of(a: Any, b: Any, c: Any, bias: Any, config: Any) -> MatmulKind:
    left, right = _dtype_of("a", a), _dtype_of("b", b)
    result = _dtype_of("c", c, ("GM", *UB_POSITIONS))
    if left not in _FACTORS or (left != right and not {left, right} <= {*_FP8}):
        raise refusal(
            f"the Ascend 950 does not multiply {left} by {right}",
            f"give a and b one dtype: {listing(_FACTORS)}",
        )
    results, biases = (_FROM_INTEGERS, ("int32",)) if left == "int8" else (_FROM_FLOATS, _FLOATS)
    if result not in results:
        raise refusal(f"a product of {left} cannot be {result}", f"make c {listing(results)}")
    added = result if result in biases else biases[-1]
    if bias is not None and (added := _dtype_of("bias", bias)) not in biases:
        raise refusal(f"a product of {left} takes no bias of {added}", f"use {listing(biases)}")
    if not isinstance(config, MatmulConfig):
        raise refusal(f"matmul_config cannot be {config!r}", "pass an asc.adv.MatmulConfig")
    if not a.layout == b.layout == c.layout:
        raise refusal("a, b and c have different layouts", "give all three NONE, or all NORMAL")
    is_batched, is_in_ub = a.layout == LayoutMode.NORMAL, c.position != TPosition.GM
    if is_batched and (is_in_ub or not config.do_norm):
        fix = "keep c in GM, and leave matmul_config out"
        raise refusal("ascpy compiles a batch only to GM, and with the Norm template", fix)
    flags = bool(a.is_trans), bool(b.is_trans), is_in_ub, is_batched, config.do_multi_data_load
    return MatmulKind(left, right, result, added, *flags)
