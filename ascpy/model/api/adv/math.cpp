#include "api/adv/math.h"

#include <cmath>
#include <cstring>
#include <optional>

#include "api/adv/floats.h"
#include "api/queues.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

constexpr float kMaxRadians = 65504;
constexpr uint32_t kMaxExpTerms = 65;
// Assumed: how much longer the accurate algorithm takes than the quick one.
constexpr uint32_t kAccurateFactor = 3;

// Assumed: the issue cycles for 64 floats, from a count of the library's instructions.
uint32_t FloatCycles(Function function, uint32_t terms) {
    switch (function) {
        case Function::kFrac:
        case Function::kLog10:
        case Function::kLog2:
        case Function::kSign:
            return 4;
        case Function::kAcosh:
        case Function::kAtanh:
        case Function::kCosh:
        case Function::kSinh:
            return 11;
        case Function::kAsinh:
        case Function::kTanh:
            return 14;
        case Function::kExp:
            return 9 + 3 * terms;
        case Function::kErf:
        case Function::kFmod:
        case Function::kSin:
            return 29;
        case Function::kCos:
        case Function::kTan:
            return 37;
        case Function::kErfc:
        case Function::kPower:
            return 52;
        case Function::kAcos:
        case Function::kAsin:
            return 70;
        case Function::kAtan:
            return 88;
        case Function::kDigamma:
            return 270;
        default:
            return 400;
    }
}

// The functions that are one instruction, in the element's own type.
std::optional<Formula> AsInstruction(Function function, Type type, uint32_t terms) {
    const auto one = [&](Op op, RoundMode round = RoundMode::CAST_RINT) {
        return Formula{op, type, type, type, {}, round};
    };
    switch (function) {
        case Function::kCeil:
            return one(Op::kRoundToIntegral, RoundMode::CAST_CEIL);
        case Function::kFloor:
            return one(Op::kRoundToIntegral, RoundMode::CAST_FLOOR);
        case Function::kRound:
            return one(Op::kRoundToIntegral);
        case Function::kTrunc:
            return one(Op::kRoundToIntegral, RoundMode::CAST_TRUNC);
        case Function::kLog:
            return one(Op::kLn);
        case Function::kXor:
            return one(Op::kXor);
        case Function::kExp:
            if (terms == 0) return one(Op::kExp);
            [[fallthrough]];
        default:
            return std::nullopt;
    }
}

uint64_t TemporaryBytes(Function function, Type type, uint32_t terms, uint64_t count) {
    if (function == Function::kLgamma) return 4 * count;
    if (function == Function::kExp) return terms == 0 ? 0 : kVectorBytes;
    const bool widens_first = function == Function::kDigamma && type == Type::kF16;
    return widens_first ? 4 * ((count + 15) / 16 * 16 + count) : 0;
}

int64_t IntegerAt(Lanes lanes, uint32_t lane, Type type) {
    const uint32_t unused = IsIn(type, kSignedInts) ? 64 - BitsOf(type) : 0;
    return static_cast<int64_t>(LaneBits(lanes, lane, SizeOf(type)) << unused) >> unused;
}

uint64_t IntegerPower(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    uint64_t result = 1, square = base;
    for (uint64_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
        if (bits & 1) result *= square;
    }
    return result;
}

// Sign, or with exponents Power.
void OfIntegers(Type type, LaneBuffer& out, Lanes a, Lanes exponents, uint32_t lanes) {
    const uint32_t size = SizeOf(type);
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        const int64_t x = IntegerAt(a, lane, type);
        Tag tag = LaneTag(a, lane, size);
        uint64_t value = (x > 0) - (x < 0);
        if (exponents.data) {
            value = IntegerPower(x, IntegerAt(exponents, lane, type));
            tag = std::max(tag, LaneTag(exponents, lane, size));
        }
        out.Set(lane * size, value, size, tag);
    }
}

void OfFloats(const Sweep& sweep, Step step, Function function, bool is_accurate, Type type,
              uint32_t terms, LaneBuffer& out, Lanes a, Lanes b) {
    LaneBuffer first, second;
    Cast(Type::kF32, first, type, a, step.lanes);
    if (b.data) Cast(Type::kF32, second, type, b, step.lanes);
    const bool is_periodic = !is_accurate && (function == Function::kSin ||
                                              function == Function::kCos || function == Function::kTan);
    const auto value_of = is_accurate ? AccurateValueOf : ValueOf;
    for (uint32_t lane = 0; lane < step.lanes; ++lane) {
        const float x = FloatAt(first, lane);
        const Tag tag =
            std::max(LaneTag(first, lane, 4), b.data ? LaneTag(second, lane, 4) : Tag{});
        if (is_periodic && tag == kDefined && std::isfinite(x) && std::fabs(x) > kMaxRadians) {
            Report(Fault::kBadArgument, sweep.site,
                   "%s's element %u is %g, but its result is valid only within %g of 0\n"
                   "take the angle modulo 2 pi first",
                   sweep.name, step.repeat * sweep.lanes() + lane, x, kMaxRadians);
        }
        SetFloat(first, lane, value_of(function, x, b.data ? FloatAt(second, lane) : terms), tag);
    }
    const bool saturates = function == Function::kAcos || function == Function::kAsin ||
                           function == Function::kExp || function == Function::kLgamma ||
                           function == Function::kTan || function == Function::kDigamma;
    Cast(type, out, Type::kF32, first, step.lanes, saturates);
}

