// Mmad, which multiplies L0A by L0B into L0C, and its modes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/cube/load_data.h"
#include "machine/ctrl.h"

namespace AscendC {

struct MmadParams {
    MmadParams() {}
    MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t flag, bool fromTable,
               bool fromZero)
        : m(rows),
          n(columns),
          k(depth),
          unitFlag(flag),
          cmatrixSource(fromTable),
          cmatrixInitVal(fromZero) {}
    MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool accumulates, int32_t offset,
               bool sparse, bool winogradA, bool winogradB)
        : m(rows),
          n(columns),
          k(depth),
          isBias(accumulates),
          fmOffset(offset),
          enSsparse(sparse),
          enWinogradA(winogradA),
          enWinogradB(winogradB) {}

    uint16_t m = 0;
    uint16_t n = 0;
    uint16_t k = 0;
    bool isBias = false;
    // The 950 ignores these four, and kDirectionAlign.
    int32_t fmOffset = 0;
    bool enSsparse = false;
    bool enWinogradA = false;
    bool enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false;
    bool cmatrixSource = false;
    bool cmatrixInitVal = true;
    bool disableGemv = false;
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

}  // namespace AscendC

namespace ascpy::model {

// Of CTRL.
inline constexpr int kHf32Bit = 46;
inline constexpr int kHf32TiesToZeroBit = 47;
inline constexpr int kRowMajorBit = 51;

struct Product {
    LocalRef dst;
    LocalRef left;
    LocalRef right;
    const LocalRef* bias;
    Type left_type;
    Type right_type;
    bool has_scales;
};

// With fewer fractals than this, the next Mmad can start before the sums are in L0C.
inline constexpr uint64_t kFractalsOfALongMmad = 10;
bool IsShortMmad(const AscendC::MmadParams& params);

void Multiply(const Product& product, const AscendC::MmadParams& params, Site site);

template <bool kHasScales, typename T, typename U, typename S>
void Multiply(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& fm,
              const AscendC::LocalTensor<S>& filter, const LocalRef* bias,
              const AscendC::MmadParams& params, Site site) {
    constexpr bool are_fp4 = Takes<U>(kFp4s) && Takes<S>(kFp4s);
    constexpr bool are_fp8 = Takes<U>(kFp8s) && Takes<S>(kFp8s);
    constexpr bool are_alike =
        std::is_same_v<U, S> && Takes<U>(kFloats | kSetOf<int8_t, hifloat8_t>);
    static_assert(are_fp4 || are_fp8 || (are_alike && !kHasScales),
                  "the Ascend 950 does not multiply these dtypes");
    static_assert(std::is_same_v<T, std::conditional_t<std::is_same_v<U, int8_t>, int32_t, float>>,
                  "Mmad sums int8_t in int32_t, and all else in float");
    Multiply({dst.ModelRef(), fm.ModelRef(), filter.ModelRef(), bias, kTypeOf<U>, kTypeOf<S>,
              kHasScales || are_fp4},
             params, site);
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const MmadParams& params, ASCPY_SITE) {
    ascpy::model::Multiply<false>(dst, fm, filter, nullptr, params, site);
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
          const LocalTensor<V>& bias, const MmadParams& params, ASCPY_SITE) {
    static_assert(std::is_same_v<T, V>, "a bias has the dtype of the sums");
    ascpy::model::Multiply<false>(dst, fm, filter, &bias.ModelRef(), params, site);
}

template <typename T, typename U, typename S>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
            const MmadParams& params, ASCPY_SITE) {
    ascpy::model::Multiply<true>(dst, fm, filter, nullptr, params, site);
}

template <typename T, typename U, typename S, typename V>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
            const LocalTensor<V>& bias, const MmadParams& params, ASCPY_SITE) {
    static_assert(std::is_same_v<T, V>, "a bias has the dtype of the sums");
    ascpy::model::Multiply<true>(dst, fm, filter, &bias.ModelRef(), params, site);
}

inline void SetHF32Mode(bool enabled, ASCPY_SITE) {
    ascpy::model::WriteCtrl(ascpy::model::kHf32Bit, ascpy::model::kHf32Bit, enabled, site);
}
inline void SetHF32Mode(HF32Mode mode, ASCPY_SITE) { SetHF32Mode(mode == HF32Mode::ENABLE, site); }

inline void SetHF32TransMode(bool tiesToZero, ASCPY_SITE) {
    constexpr int kBit = ascpy::model::kHf32TiesToZeroBit;
    ascpy::model::WriteCtrl(kBit, kBit, tiesToZero, site);
}
inline void SetHF32TransMode(HF32TransMode mode, ASCPY_SITE) {
    SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO, site);
}

// The order in which an Mmad fills its fractals changes no result.
inline void SetMMLayoutTransform(bool rowMajor, ASCPY_SITE) {
    ascpy::model::WriteCtrl(ascpy::model::kRowMajorBit, ascpy::model::kRowMajorBit, rowMajor, site);
}
inline void SetMMRowMajor(ASCPY_SITE) { SetMMLayoutTransform(true, site); }
inline void SetMMColumnMajor(ASCPY_SITE) { SetMMLayoutTransform(false, site); }

}  // namespace AscendC
