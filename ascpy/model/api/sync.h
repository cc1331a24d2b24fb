// Flags, mutexes and barriers within a core.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "machine/instruction.h"
#include "machine/site.h"

enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

namespace AscendC {

enum class MemDsbT : uint8_t { ALL = 0, DDR, UB, SEQ };

using TEventID = int8_t;
using MutexID = uint8_t;

}  // namespace AscendC

namespace ascpy::model {

// The events and pipes of another kind of core do nothing on this one.
struct Event {
    bool on_this_core = false;
    Pipe from = Pipe::kS;
    Pipe to = Pipe::kS;
};
Event EventOf(AscendC::HardEvent event);
Event EventOf(pipe_t from, pipe_t to);

void SetFlag(Event event, int32_t id, Site site);
void WaitFlag(Event event, int32_t id, Site site);
void Barrier(pipe_t pipe, Site site);
void Lock(pipe_t pipe, int id, Site site);
void Unlock(pipe_t pipe, int id, Site site);
void AwaitScalarStores(Site site);
int AllocMutex(const char* owner, Site site);
int AllocOwnMutex(Site site);
void ReleaseMutex(int id, Site site);

}  // namespace ascpy::model

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t eventID, ASCPY_SITE) {
    ascpy::model::SetFlag(ascpy::model::EventOf(event), eventID, site);
}

template <HardEvent event>
void WaitFlag(int32_t eventID, ASCPY_SITE) {
    ascpy::model::WaitFlag(ascpy::model::EventOf(event), eventID, site);
}

template <pipe_t src, pipe_t dst>
class TQueSync {
    static_assert(src != dst && src != PIPE_ALL && dst != PIPE_ALL,
                  "TQueSync joins two different pipes");

public:
    void SetFlag(TEventID id, ASCPY_SITE) {
        ascpy::model::SetFlag(ascpy::model::EventOf(src, dst), id, site);
    }
    void WaitFlag(TEventID id, ASCPY_SITE) {
        ascpy::model::WaitFlag(ascpy::model::EventOf(src, dst), id, site);
    }
};

template <pipe_t pipe>
void PipeBarrier(ASCPY_SITE) {
    static_assert(pipe != PIPE_S, "the scalar pipe is always in order, and has no PipeBarrier");
    ascpy::model::Barrier(pipe, site);
}

// It waits for the scalar unit's own accesses. The model completes those to UB at once.
template <MemDsbT arg0>
void DataSyncBarrier(ASCPY_SITE) {
    if (arg0 == MemDsbT::ALL || arg0 == MemDsbT::DDR) ascpy::model::AwaitScalarStores(site);
}

class Mutex {
public:
    template <pipe_t pipe>
    static void Lock(MutexID id, ASCPY_SITE) {
        ascpy::model::Lock(pipe, id, site);
    }
    template <pipe_t pipe>
    static void Unlock(MutexID id, ASCPY_SITE) {
        ascpy::model::Unlock(pipe, id, site);
    }
};

inline MutexID AllocMutexID(ASCPY_SITE) { return ascpy::model::AllocOwnMutex(site); }
inline void ReleaseMutexID(MutexID id, ASCPY_SITE) { ascpy::model::ReleaseMutex(id, site); }

}  // namespace AscendC
