#include "api/queues.h"

#include <algorithm>

#include "api/system.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

using State = Buffer::State;

// How many of the latest buffers are searched, so that resets in a long loop stay cheap.
constexpr uint32_t kRecordSearch = 4 * kMaxBuffers;

void RequirePipe(const char* name, Site site) {
    if (core->pipe.object) return;
    Fatal(Fault::kBadArgument, site, "%s needs a TPipe, and none is alive\nconstruct a TPipe first",
          name);
}

Pool& PoolOf(uint32_t id, Site site) {
    RequirePipe("InitBuffer", site);
    if (id == 0 || id > core->pipe.pools.size()) {
        Fatal(Fault::kBadArgument, site,
              "this TBufPool has no memory\ncall `InitBufPool` on it first");
    }
    return core->pipe.pools[id - 1];
}

std::string ListBuffers(const Pool& pool) {
    std::string list;
    for (size_t i = 0, same; i < pool.buffers.size(); i += same) {
        const Buffer& buffer = core->buffers[pool.buffers[i]];
        same = buffer.queue ? core->queues[buffer.queue - 1].count : 1;
        list += Format("%s%zu x %" PRIu64 " at %s", i ? ", " : ", after ", same,
                       buffer.range.size(), Where(buffer.site).c_str());
    }
    return list;
}

// Takes `count` times `bytes`, each rounded up to whole blocks, and returns the first.
Range Take(Pool& pool, Memory memory, uint32_t count, uint64_t bytes, Site site) {
    if (count == 0 || bytes == 0) {
        Fatal(Fault::kBadArgument, site,
              "this asks for %u buffers of %" PRIu64 " bytes\nask for at least one of one byte",
              count, bytes);
    }
    bytes = RoundUpToBlock(bytes);
    if (pool.top + count * bytes > pool.range.end) {
        Fatal(Fault::kUbOverflow, site,
              "the buffers need %" PRIu64 " bytes of %s, and only %" PRIu64
              " are usable: %u x %" PRIu64 " here%s\nuse smaller tiles or fewer buffers",
              pool.top + count * bytes - pool.range.begin, Describe(memory).name, pool.range.size(),
              count, bytes, ListBuffers(pool).c_str());
    }
    const Range first{pool.top, pool.top + bytes};
    pool.top += count * bytes;
    return first;
}

// A reset pool hands out its records again, so the queue or TBuf that had one now sees another's.
void TakeRecord(uint32_t id, uint32_t pool, uint32_t record) {
    core->buffers[id].pool = pool;
    core->buffers[id].record = record;
    for (uint32_t earlier = id - 1; earlier != 0 && id - earlier <= kRecordSearch; --earlier) {
        Buffer& buffer = core->buffers[earlier];
        if (buffer.pool != pool || buffer.record != record) continue;
        buffer.successor = id;
        return;
    }
}

void RequireOwnRecord(uint32_t id, const char* owner, Site site) {
    const uint32_t successor = core->buffers[id].successor;
    if (successor == 0) return;
    Fatal(Fault::kBadArgument, site,
          "this %s lost its memory in a reset, and %s has taken its place\n"
          "call `InitBuffer` on it again",
          owner, DescribeBuffer(successor).c_str());
}

// Returns the first of `count` buffers with consecutive ids.
uint32_t Allocate(uint32_t pool_id, AscendC::TPosition position, uint32_t count, uint64_t bytes,
                  Site site) {
    RequireMemoryAt(position, site);
    const Memory memory = MemoryAt(position);
    if (pool_id == kPipePool) {
        pool_id += Index(memory);
    } else if (memory != Memory::kUb) {
        Fatal(Fault::kBadArgument, site,
              "a TBufPool hands out UB, and this buffer is in %s\ntake it from the TPipe",
              Describe(memory).name);
    }
    Pool& pool = PoolOf(pool_id, site);
    Range range = Take(pool, memory, count, bytes, site);
    if (pool.buffers.size() + count > pool.max_buffers) {
        Fatal(
            Fault::kUbOverflow, site,
            "this makes %zu buffers, and there is room for %u\ncarve small tensors out of one TBuf",
            pool.buffers.size() + count, pool.max_buffers);
    }
    for (uint32_t i = 0; i < count; ++i, range = {range.end, range.end + range.size()}) {
        pool.buffers.push_back(core->buffers.Add(range, position, site));
        TakeRecord(pool.buffers.back(), pool_id, pool.buffers.size());
    }
    return core->buffers.size() - count + 1;
}

