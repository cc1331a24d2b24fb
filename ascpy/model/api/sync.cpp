#include "api/sync.h"

#include <optional>

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

constexpr int kStaticEventIds = 6;

std::optional<Pipe> PipeOf(pipe_t pipe) {
    switch (pipe) {
        case PIPE_S:
            return Pipe::kS;
        case PIPE_V:
            return Pipe::kV;
        case PIPE_MTE2:
            return Pipe::kMte2;
        case PIPE_MTE3:
            return Pipe::kMte3;
        default:
            return std::nullopt;
    }
}

void CheckEventId(const char* name, int32_t id, Site site) {
    if (core->pipe.object || id < kStaticEventIds || id >= Ordering::kEventIds) return;
    Report(Fault::kBadArgument, site,
           "%s uses event id %d, which the library keeps for itself in a kernel with no TPipe\n"
           "use ids 0 to %d",
           name, id, kStaticEventIds - 1);
}

void CheckMutexId(int id, Site site) {
    const bool has_queues = core->mutex_ids != core->own_mutex_ids;
    if (!has_queues || id >= Ordering::kMutexIds || (core->own_mutex_ids >> id & 1)) return;
    Report(Fault::kBadArgument, site,
           "mutex id %d is not from AllocMutexID, and the TPipe's queues take theirs from the same "
           "ids\ntake it from AllocMutexID, after the TPipe is constructed or reset",
           id);
}

}  // namespace

Event EventOf(pipe_t from, pipe_t to) {
    if (!PipeOf(from) || !PipeOf(to)) return {};
    return {true, *PipeOf(from), *PipeOf(to)};
}

Event EventOf(AscendC::HardEvent event) {
    using AscendC::HardEvent;
    switch (event) {
        case HardEvent::MTE2_V:
            return {true, Pipe::kMte2, Pipe::kV};
        case HardEvent::V_MTE2:
            return {true, Pipe::kV, Pipe::kMte2};
        case HardEvent::MTE3_V:
            return {true, Pipe::kMte3, Pipe::kV};
        case HardEvent::V_MTE3:
            return {true, Pipe::kV, Pipe::kMte3};
        case HardEvent::V_V:
            return {true, Pipe::kV, Pipe::kV};
        case HardEvent::MTE3_MTE2:
            return {true, Pipe::kMte3, Pipe::kMte2};
        case HardEvent::MTE2_MTE3:
            return {true, Pipe::kMte2, Pipe::kMte3};
        case HardEvent::S_V:
            return {true, Pipe::kS, Pipe::kV};
        case HardEvent::V_S:
            return {true, Pipe::kV, Pipe::kS};
        case HardEvent::S_MTE2:
            return {true, Pipe::kS, Pipe::kMte2};
        case HardEvent::MTE2_S:
            return {true, Pipe::kMte2, Pipe::kS};
        case HardEvent::S_MTE3:
            return {true, Pipe::kS, Pipe::kMte3};
        case HardEvent::MTE3_S:
            return {true, Pipe::kMte3, Pipe::kS};
        default:
            return {};
    }
}

void SetFlag(Event event, int32_t id, Site site) {
    ApiCall call(site);
    CheckEventId("SetFlag", id, site);
    if (event.on_vector_core) core->ordering.SetFlag(event.from, event.to, id, site);
}

void WaitFlag(Event event, int32_t id, Site site) {
    ApiCall call(site);
    if (event.on_vector_core) core->ordering.WaitFlag(event.from, event.to, id, site);
}

void Barrier(pipe_t pipe, Site site) {
    ApiCall call(site);
    if (pipe == PIPE_ALL) return core->ordering.BarrierAll();
    if (const auto own = PipeOf(pipe)) core->ordering.Barrier(*own);
}

void Lock(pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    CheckMutexId(id, site);
    if (const auto own = PipeOf(pipe)) core->ordering.Lock(*own, id, site);
}

void Unlock(pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    if (const auto own = PipeOf(pipe)) core->ordering.Unlock(*own, id, site);
}

void AwaitScalarStores(Site site) {
    ApiCall call(site);
    CloseRawPages();
    if (!core->gm_history.in_flight.Find({0, UINT64_MAX})) return;
    const Instruction barrier(Pipe::kS, "DataSyncBarrier", site);
    CompleteScalarStores();
}

int AllocMutex(const char* owner, Site site) {
    const int id = __builtin_ctz(~core->mutex_ids);
    if (id >= Ordering::kMutexIds) {
        Fatal(Fault::kUbOverflow, site,
              "%s needs a mutex id, and all %d are taken: each buffer of a queue holds one\n"
              "use fewer queue buffers, or a TBuf for scratch space",
              owner, Ordering::kMutexIds);
    }
    core->mutex_ids |= 1u << id;
    return id;
}

int AllocOwnMutex(Site site) {
    const int id = AllocMutex("AllocMutexID", site);
    core->own_mutex_ids |= 1u << id;
    return id;
}

void ReleaseMutex(int id, Site site) {
    if (CheckField("ReleaseMutexID", "the mutex id", id, 0, Ordering::kMutexIds - 1, site)) {
        core->mutex_ids &= ~(1u << id);
        core->own_mutex_ids &= ~(1u << id);
    }
}

}  // namespace ascpy::model
