// z = x + y through double-buffered queues, for model_speed.py.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kTile = 8192;
constexpr uint32_t kLanes = GetVecLen() / sizeof(float);

__simd_vf__ inline void AddRegisters(__ubuf__ float* z, __ubuf__ float* x, __ubuf__ float* y,
                                     uint32_t count, uint16_t repeats) {
    Reg::RegTensor<float> left, right, sum;
    for (uint16_t i = 0; i < repeats; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        Reg::LoadAlign(left, x + i * kLanes);
        Reg::LoadAlign(right, y + i * kLanes);
        Reg::Add(sum, left, right, mask);
        Reg::StoreAlign(z + i * kLanes, sum, mask);
    }
}

__aicore__ inline void Load(TQue<TPosition::VECIN, 1>& queue, __gm__ float* from, uint32_t count) {
    GlobalTensor<float> source;
    source.SetGlobalBuffer(from);
    const LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopyPad(tile, source, {1, count * 4, 0, 0, 0}, {});
    queue.EnQue(tile);
}

template <bool kInRegisters>
__global__ __vector__ void vector_add(__gm__ float* x, __gm__ float* y, __gm__ float* z,
                                      int64_t n) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> x_queue, y_queue;
    TQue<TPosition::VECOUT, 1> z_queue;
    pipe.InitBuffer(x_queue, 2, kTile * sizeof(float));
    pipe.InitBuffer(y_queue, 2, kTile * sizeof(float));
    pipe.InitBuffer(z_queue, 2, kTile * sizeof(float));
    GlobalTensor<float> result;
    result.SetGlobalBuffer(z);
    for (int64_t at = GetBlockIdx() * kTile; at < n; at += GetBlockNum() * kTile) {
        const uint32_t count = n - at < kTile ? n - at : kTile;
        Load(x_queue, x + at, count);
        Load(y_queue, y + at, count);
        LocalTensor<float> left = x_queue.DeQue<float>();
        LocalTensor<float> right = y_queue.DeQue<float>();
        LocalTensor<float> sum = z_queue.AllocTensor<float>();
        if constexpr (kInRegisters) {
            asc_vf_call<AddRegisters>(
                (__ubuf__ float*)sum.GetPhyAddr(), (__ubuf__ float*)left.GetPhyAddr(),
                (__ubuf__ float*)right.GetPhyAddr(), count, CeilDivision(count, kLanes));
        } else {
            Add(sum, left, right, count);
        }
        z_queue.EnQue(sum);
        x_queue.FreeTensor(left);
        y_queue.FreeTensor(right);
        sum = z_queue.DeQue<float>();
        DataCopyPad(result[at], sum, DataCopyExtParams(1, count * 4, 0, 0, 0));
        z_queue.FreeTensor(sum);
    }
}
