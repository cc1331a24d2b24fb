// Signals from cores to cores, which order their accesses for the race checks and the profile.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "checks/ordering.h"

namespace ascpy::model {

// No Ascend 950 has more vector cores.
inline constexpr int kPhysicalCores = 72;

// It arrives once all who post to it have, and tells what each of them had finished.
struct CoreSignal {
    uint32_t id = 0;  // 0 until the first post
    int posts = 0;
    Horizon horizon;
};

// The running core posts once `pipe` has done all that it was given.
void Post(CoreSignal& signal, Pipe pipe, const char* name, Site site);
// Holds `pipe` for a signal that has all its posts.
void Receive(const CoreSignal& signal, Pipe pipe, const char* name, Site site);

// The signals under way: by flag or host address, and by round.
extern std::map<std::pair<uint64_t, int64_t>, CoreSignal> core_signals;
void ClearCoreSignals();

// Cores that wait for each other must all be on the chip.
void RequireResidentCores(const char* name, Site site);

}  // namespace ascpy::model
