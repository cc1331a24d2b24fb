#include "api/cube/load_data.h"

#include <algorithm>
#include <cstring>

#include "api/cube/copies.h"
#include "api/cube/operands.h"
#include "checks/fault.h"
#include "machine/text.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

using AscendC::LoadData2DParamsV2;

constexpr const char* kLoadData = "LoadData";

bool CheckSteps(const LoadData2DParamsV2& params, Site site) {
    constexpr int64_t kMaxSteps = 255;
    return CheckField(kLoadData, "mStep", params.mStep, 0, kMaxSteps, site) &&
           CheckField(kLoadData, "kStep", params.kStep, 0, kMaxSteps, site) &&
           CheckField(kLoadData, "srcStride", params.srcStride, 0, INT32_MAX, site);
}

Runs SourceOf(const LoadData2DParamsV2& params) {
    const uint64_t pitch = params.srcStride * kFractalBytes;
    return {params.kStartPosition * pitch + params.mStartPosition * kFractalBytes, params.kStep,
            pitch, params.mStep * kFractalBytes};
}

// Turns a square whose rows are a block each.
template <typename Element>
void TurnSquare(uint8_t* to, const uint8_t* from) {
    constexpr uint64_t kSide = kBlockBytes / sizeof(Element);
    for (uint64_t row = 0; row < kSide; ++row) {
        for (uint64_t column = 0; column < kSide; ++column) {
            reinterpret_cast<Element*>(to)[column * kSide + row] =
                reinterpret_cast<const Element*>(from)[row * kSide + column];
        }
    }
}

void TransposeSquare(Bytes to, Bytes from, uint32_t bits) {
    if (bits != 4) {
        const auto turn = bits == 8    ? TurnSquare<uint8_t>
                          : bits == 16 ? TurnSquare<uint16_t>
                                       : TurnSquare<uint32_t>;
        turn(to.data, from.data);
        return turn(to.tags, from.tags);
    }
    for (uint64_t column = 0; column < 2 * kBlockBytes; ++column) {
        for (uint64_t pair = 0; pair < kBlockBytes; ++pair) {
            const uint64_t low = 2 * pair * kBlockBytes + column / 2, high = low + kBlockBytes;
            const int shift = column % 2 * 4;
            to.data[column * kBlockBytes + pair] =
                (from.data[low] >> shift & 15) | (from.data[high] >> shift & 15) << 4;
            to.tags[column * kBlockBytes + pair] = std::max(from.tags[low], from.tags[high]);
        }
    }
}

void MoveFractals(const LocalRef& dst, const LocalRef& src, const LoadData2DParamsV2& params,
                  uint32_t bits, Site site) {
    const Runs read = SourceOf(params);
    Runs written{0, read.count, params.dstStride * kFractalBytes, read.bytes};
    const uint64_t side = 8 * kBlockBytes / bits, square_bytes = side * kBlockBytes;
    if (params.ifTranspose) {
        written.count = read.bytes / square_bytes;
        written.bytes = read.count * square_bytes;
        if (read.bytes % square_bytes != 0 || written.bytes % kFractalBytes != 0) {
            return Report(Fault::kBadArgument, site,
                          "to transpose %u-bit elements, LoadData needs %s to be a multiple of "
                          "%d\nround it up, and leave room for that in L1 and L0",
                          bits, bits == 32 ? "kStep" : "mStep", bits == 4 ? 4 : 2);
        }
    }
    ChargeMove(rates::kL1ReadStart, read.count * read.bytes, rates::kL0BytesPerCycle);
    const Bytes from = ReadRuns(src, Memory::kL1, "src", read);
    const Bytes to = WriteRuns(dst, MemoryOf(dst), "dst", written);
    if (!from || !to || !HasValues()) return;
    if (!params.ifTranspose) return MoveRuns(to, written, from, read);
    for (uint64_t j = 0; j < read.count; ++j) {
        for (uint64_t i = 0; i < written.count; ++i) {
            TransposeSquare(to + (i * written.pitch + j * square_bytes),
                            from + (j * read.pitch + i * square_bytes), bits);
        }
    }
}

void MoveScales(const LocalRef& dst, const MxLoad& mx, Site site) {
    const AscendC::LoadData2DMxParams& params = mx.params;
    if (params.xStep == 0 || params.yStep == 0) return;
    const uint64_t pitch = params.srcStride * kBlockBytes, bytes = params.yStep * kBlockBytes;
    const Runs read{params.xStartPosition * pitch + params.yStartPosition * kBlockBytes,
                    params.xStep, pitch, bytes};
    const Runs written{dst.addr / MxScales::kAddressRatio, params.xStep,
                       params.dstStride * kBlockBytes, bytes};
    ChargeMove(rates::kL1ReadStart, read.count * bytes, rates::kTableBytesPerCycle);
    const Bytes from = ReadRuns(mx.scales, Memory::kL1, "srcMx", read);
    if (!from || !CheckApart("the scales", written)) return;
    if (written.offset + written.span() > MxScales::kBytes) {
        return Report(Fault::kOutOfBounds, site,
                      "LoadData writes scales up to byte %" PRIu64 " of their %" PRIu64
                      "\nlower the steps or the dstStride of LoadData2DMxParams",
                      written.offset + written.span(), MxScales::kBytes);
    }
    MxScales& scales = core->cube->ScalesOf(MemoryOf(dst));
    MoveRuns(Bytes{scales.data.data(), scales.tags.data()} + written.offset, written, from, read);
}

}  // namespace

