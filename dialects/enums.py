"""The enumerations of Ascend C: the C++ scope of each, and its members."""

from typing import NamedTuple

from ascpy.dialects.target import VECTOR_CORE, Memory


class Enumeration(NamedTuple):
    scope: str
    members: tuple[str, ...]
    # The members' values in Python, unless they count from 0. The C++ has only their names.
    numbers: tuple[int, ...] = ()


def _ascendc(
    name: str, members: str, namespace: str = "AscendC", numbers: tuple[int, ...] = ()
) -> tuple[str, Enumeration]:
    return name, Enumeration(f"{namespace}::{name}::", tuple(members.split()), numbers)


def _reg(name: str, members: str) -> tuple[str, Enumeration]:
    return _ascendc(name, members, "AscendC::Reg")


def _dists(names: str) -> str:
    return " ".join(f"DIST_{name}" for name in names.split())


VECTOR_EVENTS = tuple(event.name for event in VECTOR_CORE.events)
_PIPES = "S V M MTE1 MTE2 MTE3 ALL MTE4 MTE5 V2 FIX"
UB_POSITIONS = Memory.UB.positions

ENUMS = dict(
    [
        _ascendc("TPosition", "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC MAX"),
        _ascendc(
            "HardEvent",
            "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 "
            "MTE1_MTE3 MTE1_V MTE2_M M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 "
            "MTE2_S S_MTE3 MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX",
        ),
        (
            "PipeID",
            Enumeration(
                "",
                tuple(f"PIPE_{pipe}" for pipe in _PIPES.split()),
            ),
        ),
        _ascendc(
            "RoundMode",
            "CAST_NONE CAST_RINT CAST_FLOOR CAST_CEIL CAST_ROUND CAST_TRUNC CAST_ODD CAST_HYBRID",
        ),
        _ascendc(
            "AtomicDtype",
            "ATOMIC_NONE ATOMIC_F32 ATOMIC_F16 ATOMIC_S16 ATOMIC_S32 ATOMIC_S8 ATOMIC_BF16",
        ),
        _ascendc("AtomicOp", "ATOMIC_SUM"),
        _ascendc("CMPMODE", "LT GT EQ LE GE NE"),
        (
            "SelMode",
            Enumeration(
                "AscendC::SELMODE::",
                ("VSEL_CMPMASK_SPR", "VSEL_TENSOR_SCALAR_MODE", "VSEL_TENSOR_TENSOR_MODE"),
            ),
        ),
        _ascendc(
            "ReduceOrder", "ORDER_VALUE_INDEX ORDER_INDEX_VALUE ORDER_ONLY_VALUE ORDER_ONLY_INDEX"
        ),
        _ascendc("MaskMode", "NORMAL COUNTER"),
        # The member is pyasc's. The Ascend 950 has one behaviour, so it is never spelt.
        _ascendc("GatherMaskMode", "DEFAULT"),
        _ascendc(
            "TransposeType",
            "TRANSPOSE_TYPE_NONE TRANSPOSE_NZ2ND_0213 TRANSPOSE_NZ2NZ_0213 "
            "TRANSPOSE_NZ2NZ_012_WITH_N TRANSPOSE_NZ2ND_012_WITH_N TRANSPOSE_NZ2ND_012_WITHOUT_N "
            "TRANSPOSE_NZ2NZ_012_WITHOUT_N TRANSPOSE_ND2ND_ONLY TRANSPOSE_ND_UB_GM "
            "TRANSPOSE_GRAD_ND_UB_GM TRANSPOSE_ND2ND_B16 TRANSPOSE_NCHW2NHWC TRANSPOSE_NHWC2NCHW",
        ),
        _ascendc("MemDsbT", "ALL DDR UB SEQ"),
        _ascendc("PaddingMode", "Normal Compact"),
        _ascendc(
            "CacheMode",
            "CACHE_MODE_NORMAL CACHE_MODE_DISABLE CACHE_MODE_LAST CACHE_MODE_PERSISTENT",
            numbers=(0, 1, 2, 4),
        ),
        _ascendc("DataFormat", "ND NZ NCHW NC1HWC0 NHWC NCDHW NDC1HWC0 FRACTAL_Z_3D"),
        _ascendc("Hardware", "GM UB L1 L0A L0B L0C BIAS FIXBUF MAX"),
        _ascendc("CacheRwMode", "READ WRITE RW", numbers=(1, 2, 3)),
        _ascendc("CacheLine", "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE"),
        _ascendc("DcciDst", "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC"),
        _reg("MaskPattern", "ALL VL1 VL2 VL3 VL4 VL8 VL16 VL32 VL64 VL128 M3 M4 H Q ALLF"),
        _reg(
            "LoadDist",
            _dists(
                "NORM BRC_B8 BRC_B16 BRC_B32 US_B8 US_B16 DS_B8 DS_B16 UNPACK_B8 UNPACK_B16 "
                "UNPACK_B32 UNPACK4_B8 E2B_B16 E2B_B32 BLK DINTLV_B8 DINTLV_B16 DINTLV_B32"
            ),
        ),
        _reg(
            "StoreDist",
            _dists(
                "NORM NORM_B8 NORM_B16 NORM_B32 FIRST_ELEMENT_B8 FIRST_ELEMENT_B16 "
                "FIRST_ELEMENT_B32 PACK_B16 PACK_B32 PACK_B64 PACK4_B32 "
                "INTLV_B8 INTLV_B16 INTLV_B32"
            ),
        ),
        _reg("MaskDist", _dists("NORM US DS PACK")),
        _reg("HighLowPart", "LOWEST HIGHEST"),
        _reg("IndexOrder", "INCREASE_ORDER DECREASE_ORDER"),
        _reg("MemType", "VEC_STORE VEC_LOAD SCALAR_STORE SCALAR_LOAD VEC_ALL SCALAR_ALL"),
        _reg("RegLayout", "UNKNOWN ZERO ONE TWO THREE"),
        _reg("SatMode", "UNKNOWN NO_SAT SAT"),
        _reg("MaskMergeMode", "ZEROING MERGING"),
    ]
)
