#include "vector/rearrange.h"

#include <cinttypes>
#include <cstring>

#include "core/fault.h"
#include "numeric/convert.h"
#include "vector/rates.h"
#include "vector/sweep.h"

namespace ascpy::model {
namespace {

constexpr uint32_t kBlocks = kVectorBytes / kBlockBytes;

LaneBuffer lanes, scratch;

// Reads byte offset number `index`, which must hold a value and be a multiple of `unit`.
bool ReadOffset(const char* name, Lanes offsets, uint32_t index, uint32_t unit, uint64_t& offset,
                Site site) {
    if (!RequireDefined(offsets.tags + 4 * index, 4, "as a byte offset", site)) return false;
    offset += LaneBits(offsets, index, 4);
    if (offset % unit == 0) return true;
    Report(Fault::kMisaligned, site, "%s is given the byte offset %" PRIu64 "\nuse multiples of %u",
           name, offset, unit);
    return false;
}

}  // namespace

void MoveIndexed(bool scatter, const Extent& extent, const Operand& regular, const UbRef& table,
                 const UbRef& offsets, uint32_t base, Site site) {
    const uint32_t size = SizeOf(regular.type);
    Sweep sweep(scatter ? "Scatter" : "Gather", extent, 8 * size, site);
    const Operand listed = {Operand::kTensor, Type::kU32, offsets, 1,
                            static_cast<int32_t>(sweep.lanes() / kBlocks)};
    bool going = sweep.Reads(listed, scatter ? "dstOffset" : "srcOffset") &&
                 (scatter ? sweep.Reads(regular, "src") : sweep.Writes(regular, "dst"));
    Charge(Unit::kIrregular, sweep.repeats() * rates::kStridedAccess);
    sweep.ChargeArithmetic(rates::kSimple);
    sweep.ForEachStep([&](Step step) {
        if (!going) return;
        const Lanes places = sweep.Load(listed, step, scratch);
        const Lanes values = scatter ? sweep.Load(regular, step, lanes) : Lanes{};
        sweep.ForEachRun(step, [&](uint32_t first, uint32_t count) {
            for (uint32_t lane = first; going && lane < first + count; ++lane) {
                uint64_t offset = base;
                going = ReadOffset(sweep.name, places, lane, size, offset, site) &&
                        (scatter ? sweep.instruction.Writes(table, "dst", offset, size)
                                 : sweep.instruction.Reads(table, "src", offset, size));
                if (going && scatter) CopyTo(table, offset, values.From(lane * size), size);
                if (going && !scatter) lanes.Put(lane * size, LanesOf(table).From(offset), size);
            }
        });
        if (going && !scatter) sweep.Store(regular, step, lanes);
    });
}

void FillBlocks(const Operand& dst, const UbRef& src, const UbRef* offsets, uint32_t repeats,
                Site site) {
    const char* name = offsets != nullptr ? "Gatherb" : "Brcb";
    Instruction fill(Pipe::kV, name, site);
    const uint32_t size = SizeOf(dst.type), blocks = repeats * kBlocks;
    if (!(offsets != nullptr ? fill.Reads(*offsets, "offset", 0, 4 * blocks)
                             : fill.Reads(src, "src", 0, size * blocks)))
        return;
    Charge(Unit::kLoad, repeats * rates::kLoad);
    Charge(Unit::kIrregular, repeats * rates::kStridedAccess * (offsets != nullptr ? 2 : 1));
    for (uint32_t block = 0; block < blocks; ++block) {
        const uint64_t to =
            (uint64_t{block / kBlocks} * dst.repeat_stride + block % kBlocks * dst.block_stride) *
            kBlockBytes;
        if (!fill.Writes(dst.ref, "dst", to, kBlockBytes)) return;
        if (offsets != nullptr) {
            uint64_t from = 0;
            if (!(ReadOffset(name, LanesOf(*offsets), block, kBlockBytes, from, site) &&
                  fill.Reads(src, "src", from, kBlockBytes)))
                return;
            lanes.Put(0, LanesOf(src).From(from), kBlockBytes);
        } else {
            if (!CheckDisjoint(name, Advance(dst.ref, to), kBlockBytes, src, size * blocks, "src",
                               site))
                return;
            lanes.Put(0, LanesOf(src).From(block * size), size);
            lanes.Repeat(size, kBlockBytes);
        }
        CopyTo(dst.ref, to, lanes, kBlockBytes);
    }
}

void NumberLanes(const Extent& extent, const Operand& dst, uint64_t first_bits, Site site) {
    Sweep sweep("CreateVecIndex", extent, BitsOf(dst.type), site);
    if (!sweep.Writes(dst, "dst")) return;
    sweep.ChargeArithmetic(rates::OpCycles(Op::kAdd, dst.type));
    // The first repeat is a ramp, and each later one adds the lane count to the one before.
    const uint32_t size = SizeOf(dst.type), count = sweep.lanes();
    uint16_t steps[kVectorBytes];
    const auto add_steps = [&] {
        Convert(dst.type, scratch.data, Type::kU16, steps, count, {});
        Compute({Op::kAdd, dst.type}, lanes.data, lanes.data, scratch.data, nullptr, count);
    };
    for (uint32_t lane = 0; lane < count; ++lane) {
        lanes.Set(lane * size, first_bits, size, kDefined);
        steps[lane] = lane;
    }
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        add_steps();
        sweep.Store(dst, sweep.Repeat(repeat), lanes);
        std::fill_n(steps, count, count);
    }
}

