// Operands that may share no byte.
#pragma once

#include <cstdint>

#include "machine/local_ref.h"
#include "machine/site.h"

namespace ascpy::model {

// The bytes of an operand that a call touches.
struct Touched {
    const char* role;
    LocalRef ref;
    uint64_t bytes;
};

// Reports any byte that the two share, and returns false.
bool CheckApart(const char* name, const Touched& written, const Touched& other, Site site);

}  // namespace ascpy::model
