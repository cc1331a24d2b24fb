#include "api/vector/transpose.h"

#include <cinttypes>
#include <cstring>

#include "api/queues.h"
#include "api/vector/overlap.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "timing/vector/banks.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

using AscendC::TransposeType;

constexpr const char* kTranspose = "Transpose";
constexpr const char* kListing = "TransDataTo5HD";
constexpr uint32_t kSide = 16;
constexpr uint32_t kSquareBytes = kListed * kBlockBytes;
constexpr uint32_t kMaxImageSide = 4095;

// Assumed: sixteen blocks cost what two registers of block-strided loads and of stores do.
void ChargeSquares(uint64_t squares, uint32_t load_beats = 1, uint32_t store_beats = 1) {
    Charge(rates::kStridedLoad.InBeats(load_beats).Assumed(), 2 * squares);
    Charge(rates::kStridedStore.InBeats(store_beats).Assumed(), 2 * squares);
}

// The worse of the list's two registers.
uint32_t BeatsOfList(const LocalRef* list, bool writes) {
    timing::Blocks halves[] = {timing::Blocks(writes), timing::Blocks(writes)};
    for (uint32_t row = 0; row < kListed; ++row) halves[row / kBlocksARegister].Add(list[row].addr);
    return std::max(halves[0].beats(), halves[1].beats());
}

// The library repeats an instruction once for each channel, and keeps that count in 8 bits.
bool CheckImages(uint32_t size, const AscendC::TransposeParamsExt& params, Site site) {
    const bool to_last = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    const uint64_t pixels = uint64_t{params.hSize} * params.wSize;
    const bool is_copy = params.cSize == 1;
    if (!(CheckField(kTranspose, "cSize", params.cSize, 0, to_last ? UINT8_MAX : kMaxImageSide,
                     site) &&
          (is_copy || CheckField(kTranspose, "hSize * wSize", pixels, 0, kMaxImageSide, site))))
        return false;
    const uint64_t bytes = pixels * size * (is_copy ? params.nSize : 1);
    if (bytes % kBlockBytes == 0) return true;
    Report(Fault::kBadArgument, site,
           "Transpose moves whole 32-byte blocks, but a channel has %" PRIu64
           " bytes\npad `hSize` * `wSize` to a multiple of %u",
           bytes, kBlockBytes / size);
    return false;
}

}  // namespace

void TransposeSquare(const LocalRef& dst, const LocalRef& src, Site site) {
    Instruction transpose(Pipe::kV, kTranspose, site);
    if (!(transpose.Reads(src, "src", 0, kSquareBytes) &&
          transpose.Writes(dst, "dst", 0, kSquareBytes)))
        return;
    ChargeSquares(1);
    LaneStore<kSquareBytes> square;
    for (uint32_t i = 0; i < kSide * kSide; ++i)
        square.Put(2 * i, LanesOf(src).From(2 * (i % kSide * kSide + i / kSide)), 2);
    CopyTo(dst, 0, square, kSquareBytes);
}

void TransposeImages(Type type, const LocalRef& dst, const LocalRef& src, const LocalRef& scratch,
                     const AscendC::TransposeParamsExt& params, Site site) {
    const TransposeType how = params.transposeType;
    if (how == TransposeType::TRANSPOSE_TYPE_NONE) return;
    if (how == TransposeType::TRANSPOSE_ND2ND_B16 && params.hSize == kSide &&
        params.wSize == kSide && IsIn(type, kInt16s | kSetOf<half>))
        return TransposeSquare(dst, src, site);
    Instruction transpose(Pipe::kV, kTranspose, site);
    const bool to_last = how == TransposeType::TRANSPOSE_NCHW2NHWC;
    if (!to_last && how != TransposeType::TRANSPOSE_NHWC2NCHW) {
        return Report(Fault::kBadArgument, site,
                      "Transpose has no such transposeType for this shape and element type\nuse "
                      "TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW, or TRANSPOSE_ND2ND_B16 on 16 x 16 "
                      "elements of 16 bits");
    }
    const uint32_t size = SizeOf(type), channels = params.cSize;
    const uint64_t pixels = uint64_t{params.hSize} * params.wSize, image = channels * pixels;
    const uint64_t elements = params.nSize * image, bytes = elements * size;
    if (bytes == 0 || !(CheckImages(size, params, site) && transpose.Reads(src, "src", 0, bytes) &&
                        transpose.Writes(dst, "dst", 0, bytes)))
        return;
    if (channels == 1) {
        ChargeCopy((bytes + kVectorBytes - 1) / kVectorBytes);
        return CopyTo(dst, 0, LanesOf(src), bytes);
    }
    const uint32_t squares = to_last ? channels + 2 : 2 * channels + 1;
    const uint32_t used = squares * kSquareBytes * (size == 1 ? 2 : 1);
    const Touched result{"dst", dst, bytes}, source{"src", src, bytes},
        space{"sharedTmpBuffer", scratch, used};
    if (!(transpose.Writes(scratch, space.role, 0, used) &&
          CheckApart(kTranspose, result, source, site) &&
          CheckApart(kTranspose, result, space, site) &&
          CheckApart(kTranspose, space, source, site)))
        return;
    // The library spreads each element over a block, and moves that block between barriers.
    ChargeSquares(2 * bytes / kBlockBytes);
    Charge(rates::kStoresThenLoads, elements);
    ChargeCopy(elements);
    const uint64_t rows = to_last ? channels : pixels, columns = image / rows;
    for (uint64_t from = 0; from < elements; ++from) {
        const uint64_t at = from % image, to = from - at + at % columns * rows + at / columns;
        CopyTo(dst, to * size, LanesOf(src).From(from * size), size);
    }
    std::memset(Tags(scratch), Buffers::TagOf(scratch.buffer), used);
}

