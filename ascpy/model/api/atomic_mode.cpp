#include "api/atomic_mode.h"

#include <cmath>
#include <cstring>

#include "api/element.h"
#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

template <typename T>
T Combine(T old, T value, AtomicOperation operation) {
    if constexpr (std::is_integral_v<T>) {
        if (operation == AtomicOperation::kAdd) return static_cast<T>(old + value);
        return (operation == AtomicOperation::kMax) == (value > old) ? value : old;
    } else {
        const float a = AsFloat(old), b = AsFloat(value);
        if (operation == AtomicOperation::kAdd) return T(a + b);
        if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? old : value;
        return (operation == AtomicOperation::kMax) == (b > a) ? value : old;
    }
}

template <typename T>
void Store(uint8_t* to, const uint8_t* from, uint64_t bytes) {
    const AtomicOperation operation = core->copy.atomic_operation;
    for (uint64_t at = 0; at + sizeof(T) <= bytes; at += sizeof(T)) {
        T old, value;
        std::memcpy(&old, to + at, sizeof(T));
        std::memcpy(&value, from + at, sizeof(T));
        old = Combine(old, value, operation);
        std::memcpy(to + at, &old, sizeof(T));
    }
}

}  // namespace

void SetAtomic(AtomicType type) { core->copy.atomic_type = type; }

void SetAtomic(AtomicType type, AtomicOperation operation) {
    core->copy.atomic_type = type;
    core->copy.atomic_operation = operation;
}

void CheckAtomicType(AtomicType stored, bool is_unsigned, Site site) {
    const CopyState& mode = core->copy;
    // A sum has the same bits whatever the sign.
    const bool suits = stored == mode.atomic_type &&
                       (!is_unsigned || mode.atomic_operation == AtomicOperation::kAdd);
    if (mode.atomic_type == AtomicType::kNone || suits) return;
    constexpr const char* kNames[] = {"",        "int8",     "int16",  "int32",
                                      "float16", "bfloat16", "float32"};
    Report(Fault::kBadArgument, site,
           "this store is atomic, and would combine its elements as %s, which they are not\n"
           "set the atomic mode for the tensor's dtype, or call `SetAtomicNone` first",
           kNames[static_cast<int>(mode.atomic_type)]);
}

void StoreAtomically(uint8_t* to, const uint8_t* from, uint64_t bytes) {
    switch (core->copy.atomic_type) {
        case AtomicType::kInt8:
            return Store<int8_t>(to, from, bytes);
        case AtomicType::kInt16:
            return Store<int16_t>(to, from, bytes);
        case AtomicType::kInt32:
            return Store<int32_t>(to, from, bytes);
        case AtomicType::kHalf:
            return Store<half>(to, from, bytes);
        case AtomicType::kBfloat16:
            return Store<bfloat16_t>(to, from, bytes);
        case AtomicType::kFloat:
            return Store<float>(to, from, bytes);
        case AtomicType::kNone:
            std::memcpy(to, from, bytes);
    }
}

}  // namespace ascpy::model
