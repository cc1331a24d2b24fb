// The time of one instruction on the V pipe: a call on tensors, or a whole vector function.
#pragma once

#include <cstdint>
#include <vector>

#include "machine/site.h"

namespace ascpy::model::timing {

// Why a line of a kernel takes the time that it does.
enum class Cause : uint8_t {
    kWork,  // what it asks for, at the pipe's full rate
    kStartUp,
    kBankConflict,
    kDependency,
    kBarrier,
    kSpill,
    kSoftware,  // an operation for which the chip has no instruction
    kShortTransfer,
    kMiss,
    kWriteBack,
    kSameAddress,
    kScalarAccess,
};
inline constexpr int kCauses = static_cast<int>(Cause::kScalarAccess) + 1;

struct VectorLoss {
    Site site;
    Cause cause;
    double cycles;
};

struct VectorCost {
    double cycles = 0;
    double assumed = 0;              // the part of them that rests on assumed constants
    std::vector<VectorLoss> losses;  // which add up to `cycles`
};

}  // namespace ascpy::model::timing