int TakeMutex(uint32_t pool_id, Site site) {
    if (pool_id == kPipePool) return AllocMutex("InitBuffer", site);
    uint32_t& free = PoolOf(pool_id, site).free_mutexes;
    if (free == 0) {
        Fatal(Fault::kUbOverflow, site,
              "each buffer of this queue needs a mutex id, and its pool has too few left: a pool's "
              "reset gives back none\nset the queues up once, outside the loop, or make the pool "
              "hold as many buffers as it ever gives to queues");
    }
    const int id = __builtin_ctz(free);
    free &= free - 1;
    return id;
}

Queue& QueueOf(uint32_t id, Site site) {
    if (id == 0 || id > core->queues.size()) {
        Fatal(Fault::kBadArgument, site,
              "this queue has no buffers\ncall `InitBuffer` on it first");
    }
    RequireOwnRecord(core->queues[id - 1].first_buffer, "queue", site);
    return core->queues[id - 1];
}

// The buffer of a tensor that the kernel holds from `queue`, or null after a warning.
Buffer* Held(uint32_t queue, const LocalRef& tensor, const char* name, Site site) {
    const Queue& owner = QueueOf(queue, site);
    if (tensor.buffer - owner.first_buffer >= owner.count) {
        const bool known = tensor.buffer != 0 && tensor.buffer <= core->buffers.size();
        Fatal(Fault::kUnbalanced, site,
              "%s is given %s, which is not this queue's\n"
              "return a tensor to the queue that `AllocTensor` took it from",
              name, known ? DescribeBuffer(tensor.buffer).c_str() : "a tensor with no memory");
    }
    Buffer& buffer = core->buffers[tensor.buffer];
    if (buffer.state == State::kHeld && buffer.lease == tensor.lease) return &buffer;
    if (buffer.state == State::kEnqueued && buffer.lease == tensor.lease) {
        Report(Fault::kUnbalanced, site,
               "%s is given a tensor that has been in the queue since %s\ntake it out with `DeQue` "
               "first",
               name, Where(buffer.state_site).c_str());
    } else {
        Report(Fault::kUnbalanced, site,
               "%s is given a tensor that was already freed; its buffer was last handled at %s\n"
               "free each tensor once, after its last use",
               name, Where(buffer.state_site).c_str());
    }
    return nullptr;
}

void Become(Buffer& buffer, State state, Site site) {
    buffer.state = state;
    buffer.state_site = site;
}

void CheckReturned(const Pool& pool) {
    for (const uint32_t id : pool.buffers) {
        const Buffer& buffer = core->buffers[id];
        if (buffer.queue == 0 || buffer.state == State::kFree) continue;
        const bool enqueued = buffer.state == State::kEnqueued;
        Report(Fault::kUnbalanced, buffer.state_site, "this tensor, %s, is never %s\n%s",
               DescribeBuffer(id).c_str(), enqueued ? "dequeued" : "freed",
               enqueued ? "take it out with `DeQue`, then call `FreeTensor`"
                        : "call `FreeTensor` after its last use");
    }
}

void StartAfresh(void* pipe, Site site) {
    CheckQueuesBalanced();
    // A cube core's TPipe holds the first few of these flags raised for as long as it lives.
    constexpr int kHeldFlags = 3;
    const Event held = EventOf(AscendC::HardEvent::M_MTE1);
    for (int id = 0; id < kHeldFlags && core->pipe.object; ++id)
        WaitFlag(held, id, core->pipe.site);
    core->pipe = {pipe, site};
    for (const MemoryDescription& memory : kMemoryDescriptions)
        core->pipe.pools.push_back({{0, core->UsableBytes(memory)}, 0, kMaxBuffers, 0});
    for (int id = 0; id < kHeldFlags && pipe; ++id)
        SetFlag(held, FindEvent(held, true, site), site);
    core->mutex_ids = core->own_mutex_ids = 0;
}

}  // namespace

void CheckQueuesBalanced() {
    for (const Pool& pool : core->pipe.pools) CheckReturned(pool);
}

void OpenPipe(void* pipe, bool resets_state, Site site) {
    ApiCall call(site);
    if (core->pipe.object) {
        Fatal(Fault::kBadArgument, site,
              "a second TPipe is made while the one from %s is alive, and both would hand out the "
              "same UB\npass the first one here",
              Where(core->pipe.site).c_str());
    }
    if (resets_state) ResetSocState();
    StartAfresh(pipe, site);
}

