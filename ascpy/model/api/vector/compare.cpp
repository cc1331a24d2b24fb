#include "api/vector/compare.h"

#include <cstring>

#include "api/queues.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

using AscendC::HardEvent;
using AscendC::SELMODE;

uint8_t* CompareMask() { return reinterpret_cast<uint8_t*>(core->special.compare_mask); }
Tag* CompareMaskTags() { return reinterpret_cast<Tag*>(core->special.compare_mask_tags); }

// 64-bit elements are compared and selected two registers at a time.
uint32_t RepeatBits(Type type) { return std::min(BitsOf(type), 32u); }

void CompareRepeats(const char* name, CMPMODE mode, const Extent& extent, const LocalRef* dst,
                    const Operand& a, const Operand& b, Site site) {
    Sweep sweep(name, extent, RepeatBits(a.type), site);
    const uint32_t bytes = sweep.lanes() / 8, size = SizeOf(a.type);
    if (!(sweep.Reads(a, "src0") && sweep.Reads(b, "src1"))) return;
    const uint32_t written = dst != nullptr ? sweep.issued_repeats() * bytes : kCompareMaskBytes;
    if (dst != nullptr && !sweep.instruction.Writes(*dst, "dst", 0, written)) return;
    uint8_t* const bits = dst != nullptr ? Data(*dst) : CompareMask();
    Tag* const tags = dst != nullptr ? Tags(*dst) : CompareMaskTags();
    if (dst == nullptr || sweep.repeats() == 0) {
        std::memset(bits, 0, written);
        std::memset(tags, kDefined, written);
    }
    sweep.Charge(timing::CompareWork(mode, a.type, size == 8 ? 2 : 1));
    sweep.Charge(rates::kStore);
    LaneBuffer inputs[2], result;
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const Step step = sweep.Repeat(repeat);
        const Lanes first = sweep.Load(a, step, inputs[0]), second = sweep.Load(b, step, inputs[1]);
        uint8_t truth[kVectorBytes];
        CompareLanes(mode, a.type, truth, first.data, second.data, step.lanes);
        result.Clear(0, bytes);
        uint8_t undefined[kVectorBytes / 8] = {};
        sweep.ForEachRun(step, [&](uint32_t start, uint32_t count) {
            for (uint32_t lane = start; lane < start + count; ++lane) {
                const uint32_t byte = lane / 8;
                const Tag tag = std::max(LaneTag(first, lane, size), LaneTag(second, lane, size));
                result.data[byte] |= truth[lane] << lane % 8;
                undefined[byte] |= (tag != kDefined) << lane % 8;
                result.tags[byte] = std::max(result.tags[byte], tag);
            }
        });
        for (uint32_t byte = 0; byte < bytes; ++byte)
            result.tags[byte] = TagOfBits(undefined[byte], result.tags[byte]);
        std::memcpy(bits + repeat * bytes, result.data, bytes);
        std::memcpy(tags + repeat * bytes, result.tags, bytes);
    }
}

// In counter mode, the library's Select of 32-bit elements does an odd last repeat whole.
Extent WithWholeTail(const Extent& extent) {
    constexpr int64_t kLanes = kVectorBytes / 4;
    const int64_t repeats = (CountOf(extent) + kLanes - 1) / kLanes;
    return repeats > 1 && repeats % 2 != 0 ? Extent{Extent::kContinuous, repeats * kLanes} : extent;
}

void SelectRepeats(SELMODE mode, const Extent& extent, const Operand& dst, const LocalRef* choices,
                   const Operand& a, const Operand& b, Site site) {
    Sweep sweep("Select", extent, RepeatBits(dst.type), site);
    if (sweep.repeats() == 0) return;
    // In this mode every repeat reads the same bits.
    const uint32_t advance = mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : sweep.lanes() / 8;
    // Those bits cover one register, though 64-bit elements go two registers at a time.
    const uint32_t period = advance != 0 ? sweep.lanes() : kVectorBytes / SizeOf(dst.type);
    const uint64_t bits = advance != 0 ? sweep.span() : std::min(sweep.Repeat(0).lanes, period);
    if (choices != nullptr && !sweep.instruction.Reads(*choices, "selMask", 0, (bits + 7) / 8))
        return;
    if (!(sweep.Reads(a, "src0") && sweep.Reads(b, "src1") && sweep.Writes(dst, "dst"))) return;
    CheckOverlap(sweep, dst, a, "src0");
    CheckOverlap(sweep, dst, b, "src1");
    if (advance != 0) {
        sweep.Charge(rates::kLoad);
        sweep.Charge(rates::kShuffle);
    }
    sweep.Charge(timing::SelectWork(dst.type, SizeOf(dst.type) == 8 ? 2 : 1));
    LaneBuffer inputs[2], result;
    const Lanes all_bits =
        choices != nullptr ? LanesOf(*choices) : Lanes{CompareMask(), CompareMaskTags()};
    const uint32_t size = SizeOf(dst.type);
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const Step step = sweep.Repeat(repeat);
        const Lanes sides[] = {sweep.Load(b, step, inputs[1]), sweep.Load(a, step, inputs[0])};
        const Lanes chooser = all_bits.From(repeat * advance);
        sweep.ForEachRun(step, [&](uint32_t first, uint32_t count) {
            for (uint32_t lane = first; lane < first + count; ++lane) {
                const uint32_t bit = lane & (period - 1);
                const Lanes chosen = sides[chooser.data[bit / 8] >> bit % 8 & 1];
                result.Set(lane * size, LaneBits(chosen, lane, size), size,
                           std::max(LaneTag(chosen, lane, size), BitTag(chooser.tags, bit)));
            }
        });
        sweep.Store(dst, step, result);
    }
}

