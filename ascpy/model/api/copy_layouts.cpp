#include "api/copy_layouts.h"

#include <algorithm>

#include "api/cube/copies.h"
#include "checks/fault.h"
#include "machine/buffers.h"

namespace ascpy::model {
namespace {

using AscendC::DataCopyExtParams;
using AscendC::PaddingMode;
using AscendC::SliceInfo;

constexpr const char* kCopy = "DataCopy";
constexpr uint64_t kRowsACopy = 255;
constexpr uint64_t kNzColumns = 16;
constexpr int64_t kMax12Bits = 4095;
constexpr int64_t kMax16Bits = 65535;
constexpr int64_t kMaxSliceRows = 1536;

bool Require(bool holds, const char* message, Site site) {
    if (!holds) Report(Fault::kBadArgument, site, "%s", message);
    return holds;
}

// Rows of one copy, at byte offsets into both operands.
struct Piece {
    uint64_t ub;
    uint64_t gm;
    uint64_t rows;
    uint64_t bytes;
    uint64_t ub_gap_blocks;
    uint64_t gm_gap;
};

// False if the piece runs out of UB, which has been reported.
bool Copy(const LocalRef& ub, const GmRef& gm, bool loads, const Piece& piece,
          uint32_t element_bytes, Site site) {
    GmRef far = gm;
    far.address += piece.gm;
    const LocalRef near = Advance(ub, piece.ub);
    if (loads) {
        const DataCopyExtParams rows(piece.rows, piece.bytes, piece.gm_gap, piece.ub_gap_blocks, 0);
        CopyBytes(near, far, rows, {}, PaddingMode::Normal, element_bytes, site, kCopy);
    } else {
        const DataCopyExtParams rows(piece.rows, piece.bytes, piece.ub_gap_blocks, piece.gm_gap, 0);
        CopyBytes(far, near, rows, PaddingMode::Normal, element_bytes, site, kCopy);
    }
    const uint64_t pitch = RoundUpToBlock(piece.bytes) + piece.ub_gap_blocks * kBlockBytes;
    return (piece.rows - 1) * pitch + piece.bytes <= near.bytes;
}

// One side of a sliced copy, with its shape settled.
struct Slice {
    SliceInfo dimensions[K_MAX_SHAPE_DIM];
    uint32_t count;

