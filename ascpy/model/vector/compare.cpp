#include "vector/compare.h"

#include <cstring>

#include "core/fault.h"
#include "core/registers.h"
#include "vector/rates.h"
#include "vector/sweep.h"

namespace ascpy::model {
namespace {

using AscendC::SELMODE;

// The register's first half holds a bit for each lane of a repeat, and its second their tags.
constexpr uint32_t kCompareMaskBytes = 16;
uint8_t* CompareMask() { return reinterpret_cast<uint8_t*>(special.compare_mask); }
Tag* CompareMaskTags() { return CompareMask() + kCompareMaskBytes; }

// 64-bit elements are compared and selected two registers at a time.
uint32_t RepeatBits(Type type) { return std::min(BitsOf(type), 32u); }

LaneBuffer inputs[2], result;

}  // namespace

void RunCompare(const char* name, CMPMODE mode, const Extent& extent, const UbRef* dst,
                const Operand& a, const Operand& b, Site site) {
    Sweep sweep(name, extent, RepeatBits(a.type), site);
    const uint32_t bytes = sweep.lanes() / 8, size = SizeOf(a.type);
    if (!(sweep.Reads(a, "src0") && sweep.Reads(b, "src1"))) return;
    if (dst != nullptr && !sweep.instruction.Writes(*dst, "dst", 0, sweep.repeats() * bytes))
        return;
    sweep.ChargeArithmetic(rates::kSimple);
    Charge(Unit::kStore, sweep.repeats() * rates::kStore);
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const Step step = sweep.Repeat(repeat);
        const Lanes first = sweep.Load(a, step, inputs[0]), second = sweep.Load(b, step, inputs[1]);
        uint8_t truth[kVectorBytes];
        CompareLanes(mode, a.type, truth, first.data, second.data, step.lanes);
        result.Clear(0, bytes);
        sweep.ForEachRun(step, [&](uint32_t start, uint32_t count) {
            for (uint32_t lane = start; lane < start + count; ++lane) {
                result.data[lane / 8] |= truth[lane] << lane % 8;
                result.tags[lane / 8] = std::max({result.tags[lane / 8], LaneTag(first, lane, size),
                                                  LaneTag(second, lane, size)});
            }
        });
        std::memcpy(dst != nullptr ? Data(*dst) + repeat * bytes : CompareMask(), result.data,
                    bytes);
        std::memcpy(dst != nullptr ? Tags(*dst) + repeat * bytes : CompareMaskTags(), result.tags,
                    bytes);
    }
}

void RunSelect(SELMODE mode, const Extent& extent, const Operand& dst, const UbRef* choices,
               const Operand& given_a, const Operand& given_b, Site site) {
    Operand a = given_a, b = given_b;
    if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        if (a.kind == Operand::kScalar || b.kind == Operand::kScalar) {
            return Report(Fault::kBadArgument, site,
                          "Select has a scalar source, but a mode for two tensors\nuse "
                          "SELMODE::VSEL_TENSOR_SCALAR_MODE");
        }
        a.kind = b.kind = Operand::kTensor;
    }
    Sweep sweep("Select", extent, RepeatBits(dst.type), site);
    if (sweep.repeats() == 0) return;
    // In this mode every repeat reads the same bits.
    const uint32_t advance = mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : sweep.lanes() / 8;
    const uint64_t bits = advance != 0 ? sweep.span() : sweep.Repeat(0).lanes;
    if (choices != nullptr && !sweep.instruction.Reads(*choices, "selMask", 0, (bits + 7) / 8))
        return;
    if (!(sweep.Reads(a, "src0") && sweep.Reads(b, "src1") && sweep.Writes(dst, "dst"))) return;
    CheckOverlap(sweep, dst, a, "src0");
    CheckOverlap(sweep, dst, b, "src1");
    sweep.ChargeArithmetic(rates::kSimple + rates::kShuffle);
    const Lanes all_bits =
        choices != nullptr ? LanesOf(*choices) : Lanes{CompareMask(), CompareMaskTags()};
    const uint32_t size = SizeOf(dst.type);
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const Step step = sweep.Repeat(repeat);
        const Lanes sides[] = {sweep.Load(b, step, inputs[1]), sweep.Load(a, step, inputs[0])};
        const Lanes chooser = all_bits.From(repeat * advance);
        sweep.ForEachRun(step, [&](uint32_t first, uint32_t count) {
            for (uint32_t lane = first; lane < first + count; ++lane) {
                const Lanes chosen = sides[chooser.data[lane / 8] >> lane % 8 & 1];
                result.Set(lane * size, LaneBits(chosen, lane, size), size,
                           std::max(LaneTag(chosen, lane, size), chooser.tags[lane / 8]));
            }
        });
        sweep.Store(dst, step, result);
    }
}

void MoveCompareMask(bool to_tensor, const UbRef& tensor, Site site) {
    Instruction move(Pipe::kV, to_tensor ? "GetCmpMask" : "SetCmpMask", site);
    if (!(to_tensor ? move.Writes(tensor, "dst", 0, kCompareMaskBytes)
                    : move.Reads(tensor, "src", 0, kCompareMaskBytes)))
        return;
    Charge(Unit::kLoad, rates::kLoad);
    Charge(Unit::kStore, rates::kStore);
    const auto copy = [&](uint8_t* in_tensor, uint8_t* in_register) {
        std::memcpy(to_tensor ? in_tensor : in_register, to_tensor ? in_register : in_tensor,
                    kCompareMaskBytes);
    };
    copy(Data(tensor), CompareMask());
    copy(Tags(tensor), CompareMaskTags());
}

}  // namespace ascpy::model
