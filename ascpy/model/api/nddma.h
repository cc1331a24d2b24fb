// NDDMA: a load from GM in up to five dimensions, with strides and padding.
#pragma once

#include <cstdint>

#include "api/copy.h"
#include "api/std.h"

namespace AscendC {

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad;
    uint16_t loopRpSize = unsetPad;
    bool ascOptimize = false;
};
using MultiCopyConfig = NdDmaConfig;
inline constexpr NdDmaConfig kDefaultNdDmaConfig{};
inline constexpr NdDmaConfig kDefaultMultiCopyConfig{};

template <uint8_t dim>
struct MultiCopyLoopInfo {
    static_assert(dim >= 1 && dim <= 5, "an NDDMA copy has 1 to 5 dimensions");
    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {};
    uint32_t loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {};
    uint8_t loopRpSize[dim] = {};
};
template <uint8_t dim>
using NdDmaLoopInfo = MultiCopyLoopInfo<dim>;

template <typename T, uint8_t dim>
struct MultiCopyParams {
    MultiCopyLoopInfo<dim> loopInfo;
    T constantValue;
};
template <typename T, uint8_t dim>
using NdDmaParams = MultiCopyParams<T, dim>;

}  // namespace AscendC

namespace ascpy::model {

// Strides are in elements, from start to start. Dimension 0 is the innermost.
struct NdCopy {
    static constexpr int kDimensions = 5;
    struct Dimension {
        uint64_t src_stride = 0;
        uint64_t dst_stride = 0;
        uint64_t size = 1;
        uint64_t left = 0;
        uint64_t right = 0;
    } dimensions[kDimensions];
    uint32_t element_bytes;
    bool pads_with_nearest;
    uint64_t constant;
};

void CopyNd(const LocalRef& dst, const GmRef& src, const NdCopy& copy, Site site);
void InvalidateNdDmaCache();

}  // namespace ascpy::model

namespace AscendC {

template <typename T, uint8_t dim, ascpy::model::Setting<NdDmaConfig> config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              const MultiCopyParams<T, dim>& params, ASCPY_SITE) {
    constexpr bool own_left = config.loopLpSize == NdDmaConfig::unsetPad;
    constexpr bool own_right = config.loopRpSize == NdDmaConfig::unsetPad;
    static_assert((own_left || config.loopLpSize <= 255) && (own_right || config.loopRpSize <= 255),
                  "a padding in NdDmaConfig is at most 255, or unsetPad");
    static_assert(sizeof(T) != 8 || !config.isNearestValueMode,
                  "64-bit elements cannot be padded with the nearest value");
    ascpy::model::NdCopy copy;
    copy.element_bytes = sizeof(T);
    copy.pads_with_nearest = config.isNearestValueMode;
    copy.constant = ascpy::model::ElementBits(params.constantValue);
    const MultiCopyLoopInfo<dim>& loops = params.loopInfo;
    for (int i = 0; i < dim; ++i) {
        copy.dimensions[i] = {loops.loopSrcStride[i], loops.loopDstStride[i], loops.loopSize[i],
                              own_left ? uint16_t{loops.loopLpSize[i]} : config.loopLpSize,
                              own_right ? uint16_t{loops.loopRpSize[i]} : config.loopRpSize};
    }
    ascpy::model::CopyNd(dst.ModelRef(), src.ModelRef(), copy, site);
}

inline void NdDmaDci() { ascpy::model::InvalidateNdDmaCache(); }

}  // namespace AscendC
