#include "api/vector/rearrange.h"

#include <bitset>
#include <cinttypes>
#include <cstring>

#include "api/vector/overlap.h"
#include "api/vector/state.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "numeric/convert.h"
#include "timing/vector/banks.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

// By address, the elements that a call has moved.
using Elements = std::bitset<kUbBytes>;

bool CheckMultiple(const char* name, const char* what, uint64_t bytes, uint32_t unit, Site site) {
    if (bytes % unit == 0) return true;
    Report(Fault::kMisaligned, site,
           "%s is given the %s %" PRIu64 "\nuse multiples of %u: offsets count bytes, not elements",
           name, what, bytes, unit);
    return false;
}

// Reads byte offset number `index`, which must hold a value and be a multiple of `unit`.
bool ReadOffset(const char* name, Lanes offsets, uint32_t index, uint32_t unit, uint64_t& offset,
                Site site) {
    if (!RequireDefined(offsets.tags + 4 * index, 4, "as a byte offset", site)) return false;
    offset = LaneBits(offsets, index, 4);
    if (!CheckMultiple(name, "byte offset", offset, unit, site)) return false;
    // Elements of 8 and 16 bits are indexed by 16-bit lanes.
    if (unit > 2 || offset / unit <= UINT16_MAX) return true;
    Report(Fault::kBadArgument, site,
           "%s is given the byte offset %" PRIu64
           ", but reaches only 65536 elements of this type\nmove the rest into the base offset",
           name, offset);
    return false;
}

bool CheckUnmoved(const char* name, const Elements& in_order, uint64_t address, Site site) {
    if (!in_order[address]) return true;
    Report(Fault::kBadArgument, site,
           "%s's dst overlaps src, which this call does not allow\ngive dst a buffer of its own",
           name);
    return false;
}

bool ScatterOne(Elements& scattered, const LocalRef& dst, uint64_t offset, Lanes value,
                uint32_t size, Site site) {
    if (scattered[dst.addr + offset] && std::memcmp(Data(dst) + offset, value.data, size) != 0) {
        Report(Fault::kBadArgument, site,
               "Scatter writes different values to byte %" PRIu64
               " of dst, in no defined order\ngive each element an offset of its own",
               offset);
        return false;
    }
    scattered[dst.addr + offset] = true;
    CopyTo(dst, offset, value, size);
    return true;
}

}  // namespace

void MoveIndexed(bool scatter, const Extent& extent, const Operand& regular, const LocalRef& table,
                 const LocalRef& offsets, uint32_t base, Site site) {
    const uint32_t size = SizeOf(regular.type);
    Sweep sweep(scatter ? "Scatter" : "Gather", extent, 8 * size, site);
    // Unlike other calls, Gather leaves even a continuous mask in the mask state.
    if (!scatter && extent.form == Extent::kContinuous && !core->special.counter_mode) {
        const int count = std::min<uint64_t>(extent.count, 128);
        AscendC::SetVectorMask<uint32_t>(LowBits(count - 64), LowBits(count));
    }
    const Operand listed = {Operand::kTensor, Type::kU32, offsets, 1,
                            static_cast<int32_t>(sweep.lanes() / kBlocksARegister)};
    if (!((sweep.dense() ||
           CheckField(sweep.name, "number of repeats", sweep.repeats(), 0, UINT8_MAX, site)) &&
          CheckMultiple(sweep.name, "base offset", base, size, site) &&
          sweep.Reads(listed, scatter ? "dstOffset" : "srcOffset") &&
          (scatter ? sweep.Reads(regular, "src") : sweep.Writes(regular, "dst"))))
        return;
    Elements in_order, scattered;
    LaneBuffer lanes, scratch;
    sweep.ForEachStep([&](Step step) {
        sweep.ForEachPiece(regular, step, [&](uint32_t, uint64_t offset, uint32_t bytes) {
            for (uint32_t at = 0; at < bytes; at += size)
                in_order[regular.ref.addr + offset + at] = true;
        });
    });
    bool going = true;
    timing::MeanBeats beats;
    sweep.ForEachStep([&](Step step) {
        if (!going) return;
        const Lanes places = sweep.Load(listed, step, scratch);
        const Lanes values = scatter ? sweep.Load(regular, step, lanes) : Lanes{};
        const auto move = [&](uint32_t lane) {
            uint64_t offset = 0;
            if (!ReadOffset(sweep.name, places, lane, size, offset, site)) return false;
            offset += base;
            if (IsTimed()) beats.Add(step.repeat + lane / sweep.lanes(), offset);
            if (!((scatter ? sweep.instruction.Writes(table, "dst", offset, size)
                           : sweep.instruction.Reads(table, "src", offset, size)) &&
                  CheckUnmoved(sweep.name, in_order, table.addr + offset, site)))
                return false;
            if (scatter)
                return ScatterOne(scattered, table, offset, values.From(lane * size), size, site);
            lanes.Put(lane * size, LanesOf(table).From(offset), size);
            return true;
        };
        sweep.ForEachRun(step, [&](uint32_t first, uint32_t count) {
            for (uint32_t lane = first; going && lane < first + count; ++lane) going = move(lane);
        });
        if (going && !scatter) sweep.Store(regular, step, lanes);
    });
    sweep.Charge(rates::kSimple);
    sweep.Charge((scatter ? rates::kScatter : rates::kGather).InBeats(beats.Mean()));
}

