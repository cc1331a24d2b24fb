#include "api/matmul/engine.h"

#include <algorithm>

#include "api/cube/copies.h"
#include "api/cube/mmad.h"
#include "api/sync.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

using AscendC::TPosition;

constexpr uint64_t kTableRowBytes = 2 * kBlockBytes;

uint64_t LanesOf(Type type) { return kBlockBytes / SizeOf(type); }

// The library orders its buffers with flags of its own, so these take none of the kernel's ids.
template <typename Slot, typename Call>
void Write(Slot& slot, Pipe pipe, Call call) {
    core->ordering.Follow(pipe, slot.written);
    core->ordering.Follow(pipe, slot.read);
    call();
    slot.written = core->ordering.Signal(pipe);
}

template <typename Slot>
void StartReading(Slot& slot, Pipe pipe) {
    core->ordering.Follow(pipe, slot.written);
}

template <typename Slot>
void EndReading(Slot& slot, Pipe pipe) {
    slot.read = core->ordering.Signal(pipe);
}

}  // namespace

uint64_t MatmulBuffers::StepBytes(int side) const {
    return factors[side].lines * CountOf(depth, LanesOf(factors[side].type)) * kBlockBytes;
}

uint64_t MatmulBuffers::BiasBytes() const {
    if (bias == Type::kNone) return 0;
    return CountOf(factors[1].lines * SizeOf(bias), kTableRowBytes) * kTableRowBytes;
}

uint64_t MatmulBuffers::L1Bytes() const {
    uint64_t bytes = BiasBytes() + ScaleBytes();
    for (const int side : {0, 1})
        bytes += StepBytes(side) * factors[side].steps * factors[side].in_l1;
    return bytes;
}

void MatmulEngine::Place(const MatmulBuffers& buffers, Site site) {
    if (placed_ == buffers) return;
    if (placed_) core->ordering.BarrierAll();
    placed_ = buffers;
    const auto fill = [&](Ring& ring, TPosition position, uint64_t first, uint64_t bytes,
                          uint32_t count) {
        ring = {};
        for (uint32_t at = 0; at < count && bytes != 0; ++at)
            ring.slots.push_back({PlaceTensor(position, first + at * bytes, bytes, site)});
        return first + count * bytes;
    };
    // At the end of L1, away from what the kernel's own TPipe hands out.
    uint64_t top = kL1Bytes - buffers.L1Bytes();
    for (const int side : {0, 1}) {
        const FactorBuffers& own = buffers.factors[side];
        const uint64_t bytes = buffers.StepBytes(side);
        top = fill(l1_[side], TPosition::A1, top, bytes * own.steps, own.in_l1);
        fill(l0_[side], side == 0 ? TPosition::A2 : TPosition::B2, 0, bytes, own.in_l0);
    }
    top = fill(bias_, TPosition::A1, top, buffers.BiasBytes(), 1);
    fill(scales_, TPosition::A1, top, buffers.ScaleBytes(), 1);
    fill(table_, TPosition::C2, 0, buffers.BiasBytes() != 0 ? 4 * buffers.factors[1].lines : 0, 1);
    fill(sums_, TPosition::CO1, 0, buffers.SumBytes(), buffers.in_l0c);
}

// `first` is the first element of K in one buffer's steps.
MatmulEngine::Slot& MatmulEngine::InL1(const TileProduct& product, int side, uint32_t first,
                                       Site site) {
    const FactorBuffers& buffers = product.buffers.factors[side];
    const FactorLines& lines = product.factors[side];
    const uint32_t size = SizeOf(buffers.type);
    GmRef from = lines.first;
    from.address += first * (lines.lies_across ? lines.pitch : 1) * size;
    for (Slot& slot : l1_[side].slots) {
        if (slot.holds == from.address) return slot;
    }
    Slot& slot = l1_[side].Next();
    slot.holds = from.address;
    const uint32_t depth = std::min(buffers.steps * product.buffers.depth, product.depth - first);
    const uint16_t height = CountOf(lines.count, kFractalRows) * kFractalRows;
    Write(slot, Pipe::kMte2, [&] {
        LoadMatrices(slot.ref, from,
                     AscendC::Nd2NzParams(1, lines.count, depth, 0, lines.pitch, height, 1, 0),
                     lines.lies_across, size, site);
    });
    return slot;
}

// As in the library, a step takes both factors from L1 once both are there, and then frees both.
std::array<MatmulEngine::Slot*, 2> MatmulEngine::InL0(const TileProduct& product, uint32_t first,
                                                      Site site) {
    const MatmulBuffers& buffers = product.buffers;
    const auto within = [&](int side) {
        return first % (buffers.factors[side].steps * buffers.depth);
    };
    for (const int side : {0, 1}) {
        if (within(side) == 0) loaded_[side] = &InL1(product, side, first, site);
        StartReading(*loaded_[side], Pipe::kMte1);
    }
    const std::array<Slot*, 2> slots{&l0_[0].Next(), &l0_[1].Next()};
    for (const int side : {0, 1}) {
        const Type type = buffers.factors[side].type;
        const uint64_t depth = std::min(buffers.depth, product.depth - first);
        const uint16_t height = CountOf(product.factors[side].count, kFractalRows);
        const AscendC::LoadData2DParamsV2 params(0, within(side) / LanesOf(type), height,
                                                 CountOf(depth, LanesOf(type)), height, height,
                                                 false, 0);
        Write(*slots[side], Pipe::kMte1, [&] {
            LoadFractals(slots[side]->ref, loaded_[side]->ref, params, BitsOf(type), nullptr, site);
        });
    }
    for (Slot* slot : loaded_) EndReading(*slot, Pipe::kMte1);
    return slots;
}

