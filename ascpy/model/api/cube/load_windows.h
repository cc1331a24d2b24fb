// LoadData in three dimensions, which unrolls a convolution's windows into a matrix.
#pragma once

#include <cstdint>

#include "api/cube/copies.h"
#include "api/cube/load_data.h"

namespace AscendC {

inline constexpr int32_t PAD_SIZE = 4;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true;
    bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

struct LoadDataRepeatParamWithStride {
    LoadDataRepeatParamWithStride() {}
    LoadDataRepeatParamWithStride(uint16_t stride, uint8_t times, uint8_t mode, uint16_t dst)
        : repeatStride(stride), repeatTime(times), repeatMode(mode), dstStride(dst) {}

    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1;
    uint8_t repeatMode = 0;
    uint16_t dstStride = 0;
};

}  // namespace AscendC

namespace ascpy::model {

struct FeatureMap {
    uint16_t height;
    uint16_t width;
    uint8_t left, right, top, bottom;  // of padding
};

// The fields of LoadData3DParamsV2 that have no element type.
struct Windows {
    uint8_t padList[AscendC::PAD_SIZE] = {};
    uint16_t l1H = 0;
    uint16_t l1W = 0;
    uint16_t channelSize = 0;
    uint16_t kExtension = 0;
    uint16_t mExtension = 0;
    uint16_t kStartPt = 0;
    uint16_t mStartPt = 0;
    uint8_t strideW = 1;
    uint8_t strideH = 1;
    uint8_t filterW = 1;
    uint8_t filterH = 1;
    uint8_t dilationFilterW = 1;
    uint8_t dilationFilterH = 1;
    bool enTranspose = false;
    bool enSmallK = false;
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
};

// The same, with the sizes packed into two words.
struct PackedWindows {
    uint16_t channelSize = 0;
    bool enTranspose = false;
    bool enSmallK = false;
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
    uint64_t extConfig = 0;
    uint64_t filterConfig = 0x010101010101;
};
Windows Unpack(const PackedWindows& packed);

void SetFeatureMap(uint16_t height, uint16_t width, const uint8_t* padding,
                   AscendC::FmatrixMode mode, Site site);
void SetWindowPadding(uint32_t word);
void SetWindowRepeats(const AscendC::LoadDataRepeatParamWithStride& repeats);
// With `has_stride`, the register of repeats says how far apart the columns of fractals go.
void LoadWindows(const LocalRef& dst, const LocalRef& src, const Windows& params, bool has_stride,
                 uint32_t element_bytes, Site site);

template <typename T, typename Params>
void LoadWindows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                 const Params& params, const AscendC::IsResetLoad3dConfig& config, bool has_stride,
                 Site site) {
    static_assert(Takes<T>((kLoadable | kInt16s) & ~kFp4s),
                  "LoadData3DParamsV2 does not take this dtype");
    if (config.isSetFMatrix) {
        SetFeatureMap(params.l1H, params.l1W, params.padList, AscendC::FmatrixMode::FMATRIX_LEFT,
                      site);
    }
    if (config.isSetPadding) SetWindowPadding(RepeatedToWord(params.padValue));
    LoadWindows(dst.ModelRef(), src.ModelRef(), params, has_stride, sizeof(T), site);
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
struct LoadData3DParamsV2 : ascpy::model::Windows {
    // The one-byte float formats are held as their bits.
    std::conditional_t<sizeof(T) == 1 && std::is_class_v<T>, uint8_t, T> padValue = 0;
};

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2<T>& params, ASCPY_SITE) {
    ascpy::model::LoadWindows(dst, src, params, config, false, site);
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadDataWithStride(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                        const LoadData3DParamsV2<T>& params, ASCPY_SITE) {
    ascpy::model::LoadWindows(dst, src, params, config, true, site);
}

using LoadData3DParamsV2Pro = ascpy::model::PackedWindows;

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src,
              const LoadData3DParamsV2Pro& params, ASCPY_SITE) {
    const LoadData3DParamsV2<T> windows{ascpy::model::Unpack(params)};
    ascpy::model::LoadWindows(dst, src, windows, {false, false}, true, site);
}

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE],
                       const FmatrixMode& fmatrixMode, ASCPY_SITE) {
    ascpy::model::SetFeatureMap(l1H, l1W, padList, fmatrixMode, site);
}

template <typename T>
void SetLoadDataPaddingValue(const T padValue) {
    ascpy::model::SetWindowPadding(ascpy::model::RepeatedToWord(padValue));
}

inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& repeatParams) {
    ascpy::model::SetWindowRepeats(repeatParams);
}

}  // namespace AscendC
