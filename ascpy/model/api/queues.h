// Queues, and the scratch buffers that need no synchronisation.
#pragma once

#include <cstdint>

#include "api/local_tensor.h"
#include "api/position.h"
#include "api/sync.h"
#include "machine/instruction.h"
#include "machine/site.h"

namespace ascpy::model {

void OpenPipe(void* pipe, bool resets_state, Site site);
void ClosePipe(const void* pipe, bool drains, Site site);
void ResetPipe(Site site);
void* CurrentPipe();
int FindEvent(Event event, bool reserves, Site site);
void ReleaseEvent(Event event, int id, Site site);
// Sets a flag and waits for it, as the library does inside some calls, with an id from the TPipe.
void SignalThroughPipe(const char* name, AscendC::HardEvent kind, Site site);

// Pools, queues and scratch buffers are known by ids, which are 0 before they are initialised.
// The TPipe's own pools come first, one for each memory.
inline constexpr uint32_t kPipePool = 1;
// Takes the pool from `parent`, or lays it over `shared` if there is one.
uint32_t InitPool(uint32_t parent, const uint32_t* shared, uint32_t bytes, uint32_t max_buffers,
                  Site site);
void ResetPool(uint32_t pool, Site site);
uint32_t InitQueue(uint32_t pool, AscendC::TPosition position, int depth, uint32_t count,
                   uint32_t bytes, Site site);
uint32_t InitScratch(uint32_t pool, AscendC::TPosition position, uint32_t bytes, Site site);
LocalRef ViewScratch(uint32_t buffer, Site site);
LocalRef ViewScratchPart(uint32_t buffer, uint32_t offset, uint64_t bytes, Site site);

LocalRef AllocFromQueue(uint32_t queue, Pipe producer, Site site);
void Enqueue(uint32_t queue, const LocalRef& tensor, Pipe producer, Site site);
// Takes the oldest tensor, or `named` if there is one.
LocalRef Dequeue(uint32_t queue, const LocalRef* named, Pipe consumer, Site site);
void FreeToQueue(uint32_t queue, const LocalRef& tensor, Pipe consumer, Site site);
int32_t CountEnqueued(uint32_t queue, Site site);
bool HasFreeBuffer(uint32_t queue, Site site);

// The pipe on the `own` side of a hand-over named by its two positions.
constexpr Pipe PipeAt(AscendC::TPosition own, AscendC::TPosition other) {
    using AscendC::TPosition;
    if (own == TPosition::GM) return other == TPosition::VECIN ? Pipe::kMte2 : Pipe::kMte3;
    if (own == TPosition::VECCALC || other == TPosition::GM) return Pipe::kV;
    return own == TPosition::VECIN ? Pipe::kMte2 : Pipe::kMte3;
}

constexpr bool IsHandOver(AscendC::TPosition src, AscendC::TPosition dst) {
    using AscendC::TPosition;
    return (IsInUb(src) || src == TPosition::GM) && (IsInUb(dst) || dst == TPosition::GM) &&
           (IsInUb(src) || IsInUb(dst));
}

// The pipe that fills a queue's buffers in one of the cube core's memories, and the one that reads.
constexpr Pipe PipeInto(Memory memory) {
    return memory == Memory::kL1       ? Pipe::kMte2
           : memory == Memory::kL0c    ? Pipe::kM
           : memory == Memory::kFixbuf ? Pipe::kFix
                                       : Pipe::kMte1;
}
constexpr Pipe PipeOutOf(Memory memory) {
    return memory == Memory::kL1                                 ? Pipe::kMte1
           : memory == Memory::kL0c || memory == Memory::kFixbuf ? Pipe::kFix
                                                                 : Pipe::kM;
}

class Allocator;

}  // namespace ascpy::model

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
    static constexpr bool kIsInUb = ascpy::model::IsHandOver(src, dst);
    static_assert(kIsInUb || (src == dst && ascpy::model::IsLocal(src) && src != TPosition::TSCM),
                  "the CPU model lacks a queue between these positions");
    static constexpr ascpy::model::Memory kMemory = ascpy::model::MemoryAt(src);
    using Pipe = ascpy::model::Pipe;
    // From UB to UB, the queue joins a load to a store.
    static constexpr Pipe kProducer = !kIsInUb               ? ascpy::model::PipeInto(kMemory)
                                      : dst == TPosition::GM ? Pipe::kV
                                                             : Pipe::kMte2;
    static constexpr Pipe kConsumer = !kIsInUb               ? ascpy::model::PipeOutOf(kMemory)
                                      : src == TPosition::GM ? Pipe::kV
                                                             : Pipe::kMte3;

