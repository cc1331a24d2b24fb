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

template <typename Visit>
bool WithAtomicType(Visit visit) {
    return WithType<int8_t, int16_t, int32_t, half, bfloat16_t, float>(core->copy.atomic_type,
                                                                       visit);
}

}  // namespace

void SetAtomic(Type type) { core->copy.atomic_type = type; }

void SetAtomic(Type type, AtomicOperation operation) {
    core->copy.atomic_type = type;
    core->copy.atomic_operation = operation;
}

void CheckAtomicType(Type stored, bool is_unsigned, Site site) {
    const CopyState& mode = core->copy;
    // A sum has the same bits whatever the sign.
    const bool suits = stored == mode.atomic_type &&
                       (!is_unsigned || mode.atomic_operation == AtomicOperation::kAdd);
    if (mode.atomic_type == Type::kNone || suits) return;
    WithAtomicType([&](auto element) {
        Report(Fault::kBadArgument, site,
               "this store is atomic, and would combine its elements as %s, which they are not\n"
               "set the atomic mode for the tensor's dtype, or call `SetAtomicNone` first",
               DtypeName<decltype(element)>());
    });
}

void StoreAtomically(uint8_t* to, const uint8_t* from, uint64_t bytes) {
    const auto combine = [&, operation = core->copy.atomic_operation](auto value) {
        for (uint64_t at = 0; at + sizeof value <= bytes; at += sizeof value) {
            decltype(value) old;
            std::memcpy(&old, to + at, sizeof value);
            std::memcpy(&value, from + at, sizeof value);
            old = Combine(old, value, operation);
            std::memcpy(to + at, &old, sizeof value);
        }
    };
    if (!WithAtomicType(combine)) std::memcpy(to, from, bytes);
}

}  // namespace ascpy::model