void TransposeBlocks(uint32_t size, const LocalRef* dst, const LocalRef* src,
                     const AscendC::TransDataTo5HDParams& params, Site site) {
    Instruction transpose(Pipe::kV, kListing, site);
    ChargeSquares(params.repeatTimes, BeatsOfList(src, false), BeatsOfList(dst, true));
    if (params.repeatTimes == 1 && (params.srcRepStride != 0 || params.dstRepStride != 0)) {
        Report(Fault::kBadArgument, site,
               "%s has one repeat, which the hardware starts a stride past each listed block\n"
               "give both strides as 0 when there is one repeat",
               kListing);
    }
    // Of 8-bit elements, only half of each block takes part.
    const uint32_t bytes = size == 1 ? kSide : kBlockBytes;
    const uint32_t src_half = size == 1 && params.srcHighHalf ? kSide : 0;
    const uint32_t dst_half = size == 1 && params.dstHighHalf ? kSide : 0;
    for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        // The hardware applies the strides to a lone repeat.
        const uint64_t step = (params.repeatTimes == 1 ? 1 : repeat) * kBlockBytes;
        const uint64_t from = step * params.srcRepStride + src_half;
        const uint64_t to = step * params.dstRepStride + dst_half;
        LaneStore<kSquareBytes> square;
        for (uint32_t row = 0; row < kListed; ++row) {
            if (!transpose.Reads(src[row], "srcList", from, bytes)) return;
            for (uint32_t at = 0; at < bytes; at += size)
                square.Put(at * kListed + row * size, LanesOf(src[row]).From(from + at), size);
        }
        for (uint32_t row = 0; row < kListed; ++row) {
            if (!transpose.Writes(dst[row], "dstList", to, bytes)) return;
            CopyTo(dst[row], to, Lanes(square).From(row * bytes), bytes);
        }
    }
}

void TransposeBlocks(uint32_t size, const uint64_t* dst, const uint64_t* src,
                     const AscendC::TransDataTo5HDParams& params, Site site) {
    LocalRef views[2][kListed];
    for (int i = 0; i < 2 * kListed; ++i) {
        const int side = i / kListed, row = i % kListed;
        views[side][row] = LocalRefAt(Memory::kUb, (side == 0 ? dst : src)[row]);
        if (views[side][row].buffer != 0 || params.repeatTimes == 0) continue;
        return Report(Fault::kOutOfBounds, site,
                      "%s's %s[%d] is not an address in any tensor\ntake it from `GetPhyAddr`",
                      kListing, side == 0 ? "dstList" : "srcList", row);
    }
    TransposeBlocks(size, views[0], views[1], params, site);
}

void TransposeBlocks(uint32_t size, const AscendC::LocalTensor<uint64_t>& dst,
                     const AscendC::LocalTensor<uint64_t>& src,
                     const AscendC::TransDataTo5HDParams& params, Site site) {
    // The scalar unit packs each table into its own first block, for the vector unit to load.
    uint64_t addresses[2][kListed];
    const AscendC::LocalTensor<uint64_t>* tables[] = {&dst, &src};
    for (int side = 0; side < 2; ++side) {
        for (int row = 0; row < kListed; ++row)
            addresses[side][row] = tables[side]->GetValue(row, site);
        for (uint32_t word = 0; word < kBlockBytes / sizeof(uint64_t); ++word)
            tables[side]->SetValue(word, 0, site);
    }
    SignalThroughPipe(kListing, AscendC::HardEvent::S_V, site);
    for (const auto* table : tables) {
        const LocalRef& ref = table->ModelRef();
        if (Instruction(Pipe::kV, kListing, site).Reads(ref, "its addresses", 0, kBlockBytes))
            std::memset(Tags(ref), Buffers::TagOf(ref.buffer), kBlockBytes);
    }
    TransposeBlocks(size, addresses[0], addresses[1], params, site);
}

}  // namespace ascpy::model
