// Entries in both styles, with host code beside them.
#include "kernel_operator.h"

struct FillTiling {
    int32_t count;
    float value;
};

template <typename T>
__aicore__ inline void Fill(GM_ADDR z, const FillTiling& tiling) {
    AscendC::GlobalTensor<T> out;
    out.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z));
    for (int32_t i = 0; i < tiling.count; ++i) out.SetValue(i, static_cast<T>(tiling.value));
}

template <typename T>
__global__ __vector__ void fill(__gm__ T* z, FillTiling tiling) {
    Fill<T>(reinterpret_cast<GM_ADDR>(z), tiling);
}

#ifdef DTYPE_Z
extern "C" __global__ __aicore__ void fill_operator(GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(FillTiling);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(1)) {
        Fill<DTYPE_Z>(z, data);
    } else if (TILING_KEY_IS(2)) {
        Fill<DTYPE_Z>(z, {data.count, -data.value});
    }
}
#endif

__global__ __vector__ void show(int8_t small, uint64_t large, float single, half narrow,
                                bfloat16_t brain, bool flag /* , unused */) {
    AscendC::printf("%d %u %f %f %f %d", small, large, single, narrow, brain, flag);
}

void launch_fill(uint32_t cores, void* stream, float* z) {
    fill<float><<<cores, nullptr, stream>>>(z, FillTiling{1, 2});
}
