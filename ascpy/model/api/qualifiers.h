// The device compiler's keywords and predefined macros.
#pragma once

#include <cstddef>
#include <cstdint>

#define __NPU_ARCH__ 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#define __DAV_C310_VEC__ 1
#define __DAV_VEC__ 1

#define __global__
#define __aicore__
#define __vector__
#define __host__
#define __host_aicore__
#define __mix__(cube, vector)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define __local_mem__
#define __inout_pipe__(pipe)
#define __in_pipe__(pipe)
#define __out_pipe__(pipe)

#define GM_ADDR __gm__ uint8_t*

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