bool StartsOperandLoad(const char* name, const LocalRef& dst, Site site) {
    if (!RunsOn(kCubeCore, name, site)) return false;
    if (MemoryOf(dst) == Memory::kL0a || MemoryOf(dst) == Memory::kL0b) return true;
    Report(Fault::kBadArgument, site,
           "%s writes L0A or L0B, and dst is in neither\nuse a tensor at A2 or B2", name);
    return false;
}

void LoadFractals(const LocalRef& dst, const LocalRef& src, const LoadData2DParamsV2& params,
                  uint32_t element_bits, const MxLoad* mx, Site site) {
    if (!StartsOperandLoad(kLoadData, dst, site) || !CheckSteps(params, site)) return;
    Instruction load(Pipe::kMte1, kLoadData, site);
    if (params.mStep != 0 && params.kStep != 0) MoveFractals(dst, src, params, element_bits, site);
    if (mx) MoveScales(dst, *mx, site);
}

// The library turns these into the second version's parameters.
void LoadFractals(const LocalRef& dst, const LocalRef& src, const AscendC::LoadData2DParams& params,
                  uint32_t element_bits, Site site) {
    if (!StartsOperandLoad(kLoadData, dst, site)) return;
    const bool loops = params.ifTranspose && MemoryOf(dst) == Memory::kL0b;
    if (params.addrMode != 0 || (params.startIndex != 0 && (loops || params.srcStride != 1))) {
        return Report(Fault::kBadArgument, site,
                      "the Ascend 950 does not follow this startIndex or addrMode of "
                      "LoadData2DParams\noffset src instead, or use LoadData2DParamsV2");
    }
    const uint16_t pitch = params.dstGap + 1;
    for (uint32_t i = 0; i < (loops ? params.repeatTimes : 1); ++i) {
        LoadFractals(Advance(dst, i * pitch * kFractalBytes), src,
                     LoadData2DParamsV2(0, params.startIndex + i, 1, loops ? 1 : params.repeatTimes,
                                        params.srcStride, pitch, params.ifTranspose, 0),
                     element_bits, nullptr, site);
    }
}

void LoadFractals(const LocalRef& dst, const GmRef& src, const LoadData2DParamsV2& params,
                  Site site) {
    if (!CheckSteps(params, site) || params.mStep == 0 || params.kStep == 0) return;
    const Runs read = SourceOf(params);
    GmRef first = src;
    first.address += read.offset;
    LoadRowsIntoL1(dst, first,
                   {kLoadData, read.count, read.bytes, static_cast<int64_t>(read.pitch),
                    params.dstStride * kFractalBytes},
                   {}, site);
}

void LoadSquares(const LocalRef& dst, const LocalRef& src,
                 const AscendC::LoadData2dTransposeParamsV2& params, uint32_t element_bits,
                 Site site) {
    constexpr const char* kName = "LoadDataWithTranspose";
    if (!StartsOperandLoad(kName, dst, site) || params.repeatTimes == 0) return;
    // The manual gives two sizes for a square of 32-bit elements.
    if (MemoryOf(dst) != Memory::kL0b || element_bits == 32 || params.addrMode != 0) {
        return Report(
            Fault::kBadArgument, site,
            "on the Ascend 950, %s is certain only for elements of 8 or 16 bits, into "
            "L0B, with addrMode 0\nuse `LoadData` with LoadData2DParamsV2 and `ifTranspose`",
            kName);
    }
    Instruction load(Pipe::kMte1, kName, site);
    const uint64_t fractals = element_bits == 8 ? 2 : 1;
    ChargeMove(rates::kL1ReadStart, params.repeatTimes * fractals * kFractalBytes,
               rates::kL0BytesPerCycle);
    const Runs whole{0, fractals, kFractalBytes, kFractalBytes};
    for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        const Runs read{(params.startIndex + repeat * params.srcStride) * kFractalBytes, fractals,
                        (params.srcFracGap + 1) * kFractalBytes, kFractalBytes};
        const Runs written{repeat * (params.dstGap + 1) * kFractalBytes, fractals,
                           (params.dstFracGap + 1) * kFractalBytes, kFractalBytes};
        const Bytes from = ReadRuns(src, Memory::kL1, "src", read);
        const Bytes to = WriteRuns(dst, Memory::kL0b, "dst", written);
        if (!from || !to) return;
        if (!HasValues()) continue;
        alignas(4) uint8_t staged[4][2 * kFractalBytes];
        const Bytes square{staged[0], staged[1]}, turned{staged[2], staged[3]};
        MoveRuns(square, whole, from, read);
        TransposeSquare(turned, square, element_bits);
        MoveRuns(to, written, turned, whole);
    }
}

}  // namespace ascpy::model
