#include "api/vector/quantise.h"

#include <cstring>

#include "api/vector/elementwise.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "numeric/convert.h"
#include "numeric/float16.h"
#include "timing/vector/banks.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

constexpr uint32_t kEntries = AscendC::VDEQ_TENSOR_SIZE;
constexpr int kOffsetShift = 37;
constexpr int kSignShift = 46;
// A scale keeps ten bits of its fraction.
constexpr uint32_t kScaleBits = 0xFFFFE000;

uint64_t ScaleEntry(float scale, int16_t offset, bool is_signed, Site site) {
    if (offset < 0 || offset > UINT8_MAX) {
        Report(Fault::kBadArgument, site,
               "SetDeqScale is given the offset %d, of which the 950's library reads nine bits "
               "without their sign\nuse 0 to 255",
               offset);
    }
    return uint64_t{is_signed} << kSignShift | uint64_t(offset & 0x1FF) << kOffsetShift |
           BitCast<uint32_t>(scale);
}

template <typename To, typename From>
To Saturated(From value) {
    constexpr Type to = kTypeOf<To>, from = kTypeOf<From>;
    To result;
    Convert(to, &result, from, &value, 1, RoundingFor(to, from, RoundMode::CAST_RINT, true));
    return result;
}

// The product is clamped to nine bits before the offset is added.
uint8_t Quantise(int16_t value, uint64_t entry) {
    const float scale = BitCast<float>(static_cast<uint32_t>(entry) & kScaleBits);
    const int16_t sum = std::clamp<int>(Saturated<int16_t>(value * scale), -256, 255) +
                        (entry >> kOffsetShift & 0x1FF);
    return entry >> kSignShift != 0 ? Saturated<int8_t>(sum) : Saturated<uint8_t>(sum);
}

bool ReadEntries(Sweep& sweep, bool by_table, uint64_t* entries) {
    if (by_table ? core->special.deq_table.buffer == 0 : !core->special.has_deq_bits) {
        Report(Fault::kBadArgument, sweep.site,
               "%s has isVecDeq %s, but the last scale for 16-bit sources was not set by "
               "SetDeqScale(%s)\ncall that form of `SetDeqScale` first, or change `isVecDeq`",
               sweep.name, by_table ? "true" : "false",
               by_table ? "vdeq, vdeqInfo" : "scale, offset, signMode");
        return false;
    }
    std::fill_n(entries, kEntries, core->special.deq_bits);
    if (!by_table) return true;
    const LocalRef& table = core->special.deq_table;
    if (!(sweep.instruction.Reads(table, "vdeq", 0, 8 * kEntries) &&
          RequireDefined(Tags(table), 8 * kEntries, "as a scale", sweep.site)))
        return false;
    std::memcpy(entries, Data(table), 8 * kEntries);
    return true;
}

// A table may mix the two on purpose, so this is only for one sign throughout.
void CheckSign(const Sweep& sweep, Type dst, const uint64_t* entries) {
    const bool is_signed = dst == Type::kS8;
    const auto suits = [&](uint64_t entry) { return (entry >> kSignShift != 0) == is_signed; };
    if (std::any_of(entries, entries + kEntries, suits)) return;
    Report(Fault::kBadArgument, sweep.site,
           "%s writes %s, but its scale saturates results as %s\n"
           "give `SetDeqScale` the `signMode` of dst",
           sweep.name, NameOf(dst), NameOf(is_signed ? Type::kU8 : Type::kS8));
}

// Visits (lane, byte of dst) for each active lane. A block of src gives half a block of dst.
template <typename Visit>
void ForEachResult(const Sweep& sweep, const Operand& dst, bool upper_half, uint32_t repeat,
                   Visit visit) {
    sweep.ForEachRun(sweep.Repeat(repeat), [&](uint32_t first, uint32_t count) {
        for (uint32_t lane = first; lane < first + count; ++lane) {
            const uint64_t block = repeat * dst.repeat_stride + lane / kEntries * dst.block_stride;
            visit(lane, block * kBlockBytes + upper_half * kEntries + lane % kEntries);
        }
    });
}

bool DeclareResults(Sweep& sweep, const Operand& dst, bool upper_half) {
    if (sweep.dense()) {
        sweep.Charge(rates::kStore);
        return sweep.instruction.Writes(dst.ref, "dst", 0, sweep.repeats() * kVectorBytes);
    }
    sweep.Charge(rates::kStridedStore.InBeats(timing::StridedBeats(dst.block_stride, true)));
    bool allowed = true;
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        ForEachResult(sweep, dst, upper_half, repeat, [&](uint32_t, uint64_t offset) {
            allowed = allowed && sweep.instruction.Writes(dst.ref, "dst", offset, 1);
        });
    }
    return allowed;
}

}  // namespace

void SetDeqTable(const LocalRef& table, const AscendC::VdeqInfo& info, Site site) {
    const AscendC::LocalTensor<uint64_t> entries(table);
    for (uint32_t i = 0; i < kEntries; ++i) {
        entries.SetValue(
            i, ScaleEntry(info.vdeqScale[i], info.vdeqOffset[i], info.vdeqSignMode[i], site), site);
    }
    core->special.has_deq_bits = false;
    core->special.deq_table = table;
}

void RunCastDeq(const char* name, bool by_table, bool upper_half, const Extent& extent,
                const Operand& dst, const Operand& src, Site site) {
    KeepBitMask(extent);
    if (src.type == Type::kS32) {
        Formula formula = CastAfter<half, int32_t>(Op::kDequantize);
        formula.asks_saturation = false;
        return RunElementwise(name, formula, extent, dst, src, {}, site);
    }
    Sweep sweep(name, extent, BitsOf(src.type), site);
    uint64_t entries[kEntries];
    if (!(ReadEntries(sweep, by_table, entries) && sweep.Reads(src, "src") &&
          DeclareResults(sweep, dst, upper_half)))
        return;
    CheckSign(sweep, dst.type, entries);
    Operand whole_blocks = dst;
    whole_blocks.type = src.type;
    CheckOverlap(sweep, whole_blocks, src, "src");
    // Assumed: the order of the library's instructions.
    sweep.Charge(rates::kOtherCast.Assumed(), 6);
    sweep.Charge(rates::kSimple.Assumed(), 5);
    sweep.Charge(rates::kInteger.Assumed());
    sweep.Charge(rates::kShuffle.Assumed(), 3);
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        LaneBuffer unquantised;
        LaneStore<kVectorBytes> values;
        values.Put(0, sweep.Load(src, sweep.Repeat(repeat), unquantised), kVectorBytes);
        if (sweep.dense()) {
            std::memset(Data(dst.ref) + repeat * kVectorBytes, 0, kVectorBytes);
            std::memset(Tags(dst.ref) + repeat * kVectorBytes, kDefined, kVectorBytes);
        }
        ForEachResult(sweep, dst, upper_half, repeat, [&](uint32_t lane, uint64_t offset) {
            Data(dst.ref)[offset] = Quantise(LaneBits(values, lane, 2), entries[lane % kEntries]);
            Tags(dst.ref)[offset] = LaneTag(values, lane, 2);
        });
    }
}

}  // namespace ascpy::model

void AscendC::SetDeqScale(float scale, int16_t offset, bool signMode, ascpy::model::Site site) {
    using namespace ascpy::model;
    core->special.deq_bits = ScaleEntry(scale, offset, signMode, site);
    core->special.has_deq_bits = true;
    core->special.deq_table = {};
}
