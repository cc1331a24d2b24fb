#include "api/adv/normalization.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <vector>

#include "api/adv/floats.h"
#include "api/adv/functions.h"
#include "api/vector/state.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

using AscendC::SoftMaxShapeInfo;

constexpr uint32_t kFloatLanes = kVectorBytes / sizeof(float);
constexpr uint32_t kNzColumns = 16;
constexpr uint32_t kSlowCycles = rates::kSlowFloats.cycles;

constexpr uint64_t Parts(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

// Where the first `length` elements of a row lie: in runs of `run`, which start `step` apart.
struct Row {
    uint64_t start, length, run = kMaxLanes, step = kMaxLanes;

    template <typename Visit>
    bool ForEachRun(const Operand& operand, Visit visit) const {
        for (uint64_t first = 0; first < length; first += run) {
            const uint64_t offset = (start + first / run * step) * SizeOf(operand.type);
            if (!visit(first, offset, std::min(run, length - first))) return false;
        }
        return true;
    }
};

// Every element of a row goes into each result, so a row has one tag.
struct Values {
    std::vector<float> floats;
    Tag tag = kDefined;
};

// Declares, loads and stores the rows of one call.
class Rows {
public:
    Rows(const char* name, Site site) : instruction(Pipe::kV, name, site) {}

    bool Load(const Operand& operand, const char* role, Row row, Values& values) {
        values = {std::vector<float>(row.length)};
        return row.ForEachRun(operand, [&](uint64_t first, uint64_t offset, uint32_t lanes) {
            if (!instruction.Reads(operand.ref, role, offset, lanes * SizeOf(operand.type))) {
                return false;
            }
            Cast(Type::kF32, wide_, operand.type, LanesOf(operand.ref).From(offset), lanes);
            std::memcpy(&values.floats[first], wide_.data, lanes * sizeof(float));
            values.tag = std::max(values.tag, WorstTag(wide_.tags, lanes * sizeof(float)));
            return true;
        });
    }

    bool Store(const Operand& operand, const char* role, Row row, const Values& values) {
        return row.ForEachRun(operand, [&](uint64_t first, uint64_t offset, uint32_t lanes) {
            const uint32_t bytes = lanes * SizeOf(operand.type);
            if (!instruction.Writes(operand.ref, role, offset, bytes)) return false;
            for (uint32_t lane = 0; lane < lanes; ++lane) {
                SetFloat(wide_, lane, values.floats[first + lane], values.tag);
            }
            Cast(operand.type, narrow_, Type::kF32, wide_, lanes, false);
            CopyTo(operand.ref, offset, narrow_, bytes);
            return true;
        });
    }

    Instruction instruction;

private:
    LaneBuffer wide_, narrow_;
};

// Adds register to register, and then the lanes in pairs.
float Sum(const std::vector<float>& terms) {
    float lanes[kFloatLanes] = {};
    for (size_t i = 0; i < terms.size(); ++i) lanes[i % kFloatLanes] += terms[i];
    for (uint32_t count = kFloatLanes / 2; count != 0; count /= 2) {
        for (uint32_t i = 0; i < count; ++i) lanes[i] = lanes[2 * i] + lanes[2 * i + 1];
    }
    return lanes[0];
}

// Assumed: from a count of the library's instructions for each register of a row.
void ChargePasses(uint64_t registers, uint32_t arithmetic, uint32_t loads, uint32_t stores) {
    Charge(rates::kLoad, registers, loads);
    Charge(rates::kSimple.Assumed(), registers, arithmetic);
    Charge(rates::kStore, registers, stores);
    Charge(rates::kStoresThenLoads, 1);
}

bool CheckWholeBlocks(const char* name, const char* what, uint64_t elements, Type type, Site site) {
    const uint32_t per_block = kBlockBytes / SizeOf(type);
    if (elements % per_block == 0) return true;
    Report(Fault::kMisaligned, site,
           "%s's %s is %" PRIu64
           " elements, but each row must start on a 32-byte block\n"
           "pad the rows to a multiple of %u elements, and give their original length too",
           name, what, elements, per_block);
    return false;
}

void Flatten(const uint32_t* dimensions, uint32_t rank, uint32_t& rows, uint32_t& columns) {
    rows = 1;
    for (uint32_t i = 0; i + 1 < rank; ++i) rows *= dimensions[i];
    columns = rank == 0 ? 0 : dimensions[rank - 1];
}

bool CheckShape(const SoftMaxCall& call, const SoftMaxShapeInfo& shape, Site site) {
    const auto refuse = [&](const char* rule, const char* fix) {
        Report(Fault::kBadArgument, site,
               "SoftMax's src is %u x %u, originally %u x %u, but %s\n%s", shape.srcM, shape.srcK,
               shape.oriSrcM, shape.oriSrcK, rule, fix);
        return false;
    };
    if (shape.oriSrcK == 0 || shape.oriSrcK > shape.srcK || shape.oriSrcM > shape.srcM) {
        return refuse("the original shape must lie within the padded one, and have columns",
                      "give the padded shape first, and the original one second");
    }
    if (uint64_t{shape.srcM} * shape.srcK > kUbBytes) {
        return refuse("UB holds less", "give the shape of one tile");
    }
    if (call.is_nz) {
        return (shape.srcM % 8 == 0 && shape.srcK % kNzColumns == 0) ||
               refuse("NZ needs a multiple of 8 rows and of 16 columns", "pad the shape");
    }
    if (call.is_basic_block && shape.oriSrcK % kFloatLanes != 0) {
        return refuse("a basic block has a multiple of 64 columns", "leave `isBasicBlock` out");
    }
    return shape.oriSrcM <= 1 ||
           CheckWholeBlocks("SoftMax", "last axis", shape.srcK, call.src.type, site);
}

// Whether the library takes several rows in one register, under the vector mask.
bool PacksRows(const SoftMaxCall& call, uint32_t columns) {
    return !call.is_nz && !call.is_basic_block &&
           (columns == 16 || (columns == 8 && call.src.type == Type::kF32));
}

// The exponentials, and the rows' maxima and sums on their way to whole blocks.
uint64_t TemporaryFloats(const SoftMaxCall& call, const SoftMaxShapeInfo& shape) {
    const uint64_t rows = shape.oriSrcM, columns = shape.srcK;
    if (call.is_nz) return shape.srcM * columns + 3 * kFloatLanes * Parts(shape.srcM, kFloatLanes);
    if (!PacksRows(call, columns)) {
        return rows * kBlockBytes / SizeOf(call.sum.type) + (rows - 1) * columns + shape.oriSrcK;
    }
    if (columns == 8) return rows * columns + 16 * Parts(rows, 8);
    return rows * columns + 8 * Parts(rows, 8) + 16 * Parts(rows, 4) + 120;
}

void LeaveMask(uint32_t active, uint32_t period) {
    SetMaskState(0, 0);
    for (uint32_t lane = 0; lane < kFloatLanes; lane += period) {
        core->special.mask[0] |= LowBits(active) << lane;
    }
}

}  // namespace

