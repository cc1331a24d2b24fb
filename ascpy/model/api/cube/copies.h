// Copies into L1, and from it to everywhere but L0A and L0B.
#pragma once

#include <cstdint>

#include "api/copy.h"
#include "api/copy_layouts.h"
#include "api/copy_rows.h"

namespace AscendC {

struct Dn2NzParams {
    Dn2NzParams() {}
    Dn2NzParams(uint16_t matrices, uint16_t rows, uint32_t columns, uint64_t srcMatrix,
                uint64_t srcColumn, uint16_t dstColumn, uint16_t dstRow, uint32_t dstMatrix)
        : dnNum(matrices),
          nValue(rows),
          dValue(columns),
          srcDnMatrixStride(srcMatrix),
          srcDValue(srcColumn),
          dstNzC0Stride(dstColumn),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}

    uint16_t dnNum = 0;
    uint16_t nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0;
    uint64_t srcDValue = 0;
    uint16_t dstNzC0Stride = 0;
    uint16_t dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() {}
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
    InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}

    uint16_t repeatTimes = 0;
    uint16_t blockNum = 0;
    uint16_t dstGap = 0;
    T initValue = 0;
};

}  // namespace AscendC

namespace ascpy::model {

inline constexpr uint32_t kFixBufferBlockBytes = 128;

// Reports a copy along a path that the chip lacks, with the way round.
void RefusePath(const char* name, Memory from, const char* to, Site site);

void LoadRowsIntoL1(const LocalRef& dst, const GmRef& src, const CopyRows& rows,
                    const RowPadding& padding, Site site);
// With `by_columns`, GM holds each matrix one column after another.
void LoadMatrices(const LocalRef& dst, const GmRef& src, const AscendC::Nd2NzParams& params,
                  bool by_columns, uint32_t element_bytes, Site site);
// Between two local memories. `vector` says to whose UB.
void CopyCubeBlocks(const LocalRef& dst, Type to, const LocalRef& src, Type from,
                    const AscendC::DataCopyParams& params, int vector, Site site);
// `word` is the value, repeated to fill 32 bits.
void FillL1(const LocalRef& dst, uint32_t repeats, uint32_t blocks, uint32_t gap, uint32_t word,
            Site site);

template <typename T>
uint32_t RepeatedToWord(T value) {
    return ElementBits(value) * (sizeof(T) == 1 ? 0x01010101 : sizeof(T) == 2 ? 0x00010001 : 1);
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Dn2NzParams& params,
              ASCPY_SITE) {
    static_assert(!enableSmallC0, "the CPU model lacks enableSmallC0");
    static_assert(sizeof(T) <= 4, "DataCopy with Dn2NzParams takes elements of up to 32 bits");
    ascpy::model::LoadMatrices(
        dst.ModelRef(), src.ModelRef(),
        {params.dnNum, params.nValue, params.dValue, params.srcDnMatrixStride, params.srcDValue,
         params.dstNzC0Stride, params.dstNzNStride, params.dstNzMatrixStride},
        true, sizeof(T), site);
}

template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                    const DataCopyParams& params, ASCPY_SITE) {
    static_assert(subBlockId < 2, "a group has two vector cores");
    constexpr ascpy::model::Type type = ascpy::model::kTypeOf<T>;
    ascpy::model::CopyCubeBlocks(dst.ModelRef(), type, src.ModelRef(), type, params, subBlockId,
                                 site);
}

template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count,
                    ASCPY_SITE) {
    DataCopyL1ToUB<T, subBlockId>(
        dst, src, ascpy::model::BlocksOf(dst.ModelRef(), ascpy::model::BytesOf<T>(count), site),
        site);
}

template <typename T, typename U = T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<U>& params, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(std::is_same_v<T, U> && Takes<T>(kMidInts | kFloats),
                  "Fill takes one type of 16 or 32 bits");
    FillL1(dst.ModelRef(), params.repeatTimes, params.blockNum, params.dstGap,
           RepeatedToWord(params.initValue), site);
}

template <typename T, typename U = T>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<U>& params, ASCPY_SITE) {
    Fill(dst, params, site);
}

}  // namespace AscendC
