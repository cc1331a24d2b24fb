// The assertions that the compiler adds to a generated kernel's CPU build. They always end the
// launch, because there is no safe value to go on with.
#pragma once

#include "api/tile_checks.h"
#include "ascpy_rounding.h"
#include "kernel_operator.h"

namespace ascpy_check {

using ascpy::model::Fault;
using ascpy::model::Site;

// A counter that nears the end of its type is no sign that its loop will end; see endless_loops.h.
#if defined(__clang__)
#define ASCPY_UNWATCHED __attribute__((no_sanitize("coverage")))
#else
#define ASCPY_UNWATCHED __attribute__((no_sanitize_coverage))
#endif

namespace detail {

template <class T>
ASCPY_UNWATCHED constexpr bool IsNegative(T value) {
    if constexpr (std::is_signed_v<T>) {
        return value < 0;
    } else {
        return false;
    }
}

template <class T>
ASCPY_UNWATCHED unsigned long long Magnitude(T value) {
    return IsNegative(value) ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

template <class A, class B>
ASCPY_UNWATCHED constexpr bool Less(A a, B b) {
    if (IsNegative(a) != IsNegative(b)) return IsNegative(a);
    return static_cast<uint64_t>(a) < static_cast<uint64_t>(b);
}

template <class T>
[[noreturn]] void OutOfRange(T value, int64_t low, uint64_t high, const char* what, Site site) {
    ascpy::model::Fatal(Fault::kBadArgument, site,
                        "%s is %s%llu, but must be from %lld to %llu\nkeep it in that range", what,
                        IsNegative(value) ? "-" : "", Magnitude(value), static_cast<long long>(low),
                        static_cast<unsigned long long>(high));
}

template <class R, class A, class B>
[[noreturn]] void Overflow(A a, const char* symbol, B b, Site site) {
    ascpy::model::Fatal(
        Fault::kBadArgument, site,
        "%s%llu %s %s%llu overflows %sint%d\n%s; to wrap on purpose, write "
        "`.cast(dtype)` or `& mask` with a constant or unsigned mask",
        IsNegative(a) ? "-" : "", Magnitude(a), symbol, IsNegative(b) ? "-" : "", Magnitude(b),
        std::is_signed_v<R> ? "" : "u", int{8 * sizeof(R)},
        sizeof(R) < 8 ? "make an operand an asc.int64" : "reorder it so that no step is so large");
}

}  // namespace detail

// Each gives Python's result as an R, whatever the types of its operands.
template <class R = int64_t, class A, class B>
ASCPY_UNWATCHED R Add(A a, B b, Site site = Site::Here()) {
    R result;
    if (__builtin_add_overflow(+a, +b, &result)) detail::Overflow<R>(a, "+", b, site);
    return result;
}

template <class R = int64_t, class A, class B>
ASCPY_UNWATCHED R Sub(A a, B b, Site site = Site::Here()) {
    R result;
    if (__builtin_sub_overflow(+a, +b, &result)) detail::Overflow<R>(a, "-", b, site);
    return result;
}

template <class R = int64_t, class A, class B>
ASCPY_UNWATCHED R Mul(A a, B b, Site site = Site::Here()) {
    R result;
    if (__builtin_mul_overflow(+a, +b, &result)) detail::Overflow<R>(a, "*", b, site);
    return result;
}

template <class R = int64_t, class A, class B>
ASCPY_UNWATCHED R Shl(A a, B count, Site site = Site::Here()) {
    const R result = static_cast<R>(static_cast<uint64_t>(a) << count);
    if (result >> count != static_cast<R>(a)) detail::Overflow<R>(a, "<<", count, site);
    return result;
}

template <class R = int64_t, class A>
ASCPY_UNWATCHED R Neg(A a, Site site = Site::Here()) {
    return Sub<R>(0, a, site);
}

template <class R = int64_t, class A>
ASCPY_UNWATCHED R Abs(A a, Site site = Site::Here()) {
    return detail::IsNegative(a) ? Neg<R>(a, site) : a;
}

template <class R>
R Truncating(R a, R b) {
    return a / b;
}

template <class R>
ASCPY_UNWATCHED R Divide(R (*divide)(R, R), int64_t a, int64_t b, Site site = Site::Here()) {
    R negated;
    if (b == -1 && __builtin_sub_overflow(0, a, &negated)) detail::Overflow<R>(a, "//", b, site);
    return divide(a, b);
}

// An integer of which Python makes a double.
template <class T>
ASCPY_UNWATCHED int64_t Gapless(T value, Site site = Site::Here()) {
    if (detail::Magnitude(value) > 1ULL << 53) {
        ascpy::model::Fatal(Fault::kBadArgument, site,
                            "%s%llu is beyond 2**53, where Python's floats round integers\n"
                            "compute it with integers, as in n // d or asc.ceildiv(n, d)",
                            detail::IsNegative(value) ? "-" : "", detail::Magnitude(value));
    }
    return value;
}

// An integer, or a float with its fraction dropped, as a To.
template <class To, class From>
ASCPY_UNWATCHED To Fit(From value, const char* what, Site site = Site::Here()) {
    constexpr int kValueBits = 8 * sizeof(To) - std::is_signed_v<To>;
    constexpr uint64_t kHigh = ~0ULL >> (64 - kValueBits);
    constexpr int64_t kLow = std::is_signed_v<To> ? -static_cast<int64_t>(kHigh) - 1 : 0;
    if constexpr (std::is_integral_v<From>) {
        if (detail::Less(value, kLow) || detail::Less(kHigh, value)) {
            detail::OutOfRange(value, kLow, kHigh, what, site);
        }
        return static_cast<To>(value);
    } else {
        const double number = value;
        // Both bounds are exact in a double, which kHigh itself may not be.
        if (!(number - static_cast<double>(kLow) > -1 && number < 2.0 * (kHigh / 2 + 1))) {
            ascpy::model::Fatal(Fault::kBadArgument, site,
                                "%s is %g, but must be from %lld to %llu\nkeep it in that range",
                                what, number, static_cast<long long>(kLow),
                                static_cast<unsigned long long>(kHigh));
        }
        return static_cast<To>(number);
    }
}

template <class T>
ASCPY_UNWATCHED T InRange(T value, int64_t low, int64_t high, const char* what,
                          Site site = Site::Here()) {
    if (detail::Less(value, low) || detail::Less(high, value)) {
        detail::OutOfRange(value, low, high, what, site);
    }
    return value;
}

template <class T>
T Divisor(T value, Site site = Site::Here()) {
    if (static_cast<double>(value) == 0) {
        ascpy::model::Fatal(Fault::kBadArgument, site, "division by zero\ncheck the divisor first");
    }
    return value;
}

template <class T>
T Index(T index, int64_t length, const char* what, Site site = Site::Here()) {
    if (detail::IsNegative(index) || !detail::Less(index, length)) {
        ascpy::model::Fatal(
            Fault::kOutOfBounds, site,
            "index %lld is outside %s, which has %lld elements\nuse an index from 0 to %lld",
            static_cast<long long>(index), what, static_cast<long long>(length),
            static_cast<long long>(length - 1));
    }
    return index;
}

// The model's GetPhyAddr gives a pointer that remembers its tensor. This is the device's number.
inline uint64_t UbAddress(uint64_t pointer) {
    return ascpy::model::LocalRefAt(ascpy::model::Memory::kUb, pointer).addr;
}

}  // namespace ascpy_check
