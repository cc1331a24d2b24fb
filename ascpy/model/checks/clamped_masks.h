// A continuous mask above the lane count means every lane. That is sound in a loop that passes
// what remains, and drops elements if no later call takes up where this one stops.
#pragma once

#include <cstdint>
#include <map>

#include "machine/site.h"

namespace ascpy::model {

struct ClampedMask {
    int64_t mask;
    int64_t lanes;
    Site site;
};

// By the UB address of the first element that the call left out.
using ClampedMasks = std::map<uint32_t, ClampedMask>;

}  // namespace ascpy::model
