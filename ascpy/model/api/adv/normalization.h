// The high-level calls that normalise each row of a matrix.
#pragma once

#include <cstdint>

#include "api/adv/temporary.h"
#include "api/shape_info.h"
#include "api/vector/operands.h"

namespace AscendC::tiling {

struct SoftMaxTiling {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t srcSize = 0;
    uint32_t outMaxM = 0;
    uint32_t outMaxK = 0;
    uint32_t outMaxSize = 0;
    uint32_t splitM = 0;
    uint32_t splitK = 0;
    uint32_t splitSize = 0;
    uint32_t reduceM = 0;
    uint32_t reduceK = 0;
    uint32_t reduceSize = 0;
    uint32_t rangeM = 0;
    uint32_t tailM = 0;
    uint32_t tailSplitSize = 0;
    uint32_t tailReduceSize = 0;
};

struct RmsNormTiling {
    uint32_t bLength = 0;
    uint32_t sLength = 0;
    uint32_t hLength = 0;
    uint32_t originalHLength = 0;
    float reciprocalOfHLength = 0;
    uint32_t mainBshLength = 0;
    uint32_t mainBsLength = 0;
    uint32_t mainBsLengthAlign = 0;
    uint32_t loopRound = 0;
    uint32_t inputTailPos = 0;
    uint32_t tailBshLength = 0;
    uint32_t tailBsLength = 0;
};

}  // namespace AscendC::tiling

using AscendC::tiling::RmsNormTiling;
using AscendC::tiling::SoftMaxTiling;

namespace AscendC {

// Where srcM and srcK are not 0, it stands in for the source's ShapeInfo.
struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
};

}  // namespace AscendC

namespace ascpy::model {

struct SoftMaxCall {
    Operand dst, sum, max, src;
    AscendC::ShapeInfo shape;
    Temporary temporary;
    bool is_basic_block, is_nz;
};

void RunSoftMax(const SoftMaxCall& call, const SoftMaxTiling& tiling,
                AscendC::SoftMaxShapeInfo shape, Site site);

void RunRmsNorm(const Operand& dst, const Operand& src, const Operand& gamma,
                const Temporary& temporary, float epsilon, const RmsNormTiling& tiling, Site site);

}  // namespace ascpy::model

#define ASCPY_SOFTMAX(Data, Totals, temporary, ...)                                         \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false,            \
              bool isDataFormatNZ = false>                                                  \
    void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Totals>& sum,              \
                 const LocalTensor<Totals>& max, const LocalTensor<Data>& src, __VA_ARGS__, \
                 const SoftMaxShapeInfo& shape = {}, ASCPY_SITE) {                          \
        using namespace ascpy::model;                                                       \
        static_assert(Takes<Data>(kIeeeFloats), "SoftMax does not take this element type"); \
        RunSoftMax({Tensor(dst), Tensor(sum), Tensor(max), Tensor(src), src.GetShapeInfo(), \
                    temporary, isBasicBlock, isDataFormatNZ},                               \
                   tiling, shape, site);                                                    \
    }

#define ASCPY_RMSNORM(temporary, ...)                                                          \
    template <typename T, bool isBasicBlock = false>                                           \
    void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src,                         \
                 const LocalTensor<T>& gamma, __VA_ARGS__, const RmsNormTiling& tiling,        \
                 ASCPY_SITE) {                                                                 \
        using namespace ascpy::model;                                                          \
        static_assert(Takes<T>(kIeeeFloats), "RmsNorm does not take this element type");       \
        RunRmsNorm(Tensor(dst), Tensor(src), Tensor(gamma), temporary, epsilon, tiling, site); \
    }

namespace AscendC {

ASCPY_SOFTMAX(T, T, Temporary::kStack, const SoftMaxTiling& tiling)
ASCPY_SOFTMAX(half, float, Temporary::kStack, const SoftMaxTiling& tiling)
ASCPY_SOFTMAX(T, T, shared, const LocalTensor<uint8_t>& shared, const SoftMaxTiling& tiling)
ASCPY_SOFTMAX(half, float, shared, const LocalTensor<uint8_t>& shared, const SoftMaxTiling& tiling)

ASCPY_RMSNORM(Temporary::kStack, const T epsilon)
ASCPY_RMSNORM(shared, const LocalTensor<uint8_t>& shared, const T epsilon)

}  // namespace AscendC

#undef ASCPY_RMSNORM
#undef ASCPY_SOFTMAX
