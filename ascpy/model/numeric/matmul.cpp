#include "numeric/matmul.h"

namespace ascpy::model {

void MultiplyPanels(float* sums, const float* left, uint64_t rows, const float* right,
                    uint64_t columns, uint64_t depth, uint64_t first, uint64_t end) {
    // The widest vector that every host has. A pair of panels keeps its sums in eight of them.
    using Quad = float __attribute__((vector_size(16), aligned(4)));
    static_assert(kLeftPanel == 4 && kRightPanel == 8);
    for (uint64_t row = 0; row < rows; row += kLeftPanel) {
        for (uint64_t column = 0; column < columns; column += kRightPanel) {
            const float* a = left + row * depth + first * kLeftPanel;
            const Quad* b = reinterpret_cast<const Quad*>(right + column * depth) + 2 * first;
            Quad low[kLeftPanel] = {}, high[kLeftPanel] = {};
            for (uint64_t k = first; k < end; ++k, a += kLeftPanel, b += 2) {
#pragma GCC unroll 4
                for (uint64_t i = 0; i < kLeftPanel; ++i) {
                    low[i] += a[i] * b[0];
                    high[i] += a[i] * b[1];
                }
            }
#pragma GCC unroll 4
            for (uint64_t i = 0; i < kLeftPanel; ++i) {
                Quad* out = reinterpret_cast<Quad*>(sums + (row + i) * columns + column);
                out[0] = low[i];
                out[1] = high[i];
            }
        }
    }
}

}  // namespace ascpy::model
