#include "api/vector/sweep.h"

#include <cinttypes>
#include <cstring>

#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/banks.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

constexpr int64_t kMaxCountedRepeats = 65535;  // the library counts them in a uint16_t

}  // namespace

Sweep::Sweep(const char* name, const Extent& extent, uint32_t widest_bits, Site site)
    : name(name),
      site(site),
      instruction(Pipe::kV, name, site),
      dense_(extent.form == Extent::kCount),
      lanes_(8 * kVectorBytes / std::max(widest_bits, 8u)) {
    if (dense_) {
        TakeCount(extent.count);
    } else if (!core->special.counter_mode) {
        TakeMask(extent);
    } else if (extent.form == Extent::kContinuous) {
        TakeCount(extent.count);
    } else if (extent.form == Extent::kBits) {
        TakeCount(extent.bits[0]);
    } else {
        TakeCountOfState();
    }
    if (dense_) Charge(rates::kMakeMask);
}

void Sweep::TakeCount(int64_t count) {
    if (!CheckField(name, dense_ ? "count" : "mask, a count after SetMaskCount,", count, 0,
                    kMaxCountedRepeats * lanes_, site) ||
        count == 0)
        return;
    repeats_ = (count + lanes_ - 1) / lanes_;
    last_lanes_ = count - (repeats_ - 1) * lanes_;
}

void Sweep::TakeCountOfState() {
    if (core->special.mask_lanes <= 1) return TakeCount(MaskState(name, site)[0]);
    Report(Fault::kBadArgument, site,
           "%s is in counter mode, and would take the bits of a mask of %d lanes for its count\n"
           "give `SetVectorMask` the MaskMode COUNTER, or call `SetMaskNorm` first",
           name, core->special.mask_lanes);
}

void Sweep::TakeMask(const Extent& extent) {
    if (!CheckField(name, "repeatTime", extent.repeats, 0, kMaxCountedRepeats, site)) return;
    if (extent.form == Extent::kContinuous) {
        if (!CheckField(name, "mask", extent.count, 0, UINT32_MAX, site)) return;
        last_lanes_ = std::min<int64_t>(extent.count, lanes_);
        if (extent.count > lanes_) clamped_mask_ = extent.count;
        runs_[run_count_++] = {0, static_cast<uint8_t>(last_lanes_)};
    } else if (extent.form == Extent::kMaskState) {
        TakeBits(MaskState(name, site));
    } else {
        KeepBitMask(extent);
        if (lanes_ < 128 && (extent.bits[1] != 0 || extent.bits[0] >> (lanes_ - 1) > 1)) {
            Report(Fault::kBadArgument, site,
                   "%s's mask {%#" PRIx64 ", %#" PRIx64
                   "} selects lanes past the %u of a repeat\nset only the low %u bits of mask[0], "
                   "and make mask[1] zero",
                   name, extent.bits[0], extent.bits[1], lanes_, lanes_);
        }
        TakeBits(extent.bits);
    }
    (last_lanes_ != 0 ? repeats_ : idle_repeats_) = extent.repeats;
}

void Sweep::TakeBits(const uint64_t* bits) {
    for (uint32_t lane = 0; lane < std::min(lanes_, 128u); ++lane) {
        if ((bits[lane / 64] >> lane % 64 & 1) == 0) continue;
        if (run_count_ == 0 || last_lanes_ != lane)
            runs_[run_count_++] = {static_cast<uint8_t>(lane), 0};
        ++runs_[run_count_ - 1].count;
        last_lanes_ = lane + 1;
    }
}

uint64_t Sweep::span() const {
    return repeats_ == 0 ? 0 : uint64_t{repeats_ - 1} * lanes_ + last_lanes_;
}

void Sweep::FollowClampedMask(const Operand& operand) {
    if (repeats_ == 0) return;
    core->clamped_masks.erase(operand.ref.addr);
    if (clamped_mask_ == 0) return;
    const uint64_t done = uint64_t{repeats_} * operand.repeat_stride * kBlockBytes;
    if (done == 0) return;
    if (done < operand.ref.bytes) {
        core->clamped_masks.emplace(operand.ref.addr + done,
                                    ClampedMask{clamped_mask_, lanes_, site});
    }
    clamped_mask_ = 0;
}

void Sweep::ChargeAccess(const Operand& operand, bool writes) const {
    const uint32_t bits = BitsOf(operand.type),
                   each = (lanes_ * bits / 8 + kVectorBytes - 1) / kVectorBytes;
    if (dense_) return Charge(writes ? rates::kStore : rates::kLoad, each);
    uint32_t active = 0;
    ForEachRun(Repeat(0), [&](uint32_t first, uint32_t count) {
        const uint32_t last = ((first + count) * bits - 1) / 8 / kBlockBytes;
        active |= (2u << last) - (1u << first * bits / 8 / kBlockBytes);
    });
    const uint32_t beats = timing::StridedBeats(operand.block_stride, writes, active);
    Charge((writes ? rates::kStridedStore : rates::kStridedLoad).InBeats(beats), each);
}

