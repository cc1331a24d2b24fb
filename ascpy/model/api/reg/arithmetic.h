// Lane-by-lane arithmetic on registers.
#pragma once

#include "api/reg/registers.h"
#include "api/vector/shorthand.h"

namespace ascpy::model {

using AscendC::Reg::MaskMergeMode;

// A register, or a scalar that every lane sees.
struct Source {
    RegRef ref = {};
    uint64_t bits = 0;
};

template <typename R, typename U>
Source ScalarFor(U value) {
    static_assert(std::is_convertible_v<U, typename R::ActualT>,
                  "the scalar does not convert to the register's type");
    return {{}, BitPattern(static_cast<typename R::ActualT>(value))};
}

// Inactive lanes of dst become zero, or keep their value if `merging`. A null mask is all on.
void ComputeLanes(const char* name, const Formula& formula, RegRef dst, const Source& a,
                  const Source& b, const Register* mask, bool merging, Site site);
// The same, as the last part of an instruction that has been timed.
void ApplyFormula(const char* name, const Formula& formula, RegRef dst, const Source& a,
                  const Source& b, const Register* mask, bool merging, Site site);
void CompareRegisters(CMPMODE mode, Register& dst, RegRef a, const Source& b, const Register& mask,
                      Site site);
void AddWithCarry(bool subtract, Register& carry, RegRef dst, RegRef a, RegRef b,
                  const Register* carry_in, const Register& mask, Site site);
void MultiplyLong(RegRef low, RegRef high, RegRef a, RegRef b, const Register& mask, Site site);

// The `mode` of Div, Exp and their like is a merge mode, or points to a struct with an algorithm.
template <typename T, auto mode>
constexpr bool ModeTakes() {
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        return mode->mrgMode == MaskMergeMode::ZEROING && AlgoTakes<T>(mode->algo);
    } else {
        return mode == MaskMergeMode::ZEROING;
    }
}

template <auto mode>
constexpr Precision PrecisionOfMode() {
    if constexpr (std::is_same_v<decltype(mode), const AscendC::Reg::SqrtSpecificMode*>) {
        return mode->precisionMode ? Precision{true, true} : PrecisionOf(mode->algo);
    } else if constexpr (std::is_same_v<decltype(mode), const AscendC::Reg::DivSpecificMode*>) {
        const Precision asked = PrecisionOf(mode->algo);
        return {asked.keeps_subnormals, asked.is_exact || mode->precisionMode};
    } else if constexpr (std::is_pointer_v<decltype(mode)>) {
        return PrecisionOf(mode->algo);
    } else {
        return {};
    }
}

template <auto mode, typename R>
void ComputeZeroing(const char* name, Op op, R& dst, const Source& a, const Source& b,
                    const AscendC::Reg::MaskReg& mask, Site site) {
    static_assert(ModeTakes<typename R::ActualT, mode>(),
                  "this operation has no MERGING mode, or no such algorithm for this type");
    ComputeLanes(name, Uniform<typename R::ActualT>(op, PrecisionOfMode<mode>()), Ref(dst), a, b,
                 &mask.bits, false, site);
}

}  // namespace ascpy::model

