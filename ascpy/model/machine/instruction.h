// One instruction on one pipe: what it touches, for the checker, and its cost, for the profile.
#pragma once

#include <cstdint>

#include "machine/site.h"
#include "machine/ub.h"

namespace ascpy::model {

// Lives for the length of one API call; instructions do not nest. Declare every access before
// making it. The destructor looks for races and hands the instruction to the profile.
class Instruction {
public:
    Instruction(Pipe pipe, const char* name, Site site);
    ~Instruction();
    Instruction(const Instruction&) = delete;
    Instruction& operator=(const Instruction&) = delete;

    // Declare `bytes` bytes from `offset` into `ref`, once for a dense operand or once per piece of
    // a strided one. They check that the tensor is allocated, starts on a multiple of `align` and
    // holds the range. False (ASCPY_CHECK=warn only) means that the range must not be touched.
    bool Reads(const UbRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
               uint32_t align = kBlockBytes);
    bool Writes(const UbRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
                uint32_t align = kBlockBytes);
};

// What the current V instruction or vector function issues, in cycles at the hardware's published
// rates: a 64-lane float Add is 1 of kArithmetic, a 64-lane Exp 4. Start-up costs and dual issue
// belong to the timing model.
enum class Unit : uint8_t {
    kArithmetic,  // dual-issues with kLoad
    kLoad,        // contiguous register loads
    kStore,       // contiguous register stores
    kIrregular,   // block-strided and gathering loads and stores
    kBarrier,     // counts memory barriers, not cycles
};
inline constexpr int kUnits = 5;

void Charge(Unit unit, uint64_t cycles);

}  // namespace ascpy::model
