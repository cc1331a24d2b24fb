#include "api/cube/mmad.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "api/cube/operands.h"
#include "api/cube/unit_flags.h"
#include "checks/fault.h"
#include "machine/text.h"
#include "numeric/convert.h"
#include "numeric/float16.h"
#include "numeric/matmul.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

constexpr uint64_t kScaledDepth = 32;  // elements of K that share a scale

// A or B, in L0: [block of K][line][lane], where a line is a row of A or a column of B.
struct Factor {
    Memory memory;
    const char* operand;
    LocalRef ref;
    Type type;
    uint64_t lines;
    uint64_t padded_lines;
    uint64_t depth;

    uint64_t lanes() const { return 8 * kBlockBytes / BitsOf(type); }
    uint64_t bytes() const { return CountOf(depth, lanes()) * padded_lines * kBlockBytes; }
};

float ToHf32(float value) {
    constexpr uint32_t kDropped = (1 << 13) - 1;
    const uint32_t bits = BitCast<uint32_t>(value);
    const uint32_t breaks_tie = CtrlBit(kHf32TiesToZeroBit) ? 0 : bits >> 13 & 1;
    return std::isfinite(value) ? BitCast<float>((bits + kDropped / 2 + breaks_tie) & ~kDropped)
                                : value;
}

// Leaves the worst tag of each line in `tags`.
void FindLineTags(const Factor& factor, Bytes from, std::vector<Tag>& tags) {
    tags.assign(factor.lines, kDefined);
    if (WorstTag(from.tags, factor.bytes()) == kDefined) return;
    const uint64_t line_bytes = factor.depth * BitsOf(factor.type) / 8;
    for (uint64_t done = 0; done < line_bytes; done += kBlockBytes) {
        for (uint64_t line = 0; line < factor.lines; ++line) {
            const Tag* block = from.tags + done * factor.padded_lines + line * kBlockBytes;
            tags[line] = std::max(
                tags[line], WorstTag(block, std::min<uint64_t>(kBlockBytes, line_bytes - done)));
        }
    }
}

// Widens the factor into panels of `panel` lines.
void Pack(const Factor& factor, Bytes from, uint64_t panel, std::vector<float>& packed) {
    const uint64_t lanes = factor.lanes(), count = factor.bytes() / kBlockBytes * lanes;
    std::vector<float>& wide = core->cube->floats[0];
    wide.resize(count);
    if (factor.type != Type::kF32) {
        Convert(Type::kF32, wide.data(), factor.type, from.data, count, {});
    } else {
        std::memcpy(wide.data(), from.data, factor.bytes());
        if (CtrlBit(kHf32Bit)) std::transform(wide.begin(), wide.end(), wide.begin(), ToHf32);
    }
    packed.assign(CountOf(factor.lines, panel) * panel * factor.depth, 0);
    for (uint64_t line = 0; line < factor.lines; ++line) {
        float* out = &packed[line / panel * panel * factor.depth + line % panel];
        for (uint64_t first = 0; first < factor.depth; first += lanes) {
            const float* block = &wide[first * factor.padded_lines + line * lanes];
            const uint64_t used = std::min(lanes, factor.depth - first);
            for (uint64_t lane = 0; lane < used; ++lane) out[(first + lane) * panel] = block[lane];
        }
    }
}

void Scale(const Factor& factor, uint64_t panel, std::vector<float>& packed,
           std::vector<Tag>& tags) {
    const MxScales& scales = core->cube->ScalesOf(factor.memory);
    const uint64_t groups = factor.depth / kScaledDepth;
    for (uint64_t line = 0; line < factor.lines; ++line) {
        float* out = &packed[line / panel * panel * factor.depth + line % panel];
        for (uint64_t group = 0; group < groups; ++group) {
            const uint64_t at = factor.ref.addr / MxScales::kAddressRatio +
                                (line / kFractalRows * groups / 2 + group / 2) * kBlockBytes +
                                line % kFractalRows * 2 + group % 2;
            tags[line] = std::max(tags[line], scales.tags[at]);
            const float scale =
                scales.data[at] == 0xFF ? NAN : std::ldexp(1.0f, scales.data[at] - 127);
            for (uint64_t k = 0; k < kScaledDepth; ++k)
                out[(group * kScaledDepth + k) * panel] *= scale;
        }
    }
}

void CheckForNan(const Factor& factor, uint64_t panel, const std::vector<float>& packed,
                 const std::vector<Tag>& tags) {
    int nans = 0;
    for (const float value : packed) nans += value != value;
    for (uint64_t i = 0; nans != 0 && i < packed.size(); ++i) {
        const uint64_t line = i / (panel * factor.depth) * panel + i % panel;
        if (!std::isnan(packed[i]) || tags[line] != kDefined) continue;
        return Report(Fault::kBadArgument, core->issued.site,
                      "%s is given a NaN in %s, on which the device may raise an error\n"
                      "keep NaN out of a product's operands",
                      core->issued.name, factor.operand);
    }
}