void ClosePipe(const void* pipe, bool drains, Site site) {
    ApiCall call(site);
    if (core->pipe.object != pipe) return;
    if (drains) {
        core->ordering.BarrierAll();
    } else {
        core->handover.WaiveBarrier();
    }
    StartAfresh(nullptr, site);
}

void ResetPipe(Site site) {
    ApiCall call(site);
    // As in the device library, MTE3 waits for V through mutex 0, and each copy pipe for itself.
    core->ordering.Release(Pipe::kV, 0);
    core->ordering.Acquire(Pipe::kMte3, 0);
    core->ordering.Release(Pipe::kMte3, 0);
    core->ordering.Barrier(Pipe::kMte2);
    core->ordering.Barrier(Pipe::kMte3);
    ResetSocState();
    StartAfresh(core->pipe.object, core->pipe.site);
}

uint32_t InitPool(uint32_t parent, const uint32_t* shared, uint32_t bytes, uint32_t max_buffers,
                  Site site) {
    ApiCall call(site);
    Pool overlay = PoolOf(shared ? *shared : parent, site);
    overlay.top = overlay.range.begin;
    const Range taken = Take(shared ? overlay : PoolOf(parent, site), Memory::kUb, 1, bytes, site);
    // Whatever it asks for, a pool gets all of the one that it shares.
    const Range range = shared ? overlay.range : taken;
    // Any other pool gets the ids that the one it shares or is inside has left, and keeps.
    uint32_t mutexes = overlay.free_mutexes;
    for (uint32_t i = 0; !shared && parent == kPipePool && i < max_buffers; ++i) {
        mutexes |= 1u << AllocMutex("InitBufPool", site);
    }
    core->pipe.pools.push_back({range, range.begin, max_buffers, mutexes});
    return core->pipe.pools.size();
}

void ResetPool(uint32_t id, Site site) {
    ApiCall call(site);
    // Each pipe waits only for itself.
    for (const Pipe pipe : {Pipe::kMte2, Pipe::kMte3, Pipe::kV}) core->ordering.Barrier(pipe);
    if (id == 0) return;
    Pool& pool = PoolOf(id, site);
    CheckReturned(pool);
    pool.buffers.clear();
    pool.top = pool.range.begin;
}

void* CurrentPipe() { return core->pipe.object; }

int FindEvent(Event event, bool reserves, Site site) {
    RequirePipe(reserves ? "AllocEventID" : "FetchEventID", site);
    if (!event.on_this_core) return 0;
    uint8_t& taken = core->pipe.events[Index(event.from)][Index(event.to)];
    const int id = __builtin_ctz(~uint32_t{taken});
    if (id == kEventIds) {
        Fatal(Fault::kUnbalanced, site,
              "all %d event ids of %s_%s are taken\ngive each back with `ReleaseEventID`", id,
              Name(event.from), Name(event.to));
    }
    if (reserves) taken |= 1 << id;
    return id;
}

void SignalThroughPipe(const char* name, AscendC::HardEvent kind, Site site) {
    if (!core->pipe.object) {
        return Report(Fault::kBadArgument, site,
                      "this form of %s takes an event id from the TPipe, and none is alive\n"
                      "construct a TPipe first",
                      name);
    }
    const Event event = EventOf(kind);
    const int id = FindEvent(event, false, site);
    SetFlag(event, id, site);
    WaitFlag(event, id, site);
}

void ReleaseEvent(Event event, int id, Site site) {
    if (!CheckField("ReleaseEventID", "the event id", id, 0, kEventIds - 1, site)) return;
    core->pipe.events[Index(event.from)][Index(event.to)] &= ~(1 << id);
}

uint32_t InitQueue(uint32_t pool, AscendC::TPosition position, int depth, uint32_t count,
                   uint32_t bytes, Site site) {
    ApiCall call(site);
    const uint32_t first = Allocate(pool, position, count, bytes, site);
    core->queues.push_back({first, count, static_cast<uint32_t>(depth)});
    for (uint32_t id = first; id < first + count; ++id) {
        Buffer& buffer = core->buffers[id];
        buffer.queue = core->queues.size();
        buffer.mutex = TakeMutex(pool, site);
        Become(buffer, State::kFree, site);
    }
    return core->queues.size();
}

uint32_t InitScratch(uint32_t pool, AscendC::TPosition position, uint32_t bytes, Site site) {
    ApiCall call(site);
    return Allocate(pool, position, 1, bytes, site);
}

LocalRef ViewScratch(uint32_t buffer, Site site) {
    if (buffer == 0 || buffer > core->buffers.size()) {
        Fatal(Fault::kBadArgument, site, "this TBuf has no memory\ncall `InitBuffer` on it first");
    }
    RequireOwnRecord(buffer, "TBuf", site);
    return core->buffers.View(buffer);
}

