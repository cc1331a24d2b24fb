// DataCopy of slices, and between the ND and NZ layouts. Each is a loop of plain copies.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/copy.h"

namespace AscendC {

inline constexpr int32_t K_MAX_DIM = 8;

struct SliceInfo {
    SliceInfo() {}
    SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t blocks, uint32_t shape = 0)
        : startIndex(start), endIndex(end), stride(gap), burstLen(blocks), shapeValue(shape) {}

    uint32_t startIndex = 0;
    uint32_t endIndex = 31;
    uint32_t stride = 0;
    uint32_t burstLen = 32;
    uint32_t shapeValue = 0;
};

struct Nd2NzParams {
    Nd2NzParams() {}
    Nd2NzParams(uint16_t matrices, uint16_t rows, uint32_t columns, uint64_t srcMatrix,
                uint64_t srcRow, uint16_t dstColumn, uint16_t dstRow, uint32_t dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcDValue(srcRow),
          dstNzC0Stride(dstColumn),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}

    uint16_t ndNum = 0;
    uint16_t nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcNdMatrixStride = 0;
    uint64_t srcDValue = 0;
    uint16_t dstNzC0Stride = 0;
    uint16_t dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    Nz2NdParamsFull() {}
    Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrix,
                    uint16_t srcColumn, uint16_t dstRow, uint16_t dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcNStride(srcColumn),
          dstDStride(dstRow),
          dstNdMatrixStride(dstMatrix) {}

    uint16_t ndNum = 1;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint16_t srcNdMatrixStride = 1;
    uint16_t srcNStride = 0;
    uint16_t dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

}  // namespace AscendC

namespace ascpy::model {

// The vendor takes a pointer. Where the argument is an array, its length is kept for the check.
struct SliceList {
    template <typename T, typename = std::enable_if_t<
                              std::is_convertible_v<const T&, const AscendC::SliceInfo*>>>
    SliceList(const T& given)
        : items(given), length(std::is_array_v<T> ? std::extent_v<T> : K_MAX_SHAPE_DIM) {}

    const AscendC::SliceInfo* items;
    uint32_t length;
};

struct Sliced {
    SliceList slices;
    AscendC::ShapeInfo shape;
};

void CopySlices(const LocalRef& ub, const GmRef& gm, bool loads, const Sliced& dst,
                const Sliced& src, uint32_t dimensions, uint32_t element_bytes, Site site);
void LoadColumns(const LocalRef& dst, const GmRef& src, const AscendC::Nd2NzParams& params,
                 uint32_t element_bytes, Site site);
void StoreColumns(const GmRef& dst, const LocalRef& src, const AscendC::Nz2NdParamsFull& params,
                  uint32_t element_bytes, Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              ascpy::model::SliceList dstSliceInfo, ascpy::model::SliceList srcSliceInfo,
              uint32_t dimValue = 1, ASCPY_SITE) {
    ascpy::model::CopySlices(dst.ModelRef(), src.ModelRef(), true,
                             {dstSliceInfo, dst.GetShapeInfo()}, {srcSliceInfo, src.GetShapeInfo()},
                             dimValue, sizeof(T), site);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
              ascpy::model::SliceList dstSliceInfo, ascpy::model::SliceList srcSliceInfo,
              uint32_t dimValue = 1, ASCPY_SITE) {
    ascpy::model::CopySlices(src.ModelRef(), dst.ModelRef(), false,
                             {dstSliceInfo, dst.GetShapeInfo()}, {srcSliceInfo, src.GetShapeInfo()},
                             dimValue, sizeof(T), site);
}

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params,
              ASCPY_SITE) {
    static_assert(!enableSmallC0, "the CPU model lacks enableSmallC0");
    static_assert(sizeof(T) <= 4, "DataCopy with Nd2NzParams takes elements of up to 32 bits");
    ascpy::model::LoadColumns(dst.ModelRef(), src.ModelRef(), params, sizeof(T), site);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params,
              ASCPY_SITE) {
    static_assert(sizeof(T) > 1, "DataCopy with Nz2NdParamsFull misplaces 8-bit elements");
    ascpy::model::StoreColumns(dst.ModelRef(), src.ModelRef(), params, sizeof(T), site);
}

}  // namespace AscendC
