// From GM to L1.
#include <algorithm>
#include <cstring>

#include "api/cube/copies.h"
#include "api/cube/operands.h"
#include "checks/fault.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

bool StartsLoad(const char* name, const LocalRef& dst, Site site) {
    if (MemoryOf(dst) != Memory::kL1 && dst.buffer != 0) {
        Report(Fault::kBadArgument, site,
               "the Ascend 950 has no %s from GM to %s\ncopy to L1 first", name,
               Describe(MemoryOf(dst)).name);
        return false;
    }
    if (!core->is_cube() && core->launch.shape.is_mixed()) {
        // There the library sends a message to the Matmul API's server.
        Report(Fault::kBadArgument, site,
               "%s from GM to L1 is called on a vector core\nput it under `ASCEND_IS_AIC`", name);
        return false;
    }
    return RunsOn(kCubeCore, name, site);
}

// Declares and charges rows of GM. Null if their values are not to be moved.
const uint8_t* LoadFromGm(const GmRef& src, const Runs& rows) {
    CubeCost& cost = core->issued.cube;
    const double moving = rows.bytes / rates::kL1FillBytesPerCycle;
    const double row = std::max(moving, rates::kShortestL1Row);
    cost.cycles += rows.count * row;
    cost.setup += rows.count * (row - moving);
    cost.assumed += rows.count * (row - moving);
    core->issued.copy.bypasses_l2 = src.bypasses_l2;
    const uint8_t* first =
        DeclareGmRows(src, false, rows.offset, rows.count, rows.pitch, rows.bytes);
    if (first && SkipsLoad(src.argument, first, rows.span())) core->group.skips_values = true;
    return HasValues() ? first : nullptr;
}

void FinishLoad() {
    ChargeMove(rates::kCopyStart, 0, 1);
    CheckGmAccesses(GmUse::kLoad, core->issued.name, core->issued.site, core->issued.gm);
}

bool CheckMatrices(const AscendC::Nd2NzParams& params, uint32_t element_bytes, Site site) {
    constexpr int64_t kMaxRows = 16384, kMaxColumns = (1 << 21) - 1, kMaxPitch = (1LL << 40) - 1;
    const auto check = [&](const char* field, int64_t value, int64_t low, int64_t high) {
        return CheckField("DataCopy", field, value, low, high, site);
    };
    if (params.ndNum > 1 && params.dstNzMatrixStride * element_bytes % kBlockBytes != 0) {
        Report(
            Fault::kMisaligned, site,
            "dstNzMatrixStride is not a whole number of 32-byte blocks, and the device drops the "
            "rest\nround it up");
    }
    return check("the number of matrices", params.ndNum, 0, 4095) &&
           check("nValue", params.nValue, 0, kMaxRows) &&
           check("dValue", params.dValue, 0, kMaxColumns) &&
           check("the source's matrix stride", params.srcNdMatrixStride, 0, kMaxPitch) &&
           check("srcDValue", params.srcDValue, 1, kMaxPitch) &&
           check("dstNzC0Stride", params.dstNzC0Stride, 1, kMaxRows) &&
           check("dstNzNStride", params.dstNzNStride, 1, kMaxRows);
}

// Where the blocks of one matrix go in L1.
struct NzPlaces {
    uint64_t offset;
    uint64_t rows;
    uint64_t row_pitch;
    uint64_t columns;  // of blocks
    uint64_t column_pitch;
};

Bytes WriteNz(const LocalRef& dst, const NzPlaces& nz) {
    if (nz.row_pitch == kBlockBytes) {
        return WriteRuns(dst, Memory::kL1, "dst",
                         {nz.offset, nz.columns, nz.column_pitch, nz.rows * kBlockBytes});
    }
    Bytes first;
    for (uint64_t column = nz.columns; column-- != 0;) {
        first =
            WriteRuns(dst, Memory::kL1, "dst",
                      {nz.offset + column * nz.column_pitch, nz.rows, nz.row_pitch, kBlockBytes});
        if (!first) break;
    }
    return first;
}

