// A launch, reduced to what its timing depends on.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "machine/group.h"
#include "machine/instruction.h"
#include "machine/range_map.h"
#include "machine/site.h"

namespace ascpy::model::timing {

// A call in the kernel's source. Mirrored by ascpy/runtime/profile/launch.py.
struct Call {
    const char* name;
    Site site;
    Pipe pipe;
    bool bypasses_l2 = false;
    // A copy's own cycles over all its runs, and those that longer transfers would not take.
    double cycles = 0;
    double setup = 0;
};

// The GM that one instruction touches, wherever it starts.
struct Transfer {
    std::vector<Range> runs;  // from the first byte, in order and apart
    uint64_t bytes = 0;       // in all of them
    bool reads = false;
    bool writes = false;  // an atomic store does both
    bool bypasses_l2 = false;

    bool operator==(const Transfer& other) const {
        return reads == other.reads && writes == other.writes && bypasses_l2 == other.bypasses_l2 &&
               runs == other.runs;
    }
};

constexpr Pipe PartnerOf(Pipe pipe) { return pipe == Pipe::kM ? Pipe::kFix : Pipe::kM; }

struct Step {
    // For each pipe, the instruction that must have finished, counted back from the latest one
    // issued, which is 1. 0 waits for nothing that the previous step of this pipe did not.
    std::array<uint64_t, kPipes> waits{};
    double cycles = 0;                   // on its own pipe, if memory keeps up
    double assumed = 0;                  // those of them that rest on assumed constants
    const Transfer* transfer = nullptr;  // the recorder keeps it
    // Under unit flags, the instruction of the other of M and FIX that it runs just behind,
    // counted as in `waits`. It starts no sooner than that one, and ends no sooner.
    uint32_t trails = 0;
    uint32_t call = 0;
    Pipe pipe = Pipe::kS;
    bool meets_other_cores = false;
    uint32_t posts = 0;  // as in Issued
    uint32_t awaits = 0;

    bool signals() const { return posts != 0 || awaits != 0; }
};

// What one core of one block did, in program order.
struct Block {
    std::vector<uint32_t> steps;
    std::vector<uint64_t> addresses;  // of the first byte, for each step that has a transfer
};

// Loops repeat a few distinct steps, so an instruction takes four bytes, and a copy eight more.
struct Recording {
    std::vector<Call> calls;
    std::vector<Step> steps;
    GroupShape shape{0, 1};
    bool joins_blocks = false;      // so that all of them must be on the chip
    std::vector<Block> blocks;      // the members of each group in turn
    std::vector<uint32_t> posters;  // for each signal, how many posts make it arrive
};

}  // namespace ascpy::model::timing
