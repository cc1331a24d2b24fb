"""pyasc's host library, which tiles a Matmul. Here it is Python, and needs no CANN."""

from ascpy.lib.host.names import (
    CubeFormat,
    DataType,
    DequantType,
    MatmulConfigParams,
    MatrixMadType,
    MatrixTraverse,
    PlatformAscendC,
    PlatformAscendCManager,
    ScheduleType,
    TPosition,
    get_ascendc_platform,
)
from ascpy.lib.host.tilers import BatchMatmulTiling, MatmulApiTiling, MultiCoreMatmulTiling

__all__ = [
    "BatchMatmulTiling",
    "CubeFormat",
    "DataType",
    "DequantType",
    "MatmulApiTiling",
    "MatmulConfigParams",
    "MatrixMadType",
    "MatrixTraverse",
    "MultiCoreMatmulTiling",
    "PlatformAscendC",
    "PlatformAscendCManager",
    "ScheduleType",
    "TPosition",
    "get_ascendc_platform",
]
