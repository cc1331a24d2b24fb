// The instructions that a vector function ran, in order, and what follows from that order.
#pragma once

#include <cstdint>
#include <vector>

#include "timing/vector/work.h"

namespace ascpy::model::timing {

// It has no padding, so that a trace can be hashed as words.
struct Operation {
    static constexpr int kSources = 5;  // the last is the store whose bytes a load reads
    static constexpr int kResults = 2;

    struct Result {
        File file = File::kVector;
        uint8_t registers = 0;
    };

    Work work;
    const char* file = "";
    int32_t line = 0;
    // Tells apart the instructions of one line, by the kernel's variables that they name.
    uint32_t variables = 0;
    uint32_t sources[kSources] = {};  // ids, or 0
    Result results[kResults];
};

using Trace = std::vector<Operation>;

constexpr uint32_t IdOf(uint32_t index, uint32_t result = 0) {
    return (index + 1) * Operation::kResults + result;
}
constexpr uint32_t ProducerOf(uint32_t id) { return id / Operation::kResults - 1; }

// Whether each operation is the first of a loop. A loop shows as the same instructions twice in a
// row, so one that makes a single pass is not seen.
std::vector<bool> LoopStarts(const Trace& trace);

// The registers that go to UB before an operation, and those that come back for it.
struct Spill {
    uint8_t stores = 0;
    uint8_t loads = 0;
};

// One for each operation, or none at all if every value fits. The compiler is taken to keep the
// kernel's order, and to give up the register that it needs last.
std::vector<Spill> Spills(const Trace& trace);

}  // namespace ascpy::model::timing