void Prepare(const Factor& factor, Bytes from, bool has_scales, uint64_t panel,
             std::vector<float>& packed, std::vector<Tag>& tags) {
    FindLineTags(factor, from, tags);
    Pack(factor, from, panel, packed);
    if (has_scales) Scale(factor, panel, packed, tags);
    CheckForNan(factor, panel, packed, tags);
}

// Bit 48 of CTRL decides what becomes of a sum that is not finite.
void SettleOverflow(float& sum, Tag& tag) {
    if (!IsOverflowModeKnown()) tag = std::max(tag, kUnsetOverflowMode);
    if (!CtrlBit(kOverflowBit)) sum = std::isnan(sum) ? 0 : std::copysign(FLT_MAX, sum);
}

// Calls add(sum, what it starts from, its place in a row-major matrix, its tag) for the m by n
// sums, and poisons the rest of their fractals. `start` is the bias, the old sums, or null for
// zero.
template <typename Sum, typename Add>
void ForEachSum(Bytes to, Bytes start, const Factor& a, const Factor& b, uint64_t pitch, Add add) {
    const std::vector<Tag>&row_tags = core->cube->bytes[0], &column_tags = core->cube->bytes[1];
    const uint64_t rows = CountOf(a.lines, kFractalRows) * kFractalRows;
    auto* const sums = reinterpret_cast<Sum*>(to.data);
    auto* const tags = reinterpret_cast<uint32_t*>(to.tags);
    constexpr uint32_t kEachByte = 0x01010101;
    for (uint64_t first = 0; first < b.lines; first += kFractalRows) {
        for (uint64_t row = 0; row < rows; ++row) {
            const uint64_t used = row < a.lines ? std::min(kFractalRows, b.lines - first) : 0;
            const uint64_t at = first * rows + row * kFractalRows;
            const uint64_t from = start.data == to.data ? at : first;
            for (uint64_t lane = 0; lane < used; ++lane) {
                Tag tag = std::max(row_tags[row], column_tags[first + lane]);
                if (start && reinterpret_cast<const uint32_t*>(start.tags)[from + lane] != 0)
                    tag = std::max(tag, WorstTag(start.tags + 4 * (from + lane), 4));
                const Sum old = start ? reinterpret_cast<const Sum*>(start.data)[from + lane] : 0;
                sums[at + lane] = add(old, row * pitch + first + lane, tag);
                tags[at + lane] = tag * kEachByte;
            }
            std::fill(sums + at + used, sums + at + kFractalRows, Sum(-1));
            std::fill(tags + at + used, tags + at + kFractalRows, kFractalPadding * kEachByte);
        }
    }
}

void Accumulate(Bytes to, Bytes start, const Factor& a, const Factor& b) {
    CubeState& state = *core->cube;
    const uint64_t rows = CountOf(a.lines, kLeftPanel) * kLeftPanel;
    const uint64_t columns = CountOf(b.lines, kRightPanel) * kRightPanel;
    std::vector<float>& sums = state.floats[3];
    sums.resize(rows * columns);
    const auto multiply = [&](uint64_t first, uint64_t end) {
        MultiplyPanels(sums.data(), state.floats[1].data(), rows, state.floats[2].data(), columns,
                       a.depth, first, end);
    };
    if (a.type != Type::kS8) {
        multiply(0, a.depth);
        return ForEachSum<float>(to, start, a, b, columns, [&](float old, uint64_t at, Tag& tag) {
            float sum = old + sums[at];
            if (!std::isfinite(sum)) SettleOverflow(sum, tag);
            return sum;
        });
    }
    // A float holds a sum of this many products of int8_t exactly.
    constexpr uint64_t kExactDepth = 1024;
    state.totals.assign(sums.size(), 0);
    for (uint64_t first = 0; first < a.depth; first += kExactDepth) {
        multiply(first, std::min(first + kExactDepth, a.depth));
        for (uint64_t i = 0; i < sums.size(); ++i) state.totals[i] += static_cast<int32_t>(sums[i]);
    }
    ForEachSum<int32_t>(to, start, a, b, columns, [&](int32_t old, uint64_t at, Tag&) {
        return std::clamp<int64_t>(old + state.totals[at], INT32_MIN, INT32_MAX);
    });
}

void OrderAfterShortMmads(Range sums, bool accumulates, bool is_short) {
    const Issued& issued = core->issued;
    RangeMap<Access>& earlier = core->cube->short_mmads;
    const auto hit = earlier.Find(sums, [](const Access& past) {
        return !core->ordering.Precedes(Pipe::kM, past, Pipe::kM);
    });
    if (hit && accumulates) {
        Report(Fault::kRace, issued.site,
               "%s adds to the sums of the one at %s, which has fewer than %" PRIu64
               " fractals, and so may not have written them yet\n"
               "put `PipeBarrier` on PIPE_M between them",
               issued.name, Where(hit.value->site).c_str(), kFractalsOfALongMmad);
    }
    if (!is_short) return earlier.Erase(sums);
    earlier.Assign(sums, {core->ordering.Stamp(Pipe::kM), issued.name, issued.site});
}

