#include "api/adv/functions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace ascpy::model {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr float kHalfPi = kPi / 2;
constexpr float kLn2 = 0.6931472f;

float Flushed(float x) { return std::fabs(x) < FLT_MIN ? std::copysign(0.0f, x) : x; }

// Like the vector unit's, it keeps a NaN.
float Clipped(float x, float limit) { return std::clamp(x, -limit, limit); }

// The first eight terms of the Maclaurin series.
float AsinSeries(double x) {
    double sum = 0, power = x;
    for (int odd = 1; odd < 16; odd += 2) {
        sum += power / odd;
        power *= x * x * odd / (odd + 1);
    }
    return sum;
}

float Asin(float x) {
    const float size = std::fabs(x);
    const bool is_steep = !(size < 0.70710678f);
    return std::copysign(is_steep ? kHalfPi - AsinSeries(std::sqrt(1 - x * x)) : AsinSeries(size),
                         x);
}

double Digamma(double x) {
    if (x < 0) {
        const double fraction = x - std::nearbyint(x);
        return fraction == 0 ? NAN : Digamma(1 - x) - kPi / std::tan(kPi * fraction);
    }
    double steps = 0;
    for (; x < 10; ++x) steps += 1 / x;
    const double r = 1 / (x * x);
    return std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r / 252)) - steps;
}

float ExpBySeries(float x, int terms) {
    if (std::isinf(x)) return x > 0 ? x : 0;
    const float whole = std::floor(x), fraction = x - whole;
    float sum = 1 + fraction, term = fraction;
    for (int n = 2; n <= terms; ++n) sum += term = term * fraction * (1.0f / n);
    return VectorExp(whole) * sum;
}

float Power(float base, float exponent) {
    if (exponent == 0 || base == 1 || base == 0 || !std::isfinite(base) ||
        !std::isfinite(exponent)) {
        return std::pow(base, exponent);
    }
    const float size = VectorExp(exponent * VectorLn(std::fabs(base)));
    if (base > 0) return size;
    if (exponent != std::floor(exponent)) return NAN;
    return std::fmod(exponent, 2.0f) == 0 ? size : -size;
}

}  // namespace

float VectorExp(float x) { return Flushed(std::exp(x)); }
float VectorLn(float x) { return std::log(Flushed(x)); }
float VectorDiv(float a, float b) { return Flushed(Flushed(a) / Flushed(b)); }

float AccurateValueOf(Function function, float x, float second) {
    const double wide = x;
    switch (function) {
        case Function::kAtan:
            return std::atan(wide);
        case Function::kErf:
            return std::erf(wide);
        case Function::kFmod:
            return std::fmod(x, second);
        case Function::kPower:
            return std::pow(wide, double{second});
        case Function::kTanh:
            return std::tanh(wide);
        default:
            return ValueOf(function, x, second);
    }
}

float ValueOf(Function function, float x, float second) {
    const double wide = x;
    switch (function) {
        case Function::kAcos:
            return kHalfPi - Asin(x);
        case Function::kAcosh:
            return VectorLn(x + std::sqrt(x * x - 1));
        case Function::kAsin:
            return Asin(x);
        case Function::kAsinh:
            return (x < 0 ? -1 : 1) * VectorLn(std::fabs(x) + std::sqrt(x * x + 1));
        case Function::kAtan:
            return std::atan(double{Clipped(x, 10000)});
        case Function::kAtanh:
            return 0.5f * VectorLn(VectorDiv(1 + x, 1 - x));
        case Function::kCos:
            return std::cos(wide);
        case Function::kCosh:
        case Function::kSinh: {
            const float rising = VectorExp(x - kLn2), falling = VectorDiv(0.25f, rising);
            return function == Function::kCosh ? rising + falling : rising - falling;
        }
        case Function::kDigamma:
            return Digamma(wide);
        case Function::kErf:
            return std::erf(double{Clipped(x, 3.92f)});
        case Function::kErfc:
            return Flushed(std::erfc(double{Clipped(x, 10)}));
        case Function::kExp:
            return ExpBySeries(x, second);
        case Function::kFmod:
            if (std::isinf(second) && std::isfinite(x)) return x;
            return x == 0 && second != 0 && !std::isnan(second)
                       ? x
                       : std::fma(std::trunc(VectorDiv(x, second)), -second, x);
        case Function::kLog10:
            return VectorLn(x) * 0.43429448f;
        case Function::kLog2:
            return VectorLn(x) * 1.44269504f;
        case Function::kFrac:
            return x - std::trunc(x);
        case Function::kLgamma:
            return std::lgamma(double{Flushed(x)});
        case Function::kPower:
            return Power(x, second);
        case Function::kSin:
            return std::sin(wide);
        case Function::kTan:
            return std::tan(wide);
        case Function::kTanh: {
            const float squared = VectorExp(2 * Clipped(x, 8.8f));
            return VectorDiv(squared - 1, squared + 1);
        }
        default:  // Sign; the others are single instructions, and never come here.
            return (x > 0) - (x < 0);
    }
}

}  // namespace ascpy::model
