"""The enumerations of Ascend C. The members' numbers are pyasc's; the C++ has only their names."""

from enum import Enum
from functools import total_ordering
from numbers import Integral
from typing import Any, NamedTuple

from ascpy.dialects.target import CUBE_CORE, VECTOR_CORE, Memory

VECTOR_EVENTS = tuple(event.name for event in VECTOR_CORE.events)
EVENTS = tuple(dict.fromkeys([*VECTOR_EVENTS, *[event.name for event in CUBE_CORE.events]]))
UB_POSITIONS = Memory.UB.positions
LOCAL_POSITIONS = (*UB_POSITIONS, "A1", "B1", "C1", "A2", "B2", "C2", "CO1")


@total_ordering
class AscEnum(Enum):
    """A member converts to and compares with its number.

    It is no `int`, so that one in the place of a count or of another enumeration is refused.
    """

    def __repr__(self) -> str:
        return str(self)

    def __index__(self) -> int:
        return int(self._value_)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Integral):
            return int(self) == int(other)
        return self is other or NotImplemented

    def __lt__(self, other: Any) -> bool:
        is_alike = isinstance(other, Integral | type(self))
        return int(self) < int(other) if is_alike else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value_)


class RegEnum(AscEnum):
    """An enumeration of the register API."""


class TPosition(AscEnum):
    """VECIN, VECOUT and VECCALC are in UB, and A1, B1 and C1 in L1. The rest name one memory."""

    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, MAX = range(13)


class CubeFormat(AscEnum):
    """How a matrix of a Matmul is stored: by rows, or in fractals."""

    ND, NZ = range(2)


class LayoutMode(AscEnum):
    """How a batch of a Matmul's matrices is stored. In NORMAL, one follows another."""

    NONE, NORMAL, BSNGD, SBNGD, BNGS1S2 = range(5)


class HardEvent(AscEnum):
    """The pipe that raises a flag, then the pipe that waits for it."""

    MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M, V_V = range(11)
    MTE3_MTE1, MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2 = range(11, 20)
    MTE2_MTE3, S_V, V_S, S_MTE2, MTE2_S, S_MTE3, MTE3_S, MTE2_FIX, FIX_MTE2, FIX_S = range(20, 30)
    M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX = range(30, 35)


class PipeID(AscEnum):
    """One of the pipes that run a core's instructions side by side."""

    PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_MTE4 = range(8)
    PIPE_MTE5, PIPE_V2, PIPE_FIX = range(8, 11)


class RoundMode(AscEnum):
    """To nearest even (RINT), down, up, to nearest away from 0 (ROUND), towards 0, or to odd."""

    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD = range(7)
    CAST_HYBRID = 7


class AtomicDtype(AscEnum):
    """The dtype of the scalar unit's atomic stores."""

    ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 = range(7)


class AtomicOp(AscEnum):
    """The operation of the scalar unit's atomic stores."""

    ATOMIC_SUM = 0


class CMPMODE(AscEnum):
    """A comparison."""

    LT, GT, EQ, LE, GE, NE = range(6)


class SelMode(AscEnum):
    """Where `select` finds its bits, and whether src1 is a tensor or a number."""

    VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE = range(3)


class ReduceOrder(AscEnum):
    """Which of the value and its index a reduction writes, and in what order."""

    ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX = range(4)


class MaskMode(AscEnum):
    """Whether a mask picks the lanes of each repeat, or counts the elements of all."""

    NORMAL, COUNTER = range(2)


class GatherMaskMode(AscEnum):
    """The member is pyasc's. The Ascend 950 has one behaviour, so it is never spelt."""

    DEFAULT = 0


class TransposeType(AscEnum):
    """The layouts that `transpose` converts between."""

    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213 = range(3)
    TRANSPOSE_NZ2NZ_012_WITH_N, TRANSPOSE_NZ2ND_012_WITH_N = range(3, 5)
    TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY = range(5, 8)
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16 = range(8, 11)
    TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW = range(11, 13)


class MemDsbT(AscEnum):
    """The memory that `data_sync_barrier` waits for."""

    ALL, DDR, UB, SEQ = range(4)