namespace AscendC::Reg {

#define ASCPY_REG_UNARY(Name, op, Mode, types)                                              \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U>     \
    void Name(U& dstReg, U& srcReg, MaskReg& mask, ASCPY_SITE) {                            \
        using namespace ascpy::model;                                                       \
        ASCPY_HOLDS(Name, T, U, types);                                                     \
        ComputeZeroing<mode>("Reg::" #Name, Op::op, dstReg, {Ref(srcReg)}, {}, mask, site); \
    }

ASCPY_REG_UNARY(Abs, kAbs, MaskMergeMode, kSignedInts | kIeeeFloats)
ASCPY_REG_UNARY(Neg, kNeg, MaskMergeMode, kSignedInts | kIeeeFloats)
ASCPY_REG_UNARY(Not, kNot, MaskMergeMode, kInts | kIeeeFloats)
ASCPY_REG_UNARY(Relu, kRelu, MaskMergeMode, (kIeeeFloats | kSetOf<int32_t, int64_t>))
ASCPY_REG_UNARY(Exp, kExp, auto, kIeeeFloats)
ASCPY_REG_UNARY(Sqrt, kSqrt, auto, kIeeeFloats)
ASCPY_REG_UNARY(Ln, kLn, auto, kIeeeFloats)
ASCPY_REG_UNARY(Log, kLn, auto, kIeeeFloats)
ASCPY_REG_UNARY(Log2, kLog2, auto, kIeeeFloats)
ASCPY_REG_UNARY(Log10, kLog10, auto, kIeeeFloats)
#undef ASCPY_REG_UNARY

#define ASCPY_REG_BINARY(Name, op, Mode, types)                                                   \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U>           \
    void Name(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {                     \
        using namespace ascpy::model;                                                             \
        ASCPY_HOLDS(Name, T, U, types);                                                           \
        ComputeZeroing<mode>("Reg::" #Name, Op::op, dstReg, {Ref(srcReg0)}, {Ref(srcReg1)}, mask, \
                             site);                                                               \
    }

ASCPY_REG_BINARY(Sub, kSub, MaskMergeMode, kReals | kComplexes)
ASCPY_REG_BINARY(Mul, kMul, MaskMergeMode, (kReals & ~kInt8s) | kComplexes)
ASCPY_REG_BINARY(Div, kDiv, auto, kMidInts | kInt64s | kIeeeFloats | kComplexes)
ASCPY_REG_BINARY(And, kAnd, MaskMergeMode, kInts | kSetOf<bool>)
ASCPY_REG_BINARY(Or, kOr, MaskMergeMode, kInts | kSetOf<bool>)
ASCPY_REG_BINARY(Xor, kXor, MaskMergeMode, kInts | kSetOf<bool>)
ASCPY_REG_BINARY(Prelu, kPrelu, MaskMergeMode, kIeeeFloats)
ASCPY_REG_BINARY(AbsSub, kAbsSub, MaskMergeMode, kIeeeFloats | kSetOf<int64_t>)
ASCPY_REG_BINARY(FusedAbsSub, kAbsSub, MaskMergeMode, kIeeeFloats | kSetOf<int64_t>)
ASCPY_REG_BINARY(MulAddDst, kMulAddDst, MaskMergeMode, kReals & ~kInt8s)
ASCPY_REG_BINARY(Mula, kMulAddDst, MaskMergeMode, kReals & ~kInt8s)
ASCPY_REG_BINARY(MulDstAdd, kMulDstAdd, MaskMergeMode, kFloats)
ASCPY_REG_BINARY(FusedMulDstAdd, kMulDstAdd, MaskMergeMode, kFloats)
#undef ASCPY_REG_BINARY

#define ASCPY_REG_MERGING(Name, types)                                                           \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U> \
    void Name(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {                    \
        using namespace ascpy::model;                                                            \
        ASCPY_HOLDS(Name, T, U, types);                                                          \
        static_assert(mode != MaskMergeMode::UNKNOWN, "the mode must be ZEROING or MERGING");    \
        ComputeLanes("Reg::" #Name, Uniform<typename U::ActualT>(Op::k##Name), Ref(dstReg),      \
                     {Ref(srcReg0)}, {Ref(srcReg1)}, &mask.bits, mode == MaskMergeMode::MERGING, \
                     site);                                                                      \
    }

ASCPY_REG_MERGING(Add, kReals | kComplexes)
ASCPY_REG_MERGING(Max, kReals)
ASCPY_REG_MERGING(Min, kReals)
#undef ASCPY_REG_MERGING

#define ASCPY_REG_SCALAR(Name, op, types, scalar_types)                                          \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, \
              typename S>                                                                        \
    void Name(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask, ASCPY_SITE) {                  \
        using namespace ascpy::model;                                                            \
        ASCPY_HOLDS(Name, T, S, types);                                                          \
        static_assert(Takes<U>(scalar_types),                                                    \
                      "Reg::" #Name " does not take a scalar of this type");                     \
        ComputeZeroing<mode>("Reg::" #Name, Op::op, dstReg, {Ref(srcReg)},                       \
                             ScalarFor<S>(scalarValue), mask, site);                             \
    }
#define ASCPY_MULTIPLIED (kMidInts | kInt64s | kIeeeFloats | kComplexes)

ASCPY_REG_SCALAR(Adds, kAdd, kReals | kComplexes, kReals | kComplexes)
ASCPY_REG_SCALAR(Muls, kMul, ASCPY_MULTIPLIED, ASCPY_MULTIPLIED)
ASCPY_REG_SCALAR(Maxs, kMax, kReals, kReals)
ASCPY_REG_SCALAR(Mins, kMin, kReals, kReals)
ASCPY_REG_SCALAR(LeakyRelu, kPrelu, kIeeeFloats, kIeeeFloats)
ASCPY_REG_SCALAR(Axpy, kMulAddDst, kIeeeFloats | kInt64s, kIeeeFloats | kInt64s)
#undef ASCPY_MULTIPLIED
#undef ASCPY_REG_SCALAR

#define ASCPY_REG_SHIFTS(Name)                                                                   \
    template <typename T = DefaultType, typename U = DefaultType,                                \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>               \
    void Name(S& dstReg, S& srcReg0, V& srcReg1, MaskReg& mask, ASCPY_SITE) {                    \
        using namespace ascpy::model;                                                            \
        ASCPY_HOLDS(Name, T, S, kInts);                                                          \
        static_assert(Holds<U, V>(kSignedInts) && sizeof(S) == sizeof(V) &&                      \
                          sizeof(typename S::ActualT) == sizeof(typename V::ActualT),            \
                      "shift amounts are signed, and as wide as the data");                      \
        ComputeZeroing<mode>("Reg::" #Name, Op::k##Name, dstReg, {Ref(srcReg0)}, {Ref(srcReg1)}, \
                             mask, site);                                                        \
    }                                                                                            \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, \
              typename S>                                                                        \
    void Name##s(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask, ASCPY_SITE) {               \
        using namespace ascpy::model;                                                            \
        ASCPY_HOLDS(Name##s, T, S, kInts);                                                       \
        static_assert(std::is_same_v<U, int16_t>, "the shift amount must be an int16_t");        \
        const int amount = scalarValue < 0 ? -1 : scalarValue > 64 ? 64 : scalarValue;           \
        ComputeZeroing<mode>("Reg::" #Name "s", Op::k##Name, dstReg, {Ref(srcReg)},              \
                             ScalarFor<S>(amount), mask, site);                                  \
    }

ASCPY_REG_SHIFTS(ShiftLeft)
ASCPY_REG_SHIFTS(ShiftRight)
#undef ASCPY_REG_SHIFTS

#define ASCPY_REG_CARRY(Name, WithCarryIn, subtract)                                          \
    template <typename T = DefaultType, typename U>                                           \
    void Name(MaskReg& carry, U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) { \
        using namespace ascpy::model;                                                         \
        ASCPY_HOLDS(Name, T, U, kInt32s);                                                     \
        AddWithCarry(subtract, carry.bits, Ref(dstReg), Ref(srcReg0), Ref(srcReg1), nullptr,  \
                     mask.bits, site);                                                        \
    }                                                                                         \
    template <typename T = DefaultType, typename U>                                           \
    void WithCarryIn(MaskReg& carry, U& dstReg, U& srcReg0, U& srcReg1, MaskReg& carrySrc,    \
                     MaskReg& mask, ASCPY_SITE) {                                             \
        using namespace ascpy::model;                                                         \
        ASCPY_HOLDS(WithCarryIn, T, U, kInt32s);                                              \
        AddWithCarry(subtract, carry.bits, Ref(dstReg), Ref(srcReg0), Ref(srcReg1),           \
                     &carrySrc.bits, mask.bits, site);                                        \
    }

ASCPY_REG_CARRY(Add, AddC, false)
ASCPY_REG_CARRY(Sub, SubC, true)
ASCPY_REG_CARRY(AddCarryOut, AddCarryOuts, false)
ASCPY_REG_CARRY(SubCarryOut, SubCarryOuts, true)
#undef ASCPY_REG_CARRY

template <typename T = DefaultType, typename U>
void Mull(U& dstReg0, U& dstReg1, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Mull, T, U, kInt32s);
    MultiplyLong(Ref(dstReg0), Ref(dstReg1), Ref(srcReg0), Ref(srcReg1), mask.bits, site);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Compare, T, U, kReals);
    CompareRegisters(mode, dst.bits, Ref(srcReg0), {Ref(srcReg1)}, mask.bits, site);
}

#define ASCPY_REG_COMPARES(Name)                                                                   \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S>        \
    void Name(MaskReg& dst, U& srcReg, S scalarValue, MaskReg& mask, ASCPY_SITE) {                 \
        using namespace ascpy::model;                                                              \
        ASCPY_HOLDS(Name, T, U, kReals);                                                           \
        CompareRegisters(mode, dst.bits, Ref(srcReg), ScalarFor<U>(scalarValue), mask.bits, site); \
    }

ASCPY_REG_COMPARES(Compares)
ASCPY_REG_COMPARES(CompareScalar)
#undef ASCPY_REG_COMPARES

}  // namespace AscendC::Reg
