#include "api/sync.h"

#include <optional>

#include "core/core.h"
#include "core/fault.h"

namespace ascpy::model {
namespace {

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
    if (const auto own = PipeOf(pipe)) core->ordering.Lock(*own, id, site);
}

void Unlock(pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    if (const auto own = PipeOf(pipe)) core->ordering.Unlock(*own, id, site);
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

void ReleaseMutex(int id, Site site) {
    if (CheckField("ReleaseMutexID", "the mutex id", id, 0, Ordering::kMutexIds - 1, site)) {
        core->mutex_ids &= ~(1u << id);
    }
}

}  // namespace ascpy::model