// `from` has a row every `row_step` bytes, and in it an element every `column_step`.
void ScatterNz(Bytes to, const NzPlaces& nz, const uint8_t* from, uint64_t row_step,
               uint64_t column_step, uint64_t width, uint64_t element_bytes) {
    const uint64_t lanes = kBlockBytes / element_bytes;
    for (uint64_t row = 0; row < nz.rows; ++row) {
        for (uint64_t column = 0; column < nz.columns; ++column) {
            const Bytes block = to + (row * nz.row_pitch + column * nz.column_pitch);
            const uint8_t* first = from + row * row_step + column * lanes * column_step;
            const uint64_t count = std::min(lanes, width - column * lanes);
            std::memset(block.tags, kDefined, kBlockBytes);
            if (count == lanes && column_step == element_bytes) {
                std::memcpy(block.data, first, kBlockBytes);
                continue;
            }
            std::memset(block.data, 0, kBlockBytes);
            for (uint64_t lane = 0; lane < count; ++lane)
                std::memcpy(block.data + lane * element_bytes, first + lane * column_step,
                            element_bytes);
        }
    }
}

}  // namespace

void LoadRowsIntoL1(const LocalRef& dst, const GmRef& src, const CopyRows& rows,
                    const RowPadding& padding, Site site) {
    if (!StartsLoad(rows.name, dst, site)) return;
    Instruction copy(Pipe::kMte2, rows.name, site);
    const uint64_t end = padding.left + rows.bytes + padding.right;
    const Runs written = padding.every_row
                             ? Runs{0, rows.count, rows.local_pitch, RoundUpToBlock(end)}
                             : Runs::Dense(RoundUpToBlock(rows.count * rows.bytes));
    const Bytes to = WriteRuns(dst, Memory::kL1, "dst", written);
    const uint8_t* from = LoadFromGm(src, {0, rows.count, uint64_t(rows.gm_pitch), rows.bytes});
    FinishLoad();
    if (!to || !from) return;
    const uint32_t period = std::min(padding.element_bytes, 4u);
    for (uint64_t run = 0; run < written.count; ++run) {
        const Bytes first = to + run * written.pitch;
        for (uint64_t at = 0; at < written.bytes && rows.bytes != written.bytes; ++at)
            first.data[at] = padding.value.value_or(~0ULL) >> at % period * 8;
        std::memset(first.tags, padding.value ? kDefined : kUndefinedPadding, written.bytes);
    }
    for (uint64_t row = 0; row < rows.count; ++row) {
        const Bytes first = to + (row * rows.local_pitch + padding.left);
        std::memcpy(first.data, from + row * rows.gm_pitch, rows.bytes);
        std::memset(first.tags, kDefined, rows.bytes);
    }
}

void LoadMatrices(const LocalRef& dst, const GmRef& src, const AscendC::Nd2NzParams& params,
                  bool by_columns, uint32_t element_bytes, Site site) {
    const uint64_t height = params.nValue, width = params.dValue;
    if (params.ndNum == 0 || height == 0 || width == 0 || !StartsLoad("DataCopy", dst, site))
        return;
    Instruction copy(Pipe::kMte2, "DataCopy", site);
    if (!CheckMatrices(params, element_bytes, site)) return;
    const uint64_t pitch = params.srcDValue * element_bytes;
    for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
        const NzPlaces nz{
            matrix * (uint64_t{params.dstNzMatrixStride} * element_bytes / kBlockBytes) *
                kBlockBytes,
            height, params.dstNzNStride * kBlockBytes, CountOf(width * element_bytes, kBlockBytes),
            params.dstNzC0Stride * kBlockBytes};
        const Bytes to = WriteNz(dst, nz);
        if (!to) break;
        const uint8_t* from = LoadFromGm(
            src, {matrix * params.srcNdMatrixStride * element_bytes, by_columns ? width : height,
                  pitch, (by_columns ? height : width) * element_bytes});
        if (!from) continue;
        ScatterNz(to, nz, from, by_columns ? element_bytes : pitch,
                  by_columns ? pitch : element_bytes, width, element_bytes);
    }
    FinishLoad();
}

}  // namespace ascpy::model
