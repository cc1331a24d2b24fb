// One instruction on one pipe: what it touches, for the checker, and its cost, for the profile.
#pragma once

#include <cstdint>

#include "machine/local_ref.h"
#include "machine/site.h"
#include "timing/vector/work.h"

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
    bool Reads(const LocalRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
               uint32_t align = kBlockBytes);
    bool Writes(const LocalRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
                uint32_t align = kBlockBytes);
};

// Whether the running core is of this kind. The other kind's calls do nothing, as on the device,
// but are a fault in a kernel that has no core for them.
bool RunsOn(const CoreKind& kind, const char* name, Site site);

// Times a call on tensors, which the library runs as a vector function. It does `work` `each` times
// in each of `passes` passes of a loop. Charges in a row with the same `passes` share one loop, in
// which the loads feed the arithmetic, in order, and that feeds the stores.
void Charge(const timing::Work& work, uint64_t passes, uint32_t each = 1);
void ChargeCopy(uint64_t registers);

}  // namespace ascpy::model
