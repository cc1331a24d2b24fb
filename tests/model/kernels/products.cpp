// c = a @ b.T on one tile, by each way in and out. The operands' bytes are given as they lie in GM.
#include "cases.h"

enum Way : uint32_t { kRows, kColumns, kTransposed, kThroughUb };
enum Exit : uint32_t { kRowMajor, kColumnMajor, kNz, kSplitRows, kSplitColumns, kToL1 };

struct Job {
    uint32_t m, n, k, way, exit, mode, relu, hf32;
    uint64_t scale;
};

constexpr FixpipeConfig kToUb{CO2Layout::ROW_MAJOR, true};

template <typename T>
constexpr uint32_t kBits = ascpy::model::BitsOf(ascpy::model::kTypeOf<T>);

// Brings `lines` by k elements to L0, where they have the same layout for either operand.
template <typename T>
__aicore__ void Bring(GM_ADDR gm, GM_ADDR scales, uint32_t lines, const Job& job, TPosition l0,
                      uint32_t at) {
    constexpr uint32_t kLanes = 256 / kBits<T>, kPacked = kBits<T> == 4 ? 2 : 1,
                       kSide = kLanes < 16 ? 16 : kLanes;
    const uint16_t height = AlignUp(lines, 16), depth = AlignUp(job.k, kSide), pairs = job.k / 64;
    const LocalTensor<T> l1(TPosition::A1, at, 65536 * 8 / kBits<T>), to(l0, 0, l1.GetSize());
    const LocalTensor<fp8_e8m0_t> l1_scales(TPosition::A1, at + 65536, 4096);
    if ASCEND_IS_AIV {
        if (job.way != kThroughUb || GetSubBlockIdx() != (at != 0)) return;
        const LocalTensor<T> ub(TPosition::VECIN, 65536, l1.GetSize());
        DataCopy(ub, Global<T>(gm),
                 Nd2NzParams(1, lines, job.k / kPacked, 0, job.k / kPacked, height, 1, 0));
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(l1, ub, height * depth);
        return CrossCoreSetFlag<4, PIPE_MTE3>(0);
    }
    LoadData2DParamsV2 load(0, 0, height / 16, DivCeil(job.k, kLanes), height / 16, height / 16,
                            false, 0);
    if (job.way == kRows) {
        DataCopy(l1, Global<T>(gm),
                 Nd2NzParams(1, lines, job.k / kPacked, 0, job.k / kPacked, height, 1, 0));
    } else if (job.way == kColumns) {
        DataCopy(l1, Global<T>(gm), Dn2NzParams(1, lines, job.k, 0, lines, height, 1, 0));
    } else if (job.way == kTransposed) {
        DataCopy(l1, Global<T>(gm),
                 Nd2NzParams(1, job.k, lines / kPacked, 0, lines / kPacked, depth, 1, 0));
        load = {0,
                0,
                uint16_t(depth / 16),
                uint16_t(height / kLanes),
                depth / 16,
                uint16_t(height / 16),
                true,
                0};
    } else {
        CrossCoreWaitFlag<4, PIPE_MTE1>(at != 0 ? 16 : 0);
    }
    if (scales) {
        DataCopy(l1_scales.ReinterpretCast<half>(), Global<half>(scales),
                 Dn2NzParams(1, pairs, lines, 0, pairs, pairs, 1, 0));
    }
    Sync<HardEvent::MTE2_MTE1>();
    if constexpr (kBits<T> == 4 || std::is_same_v<T, fp8_e4m3fn_t>) {
        if (scales)
            return LoadData(to, l1, l1_scales, load,
                            LoadData2DMxParams(0, 0, height / 16, pairs, pairs, pairs));
    }
    LoadData(to, l1, load);
}

template <const FixpipeConfig& config, typename Tensor, typename Sum>
__aicore__ void Drain(const Tensor& to, const LocalTensor<Sum>& sums, GM_ADDR words, const Job& job,
                      uint32_t stride) {
    using Out = typename Tensor::PrimType;
    FixpipeParamsArch3510<config.format> params(job.n, job.m, AlignUp(job.m, 16), stride);
    params.quantPre = static_cast<QuantMode_t>(job.mode);
    params.deqScalar = job.scale;
    params.reluEn = job.relu;
    if (config.isToUB) params.dualDstCtl = job.exit == kSplitRows ? 1 : 2;
    if constexpr (config.format == CO2Layout::COLUMN_MAJOR) params.params.srcNzC0Stride = 1;
    if (!words) return Fixpipe<Out, Sum, config>(to, sums, params);
    const LocalTensor<uint64_t> scales(TPosition::C1, 400 * 1024, 1024);
    DataCopy(scales, Global<uint64_t>(words), job.n);
    Sync<HardEvent::MTE2_FIX>();
    Fixpipe<Out, Sum, config>(to, sums, scales, params);
}

