#include "api/system.h"

#include "api/tiling.h"
#include "machine/core.h"

namespace {

int64_t running_block = 0;
int64_t launched_blocks = 0;

}  // namespace

const int64_t& ascpy_builtins::block_idx = running_block;
const int64_t& ascpy_builtins::block_num = launched_blocks;

namespace ascpy::model {

int CoreIndex() { return core->index; }
int CoreCount() { return core_count; }

void SetBuiltinVariables() {
    running_block = CoreIndex();
    launched_blocks = CoreCount();
}

void ResetSocState() {
    core->handover.NoteInitSocState();
    const SpecialRegisters initial;
    const uint64_t overflow_mode = 1ULL << kOverflowBit;
    special.ctrl = (initial.ctrl & ~overflow_mode) | (special.ctrl & overflow_mode);
    SetMaskState(initial.mask[0], initial.mask[1]);
    special.counter_mode = initial.counter_mode;
    special.deq_scale = initial.deq_scale;
    special.deq_scale_origin = ScaleOrigin::kInitSocState;
    special.has_store_atomic_config = false;
    core->copy.atomic_type = AtomicType::kNone;
    core->copy.load_loops = core->copy.store_loops = CopyState{}.load_loops;
}

uint8_t*& SystemWorkspace() { return core->system_workspace; }

// Time is worked out only after a launch, so this counts instructions, and rises with every read.
int64_t ReadClock() { return core->ordering.InstructionCount() + ++core->clock_reads; }

bool MatchesUnsetKey(uint64_t key, Site site) {
    if (core->unmatched_key.line == 0) core->unmatched_key = site;
    core->key_matched |= key == 0;
    return key == 0;
}

}  // namespace ascpy::model
