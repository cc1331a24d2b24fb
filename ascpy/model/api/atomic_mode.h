// Atomic stores from UB to GM.
#pragma once

#include <cstdint>
#include <type_traits>

#include "machine/registers.h"
#include "numeric/types.h"

namespace ascpy::model {

enum class AtomicOperation : uint8_t { kAdd, kMax, kMin };
enum class AtomicType : uint8_t { kNone, kInt8, kInt16, kInt32, kHalf, kBfloat16, kFloat };

template <typename T>
inline constexpr AtomicType kAtomicTypeOf = std::is_same_v<T, int8_t>       ? AtomicType::kInt8
                                            : std::is_same_v<T, int16_t>    ? AtomicType::kInt16
                                            : std::is_same_v<T, int32_t>    ? AtomicType::kInt32
                                            : std::is_same_v<T, half>       ? AtomicType::kHalf
                                            : std::is_same_v<T, bfloat16_t> ? AtomicType::kBfloat16
                                            : std::is_same_v<T, float>      ? AtomicType::kFloat
                                                                            : AtomicType::kNone;

template <typename T>
constexpr AtomicType AtomicTypeOf() {
    static_assert(kAtomicTypeOf<T> != AtomicType::kNone,
                  "atomic stores take int8_t, int16_t, int32_t, half, bfloat16_t or float");
    return kAtomicTypeOf<T>;
}

void SetAtomic(AtomicType type);
void SetAtomic(AtomicType type, AtomicOperation operation);

// Reports a store whose elements the current mode would combine as those of another dtype.
void CheckAtomicType(AtomicType stored, bool is_unsigned, Site site);

template <typename T>
void CheckAtomicTypeOf(Site site) {
    if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) {
        CheckAtomicType(kAtomicTypeOf<std::make_signed_t<T>>, true, site);
    } else {
        CheckAtomicType(kAtomicTypeOf<T>, false, site);
    }
}

// Combines `bytes` from UB into GM, as the current mode says.
void StoreAtomically(uint8_t* to, const uint8_t* from, uint64_t bytes);

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void SetAtomicType() {
    ascpy::model::SetAtomic(ascpy::model::AtomicTypeOf<T>());
}
template <typename T>
void SetAtomicAdd() {
    ascpy::model::SetAtomic(ascpy::model::AtomicTypeOf<T>(), ascpy::model::AtomicOperation::kAdd);
}
template <typename T>
void SetAtomicMax() {
    ascpy::model::SetAtomic(ascpy::model::AtomicTypeOf<T>(), ascpy::model::AtomicOperation::kMax);
}
template <typename T>
void SetAtomicMin() {
    ascpy::model::SetAtomic(ascpy::model::AtomicTypeOf<T>(), ascpy::model::AtomicOperation::kMin);
}
inline void DisableDmaAtomic() { ascpy::model::SetAtomic(ascpy::model::AtomicType::kNone); }
inline void SetAtomicNone() { DisableDmaAtomic(); }

enum class AtomicDtype {
    ATOMIC_NONE = 0,
    ATOMIC_F32,
    ATOMIC_F16,
    ATOMIC_S16,
    ATOMIC_S32,
    ATOMIC_S8,
    ATOMIC_BF16,
};
enum class AtomicOp { ATOMIC_SUM = 0 };

// A register of the scalar unit, apart from the mode of copies.
template <AtomicDtype type, AtomicOp op>
void SetStoreAtomicConfig() {
    ascpy::model::special.store_atomic_type = static_cast<uint16_t>(type);
    ascpy::model::special.has_store_atomic_config = true;
}
inline void GetStoreAtomicConfig(uint16_t& atomicType, uint16_t& atomicOp, ASCPY_SITE) {
    if (!ascpy::model::special.has_store_atomic_config) {
        ascpy::model::ReportUnset("GetStoreAtomicConfig", "its register",
                                  "call `SetStoreAtomicConfig` first, after the TPipe is made",
                                  site);
    }
    atomicType = ascpy::model::special.store_atomic_type;
    atomicOp = static_cast<uint16_t>(AtomicOp::ATOMIC_SUM);
}

}  // namespace AscendC
