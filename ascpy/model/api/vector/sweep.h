// One tensor-level instruction's passage over its repeats and their active lanes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "api/vector/operands.h"
#include "machine/instruction.h"
#include "numeric/formula.h"

namespace ascpy::model {

// The lanes worked on at once: one repeat, or several of a count form's.
struct Step {
    uint32_t repeat;
    uint32_t lanes;
};

class Sweep {
public:
    // A repeat is one register of the widest operand. Invalid masks and counts are reported, and
    // leave nothing to do. Like the hardware, a bit mask replaces the mask state.
    Sweep(const char* name, const Extent& extent, uint32_t widest_bits, Site site);

    const char* const name;
    const Site site;
    Instruction instruction;

    bool dense() const { return dense_; }
    uint32_t lanes() const { return lanes_; }
    uint32_t repeats() const { return repeats_; }
    // Those, or the ones that run with no active lane, for a call that writes even so.
    uint32_t issued_repeats() const { return std::max(repeats_, idle_repeats_); }
    // How many lanes there are up to the last repeat's last active one.
    uint64_t span() const;

    // Declare and charge the active bytes of an operand. False means that the call must stop.
    bool Reads(const Operand& operand, const char* role);
    bool Writes(const Operand& operand, const char* role);
    // In each repeat. Counted 64-bit elements go two repeats at a time, for which a routine runs
    // once.
    void Charge(const timing::Work& work, uint32_t each = 1) const;
    void Charge(const Formula& formula) const;
    // How many registers hold the elements that a routine works on.
    uint32_t registers() const { return dense_ && lanes_ == kVectorBytes / 8 ? 2 : 1; }

    template <typename Visit>
    void ForEachStep(Visit visit) const {
        const uint32_t together = dense_ ? kMaxLanes / lanes_ : 1;
        for (uint32_t repeat = 0; repeat < repeats_; repeat += together) {
            visit(Step{repeat, static_cast<uint32_t>(std::min<uint64_t>(
                                   together * lanes_, span() - uint64_t{repeat} * lanes_))});
        }
    }

    // Visits (first lane, lane count) for each run of active lanes.
    template <typename Visit>
    void ForEachRun(Step step, Visit visit) const {
        if (run_count_ == 0) return visit(0u, step.lanes);
        for (uint32_t i = 0; i < run_count_; ++i)
            visit(uint32_t{runs_[i].first}, uint32_t{runs_[i].count});
    }

    // Visits (byte among the lanes, byte in the tensor, bytes) for each contiguous active piece.
    template <typename Visit>
    void ForEachPiece(const Operand& operand, Step step, Visit visit) const {
        const uint32_t bits = BitsOf(operand.type);
        const uint64_t base = uint64_t{step.repeat} *
                              (dense_ ? lanes_ * bits / 8 : operand.repeat_stride * kBlockBytes);
        ForEachRun(step, [&](uint32_t first, uint32_t count) {
            const uint32_t end = ((first + count) * bits + 7) / 8;
            for (uint32_t at = first * bits / 8, stop; at < end; at = stop) {
                const uint32_t block = at / kBlockBytes;
                stop = operand.block_stride == 1 ? end : std::min(end, (block + 1) * kBlockBytes);
                visit(
                    at,
                    base + uint64_t{block} * operand.block_stride * kBlockBytes + at % kBlockBytes,
                    stop - at);
            }
        });
    }

    // One repeat, whatever the form.
    Step Repeat(uint32_t repeat) const {
        return {repeat, static_cast<uint32_t>(
                            std::min<uint64_t>(lanes_, span() - uint64_t{repeat} * lanes_))};
    }

    // A byte for each of a whole repeat's lanes, 1 where it is active.
    void MarkActive(Step repeat, uint8_t* active) const;

    // Inactive lanes load as defined zeros. A scalar fills `scratch` at the first step alone.
    Lanes Load(const Operand& operand, Step step, LaneBuffer& scratch) const;
    void Store(const Operand& operand, Step step, Lanes lanes) const;

private:
    struct Run {
        uint8_t first;
        uint8_t count;
    };

    void TakeCount(int64_t count);
    void TakeCountOfState();
    void TakeMask(const Extent& extent);
    void TakeBits(const uint64_t* bits);
    void FollowClampedMask(const Operand& operand);
    void ChargeAccess(const Operand& operand, bool writes) const;
    bool Declare(const Operand& operand, const char* role, bool writes);

    bool dense_;
    uint32_t lanes_;
    int64_t clamped_mask_ = 0;  // until an operand shows where the call stops
    uint32_t repeats_ = 0;
    uint32_t idle_repeats_ = 0;
    uint32_t last_lanes_ = 0;  // up to the last active one, in the last repeat
    uint32_t run_count_ = 0;   // 0 where the elements are counted, not masked
    Run runs_[64];
};

// The count that a masked call stands for in counter mode.
int64_t CountOf(const Extent& extent);

// Some calls leave a bit mask in the mask state in counter mode too.
void KeepBitMask(const Extent& extent);

enum class Sharing : uint8_t {
    kUsual,
    kAccumulating,  // a repeat may also read the last one's result, if a repeat stride is zero
    kNone,          // not even operands of different widths may share bytes within a repeat
};

// Reports a source that the hardware may read after overwriting it, and returns false.
bool CheckOverlap(const Sweep& sweep, const Operand& dst, const Operand& src, const char* role,
                  Sharing sharing = Sharing::kUsual);

}  // namespace ascpy::model
