// How an instruction reaches the memories of its group.
#pragma once

#include <cstdint>

#include "machine/core.h"

namespace ascpy::model {

// `count` runs of `bytes` each, which start `pitch` apart from `offset` into a tensor.
struct Runs {
    uint64_t offset;
    uint64_t count;
    uint64_t pitch;
    uint64_t bytes;

    static Runs Dense(uint64_t bytes) { return {0, 1, bytes, bytes}; }
    uint64_t span() const { return (count - 1) * pitch + bytes; }
};

// Null after a fault under ASCPY_CHECK=warn.
struct Bytes {
    uint8_t* data = nullptr;
    Tag* tags = nullptr;

    explicit operator bool() const { return data != nullptr; }
    Bytes operator+(uint64_t offset) const { return {data + offset, tags + offset}; }
};

// They check the runs for the instruction under way, races too, and return the first byte.
// `align` is the memory's own if 0. `vector` says whose UB.
Bytes ReadRuns(const LocalRef& ref, Memory memory, const char* operand, const Runs& runs,
               uint32_t align = 0);
Bytes WriteRuns(const LocalRef& ref, Memory memory, const char* operand, const Runs& runs,
                uint32_t align = 0, int vector = 0);

// Reports, and returns false, if runs that are written overlap.
bool CheckApart(const char* operand, const Runs& runs);
// Reports, and returns false, unless the launch has this vector core in each group.
bool CheckVectorCore(int vector);

// Moves each run to one of the same size. Only a launch that has values moves them.
void MoveRuns(Bytes to, const Runs& written, Bytes from, const Runs& read);
// For tags that one core leaves in another's memory, where its own buffers mean nothing.
void DisownTags(Tag* tags, uint64_t count);
// Leaves runs in UB without a value, in a launch that is only timed.
void SkipRuns(Bytes first, const Runs& runs);

inline bool HasValues() { return !core->group.skips_values; }

// Times an instruction that moves `bytes` at a rate.
void ChargeMove(double start_cycles, double bytes, double bytes_per_cycle);

}  // namespace ascpy::model
