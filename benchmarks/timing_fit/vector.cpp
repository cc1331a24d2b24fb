// Kernels that do what the vendor's measurements of the vector unit describe.
#include "kernel_operator.h"

using namespace AscendC;
using Floats = Reg::RegTensor<float>;

constexpr uint16_t kLanes = 64;
constexpr auto kBlocks = Reg::DataCopyMode::DATA_BLOCK_COPY;

template <typename T>
__aicore__ inline __ubuf__ T* Raw(const LocalTensor<T>& tensor) {
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

template <typename T>
__aicore__ inline LocalTensor<T> Loaded(__gm__ T* from, uint32_t address, uint32_t count) {
    GlobalTensor<T> source;
    source.SetGlobalBuffer(from, count);
    const LocalTensor<T> local(TPosition::VECIN, address, count);
    DataCopy(local, source, count);
    SetFlag<HardEvent::MTE2_V>(0);
    WaitFlag<HardEvent::MTE2_V>(0);
    return local;
}

template <typename T>
__aicore__ inline void Save(__gm__ T* to, const LocalTensor<T>& local, uint32_t count) {
    GlobalTensor<T> target;
    target.SetGlobalBuffer(to, count);
    SetFlag<HardEvent::V_MTE3>(0);
    WaitFlag<HardEvent::V_MTE3>(0);
    DataCopy(target, local, count);
    PipeBarrier<PIPE_ALL>();
}

// Softmax of each row of a square.

constexpr uint16_t kSide = 128;
constexpr float kLowest = -3e38f;

__aicore__ inline void SoftmaxByCalls(const LocalTensor<float>& x, const LocalTensor<float>& y,
                                      const LocalTensor<float>& spare) {
    for (uint32_t at = 0; at < kSide * kSide; at += kSide) {
        ReduceMax(y[at], x[at], spare[at], kSide);
        Duplicate(y[at], y[at], kSide);
        Sub(y[at], x[at], y[at], kSide);
        Exp(y[at], y[at], kSide);
        ReduceSum(spare[at], y[at], x[at], kSide);
        Duplicate(spare[at], spare[at], kSide);
        Div(y[at], y[at], spare[at], kSide);
    }
}

template <typename Body>
__simd_callee__ inline void AlongRow(Body body) {
    uint32_t left = kSide;
    for (uint16_t at = 0; at < kSide; at += kLanes) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(left);
        body(at, mask);
    }
}

__simd_callee__ inline void Settle() {
    Reg::LocalMemBar<Reg::MemType::VEC_ALL, Reg::MemType::VEC_ALL>();
}

// The same seven steps, each a loop of its own that goes through UB.
__simd_vf__ inline void SoftmaxBySteps(__ubuf__ float* x, __ubuf__ float* y,
                                       __ubuf__ float* spare) {
    constexpr auto kFirst = Reg::StoreDist::DIST_FIRST_ELEMENT_B32;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats a, b, whole;
    const auto spread_first = [&](__ubuf__ float* row) {
        Reg::StoreAlign<float, kFirst>(row, whole, all);
        Settle();
        Reg::LoadAlign(a, row);
        Reg::Duplicate(b, a, all);
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) { Reg::StoreAlign(row + at, b, mask); });
        Settle();
    };
    for (uint16_t row = 0; row < kSide; ++row, x += kSide, y += kSide, spare += kSide) {
        Reg::Duplicate(whole, kLowest);
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) {
            Reg::LoadAlign(a, x + at);
            Reg::Max(whole, whole, a, mask);
        });
        Reg::ReduceMax(whole, whole, all);
        spread_first(y);
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) {
            Reg::LoadAlign(a, x + at);
            Reg::LoadAlign(b, y + at);
            Reg::Sub(a, a, b, mask);
            Reg::StoreAlign(y + at, a, mask);
        });
        Settle();
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) {
            Reg::LoadAlign(a, y + at);
            Reg::Exp(a, a, mask);
            Reg::StoreAlign(y + at, a, mask);
        });
        Settle();
        Reg::Duplicate(whole, 0.0f);
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) {
            Reg::LoadAlign(a, y + at);
            Reg::Add<float, Reg::MaskMergeMode::MERGING>(whole, whole, a, mask);
        });
        Reg::ReduceSum(whole, whole, all);
        spread_first(spare);
        AlongRow([&](uint16_t at, Reg::MaskReg& mask) {
            Reg::LoadAlign(a, y + at);
            Reg::LoadAlign(b, spare + at);
            Reg::Div(a, a, b, mask);
            Reg::StoreAlign(y + at, a, mask);
        });
        Settle();
    }
}

