#include "api/vector/bilinear.h"

#include <utility>

#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

constexpr const char* kName = "BilinearInterpolation";
constexpr uint32_t kLanes = 128;
using Row = LaneStore<kVectorBytes>;

bool CheckArguments(const Bilinear& call, int64_t rows, Site site) {
    if (!(CheckField(kName, "hRepeat", call.terms, 1, kMaxRepeats, site) &&
          CheckField(kName, "vRepeat", rows, 1, kMaxRepeats, site) &&
          CheckField(kName, "vROffset", call.row_pitch, 128, 65534, site)))
        return false;
    if (rows == 1 || call.row_pitch % 16 == 0) return true;
    Report(Fault::kMisaligned, site,
           "%s's vROffset of %u elements starts a row off a 32-byte boundary\nuse a multiple of 16",
           kName, call.row_pitch);
    return false;
}

// Whether no row lands on another row or on the source bytes [begin, end).
bool CheckRows(const Sweep& sweep, const Bilinear& call, uint32_t begin, uint32_t end) {
    uint8_t row_of_block[kUbBytes / kBlockBytes] = {};
    bool clash = false;
    sweep.ForEachStep([&](Step step) {
        sweep.ForEachPiece(call.dst, step, [&](uint32_t, uint64_t offset, uint32_t bytes) {
            const uint32_t address = call.dst.ref.addr + offset;
            clash |= address < end && begin < address + bytes;
            for (uint32_t block = address / kBlockBytes; block * kBlockBytes < address + bytes;
                 ++block) {
                const uint32_t owner = std::exchange(row_of_block[block], step.repeat + 1);
                clash |= owner != 0 && owner != step.repeat + 1;
            }
        });
    });
    if (clash)
        Report(Fault::kBadArgument, sweep.site,
               "%s's output rows overlap each other or src0\nraise vROffset, or give dst a buffer "
               "of its own",
               kName);
    return !clash;
}

// Reads the blocks of one term and spreads its weights over them.
bool LoadTerm(Sweep& sweep, const Bilinear& call, uint32_t term, Row& values, Row& weights) {
    const Lanes offsets = LanesOf(call.offsets);
    for (uint32_t block = 0; block < kBlocksARegister; ++block) {
        const uint32_t index = term * kBlocksARegister + block;
        if (!RequireDefined(offsets.tags + 4 * index, 4, "as a block offset", sweep.site))
            return false;
        const uint32_t offset = LaneBits(offsets, index, 4);
        if (offset % kBlockBytes != 0) {
            Report(Fault::kMisaligned, sweep.site,
                   "%s's src0Offset[%u] is %u\nuse byte offsets that are multiples of 32", kName,
                   index, offset);
            return false;
        }
        if (!sweep.instruction.Reads(call.blocks, "src0", offset, kBlockBytes)) return false;
        values.Put(block * kBlockBytes, LanesOf(call.blocks).From(offset), kBlockBytes);
        const Lanes weight = LanesOf(call.weights).From(2 * (call.weight_a_block ? index : term));
        for (uint32_t at = 0; at < kBlockBytes; at += 2)
            weights.Put(block * kBlockBytes + at, weight, 2);
    }
    return true;
}

// The bytes of src0 that the offsets span.
std::pair<uint32_t, uint32_t> SourceSpan(const Bilinear& call, uint32_t count) {
    const auto* offsets = reinterpret_cast<const uint32_t*>(Data(call.offsets));
    const auto [low, high] = std::minmax_element(offsets, offsets + count);
    return {
        call.blocks.addr + std::min(*low, call.blocks.bytes),
        call.blocks.addr + std::min<uint64_t>(uint64_t{*high} + kBlockBytes, call.blocks.bytes)};
}

}  // namespace

void RunBilinear(const Bilinear& call, const Extent& rows, Site site) {
    if (!CheckArguments(call, rows.repeats, site)) return;
    // This call reads its mask as lanes even in counter mode.
    const bool counter_mode = std::exchange(core->special.counter_mode, false);
    Sweep sweep(kName, rows, 16, site);
    core->special.counter_mode = counter_mode;
    const uint32_t terms = sweep.repeats() * call.terms;
    const uint32_t weight_bytes = 2 * terms * (call.weight_a_block ? kBlocksARegister : 1);
    if (terms == 0 ||
        !(sweep.instruction.Reads(call.offsets, "src0Offset", 0, 4 * kBlocksARegister * terms) &&
          sweep.instruction.Reads(call.weights, "src1", 0, weight_bytes) &&
          sweep.Writes(call.dst, "dst")))
        return;
    const auto [begin, end] = SourceSpan(call, kBlocksARegister * terms);
    CheckRows(sweep, call, begin, end);
    Charge(rates::kLoad, terms, 2);
    Charge(rates::kStridedLoad, terms);
    Charge(rates::kSimple, terms);
    Charge(rates::kSimple.Accumulating(), terms);

    for (uint32_t row = 0; row < sweep.repeats(); ++row) {
        Row sum, values, weights, product;
        sum.Clear(0, kVectorBytes);
        for (uint32_t term = row * call.terms; term < (row + 1) * call.terms; ++term) {
            if (!LoadTerm(sweep, call, term, values, weights)) return;
            Evaluate(Uniform<half>(Op::kMul), product.data, product.tags, values, weights, {},
                     kLanes);
            const Row before = sum;
            Evaluate(Uniform<half>(Op::kAdd), sum.data, sum.tags, product, before, {}, kLanes);
        }
        sweep.Store(call.dst, sweep.Repeat(row), sum);
    }
}

}  // namespace ascpy::model
