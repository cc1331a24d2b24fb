#include "api/queues.h"

#include <algorithm>

#include "api/system.h"
#include "core/core.h"
#include "core/fault.h"
#include "core/text.h"

namespace ascpy::model {
namespace {

using State = Buffer::State;

constexpr size_t kMaxBuffers = 64;

void RequirePipe(const char* name, Site site) {
    if (core->pipe.object) return;
    Fatal(Fault::kBadArgument, site, "%s needs a TPipe, and none is alive\nconstruct a TPipe first",
          name);
}

[[noreturn]] void ReportOverflow(uint32_t count, uint64_t bytes, Site site) {
    std::string held;
    const std::vector<uint32_t>& ids = core->pipe.buffers;
    for (size_t i = 0, same; i < ids.size(); i += same) {
        const Buffer& buffer = core->buffers[ids[i]];
        same = buffer.queue ? core->queues[buffer.queue - 1].count : 1;
        held += Format("%s%zu x %" PRIu64 " at %s", i ? ", " : ", after ", same,
                       buffer.range.size(), Where(buffer.site).c_str());
    }
    Fatal(Fault::kUbOverflow, site,
          "the buffers need %" PRIu64 " bytes of UB, and only %u are usable: %u x %" PRIu64
          " here%s\nuse smaller tiles or fewer buffers",
          core->pipe.top + count * bytes, kUsableUbBytes, count, bytes, held.c_str());
}

// Returns the first of `count` buffers with consecutive ids.
uint32_t Allocate(AscendC::TPosition position, uint32_t count, uint64_t bytes, Site site) {
    RequirePipe("InitBuffer", site);
    if (count == 0 || bytes == 0) {
        Fatal(Fault::kBadArgument, site,
              "InitBuffer asks for %u buffers of %" PRIu64
              " bytes\nask for at least one buffer of one byte",
              count, bytes);
    }
    bytes = RoundUpToBlock(bytes);
    PipeState& pipe = core->pipe;
    if (pipe.top + count * bytes > kUsableUbBytes) ReportOverflow(count, bytes, site);
    if (pipe.buffers.size() + count > kMaxBuffers) {
        Fatal(Fault::kUbOverflow, site,
              "this makes %zu buffers, and a TPipe holds %zu\ncarve small tensors out of one TBuf",
              pipe.buffers.size() + count, kMaxBuffers);
    }
    for (uint32_t i = 0; i < count; ++i, pipe.top += bytes) {
        pipe.buffers.push_back(core->buffers.Add({pipe.top, pipe.top + bytes}, position, site));
    }
    return core->buffers.size() - count + 1;
}

Queue& QueueOf(uint32_t id, Site site) {
    if (id == 0 || id > core->queues.size()) {
        Fatal(Fault::kBadArgument, site,
              "this queue has no buffers\ncall `InitBuffer` on it first");
    }
    return core->queues[id - 1];
}

// The buffer of a tensor that the kernel holds from `queue`, or null after a warning.
Buffer* Held(uint32_t queue, const UbRef& tensor, const char* name, Site site) {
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

void ForgetBuffers() {
    CheckQueuesBalanced();
    core->pipe = {core->pipe.object, core->pipe.site};
    core->mutex_ids = 0;
}

}  // namespace

void CheckQueuesBalanced() {
    for (const uint32_t id : core->pipe.buffers) {
        const Buffer& buffer = core->buffers[id];
        if (buffer.queue == 0 || buffer.state == State::kFree) continue;
        const bool enqueued = buffer.state == State::kEnqueued;
        Report(Fault::kUnbalanced, buffer.state_site, "this tensor, %s, is never %s\n%s",
               DescribeBuffer(id).c_str(), enqueued ? "dequeued" : "freed",
               enqueued ? "take it out with `DeQue`, then call `FreeTensor`"
                        : "call `FreeTensor` after its last use");
    }
}

void OpenPipe(void* pipe, Site site) {
    ApiCall call(site);
    if (core->pipe.object) {
        Fatal(Fault::kBadArgument, site,
              "a second TPipe is made while the one from %s is alive, and both would hand out the "
              "same UB\npass the first one here",
              Where(core->pipe.site).c_str());
    }
    ResetSocState();
    core->pipe = {pipe, site};
    core->mutex_ids = 0;
}

void ClosePipe(const void* pipe, bool drains, Site site) {
    ApiCall call(site);
    if (core->pipe.object != pipe) return;
    if (drains) core->ordering.BarrierAll();
    ForgetBuffers();
    core->pipe.object = nullptr;
}

void ResetPipe(Site site) {
    ApiCall call(site);
    // The device library drains the pipes here, so that the next buffers may reuse the UB.
    core->ordering.BarrierAll();
    ResetSocState();
    ForgetBuffers();
}

void* CurrentPipe() { return core->pipe.object; }

int FindEvent(Event event, bool reserves, Site site) {
    RequirePipe(reserves ? "AllocEventID" : "FetchEventID", site);
    if (!event.on_vector_core) return 0;
    uint8_t& taken = core->pipe.events[Index(event.from)][Index(event.to)];
    const int id = __builtin_ctz(~uint32_t{taken});
    if (id == Ordering::kEventIds) {
        Fatal(Fault::kUnbalanced, site,
              "all %d event ids of %s_%s are taken\ngive each back with `ReleaseEventID`", id,
              Name(event.from), Name(event.to));
    }
    if (reserves) taken |= 1 << id;
    return id;
}

void ReleaseEvent(Event event, int id, Site site) {
    if (!CheckField("ReleaseEventID", "the event id", id, 0, Ordering::kEventIds - 1, site)) return;
    core->pipe.events[Index(event.from)][Index(event.to)] &= ~(1 << id);
}

uint32_t InitQueue(AscendC::TPosition position, int depth, uint32_t count, uint32_t bytes,
                   Site site) {
    ApiCall call(site);
    const uint32_t first = Allocate(position, count, bytes, site);
    core->queues.push_back({first, count, static_cast<uint32_t>(depth)});
    for (uint32_t id = first; id < first + count; ++id) {
        Buffer& buffer = core->buffers[id];
        buffer.queue = core->queues.size();
        buffer.mutex = AllocMutex("InitBuffer", site);
        Become(buffer, State::kFree, site);
    }
    return core->queues.size();
}

uint32_t InitScratch(AscendC::TPosition position, uint32_t bytes, Site site) {
    ApiCall call(site);
    return Allocate(position, 1, bytes, site);
}

UbRef ViewScratch(uint32_t buffer, Site site) {
    if (buffer == 0 || buffer > core->buffers.size()) {
        Fatal(Fault::kBadArgument, site, "this TBuf has no memory\ncall `InitBuffer` on it first");
    }
    return core->buffers.View(buffer);
}

UbRef AllocFromQueue(uint32_t id, Pipe producer, Site site) {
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

void Enqueue(uint32_t id, const UbRef& tensor, Pipe producer, Site site) {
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

UbRef Dequeue(uint32_t id, const UbRef* named, Pipe consumer, Site site) {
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

void FreeToQueue(uint32_t id, const UbRef& tensor, Pipe consumer, Site site) {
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
