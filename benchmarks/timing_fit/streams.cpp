// Kernels that do what the vendor's published measurements describe.
#include "kernel_operator.h"

using namespace AscendC;

template <HardEvent event>
__aicore__ inline void Order(int id) {
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

template <typename T>
__aicore__ inline GlobalTensor<T> OwnShare(__gm__ T* whole, int64_t share) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(whole + GetBlockIdx() * share, share);
    return tensor;
}

// Runs `load`, `compute` and `store` on each tile of a core's share. A buffer's next load waits for
// its last compute, and its next compute for its last store.
template <typename Load, typename Compute, typename Store>
__aicore__ inline void Stream(int64_t share, int32_t tile, int buffers, Load load, Compute compute,
                              Store store) {
    InitSocState();
    for (int slot = 0; slot < buffers; ++slot) {
        SetFlag<HardEvent::V_MTE2>(slot);
        SetFlag<HardEvent::MTE3_V>(slot);
    }
    for (int64_t at = 0; at < share; at += tile) {
        const int slot = at / tile % buffers;
        const int32_t count = share - at < tile ? share - at : tile;
        WaitFlag<HardEvent::V_MTE2>(slot);
        load(slot * tile, at, count);
        Order<HardEvent::MTE2_V>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
        compute(slot * tile, count);
        SetFlag<HardEvent::V_MTE2>(slot);
        Order<HardEvent::V_MTE3>(slot);
        store(slot * tile, at, count);
        SetFlag<HardEvent::MTE3_V>(slot);
    }
    for (int slot = 0; slot < buffers; ++slot) {
        WaitFlag<HardEvent::V_MTE2>(slot);
        WaitFlag<HardEvent::MTE3_V>(slot);
    }
    PipeBarrier<PIPE_ALL>();
}

__global__ __vector__ void empty() {}

__global__ __vector__ void add(__gm__ half* x, __gm__ half* y, __gm__ half* z, int64_t share,
                               int32_t tile, int32_t buffers, bool by_scalars, bool hint) {
    GlobalTensor<half> xs = OwnShare(x, share), ys = OwnShare(y, share);
    if (hint) {
        xs.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
        ys.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    }
    const GlobalTensor<half> zs = OwnShare(z, share);
    const uint32_t length = tile * buffers, bytes = length * sizeof(half);
    LocalTensor<half> a(TPosition::VECIN, 0, length);
    LocalTensor<half> b(TPosition::VECIN, bytes, length);
    LocalTensor<half> sum(TPosition::VECOUT, 2 * bytes, length);
    Stream(
        share, tile, buffers,
        [&](int32_t ub, int64_t at, int32_t count) {
            DataCopy(a[ub], xs[at], count);
            DataCopy(b[ub], ys[at], count);
        },
        [&](int32_t ub, int32_t count) {
            if (!by_scalars) return Add(sum[ub], a[ub], b[ub], count);
            for (int32_t i = ub; i < ub + count; ++i) {
                sum.SetValue(i, half(float(a.GetValue(i)) + float(b.GetValue(i))));
            }
        },
        [&](int32_t ub, int64_t at, int32_t count) { DataCopy(zs[at], sum[ub], count); });
}

// Reads its own `rows` rows of a matrix in tiles. It cuts them into `strips` of columns, and reads
// each strip `passes` times before the next.
__global__ __vector__ void load(__gm__ half* x, int32_t rows, int32_t columns, int32_t tile_rows,
                                int32_t tile_columns, int32_t passes, int32_t strips) {
    InitSocState();
    GlobalTensor<half> matrix;
    matrix.SetGlobalBuffer(x + GetBlockIdx() * rows * columns);
    // The vendor's loads overwrite each other unordered. These take turns over all of UB and
    // drain the pipe when it is full, which is the least that the race check accepts.
    constexpr uint32_t kLength = 248 * 1024 / sizeof(half);
    LocalTensor<half> ub(TPosition::VECIN, 0, kLength);
    const uint32_t tile = tile_rows * tile_columns;
    uint32_t free = 0;
    const auto load_tile = [&](int32_t row, int32_t column) {
        if (free + tile > kLength) {
            PipeBarrier<PIPE_MTE2>();
            free = 0;
        }
        const int32_t width = columns - column < tile_columns ? columns - column : tile_columns;
        const DataCopyExtParams bursts{uint16_t(tile_rows), uint32_t(width * sizeof(half)),
                                       int64_t((columns - width) * sizeof(half)), 0, 0};
        DataCopyPad(ub[free], matrix[row * columns + column], bursts, {false, 0, 0, 0});
        free += tile;
    };
    const int32_t strip = columns / strips;
    for (int32_t first = 0; first < columns; first += strip) {
        for (int32_t row = 0; row < rows * passes; row += tile_rows) {
            for (int32_t column = first; column < first + strip; column += tile_columns) {
                load_tile(row % rows, column);
            }
        }
    }
    PipeBarrier<PIPE_ALL>();
}

constexpr float kCubic = 0.044715f;
constexpr float kSteepness = -1.595769f;

using Floats = Reg::RegTensor<float>;

__simd_callee__ inline void Gelu(Floats& y, Floats& x, Reg::MaskReg& mask) {
    Reg::Mul(y, x, x, mask);
    Reg::Mul(y, y, x, mask);
    Reg::Muls(y, y, kCubic, mask);
    Reg::Add(y, y, x, mask);
    Reg::Muls(y, y, kSteepness, mask);
    Reg::Exp(y, y, mask);
    Reg::Adds(y, y, 1.0f, mask);
    Reg::Div(y, x, y, mask);
}

enum Form { kCalls, kFused };

__simd_vf__ inline void Fused(__ubuf__ float* to, __ubuf__ float* from, int32_t count) {
    Reg::MaskReg mask = Reg::CreateMask<float>();
    Floats x, y;
    for (uint16_t i = 0; i < count / 64; ++i) {
        Reg::LoadAlign(x, from + i * 64);
        Gelu(y, x, mask);
        Reg::StoreAlign(to + i * 64, y, mask);
    }
}

__aicore__ inline void Calls(const LocalTensor<float>& y, const LocalTensor<float>& x, int32_t n) {
    Mul(y, x, x, n);
    Mul(y, y, x, n);
    Muls(y, y, kCubic, n);
    Add(y, y, x, n);
    Muls(y, y, kSteepness, n);
    Exp(y, y, n);
    Adds(y, y, 1.0f, n);
    Div(y, x, y, n);
}

__global__ __vector__ void gelu(__gm__ float* x, __gm__ float* y, int64_t share, int32_t form) {
    constexpr int32_t kTile = 8192;
    const GlobalTensor<float> xs = OwnShare(x, share), ys = OwnShare(y, share);
    LocalTensor<float> in(TPosition::VECIN, 0, 2 * kTile);
    LocalTensor<float> out(TPosition::VECOUT, 2 * kTile * sizeof(float), 2 * kTile);
    Stream(
        share, kTile, 2,
        [&](int32_t ub, int64_t at, int32_t count) { DataCopy(in[ub], xs[at], count); },
        [&](int32_t ub, int32_t count) {
            if (form == kCalls) return Calls(out[ub], in[ub], count);
            asc_vf_call<Fused>((__ubuf__ float*)out[ub].GetPhyAddr(),
                               (__ubuf__ float*)in[ub].GetPhyAddr(), count);
        },
        [&](int32_t ub, int64_t at, int32_t count) { DataCopy(ys[at], out[ub], count); });
}
