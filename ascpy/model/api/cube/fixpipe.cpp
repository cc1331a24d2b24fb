#include "api/cube/fixpipe.h"

#include <algorithm>
#include <cstring>

#include "api/cube/copies.h"
#include "api/cube/operands.h"
#include "api/cube/quantise.h"
#include "api/cube/unit_flags.h"
#include "checks/fault.h"
#include "machine/text.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

using AscendC::CO2Layout;

constexpr int kByRows = 1, kByColumns = 2;  // values of dualDstCtl

bool Demand(bool holds, const Drain& drain, const char* message, Site site) {
    if (!holds) Report(Fault::kBadArgument, site, "%s %s", drain.name, message);
    return holds;
}

bool CheckDestination(const Drain& drain, Site site) {
    const bool to_ub = drain.local && MemoryOf(*drain.local) == Memory::kUb;
    const bool converts = drain.quantPre != NoQuant || drain.reluEn;
    return Demand(to_ub == drain.config.isToUB, drain,
                  "reaches UB exactly when its config has isToUB, which no predefined one has\n"
                  "for UB, define a FixpipeConfig such as {CO2Layout::ROW_MAJOR, true}",
                  site) &&
           CheckField(drain.name, "dualDstCtl", drain.dual, 0, to_ub ? kByColumns : 0, site) &&
           Demand(drain.dual == 0 || !(converts || drain.config.format == CO2Layout::COLUMN_MAJOR),
                  drain,
                  "cannot convert, apply ReLU or write by columns while it writes both UBs\n"
                  "do that on the vector cores, or drain once for each with `subBlockId`",
                  site) &&
           Demand(drain.dual != kByRows || drain.mSize % 2 == 0, drain,
                  "splits the rows between the vector cores, and mSize is odd\nround it up",
                  site) &&
           Demand(drain.dual != kByColumns || drain.nSize % 32 == 0, drain,
                  "splits the columns between the vector cores, and nSize is not a multiple of 32\n"
                  "round it up",
                  site) &&
           (!to_ub || CheckVectorCore(drain.dual != 0 ? 1 : drain.vector));
}

bool CheckLayout(const Drain& drain, Site site) {
    const CO2Layout layout = drain.config.format;
    const uint64_t size = SizeOf(drain.to);
    const uint64_t line = layout == CO2Layout::ROW_MAJOR ? drain.nSize : drain.mSize;
    return CheckField(drain.name, "nSize", drain.nSize, 0, 4095, site) &&
           CheckField(drain.name, "dstStride", drain.dstStride, 1, UINT32_MAX, site) &&
           CheckField(drain.name, "srcNzC0Stride", drain.matrices.srcNzC0Stride, 1,
                      drain.unitFlag != 0 ? 1 : UINT16_MAX, site) &&
           Demand(!drain.isChannelSplit ||
                      (drain.gm && layout == CO2Layout::NZ && drain.from == Type::kF32 &&
                       drain.to == Type::kF32 && drain.unitFlag == 0),
                  drain,
                  "splits channels only for float in NZ to GM, with no unit flags\n"
                  "leave the split out",
                  site) &&
           Demand(layout != CO2Layout::NZ || drain.nSize % (drain.isChannelSplit ? 8 : 16) == 0,
                  drain, "writes NZ, and nSize is not whole fractals\nround it up", site) &&
           Demand(drain.gm || ((layout == CO2Layout::NZ || line * size % kBlockBytes == 0) &&
                               drain.dstStride * size % kBlockBytes == 0),
                  drain,
                  "writes L1 and UB in whole 32-byte blocks\nround the size and `dstStride` up",
                  site);
}

// The sums that go to one place: a rectangle of one matrix in L0C.
struct Part {
    Bytes matrix;
    uint64_t first_row, rows;
    uint64_t first_column, columns;
    uint64_t offset;  // in the destination's elements
    int vector;
};

class Drainer {
public:
    Drainer(const Drain& drain, const QuantMode& mode, const uint64_t* words, const Tag* word_tags)
        : drain_(drain),
          mode_(mode),
          words_(words),
          word_tags_(word_tags),
          size_(SizeOf(drain.to)) {}