template <typename T, typename Out>
__global__ __mix__(1, 2) void product(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR a_scales,
                                      GM_ADDR b_scales, GM_ADDR bias, GM_ADDR words, Job job) {
    using Sum = std::conditional_t<std::is_same_v<T, int8_t>, int32_t, float>;
    const Frame frame;
    Bring<T>(a, a_scales, job.m, job, TPosition::A2, 0);
    Bring<T>(b, b_scales, job.n, job, TPosition::B2, 128 * 1024);
    const LocalTensor<Out> ub(TPosition::VECIN, 0, job.m * job.n),
        l1(TPosition::A1, 256 * 1024, job.m * job.n);
    const uint32_t share = job.exit == kToL1 ? job.m * job.n : job.m * job.n / 2;
    if ASCEND_IS_AIV {
        if (job.exit < kSplitRows) return;
        CrossCoreWaitFlag(1);
        if (job.exit != kToL1) DataCopy(Global<Out>(c)[GetSubBlockIdx() * share], ub, share);
        if (job.exit == kToL1 && GetSubBlockIdx() == 1) DataCopy(Global<Out>(c), ub, share);
        return;
    }
    const LocalTensor<T> left(TPosition::A2, 0, 65536 * 8 / kBits<T>),
        right(TPosition::B2, 0, left.GetSize());
    const LocalTensor<Sum> sums(TPosition::CO1, 0, 65536), table(TPosition::C2, 0, 1024);
    if (bias) {
        const LocalTensor<Sum> staged(TPosition::C1, 420 * 1024, 1024);
        DataCopyPad(staged, Global<Sum>(bias), DataCopyExtParams(1, job.n * 4, 0, 0, 0), {});
        Sync<HardEvent::MTE2_MTE1>();
        DataCopy(table, staged, AlignUp(job.n, 16));
    }
    Sync<HardEvent::MTE1_M>();
    MmadParams params(job.m, job.n, job.k, 0, bias != nullptr, bias == nullptr);
    params.disableGemv = true;
    SetHF32Mode(job.hf32 != 0);
    SetHF32TransMode(job.hf32 == 2);
    if constexpr (std::is_same_v<T, fp8_e4m3fn_t>) {
        a_scales ? MmadMx(sums, left, right, params) : Mmad(sums, left, right, params);
    } else {
        Mmad(sums, left, right, params);
    }
    SetHF32Mode(false);
    SetHF32TransMode(false);
    Sync<HardEvent::M_FIX>();
    if (job.exit == kRowMajor) return Drain<CFG_ROW_MAJOR>(Global<Out>(c), sums, words, job, job.n);
    if (job.exit == kColumnMajor)
        return Drain<CFG_COLUMN_MAJOR>(Global<Out>(c), sums, words, job, job.m);
    if (job.exit == kNz)
        return Drain<CFG_NZ>(Global<Out>(c), sums, words, job,
                             job.m * (sizeof(Out) == 1 ? 32 : 16));
    if (job.exit == kToL1) {
        Drain<CFG_ROW_MAJOR>(l1, sums, words, job, job.n);
        Sync<HardEvent::FIX_MTE1>();
        DataCopyL1ToUB<Out, 1>(ub, l1, share);
        return CrossCoreSetFlag<2, PIPE_MTE1>(1);
    }
    Drain<kToUb>(ub, sums, words, job, job.exit == kSplitRows ? job.n : job.n / 2);
    CrossCoreSetFlag<2, PIPE_FIX>(1);
}

// A convolution of one image in NC1HWC0, by 3 by 2 filters with a stride of 2 across.
extern "C" __global__ __cube__ void convolve(GM_ADDR image, GM_ADDR filters, GM_ADDR out) {
    constexpr uint16_t kHeight = 5, kWidth = 7, kChannels = 32, kWindows = 5 * 4,
                       kDepth = 6 * kChannels;
    const Frame frame;
    const LocalTensor<half> pixels(TPosition::A1, 0, kHeight * kWidth * kChannels),
        weights(TPosition::B1, 8192, 16 * kDepth);
    const LocalTensor<half> left(TPosition::A2, 0, 32 * kDepth),
        right(TPosition::B2, 0, 16 * kDepth);
    const LocalTensor<float> sums(TPosition::CO1, 0, 32 * 16);
    DataCopy(pixels, Global<half>(image), pixels.GetSize());
    DataCopy(weights, Global<half>(filters), Nd2NzParams(1, 16, kDepth, 0, kDepth, 16, 1, 0));
    Sync<HardEvent::MTE2_MTE1>();
    LoadData3DParamsV2<half> windows;
    windows.padList[1] = windows.padList[2] = windows.padList[3] = 1;
    windows.l1H = kHeight, windows.l1W = kWidth, windows.channelSize = kChannels;
    windows.mExtension = kWindows, windows.kExtension = kDepth;
    windows.filterH = 3, windows.filterW = 2, windows.strideW = 2;
    windows.padValue = 2;
    LoadData(left, pixels, windows);
    LoadData(right, weights, LoadData2DParamsV2(0, 0, 1, kDepth / 16, 1, 1, false, 0));
    Sync<HardEvent::MTE1_M>();
    Mmad(sums, left, right, MmadParams(kWindows, 16, kDepth, 0, false, true));
    Sync<HardEvent::M_FIX>();
    Fixpipe(Global(out), sums, FixpipeParamsArch3510<>(16, kWindows, 32, 16));
}
