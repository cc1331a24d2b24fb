// A float that is made from integers and decides one, beside the double that Python would have.
// The kernel goes on with the float; the double only shows where that has changed a count.
#pragma once

#include "kernel_operator.h"

namespace ascpy_check {

struct Rounded {
    float value;
    double precise;
    // Whether it is made of integers and constants alone, so that Python's answer is beyond doubt.
    bool is_pure;
    // Whether float32 has changed a whole number on the way.
    bool has_lost;

    Rounded Through(float (*device)(float), double (*python)(double)) const {
        return {device(value), python(precise), is_pure, has_lost};
    }
};

namespace detail {

// From here on a float32 has no fraction.
constexpr double kWhole = 1 << 23;
// Below this, a rounding error is far smaller than one.
constexpr double kLeastCount = 1 << 16;

inline Rounded Joined(Rounded a, Rounded b, float value, double precise) {
    const bool is_coarse = __builtin_fabs(precise) >= kWhole && value != precise;
    return {value, precise, a.is_pure && b.is_pure, a.has_lost || b.has_lost || is_coarse};
}

[[noreturn]] inline void Lost(Rounded number, ascpy::model::Site site) {
    ascpy::model::Fatal(ascpy::model::Fault::kBadArgument, site,
                        "float32 makes this %.9g where Python has %.17g, and it decides an integer "
                        "or a comparison\ncompute it with integers, as in n * 9 // 10 or "
                        "asc.ceildiv(n, d); or write .cast(asc.float32) to round on purpose",
                        number.value, number.precise);
}

}  // namespace detail

template <class T>
Rounded FromInteger(T integer) {
    const float value = static_cast<float>(integer);
    const double precise = static_cast<double>(integer);
    return {value, precise, true, value != precise};
}

inline Rounded FromConstant(float value, double precise) { return {value, precise, true, false}; }
inline Rounded FromData(float value) { return {value, value, false, false}; }

inline Rounded operator+(Rounded a, Rounded b) {
    return detail::Joined(a, b, a.value + b.value, a.precise + b.precise);
}
inline Rounded operator-(Rounded a, Rounded b) {
    return detail::Joined(a, b, a.value - b.value, a.precise - b.precise);
}
inline Rounded operator*(Rounded a, Rounded b) {
    return detail::Joined(a, b, a.value * b.value, a.precise * b.precise);
}
inline Rounded operator/(Rounded a, Rounded b) {
    return detail::Joined(a, b, a.value / b.value, a.precise / b.precise);
}
inline Rounded operator-(Rounded a) { return {-a.value, -a.precise, a.is_pure, a.has_lost}; }
inline Rounded Min(Rounded a, Rounded b) {
    return detail::Joined(a, b, b.value < a.value ? b.value : a.value,
                          b.precise < a.precise ? b.precise : a.precise);
}
inline Rounded Max(Rounded a, Rounded b) { return -Min(-a, -b); }

template <class Function, class T>
Rounded Order(Function device, T integer, Rounded number) {
    return {device(integer, number.value), static_cast<double>(integer) - number.precise,
            number.is_pure, number.has_lost};
}

inline double Floor(double value) { return __builtin_floor(value); }
inline double Ceil(double value) { return __builtin_ceil(value); }
inline double Round(double value) { return __builtin_nearbyint(value); }
inline double Abs(double value) { return __builtin_fabs(value); }

inline Rounded Divisor(Rounded number, ascpy::model::Site site = ascpy::model::Site::Here()) {
    if (number.value == 0) {
        ascpy::model::Fatal(ascpy::model::Fault::kBadArgument, site,
                            "division by zero\ncheck the divisor first");
    }
    return number;
}

// The float, on its way to an integer.
inline float Truncated(Rounded number, ascpy::model::Site site = ascpy::model::Site::Here()) {
    const bool differs = __builtin_trunc(number.value) != __builtin_trunc(number.precise);
    if (differs && number.value == number.value && (number.is_pure || number.has_lost)) {
        detail::Lost(number, site);
    }
    return number.value;
}

template <class Test>
bool Compared(Rounded a, Rounded b, Test test,
              ascpy::model::Site site = ascpy::model::Site::Here()) {
    const bool answer = test(a.value, b.value);
    if (answer != test(a.precise, b.precise) &&
        ((a.is_pure && b.is_pure) || a.has_lost || b.has_lost)) {
        detail::Lost(a.value != a.precise ? a : b, site);
    }
    return answer;
}

// The float, on its way into a variable, where it is not known how it will be rounded.
inline float Kept(Rounded number, ascpy::model::Site site = ascpy::model::Site::Here()) {
    const bool differs =
        Floor(number.value) != Floor(number.precise) || Ceil(number.value) != Ceil(number.precise);
    // A double's own error, as in 30 * 0.1, is no count that float32 has lost.
    const bool is_count = number.is_pure && Abs(number.precise) >= detail::kLeastCount &&
                          Abs(number.value - number.precise) > 1e-6;
    if (differs && number.value == number.value && (is_count || number.has_lost)) {
        detail::Lost(number, site);
    }
    return number.value;
}

}  // namespace ascpy_check