void CopyCompareMask(bool to_tensor, const LocalRef& tensor, Site site) {
    Instruction move(Pipe::kV, to_tensor ? "GetCmpMask" : "SetCmpMask", site);
    if (!(to_tensor ? move.Writes(tensor, "dst", 0, kCompareMaskBytes)
                    : move.Reads(tensor, "src", 0, kCompareMaskBytes)))
        return;
    ChargeCopy(1);
    const auto copy = [&](uint8_t* in_tensor, uint8_t* in_register) {
        std::memcpy(to_tensor ? in_tensor : in_register, to_tensor ? in_register : in_tensor,
                    kCompareMaskBytes);
    };
    copy(Data(tensor), CompareMask());
    copy(Tags(tensor), CompareMaskTags());
}

}  // namespace

Extent CompareExtent(ConstMask mask, uint8_t repeats, bool is_set_mask) {
    const bool has_bits = mask.Repeated(repeats).form == Extent::kBits;
    return mask.Repeated(repeats, is_set_mask || !has_bits || core->special.counter_mode);
}

void RunCompare(const char* name, CMPMODE mode, const Extent& extent, const LocalRef* dst,
                const Operand& a, const Operand& b, Site site) {
    const bool has_scalar = a.kind != Operand::kTensor || b.kind != Operand::kTensor;
    if (has_scalar && a.type == Type::kF64 && mode != CMPMODE::EQ) {
        Report(Fault::kBadArgument, site,
               "%s tests a double for equality whatever the mode\nuse `Compare` on two tensors",
               name);
    }
    if (dst != nullptr) return CompareRepeats(name, mode, extent, dst, a, b, site);
    const int64_t lanes = kVectorBytes / SizeOf(a.type);
    const Extent first_repeat = {Extent::kContinuous, std::min(CountOf(extent), lanes)};
    SignalThroughPipe(name, HardEvent::S_V, site);
    CompareRepeats(name, mode, core->special.counter_mode ? first_repeat : extent, dst, a, b, site);
    SignalThroughPipe(name, HardEvent::V_S, site);
}

void RunSelect(SELMODE mode, const Extent& extent, const Operand& dst, const LocalRef* choices,
               const Operand& given_a, const Operand& given_b, Site site) {
    Operand a = given_a, b = given_b;
    if (a.kind == Operand::kScalar || b.kind == Operand::kScalar) {
        mode = SELMODE::VSEL_TENSOR_SCALAR_MODE;
    } else if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        a.kind = b.kind = Operand::kTensor;
    } else if (b.kind == Operand::kAbsent) {
        RequireDefined(CompareMaskTags(), SizeOf(dst.type), "as a scalar", site);
        b = {Operand::kScalar, dst.type, {}, 0, 0, core->special.compare_mask[0]};
    }
    LocalRef addressed;
    if (choices == nullptr && mode == SELMODE::VSEL_CMPMASK_SPR) {
        SignalThroughPipe("Select", HardEvent::S_V, site);
    } else if (choices == nullptr) {
        if (!RequireDefined(CompareMaskTags(), sizeof(uint32_t), "as the address of bits", site))
            return;
        // The vendor's way is to duplicate a 32-bit address through the register.
        const uint64_t word = core->special.compare_mask[0];
        addressed = LocalRefAt(Memory::kUb, word >> 32 == (word & UINT32_MAX) ? word >> 32 : word);
        if (addressed.buffer == 0) {
            return Report(Fault::kBadArgument, site,
                          "Select looks for its bits at the address in the compare-mask register, "
                          "which holds none\nput their `GetPhyAddr` there with `SetCmpMask`");
        }
        choices = &addressed;
    }
    KeepBitMask(extent);
    const bool has_own_mask = extent.form == Extent::kContinuous || extent.form == Extent::kBits;
    const bool overshoots = has_own_mask && core->special.counter_mode && BitsOf(dst.type) == 32 &&
                            mode != SELMODE::VSEL_CMPMASK_SPR;
    SelectRepeats(mode, overshoots ? WithWholeTail(extent) : extent, dst, choices, a, b, site);
}

void MoveCompareMask(bool to_tensor, const LocalRef& tensor, Site site) {
    Barrier(PIPE_ALL, site);
    CopyCompareMask(to_tensor, tensor, site);
    Barrier(PIPE_ALL, site);
}

}  // namespace ascpy::model