void RunSoftMax(const SoftMaxCall& call, const SoftMaxTiling& tiling, SoftMaxShapeInfo shape,
                Site site) {
    const char* name = "SoftMax";
    Rows rows(name, site);
    if (shape.srcM == 0 || shape.srcK == 0) {
        const AscendC::ShapeInfo& info = call.shape;
        if (!RequireShape(info, "SoftMax's src", site) ||
            !CheckField(name, "the number of original dimensions", info.originalShapeDim, 0,
                        K_MAX_SHAPE_DIM, site)) {
            return;
        }
        Flatten(info.shape.values, info.shapeDim, shape.srcM, shape.srcK);
        Flatten(info.originalShape.values, info.originalShapeDim, shape.oriSrcM, shape.oriSrcK);
    }
    // The library keeps a tiling that agrees with the shape, and for NZ compares the original rows.
    if (call.is_nz && tiling.srcK == shape.srcK && tiling.srcM == shape.oriSrcM) {
        shape.srcM = tiling.srcM;
    }
    if (!CheckShape(call, shape, site) || shape.oriSrcM == 0) return;

    const uint64_t count = shape.oriSrcM, block = kBlockBytes / SizeOf(call.sum.type);
    const uint64_t span =
        call.is_nz ? uint64_t{shape.srcM} * shape.srcK : (count - 1) * shape.srcK + shape.oriSrcK;
    const Touched dst{"dst", call.dst.ref, span * SizeOf(call.dst.type)},
        src{"src", call.src.ref, dst.bytes}, sum{"sum", call.sum.ref, count * kBlockBytes},
        max{"max", call.max.ref, sum.bytes};
    const auto row = [&](uint64_t index) {
        if (!call.is_nz) return Row{index * shape.srcK, shape.oriSrcK};
        return Row{index * kNzColumns, shape.oriSrcK, kNzColumns, shape.srcM * kNzColumns};
    };
    // Every row is read before any is written.
    std::vector<Values> values(count);
    for (uint64_t i = 0; i < count; ++i) {
        if (!rows.Load(call.src, "src", row(i), values[i])) return;
    }
    if (!(CheckApart(name, sum, src, site) && CheckApart(name, sum, dst, site) &&
          CheckApart(name, max, src, site) && CheckApart(name, max, dst, site) &&
          Clobber(rows.instruction, name, call.temporary,
                  TemporaryFloats(call, shape) * sizeof(float), {dst, src, sum, max}, site))) {
        return;
    }
    for (uint64_t i = 0; i < count; ++i) {
        auto& [floats, tag] = values[i];
        float largest = -INFINITY;
        for (const float x : floats) largest = std::isnan(x) ? x : std::max(largest, x);
        for (float& x : floats) x = VectorExp(x - largest);
        const float total = Sum(floats);
        for (float& x : floats) x = VectorDiv(x, total);
        if (!(rows.Store(call.max, "max", {i * block, block}, {std::vector(block, largest), tag}) &&
              rows.Store(call.sum, "sum", {i * block, block}, {std::vector(block, total), tag}) &&
              rows.Store(call.dst, "dst", row(i), values[i]))) {
            return;
        }
    }
    const bool packs = PacksRows(call, shape.srcK);
    if (packs) LeaveMask(shape.oriSrcK, shape.srcK);
    if (call.is_nz && shape.oriSrcK != shape.srcK)
        LeaveMask(shape.oriSrcK % kNzColumns, kNzColumns);
    const bool is_dense = packs || call.is_nz;
    const uint64_t registers =
        is_dense ? Parts(span, kFloatLanes) : count * Parts(shape.oriSrcK, kFloatLanes);
    ChargePasses(registers, 3 + 2 * kSlowCycles + 3 * (call.src.type == Type::kF16), 3, 2);
    ChargePasses(is_dense ? Parts(count, 4) : count, 8, 1, 2);
}

