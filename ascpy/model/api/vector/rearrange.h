// Calls that move elements to other places, or number them.
#pragma once

#include "api/vector/operands.h"
#include "api/vector/shorthand.h"
#include "api/vector/transpose.h"
#include "machine/site.h"

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t dstBlk, uint16_t dstRep)
        : dstRepStride(dstRep), dstBlkStride(dstBlk) {}

    uint16_t dstRepStride = 8;
    uint16_t dstBlkStride = 1;
};

struct GatherRepeatParams {
    GatherRepeatParams() {}
    GatherRepeatParams(uint8_t dstBlk, uint8_t dstRep)
        : dstRepStride(dstRep), dstBlkStride(dstBlk) {}

    uint16_t dstRepStride = 8;
    uint8_t dstBlkStride = 1;
};

// The 950 treats both alike.
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
inline constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V1;

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t src0Blk, uint16_t repeats, uint16_t src0Rep, uint8_t src1Rep)
        : src0BlockStride(src0Blk),
          repeatTimes(repeats),
          src0RepeatStride(src0Rep),
          src1RepeatStride(src1Rep) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

}  // namespace AscendC

namespace ascpy::model {

// Moves each active lane of `regular` from or to `table`, at `base` plus the lane's byte offset.
void MoveIndexed(bool scatter, const Extent& extent, const Operand& regular, const LocalRef& table,
                 const LocalRef& offsets, uint32_t base, Site site);

// Fills each block of dst from the block of src at the next offset, or else with src's next
// element.
void FillBlocks(const Operand& dst, const LocalRef& src, const LocalRef* offsets, uint32_t repeats,
                Site site);

void NumberLanes(const Extent& extent, const Operand& dst, uint64_t first_bits, Site site);

// Keeps the elements that a tensor of bits, or else a numbered pattern, selects; returns how many.
uint64_t Compress(const Operand& dst, const LocalRef& src, const LocalRef* bits, uint8_t pattern,
                  bool counted, uint32_t count, const AscendC::GatherMaskParams& params, Site site);

// Both sides are the concatenation of their tensors; the second source may be absent.
void InterleaveTensors(bool undo, Type type, const LocalRef& dst0, const LocalRef& dst1,
                       const LocalRef& src0, const LocalRef* src1, int32_t count, Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& srcOffset, uint32_t srcBaseOffset, uint32_t count,
            ASCPY_SITE) {
    using namespace ascpy::model;
    MoveIndexed(false, Counted(count), Tensor(dst), src.ModelRef(), srcOffset.ModelRef(),
                srcBaseOffset, site);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& srcOffset, uint32_t srcBaseOffset,
            ascpy::model::ConstMask mask, uint8_t repeatTime, uint16_t dstRepStride, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(sizeof(T) >= 2, "Gather with a mask takes types of at least 16 bits");
    MoveIndexed(false, mask.Repeated(repeatTime), Tensor(dst, 1, dstRepStride), src.ModelRef(),
                srcOffset.ModelRef(), srcBaseOffset, site);
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& dstOffset, uint32_t dstBaseAddr, uint32_t count,
             ASCPY_SITE) {
    using namespace ascpy::model;
    MoveIndexed(true, Counted(count), Tensor(src), dst.ModelRef(), dstOffset.ModelRef(),
                dstBaseAddr, site);
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& dstOffset, uint32_t dstBaseAddr,
             ascpy::model::ConstMask mask, uint8_t repeatTime, uint8_t srcRepStride, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(sizeof(T) >= 2, "Scatter with a mask takes types of at least 16 bits");
    MoveIndexed(true, mask.Repeated(repeatTime), Tensor(src, 1, srcRepStride), dst.ModelRef(),
                dstOffset.ModelRef(), dstBaseAddr, site);
}

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& offset, uint8_t repeatTime,
             const GatherRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    FillBlocks(Tensor(dst, strides.dstBlkStride, strides.dstRepStride), src.ModelRef(),
               &offset.ModelRef(), repeatTime, site);
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeatTime,
          const BrcbRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    const uint16_t block_stride = strides.dstBlkStride != 0 ? strides.dstBlkStride : 1;
    FillBlocks(Tensor(dst, block_stride, strides.dstRepStride), src.ModelRef(), nullptr, repeatTime,
               site);
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, const T& firstValue, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(CreateVecIndex, T, kSignedInts | kIeeeFloats);
    NumberLanes(Counted(count), Tensor(dst), BitPattern(firstValue), site);
}

template <typename T>
void CreateVecIndex(LocalTensor<T>& dst, const T& firstValue, ascpy::model::Mask mask,
                    uint8_t repeatTime, uint16_t dstBlkStride, uint8_t dstRepStride, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(CreateVecIndex, T, (kSetOf<int16_t, int32_t, half, float>));
    NumberLanes(mask.Repeated(repeatTime), Tensor(dst, dstBlkStride, dstRepStride),
                BitPattern(firstValue), site);
}

template <typename T, typename U, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                const LocalTensor<U>& src1Pattern, bool reduceMode, uint32_t mask,
                const GatherMaskParams& params, uint64_t& rsvdCnt, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(GatherMask, T,
                std::is_unsigned_v<U> && sizeof(T) == sizeof(U) ? kReals & ~kInt64s : 0);
    rsvdCnt = Compress(Tensor(dst), src0.ModelRef(), &src1Pattern.ModelRef(), 0, reduceMode, mask,
                       params, site);
}

template <typename T, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt,
                ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(GatherMask, T, kReals & ~kInt64s);
    rsvdCnt = Compress(Tensor(dst), src0.ModelRef(), nullptr, src1Pattern, reduceMode, mask, params,
                       site);
}

#define ASCPY_INTERLEAVE(Name, undo)                                                              \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0, \
              const LocalTensor<T>& src1, int32_t count, ASCPY_SITE) {                            \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, kReals);                                                             \
        InterleaveTensors(undo, kTypeOf<T>, dst0.ModelRef(), dst1.ModelRef(), src0.ModelRef(),    \
                          &src1.ModelRef(), count, site);                                         \
    }

ASCPY_INTERLEAVE(Interleave, false)
ASCPY_INTERLEAVE(DeInterleave, true)
#undef ASCPY_INTERLEAVE

template <typename T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src,
                  int32_t srcCount, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(DeInterleave, T, kReals);
    InterleaveTensors(true, kTypeOf<T>, dst0.ModelRef(), dst1.ModelRef(), src.ModelRef(), nullptr,
                      srcCount, site);
}

}  // namespace AscendC
