// Aligned loads and stores of registers and masks.
#pragma once

#include "api/reg/registers.h"
#include "checks/fault.h"

namespace ascpy::model {

using AscendC::Reg::LoadDist;
using AscendC::Reg::MaskDist;
using AscendC::Reg::StoreDist;

// `second` is for the distributions that take two registers.
void LoadRegister(LoadDist dist, RegRef dst, Register* second, const void* from, Site site);
void StoreRegister(StoreDist dist, void* to, RegRef src, const Register* second,
                   const Register& mask, Site site);
void LoadBlocks(RegRef dst, const void* from, uint32_t block_stride, const Register& mask,
                Site site);
void StoreBlocks(void* to, RegRef src, uint32_t block_stride, const Register& mask, Site site);
void LoadMask(MaskDist dist, Register& dst, const void* from, Site site);
void StoreMask(MaskDist dist, void* to, const Register& src, Site site);

// Its bytes, for an access.
int64_t UseAddress(const AscendC::Reg::AddrReg& offset, Site site);

template <typename T>
T* PlusBytes(T* pointer, int64_t bytes) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

// Returns the address to access, and moves the pointer on.
template <AscendC::Reg::PostLiteral mode, typename T>
T* PostUpdate(T*& pointer, int64_t bytes) {
    static_assert(mode == AscendC::Reg::PostLiteral::POST_MODE_UPDATE,
                  "this access supports only POST_MODE_UPDATE");
    T* const before = pointer;
    pointer = PlusBytes(pointer, bytes);
    return before;
}

// The block-strided accesses also have a mode that offsets the address and leaves the pointer.
template <AscendC::Reg::PostLiteral mode, typename T>
T* StepBlocks(T*& pointer, uint32_t blocks, Site site) {
    if constexpr (mode == AscendC::Reg::PostLiteral::POST_MODE_NORMAL) {
        return PlusBytes(pointer, int64_t{blocks} * kBlockBytes);
    } else {
        CheckField("a block-strided access", "repeatStride", blocks, 0, UINT16_MAX, site);
        return PostUpdate<mode>(pointer, int64_t{static_cast<uint16_t>(blocks)} * kBlockBytes);
    }
}

template <typename T, typename R, int most_registers = 2>
RegRef Moved(R& tensor) {
    static_assert(std::is_same_v<T, typename R::ActualT>,
                  "the pointer and the register must have one element type");
    static_assert(R::REG_NUM <= most_registers, "this form does not take RegTraitNumTwo");
    return Ref(tensor);
}

}  // namespace ascpy::model

