// LoadData in two dimensions: whole fractals, from L1 to L0A or L0B.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "numeric/type_set.h"

namespace AscendC {

struct LoadData2DParamsV2 {
    LoadData2DParamsV2() {}
    LoadData2DParamsV2(uint32_t mStart, uint32_t kStart, uint16_t mCount, uint16_t kCount,
                       int32_t src, uint16_t dst, bool transposes, uint8_t reserved)
        : mStartPosition(mStart),
          kStartPosition(kStart),
          mStep(mCount),
          kStep(kCount),
          srcStride(src),
          dstStride(dst),
          ifTranspose(transposes),
          sid(reserved) {}

    uint32_t mStartPosition = 0;
    uint32_t kStartPosition = 0;
    uint16_t mStep = 0;
    uint16_t kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2DParams {
    LoadData2DParams() {}
    LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t src, uint8_t reserved, uint16_t gap,
                     bool transposes, uint8_t descends)
        : startIndex(start),
          dstGap(gap),
          srcStride(src),
          ifTranspose(transposes),
          repeatTimes(repeats),
          sid(reserved),
          addrMode(descends) {}

    uint16_t startIndex = 0;
    uint16_t dstGap = 0;
    uint16_t srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0;
    uint8_t sid = 0;
    uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DMxParams {
    LoadData2DMxParams() {}
    LoadData2DMxParams(uint16_t xStart, uint16_t yStart, uint8_t xCount, uint8_t yCount,
                       uint16_t src, uint16_t dst)
        : xStartPosition(xStart),
          yStartPosition(yStart),
          xStep(xCount),
          yStep(yCount),
          srcStride(src),
          dstStride(dst) {}

    uint16_t xStartPosition = 0;
    uint16_t yStartPosition = 0;
    uint8_t xStep = 0;
    uint8_t yStep = 0;
    uint16_t srcStride = 0;
    uint16_t dstStride = 0;
};

// It counts in squares, where the second version counts in fractals.
struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() {}
    LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t src, uint16_t gap,
                              uint16_t fractalGap, uint8_t descends = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(src),
          dstGap(gap),
          dstFracGap(fractalGap),
          addrMode(descends) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint16_t dstGap = 0;
    uint16_t dstFracGap = 0;
    uint8_t addrMode = 0;
};

struct LoadData2dTransposeParamsV2 {
    LoadData2dTransposeParamsV2() {}
    LoadData2dTransposeParamsV2(uint16_t start, uint8_t repeats, uint16_t src, uint16_t gap,
                                uint16_t dstFractalGap, uint16_t srcFractalGap,
                                uint8_t descends = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(src),
          dstGap(gap),
          dstFracGap(dstFractalGap),
          srcFracGap(srcFractalGap),
          addrMode(descends) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint16_t dstGap = 0;
    uint16_t dstFracGap = 0;
    uint16_t srcFracGap = 0;
    uint8_t addrMode = 0;
};

}  // namespace AscendC

namespace ascpy::model {

inline constexpr TypeSet kFp4s = kSetOf<fp4x2_e2m1_t, fp4x2_e1m2_t>;
inline constexpr TypeSet kFp8s = kSetOf<fp8_e4m3fn_t, fp8_e5m2_t>;
inline constexpr TypeSet kLoadable =
    kInt8s | kInt32s | kFloats | kFp4s | kFp8s | kSetOf<hifloat8_t>;

struct MxLoad {
    LocalRef scales;
    AscendC::LoadData2DMxParams params;
};

// Reports, and returns false, unless this is a cube core and `dst` is in L0A or L0B.
bool StartsOperandLoad(const char* name, const LocalRef& dst, Site site);

void LoadFractals(const LocalRef& dst, const LocalRef& src,
                  const AscendC::LoadData2DParamsV2& params, uint32_t element_bits,
                  const MxLoad* mx, Site site);
void LoadFractals(const LocalRef& dst, const LocalRef& src, const AscendC::LoadData2DParams& params,
                  uint32_t element_bits, Site site);
void LoadFractals(const LocalRef& dst, const GmRef& src, const AscendC::LoadData2DParamsV2& params,
                  Site site);
void LoadSquares(const LocalRef& dst, const LocalRef& src,
                 const AscendC::LoadData2dTransposeParamsV2& params, uint32_t element_bits,
                 Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData2DParamsV2& params, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Takes<T>(kLoadable), "LoadData does not take this dtype");
    LoadFractals(dst.ModelRef(), src.ModelRef(), params, BitsOf(kTypeOf<T>), nullptr, site);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              const LoadData2DParamsV2& params, ASCPY_SITE) {
    static_assert(ascpy::model::Takes<T>(ascpy::model::kLoadable),
                  "LoadData does not take this dtype");
    ascpy::model::LoadFractals(dst.ModelRef(), src.ModelRef(), params, site);
}

template <typename T, typename U = T>
void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src,
              const LocalTensor<fp8_e8m0_t>& srcMx, const LoadData2DParamsV2& params,
              const LoadData2DMxParams& mxParams, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(std::is_same_v<T, U> && Takes<T>(kFp4s | kFp8s),
                  "LoadData with scales takes one type of fp4 or fp8");
    const MxLoad mx{srcMx.ModelRef(), mxParams};
    LoadFractals(dst.ModelRef(), src.ModelRef(), params, BitsOf(kTypeOf<T>), &mx, site);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params,
              ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Takes<T>(kInt8s | kMidInts | kFloats),
                  "LoadData2DParams does not take this dtype: use LoadData2DParamsV2");
    LoadFractals(dst.ModelRef(), src.ModelRef(), params, BitsOf(kTypeOf<T>), site);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParamsV2& params, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Takes<T>(kInt8s | kInt32s | kFloats),
                  "LoadDataWithTranspose does not take this dtype");
    LoadSquares(dst.ModelRef(), src.ModelRef(), params, BitsOf(kTypeOf<T>), site);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params, ASCPY_SITE) {
    constexpr int kFractals = sizeof(T) == 2 ? 1 : 2;
    LoadDataWithTranspose(
        dst, src,
        LoadData2dTransposeParamsV2(params.startIndex * kFractals, params.repeatTimes,
                                    params.srcStride * kFractals, params.dstGap, params.dstFracGap,
                                    0, params.addrMode),
        site);
}

}  // namespace AscendC
