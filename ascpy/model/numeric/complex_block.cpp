// The library builds complex arithmetic from real instructions, each of which rounds.
#include <cstring>

#include "numeric/blocks.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

// One component of every lane of a block.
template <typename T>
struct Part {
    T lane[kBlockLanes];

    Part Apply(Op op, const Part& other) const {
        Part result;
        FloatBlock({op, kTypeOf<T>}, result.lane, lane, other.lane, nullptr);
        return result;
    }
    Part Apply(Op op) const { return Apply(op, *this); }
    Part operator+(const Part& other) const { return Apply(Op::kAdd, other); }
    Part operator-(const Part& other) const { return Apply(Op::kSub, other); }
    Part operator*(const Part& other) const { return Apply(Op::kMul, other); }
    Part operator/(const Part& other) const { return Apply(Op::kDiv, other); }
};

template <typename T>
struct Parts {
    Part<T> re;
    Part<T> im;

    static Parts Split(const void* lanes) {
        Parts parts;
        for (uint32_t i = 0; i < kBlockLanes; ++i) {
            parts.re.lane[i] = static_cast<const T*>(lanes)[2 * i];
            parts.im.lane[i] = static_cast<const T*>(lanes)[2 * i + 1];
        }
        return parts;
    }

    void StoreLane(void* lanes, uint32_t i) const {
        static_cast<T*>(lanes)[2 * i] = re.lane[i];
        static_cast<T*>(lanes)[2 * i + 1] = im.lane[i];
    }
};

// Smith's method: scale by the ratio of the divisor's smaller component to its larger.
template <typename T>
void Divide(void* out, const Parts<T>& a, const Parts<T>& b) {
    Part<T> one;
    for (T& lane : one.lane) lane = 1;
    const Part<T> re_size = b.re.Apply(Op::kAbs), im_size = b.im.Apply(Op::kAbs);
    const Parts<T> by_zero = {a.re / re_size, a.im / im_size};
    Part<T> ratio = b.im / b.re;
    Part<T> scale = one / (b.re + b.im * ratio);
    const Parts<T> by_real = {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
    ratio = b.re / b.im;
    scale = one / (b.im + b.re * ratio);
    const Parts<T> by_imaginary = {(a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale};
    for (uint32_t i = 0; i < kBlockLanes; ++i) {
        const float re = re_size.lane[i], im = im_size.lane[i];
        (re == 0 && im == 0 ? by_zero : re >= im ? by_real : by_imaginary).StoreLane(out, i);
    }
}

template <typename T>
void Run(Op op, void* out, const void* first, const void* second) {
    const Parts<T> a = Parts<T>::Split(first);
    if (op == Op::kModulus) {
        const Part<T> modulus = (a.re * a.re + a.im * a.im).Apply(Op::kSqrt);
        std::memcpy(out, modulus.lane, sizeof(modulus));
        return;
    }
    const Parts<T> b = Parts<T>::Split(second);
    if (op == Op::kDiv) return Divide(out, a, b);
    const Parts<T> result = op == Op::kMul
                                ? Parts<T>{a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im}
                                : Parts<T>{a.re.Apply(op, b.re), a.im.Apply(op, b.im)};
    for (uint32_t i = 0; i < kBlockLanes; ++i) result.StoreLane(out, i);
}

}  // namespace

void ComplexBlock(const Arithmetic& how, void* out, const void* a, const void* b, const void*) {
    if (how.type == Type::kC32) return Run<half>(how.op, out, a, b);
    Run<float>(how.op, out, a, b);
}

}  // namespace ascpy::model
