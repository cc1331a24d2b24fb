// DataCopy and DataCopyPad, by blocks and by bytes.
#pragma once

#include <cstdint>

#include "api/atomic_mode.h"
#include "api/copy_params.h"
#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "machine/site.h"

namespace ascpy::model {

// The whole blocks in a count form's `bytes`.
AscendC::DataCopyParams BlocksOf(const LocalRef& local, uint64_t bytes, Site site);

void CopyBlocks(const LocalRef& dst, const GmRef& src, const AscendC::DataCopyParams& params,
                uint32_t element_bytes, Site site);
void CopyBlocks(const GmRef& dst, const LocalRef& src, const AscendC::DataCopyParams& params,
                uint32_t element_bytes, Site site);
void CopyBlocks(const LocalRef& dst, Type to, const LocalRef& src, Type from,
                const AscendC::DataCopyParams& params, Site site);

void CopyBytes(const LocalRef& dst, const GmRef& src, const AscendC::DataCopyExtParams& params,
               const AscendC::DataCopyPadParams& padding, AscendC::PaddingMode mode,
               uint32_t element_bytes, Site site, const char* name = "DataCopyPad");
void CopyBytes(const GmRef& dst, const LocalRef& src, const AscendC::DataCopyExtParams& params,
               AscendC::PaddingMode mode, uint32_t element_bytes, Site site,
               const char* name = "DataCopyPad");

void SetPadBits(uint64_t bits);
void SetLoops(const AscendC::LoopModeParams& loops, AscendC::DataCopyMVType direction, Site site);

inline AscendC::DataCopyExtParams Extend(const AscendC::DataCopyParams& params) {
    return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0};
}

template <typename T>
uint64_t ElementBits(const T& value) {
    static_assert(sizeof(T) <= sizeof(uint64_t), "elements are at most 8 bytes");
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              ASCPY_SITE) {
    ascpy::model::CopyBlocks(dst.ModelRef(), src.ModelRef(), params, sizeof(T), site);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              ASCPY_SITE) {
    ascpy::model::CheckAtomicTypeOf<T>(site);
    ascpy::model::CopyBlocks(dst.ModelRef(), src.ModelRef(), params, sizeof(T), site);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              ASCPY_SITE) {
    constexpr ascpy::model::Type type = ascpy::model::kTypeOf<T>;
    ascpy::model::CopyBlocks(dst.ModelRef(), type, src.ModelRef(), type, params, site);
}

// Widens a bias on its way from L1 to the bias table.
template <typename T, typename U,
          std::enable_if_t<std::is_same_v<T, float> &&
                               ascpy::model::Takes<U>(ascpy::model::kSetOf<half, bfloat16_t>),
                           int> = 0>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params,
              ASCPY_SITE) {
    ascpy::model::CopyBlocks(dst.ModelRef(), ascpy::model::kTypeOf<T>, src.ModelRef(),
                             ascpy::model::kTypeOf<U>, params, site);
}

template <typename Dst, typename Src>
void DataCopy(const Dst& dst, const Src& src, const DataCopyParams& params,
              const DataCopyEnhancedParams&, ASCPY_SITE) {
    DataCopy(dst, src, params, site);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const uint32_t count,
              ASCPY_SITE) {
    DataCopy(dst, src,
             ascpy::model::BlocksOf(dst.ModelRef(), ascpy::model::BytesOf<T>(count), site), site);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count,
              ASCPY_SITE) {
    DataCopy(dst, src,
             ascpy::model::BlocksOf(src.ModelRef(), ascpy::model::BytesOf<T>(count), site), site);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count,
              ASCPY_SITE) {
    DataCopy(dst, src,
             ascpy::model::BlocksOf(dst.ModelRef(), ascpy::model::BytesOf<T>(count), site), site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& padding,
                 ASCPY_SITE) {
    const DataCopyPadParams untyped(padding.isPad, padding.leftPadding, padding.rightPadding,
                                    ascpy::model::ElementBits(padding.paddingValue));
    ascpy::model::CopyBytes(dst.ModelRef(), src.ModelRef(), params, untyped, mode, sizeof(T), site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& padding, ASCPY_SITE) {
    ascpy::model::CopyBytes(dst.ModelRef(), src.ModelRef(), ascpy::model::Extend(params), padding,
                            mode, sizeof(T), site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, ASCPY_SITE) {
    ascpy::model::CheckAtomicTypeOf<T>(site);
    ascpy::model::CopyBytes(dst.ModelRef(), src.ModelRef(), params, mode, sizeof(T), site);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, ASCPY_SITE) {
    DataCopyPad<T, mode>(dst, src, ascpy::model::Extend(params), site);
}

template <typename T, TPosition pos = TPosition::MAX>
void SetPadValue(T paddingValue) {
    ascpy::model::SetPadBits(ascpy::model::ElementBits(paddingValue));
}

inline void SetLoopModePara(const LoopModeParams& loopParams, DataCopyMVType type, ASCPY_SITE) {
    ascpy::model::SetLoops(loopParams, type, site);
}

inline void ResetLoopModePara(DataCopyMVType type, ASCPY_SITE) {
    ascpy::model::SetLoops({1, 1, 0, 0, 0, 0}, type, site);
}

}  // namespace AscendC