// Reduces `kRows` rows at once, and then maps each with its result. `kCounts` asks for a mask that
// counts the elements down, and for merging under it, as a row of any length would need.
template <ReduceType kind, int kRows, bool kCounts>
__simd_callee__ inline void ReduceThenMap(__ubuf__ float* to, __ubuf__ float* from) {
    constexpr auto kMode = kCounts ? Reg::MaskMergeMode::MERGING : Reg::MaskMergeMode::ZEROING;
    constexpr uint32_t kApart = kSide * kSide / kRows;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats part[kRows], whole[kRows];
    const auto each_row = [](auto body) {
        for (int row = 0; row < kRows; ++row) body(row);
    };
    for (uint32_t start = 0; start < kApart; start += kSide) {
        const auto along_rows = [&](auto body) {
            uint32_t left = kSide;
            for (uint32_t at = start; at < start + kSide; at += kLanes) {
                Reg::MaskReg mask = kCounts ? Reg::UpdateMask<float>(left) : all;
                each_row([&](int r) { Reg::LoadAlign(part[r], from + at + r * kApart); });
                body(at, mask);
            }
        };
        each_row([&](int r) { Reg::Duplicate(whole[r], kind == ReduceType::MAX ? kLowest : 0); });
        along_rows([&](uint32_t, Reg::MaskReg& mask) {
            each_row([&](int r) {
                if (kind == ReduceType::MAX)
                    Reg::Max<float, kMode>(whole[r], whole[r], part[r], mask);
                if (kind == ReduceType::SUM)
                    Reg::Add<float, kMode>(whole[r], whole[r], part[r], mask);
            });
        });
        each_row([&](int r) { Reg::Reduce<kind>(whole[r], whole[r], all); });
        each_row([&](int r) { Reg::Duplicate(whole[r], whole[r], all); });
        along_rows([&](uint32_t at, Reg::MaskReg& mask) {
            each_row([&](int r) {
                if (kind == ReduceType::MAX) Reg::ExpSub(part[r], part[r], whole[r], mask);
                if (kind == ReduceType::SUM) Reg::Div(part[r], part[r], whole[r], mask);
            });
            each_row([&](int r) { Reg::StoreAlign(to + at + r * kApart, part[r], mask); });
        });
    }
}

template <int kRows, bool kCounts>
__simd_vf__ inline void FusedSoftmax(__ubuf__ float* x, __ubuf__ float* y, __ubuf__ float* spare) {
    ReduceThenMap<ReduceType::MAX, kRows, kCounts>(spare, x);
    Settle();
    ReduceThenMap<ReduceType::SUM, kRows, kCounts>(y, spare);
}

__aicore__ inline void Softmax(__gm__ float* from, __gm__ float* to, int32_t form) {
    constexpr uint32_t kCount = kSide * kSide, kBytes = kCount * sizeof(float);
    TPipe pipe;
    TBuf<TPosition::VECCALC> space;
    pipe.InitBuffer(space, 3 * kBytes);
    const LocalTensor<float> x = space.Get<float>(), y = x[kCount], spare = x[2 * kCount];
    GlobalTensor<float> source;
    source.SetGlobalBuffer(from, kCount);
    DataCopy(x, source, kCount);
    PipeBarrier<PIPE_ALL>();
    if (form == 0) SoftmaxByCalls(x, y, spare);
    if (form == 1) asc_vf_call<SoftmaxBySteps>(Raw(x), Raw(y), Raw(spare));
    if (form == 2) asc_vf_call<FusedSoftmax<1, true>>(Raw(x), Raw(y), Raw(spare));
    if (form == 3) asc_vf_call<FusedSoftmax<2, true>>(Raw(x), Raw(y), Raw(spare));
    if (form == 4) asc_vf_call<FusedSoftmax<1, false>>(Raw(x), Raw(y), Raw(spare));
    if (form == 5) asc_vf_call<FusedSoftmax<2, false>>(Raw(x), Raw(y), Raw(spare));
    Save(to, y, kCount);
}

// Division of 64-bit integers. Each pass steps by 32 elements, as the vendor's does in both forms.

constexpr uint32_t kQuotients = 10240;

