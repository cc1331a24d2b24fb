// Signals from cores to cores, which order their accesses for the race checks and the profile.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "checks/ordering.h"

namespace ascpy::model {

// It arrives once all who post to it have, and tells what each of them had finished.
struct CoreSignal {
    uint32_t id = 0;  // 0 until the first post
    int posts = 0;
    Horizon horizon;
};

struct FlagSignal : CoreSignal {
    Site site;        // of its first post
    bool comes_back;  // to the cores that post it
};

// One core's use of one cross-core flag.
struct FlagCounter {
    std::deque<std::shared_ptr<FlagSignal>> arrived;
    int64_t sets[5] = {};  // by mode
    // Its sets that come back to it, and that it has yet to wait for.
    size_t unanswered = 0;
    int latest_mode = 0;
    Site site = Site::Unknown();
};

struct CoreSignals {
    // Through GM: by host address, and by round.
    std::map<std::pair<uint64_t, int64_t>, CoreSignal> under_way;
    // The flags that lack a post: by the first of the cores that post, mode, id and round.
    std::map<std::tuple<int, int, int, int64_t>, std::shared_ptr<FlagSignal>> rounds;
    std::map<std::pair<int, int>, FlagCounter> counters;  // by core, then by flag
    uint32_t last_id = 0;
    bool joins_blocks = false;
};

// The running core posts once `pipe` has done all that it was given.
void Post(CoreSignal& signal, Pipe pipe, const char* name, Site site);
// Holds `pipe` for a signal that has all its posts.
void Receive(const CoreSignal& signal, Pipe pipe, const char* name, Site site);

// Cores that wait for each other must all be on the chip.
void RequireResidentCores(const char* name, Site site);

}  // namespace ascpy::model