bool CheckSizes(const char* name, const Product& product, const AscendC::MmadParams& params,
                Site site) {
    constexpr int64_t kMaxSize = 4095;
    if (product.has_scales && params.k % (2 * kScaledDepth) != 0) {
        Report(Fault::kBadArgument, site,
               "%s is given %u for k, which must be a multiple of 64 with scales\n"
               "pad both operands with zeros along K",
               name, params.k);
        return false;
    }
    return CheckField(name, "m", params.m, 0, kMaxSize, site) &&
           CheckField(name, "n", params.n, 0, kMaxSize, site) &&
           CheckField(name, "k", params.k, 0, kMaxSize, site);
}

void ChargeProduct(const Factor& a, const Factor& b) {
    const bool is_slow = a.type == Type::kF32 && !CtrlBit(kHf32Bit);
    const uint64_t passes = CountOf(a.depth, a.lanes()) * (is_slow ? a.lanes() : 1);
    core->issued.cube.cycles =
        rates::kMmadGap + CountOf(a.lines, kFractalRows) * CountOf(b.lines, kFractalRows) * passes;
}

}  // namespace

bool IsShortMmad(const AscendC::MmadParams& params) {
    return (params.m / kFractalRows) * (params.n / kFractalRows) < kFractalsOfALongMmad;
}

void Multiply(const Product& product, const AscendC::MmadParams& params, Site site) {
    const char* name = product.has_scales ? "MmadMx" : "Mmad";
    if (!RunsOn(kCubeCore, name, site) || !CheckSizes(name, product, params, site) ||
        params.m == 0 || params.n == 0 || params.k == 0) {
        return;
    }
    const bool from_zero = params.cmatrixInitVal && !params.isBias;
    const bool from_table =
        product.bias ? MemoryOf(*product.bias) != Memory::kL0c : params.cmatrixSource;
    if (from_zero && from_table) {
        Report(Fault::kBadArgument, site,
               "%s starts from zero, and so drops its bias\nset `cmatrixInitVal` to false", name);
    }
    const uint64_t rows = CountOf(params.m, kFractalRows) * kFractalRows;
    const uint64_t columns = CountOf(params.n, kFractalRows) * kFractalRows;
    const bool is_gemv = params.m == 1 && !params.disableGemv;
    const Factor a{Memory::kL0a,       "fm",    product.left, product.left_type, params.m,
                   is_gemv ? 1 : rows, params.k};
    const Factor b{Memory::kL0b, "filter", product.right, product.right_type,
                   params.n,     columns,  params.k};
    const uint32_t align = product.has_scales && BitsOf(a.type) == 8 ? 2 * kFractalBytes : 0;
    const Range sums{product.dst.addr, product.dst.addr + rows * columns * 4};

    UnitFlagUse flags(name, Pipe::kM, params.unitFlag, site);
    Instruction mmad(Pipe::kM, name, site);
    ChargeProduct(a, b);
    if (MemoryOf(product.dst) == Memory::kL0c) flags.Await(sums);
    const Bytes left = ReadRuns(a.ref, a.memory, a.operand, Runs::Dense(a.bytes()), align);
    const Bytes right = ReadRuns(b.ref, b.memory, b.operand, Runs::Dense(b.bytes()), align);
    const Bytes to =
        WriteRuns(product.dst, Memory::kL0c, "dst", Runs::Dense(sums.size()), kSumFractalBytes);
    Bytes start = from_zero ? Bytes{} : to;
    if (from_table && !from_zero) {
        start = ReadRuns(product.bias ? *product.bias : LocalRefAt(Memory::kBias, 0), Memory::kBias,
                         "bias", Runs::Dense(params.n * 4));
        if (!start) return;
    }
    if (!left || !right || !to) return;
    OrderAfterShortMmads(sums, start.data == to.data, IsShortMmad(params));
    if (!HasValues()) return;

    CubeState& state = *core->cube;
    Prepare(a, left, product.has_scales, kLeftPanel, state.floats[1], state.bytes[0]);
    Prepare(b, right, product.has_scales, kRightPanel, state.floats[2], state.bytes[1]);
    if (is_gemv && state.bytes[0][0] != kDefined) {
        Report(Fault::kUninitialized, site,
               "with m = 1, %s reads fm as k elements in a row, and some of them hold no value\n"
               "set `disableGemv` if fm is in the NZ layout",
               name);
    }
    Accumulate(to, start, a, b);
}

}  // namespace ascpy::model
