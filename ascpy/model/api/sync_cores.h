// Synchronisation between cores: the hardware's flags, and the protocols that poll GM.
#pragma once

#include <cstdint>

#include "api/sync.h"

namespace ascpy::model {

void SyncAll(bool vector_cores_only, Site site);
void SetCrossCoreFlag(int mode, pipe_t pipe, int id, Site site);
void WaitCrossCoreFlag(int mode, pipe_t pipe, int id, Site site);

// Each core has a 32-byte slot in GM, and reads the slots through its UB.
struct SyncWorkspace {
    GmRef gm;
    LocalRef ub;
    Site site;
};

void SyncThroughGm(const SyncWorkspace& workspace, int32_t used_cores);
// Waits until the slot is in the other state, and then puts it in this one.
void SwitchSlot(const SyncWorkspace& workspace, int32_t block, int32_t event,
                bool vector_cores_only, bool raised);
void StartTurns(const SyncWorkspace& workspace);
void AwaitOwnTurn(const SyncWorkspace& workspace);
void EndOwnTurn(const SyncWorkspace& workspace);

void CheckCrossCoreFlagsBalanced(bool group_has_ended);

}  // namespace ascpy::model

namespace AscendC {

struct SyncAllConfig {
    pipe_t triggerPipe;
    pipe_t waitPipe;
};
inline constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};

template <bool isAIVOnly = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
void SyncAll(ASCPY_SITE) {
    static_assert(config.triggerPipe == PIPE_ALL && config.waitPipe == PIPE_ALL,
                  "the CPU model lacks SyncAll on a single pipe");
    ascpy::model::SyncAll(isAIVOnly, site);
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
             const int32_t usedCores = 0, ASCPY_SITE) {
    ascpy::model::SyncThroughGm({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site}, usedCores);
}

template <uint8_t modeId, pipe_t pipe>
void CrossCoreSetFlag(uint16_t flagId, ASCPY_SITE) {
    static_assert(modeId <= 2 || modeId == 4, "the modes are 0, 1, 2 and 4");
    static_assert(pipe != PIPE_ALL && (pipe != PIPE_S || modeId == 4),
                  "one pipe sets a flag, and PIPE_S does so only in mode 4");
    ascpy::model::SetCrossCoreFlag(modeId, pipe, flagId, site);
}

template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t flagId, ASCPY_SITE) {
    static_assert(modeId <= 2 || modeId == 4, "the modes are 0, 1, 2 and 4");
    static_assert(pipe != PIPE_ALL, "PIPE_S is what holds every pipe");
    ascpy::model::WaitCrossCoreFlag(modeId, pipe, flagId, site);
}

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
           int32_t blockIdx, int32_t eventID, ASCPY_SITE) {
    ascpy::model::SwitchSlot({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site}, blockIdx,
                             eventID, isAIVOnly, true);
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
            int32_t blockIdx, int32_t eventID, ASCPY_SITE) {
    ascpy::model::SwitchSlot({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site}, blockIdx,
                             eventID, isAIVOnly, false);
}

inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>& gmWorkspace,
                                          LocalTensor<int32_t>& ubWorkspace, ASCPY_SITE) {
    ascpy::model::StartTurns({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site});
}

inline void WaitPreBlock(GlobalTensor<int32_t>& gmWorkspace, LocalTensor<int32_t>& ubWorkspace,
                         ASCPY_SITE) {
    ascpy::model::AwaitOwnTurn({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site});
}

inline void NotifyNextBlock(GlobalTensor<int32_t>& gmWorkspace, LocalTensor<int32_t>& ubWorkspace,
                            ASCPY_SITE) {
    ascpy::model::EndOwnTurn({gmWorkspace.ModelRef(), ubWorkspace.ModelRef(), site});
}

}  // namespace AscendC
