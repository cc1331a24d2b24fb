// TPipe and TBufPool, which hand out memory to queues and scratch buffers.
#pragma once

#include <cstdint>

#include "api/queues.h"
#include "api/sync.h"

namespace AscendC {

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool;

}  // namespace AscendC

namespace ascpy::model {

class Allocator {
    using TPosition = AscendC::TPosition;

public:
    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(AscendC::TQueBind<src, dst, depth, mask>& que, uint8_t num, uint32_t len,
                    ASCPY_SITE) {
        que.id_ = InitQueue(id_, dst == TPosition::GM ? src : dst, depth, num, len, site);
        return true;
    }
    template <TPosition pos>
    bool InitBuffer(AscendC::TBuf<pos>& buf, uint32_t len, ASCPY_SITE) {
        buf.id_ = InitScratch(id_, pos, len, site);
        return true;
    }

    template <TPosition pos, uint32_t size>
    bool InitBufPool(AscendC::TBufPool<pos, size>& bufPool, uint32_t len, ASCPY_SITE) {
        bufPool.id_ = InitPool(id_, nullptr, len, size, site);
        return true;
    }
    template <TPosition pos, uint32_t size, TPosition sharedPos, uint32_t sharedSize>
    bool InitBufPool(AscendC::TBufPool<pos, size>& bufPool, uint32_t len,
                     AscendC::TBufPool<sharedPos, sharedSize>& shareBuf, ASCPY_SITE) {
        static_assert(size <= sharedSize, "a pool has no more buffers than the one it shares");
        bufPool.id_ = InitPool(id_, &shareBuf.id_, len, size, site);
        return true;
    }

protected:
    explicit Allocator(uint32_t id) : id_(id) {}

    uint32_t id_;
};

}  // namespace ascpy::model

namespace AscendC {

template <TPosition pos, uint32_t bufIDSize>
class TBufPool : public ascpy::model::Allocator {
    static_assert(ascpy::model::IsInUb(pos), "the CPU model lacks a TBufPool outside UB");

public:
    TBufPool() : Allocator(0) {}
    // The device library reaches into the inner pool, which only a class of one type may do.
    bool InitBufPool(TBufPool& bufPool, uint32_t len, ASCPY_SITE) {
        return Allocator::InitBufPool(bufPool, len, site);
    }
    bool InitBufPool(TBufPool& bufPool, uint32_t len, TBufPool& shareBuf, ASCPY_SITE) {
        return Allocator::InitBufPool(bufPool, len, shareBuf, site);
    }
    void Reset(ASCPY_SITE) { ascpy::model::ResetPool(id_, site); }
};

class TPipe : public ascpy::model::Allocator {
public:
    TPipe(ASCPY_SITE) : Allocator(ascpy::model::kPipePool) {
        ascpy::model::OpenPipe(this, true, site);
    }
    ~TPipe() { ascpy::model::ClosePipe(this, true, ascpy::model::Site::Unknown()); }

    void Init(ASCPY_SITE) {
        DestroyWithoutPipeAll(site);
        ascpy::model::OpenPipe(this, false, site);
    }
    void Reset(ASCPY_SITE) { ascpy::model::ResetPipe(site); }
    void Destroy(ASCPY_SITE) { ascpy::model::ClosePipe(this, true, site); }
    void DestroyWithoutPipeAll(ASCPY_SITE) { ascpy::model::ClosePipe(this, false, site); }

    template <HardEvent evt>
    TEventID AllocEventID(ASCPY_SITE) {
        return ascpy::model::FindEvent(ascpy::model::EventOf(evt), true, site);
    }
    template <HardEvent evt>
    void ReleaseEventID(TEventID id, ASCPY_SITE) {
        ascpy::model::ReleaseEvent(ascpy::model::EventOf(evt), id, site);
    }
    TEventID FetchEventID(HardEvent evt, ASCPY_SITE) {
        return ascpy::model::FindEvent(ascpy::model::EventOf(evt), false, site);
    }
    template <HardEvent evt>
    TEventID FetchEventID(ASCPY_SITE) {
        return FetchEventID(evt, site);
    }

    MutexID AllocMutexID(ASCPY_SITE) { return AscendC::AllocMutexID(site); }
    void ReleaseMutexID(MutexID id, ASCPY_SITE) { AscendC::ReleaseMutexID(id, site); }
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
    return static_cast<AscendC::TPipe*>(ascpy::model::CurrentPipe());
}

// The model lacks this macro. Expanding to a missing name makes the build error say so.
#define EXTERN_IMPL_BUFPOOL(...) AscendC::EXTERN_IMPL_BUFPOOL lacking
