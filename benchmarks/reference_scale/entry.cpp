// An operator entry for the vendor's Scale kernel. The tiling key is the layout's rank.
#include "scale_kernel.h"

template <int64_t kRank>
__aicore__ inline void RunScale(GM_ADDR* inputs, GM_ADDR* outputs, GM_ADDR tiling) {
    GET_TILING_DATA_WITH_STRUCT(ScaleTilingData<kRank>, data, tiling);
    ScaleKernel<DTYPE_X, kRank> kernel;
    kernel.Init(inputs, outputs, &data);
    kernel.Process();
}

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR factor, GM_ADDR bias, GM_ADDR y,
                                            GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_NONE_TILING;
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GM_ADDR inputs[] = {x, factor, bias};
    GM_ADDR outputs[] = {y};
    if (TILING_KEY_IS(4)) {
        RunScale<4>(inputs, outputs, tiling);
    } else if (TILING_KEY_IS(8)) {
        RunScale<8>(inputs, outputs, tiling);
    }
}