void FillBlocks(const Operand& dst, const LocalRef& src, const LocalRef* offsets, uint32_t repeats,
                Site site) {
    const char* name = offsets != nullptr ? "Gatherb" : "Brcb";
    Instruction fill(Pipe::kV, name, site);
    const uint32_t size = SizeOf(dst.type), blocks = repeats * kBlocksARegister;
    if (!(CheckField(name, "dstBlkStride", dst.block_stride, 1, UINT16_MAX, site) &&
          (offsets != nullptr ? fill.Reads(*offsets, "offset", 0, 4 * blocks)
                              : fill.Reads(src, "src", 0, size * blocks))))
        return;
    Charge(rates::kLoad, repeats);
    if (offsets != nullptr) Charge(rates::kStridedLoad, repeats);
    Charge(rates::kStridedStore.InBeats(timing::StridedBeats(dst.block_stride, true)), repeats);
    const auto place = [&](uint32_t block) {
        return (uint64_t{block / kBlocksARegister} * dst.repeat_stride +
                block % kBlocksARegister * dst.block_stride) *
               kBlockBytes;
    };
    Elements in_order;
    LaneStore<kBlockBytes> lanes;
    for (uint32_t block = 0; block < blocks; ++block) {
        if (!fill.Writes(dst.ref, "dst", place(block), kBlockBytes)) return;
        in_order[dst.ref.addr + place(block)] = true;
    }
    for (uint32_t block = 0; block < blocks; ++block) {
        uint64_t from = block * size;
        if (offsets != nullptr &&
            !(ReadOffset(name, LanesOf(*offsets), block, kBlockBytes, from, site) &&
              fill.Reads(src, "src", from, kBlockBytes)))
            return;
        if (!CheckUnmoved(name, in_order, src.addr + from - from % kBlockBytes, site)) return;
        lanes.Put(0, LanesOf(src).From(from), offsets != nullptr ? kBlockBytes : size);
        if (offsets == nullptr) lanes.Repeat(size, kBlockBytes);
        CopyTo(dst.ref, place(block), lanes, kBlockBytes);
    }
}

