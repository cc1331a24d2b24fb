// The product of two matrices of floats. Each sum is taken in order, and rounded at every step.
#pragma once

#include <cstdint>

namespace ascpy::model {

// An operand is packed in panels of this many rows of A, or columns of B: [panel][k][lane].
inline constexpr uint64_t kLeftPanel = 4;
inline constexpr uint64_t kRightPanel = 8;

// `sums` is [rows][columns], both whole panels. It sums over k from `first` to `end` of `depth`.
void MultiplyPanels(float* sums, const float* left, uint64_t rows, const float* right,
                    uint64_t columns, uint64_t depth, uint64_t first, uint64_t end);

}  // namespace ascpy::model
