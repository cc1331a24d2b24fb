// The single instructions that Compute builds on. Each works on kBlockLanes lanes.
#pragma once

#include "numeric/arithmetic.h"

namespace ascpy::model {

// Of the fused operations they know only kMulAddDst. `out` overlaps no input.
using BlockFunction = void(const Arithmetic& how, void* out, const void* a, const void* b,
                           const void* d);

BlockFunction IntegerBlock;
BlockFunction FloatBlock;
BlockFunction ComplexBlock;

}  // namespace ascpy::model
