// Kernels that ask of the cube core what the vendor's measured ones do.
#include "kernel_operator.h"

using namespace AscendC;

// C = A @ B.T on square matrices. Each group takes `rounds` rectangles of the result in turn.
struct Plan {
    uint32_t size, rows;   // `rows` of the result are computed
    uint32_t tile, depth;  // of one Mmad
    uint32_t steps;        // Mmads that one load into L1 serves
    uint32_t l1_buffers;
    uint32_t group_rows, group_columns, rounds;
    uint32_t unit_flags;
    uint32_t scale_steps;  // for MX: Mmads that one load of scales serves
};

constexpr FixpipeConfig kToUb{CO2Layout::ROW_MAJOR, true};
constexpr uint16_t kReady = 0, kFree = 1;

template <HardEvent event>
__aicore__ inline void Order(int id) {
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

template <typename Visit>
__aicore__ inline void ForEachTile(const Plan& plan, uint32_t group, Visit visit) {
    const uint32_t down = plan.rows / plan.group_rows / plan.rounds;
    for (uint32_t round = 0; round < plan.rounds; ++round) {
        const uint32_t top = (group % down + round * down) * plan.group_rows;
        const uint32_t left = group / down * plan.group_columns;
        for (uint32_t j = 0; j < plan.group_columns; j += plan.tile) {
            for (uint32_t i = 0; i < plan.group_rows; i += plan.tile) visit(top + i, left + j);
        }
    }
}

// Calls drain(sums, row, column) for each tile.
template <typename T, typename Drain>
__aicore__ inline void Multiply(GM_ADDR a, GM_ADDR b, GM_ADDR scales, const Plan& plan,
                                Drain drain) {
    constexpr bool kIsMx = !std::is_same_v<T, half>;
    constexpr uint32_t kBits = kIsMx ? 4 : 16;
    const uint16_t tile = plan.tile, fractals = tile / 16, pairs = plan.depth / 64;
    const uint32_t step = tile * plan.depth, chunk = step * plan.steps;
    const uint32_t scale_chunk = kIsMx ? step / 32 * plan.scale_steps : 32;
    GlobalTensor<T> gm[2];
    gm[0].SetGlobalBuffer((__gm__ T*)a);
    gm[1].SetGlobalBuffer((__gm__ T*)b);
    GlobalTensor<half> scale_pairs;
    scale_pairs.SetGlobalBuffer((__gm__ half*)scales);
    LocalTensor<T> l1(TPosition::A1, 0, 4 * chunk);
    LocalTensor<fp8_e8m0_t> l1_scales(TPosition::A1, kIsMx ? 4 * chunk / 2 : 0, 4 * scale_chunk);
    LocalTensor<T> l0[2] = {{TPosition::A2, 0, 2 * step}, {TPosition::B2, 0, 2 * step}};
    LocalTensor<float> sums(TPosition::CO1, 0, tile * tile);
    for (int id = 0; id < 4; ++id) SetFlag<HardEvent::MTE1_MTE2>(id);
    for (int id = 0; id < 2; ++id) SetFlag<HardEvent::M_MTE1>(id);
    const uint32_t count = plan.size / plan.depth;
    ForEachTile(plan, GetBlockIdx(), [&](uint32_t row, uint32_t column) {
        const uint64_t lines[2] = {row, column};
        for (uint32_t k = 0; k < count; ++k) {
            const uint32_t slot = k / plan.steps % plan.l1_buffers, part = k % plan.steps;
            const uint32_t scale_slot = k / plan.scale_steps % 2, scale_part = k % plan.scale_steps;
            if (part == 0) {
                WaitFlag<HardEvent::MTE1_MTE2>(slot);
                const uint32_t unit = kIsMx ? 2 : 1;
                for (int side = 0; side < 2; ++side) {
                    DataCopy(l1[(2 * side + slot) * chunk],
                             gm[side][lines[side] * plan.size + k * plan.depth],
                             Nd2NzParams(1, tile, plan.depth * plan.steps / unit, 0,
                                         plan.size / unit, tile, 1, 0));
                }
                Order<HardEvent::MTE2_MTE1>(0);
            }
            if (kIsMx && scale_part == 0) {
                WaitFlag<HardEvent::MTE1_MTE2>(2 + scale_slot);
                const uint16_t held = pairs * plan.scale_steps;
                for (int side = 0; side < 2; ++side) {
                    DataCopy(l1_scales[(2 * side + scale_slot) * scale_chunk]
                                 .template ReinterpretCast<half>(),
                             scale_pairs[(side * plan.size + lines[side]) * (plan.size / 64) +
                                         k * pairs],
                             Dn2NzParams(1, held, tile, 0, plan.size / 64, held, 1, 0));
                }
                Order<HardEvent::MTE2_MTE1>(0);
            }
            WaitFlag<HardEvent::M_MTE1>(k % 2);
            const LoadData2DParamsV2 load(0, 0, fractals, plan.depth * kBits / 256, fractals,
                                          fractals, false, 0);
            for (int side = 0; side < 2; ++side) {
                const LocalTensor<T> from = l1[(2 * side + slot) * chunk + part * step];
                if constexpr (kIsMx) {
                    LoadData(l0[side][k % 2 * step], from,
                             l1_scales[(2 * side + scale_slot) * scale_chunk], load,
                             LoadData2DMxParams(0, scale_part * pairs, fractals, pairs,
                                                pairs * plan.scale_steps, pairs));
                } else {
                    LoadData(l0[side][k % 2 * step], from, load);
                }
            }
            if (part + 1 == plan.steps) SetFlag<HardEvent::MTE1_MTE2>(slot);
            if (kIsMx && scale_part + 1 == plan.scale_steps)
                SetFlag<HardEvent::MTE1_MTE2>(2 + scale_slot);
            Order<HardEvent::MTE1_M>(0);
            const uint8_t flag = !plan.unit_flags ? 0 : k + 1 == count ? 3 : 2;
            Mmad(sums, l0[0][k % 2 * step], l0[1][k % 2 * step],
                 MmadParams(tile, tile, plan.depth, flag, false, k == 0));
            SetFlag<HardEvent::M_MTE1>(k % 2);
        }
        if (!plan.unit_flags) Order<HardEvent::M_FIX>(0);
        drain(sums, row, column);
        if (!plan.unit_flags) Order<HardEvent::FIX_M>(0);
    });
    for (int id = 0; id < 4; ++id) WaitFlag<HardEvent::MTE1_MTE2>(id);
    for (int id = 0; id < 2; ++id) WaitFlag<HardEvent::M_MTE1>(id);
}

template <typename Out>
__aicore__ inline void Store(GM_ADDR c, const LocalTensor<float>& sums, uint64_t offset,
                             const Plan& plan) {
    GlobalTensor<Out> out;
    out.SetGlobalBuffer((__gm__ Out*)c);
    FixpipeParamsArch3510<> params(plan.tile, plan.tile, plan.tile, plan.size);
    params.quantPre = std::is_same_v<Out, float>  ? NoQuant
                      : std::is_same_v<Out, half> ? F322F16
                                                  : F322BF16;
    params.unitFlag = plan.unit_flags ? 3 : 0;
    Fixpipe(out[offset], sums, params);
}

template <typename T, typename Out>
__global__ __cube__ void matmul(GM_ADDR a, GM_ADDR b, GM_ADDR scales, GM_ADDR c, Plan plan) {
    InitSocState();
    Multiply<T>(a, b, scales, plan,
                [&](const LocalTensor<float>& sums, uint64_t row, uint32_t column) {
                    Store<Out>(c, sums, row * plan.size + column, plan);
                });
    PipeBarrier<PIPE_ALL>();
}

__simd_vf__ inline void Gelu(__ubuf__ float* values, uint16_t registers) {
    Reg::RegTensor<float> x, y;
    Reg::MaskReg all = Reg::CreateMask<float>();
    for (uint16_t i = 0; i < registers; ++i) {
        Reg::LoadAlign(x, values + i * 64);
        Reg::Mul(y, x, x, all);
        Reg::Mul(y, y, x, all);
        Reg::Muls(y, y, 0.044715f, all);
        Reg::Add(y, y, x, all);
        Reg::Muls(y, y, -1.595769f, all);
        Reg::Exp(y, y, all);
        Reg::Adds(y, y, 1.0f, all);
        Reg::Div(y, x, y, all);
        Reg::StoreAlign(values + i * 64, y, all);
    }
}

// Each vector core applies GELU to half the rows of each tile.
extern "C" __global__ __mix__(1, 2) void matmul_gelu(GM_ADDR a, GM_ADDR b, GM_ADDR c, Plan plan,
                                                     bool through_ub) {
    InitSocState();
    const uint16_t rows = plan.tile / 2;
    LocalTensor<float> values(TPosition::VECCALC, 0, rows * plan.tile);
    if ASCEND_IS_AIC {
        Multiply<half>(a, b, nullptr, plan,
                       [&](const LocalTensor<float>& sums, uint64_t row, uint32_t column) {
                           CrossCoreWaitFlag<2, PIPE_FIX>(kFree);
                           FixpipeParamsArch3510<> params(plan.tile, plan.tile, plan.tile,
                                                          plan.tile);
                           params.dualDstCtl = 1;
                           params.unitFlag = 3;
                           if (through_ub) {
                               Fixpipe<float, float, kToUb>(values, sums, params);
                           } else {
                               Store<float>(c, sums, row * plan.size + column, plan);
                           }
                           CrossCoreSetFlag<2, PIPE_FIX>(kReady);
                       });
        CrossCoreWaitFlag<2, PIPE_FIX>(kFree);
    } else {
        GlobalTensor<float> out;
        out.SetGlobalBuffer((__gm__ float*)c);
        const uint16_t blocks = plan.tile / 8, gap = (plan.size - plan.tile) / 8;
        CrossCoreSetFlag<2, PIPE_MTE3>(kFree);
        ForEachTile(plan, GetBlockIdx() / 2, [&](uint64_t row, uint32_t column) {
            const GlobalTensor<float> own =
                out[(row + GetSubBlockIdx() * rows) * plan.size + column];
            CrossCoreWaitFlag(kReady);
            Order<HardEvent::MTE3_MTE2>(0);
            if (!through_ub) DataCopy(values, own, DataCopyParams(rows, blocks, gap, 0));
            Order<HardEvent::MTE2_V>(0);
            asc_vf_call<Gelu>((__ubuf__ float*)values.GetPhyAddr(),
                              uint16_t(rows * plan.tile / 64));
            Order<HardEvent::V_MTE3>(0);
            DataCopy(own, values, DataCopyParams(rows, blocks, 0, gap));
            CrossCoreSetFlag<2, PIPE_MTE3>(kFree);
        });
    }
    PipeBarrier<PIPE_ALL>();
}

// Loads `rows` rows of x into L1, `passes` times over each of `strips` strips of columns. Each core
// starts `step` rows after the one before it, and wraps round at `height`.
extern "C" __global__ __cube__ void load_l1(GM_ADDR x, uint32_t height, uint32_t width,
                                            uint32_t rows, uint32_t step, uint32_t tile_rows,
                                            uint32_t columns, uint32_t passes, uint32_t strips) {
    const uint32_t slots = Std::min(16u, TOTAL_L1_SIZE / (tile_rows * columns * 2));
    InitSocState();
    GlobalTensor<half> in;
    in.SetGlobalBuffer((__gm__ half*)x);
    if (rows == height) in.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    LocalTensor<half> l1(TPosition::A1, 0, slots * tile_rows * columns);
    const uint32_t strip_width = (width + strips - 1) / strips;
    uint32_t copies = 0;
    for (uint32_t turn = 0; turn < strips * passes; ++turn) {
        const uint32_t left = turn / passes * strip_width;
        for (uint32_t i = 0; i < rows; i += tile_rows) {
            const uint64_t row = (GetBlockIdx() * step + i) % height;
            for (uint32_t j = 0; j < strip_width; j += columns, ++copies) {
                // The vendor overwrites one tile, which is a race. A ring lets as many copies
                // overlap.
                const uint32_t slot = copies % slots;
                Mutex::Lock<PIPE_MTE2>(slot);
                DataCopy(l1[slot * tile_rows * columns], in[row * width + left + j],
                         Nd2NzParams(1, tile_rows, Std::min(columns, strip_width - j), 0, width,
                                     tile_rows, 1, 0));
                Mutex::Unlock<PIPE_MTE2>(slot);
                Mutex::Lock<PIPE_MTE1>(slot);
                Mutex::Unlock<PIPE_MTE1>(slot);
            }
        }
    }
    PipeBarrier<PIPE_ALL>();
}
