#include "api/system.h"

#include "api/operator/tiling.h"
#include "machine/core.h"

// A thread lasts for one launch, and makes each of its cores in the same place.
thread_local const int64_t& ascpy_builtins::block_idx = ascpy::model::core->block_idx;
thread_local const int64_t ascpy_builtins::block_num = ascpy::model::CoreCount();

namespace ascpy::model {

int CoreIndex() {
    if (core->launch.skipped) core->launch.skipped->functions.Forgo();
    return core->launch.NumberOf(core->index);
}

int CoreCount() { return core->launch.blocks; }

int SubBlockIndex() {
    if (core->launch.skipped) core->launch.skipped->functions.Forgo();
    return core->sub_block;
}

int SubBlockCount() { return core->is_cube() ? 1 : core->launch.shape.vectors; }

bool IsOnCubeCore() { return core->is_cube(); }

void FreeReservedUb(uint32_t bytes) { core->freed_ub_bytes = bytes; }
uint32_t UsableUbBytes() { return core->UsableBytes(kUb); }

void ResetSocState() {
    core->handover.NoteInitSocState();
    const SpecialRegisters initial;
    const uint64_t overflow_mode = 1ULL << kOverflowBit;
    core->special.ctrl = (initial.ctrl & ~overflow_mode) | (core->special.ctrl & overflow_mode);
    SetMaskState(initial.mask[0], initial.mask[1]);
    core->special.counter_mode = initial.counter_mode;
    core->special.deq_scale = initial.deq_scale;
    core->special.deq_scale_origin = ScaleOrigin::kInitSocState;
    core->special.has_store_atomic_config = false;
    core->copy.atomic_type = Type::kNone;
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
