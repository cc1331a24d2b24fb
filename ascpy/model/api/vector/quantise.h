// The conversion that scales and offsets, and the two ways to give it those from 16-bit integers.
#pragma once

#include "api/vector/operands.h"
#include "machine/site.h"

namespace AscendC {

inline constexpr int32_t VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
    VdeqInfo() {}
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signModes) {
        for (int32_t i = 0; i < VDEQ_TENSOR_SIZE; ++i) {
            vdeqScale[i] = scales[i];
            vdeqOffset[i] = offsets[i];
            vdeqSignMode[i] = signModes[i];
        }
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

void SetDeqScale(float scale, int16_t offset, bool signMode, ASCPY_SITE);

}  // namespace AscendC

namespace ascpy::model {

void SetDeqTable(const LocalRef& table, const AscendC::VdeqInfo& info, Site site);
void RunCastDeq(const char* name, bool by_table, bool upper_half, const Extent& extent,
                const Operand& dst, const Operand& src, Site site);

template <typename T, typename U>
constexpr void RequireQuantisable() {
    static_assert((Takes<T>(kInt8s) && std::is_same_v<U, int16_t>) || kIsPair<T, U, half, int32_t>,
                  "CastDeq does not take this pair of element types");
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void SetDeqScale(const LocalTensor<T>& vdeq, const VdeqInfo& vdeqInfo, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Takes<T>(kInt64s), "the entries of SetDeqScale's table have 64 bits");
    SetDeqTable(vdeq.ModelRef(), vdeqInfo, site);
}

#define ASCPY_CAST_DEQ(Name)                                                                      \
    template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count, ASCPY_SITE) { \
        using namespace ascpy::model;                                                             \
        RequireQuantisable<T, U>();                                                               \
        RunCastDeq(#Name, isVecDeq, halfBlock, Counted(count), Tensor(dst), Tensor(src), site);   \
    }                                                                                             \
    template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true,                \
              bool halfBlock = true>                                                              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascpy::model::ConstMask mask, \
              uint8_t repeatTime, const UnaryRepeatParams& strides, ASCPY_SITE) {                 \
        using namespace ascpy::model;                                                             \
        RequireQuantisable<T, U>();                                                               \
        RunCastDeq(#Name, isVecDeq, halfBlock, mask.Repeated(repeatTime, isSetMask),              \
                   Tensor(dst, strides.dstBlkStride, strides.dstRepStride),                       \
                   Tensor(src, strides.srcBlkStride, strides.srcRepStride), site);                \
    }

ASCPY_CAST_DEQ(CastDequant)
ASCPY_CAST_DEQ(CastDeq)
#undef ASCPY_CAST_DEQ

}  // namespace AscendC