void RunRmsNorm(const Operand& dst, const Operand& src, const Operand& gamma,
                const Temporary& temporary, float epsilon, const RmsNormTiling& tiling, Site site) {
    const char* name = "RmsNorm";
    Rows rows(name, site);
    const uint64_t length = tiling.originalHLength, batch = tiling.mainBsLength;
    if (length == 0 || batch == 0 || tiling.tailBsLength > batch) {
        return Report(
            Fault::kBadArgument, site,
            "RmsNorm's tiling has originalHLength %u, mainBsLength %u and tailBsLength %u"
            "\nset the length of a row, and a batch of rows that is no less than the tail",
            tiling.originalHLength, tiling.mainBsLength, tiling.tailBsLength);
    }
    if (!(CheckField(name, "loopRound", tiling.loopRound, 0, UINT16_MAX, site) &&
          CheckField(name, "the number of rows", batch * tiling.loopRound + tiling.tailBsLength, 0,
                     UINT16_MAX, site) &&
          CheckField(name, "originalHLength", length, 1, kUbBytes, site))) {
        return;
    }
    std::vector<uint64_t> starts;
    for (uint64_t round = 0; round <= tiling.loopRound; ++round) {
        const bool is_tail = round == tiling.loopRound;
        const uint64_t first = is_tail ? tiling.inputTailPos : round * tiling.mainBshLength;
        for (uint64_t i = 0; i < (is_tail ? tiling.tailBsLength : batch); ++i) {
            starts.push_back(first + i * tiling.hLength);
            if (!CheckWholeBlocks(name, "offset of a row", starts.back(), src.type, site)) return;
        }
    }
    if (starts.empty()) return;

    const uint32_t size = SizeOf(src.type);
    const uint64_t bytes = (*std::max_element(starts.begin(), starts.end()) + length) * size;
    const Touched to{"dst", dst.ref, bytes}, from{"src", src.ref, bytes},
        weights{"gamma", gamma.ref, length * size};
    const uint64_t totals = tiling.loopRound == 0 ? tiling.tailBsLength : batch;
    Values scales, values;
    if (!(rows.Load(gamma, "gamma", {0, length}, scales) &&
          rows.Load(src, "src", {bytes / size - length, length}, values) &&
          CheckApart(name, to, weights, site) &&
          (dst.ref.addr == src.ref.addr || CheckApart(name, to, from, site)) &&
          Clobber(rows.instruction, name, temporary, totals * sizeof(float), {to, from, weights},
                  site))) {
        return;
    }
    for (const uint64_t start : starts) {
        if (!rows.Load(src, "src", {start, length}, values)) return;
        std::vector<float> squares = values.floats;
        for (float& x : squares) x *= x;
        const float mean = Sum(squares) * tiling.reciprocalOfHLength;
        const float factor = VectorExp(-0.5f * VectorLn(mean + epsilon));
        for (uint64_t i = 0; i < length; ++i) {
            values.floats[i] = values.floats[i] * factor * scales.floats[i];
        }
        values.tag = std::max(values.tag, scales.tag);
        if (!rows.Store(dst, "dst", {start, length}, values)) return;
    }
    ChargePasses(starts.size() * Parts(length, kFloatLanes),
                 7 + 2 * kSlowCycles + 4 * (src.type == Type::kF16), 4, 1);
}

}  // namespace ascpy::model