    // False after a fault.
    bool Write(Part part) const {
        if (drain_.config.format == CO2Layout::ROW_MAJOR) return WriteStrips(part, 1, part.columns);
        if (drain_.config.format == CO2Layout::COLUMN_MAJOR) return WriteStrips(part, part.rows, 1);
        // Bytes merge into fractals of 32 columns, as far as they go.
        const uint64_t width = drain_.isChannelSplit ? 8 : size_ == 1 ? 32 : 16;
        const uint64_t rest = part.columns % width;
        part.columns -= rest;
        if (part.columns != 0 && !WriteStrips(part, part.rows, width)) return false;
        part.offset += part.columns / width * drain_.dstStride;
        part.first_column += part.columns;
        part.columns = rest;
        return rest == 0 || WriteStrips(part, part.rows, rest);
    }

private:
    // Cuts the part into strips of this size. Each is one run of the destination, row by row.
    bool WriteStrips(const Part& part, uint64_t height, uint64_t width) const {
        const Runs runs{part.offset * size_, part.rows / height * (part.columns / width),
                        drain_.dstStride * size_, height * width * size_};
        if (drain_.gm) return Store(part, width, runs);
        const Memory memory = drain_.config.isToUB ? Memory::kUb : Memory::kL1;
        const Bytes to = WriteRuns(*drain_.local, memory, "dst", runs, 0, part.vector);
        if (!to) return false;
        if (!HasValues()) {
            if (memory == Memory::kUb) SkipRuns(to, runs);
            return true;
        }
        const Bytes converted = Converted(part, width);
        if (memory == Memory::kUb) DisownTags(converted.tags, runs.count * runs.bytes);
        MoveRuns(to, runs, converted, {0, runs.count, runs.bytes, runs.bytes});
        return true;
    }

    bool Store(const Part& part, uint64_t width, const Runs& runs) const {
        if (!CheckApart("dst", runs)) return false;
        const GmRef& dst = *drain_.gm;
        uint8_t* to = DeclareGmRows(dst, true, runs.offset, runs.count, runs.pitch, runs.bytes);
        if (!to) return false;
        const Bytes converted = HasValues() ? Converted(part, width) : Bytes{};
        if (!core->launch.skipped &&
            WorstTag(converted.tags, runs.count * runs.bytes) != kDefined) {
            const std::string use = Format("in a store to argument '%s'",
                                           core->launch.arguments[dst.argument].name.c_str());
            RequireDefined(converted.tags, runs.count * runs.bytes, use.c_str(), core->issued.site);
        }
        for (uint64_t run = 0; run < runs.count; ++run, to += runs.pitch) {
            const Tag* tags = converted ? converted.tags + run * runs.bytes : nullptr;
            if (!SkipsStore(dst.argument, to, runs.bytes, tags))
                StoreAtomically(to, converted.data + run * runs.bytes, runs.bytes);
        }
        return true;
    }

    // The part's results, `width` columns at a time.
    Bytes Converted(const Part& part, uint64_t width) const {
        CubeState& state = *core->cube;
        const uint64_t count = part.rows * part.columns;
        auto &sums = state.words[0], &columns = state.words[1];
        auto &tags = state.bytes[0], &out = state.bytes[1], &out_tags = state.bytes[2];
        sums.resize(count), columns.resize(count), tags.resize(count);
        out.resize(count * size_), out_tags.resize(count * size_);
        const auto* data = reinterpret_cast<const uint32_t*>(part.matrix.data);
        const auto* data_tags = reinterpret_cast<const uint32_t*>(part.matrix.tags);
        uint64_t next = 0;
        for (uint64_t strip = part.first_column; next < count; strip += width) {
            for (uint64_t row = part.first_row; row < part.first_row + part.rows; ++row) {
                for (uint64_t column = strip; column < strip + width; ++column, ++next) {
                    const uint64_t line = column / kFractalRows * drain_.srcStride +
                                          row * drain_.matrices.srcNzC0Stride;
                    const uint64_t at = line * kFractalRows + column % kFractalRows;
                    sums[next] = data[at];
                    columns[next] = column;
                    tags[next] =
                        data_tags[at] == 0 ? kDefined : WorstTag(part.matrix.tags + 4 * at, 4);
                    if (word_tags_)
                        tags[next] = std::max(tags[next], WorstTag(word_tags_ + 8 * column, 8));
                }
            }
        }
        const Bytes results{out.data(), out_tags.data()};
        Quantise(drain_, mode_, sums.data(), tags.data(), columns.data(), words_, count, results);
        return results;
    }

