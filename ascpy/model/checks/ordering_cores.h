// Signals from cores to cores, which order their accesses for the race checks and the profile.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "checks/ordering.h"

namespace ascpy::model {

// It arrives once all who post to it have, and tells what each of them had finished.
struct CoreSignal {
    uint32_t id = 0;  // 0 until the first post
    int posts = 0;
    Horizon horizon;
};

// One core's use of one flag. Its nth wait ends once every core has made its nth set.
struct FlagUse {
    int64_t sets = 0;
    int64_t waits = 0;
    Site site = Site::Unknown();  // of the latest set
};

struct CoreSignals {
    // By flag or host address, and by round.
    std::map<std::pair<uint64_t, int64_t>, CoreSignal> under_way;
    std::map<int, std::map<int, FlagUse>> flags;  // by id, then by core
    uint32_t last_id = 0;
};

// The running core posts once `pipe` has done all that it was given.
void Post(CoreSignal& signal, Pipe pipe, const char* name, Site site);
// Holds `pipe` for a signal that has all its posts.
void Receive(const CoreSignal& signal, Pipe pipe, const char* name, Site site);

// Cores that wait for each other must all be on the chip.
void RequireResidentCores(const char* name, Site site);

}  // namespace ascpy::model
