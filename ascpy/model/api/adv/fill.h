// Fills GM with one value, from the UB that the TPipe has left.
#pragma once

#include <cstdint>

#include "api/adv/temporary.h"
#include "api/copy.h"
#include "api/pipe.h"
#include "api/sync.h"
#include "api/system.h"
#include "api/vector/api.h"

namespace ascpy::model {

// Like the library, it waits for no earlier use of those bytes of UB.
template <typename T>
void FillGlobal(const AscendC::GlobalTensor<T>& dst, uint64_t size, T value, uint32_t most_bytes,
                Site site) {
    using namespace AscendC;
    LocalTensor<T> values(WholeStack(site));
    const uint32_t room =
        (values.GetLength() < most_bytes ? values.GetLength() : most_bytes) / sizeof(T);
    Duplicate(values, value, room, site);
    const TEventID event = GetTPipePtr()->FetchEventID(HardEvent::V_MTE3, site);
    AscendC::SetFlag<HardEvent::V_MTE3>(event, site);
    AscendC::WaitFlag<HardEvent::V_MTE3>(event, site);
    for (uint64_t at = 0; at < size; at += room) {
        const uint32_t bytes = (size - at < room ? size - at : room) * sizeof(T);
        DataCopyPad(dst[at], values, DataCopyExtParams(1, bytes, 0, 0, 0), site);
    }
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void InitOutput(GlobalTensor<T> gmWorkspaceAddr, uint32_t size, T value = 0, ASCPY_SITE) {
    using namespace ascpy::model;
    if (!IsOnCubeCore()) FillGlobal(gmWorkspaceAddr, size, value, kMaxRepeats * kBlockBytes, site);
}

template <typename T>
void Fill(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value, ASCPY_SITE) {
    using namespace ascpy::model;
    if (IsOnCubeCore()) return;
    FillGlobal(gmWorkspaceAddr, size, value, kMaxRepeats * kVectorBytes, site);
    AscendC::PipeBarrier<PIPE_MTE3>(site);
}

template <typename T>
void InitGlobalMemory(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value,
                      ASCPY_SITE) {
    Fill(gmWorkspaceAddr, size, value, site);
}

}  // namespace AscendC
