// BilinearInterpolation: weighted sums of gathered blocks.
#pragma once

#include "api/vector/operands.h"
#include "api/vector/shorthand.h"
#include "machine/site.h"

namespace ascpy::model {

struct Bilinear {
    Operand dst;
    LocalRef blocks;
    LocalRef offsets;
    LocalRef weights;
    uint32_t terms;       // summed into each row
    bool weight_a_block;  // else one for the whole term
    uint32_t row_pitch;   // in elements
};

void RunBilinear(const Bilinear& call, const Extent& rows, Site site);

}  // namespace ascpy::model

namespace AscendC {

// The 950 never touches the scratch tensor.
template <typename T>
void BilinearInterpolation(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                           const LocalTensor<uint32_t>& src0Offset, const LocalTensor<T>& src1,
                           ascpy::model::Mask mask, uint8_t hRepeat, bool repeatMode,
                           uint16_t dstBlkStride, uint16_t vROffset, uint8_t vRepeat,
                           const LocalTensor<uint8_t>&, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(BilinearInterpolation, T, kSetOf<half>);
    RunBilinear({Tensor(dst, dstBlkStride, vROffset / 16), src0.ModelRef(), src0Offset.ModelRef(),
                 src1.ModelRef(), hRepeat, repeatMode, vROffset},
                mask.Repeated(vRepeat), site);
}

}  // namespace AscendC
