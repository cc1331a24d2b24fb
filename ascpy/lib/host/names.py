"""The enumerations and the platform that the tilers are given."""

from enum import Enum
from typing import NamedTuple


class TPosition(Enum):
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, SPM, TSCM, MAX = range(15)
    LCM, SHM = VECCALC, SPM


class CubeFormat(Enum):
    ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR = range(8)
    ROW_MAJOR, COLUMN_MAJOR = ND, 8


class DataType(Enum):
    """Those that a Matmul's matrices can have."""

    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8 = range(5)
    DT_BF16, DT_BFLOAT16, DT_HIFLOAT8, DT_FLOAT8_E4M3FN, DT_FLOAT8_E5M2 = 27, 33, 34, 35, 36

    @property
    def size(self) -> int:
        return 4 if self.name in ("DT_FLOAT", "DT_INT32") else 2 if "16" in self.name else 1


class MatrixTraverse(Enum):
    NOSET, FIRSTM, FIRSTN = range(3)


class MatrixMadType(Enum):
    NORMAL, HF32, MXMODE = range(3)


class DequantType(Enum):
    SCALAR, TENSOR = range(2)


class ScheduleType(Enum):
    INNER_PRODUCT, OUTER_PRODUCT = range(2)


class MatmulConfigParams(NamedTuple):
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: ScheduleType = ScheduleType.INNER_PRODUCT
    traverse: MatrixTraverse = MatrixTraverse.NOSET
    en_vec_nd2nz: bool = False


class PlatformAscendC:
    """Always the Ascend 950."""


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: str | None = None) -> PlatformAscendC:
        return PlatformAscendC()


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendC()