bool Sweep::Declare(const Operand& operand, const char* role, bool writes) {
    const auto declare = writes ? &Instruction::Writes : &Instruction::Reads;
    if (operand.kind == Operand::kFirstElement) {
        return repeats_ == 0 ||
               instruction.Reads(operand.ref, role, 0, SizeOf(operand.type), SizeOf(operand.type));
    }
    if (operand.kind != Operand::kTensor) return true;
    FollowClampedMask(operand);
    if (IsTimed() && repeats_ != 0) ChargeAccess(operand, writes);
    if (dense_) {
        return (instruction.*declare)(operand.ref, role, 0, (span() * BitsOf(operand.type) + 7) / 8,
                                      kBlockBytes);
    }
    bool allowed = CheckField(name, "block stride", operand.block_stride, 0, UINT16_MAX, site) &&
                   CheckField(name, "repeat stride", operand.repeat_stride, 0, UINT16_MAX, site);
    ForEachStep([&](Step step) {
        ForEachPiece(operand, step, [&](uint32_t, uint64_t offset, uint32_t bytes) {
            allowed =
                allowed && (instruction.*declare)(operand.ref, role, offset, bytes, kBlockBytes);
        });
    });
    return allowed;
}

bool Sweep::Reads(const Operand& operand, const char* role) {
    return Declare(operand, role, false);
}

bool Sweep::Writes(const Operand& operand, const char* role) {
    if (operand.block_stride == 0 && repeats_ != 0) {
        const uint32_t block_lanes = 8 * kBlockBytes / BitsOf(operand.type);
        const uint32_t first = run_count_ == 0 ? 0 : runs_[0].first;
        const uint32_t last = (run_count_ == 0 ? Repeat(0).lanes : last_lanes_) - 1;
        if (first / block_lanes != last / block_lanes) {
            Report(Fault::kBadArgument, site,
                   "%s writes several blocks of %s to one address, in no defined order\ngive it a "
                   "block stride of at least 1",
                   name, role);
        }
    }
    return Declare(operand, role, true);
}

void Sweep::Charge(const timing::Work& work, uint32_t each) const {
    if (!IsTimed()) return;
    const uint32_t together = registers();
    model::Charge(work, (repeats_ + together - 1) / together,
                  work.routine ? each : each * together);
}

void Sweep::Charge(const Formula& formula) const {
    if (!IsTimed()) return;
    if (formula.src != formula.type)
        Charge(timing::CastWork(formula.type, formula.src), ReadsSecond(formula.op) ? 2 : 1);
    if (formula.op != Op::kCopy)
        Charge(timing::WorkOf(formula.op, formula.type, registers(), formula.precision));
    if (formula.dst != formula.type) Charge(timing::CastWork(formula.dst, formula.type));
}

void Sweep::MarkActive(Step repeat, uint8_t* active) const {
    std::memset(active, 0, lanes_);
    ForEachRun(repeat,
               [&](uint32_t first, uint32_t count) { std::memset(active + first, 1, count); });
}

Lanes Sweep::Load(const Operand& operand, Step step, LaneBuffer& scratch) const {
    const Lanes tensor = LanesOf(operand.ref);
    const uint32_t size = SizeOf(operand.type);
    if (operand.kind == Operand::kAbsent) return {};
    if (operand.kind != Operand::kTensor) {
        if (step.repeat != 0) return scratch;
        if (operand.kind == Operand::kScalar) {
            scratch.Set(0, operand.bits, size, kDefined);
        } else {
            scratch.Put(0, tensor, size);
        }
        scratch.Repeat(size, std::max(step.lanes, lanes_) * size);
        return scratch;
    }
    if (dense_ && step.lanes >= lanes_)
        return tensor.From(step.repeat * lanes_ * BitsOf(operand.type) / 8);
    scratch.Clear(0, lanes_ * size);
    ForEachPiece(operand, step, [&](uint32_t at, uint64_t offset, uint32_t bytes) {
        scratch.Put(at, tensor.From(offset), bytes);
    });
    return scratch;
}

void Sweep::Store(const Operand& operand, Step step, Lanes lanes) const {
    ForEachPiece(operand, step, [&](uint32_t at, uint64_t offset, uint32_t bytes) {
        CopyTo(operand.ref, offset, lanes.From(at), bytes);
    });
}

int64_t CountOf(const Extent& extent) {
    if (extent.form == Extent::kContinuous) return extent.count;
    return static_cast<uint32_t>(extent.form == Extent::kBits ? extent.bits[0]
                                                              : core->special.mask[0]);
}

void KeepBitMask(const Extent& extent) {
    if (extent.form == Extent::kBits) SetMaskState(extent.bits[0], extent.bits[1]);
}

}  // namespace ascpy::model
