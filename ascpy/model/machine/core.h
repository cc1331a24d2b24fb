// Everything that one core owns, and the guard around each of its calls into the model.
#pragma once

#include <algorithm>
#include <any>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "api/atomic_mode.h"
#include "api/copy_params.h"
#include "checks/clamped_masks.h"
#include "checks/endless_loops.h"
#include "checks/gm_races.h"
#include "checks/handover.h"
#include "checks/ordering.h"
#include "checks/scalar_order.h"
#include "checks/tile_loops.h"
#include "checks/vector_hazards.h"
#include "machine/buffers.h"
#include "machine/cube_state.h"
#include "machine/group.h"
#include "machine/launch.h"
#include "machine/polling.h"
#include "machine/raw_pointers.h"
#include "machine/registers.h"
#include "numeric/formula.h"

namespace ascpy::model {

struct Queue {
    uint32_t first_buffer;
    uint32_t count;
    uint32_t depth;
    uint32_t cursor = 0;
    std::deque<uint32_t> enqueued;
};

// A stretch of a memory that a TPipe or a TBufPool hands out from its start.
struct Pool {
    Range range;
    uint64_t top;
    uint32_t max_buffers;
    // A TBufPool's queues take their mutex ids from it, and its reset gives none back.
    uint32_t free_mutexes;
    std::vector<uint32_t> buffers;
};

// What a TPipe has handed out.
struct PipeState {
    void* object = nullptr;
    Site site = Site::Unknown();
    std::vector<Pool> pools;  // the first are the TPipe's own, one for each memory
    uint8_t events[kPipes][kPipes] = {};
};

// The registers that modify copies.
struct CopyState {
    AtomicOperation atomic_operation = AtomicOperation::kAdd;
    Type atomic_type = Type::kNone;
    bool has_pad_value = false;
    uint64_t pad_value = 0;
    AscendC::LoopModeParams load_loops{1, 1, 0, 0, 0, 0};
    AscendC::LoopModeParams store_loops{1, 1, 0, 0, 0, 0};
};

// One core of one block, from the start of the kernel to its end.
struct Core {
    Core(Launch& launch, int index, CoreGroup& group)
        : launch(launch),
          index(index),
          group(group),
          ub(is_cube() ? nullptr : &group(Memory::kUb, sub_block)) {}

    bool is_cube() const { return launch.shape.IsCube(member); }

    // A build option frees what the compiler and the library keep of UB.
    uint32_t UsableBytes(const MemoryDescription& memory) const {
        return std::min(memory.usable_bytes + freed_ub_bytes, memory.bytes);
    }
    uint32_t freed_ub_bytes = 0;

    // A fault does not unwind, so a call that needs a vector borrows this one, emptied.
    template <typename Item>
    std::vector<Item>& Scratch() {
        auto* items = std::any_cast<std::vector<Item>>(&scratch);
        if (!items) return scratch.emplace<std::vector<Item>>();
        items->clear();
        return *items;
    }

    Launch& launch;
    const int index;  // among all the launch's cores, block after block
    const int member = index % launch.shape.size();
    const int sub_block = is_cube() ? 0 : member - launch.shape.cubes;
    const CoreKind& kind = launch.shape.KindOf(member);
    int64_t block_idx = index / launch.shape.size();  // the device compiler's variable
    CoreGroup& group;
    // These are null on a cube core.
    LocalMemory* const ub;
    uint8_t* const ub_data = ub ? ub->data.get() : nullptr;
    Tag* const ub_tags = ub ? ub->tags.get() : nullptr;
    RangeMap<Access> (*const ub_history)[2] = ub ? ub->histories[member].by_pipe : nullptr;
    const std::unique_ptr<CubeState> cube = is_cube() ? std::make_unique<CubeState>() : nullptr;

    // How many calls into the model it is in. Signal handlers read it.
    volatile std::sig_atomic_t depth = 1;
    Site last_site = Site::Unknown();
    LoopWatch loops;

    SpecialRegisters special;
    Issued issued;                // the instruction under way
    size_t checked_accesses = 0;  // of issued.ub
    VectorFunction function;
    Ordering ordering;
    Buffers buffers;
    ScalarOrder scalar_order;
    Handover handover;
    GmHistory gm_history;
    PollWatch poll;
    TileLoops tile_loops;
    std::vector<Queue> queues;
    PipeState pipe;
    uint32_t mutex_ids = 0;
    uint32_t own_mutex_ids = 0;  // those that the kernel took with AllocMutexID
    CopyState copy;
    ClampedMasks clamped_masks;
    std::vector<uint32_t> window_buffers;
    uint32_t windows_opened = 0;
    uint8_t* system_workspace = nullptr;
    int64_t clock_reads = 0;

    // A race on lanes of a register, held back until it is known that they are used.
    struct {
        Site site = Site::Unknown();
        std::string message;
    } racing_load;

    // The first TILING_KEY_IS that asked for a key nobody gave, unless one of them matched.
    Site unmatched_key = Site::Unknown();
    bool key_matched = false;

    std::any scratch;
    uint64_t discard[2] = {};  // where a scalar access goes once it has been refused
};

// The one that is running; null between launches.
extern Core* core;

inline bool IsTimed() { return core->launch.observer != nullptr; }

inline uint8_t* Data(const LocalRef& ref) { return core->ub_data + ref.addr; }
inline Tag* Tags(const LocalRef& ref) { return core->ub_tags + ref.addr; }
inline Lanes LanesOf(const LocalRef& ref) { return {Data(ref), Tags(ref)}; }

inline void CopyTo(const LocalRef& dst, uint64_t offset, Lanes from, uint32_t bytes) {
    std::memmove(Data(dst) + offset, from.data, bytes);
    std::memmove(Tags(dst) + offset, from.tags, bytes);
}

// Reports the tensors that were never dequeued or freed.
void CheckQueuesBalanced();

// Ctrl-C jumps out of a kernel's own code at once, but never out of the model, which may be inside
// the allocator. Every entry that can allocate lies between EnterModel and LeaveModel.
inline void AddDepth(int calls) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    core->depth = core->depth + calls;
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline void AbandonIfInterrupted() {
    if (core->launch.interrupted.load(std::memory_order_relaxed)) core->launch.scheduler.Abandon();
}

inline void EnterModel(Site site) {
    AddDepth(1);
    if (core->launch.windows.unsettled && core->depth == 1) SettleRawPages();
    if (site.line != 0) core->last_site = site;
}

inline void LeaveModel() {
    if (core->depth == 1) AbandonIfInterrupted();
    AddDepth(-1);
}

struct ApiCall {
    explicit ApiCall(Site site) { EnterModel(site); }
    ~ApiCall() { LeaveModel(); }
    ApiCall(const ApiCall&) = delete;
};

// Like an ApiCall, but leaves the open pages as they are.
struct WithRawPages {
    WithRawPages() { AddDepth(1); }
    ~WithRawPages() { AddDepth(-1); }
};

}  // namespace ascpy::model
