// UB's banks: into how many beats they split one access. The layout and the rules are published,
// in bank_conflict_3510. A contiguous register touches each group once, so it takes one.
#pragma once

#include <algorithm>
#include <cstdint>

#include "machine/chip.h"

namespace ascpy::model::timing {

inline constexpr uint32_t kBankGroups = 8;
inline constexpr uint32_t kBanksAGroup = 2;
inline constexpr uint32_t kSubBankBytes = 8;

// The blocks of one register, by their byte offsets.
class Blocks {
public:
    // A group takes one write, or a read in each of its banks.
    explicit Blocks(bool writes = false) : ports_(kBankGroups * (writes ? 1 : kBanksAGroup)) {}

    // Accesses of one block merge.
    void Add(uint64_t offset) {
        const uint64_t block = offset / kBlockBytes;
        if (std::find(blocks_, blocks_ + count_, block) != blocks_ + count_) return;
        blocks_[count_++] = block;
        beats_ = std::max<uint32_t>(beats_, ++queued_[block & (ports_ - 1)]);
    }

    uint32_t beats() const { return beats_; }

private:
    uint32_t ports_;
    uint64_t blocks_[kBlocksARegister];
    uint32_t count_ = 0;
    uint8_t queued_[kBankGroups * kBanksAGroup] = {};
    uint32_t beats_ = 1;
};

// Bit i of `active` says whether block i takes part.
inline uint32_t StridedBeats(uint64_t block_stride, bool writes, uint32_t active = 0xFF) {
    if (block_stride % 2 != 0) return 1;
    Blocks blocks(writes);
    for (uint32_t block = 0; block < kBlocksARegister; ++block) {
        if (active >> block & 1) blocks.Add(block * block_stride * kBlockBytes);
    }
    return blocks.beats();
}

// The elements of one Gather or Scatter, by their byte offsets from a block boundary.
class SubBanks {
public:
    // Elements in the same eight bytes share a beat.
    void Add(uint64_t offset) {
        const uint64_t word = offset / kSubBankBytes;
        uint16_t& count = counts_[word % kSubBanks];
        uint32_t* const words = words_[word % kSubBanks];
        if (count != 0 && words[count - 1] == word) return;
        if (std::find(words, words + count, word) != words + count) return;
        words[count++] = word;
        beats_ = std::max<uint32_t>(beats_, count);
    }

    uint32_t beats() const { return beats_; }
    void Clear() {
        std::fill_n(counts_, kSubBanks, 0);
        beats_ = 1;
    }

private:
    // The two banks of a group share theirs.
    static constexpr uint32_t kSubBanks = kBankGroups * kBlockBytes / kSubBankBytes;

    uint16_t counts_[kSubBanks] = {};
    uint32_t words_[kSubBanks][kVectorBytes];
    uint32_t beats_ = 1;
};

// The same for a call on tensors, whose repeats are all timed alike.
class MeanBeats {
public:
    void Add(uint32_t repeat, uint64_t offset) {
        if (repeat != repeat_) {
            earlier_ += banks_.beats();
            banks_.Clear();
            repeat_ = repeat;
        }
        banks_.Add(offset);
    }

    uint32_t Mean() const {
        return std::min<uint64_t>((earlier_ + banks_.beats() + (repeat_ + 1) / 2) / (repeat_ + 1),
                                  UINT8_MAX);
    }

private:
    SubBanks banks_;
    uint32_t repeat_ = 0;
    uint64_t earlier_ = 0;
};

}  // namespace ascpy::model::timing
