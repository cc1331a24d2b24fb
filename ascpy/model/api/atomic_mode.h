// Atomic stores from UB to GM.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/types.h"

namespace ascpy::model {

enum class AtomicOperation : uint8_t { kAdd, kMax, kMin };
enum class AtomicType : uint8_t { kNone, kInt8, kInt16, kInt32, kHalf, kBfloat16, kFloat };

template <typename T>
constexpr AtomicType AtomicTypeOf() {
    constexpr AtomicType type = std::is_same_v<T, int8_t>       ? AtomicType::kInt8
                                : std::is_same_v<T, int16_t>    ? AtomicType::kInt16
                                : std::is_same_v<T, int32_t>    ? AtomicType::kInt32
                                : std::is_same_v<T, half>       ? AtomicType::kHalf
                                : std::is_same_v<T, bfloat16_t> ? AtomicType::kBfloat16
                                : std::is_same_v<T, float>      ? AtomicType::kFloat
                                                                : AtomicType::kNone;
    static_assert(type != AtomicType::kNone,
                  "atomic stores take int8_t, int16_t, int32_t, half, bfloat16_t or float");
    return type;
}

void SetAtomic(AtomicType type);
void SetAtomic(AtomicType type, AtomicOperation operation);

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

}  // namespace AscendC
