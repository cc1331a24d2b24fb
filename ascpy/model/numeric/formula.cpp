#include "numeric/formula.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/ctrl.h"
#include "numeric/convert.h"

namespace ascpy::model {
namespace {

struct Scratch {
    uint64_t words[kMaxLanes];
};

uint32_t BytesFor(Type type, uint32_t count) { return (count * BitsOf(type) + 7) / 8; }

// Raises the tags of each result lane to the worst of its source lane.
void Taint(Tag* tags, Type dst, Lanes source, Type src, uint32_t count) {
    if (source.tags == nullptr || WorstTag(source.tags, BytesFor(src, count)) == kDefined) return;
    for (uint32_t lane = 0; lane < count; ++lane) {
        const Tag tag = LaneTag(source.From(lane * BitsOf(src) / 8), 0, SizeOf(src));
        Tag* first = tags + lane * BitsOf(dst) / 8;
        for (uint32_t i = 0; i < SizeOf(dst); ++i) first[i] = std::max(first[i], tag);
    }
}

// Bitwise results depend byte by byte, and not at all on garbage that the other operand masks.
void TagBitwise(Op op, Tag* tags, Lanes a, Lanes b, uint32_t bytes) {
    std::memcpy(tags, a.tags, bytes);
    if (b.tags == nullptr || (WorstTag(a.tags, bytes) | WorstTag(b.tags, bytes)) == kDefined)
        return;
    const int absorbing = op == Op::kAnd ? 0 : op == Op::kOr ? 0xFF : -1;
    for (uint32_t i = 0; i < bytes; ++i) {
        const bool decided = (a.tags[i] == kDefined && a.data[i] == absorbing) ||
                             (b.tags[i] == kDefined && b.data[i] == absorbing);
        tags[i] = decided ? kDefined : std::max(a.tags[i], b.tags[i]);
        if (decided || !(IsPartial(a.tags[i]) || IsPartial(b.tags[i]))) continue;
        const uint8_t in_a = UndefinedBits(a.tags[i]), in_b = UndefinedBits(b.tags[i]);
        const uint8_t absorbed =
            absorbing < 0 ? 0
                          : (~in_a & ~(a.data[i] ^ absorbing)) | (~in_b & ~(b.data[i] ^ absorbing));
        tags[i] = TagOfBits((in_a | in_b) & ~absorbed, tags[i]);
    }
}

void EvaluateTags(const Formula& formula, Tag* tags, Lanes a, Lanes b, Lanes d, uint32_t count) {
    const Op op = formula.op;
    const uint32_t bytes = BytesFor(formula.dst, count);
    if (formula.dst == formula.src &&
        (op == Op::kCopy || op == Op::kNot || (op >= Op::kAnd && op <= Op::kXor))) {
        return TagBitwise(op, tags, a, b, bytes);
    }
    std::memset(tags, kDefined, bytes);
    Taint(tags, formula.dst, a, formula.src, count);
    Taint(tags, formula.dst, b, formula.src, count);
    Taint(tags, formula.dst, d, formula.dst, count);
}

void Dequantize(bool add_relu, uint8_t* out, Lanes a, Lanes b, uint32_t count) {
    int32_t sums[kMaxLanes];
    float scaled[kMaxLanes];
    Compute({add_relu ? Op::kAdd : Op::kCopy, Type::kS32}, sums, a.data, b.data, nullptr, count);
    for (uint32_t i = 0; i < count; ++i) {
        scaled[i] = static_cast<float>(sums[i]) * 0x1p-17f * core->special.deq_scale * 0x1p17f;
    }
    if (add_relu) Compute({Op::kRelu, Type::kF32}, scaled, scaled, nullptr, nullptr, count);
    Convert(Type::kF16, out, Type::kF32, scaled, count,
            RoundingFor(Type::kF16, Type::kF32, RoundMode::CAST_RINT, true));
}

const void* Widened(const Formula& formula, Lanes source, uint32_t count, Scratch& scratch) {
    if (source.data == nullptr || formula.src == formula.type) return source.data;
    Convert(formula.type, &scratch, formula.src, source.data, count, {});
    return &scratch;
}

void EvaluateData(const Formula& formula, uint8_t* data, Lanes a, Lanes b, Lanes d,
                  uint32_t count) {
    const Op op = formula.op;
    if (op == Op::kDequantize || op == Op::kAddDeqRelu)
        return Dequantize(op == Op::kAddDeqRelu, data, a, b, count);
    Arithmetic how = {op, formula.type, formula.precision.keeps_subnormals, formula.round};
    if (op == Op::kRoundToIntegral && how.type == Type::kC64) {
        how.type = Type::kF32;
        return Compute(how, data, a.data, nullptr, nullptr, 2 * count);
    }
    Scratch scratch[3];
    const void* result = Widened(formula, a, count, scratch[0]);
    const void* second = Widened(formula, b, count, scratch[1]);
    if (formula.dst == formula.type || op == Op::kModulus)
        return Compute(how, data, result, second, d.data, count);
    if (op != Op::kCopy) {
        Compute(how, &scratch[2], result, second, nullptr, count);
        result = &scratch[2];
    }
    Convert(formula.dst, data, formula.type, result, count,
            RoundingFor(formula.dst, formula.type, formula.round, formula.asks_saturation));
}

bool MayObeyOverflowMode(const Formula& formula) {
    const auto is_narrow = [](Type type) {
        return !IsIn(type, kInts | kSetOf<bool, float, double, complex64>);
    };
    return is_narrow(formula.dst) || (formula.op != Op::kCopy && is_narrow(formula.type));
}

void TagOverflows(const Formula& formula, const uint8_t* data, Tag* tags, Lanes a, Lanes b, Lanes d,
                  uint32_t count) {
    const OtherOverflowMode flipped;
    Scratch scratch;
    auto* const other = reinterpret_cast<uint8_t*>(scratch.words);
    const uint32_t bytes = BytesFor(formula.dst, count), size = SizeOf(formula.dst);
    std::memcpy(other, data, bytes);
    EvaluateData(formula, other, a, b, d, count);
    if (std::memcmp(other, data, bytes) == 0) return;
    for (uint32_t at = 0; at < bytes; at += size) {
        if (tags[at] == kDefined && std::memcmp(other + at, data + at, size) != 0)
            std::memset(tags + at, kUnsetOverflowMode, size);
    }
}

}  // namespace

void Evaluate(const Formula& formula, uint8_t* data, Tag* tags, Lanes a, Lanes b, Lanes d,
              uint32_t count) {
    if (!ReadsSecond(formula.op)) b = {};
    if (!ReadsDestination(formula.op)) d = {};
    EvaluateTags(formula, tags, a, b, d, count);
    EvaluateData(formula, data, a, b, d, count);
    if (MayObeyOverflowMode(formula) && !IsOverflowModeKnown())
        TagOverflows(formula, data, tags, a, b, d, count);
}

bool CheckDomain(const char* name, const Formula& formula, Lanes a, Lanes b, uint32_t lane,
                 uint64_t index, Site site) {
    const Lanes operand = formula.op == Op::kReciprocal ? a : b;
    const uint32_t size = SizeOf(formula.type);
    if (LaneTag(operand, lane, size) != kDefined) return true;
    const uint64_t bits = LaneBits(operand, lane, size);
    if (formula.op == Op::kDiv || formula.op == Op::kReciprocal) {
        if (bits != 0) return true;
        Report(Fault::kBadArgument, site,
               "%s divides %s element %" PRIu64
               " by zero\nmask that element off, or replace zero divisors first",
               name, NameOf(formula.type), index);
        return false;
    }
    if (bits >> (8 * size - 1) == 0) return true;
    Report(Fault::kBadArgument, site,
           "%s shifts element %" PRIu64
           " by a negative amount, which is undefined\nshift the other way by a positive amount",
           name, index);
    return false;
}

}  // namespace ascpy::model