MatmulEngine::Slot& MatmulEngine::LoadRow(Ring& ring, const GmRef& row, uint64_t bytes, Site site) {
    Slot& slot = ring.Next();
    Write(slot, Pipe::kMte2, [&] {
        LoadRowsIntoL1(slot.ref, row, {"DataCopy", 1, bytes, 0, RoundUpToBlock(bytes)}, {}, site);
    });
    return slot;
}

MatmulEngine::Slot& MatmulEngine::LoadBias(const TileProduct& product, Site site) {
    const Type type = product.buffers.bias;
    const uint64_t columns = product.factors[1].count;
    Slot &from = LoadRow(bias_, *product.bias, columns * SizeOf(type), site), &to = table_.Next();
    const uint16_t blocks = CountOf(columns, kFractalRows) * kFractalRows / LanesOf(type);
    StartReading(from, Pipe::kMte1);
    Write(to, Pipe::kMte1, [&] {
        CopyCubeBlocks(to.ref, product.buffers.sums(), from.ref, type, {1, blocks, 0, 0}, 0, site);
    });
    EndReading(from, Pipe::kMte1);
    return to;
}

void MatmulEngine::Multiply(const TileProduct& product, Site site) {
    const MatmulBuffers& buffers = product.buffers;
    Place(buffers, site);
    for (Ring& ring : l1_) {
        for (Slot& slot : ring.slots) {
            if (product.has_new_factors) slot.holds.reset();
        }
    }
    const uint64_t ctrl = core->special.ctrl;
    if (const auto& ties = product.hf32_ties_to_zero)
        core->special.ctrl |= 1ULL << kHf32Bit | uint64_t{*ties} << kHf32TiesToZeroBit;
    Slot& sums = product.adds_to_last ? sums_.slots[sums_.latest] : sums_.Next();
    for (uint32_t first = 0; first < product.depth; first += buffers.depth) {
        const bool starts = first == 0 && !product.adds_to_last;
        const auto [a, b] = InL0(product, first, site);
        Slot* const bias = starts && product.bias ? &LoadBias(product, site) : nullptr;
        AscendC::MmadParams params(product.factors[0].count, product.factors[1].count,
                                   std::min(buffers.depth, product.depth - first), 0, false,
                                   starts && !bias);
        params.disableGemv = true;
        for (Slot* slot : {a, b, bias}) {
            if (slot) StartReading(*slot, Pipe::kM);
        }
        core->ordering.Follow(Pipe::kM, sums.read);
        if (IsShortMmad(params)) core->ordering.Barrier(Pipe::kM);
        model::Multiply({sums.ref, a->ref, b->ref, bias ? &bias->ref : nullptr,
                         buffers.factors[0].type, buffers.factors[1].type, false},
                        params, site);
        for (Slot* slot : {a, b, bias}) {
            if (slot) EndReading(*slot, Pipe::kM);
        }
    }
    sums.written = core->ordering.Signal(Pipe::kM);
    core->special.ctrl = ctrl;
}

void MatmulEngine::Store(const TileResult& result, Site site) {
    Slot& sums = sums_.slots[sums_.latest];
    Slot* const scales =
        result.scales ? &LoadRow(scales_, *result.scales, 8 * result.columns, site) : nullptr;
    const LocalRef ub =
        result.gm ? LocalRef{}
                  : PlaceTensor(TPosition::VECCALC, result.ub.addr, result.ub.bytes, site);
    Drain drain;
    drain.name = result.name;
    drain.nSize = result.columns;
    drain.mSize = result.rows;
    drain.srcStride = CountOf(result.rows, kFractalRows) * kFractalRows;
    drain.dstStride = result.pitch;
    drain.quantPre = result.mode;
    drain.deqScalar = result.scale;
    drain.config = {AscendC::CO2Layout::ROW_MAJOR, !result.gm};
    drain.vector = result.vector;
    drain.src = sums.ref;
    drain.from = placed_->sums();
    drain.to = result.type;
    drain.gm = result.gm ? &*result.gm : nullptr;
    drain.local = result.gm ? nullptr : &ub;
    drain.scales = scales ? &scales->ref : nullptr;
    for (Slot* slot : {&sums, scales}) {
        if (slot) StartReading(*slot, Pipe::kFix);
    }
    if (result.atomic) SetAtomic(result.type, *result.atomic);
    Fixpipe(drain, site);
    if (result.atomic) SetAtomic(Type::kNone);
    for (Slot* slot : {&sums, scales}) {
        if (slot) EndReading(*slot, Pipe::kFix);
    }
}

}  // namespace ascpy::model