    const Drain& drain_;
    const QuantMode& mode_;
    const uint64_t* words_;
    const Tag* word_tags_;
    uint64_t size_;
};

// The library copies them to the Fixpipe buffer, where the model keeps them aside. Null after a
// fault.
Bytes StageScales(const Drain& drain, Site site) {
    Instruction copy(Pipe::kFix, drain.name, site);
    const Runs words = Runs::Dense(drain.nSize * sizeof(uint64_t));
    ChargeMove(rates::kL1ReadStart, words.bytes, rates::kTableBytesPerCycle);
    core->cube->quant_table.reset();
    const Bytes from = ReadRuns(*drain.scales, Memory::kL1, "the scales", words);
    if (!from) return {};
    auto& [data, tags] = core->cube->column_scales;
    data.assign(from.data, from.data + words.bytes);
    tags.assign(from.tags, from.tags + words.bytes);
    return {data.data(), tags.data()};
}

// The scale word of each column. Null after a fault.
Bytes ColumnScalesOf(const Drain& drain, Bytes staged, Site site) {
    const Runs words = Runs::Dense(drain.nSize * sizeof(uint64_t));
    Bytes scales = staged;
    if (const auto& table = core->cube->quant_table) {
        scales = ReadRuns(*table, Memory::kFixbuf, "the scales", words, kFixBufferBlockBytes);
    } else if (!drain.scales) {
        ReportUnset(drain.name, "the address of its scales",
                    "pass the scales in L1 to `Fixpipe`, or call SetFixPipeConfig first", site);
    }
    for (uint64_t at = 0; scales && HasValues() && at < words.bytes; at += sizeof(uint64_t)) {
        if (WorstTag(scales.tags + at, sizeof(uint64_t)) == kDefined)
            CheckScaleWord(*reinterpret_cast<const uint64_t*>(scales.data + at), drain.name, site);
    }
    return scales;
}

void ChargeDrain(const Drain& drain) {
    const double sums = double(drain.matrices.dnNum) * drain.mSize * drain.nSize;
    const double rate = drain.gm ? rates::kDrainBytesPerCycle
                                 : rates::kGroupBytesPerCycle * (drain.dual != 0 ? 2 : 1);
    ChargeMove(rates::kCopyStart, sums,
               std::min(rates::kDrainSumsPerCycle, rate / SizeOf(drain.to)));
}

