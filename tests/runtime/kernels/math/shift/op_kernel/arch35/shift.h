#include "kernel_operator.h"
#include "kernel_tiling/kernel_tiling.h"

template <typename T>
__aicore__ void Shift(GM_ADDR x, GM_ADDR y, const Span& span, float amount) {
    AscendC::GlobalTensor<T> from, to;
    from.SetGlobalBuffer((__gm__ T*)x + span.first);
    to.SetGlobalBuffer((__gm__ T*)y);
    for (int64_t at = 0; at < span.count; ++at) to.SetValue(at, float(from.GetValue(at)) + amount);
}
