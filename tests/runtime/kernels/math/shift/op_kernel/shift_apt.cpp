#include "arch35/shift.h"

constexpr uint64_t kDownwards = 20;

extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR data) {
    AscendC::TPipe pipe;
    GET_TILING_DATA(tiling, data);
    const float sum = tiling.terms[0] + tiling.terms[1] + tiling.terms[2];
    if (TILING_KEY_IS(10)) {
        Shift<DTYPE_X>(x, y, tiling.span, sum);
    } else if (TILING_KEY_IS(kDownwards)) {
        Shift<DTYPE_X>(x, y, tiling.span, -sum);
    }
}