Touched Whole(const char* role, const Operand& operand, uint64_t count) {
    return {role, operand.ref, operand.kind == Operand::kTensor ? count * SizeOf(operand.type) : 0};
}

}  // namespace

void RunMath(const char* name, Function function, bool is_accurate, const Operand& dst,
             const Operand& src, const Operand& second, const Temporary& temporary, uint32_t count,
             Site site) {
    const Type type = src.type;
    const bool is_integer = IsIn(type, kInts);
    const bool loops = is_integer && function == Function::kPower && second.kind == Operand::kTensor;
    // The scalar unit reads the largest exponent back, to know how long to loop.
    if (loops && SizeOf(type) > 1) SignalThroughPipe(name, AscendC::HardEvent::V_S, site);
    if (loops) SignalThroughPipe(name, AscendC::HardEvent::S_V, site);
    const uint32_t terms = function == Function::kExp ? second.bits : 0;
    const Operand other = function == Function::kExp ? Operand{} : second;
    const std::optional<Formula> formula = AsInstruction(function, type, terms);
    const bool widens = !formula && !is_integer && function != Function::kSign;

    Sweep sweep(name, Counted(count), widens ? 32 : BitsOf(type), site);
    const char* role = other.kind == Operand::kTensor ? "src0" : "src";
    const Touched to = Whole("dst", dst, count), a = Whole(role, src, count),
                  b = Whole("src1", other, count);
    if (!(CheckField(name, "taylorExpandLevel", terms, 0, kMaxExpTerms, site) &&
          sweep.Reads(src, role) && sweep.Reads(other, "src1") && sweep.Writes(dst, "dst") &&
          Clobber(sweep.instruction, name, temporary, TemporaryBytes(function, type, terms, count),
                  {to, a, b}, site))) {
        return;
    }
    // That exponent is left in dst before anything is computed, even if nothing is.
    if (loops && SizeOf(type) > 1) {
        if (CheckApart(name, to, a, site)) CheckApart(name, to, b, site);
        if (count == 0 && sweep.instruction.Writes(dst.ref, "dst", 0, SizeOf(type)))
            std::memset(Tags(dst.ref), Buffers::TagOf(dst.ref.buffer), SizeOf(type));
    }
    CheckOverlap(sweep, dst, src, role);
    CheckOverlap(sweep, dst, other, "src1");
    if (formula) {
        sweep.Charge(*formula);
    } else {
        sweep.Charge(rates::kSimple.Assumed(),
                     loops ? 20 + 9 * std::min(BitsOf(type), 16u) : FloatCycles(function, terms) * (is_accurate ? kAccurateFactor : 1));
        if (widens && type == Type::kF16) sweep.Charge(rates::kFloatCast, 2);
    }

    LaneBuffer inputs[2], result;
    sweep.ForEachStep([&](Step step) {
        const Lanes x = sweep.Load(src, step, inputs[0]), y = sweep.Load(other, step, inputs[1]);
        if (formula) {
            Evaluate(*formula, result.data, result.tags, x, y, {}, step.lanes);
        } else if (is_integer) {
            OfIntegers(type, result, x, y, step.lanes);
        } else {
            OfFloats(sweep, step, function, is_accurate, type, terms, result, x, y);
        }
        sweep.Store(dst, step, result);
    });
}

void RunQuant(const Operand& dst, const Operand& src, const Temporary& temporary, half scale,
              half offset, uint32_t count, Site site) {
    const char* name = "AscendQuant";
    Sweep sweep(name, Counted(count), BitsOf(src.type), site);
    if (!(sweep.Reads(src, "src") && sweep.Writes(dst, "dst") &&
          Clobber(sweep.instruction, name, temporary, 0, {}, site))) {
        return;
    }
    CheckOverlap(sweep, dst, src, "src");
    if (src.type != Type::kF16) sweep.Charge(rates::kFloatCast);
    sweep.Charge(rates::kSimple, 2);
    sweep.Charge(rates::kOtherCast);

    LaneBuffer input, scales, offsets, even, odd;
    sweep.ForEachStep([&](Step step) {
        Cast(Type::kF16, even, src.type, sweep.Load(src, step, input), step.lanes);
        Evaluate(Uniform<half>(Op::kMul), odd.data, odd.tags, even,
                 sweep.Load(Scalar(scale), step, scales), {}, step.lanes);
        Evaluate(Uniform<half>(Op::kAdd), even.data, even.tags, odd,
                 sweep.Load(Scalar(offset), step, offsets), {}, step.lanes);
        Cast(Type::kS8, odd, Type::kF16, even, step.lanes);
        sweep.Store(dst, step, odd);
    });
}

}  // namespace ascpy::model
