// The one route that every elementwise tensor-level call takes.
#pragma once

#include "api/vector/operands.h"
#include "machine/site.h"
#include "numeric/formula.h"

namespace ascpy::model {

void RunElementwise(const char* name, const Formula& formula, const Extent& extent,
                    const Operand& dst, const Operand& a, const Operand& b, Site site);

template <typename T, typename U>
void RunBinary(const char* name, const Formula& formula, const Extent& extent,
               const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src0,
               const AscendC::LocalTensor<U>& src1, const AscendC::BinaryRepeatParams& strides,
               Site site) {
    RunElementwise(name, formula, extent, Tensor(dst, strides.dstBlkStride, strides.dstRepStride),
                   Tensor(src0, strides.src0BlkStride, strides.src0RepStride),
                   Tensor(src1, strides.src1BlkStride, strides.src1RepStride), site);
}

template <typename T, typename U>
void RunUnary(const char* name, const Formula& formula, const Extent& extent,
              const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
              const Operand& scalar, const AscendC::UnaryRepeatParams& strides, Site site) {
    RunElementwise(name, formula, extent, Tensor(dst, strides.dstBlkStride, strides.dstRepStride),
                   Tensor(src, strides.srcBlkStride, strides.srcRepStride), scalar, site);
}

}  // namespace ascpy::model
