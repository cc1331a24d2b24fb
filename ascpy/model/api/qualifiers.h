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
#define __host__
#define __host_aicore__
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __local_mem__
#define __inout_pipe__(pipe)
#define __in_pipe__(pipe)
#define __out_pipe__(pipe)

// ascpy/runtime/build/kernel_type.py reads these from the preprocessed source.
#ifndef ASCPY_KEEP_KERNEL_TYPES
#define __vector__
#define __cube__
#define __mix__(cube, vector)
#endif

#define GM_ADDR __gm__ uint8_t*

// As on the device, a kernel is built once for each kind of core: see api/cube_core.h.
#define ASCPY_IS_CUBE false
#define g_coreType (ASCPY_IS_CUBE ? ::AscendC::AIC : ::AscendC::AIV)
#define ASCEND_IS_AIV constexpr(!ASCPY_IS_CUBE)
#define ASCEND_IS_AIC constexpr(ASCPY_IS_CUBE)
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