void DrainSums(const Drain& drain, Bytes staged, Site site) {
    const uint64_t m = drain.mSize, n = drain.nSize;
    if (m == 0 || n == 0 || drain.matrices.dnNum == 0) return;
    UnitFlagUse flags(drain.name, Pipe::kFix, drain.unitFlag, site);
    Instruction instruction(Pipe::kFix, drain.name, site);
    ChargeDrain(drain);
    const QuantMode* mode = QuantModeOf(drain, site);
    if (!mode || !CheckDestination(drain, site) || !CheckLayout(drain, site) ||
        !Demand(!drain.scales || mode->scales == QuantMode::kColumnScales, drain,
                "is given scales, and then does nothing unless quantPre is a mode for them\n"
                "use the mode whose name starts with V",
                site)) {
        return;
    }
    if (mode->scales == QuantMode::kOneScale) CheckScaleWord(drain.deqScalar, drain.name, site);
    const Bytes scales =
        mode->scales == QuantMode::kColumnScales ? ColumnScalesOf(drain, staged, site) : Bytes{};
    if (mode->scales == QuantMode::kColumnScales && !scales) return;
    const Drainer drainer(
        drain, *mode, scales ? reinterpret_cast<const uint64_t*>(scales.data) : &drain.deqScalar,
        scales.tags);
    const bool is_atomic = drain.gm && core->copy.atomic_type != Type::kNone;
    core->issued.copy.is_atomic = is_atomic;
    core->issued.copy.bypasses_l2 = drain.gm && drain.gm->bypasses_l2;
    for (uint64_t matrix = 0; matrix < drain.matrices.dnNum; ++matrix) {
        const Runs read{matrix * drain.matrices.srcNzMatrixStride * kSumRowBytes,
                        CountOf(n, kFractalRows), drain.srcStride * kSumRowBytes,
                        ((m - 1) * drain.matrices.srcNzC0Stride + 1) * kSumRowBytes};
        for (uint64_t run = 0; run < read.count && MemoryOf(drain.src) == Memory::kL0c; ++run) {
            const uint64_t begin = drain.src.addr + read.offset + run * read.pitch;
            flags.Await({begin, begin + read.bytes});
        }
        const Bytes from = ReadRuns(drain.src, Memory::kL0c, "src", read);
        const uint64_t rows = drain.dual == kByRows ? m / 2 : m,
                       columns = drain.dual == kByColumns ? n / 2 : n;
        const uint64_t offset = matrix * drain.matrices.dstDnMatrixStride;
        if (!from ||
            !drainer.Write(
                {from, 0, rows, 0, columns, offset, drain.dual != 0 ? 0 : drain.vector}) ||
            (drain.dual != 0 &&
             !drainer.Write({from, m - rows, rows, n - columns, columns, offset, 1}))) {
            break;
        }
    }
    if (drain.gm)
        CheckGmAccesses(is_atomic ? GmUse::kAtomicStore : GmUse::kStore, drain.name, site,
                        core->issued.gm);
}

}  // namespace

void Fixpipe(const Drain& drain, Site site) {
    if (!RunsOn(kCubeCore, drain.name, site)) return;
    const Bytes staged = drain.scales && drain.nSize != 0 ? StageScales(drain, site) : Bytes{};
    // As the library does.
    core->ordering.Barrier(Pipe::kFix);
    DrainSums(drain, staged, site);
}

void CopySums(Drain drain, const AscendC::DataCopyCO12DstParams& params, Site site) {
    drain.name = "DataCopy";
    if (!RunsOn(kCubeCore, drain.name, site) ||
        !CheckField(drain.name, "reluPre", params.reluPre, 0, 1, site)) {
        return;
    }
    const CubeState& state = *core->cube;
    const uint32_t stride =
        params.dstStride * (params.nz2ndEn ? 1 : kBlockBytes / SizeOf(drain.to));
    static_cast<DrainFields&>(drain) = {params.nSize,        params.mSize,
                                        params.srcStride,    stride,
                                        params.quantPre,     state.quant_word.value_or(0),
                                        params.reluPre != 0, params.unitFlag,
                                        params.channelSplit};
    drain.config = params.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ;
    const QuantMode* mode = QuantModeOf(drain, site);
    if (mode && mode->scales == QuantMode::kOneScale && !state.quant_word)
        return ReportUnset(drain.name, "its scale", "call SetFixpipePreQuantFlag first", site);
    if (params.nz2ndEn) {
        if (!state.matrices)
            return ReportUnset(drain.name, "ndNum", "call SetFixpipeNz2ndFlag first", site);
        drain.matrices = {state.matrices->ndNum, state.matrices->srcNdStride,
                          state.matrices->dstNdStride, 1};
    }
    DrainSums(drain, {}, site);
}

void SetQuantWord(uint64_t word) {
    if (core->cube) core->cube->quant_word = word;
}

void SetQuantTable(const LocalRef& table, bool clears_unit_flags) {
    if (!core->cube) return;
    core->cube->quant_table = table;
    if (clears_unit_flags) ClearUnitFlags();
}

void SetDrainedMatrices(const AscendC::Nz2NdParams& matrices) {
    if (core->cube) core->cube->matrices = matrices;
}

}  // namespace ascpy::model