public:
    TQueBind() {}

    template <typename T>
    LocalTensor<T> AllocTensor(ASCPY_SITE) {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor: AllocTensor(tensor)");
        return LocalTensor<T>(ascpy::model::AllocFromQueue(id_, kProducer, site));
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, ASCPY_SITE) {
        static_assert(depth == 0, "only a queue of depth 0 allocates in place");
        tensor.ModelRepoint(ascpy::model::AllocFromQueue(id_, kProducer, site));
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, ASCPY_SITE) {
        ascpy::model::Enqueue(id_, tensor.ModelRef(), kProducer, site);
        return true;
    }
    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    bool EnQue(const LocalTensor<T>& tensor, ASCPY_SITE) {
        static_assert(depth != 0 && ascpy::model::IsHandOver(srcUserPos, dstUserPos));
        ascpy::model::Enqueue(id_, tensor.ModelRef(), ascpy::model::PipeAt(srcUserPos, dstUserPos),
                              site);
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(ASCPY_SITE) {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor: DeQue(tensor)");
        return LocalTensor<T>(ascpy::model::Dequeue(id_, nullptr, kConsumer, site));
    }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor, ASCPY_SITE) {
        static_assert(depth == 0, "only a queue of depth 0 dequeues in place");
        ascpy::model::Dequeue(id_, &tensor.ModelRef(), kConsumer, site);
    }
    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    LocalTensor<T> DeQue(ASCPY_SITE) {
        static_assert(depth != 0 && ascpy::model::IsHandOver(srcUserPos, dstUserPos));
        constexpr Pipe consumer = ascpy::model::PipeAt(dstUserPos, srcUserPos);
        return LocalTensor<T>(ascpy::model::Dequeue(id_, nullptr, consumer, site));
    }

    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor, ASCPY_SITE) {
        ascpy::model::FreeToQueue(id_, tensor.ModelRef(), kConsumer, site);
    }

    int32_t GetTensorCountInQue(ASCPY_SITE) {
        static_assert(depth != 0, "a queue of depth 0 keeps no count");
        return ascpy::model::CountEnqueued(id_, site);
    }
    bool HasTensorInQue(ASCPY_SITE) { return GetTensorCountInQue(site) > 0; }
    bool VacantInQue(ASCPY_SITE) { return GetTensorCountInQue(site) < depth; }
    bool HasIdleBuffer(ASCPY_SITE) { return ascpy::model::HasFreeBuffer(id_, site); }
    // The model's queues hold no events.
    void FreeAllEvent() { static_assert(depth != 0, "a queue of depth 0 has no FreeAllEvent"); }

private:
    friend class ascpy::model::Allocator;
    uint32_t id_ = 0;
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<pos == TPosition::VECIN ? TPosition::GM : pos,
                             pos == TPosition::VECOUT ? TPosition::GM : pos, depth, mask> {};

template <TPosition pos = TPosition::LCM>
class TBuf {
    static_assert(ascpy::model::IsLocal(pos), "a TBuf is in a local memory");

public:
    template <typename T>
    LocalTensor<T> Get(ASCPY_SITE) {
        return LocalTensor<T>(ascpy::model::ViewScratch(id_, site));
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t len, ASCPY_SITE) {
        return GetWithOffset<T>(len, 0, site);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t bufOffset, ASCPY_SITE) {
        const uint64_t bytes = ascpy::model::BytesOf<T>(size);
        return LocalTensor<T>(ascpy::model::ViewScratchPart(id_, bufOffset, bytes, site));
    }

    // A TBuf answers a queue's calls, but synchronises nothing.
    template <typename T>
    LocalTensor<T> AllocTensor(ASCPY_SITE) {
        return Get<T>(site);
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) {}
    template <typename T>
    LocalTensor<T> DeQue(ASCPY_SITE) {
        return Get<T>(site);
    }
    template <typename T>
    void FreeTensor(LocalTensor<T>&) {}

private:
    friend class ascpy::model::Allocator;
    uint32_t id_ = 0;
};

}  // namespace AscendC