void NumberLanes(const Extent& extent, const Operand& dst, uint64_t first_bits, Site site) {
    Sweep sweep("CreateVecIndex", extent, BitsOf(dst.type), site);
    if (!sweep.Writes(dst, "dst")) return;
    sweep.Charge(timing::WorkOf(Op::kAdd, dst.type, sweep.registers()).Accumulating());
    // The first repeat is a ramp, and each later one adds the lane count to the one before.
    const uint32_t size = SizeOf(dst.type), count = sweep.lanes();
    LaneBuffer lanes, scratch;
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

uint64_t Compress(const Operand& dst, const LocalRef& src, const LocalRef* bits, uint8_t pattern,
                  bool counted, uint32_t count, const AscendC::GatherMaskParams& params,
                  Site site) {
    constexpr const char* kName = "GatherMask";
    Instruction compress(Pipe::kV, kName, site);
    if (bits == nullptr && !CheckField(kName, "src1Pattern", pattern, 1, 7, site)) return 0;
    static constexpr uint8_t kPatterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    const uint32_t size = SizeOf(dst.type);
    // The library passes a numbered pattern through the mask state.
    if (bits == nullptr && pattern != 7 && size != 1) {
        const uint64_t word = kPatterns[pattern] * 0x0101010101010101ULL;
        AscendC::SetVectorMask<uint32_t>(size == 2 ? word : 0, word);
    }
    const uint64_t bytes = counted ? uint64_t{count} * size : kVectorBytes;
    const uint64_t registers = params.repeatTimes * ((bytes + kVectorBytes - 1) / kVectorBytes);
    Charge(rates::kStridedLoad.InBeats(timing::StridedBeats(params.src0BlockStride, false)),
           registers);
    Charge(rates::kSqueeze, registers);
    Charge(rates::kStore, registers);
    uint64_t kept = 0;
    Elements in_order;
    for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        // A pattern of zeros can keep this going for minutes.
        AbandonIfInterrupted();
        const uint64_t first_bit = repeat * params.src1RepeatStride * kBlockBytes;
        const uint64_t bit_bytes = (bytes / size + 7) / 8;
        if (bits != nullptr && !(compress.Reads(*bits, "src1Pattern", first_bit, bit_bytes) &&
                                 RequireDefinedBits(Tags(*bits) + first_bit, bytes / size,
                                                    "as a GatherMask pattern", site)))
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
            if (!CheckUnmoved(kName, in_order, src.addr + from, site)) return kept;
            // Packing in place is safe while the writes trail the reads.
            if (dst.ref.addr + kept * size != src.addr + from)
                in_order[dst.ref.addr + kept * size] = true;
            CopyTo(dst.ref, kept++ * size, LanesOf(src).From(from), size);
        }
    }
    if (bits != nullptr || pattern != 7 || counted) SetAddressRegister(kept * size);
    return kept;
}

void InterleaveTensors(bool undo, Type type, const LocalRef& dst0, const LocalRef& dst1,
                       const LocalRef& src0, const LocalRef* src1, int32_t count, Site site) {
    const char* name = undo ? "DeInterleave" : "Interleave";
    Instruction shuffle(Pipe::kV, name, site);
    if (!CheckField(name, "count", count, 0, INT32_MAX, site)) return;
    if (count % 2 != 0)
        return Report(Fault::kBadArgument, site, "%s's count is %d\nuse an even count", name,
                      count);
    const uint32_t size = SizeOf(type), each = src1 != nullptr ? count : count / 2;
    const uint64_t bytes = uint64_t{each} * size;
    const LocalRef sources[] = {src0, src1 != nullptr ? *src1 : Advance(src0, bytes)};
    const LocalRef results[] = {dst0, dst1};
    if (!(shuffle.Reads(src0, "src0", 0, uint64_t{size} * count) &&
          (src1 == nullptr || shuffle.Reads(*src1, "src1", 0, bytes)) &&
          shuffle.Writes(dst0, "dst0", 0, bytes) && shuffle.Writes(dst1, "dst1", 0, bytes)))
        return;
    for (const LocalRef& result : results) {
        for (const LocalRef& source : sources)
            CheckApart(name, {"dst", result, bytes}, {"a source", source, bytes}, site);
    }
    const uint64_t registers = (bytes + kVectorBytes - 1) / kVectorBytes;
    Charge(rates::kLoad, registers, 2);
    Charge(rates::kShuffle, registers);
    Charge(rates::kStore, registers, 2);
    for (uint32_t mixed = 0; mixed < 2 * each; ++mixed) {
        const uint32_t apart = mixed % 2 * each + mixed / 2;
        const uint32_t to = undo ? apart : mixed, from = undo ? mixed : apart;
        CopyTo(results[to / each], to % each * size,
               LanesOf(sources[from / each]).From(from % each * size), size);
    }
}

}  // namespace ascpy::model
