// Each call of `run` takes x as 4 rows of 16, and writes as many results as `z` is told to hold.
#include "adv_api/reduce/reduce.h"
#include "kernel_operator.h"
using namespace AscendC;

__global__ __vector__ void run(__gm__ float* x, __gm__ float* z, int call, uint32_t count) {
    using Pattern::Reduce::AR, Pattern::Reduce::RA;
    TPipe pipe;
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer(x);
    to.SetGlobalBuffer(z);
    if (call == 0) return InitGlobalMemory(to, count, 2.5f);
    if (call == 1) return InitOutput(to, count, Std::max(min(1.0f, 3.0f), -4.0f));
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 1024);
    const LocalTensor<float> src = buffer.Get<float>(64), dst = buffer.Get<float>()[64];
    DataCopy(src, from, 64);
    PipeBarrier<PIPE_ALL>();
    const uint32_t whole[] = {4, 16}, column[] = {4, 1}, deep[] = {2, 3, 8}, thin[] = {2, 1, 8};
    BroadcastTiling tiling;
    GetBroadcastTilingInfo<float>(3, deep, thin, false, tiling);
    if (call == 2) Broadcast<float, 2, 1>(dst, src, whole, column);
    if (call == 3) Broadcast<float>(dst, src, deep, thin, &tiling);
    if (call == 4) ReduceSum<float, AR>(dst, src, whole, true);
    if (call == 5) ReduceMax<float, RA>(dst, src, whole, true);
    if (call == 6) ReduceMin<float, AR>(dst, src, whole, true);
    if (call == 7) ReduceMean<float, RA>(dst, src, whole, true);
    if (call == 8) ReduceProd<float, RA>(dst, src, whole, true);
    if (call == 9) Fmod(dst, src, src[32], 32);
    if (call == 10) NumericLimits<float>::Lowest(dst, count);
    if (call == 11) Sort(dst, src, count);
    if (call == 12) {
        static constexpr SortConfig kFalling{SortType::RADIX_SORT, true};
        LocalTensor<uint32_t> order = dst[64].ReinterpretCast<uint32_t>();
        Sort<float, false, kFalling>(dst, order, src, count);
        Cast(dst, order.ReinterpretCast<int32_t>(), RoundMode::CAST_RINT, count);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(to, dst, DataCopyExtParams(1, count * sizeof(float), 0, 0, 0));
}