class PaddingMode(AscEnum):
    """Whether each row of `data_copy_pad` starts on a block of UB, or follows the last."""

    Normal, Compact = range(2)


class CacheMode(AscEnum):
    """How L2 treats a GlobalTensor."""

    CACHE_MODE_NORMAL, CACHE_MODE_DISABLE, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 0, 1, 2, 4


class DataFormat(AscEnum):
    """The layout that a `ShapeInfo` describes."""

    ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D = range(8)


class Hardware(AscEnum):
    """A memory of the chip."""

    GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX = range(9)


class CacheRwMode(AscEnum):
    """The accesses that a `CacheMode` is for."""

    READ, WRITE, RW = 1, 2, 3


class CacheLine(AscEnum):
    """How much of the scalar unit's cache is cleaned."""

    SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE = range(2)


class DcciDst(AscEnum):
    """The memory whose cache lines are cleaned."""

    CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC = range(4)


class CO2Layout(AscEnum):
    """The layout in which `fixpipe` writes."""

    NZ, ROW_MAJOR, COLUMN_MAJOR = range(3)


class QuantModes(AscEnum):
    """How `fixpipe` converts. One with a Q takes `deq_scalar`, or with a V a scale a column."""

    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 = range(9)
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QS322BF16_PRE = range(9, 14)
    VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE = range(14, 19)
    QF322F32_PRE, VQF322F32_PRE = range(19, 21)


class MaskPattern(RegEnum):
    """All lanes, the first n (VL), every third or fourth (M), the first half or quarter, none."""

    ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = range(15)


class LoadDist(RegEnum):
    """How `load_align` spreads memory over the lanes."""

    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16 = range(6)
    DIST_DS_B8, DIST_DS_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32 = range(6, 11)
    DIST_UNPACK4_B8, DIST_E2B_B16, DIST_E2B_B32, DIST_BLK, DIST_DINTLV_B8 = range(11, 16)
    DIST_DINTLV_B16, DIST_DINTLV_B32 = range(16, 18)


class StoreDist(RegEnum):
    """How `store_align` packs the lanes into memory."""

    DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8 = range(5)
    DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32 = range(5, 9)
    DIST_PACK_B64, DIST_PACK4_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32 = range(9, 14)


class MaskDist(RegEnum):
    """How a mask's bits are spread when it is loaded, or packed when it is stored."""

    DIST_NORM, DIST_US, DIST_DS, DIST_PACK = range(4)


class HighLowPart(RegEnum):
    """A half, or an end, of a register."""

    LOWEST, HIGHEST = range(2)


class IndexOrder(RegEnum):
    """Whether `arange` counts up or down."""

    INCREASE_ORDER, DECREASE_ORDER = range(2)


class MemType(RegEnum):
    """A kind of access to UB."""

    VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL = range(6)


class RegLayout(RegEnum):
    """Which slot of a wide lane holds the narrow element of a cast."""

    UNKNOWN, ZERO, ONE, TWO, THREE = range(5)


class SatMode(RegEnum):
    """Whether a cast saturates."""

    UNKNOWN, NO_SAT, SAT = range(3)


class MaskMergeMode(RegEnum):
    """Whether the lanes that a mask leaves out become zero, or keep their values."""

    ZEROING, MERGING = range(2)


class Enumeration(NamedTuple):
    # What C++ writes before a member.
    scope: str
    members: tuple[str, ...]
    python_class: type[AscEnum]


def _described(kind: type[AscEnum]) -> Enumeration:
    namespace = "AscendC::Reg" if issubclass(kind, RegEnum) else "AscendC"
    irregular: dict[type[AscEnum], str] = {PipeID: "", SelMode: "AscendC::SELMODE::"}
    irregular[QuantModes] = "QuantMode_t::"
    irregular |= {each: f"{each.__name__}::" for each in (CubeFormat, LayoutMode)}
    scope = irregular.get(kind, f"{namespace}::{kind.__name__}::")
    return Enumeration(scope, tuple(kind.__members__), kind)


ENUMS = {
    kind.__name__: _described(kind)
    for kind in (*AscEnum.__subclasses__(), *RegEnum.__subclasses__())
    if kind is not RegEnum
}
