// Everything that one core owns.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "api/atomic_mode.h"
#include "api/copy_params.h"
#include "checks/clamped_masks.h"
#include "checks/gm_races.h"
#include "checks/handover.h"
#include "checks/ordering.h"
#include "checks/scalar_order.h"
#include "machine/api_call.h"
#include "machine/buffers.h"
#include "machine/polling.h"
#include "machine/raw_pointers.h"
#include "machine/registers.h"

namespace ascpy::model {

struct Queue {
    uint32_t first_buffer;
    uint32_t count;
    uint32_t depth;
    uint32_t cursor = 0;
    std::deque<uint32_t> enqueued;
};

// A stretch of UB that a TPipe or a TBufPool hands out from its start.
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
    std::vector<Pool> pools;  // the first is the TPipe's own
    uint8_t events[kPipes][kPipes] = {};
};

// The registers that modify copies.
struct CopyState {
    AtomicOperation atomic_operation = AtomicOperation::kAdd;
    AtomicType atomic_type = AtomicType::kNone;
    bool has_pad_value = false;
    uint64_t pad_value = 0;
    AscendC::LoopModeParams load_loops{1, 1, 0, 0, 0, 0};
    AscendC::LoopModeParams store_loops{1, 1, 0, 0, 0, 0};
};

struct Core {
    int index = 0;
    Ordering ordering;
    Buffers buffers;
    RangeMap<Access> ub_history[kPipes][2];  // the latest read and write of each byte, by pipe
    ScalarOrder scalar_order;
    Handover handover;
    GmHistory gm_history;
    PollWatch poll;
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
};

extern Core* core;
extern int core_count;

// Reports the tensors that were never dequeued or freed.
void CheckQueuesBalanced();

}  // namespace ascpy::model