uint64_t Compress(const Operand& dst, const UbRef& src, const UbRef* bits, uint8_t pattern,
                  bool counted, uint32_t count, const AscendC::GatherMaskParams& params,
                  Site site) {
    constexpr const char* kName = "GatherMask";
    Instruction compress(Pipe::kV, kName, site);
    if (bits == nullptr && !CheckField(kName, "src1Pattern", pattern, 1, 7, site)) return 0;
    static constexpr uint8_t kPatterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    const uint32_t size = SizeOf(dst.type);
    const uint64_t bytes = counted ? uint64_t{count} * size : kVectorBytes;
    const uint64_t registers = params.repeatTimes * ((bytes + kVectorBytes - 1) / kVectorBytes);
    Charge(Unit::kIrregular, registers * rates::kStridedAccess);
    Charge(Unit::kArithmetic, registers * rates::kSqueeze);
    Charge(Unit::kStore, registers * rates::kStore);
    uint64_t kept = 0;
    for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        const uint64_t first_bit = repeat * params.src1RepeatStride * kBlockBytes;
        const uint64_t bit_bytes = (bytes / size + 7) / 8;
        if (bits != nullptr &&
            !(compress.Reads(*bits, "src1Pattern", first_bit, bit_bytes) &&
              RequireDefined(Tags(*bits) + first_bit, bit_bytes, "as a GatherMask pattern", site)))
            return kept;
        for (uint64_t at = 0, lane = 0; at < bytes; at += size, ++lane) {
            const uint8_t eight =
                bits != nullptr ? Data(*bits)[first_bit + lane / 8] : kPatterns[pattern];
            if ((eight >> lane % 8 & 1) == 0) continue;
            const uint64_t from =
                (repeat * params.src0RepeatStride + at / kBlockBytes * params.src0BlockStride) *
                    kBlockBytes +
                at % kBlockBytes;
            if (!(compress.Reads(src, "src0", from, size) &&
                  compress.Writes(dst.ref, "dst", kept * size, size)))
                return kept;
            CopyTo(dst.ref, kept++ * size, LanesOf(src).From(from), size);
        }
    }
    return kept;
}

void InterleaveTensors(bool undo, Type type, const UbRef& dst0, const UbRef& dst1,
                       const UbRef& src0, const UbRef* src1, int32_t count, Site site) {
    const char* name = undo ? "DeInterleave" : "Interleave";
    Instruction shuffle(Pipe::kV, name, site);
    if (!CheckField(name, "count", count, 0, INT32_MAX, site)) return;
    if (count % 2 != 0)
        return Report(Fault::kBadArgument, site, "%s's count is %d\nuse an even count", name,
                      count);
    const uint32_t size = SizeOf(type), each = src1 != nullptr ? count : count / 2;
    const uint64_t bytes = uint64_t{each} * size;
    const UbRef sources[] = {src0, src1 != nullptr ? *src1 : Advance(src0, bytes)};
    const UbRef results[] = {dst0, dst1};
    if (!(shuffle.Reads(src0, "src0", 0, uint64_t{size} * count) &&
          (src1 == nullptr || shuffle.Reads(*src1, "src1", 0, bytes)) &&
          shuffle.Writes(dst0, "dst0", 0, bytes) && shuffle.Writes(dst1, "dst1", 0, bytes)))
        return;
    for (const UbRef& result : results) {
        for (const UbRef& source : sources)
            CheckDisjoint(name, result, bytes, source, bytes, "a source", site);
    }
    const uint64_t registers = (bytes + kVectorBytes - 1) / kVectorBytes;
    Charge(Unit::kLoad, 2 * registers * rates::kLoad);
    Charge(Unit::kArithmetic, registers * rates::kShuffle);
    Charge(Unit::kStore, 2 * registers * rates::kStore);
    for (uint32_t mixed = 0; mixed < 2 * each; ++mixed) {
        const uint32_t apart = mixed % 2 * each + mixed / 2;
        const uint32_t to = undo ? apart : mixed, from = undo ? mixed : apart;
        CopyTo(results[to / each], to % each * size,
               LanesOf(sources[from / each]).From(from % each * size), size);
    }
}

void TransposeSquare(const UbRef& dst, const UbRef& src, Site site) {
    constexpr uint32_t kSide = 16, kBytes = 2 * kSide * kSide;
    Instruction transpose(Pipe::kV, "Transpose", site);
    if (!(transpose.Reads(src, "src", 0, kBytes) && transpose.Writes(dst, "dst", 0, kBytes)))
        return;
    Charge(Unit::kIrregular, 2 * rates::kStridedAccess);
    Charge(Unit::kStore, 2 * rates::kStore);
    for (uint32_t i = 0; i < kSide * kSide; ++i)
        lanes.Put(2 * i, LanesOf(src).From(2 * (i % kSide * kSide + i / kSide)), 2);
    CopyTo(dst, 0, lanes, kBytes);
}

}  // namespace ascpy::model
