#include "timing/vector/routines.h"

namespace ascpy::model::timing {
namespace {

// Counted from the vendor's dav_3510 headers, without the instructions that a loop need not repeat.
constexpr Routine kBothHalves{"sS", 3};
constexpr Routine kLongAdd{"II", 3, 1};
constexpr Routine kLongAbs{"SIIsS", 5, 2};
constexpr Routine kLongAbsSub{"IISIIsS", 5, 2};
constexpr Routine kLongMultiply{"III", 6};
constexpr Routine kLongMultiplyAdd{"IIIiI", 8, 1};
constexpr Routine kLongExtreme{"sSsSsSsS", 6, 3};
constexpr Routine kLongShift{"IisssSsS", 7};
constexpr Routine kLongEquality{"SS", 4, 1};
constexpr Routine kLongOrder{"sSsS", 6, 3};
constexpr Routine kLongSum{"SRsrrSIsisSX", 5};
constexpr Routine kLongReduceExtreme{"RSSRssS", 4, 3};
// The masks are fitted: trait. As written it holds ten, but only a ninth in all slows the device.
constexpr Routine kLongDivide{
    "siissSIIsSsssssssssXCcXDIXCcXIIIsSiIiIiiIiIIiiIiIIIsSiIiIiiIiIiIIiIiIiiIiIIiiIIIiIssSSIIiisSs"
    "sssSSIIsSsSssssiIsSsS",
    25, 7};
constexpr Routine kComplexMultiply{"ssSssS", 6};
constexpr Routine kComplexDivide{"SsSsSSdsdsSDSSDssssssSSdssdsssssssS", 11, 4};
constexpr Routine kExactDivide{"dssssSSIsISISSsSSSiissSssSSsSSS", 13, 2};
constexpr Routine kSubnormalDivide{
    "SsssssssssSsSsssSsssiisssssdsssssssSsSsIISSsisissSSsSisSSsSSISssSSisSSSSsssSsISSSsssS", 20, 6};
// It holds eight masks as written. The compiler is taken to save one, as in kLongDivide.
constexpr Routine kExactSubnormalDivide{
    "SsSsSsSsSSssssssssSsIiSssssdssssSSIsISISSsSSSiissSssSSsSSSsSSsSSSssssiisssisISSssssiSsssssisS"
    "SssiSsssssSSssisSSsssS",
    29, 7};
constexpr Routine kExactSqrt{"sSSDDsSSsSSSsSsSSSssssS", 7, 2};
// For floats, then for halves.
constexpr Routine kSubnormalExp[] = {{"DSSDDSS", 3, 1}, {"HSSHHSS", 3, 1}};
constexpr Routine kSubnormalLnOrSqrt[] = {{"sSSDSS", 2, 1}, {"sSSHSS", 2, 1}};
constexpr Routine kScaledLn[] = {{"DS", 1}, {"XCcDdSsCcXXS", 3, 4}};

// Assumed: the compiler expands these, or only calls on tensors have them.
constexpr Routine kIntegerDivide{"cCDICIIiIIsSiSiIsSS", 6, 2};
constexpr Routine kReciprocalRoot[] = {{"sDDSS", 3, 1}, {"sHHSS", 3, 1}};
constexpr Routine kDoubleCast{"sSsSiIsSsSiIsSsSiIsSsSiIsSsSiIsSsSiIsSsSiIsSsSiI", 8, 3};
constexpr Routine kThenRelu[] = {{"SS"}, {"IS"}};
constexpr Routine kDequantize{"CSSSC"};
constexpr Routine kAddDequantizeRelu{"ICSSSSC"};

constexpr Work InSoftware(Work work, const Routine& routine, bool splits = false) {
    work.routine = &routine;
    work.splits = splits;
    return work;
}

const Routine& PairedRoutine(Op op, bool is_complex) {
    switch (op) {
        case Op::kAdd:
        case Op::kSub:
        case Op::kNeg:
            return is_complex ? kBothHalves : kLongAdd;
        case Op::kMul:
            return is_complex ? kComplexMultiply : kLongMultiply;
        case Op::kDiv:
        case Op::kReciprocal:
            return is_complex ? kComplexDivide : kLongDivide;
        case Op::kAbs:
            return kLongAbs;
        case Op::kAbsSub:
        case Op::kAddRelu:
        case Op::kSubRelu:
            return kLongAbsSub;
        case Op::kMulAddDst:
        case Op::kMulDstAdd:
        case Op::kMulDstAddRelu:
            return kLongMultiplyAdd;
        case Op::kMax:
        case Op::kMin:
        case Op::kRelu:
            return kLongExtreme;
        case Op::kShiftLeft:
        case Op::kShiftRight:
            return kLongShift;
        case Op::kModulus:
            return kReciprocalRoot[0];
        default:
            return kBothHalves;
    }
}

Work SlowWork(Op op, bool halves, Precision precision) {
    const Work one = halves ? rates::kSlowHalves : rates::kSlowFloats;
    const auto [keeps_subnormals, is_exact] = precision;
    if (op == Op::kLog2 || op == Op::kLog10) return InSoftware(one, kScaledLn[halves]);
    if (op == Op::kRsqrt) return InSoftware(one, kReciprocalRoot[halves]).Assumed();
    if (!keeps_subnormals && !is_exact) return one;
    if (op == Op::kDiv || op == Op::kReciprocal) {
        if (!is_exact) return InSoftware(one, kSubnormalDivide);
        return InSoftware(one, keeps_subnormals ? kExactSubnormalDivide : kExactDivide);
    }
    if (op == Op::kSqrt && is_exact) return InSoftware(one, kExactSqrt);
    return InSoftware(one, (op == Op::kExp ? kSubnormalExp : kSubnormalLnOrSqrt)[halves]);
}

}  // namespace

Work WorkOf(Op op, Type type, uint32_t count, Precision precision) {
    const bool integer = IsIn(type, kInts);
    if (IsPaired(type) && !(op == Op::kCopy && count == 1))
        return InSoftware(rates::kSimple, PairedRoutine(op, !integer), count == 1);
    const Work add = integer ? rates::kInteger : rates::kSimple;
    switch (op) {
        case Op::kAbs:
        case Op::kNeg:
        case Op::kAdd:
        case Op::kSub:
        case Op::kMul:
        case Op::kAbsSub:
        case Op::kMulAddDst:
        case Op::kMulDstAdd:
            return add;
        case Op::kAddRelu:
        case Op::kSubRelu:
        case Op::kMulDstAddRelu:
            return InSoftware(add, kThenRelu[integer]);
        case Op::kDiv:
        case Op::kReciprocal:
            if (integer) return InSoftware(add, kIntegerDivide).Assumed();
            [[fallthrough]];
        case Op::kExp:
        case Op::kExpSub:
        case Op::kLn:
        case Op::kLog2:
        case Op::kLog10:
        case Op::kSqrt:
        case Op::kRsqrt:
            return SlowWork(op, SizeOf(type) == 2, precision);
        case Op::kRoundToIntegral:
            return rates::kOtherCast;
        case Op::kDequantize:
            return InSoftware(rates::kOtherCast, kDequantize).Assumed();
        case Op::kAddDeqRelu:
            return InSoftware(rates::kOtherCast, kAddDequantizeRelu).Assumed();
        default:
            return rates::kSimple;
    }
}

Work CastWork(Type to, Type from) {
    if (to == Type::kF64 || from == Type::kF64)
        return InSoftware(rates::kOtherCast, kDoubleCast).Assumed();
    const bool plain = IsIn(to, kFloats) && IsIn(from, kFloats) && BitsOf(to) != BitsOf(from);
    return plain ? rates::kFloatCast : rates::kOtherCast;
}

Work CompareWork(CMPMODE mode, Type type, uint32_t count) {
    if (!IsPaired(type)) return rates::kSimple;
    const bool for_equality = mode == CMPMODE::EQ || mode == CMPMODE::NE;
    return InSoftware(rates::kSimple, for_equality ? kLongEquality : kLongOrder, count == 1);
}

Work SelectWork(Type type, uint32_t count) {
    if (BitsOf(type) < 64 && count == 1) return rates::kSimple;
    return InSoftware(rates::kSimple, kBothHalves, count == 1);
}

Work ReduceWork(ReduceType kind, Type type, uint32_t count) {
    if (!IsPaired(type)) return rates::kReduce;
    return InSoftware(rates::kReduce, kind == ReduceType::SUM ? kLongSum : kLongReduceExtreme,
                      count == 1);
}

}  // namespace ascpy::model::timing
