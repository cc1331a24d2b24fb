// Transposes: of a 16 x 16 square, between NCHW and NHWC, and of sixteen listed blocks.
#pragma once

#include "api/vector/operands.h"
#include "api/vector/shorthand.h"
#include "machine/site.h"

namespace AscendC {

inline constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

// clang-format off
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY, TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
};
// clang-format on

struct TransposeParamsExt {
    constexpr TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

    uint16_t nSize = 0;
    uint16_t cSize = 0;
    uint16_t hSize = 0;
    uint16_t wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRep,
                                   uint16_t srcRep)
        : dstHighHalf(dstHigh),
          srcHighHalf(srcHigh),
          repeatTimes(repeats),
          dstRepStride(dstRep),
          srcRepStride(srcRep) {}

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

}  // namespace AscendC

namespace ascpy::model {

inline constexpr int kListed = AscendC::NCHW_CONV_ADDR_LIST_SIZE;

void TransposeSquare(const LocalRef& dst, const LocalRef& src, Site site);

void TransposeImages(Type type, const LocalRef& dst, const LocalRef& src, const LocalRef& scratch,
                     const AscendC::TransposeParamsExt& params, Site site);

// The blocks of `size`-byte elements are given as views, as addresses, or as tensors of addresses.
void TransposeBlocks(uint32_t size, const LocalRef* dst, const LocalRef* src,
                     const AscendC::TransDataTo5HDParams& params, Site site);
void TransposeBlocks(uint32_t size, const uint64_t* dst, const uint64_t* src,
                     const AscendC::TransDataTo5HDParams& params, Site site);
void TransposeBlocks(uint32_t size, const AscendC::LocalTensor<uint64_t>& dst,
                     const AscendC::LocalTensor<uint64_t>& src,
                     const AscendC::TransDataTo5HDParams& params, Site site);

template <typename T>
constexpr uint32_t ListedElementSize() {
    ASCPY_TAKES(TransDataTo5HD, T, kReals & ~kInt64s);
    return sizeof(T);
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Transpose, T, kInt16s | kSetOf<half>);
    TransposeSquare(dst.ModelRef(), src.ModelRef(), site);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& sharedTmpBuffer, const TransposeParamsExt& params,
               ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(sizeof(T) <= 4, "Transpose takes types of at most 32 bits");
    TransposeImages(kTypeOf<T>, dst.ModelRef(), src.ModelRef(), sharedTmpBuffer.ModelRef(), params,
                    site);
}

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params, ASCPY_SITE) {
    using namespace ascpy::model;
    LocalRef dst[kListed], src[kListed];
    for (int i = 0; i < kListed; ++i) {
        dst[i] = dstList[i].ModelRef();
        src[i] = srcList[i].ModelRef();
    }
    TransposeBlocks(ListedElementSize<T>(), dst, src, params, site);
}

template <typename T>
void TransDataTo5HD(uint64_t* dstList, uint64_t* srcList, const TransDataTo5HDParams& params,
                    ASCPY_SITE) {
    using namespace ascpy::model;
    TransposeBlocks(ListedElementSize<T>(), dstList, srcList, params, site);
}

template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params, ASCPY_SITE) {
    using namespace ascpy::model;
    TransposeBlocks(ListedElementSize<T>(), dst, src, params, site);
}

}  // namespace AscendC