template <const Reg::RegTrait& trait>
__simd_vf__ inline void Divide(__ubuf__ int64_t* x, __ubuf__ int64_t* y, __ubuf__ int64_t* z) {
    Reg::MaskReg all = Reg::CreateMask<int64_t, Reg::MaskPattern::ALL, trait>();
    Reg::RegTensor<int64_t, trait> dividend, divisor, quotient;
    for (uint16_t at = 0; at < kQuotients; at += 32) {
        Reg::LoadAlign(dividend, x + at);
        Reg::LoadAlign(divisor, y + at);
        Reg::Div(quotient, dividend, divisor, all);
        Reg::StoreAlign(z + at, quotient, all);
    }
}

// Accesses of UB.

__simd_vf__ inline void AddAfterChain(__ubuf__ float* x, __ubuf__ float* y, __ubuf__ float* z,
                                      uint16_t chain) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats a, b;
    for (uint16_t at = 0; at < 64 * kLanes; at += kLanes) {
        Reg::LoadAlign(a, x + at);
        Reg::LoadAlign(b, y + at);
        for (uint16_t link = 0; link < chain; ++link) Reg::Adds(a, a, 1.0f, all);
        Reg::Add(a, a, b, all);
        Reg::StoreAlign(z + at, a, all);
    }
}

struct Walk {
    uint32_t block_stride;
    uint32_t step;
};

__simd_vf__ inline void MoveBlocks(__ubuf__ float* x, __ubuf__ float* z, Walk from, Walk to) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats a;
    for (uint16_t i = 0; i < 8; ++i) {
        Reg::LoadAlign<float, kBlocks>(a, x + i * from.step, from.block_stride, all);
        Reg::Adds(a, a, 0.0f, all);
        Reg::StoreAlign<float, kBlocks>(z + i * to.step, a, to.block_stride, all);
    }
}

__simd_vf__ inline void MoveElements(__ubuf__ uint32_t* indices, __ubuf__ float* x,
                                     __ubuf__ float* z) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::RegTensor<uint32_t> index;
    Floats a;
    for (uint16_t at = 0; at < 4 * kLanes; at += kLanes) {
        Reg::LoadAlign(index, indices + at);
        Reg::Gather(a, x, index, all);
        Reg::Adds(a, a, 1.0f, all);
        Reg::Scatter(z, a, index, all);
    }
}

__global__ __vector__ void softmax(__gm__ float* x, __gm__ float* y, int32_t form) {
    Softmax(x, y, form);
}

__global__ __vector__ void divide(__gm__ int64_t* x, __gm__ int64_t* y, __gm__ int64_t* z,
                                  int32_t registers) {
    InitSocState();
    // The last pass on two registers goes 32 elements past the others.
    constexpr uint32_t kCount = kQuotients + 32, kBytes = kCount * sizeof(int64_t);
    const LocalTensor<int64_t> a = Loaded(x, 0, kCount), b = Loaded(y, kBytes, kCount);
    const LocalTensor<int64_t> c(TPosition::VECOUT, 2 * kBytes, kCount);
    if (registers == 1) asc_vf_call<Divide<Reg::RegTraitNumOne>>(Raw(a), Raw(b), Raw(c));
    if (registers == 2) asc_vf_call<Divide<Reg::RegTraitNumTwo>>(Raw(a), Raw(b), Raw(c));
    Save(z, c, kQuotients);
}

__global__ __vector__ void add_at(__gm__ float* x, uint32_t y_address, uint32_t z_address,
                                  uint16_t chain) {
    InitSocState();
    const LocalTensor<float> a = Loaded(x, 0, 4096), b = Loaded(x, y_address, 4096);
    const LocalTensor<float> c(TPosition::VECOUT, z_address, 4096);
    asc_vf_call<AddAfterChain>(Raw(a), Raw(b), Raw(c), chain);
    PipeBarrier<PIPE_ALL>();
}

__global__ __vector__ void move_blocks(__gm__ float* x, uint32_t load_stride, uint32_t load_step,
                                       uint32_t store_stride, uint32_t store_step) {
    InitSocState();
    const LocalTensor<float> a = Loaded(x, 0, 512), c(TPosition::VECOUT, 0x4100, 512);
    asc_vf_call<MoveBlocks>(Raw(a), Raw(c), Walk{load_stride, load_step},
                            Walk{store_stride, store_step});
    PipeBarrier<PIPE_ALL>();
}

__global__ __vector__ void move_elements(__gm__ uint32_t* indices, __gm__ float* x) {
    InitSocState();
    const LocalTensor<uint32_t> places = Loaded(indices, 0, 256);
    const LocalTensor<float> a = Loaded(x, 0x400, 256), c(TPosition::VECOUT, 0x800, 256);
    asc_vf_call<MoveElements>(Raw(places), Raw(a), Raw(c));
    PipeBarrier<PIPE_ALL>();
}
