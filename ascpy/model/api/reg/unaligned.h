// Loads and stores at any address, which pass through a register that holds a partial block.
#pragma once

#include "api/reg/aligned.h"

namespace ascpy::model {

class UnalignedRegister {
public:
    UnalignedRegister() {}
    UnalignedRegister(const UnalignedRegister&) = delete;
    ~UnalignedRegister();

    void Prime(const void* address, Site site);
    // `advance` is how far on, in bytes, the next load starts.
    void Read(RegRef dst, const void* from, uint64_t advance, Site site);

    // These write whole blocks, and hold the rest back for the next store or for Flush.
    void Write(void* to, RegRef src, uint64_t bytes, Site site);
    void WriteSqueezed(void* base, RegRef src, bool advance, Site site);
    void WriteMask(void* to, const Register& mask, uint32_t lane_bytes, Site site);
    void Flush(void* end, Site site);

private:
    void Claim(bool for_stores, Site site);
    void Append(void* to, Lanes lanes, uint32_t bytes, Lineage lineage, const Register* reg,
                Site site);
    bool ContinuesAt(const char* name, const void* address, Site site);

    bool claimed_[2] = {};
    uintptr_t block_ = 0;  // the one that a load may start inside
    uint8_t* held_end_ = nullptr;
    uint32_t held_bytes_ = 0;
    LaneStore<kBlockBytes> held_;
    Lineage held_lineage_ = 0;
    const void* held_from_ = nullptr;
    Site held_site_ = Site::Unknown();
    // The latest instruction that changed it. It is no register that the compiler could spill.
    timing::Value value_;
};

}  // namespace ascpy::model

namespace AscendC::Reg {

using UnalignReg = ascpy::model::UnalignedRegister;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

#define ASCPY_UNALIGNED(Pre, Load, Store, Post)                                                    \
    template <typename T>                                                                          \
    void Pre(UnalignReg& ureg, T* srcAddr, ASCPY_SITE) {                                           \
        ureg.Prime(srcAddr, site);                                                                 \
    }                                                                                              \
    template <typename T>                                                                          \
    void Pre(UnalignReg& ureg, T* srcAddr, AddrReg& areg, ASCPY_SITE) {                            \
        ureg.Prime(ascpy::model::PlusBytes(srcAddr, ascpy::model::UseAddress(areg, site)), site);  \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE,      \
              typename U>                                                                          \
    void Load(U& dstReg, UnalignReg& ureg, T*& srcAddr, uint32_t stride, ASCPY_SITE) {             \
        using namespace ascpy::model;                                                              \
        ureg.Read(Moved<T>(dstReg), PostUpdate<postMode>(srcAddr, stride * sizeof(T)),             \
                  stride * sizeof(T), site);                                                       \
    }                                                                                              \
    template <typename T = DefaultType, typename U>                                                \
    void Load(U& dstReg, UnalignReg& ureg, T* srcAddr, ASCPY_SITE) {                               \
        using namespace ascpy::model;                                                              \
        ureg.Read(Moved<T, U, 1>(dstReg), srcAddr, kVectorBytes, site);                            \
    }                                                                                              \
    template <typename T = DefaultType, typename U>                                                \
    void Load(U& dstReg, UnalignReg& ureg, T*& srcAddr, AddrReg& areg, uint32_t, ASCPY_SITE) {     \
        Load(dstReg, ureg, ascpy::model::PlusBytes(srcAddr, ascpy::model::UseAddress(areg, site)), \
             site);                                                                                \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE,      \
              typename U>                                                                          \
    void Store(T*& dstAddr, U& srcReg, UnalignReg& ureg, uint32_t count, ASCPY_SITE) {             \
        using namespace ascpy::model;                                                              \
        ureg.Write(PostUpdate<postMode>(dstAddr, count * sizeof(T)), Moved<T>(srcReg),             \
                   count * sizeof(T), site);                                                       \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE,      \
              typename U>                                                                          \
    void Store(T*& dstAddr, U& srcReg, UnalignReg& ureg, AddrReg& areg, ASCPY_SITE) {              \
        using namespace ascpy::model;                                                              \
        ureg.Write(PlusBytes(dstAddr, ascpy::model::UseAddress(areg, site)),                       \
                   Moved<T, U, 1>(srcReg), kVectorBytes, site);                                    \
        areg.bytes += kVectorBytes;                                                                \
    }                                                                                              \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE,      \
              typename U>                                                                          \
    void Store(T* dstAddr, U& srcReg, UnalignReg& ureg, ASCPY_SITE) {                              \
        ureg.WriteSqueezed(dstAddr, ascpy::model::Moved<T, U, 1>(srcReg),                          \
                           postMode == PostLiteral::POST_MODE_UPDATE, site);                       \
    }                                                                                              \
    template <typename T>                                                                          \
    void Store(T*& dstAddr, MaskReg& mask, UnalignReg& ureg, ASCPY_SITE) {                         \
        using namespace ascpy::model;                                                              \
        static_assert(sizeof(T) == 2 || sizeof(T) == 4,                                            \
                      "a mask is stored for 16- or 32-bit lanes");                                 \
        ureg.WriteMask(                                                                            \
            PostUpdate<PostLiteral::POST_MODE_UPDATE>(dstAddr, kBlockBytes / sizeof(T)),           \
            mask.bits, sizeof(T), site);                                                           \
    }                                                                                              \
    template <typename T, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE>                    \
    void Post(T*& dstAddr, UnalignReg& ureg, int32_t stride, ASCPY_SITE) {                         \
        ureg.Flush(postMode == PostLiteral::POST_MODE_UPDATE ? dstAddr : dstAddr + stride, site);  \
        if (postMode == PostLiteral::POST_MODE_UPDATE) dstAddr += stride;                          \
    }                                                                                              \
    template <typename T>                                                                          \
    void Post(T*& dstAddr, UnalignReg& ureg, AddrReg& areg, ASCPY_SITE) {                          \
        ureg.Flush(ascpy::model::PlusBytes(dstAddr, ascpy::model::UseAddress(areg, site)), site);  \
    }                                                                                              \
    template <typename T>                                                                          \
    void Post(T* dstAddr, UnalignReg& ureg, ASCPY_SITE) {                                          \
        using namespace ascpy::model;                                                              \
        ureg.Flush(PlusBytes(dstAddr, AddressRegister(#Post, site)), site);                        \
    }

ASCPY_UNALIGNED(LoadUnAlignPre, LoadUnAlign, StoreUnAlign, StoreUnAlignPost)
ASCPY_UNALIGNED(DataCopyUnAlignPre, DataCopyUnAlign, DataCopyUnAlign, DataCopyUnAlignPost)
#undef ASCPY_UNALIGNED

template <typename T = DefaultType, typename U>
void Load(U& dstReg, T* srcAddr, ASCPY_SITE) {
    UnalignReg ureg;
    LoadUnAlignPre(ureg, srcAddr, site);
    LoadUnAlign(dstReg, ureg, srcAddr, site);
}

template <typename T = DefaultType, typename U>
void Store(T* dstAddr, U& srcReg, uint32_t count = ascpy::model::kVectorBytes / sizeof(T),
           ASCPY_SITE) {
    UnalignReg ureg;
    StoreUnAlign(dstAddr, srcReg, ureg, count, site);
    StoreUnAlignPost(dstAddr, ureg, 0, site);
}

}  // namespace AscendC::Reg
