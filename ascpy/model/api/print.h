// printf, assertions and Trap.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/element.h"
#include "machine/site.h"

namespace ascpy::model {

// As on the device, an argument prints by its own type, whatever length its conversion gives.
struct Printed {
    enum class Kind : uint8_t { kSigned, kUnsigned, kFloat, kText, kEnd };

    Printed() : kind(Kind::kEnd) {}
    Printed(const char* text) : kind(Kind::kText), bits(reinterpret_cast<uint64_t>(text)) {}
    Printed(const void* pointer)
        : kind(Kind::kUnsigned), bits(reinterpret_cast<uint64_t>(pointer)) {}
    Printed(float value) : kind(Kind::kFloat), number(value) {}
    Printed(double value) : kind(Kind::kFloat), number(value) {}
    Printed(half value) : Printed(static_cast<float>(value)) {}
    Printed(bfloat16_t value) : Printed(AsFloat(value)) {}
    template <typename T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
    Printed(T value)
        : kind(std::is_unsigned_v<T> ? Kind::kUnsigned : Kind::kSigned),
          bytes(sizeof(T)),
          bits(static_cast<uint64_t>(value)) {}

    Kind kind;
    uint8_t bytes = sizeof(uint64_t);
    uint64_t bits = 0;
    double number = 0;
};

void Print(const char* format, const Printed* arguments);
[[noreturn]] void FailAssertion(const char* format, const Printed* arguments, Site site);
[[noreturn]] void Trap(Site site);
// For a call whose mask was clamped, though its tensors go on past its repeats.
void ReportClampedMask(int64_t mask, int64_t lanes, Site site = Site::Here());
// Stands for the Trap with which a generated kernel stops when its buffers do not fit.
[[noreturn]] void TrapForUb(Site site = Site::Here());

template <typename... Arguments>
void Assert(Site site, bool holds, const char* format = "", Arguments... arguments) {
    if (holds) return;
    const Printed list[] = {Printed(arguments)..., Printed()};
    FailAssertion(format, list, site);
}

}  // namespace ascpy::model

namespace AscendC {

template <typename... Arguments>
void printf(const char* format, Arguments... arguments) {
    const ascpy::model::Printed list[] = {ascpy::model::Printed(arguments)...,
                                          ascpy::model::Printed()};
    ascpy::model::Print(format, list);
}

template <typename... Arguments>
void PRINTF(const char* format, Arguments... arguments) {
    AscendC::printf(format, arguments...);
}

[[noreturn]] inline void Trap(ASCPY_SITE) { ascpy::model::Trap(site); }

}  // namespace AscendC

using AscendC::printf;
using AscendC::PRINTF;

#define ascendc_assert(...) ::ascpy::model::Assert(::ascpy::model::Site::Here(), __VA_ARGS__)
#define assert(...) ascendc_assert(__VA_ARGS__)
// The library's own assertions exist only in its debug builds.
#define ASCENDC_ASSERT(condition, behavior)
#define ASSERT(condition)