    uint64_t Steps(uint32_t n) const {
        const SliceInfo& d = dimensions[n];
        return (d.endIndex - d.startIndex) / (uint64_t{d.stride} + 1) + 1;
    }
    uint64_t Rows() const {
        uint64_t rows = 1;
        for (uint32_t n = 1; n < count; ++n) rows = std::min<uint64_t>(rows * Steps(n), INT32_MAX);
        return rows;
    }
    uint64_t StartOf(uint64_t row) const {
        uint64_t start = dimensions[0].startIndex, pitch = 1;
        for (uint32_t n = 1; n < count; row /= Steps(n++)) {
            pitch *= dimensions[n - 1].shapeValue;
            start +=
                (dimensions[n].startIndex + row % Steps(n) * (dimensions[n].stride + 1)) * pitch;
        }
        return start;
    }
    // The first dimension's length, and the length of one run, each with a gap after it.
    uint64_t Span() const {
        return uint64_t{dimensions[0].endIndex} - dimensions[0].startIndex + 1 +
               dimensions[0].stride;
    }
    uint64_t Pitch(uint32_t element_bytes) const {
        return uint64_t{dimensions[0].burstLen} * kBlockBytes / element_bytes +
               dimensions[0].stride;
    }
};

bool Settle(Slice& slice, const Sliced& given, bool has_own_shape, const char* operand, Site site) {
    if (!CheckField(kCopy, "dimValue", slice.count, 1, given.slices.length, site)) return false;
    // The shape places rows, so a slice of one row needs none.
    const bool has_shape = has_own_shape || slice.count > 1 || given.shape.shapeDim != 0;
    if (!has_own_shape && has_shape &&
        !(RequireShape(given.shape, operand, site) &&
          CheckField(kCopy, "dimValue", slice.count, 1, given.shape.shapeDim, site))) {
        return false;
    }
    for (uint32_t n = 0; n < slice.count; ++n) {
        SliceInfo& d = slice.dimensions[n] = given.slices.items[n];
        if (!has_own_shape) d.shapeValue = given.shape.shape.values[n];
        if (!Require(d.startIndex <= d.endIndex && (!has_shape || d.endIndex < d.shapeValue),
                     "a SliceInfo ends before it starts, or outside its dimension\n"
                     "`endIndex` is inclusive: keep `startIndex` <= `endIndex` < `shapeValue`",
                     site) ||
            !CheckField(kCopy, "burstLen", d.burstLen, 1, n == 0 ? kMax16Bits : 1, site)) {
            return false;
        }
    }
    return true;
}

}  // namespace

void CopySlices(const LocalRef& ub, const GmRef& gm, bool loads, const Sliced& dst,
                const Sliced& src, uint32_t dimensions, uint32_t element_bytes, Site site) {
    if (!CheckField(kCopy, "dimValue", dimensions, 1, K_MAX_SHAPE_DIM, site)) return;
    const bool has_own_shape = src.slices.items[0].shapeValue != 0;
    Slice to{{}, dimensions}, from{{}, dimensions};
    if (!Settle(to, dst, has_own_shape, "DataCopy's dst", site) ||
        !Settle(from, src, has_own_shape, "DataCopy's src", site)) {
        return;
    }
    const Slice &near = loads ? to : from, &far = loads ? from : to;
    const uint64_t runs = from.Span() / from.Pitch(element_bytes);
    const uint64_t bytes = from.dimensions[0].burstLen * kBlockBytes;
    const uint64_t ub_gap = uint64_t{near.dimensions[0].stride} * element_bytes;
    const uint64_t gm_gap = uint64_t{far.dimensions[0].stride} * element_bytes;
    // The vendor counts in 16 bits: blocks if the gap is whole blocks, and otherwise bytes.
    const uint64_t counted =
        gm_gap % kBlockBytes == 0 ? gm_gap / kBlockBytes : std::max(gm_gap, loads * bytes);
    if (!Require(from.Span() % from.Pitch(element_bytes) == 0,
                 "a row of DataCopy's source slice is not whole runs of burstLen blocks\n"
                 "make `endIndex` the last element of a run; runs lie `stride` elements apart",
                 site) ||
        !Require(to.dimensions[0].burstLen == from.dimensions[0].burstLen &&
                     to.Span() / to.Pitch(element_bytes) >= runs && to.Rows() == from.Rows(),
                 "DataCopy's slices are of different sizes\n"
                 "give both the same `burstLen`, number of rows, and number of runs in a row",
                 site) ||
        !Require(ub_gap % kBlockBytes == 0,
                 "a run of DataCopy's slice in UB does not start on a 32-byte block\n"
                 "make its first stride a whole number of blocks",
                 site) ||
        !CheckField(kCopy, "runs in a row of the slice", runs, 1, kMax12Bits, site) ||
        !CheckField(kCopy, "rows in the slice", from.Rows(), 1, kMaxSliceRows, site) ||
        !CheckField(kCopy, "run or gap in GM", counted, 0, kMax16Bits, site)) {
        return;
    }
    for (uint64_t row = 0; row < from.Rows(); ++row) {
        if (!Copy(ub, gm, loads,
                  {near.StartOf(row) * element_bytes, far.StartOf(row) * element_bytes, runs, bytes,
                   ub_gap / kBlockBytes, gm_gap},
                  element_bytes, site)) {
            return;
        }
    }
}

// What is refused here compiles for the 950, but the vendor's loop does not do what it says.
void LoadColumns(const LocalRef& dst, const GmRef& src, const AscendC::Nd2NzParams& params,
                 uint32_t element_bytes, Site site) {
    if (MemoryOf(dst) != Memory::kUb)
        return LoadMatrices(dst, src, params, false, element_bytes, site);
    const uint64_t rows = params.nValue, width = params.dValue, lanes = kBlockBytes / element_bytes;
    if (params.ndNum == 0 || rows == 0 || width == 0) return;
    if (!CheckField(kCopy, "nValue", rows, 0, 16384, site) ||
        !CheckField(kCopy, "dValue", width, 0, kMax16Bits, site) ||
        !CheckField(kCopy, "srcDValue", params.srcDValue, std::min(width, lanes), kMax16Bits,
                    site) ||
        !CheckField(kCopy, "dstNzC0Stride", params.dstNzC0Stride, 0, 16384, site) ||
        !CheckField(kCopy, "dstNzNStride", params.dstNzNStride, 1, 16384, site) ||
        !CheckField(kCopy, "start of the last column",
                    (width - 1) / lanes * params.dstNzC0Stride * lanes, 0, kMax16Bits, site) ||
        !Require(params.ndNum == 1 && !params.srcNdMatrixStride && !params.dstNzMatrixStride,
                 "the Ascend 950 adds the matrix strides of an Nd2NzParams once, to every matrix\n"
                 "load one matrix a call, with both matrix strides 0",
                 site) ||
        !Require(params.dstNzNStride == 1 || rows == 1,
                 "the Ascend 950 does not space rows in UB by dstNzNStride\nset it to 1", site) ||
        !Require(rows <= kRowsACopy || params.srcDValue == width,
                 "past row 255, the Ascend 950 takes dValue for srcDValue\n"
                 "load at most 255 rows a call",
                 site)) {
        return;
    }
    const uint64_t pitch = params.srcDValue * element_bytes;
    for (uint64_t column = 0; column * lanes < width; ++column) {
        const uint64_t bytes = std::min(lanes, width - column * lanes) * element_bytes;
        for (uint64_t row = 0; row < rows; row += kRowsACopy) {
            if (!Copy(dst, src, true,
                      {(column * params.dstNzC0Stride + row) * kBlockBytes,
                       column * kBlockBytes + row * pitch, std::min(kRowsACopy, rows - row), bytes,
                       0, pitch - bytes},
                      element_bytes, site)) {
                return;
            }
        }
    }
}

void StoreColumns(const GmRef& dst, const LocalRef& src, const AscendC::Nz2NdParamsFull& params,
                  uint32_t element_bytes, Site site) {
    const uint64_t rows = params.nValue, width = params.dValue;
    if (!CheckField(kCopy, "ndNum", params.ndNum, 0, kMax12Bits, site) ||
        !CheckField(kCopy, "nValue", rows, 1, 8192, site) ||
        !CheckField(kCopy, "dValue", width, 1, 8192, site) ||
        !CheckField(kCopy, "srcNdMatrixStride", params.srcNdMatrixStride, 0, 512, site) ||
        !CheckField(kCopy, "srcNStride", params.srcNStride, 0, kMax12Bits, site) ||
        !CheckField(kCopy, "dstDStride", params.dstDStride, std::min(width, kNzColumns), kMax16Bits,
                    site) ||
        !Require(element_bytes < 8 || width % kNzColumns == 0,
                 "with 64-bit elements, DataCopy's dValue must be a multiple of 16\n"
                 "store the last columns with `DataCopyPad`",
                 site)) {
        return;
    }
    const uint64_t ub_pitch = kNzColumns * element_bytes;
    const uint64_t gm_pitch = params.dstDStride * element_bytes;
    for (uint64_t matrix = 0; matrix < params.ndNum; ++matrix) {
        for (uint64_t column = 0; column * kNzColumns < width; ++column) {
            const uint64_t bytes =
                std::min(kNzColumns, width - column * kNzColumns) * element_bytes;
            const uint64_t first_row =
                matrix * params.srcNdMatrixStride * kNzColumns + column * params.srcNStride;
            const uint64_t gm =
                matrix * params.dstNdMatrixStride * element_bytes + column * ub_pitch;
            for (uint64_t row = 0; row < rows; row += kRowsACopy) {
                if (!Copy(src, dst, false,
                          {(first_row + row) * ub_pitch, gm + row * gm_pitch,
                           std::min(kRowsACopy, rows - row), bytes,
                           (ub_pitch - bytes) / kBlockBytes, gm_pitch - bytes},
                          element_bytes, site)) {
                    return;
                }
            }
        }
    }
}

}  // namespace ascpy::model
