#include "api/reg/arithmetic.h"

#include <algorithm>

#include "api/reg/mask_bits.h"

namespace ascpy::model {
namespace {

// `like` gives the shape that a scalar takes.
Lanes Read(const Source& source, RegRef like, RegisterPair& scratch) {
    if (source.ref.reg != nullptr) return Read(source.ref, scratch);
    uint64_t word = source.bits;
    for (uint32_t size = like.size(); size < 8; size *= 2) word |= word << 8 * size;
    std::fill_n(reinterpret_cast<uint64_t*>(scratch.data), like.bytes() / 8, word);
    std::fill_n(scratch.tags, like.bytes(), kDefined);
    return scratch;
}

Lineage LineageOf(const Source& source) {
    return source.ref.reg != nullptr ? LineageOf(source.ref) : 0;
}

// Works out two results for each 32-bit lane, as the low and high halves of `combine`.
template <typename Combine>
void CombineWords(RegisterPair& low, RegisterPair& high, RegRef a, RegRef b, const Register& mask,
                  Combine combine) {
    for (uint32_t lane = 0; lane < a.lanes(); ++lane) {
        Tag tag = std::max(LaneTag(*a.reg, lane, 4), LaneTag(*b.reg, lane, 4));
        const uint64_t both =
            combine(lane, LaneBits(*a.reg, lane, 4), LaneBits(*b.reg, lane, 4), tag);
        low.Set(4 * lane, both, 4, tag);
        high.Set(4 * lane, both >> 32, 4, tag);
    }
    const LaneMask active(mask, a.lanes());
    active.Apply(low, 4);
    active.Apply(high, 4);
}

}  // namespace

void ComputeLanes(const char* name, const Formula& formula, RegRef dst, const Source& a,
                  const Source& b, const Register* mask, bool merging, Site site) {
    if (IsTimed()) {
        const timing::Work work =
            timing::WorkOf(formula.op, formula.type, dst.count, formula.precision);
        if (merging && formula.op != Op::kCopy) {
            IssueMerging(work, site, dst, mask, a.ref, b.ref);
        } else {
            Issue(work, site, dst, mask, a.ref, b.ref,
                  merging || ReadsDestination(formula.op) ? dst : RegRef{});
        }
    }
    ApplyFormula(name, formula, dst, a, b, mask, merging, site);
}

void ApplyFormula(const char* name, const Formula& formula, RegRef dst, const Source& a,
                  const Source& b, const Register* mask, bool merging, Site site) {
    RegisterPair scratch[3], result;
    const bool keeps_old = merging || ReadsDestination(formula.op);
    const Lanes first = Read(a, dst, scratch[0]);
    const Lanes second = ReadsSecond(formula.op) ? Read(b, dst, scratch[1]) : Lanes{};
    const Lanes old = keeps_old ? Read(dst, scratch[2]) : Lanes{};
    Evaluate(formula, result.data, result.tags, first, second, old, dst.lanes());
    Lineage lineage = LineageOf(a) | LineageOf(b) | (keeps_old ? LineageOf(dst) : 0);
    if (mask != nullptr) {
        const LaneMask active(*mask, dst.lanes());
        // A scalar operand is the same in every lane, so one lane speaks for all.
        for (uint32_t lane = 0; HasDomain(formula) && lane < dst.lanes(); ++lane) {
            if (!active.IsOn(lane) || active.TagOf(lane) != kDefined) continue;
            if (!CheckDomain(name, formula, first, second, lane, lane, site) ||
                b.ref.reg == nullptr)
                break;
        }
        active.Apply(result, dst.size(), merging ? old : Lanes{});
        lineage |= mask->lineage;
    }
    Assign(dst, result, lineage);
}

void CompareRegisters(CMPMODE mode, Register& dst, RegRef a, const Source& b, const Register& mask,
                      Site site) {
    if (IsTimed()) Issue(timing::CompareWork(mode, a.type, a.count), site, dst, a, b.ref, mask);
    RegisterPair scratch[2], result;
    const Lanes first = Read(a, scratch[0]), second = Read(b, a, scratch[1]);
    uint8_t truth[kVectorBytes];
    CompareLanes(mode, a.type, truth, first.data, second.data, a.lanes());
    const bool defined =
        (WorstTag(first.tags, a.bytes()) | WorstTag(second.tags, a.bytes())) == kDefined;
    const uint32_t lanes = a.lanes(), lane_bits = kVectorBytes / lanes;
    result.Clear(0, kVectorBytes);
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        result.data[lane * lane_bits] = truth[lane] * kMaskOn;
        if (!defined)
            result.tags[lane * lane_bits] =
                std::max(LaneTag(first, lane, a.size()), LaneTag(second, lane, a.size()));
    }
    LaneMask(mask, lanes).Apply(result, lane_bits);
    Assign(dst, result, LineageOf(a) | LineageOf(b) | mask.lineage);
}

void AddWithCarry(bool subtract, Register& carry, RegRef dst, RegRef a, RegRef b,
                  const Register* carry_in, const Register& mask, Site site) {
    IssuePair(rates::kInteger, site, dst, carry, a, b, carry_in, mask);
    RegisterPair sums, carries;
    CombineWords(sums, carries, a, b, mask, [&](uint32_t lane, uint64_t x, uint64_t y, Tag& tag) {
        const bool carried = carry_in != nullptr ? carry_in->data[4 * lane] != 0 : subtract;
        if (carry_in != nullptr) tag = std::max(tag, carry_in->tags[4 * lane]);
        const uint64_t sum = x + (subtract ? y ^ UINT32_MAX : y) + carried;
        return (sum & UINT32_MAX) | (sum >> 32) * kMaskOn << 32;
    });
    const Lineage lineage =
        LineageOf(a) | LineageOf(b) | mask.lineage | (carry_in != nullptr ? carry_in->lineage : 0);
    Assign(dst, sums, lineage);
    Assign(carry, carries, lineage);
}

void MultiplyLong(RegRef low, RegRef high, RegRef a, RegRef b, const Register& mask, Site site) {
    IssuePair(rates::kInteger, site, low, high, a, b, mask);
    const uint64_t sign = a.type == Type::kS32 ? 1ULL << 31 : 0;
    RegisterPair lows, highs;
    CombineWords(lows, highs, a, b, mask, [&](uint32_t, uint64_t x, uint64_t y, Tag&) {
        return ((x ^ sign) - sign) * ((y ^ sign) - sign);
    });
    const Lineage lineage = LineageOf(a) | LineageOf(b) | mask.lineage;
    Assign(low, lows, lineage);
    Assign(high, highs, lineage);
}

}  // namespace ascpy::model
