// A launch, reduced to what its timing depends on.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "machine/instruction.h"
#include "machine/site.h"

namespace ascpy::model::timing {

// A call in the kernel's source.
struct Call {
    const char* name;
    Site site;
    Pipe pipe;
};

struct Step {
    // For each pipe, the instruction that must have finished, counted back from the latest one
    // issued, which is 1. 0 waits for nothing that the previous step of this pipe did not.
    std::array<uint64_t, kPipes> waits{};
    double cycles = 0;      // on its own pipe, before any byte moves
    uint64_t gm_bytes = 0;  // as charged, so with short bursts rounded up
    uint32_t call = 0;
    Pipe pipe = Pipe::kS;
    bool meets_other_cores = false;
    uint32_t posts = 0;  // as in Issued
    uint32_t awaits = 0;

    bool signals() const { return posts != 0 || awaits != 0; }
};

// Loops repeat a few distinct steps, so an instruction takes four bytes.
struct Recording {
    std::vector<Call> calls;
    std::vector<Step> steps;
    std::vector<std::vector<uint32_t>> blocks;  // indices into steps, in program order
    std::vector<uint32_t> posters;              // for each signal, how many posts make it arrive
};

}  // namespace ascpy::model::timing
