// Atomic stores from UB to GM.
#pragma once

#include <cstdint>
#include <type_traits>

#include "machine/registers.h"
#include "numeric/type_set.h"

namespace ascpy::model {

enum class AtomicOperation : uint8_t { kAdd, kMax, kMin };

template <typename T>
constexpr Type AtomicTypeOf() {
    static_assert(Takes<T>(kFloats | kSetOf<int8_t, int16_t, int32_t>),
                  "atomic stores take int8_t, int16_t, int32_t, half, bfloat16_t or float");
    return kTypeOf<T>;
}

void SetAtomic(Type type);
void SetAtomic(Type type, AtomicOperation operation);

// Reports a store whose elements the current mode would combine as those of another dtype.
void CheckAtomicType(Type stored, bool is_unsigned, Site site);

template <typename T>
void CheckAtomicTypeOf(Site site) {
    if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) {
        CheckAtomicType(kTypeOf<std::make_signed_t<T>>, true, site);
    } else {
        CheckAtomicType(kTypeOf<T>, false, site);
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
inline void DisableDmaAtomic() { ascpy::model::SetAtomic(ascpy::model::Type::kNone); }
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
    ascpy::model::Special().store_atomic_type = static_cast<uint16_t>(type);
    ascpy::model::Special().has_store_atomic_config = true;
}
inline void GetStoreAtomicConfig(uint16_t& atomicType, uint16_t& atomicOp, ASCPY_SITE) {
    if (!ascpy::model::Special().has_store_atomic_config) {
        ascpy::model::ReportUnset("GetStoreAtomicConfig", "its register",
                                  "call `SetStoreAtomicConfig` first, after the TPipe is made",
                                  site);
    }
    atomicType = ascpy::model::Special().store_atomic_type;
    atomicOp = static_cast<uint16_t>(AtomicOp::ATOMIC_SUM);
}

}  // namespace AscendC
