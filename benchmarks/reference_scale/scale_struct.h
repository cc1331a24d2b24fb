// The array sizes that scale_kernel.h expects to find defined.
#pragma once

#include <cstdint>

constexpr int64_t kMaxInputSlots = 3;   // x, scale, bias
constexpr int64_t kMaxOutputSlots = 1;  // y
constexpr int64_t kPhysNodes = 4;       // UB buffers
