// The frame around the cases of one file; see tests/support/cpp_cases.py.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

// The optional second argument is the number of cores.
#define CASE(...) if (which == __LINE__)

// Both arguments hold this many floats.
constexpr uint32_t kCount = 1000;

using InQueue = TQue<TPosition::VECIN, 1>;
using OutQueue = TQue<TPosition::VECOUT, 1>;

template <typename T = float>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

template <HardEvent event>
__aicore__ inline void Sync() {
    SetFlag<event>(0);
    WaitFlag<event>(0);
}

__aicore__ inline DataCopyExtParams Floats(uint32_t count) { return {1, count * 4, 0, 0, 0}; }

// Starts and ends a kernel as the manual asks, on every path.
struct Frame {
    __aicore__ Frame() { InitSocState(); }
    __aicore__ ~Frame() { PipeBarrier<PIPE_ALL>(); }
};

// Beside a TPipe, no tensor may be placed by address.
__aicore__ inline void TakeFrom(TPipe& pipe, LocalTensor<float>& a, LocalTensor<float>& b) {
    TBuf<> first, second;
    pipe.InitBuffer(first, 1024);
    pipe.InitBuffer(second, 1024);
    a = first.Get<float>();
    b = second.Get<float>();
}

// What every case may use: the arguments as floats, two UB tensors, and the core's index.
#define COMMON_NAMES                                             \
    GlobalTensor<float> gx = Global(x), gz = Global(z);          \
    LocalTensor<float> a(TPosition::VECCALC, 65536, 256);        \
    LocalTensor<float> b(TPosition::VECCALC, 65536 + 1024, 256); \
    const int64_t core = GetBlockIdx()
