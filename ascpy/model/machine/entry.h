// Describes a kernel's entry to the Python launcher, by deducing its parameters.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "api/system.h"
#include "numeric/types.h"

namespace ascpy::model {

// Mirrored by ascpy/runtime/cpu/entry.py.
struct Parameter {
    const char* dtype;  // of the value, or of what it points to, as NumPy spells it; else ""
    uint32_t bytes;     // of a value
    bool is_pointer;
};

struct Entry {
    // Each of `values` points to the bytes of one parameter.
    void (*call)(void* const* values);
    const Parameter* parameters;
    uint32_t count;
};

template <typename T>
constexpr const char* DtypeName() {
    if constexpr (std::is_enum_v<T>) {
        return DtypeName<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        constexpr const char* kNames[2][4] = {{"uint8", "uint16", "uint32", "uint64"},
                                              {"int8", "int16", "int32", "int64"}};
        return kNames[std::is_signed_v<T>][__builtin_ctz(sizeof(T))];
    } else {
        return std::is_same_v<T, bool>         ? "bool"
               : std::is_same_v<T, half>       ? "float16"
               : std::is_same_v<T, bfloat16_t> ? "bfloat16"
               : std::is_same_v<T, float>      ? "float32"
               : std::is_same_v<T, double>     ? "float64"
                                               : "";
    }
}

template <typename T>
constexpr Parameter ParameterOf() {
    using Value = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_pointer_v<T>) {
        return {DtypeName<Value>(), 0, true};
    } else {
        static_assert(!std::is_reference_v<T>, "a kernel's entry takes no references");
        return {DtypeName<Value>(), sizeof(T), false};
    }
}

template <typename... Parameters, size_t... kIndices>
void Call(void (*function)(Parameters...), [[maybe_unused]] void* const* values,
          std::index_sequence<kIndices...>) {
    function(*static_cast<const Parameters*>(values[kIndices])...);
}

template <auto kFunction, bool kAutoSync, uint32_t kFreedUb, typename... Parameters>
const Entry* DescribeEntry(void (*)(Parameters...)) {
    static constexpr Parameter kParameters[] = {ParameterOf<Parameters>()..., {}};
    static constexpr Entry kEntry{[](void* const* values) {
                                      if (!kAutoSync) TurnAutoSyncOff();
                                      if (kFreedUb != 0) FreeReservedUb(kFreedUb);
                                      Call(kFunction, values, std::index_sequence_for<Parameters...>{});
                                  },
                                  kParameters, sizeof...(Parameters)};
    return &kEntry;
}

// Picks the kernel from beside a C library function of its name, such as abs.
template <typename... Parameters>
constexpr auto ReturningVoid(void (*function)(Parameters...)) {
    return function;
}

template <auto kFunction, bool kAutoSync = true, uint32_t kFreedUb = 0>
const Entry* EntryOf() {
    return DescribeEntry<kFunction, kAutoSync, kFreedUb>(kFunction);
}

}  // namespace ascpy::model
