// Conversions between tensors.
#pragma once

#include "api/vector/elementwise.h"
#include "api/vector/shorthand.h"
#include "numeric/cast_table.h"

namespace ascpy::model {

void RunCast(RoundMode mode, const Extent& extent, const Operand& dst, const Operand& src,
             Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode roundMode, uint32_t count,
          ASCPY_SITE) {
    using namespace ascpy::model;
    RunCast(roundMode, Counted(count), Tensor(dst), Tensor(src), site);
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode roundMode,
          ascpy::model::ConstMask mask, uint8_t repeatTime, const UnaryRepeatParams& strides,
          ASCPY_SITE) {
    using namespace ascpy::model;
    RunCast(roundMode, mask.Repeated(repeatTime, isSetMask),
            Tensor(dst, strides.dstBlkStride, strides.dstRepStride),
            Tensor(src, strides.srcBlkStride, strides.srcRepStride), site);
}

template <typename T, RoundMode roundMode>
void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Truncate, T, kFloats);
    static_assert((Only(roundMode) & kFiveModes) != 0, "Truncate does not take this rounding mode");
    RunUnary("Truncate", CastAfter<T, T>(Op::kRoundToIntegral, roundMode), Counted(count), dst, src,
             {}, {}, site);
}

}  // namespace AscendC