namespace AscendC::Reg {

#define ASCPY_LOADS(Name)                                                                          \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>           \
    void Name(U& dstReg, T* srcAddr, ASCPY_SITE) {                                                 \
        using namespace ascpy::model;                                                              \
        static_assert(dist < LoadDist::DIST_DINTLV_B8, "this distribution loads two registers");   \
        LoadRegister(dist, Moved<T>(dstReg), nullptr, srcAddr, site);                              \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist = LoadDist::DIST_NORM, \
              typename U>                                                                          \
    void Name(U& dstReg, T*& srcAddr, int32_t stride, ASCPY_SITE) {                                \
        Name<T, dist>(dstReg, ascpy::model::PostUpdate<postMode>(srcAddr, stride * sizeof(T)),     \
                      site);                                                                       \
    }                                                                                              \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>           \
    void Name(U& dstReg, T* srcAddr, AddrReg offset, ASCPY_SITE) {                                 \
        static_assert(U::REG_NUM == 1, "an address register does not go with RegTraitNumTwo");     \
        Name<T, dist>(dstReg,                                                                      \
                      ascpy::model::PlusBytes(srcAddr, ascpy::model::UseAddress(offset, site)),    \
                      site);                                                                       \
    }                                                                                              \
    template <typename T = DefaultType, LoadDist dist, typename U>                                 \
    void Name(U& dstReg0, U& dstReg1, T* srcAddr, ASCPY_SITE) {                                    \
        using namespace ascpy::model;                                                              \
        static_assert(dist >= LoadDist::DIST_DINTLV_B8, "this distribution loads one register");   \
        LoadRegister(dist, Moved<T, U, 1>(dstReg0), dstReg1.reg, srcAddr, site);                   \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist, typename U>           \
    void Name(U& dstReg0, U& dstReg1, T*& srcAddr, int32_t stride, ASCPY_SITE) {                   \
        Name<T, dist>(dstReg0, dstReg1,                                                            \
                      ascpy::model::PostUpdate<postMode>(srcAddr, stride * sizeof(T)), site);      \
    }                                                                                              \
    template <typename T = DefaultType, LoadDist dist, typename U>                                 \
    void Name(U& dstReg0, U& dstReg1, T* srcAddr, AddrReg offset, ASCPY_SITE) {                    \
        Name<T, dist>(dstReg0, dstReg1,                                                            \
                      ascpy::model::PlusBytes(srcAddr, ascpy::model::UseAddress(offset, site)),    \
                      site);                                                                       \
    }                                                                                              \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                         \
    void Name(U& dstReg, T* srcAddr, uint32_t dataBlockStride, MaskReg& mask, ASCPY_SITE) {        \
        using namespace ascpy::model;                                                              \
        static_assert(sizeof(T) <= 4, "a block-strided load takes types of at most 32 bits");      \
        LoadBlocks(Moved<T, U, 1>(dstReg), srcAddr, dataBlockStride, mask.bits, site);             \
    }                                                                                              \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>   \
    void Name(U& dstReg, T*& srcAddr, uint32_t dataBlockStride, uint32_t repeatStride,             \
              MaskReg& mask, ASCPY_SITE) {                                                         \
        Name<T, dataMode>(dstReg, ascpy::model::StepBlocks<postMode>(srcAddr, repeatStride, site), \
                          dataBlockStride, mask, site);                                            \
    }                                                                                              \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                     \
    void Name(MaskReg& mask, T* srcAddr, ASCPY_SITE) {                                             \
        ascpy::model::LoadMask(dist, mask.bits, srcAddr, site);                                    \
    }                                                                                              \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                     \
    void Name(MaskReg& mask, T* srcAddr, AddrReg offset, ASCPY_SITE) {                             \
        Name<T, dist>(                                                                             \
            mask, ascpy::model::PlusBytes(srcAddr, ascpy::model::UseAddress(offset, site)), site); \
    }                                                                                              \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>               \
    void Name(MaskReg& mask, T*& srcAddr, int32_t bytes, ASCPY_SITE) {                             \
        Name<T, dist>(mask, ascpy::model::PostUpdate<postMode>(srcAddr, bytes), site);             \
    }

#define ASCPY_STORES(Name)                                                                        \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>        \
    void Name(T* dstAddr, U& srcReg, MaskReg& mask, ASCPY_SITE) {                                 \
        using namespace ascpy::model;                                                             \
        static_assert(dist < StoreDist::DIST_INTLV_B8, "this distribution stores two registers"); \
        StoreRegister(dist, dstAddr, Moved<T>(srcReg), nullptr, mask.bits, site);                 \
    }                                                                                             \
    template <typename T = DefaultType, PostLiteral postMode,                                     \
              StoreDist dist = StoreDist::DIST_NORM, typename U>                                  \
    void Name(T*& dstAddr, U& srcReg, int32_t stride, MaskReg& mask, ASCPY_SITE) {                \
        Name<T, dist>(ascpy::model::PostUpdate<postMode>(dstAddr, stride * sizeof(T)), srcReg,    \
                      mask, site);                                                                \
    }                                                                                             \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>        \
    void Name(T* dstAddr, U& srcReg, AddrReg offset, MaskReg& mask, ASCPY_SITE) {                 \
        static_assert(U::REG_NUM == 1, "an address register does not go with RegTraitNumTwo");    \
        Name<T, dist>(ascpy::model::PlusBytes(dstAddr, ascpy::model::UseAddress(offset, site)),   \
                      srcReg, mask, site);                                                        \
    }                                                                                             \
    template <typename T = DefaultType, StoreDist dist, typename U>                               \
    void Name(T* dstAddr, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {                    \
        using namespace ascpy::model;                                                             \
        static_assert(dist >= StoreDist::DIST_INTLV_B8, "this distribution stores one register"); \
        StoreRegister(dist, dstAddr, Moved<T, U, 1>(srcReg0), srcReg1.reg, mask.bits, site);      \
    }                                                                                             \
    template <typename T = DefaultType, StoreDist dist, typename U>                               \
    void Name(T* dstAddr, U& srcReg0, U& srcReg1, AddrReg offset, MaskReg& mask, ASCPY_SITE) {    \
        Name<T, dist>(ascpy::model::PlusBytes(dstAddr, ascpy::model::UseAddress(offset, site)),   \
                      srcReg0, srcReg1, mask, site);                                              \
    }                                                                                             \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                        \
    void Name(T* dstAddr, U& srcReg, uint32_t dataBlockStride, MaskReg& mask, ASCPY_SITE) {       \
        using namespace ascpy::model;                                                             \
        static_assert(sizeof(T) <= 4, "a block-strided store takes types of at most 32 bits");    \
        StoreBlocks(dstAddr, Moved<T, U, 1>(srcReg), dataBlockStride, mask.bits, site);           \
    }                                                                                             \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>  \
    void Name(T*& dstAddr, U& srcReg, uint32_t dataBlockStride, uint32_t repeatStride,            \
              MaskReg& mask, ASCPY_SITE) {                                                        \
        Name<T, dataMode>(ascpy::model::StepBlocks<postMode>(dstAddr, repeatStride, site),        \
                          srcReg, dataBlockStride, mask, site);                                   \
    }                                                                                             \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                    \
    void Name(T* dstAddr, MaskReg& mask, ASCPY_SITE) {                                            \
        static_assert(dist != MaskDist::DIST_DS, "a mask is stored with DIST_NORM or DIST_PACK"); \
        ascpy::model::StoreMask(dist, dstAddr, mask.bits, site);                                  \
    }                                                                                             \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                    \
    void Name(T* dstAddr, MaskReg& mask, AddrReg offset, ASCPY_SITE) {                            \
        Name<T, dist>(ascpy::model::PlusBytes(dstAddr, ascpy::model::UseAddress(offset, site)),   \
                      mask, site);                                                                \
    }                                                                                             \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>              \
    void Name(T*& dstAddr, MaskReg& mask, int32_t bytes, ASCPY_SITE) {                            \
        Name<T, dist>(ascpy::model::PostUpdate<postMode>(dstAddr, bytes), mask, site);            \
    }

ASCPY_LOADS(LoadAlign)
ASCPY_LOADS(DataCopy)
ASCPY_STORES(StoreAlign)
ASCPY_STORES(DataCopy)
#undef ASCPY_LOADS
#undef ASCPY_STORES

}  // namespace AscendC::Reg
