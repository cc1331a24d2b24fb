// The numbers by which an operator's build names dtypes and formats, as in ORIG_DTYPE_X.
#pragma once

#include "numeric/types.h"

#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_STRING 13
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_INT2 31
#define DT_UINT2 32
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define DT_MAX 42

#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_FRACTAL_Z_C04 13
#define FORMAT_CHWN 14
#define FORMAT_HWCN 16
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_DHWCN 31
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#define FORMAT_NCL 47
#define FORMAT_MAX 0xff

template <int dataTypeId>
struct TypeFromId {
    using type = void;
};

#define ASCPY_TYPE_OF(id, T) \
    template <>              \
    struct TypeFromId<id> {  \
        using type = T;      \
    }
ASCPY_TYPE_OF(DT_FLOAT, float);
ASCPY_TYPE_OF(DT_FLOAT16, half);
ASCPY_TYPE_OF(DT_INT8, int8_t);
ASCPY_TYPE_OF(DT_INT32, int32_t);
ASCPY_TYPE_OF(DT_UINT8, uint8_t);
ASCPY_TYPE_OF(DT_INT16, int16_t);
ASCPY_TYPE_OF(DT_UINT16, uint16_t);
ASCPY_TYPE_OF(DT_UINT32, uint32_t);
ASCPY_TYPE_OF(DT_INT64, int64_t);
ASCPY_TYPE_OF(DT_UINT64, uint64_t);
ASCPY_TYPE_OF(DT_DOUBLE, double);
ASCPY_TYPE_OF(DT_BOOL, bool);
ASCPY_TYPE_OF(DT_COMPLEX64, complex64);
ASCPY_TYPE_OF(DT_BF16, bfloat16_t);
ASCPY_TYPE_OF(DT_INT4, int4b_t);
ASCPY_TYPE_OF(DT_COMPLEX32, complex32);
ASCPY_TYPE_OF(DT_HIFLOAT8, hifloat8_t);
ASCPY_TYPE_OF(DT_FLOAT8_E5M2, float8_e5m2_t);
ASCPY_TYPE_OF(DT_FLOAT8_E4M3FN, float8_e4m3_t);
ASCPY_TYPE_OF(DT_FLOAT4_E2M1, float4_e2m1x2_t);
ASCPY_TYPE_OF(DT_FLOAT4_E1M2, float4_e1m2x2_t);
#undef ASCPY_TYPE_OF