LocalRef ViewScratchPart(uint32_t buffer, uint32_t offset, uint64_t bytes, Site site) {
    const LocalRef whole = ViewScratch(buffer, site);
    if (core->pipe.object && MemoryOf(whole) == Memory::kUb && offset + bytes > whole.bytes) {
        const uint64_t needed = core->pipe.pools[0].top + (offset + bytes - whole.bytes);
        if (needed > core->UsableBytes(kUb)) {
            ApiCall call(site);
            Fatal(Fault::kUbOverflow, site,
                  "with this tensor the buffers need %" PRIu64
                  " bytes of UB, and only %u are usable%s\nuse smaller tiles or fewer buffers",
                  needed, core->UsableBytes(kUb), ListBuffers(core->pipe.pools[0]).c_str());
        }
    }
    return Resize(Advance(whole, offset), bytes, site);
}

LocalRef AllocFromQueue(uint32_t id, Pipe producer, Site site) {
    ApiCall call(site);
    Queue& queue = QueueOf(id, site);
    for (uint32_t tried = 0; tried < queue.count; ++tried) {
        const uint32_t candidate = queue.first_buffer + queue.cursor;
        queue.cursor = (queue.cursor + 1) % queue.count;
        Buffer& buffer = core->buffers[candidate];
        if (buffer.state != State::kFree) continue;
        Become(buffer, State::kHeld, site);
        ++buffer.lease;
        core->ordering.Acquire(producer, buffer.mutex);
        // What the last tile left behind is as wrong as garbage, and harder to notice.
        core->buffers.Undefine(candidate);
        return core->buffers.View(candidate);
    }
    Fatal(Fault::kDeadlock, site,
          "AllocTensor waits for a free buffer, but the queue's %u are all in use, one since %s\n"
          "call `FreeTensor` when done with a tensor, or give the queue more buffers",
          queue.count, Where(core->buffers[queue.first_buffer + queue.cursor].state_site).c_str());
}

void Enqueue(uint32_t id, const LocalRef& tensor, Pipe producer, Site site) {
    ApiCall call(site);
    Buffer* buffer = Held(id, tensor, "EnQue", site);
    if (!buffer) return;
    Queue& queue = QueueOf(id, site);
    if (queue.depth != 0 && queue.enqueued.size() >= queue.depth) {
        Report(Fault::kUnbalanced, site,
               "EnQue overfills a queue of depth %u, whose oldest tensor is from %s\n"
               "call `DeQue` first, or raise the queue's depth",
               queue.depth, Where(core->buffers[queue.enqueued.front()].state_site).c_str());
    }
    queue.enqueued.push_back(tensor.buffer);
    Become(*buffer, State::kEnqueued, site);
    core->ordering.Release(producer, buffer->mutex);
}

LocalRef Dequeue(uint32_t id, const LocalRef* named, Pipe consumer, Site site) {
    ApiCall call(site);
    std::deque<uint32_t>& enqueued = QueueOf(id, site).enqueued;
    const auto next =
        named ? std::find(enqueued.begin(), enqueued.end(), named->buffer) : enqueued.begin();
    if (next == enqueued.end()) {
        Fatal(Fault::kDeadlock, site,
              "DeQue waits for a tensor that was not put in the queue\n"
              "give every `DeQue` its own earlier `EnQue`, on every path");
    }
    const uint32_t taken = *next;
    enqueued.erase(next);
    Buffer& buffer = core->buffers[taken];
    Become(buffer, State::kHeld, site);
    core->ordering.Acquire(consumer, buffer.mutex);
    return core->buffers.View(taken);
}

void FreeToQueue(uint32_t id, const LocalRef& tensor, Pipe consumer, Site site) {
    ApiCall call(site);
    Buffer* buffer = Held(id, tensor, "FreeTensor", site);
    if (!buffer) return;
    Become(*buffer, State::kFree, site);
    core->ordering.Release(consumer, buffer->mutex);
}

int32_t CountEnqueued(uint32_t id, Site site) { return QueueOf(id, site).enqueued.size(); }

bool HasFreeBuffer(uint32_t id, Site site) {
    const Queue& queue = QueueOf(id, site);
    for (uint32_t i = 0; i < queue.count; ++i) {
        if (core->buffers[queue.first_buffer + i].state == State::kFree) return true;
    }
    return false;
}

}  // namespace ascpy::model
