// The special registers that steer vector instructions: mask, saturation and dequantisation scale.
#pragma once

#include <cstdint>

#include "checks/fault.h"
#include "machine/ctrl.h"
#include "machine/registers.h"
#include "numeric/type_set.h"

namespace ascpy::model {

constexpr uint64_t LowBits(int count) {
    return count <= 0 ? 0 : count >= 64 ? ~0ULL : (1ULL << count) - 1;
}

constexpr bool IsWritableCtrlField(int first, int last) {
    if (first >= 6 && first <= last && last <= 10) return true;
    return first == last &&
           (first == 45 || first == 48 || first == 50 || first == 53 || first == 59 || first == 60);
}

// Indexed by SaturationMode. Only the integer bit saturates when it is set.
inline constexpr int kSaturationBits[] = {48, 50, 53, 59};

}  // namespace ascpy::model

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };
enum class OverrideStrategy : uint8_t { USE_API, USE_GLOBAL };
enum class SpecialPurposeReg { AR };

inline constexpr uint64_t MASK_PLACEHOLDER = 0;
inline constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t maskHigh, uint64_t maskLow) {
    ascpy::model::SetMaskState(maskLow, maskHigh);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t len, ASCPY_SITE) {
    using namespace ascpy::model;
    if (!CheckField("SetVectorMask", "len", len, 0, INT32_MAX, site)) return;
    if (mode == MaskMode::COUNTER) return SetVectorMask<T>(0, len);
    const bool whole_repeat = len != 64 && len * BitsOf(kTypeOf<T>) == 2048;
    SetVectorMask<T>(LowBits(whole_repeat ? 64 : len - 64), LowBits(whole_repeat ? 64 : len));
    Special().mask_lanes = len;
}

inline void ResetMask() { SetVectorMask<half>(~0ULL, ~0ULL); }
inline void SetMaskCount() { ascpy::model::Special().counter_mode = true; }
inline void SetMaskNorm() { ascpy::model::Special().counter_mode = false; }
inline void SetDeqScale(half scale) {
    ascpy::model::Special().deq_scale = scale;
    ascpy::model::Special().deq_scale_origin = ascpy::model::ScaleOrigin::kSetDeqScale;
}

template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(IsWritableCtrlField(startBit, endBit),
                  "only CTRL bits 6 to 10, 45, 48, 50, 53, 59 and 60 can be set");
    CheckField("SetCtrlSpr", "value", value, 0, LowBits(endBit - startBit + 1), site);
    WriteCtrl(startBit, endBit, value, site);
}

template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() {
    using namespace ascpy::model;
    static_assert(startBit >= 0 && startBit <= endBit && endBit < 64, "CTRL has bits 0 to 63");
    return ReadCtrl(startBit, endBit);
}

template <int8_t startBit, int8_t endBit>
void ResetCtrlSpr(ASCPY_SITE) {
    SetCtrlSpr<startBit, endBit>(0, site);
    ascpy::model::ResetCtrl(startBit, endBit, site);
}

template <SaturationMode mode>
void SetSaturationFlag(bool enableSat, ASCPY_SITE) {
    constexpr int bit = ascpy::model::kSaturationBits[static_cast<int>(mode)];
    ascpy::model::WriteCtrl(bit, bit, enableSat == (mode == SaturationMode::INT), site);
}

template <SaturationMode mode>
bool GetSaturationFlag() {
    using namespace ascpy::model;
    constexpr int bit = kSaturationBits[static_cast<int>(mode)];
    return ReadCtrl(bit, bit) == (mode == SaturationMode::INT);
}

template <OverrideStrategy strategy>
void SetSaturationStrategy(ASCPY_SITE) {
    ascpy::model::WriteCtrl(60, 60, strategy == OverrideStrategy::USE_GLOBAL, site);
}

inline OverrideStrategy GetSaturationStrategy() {
    return static_cast<OverrideStrategy>(ascpy::model::CtrlBit(60));
}

template <SpecialPurposeReg spr>
int64_t GetSpr(ASCPY_SITE) {
    return ascpy::model::AddressRegister("GetSpr", site);
}

template <SpecialPurposeReg spr>
void ClearSpr() {
    ascpy::model::SetAddressRegister(0);
}

}  // namespace AscendC
