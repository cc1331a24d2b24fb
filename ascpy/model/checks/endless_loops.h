// Tells a loop that can never end from one that is merely long.
//
// Kernels are built to report each basic block that they enter and each comparison that they make.
// Now and then the model watches a window of blocks. A core makes progress in it if it touches new
// memory, or if some comparison's operands draw closer, to a distance that they never had before.
// Every counted loop does that, while a poll does not, whatever it counts or stores on the side.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "machine/site.h"

namespace ascpy::model {

// What the kernel's own code updates. It is the running core's.
struct LoopClock {
    int64_t blocks_left = INT64_MAX;  // until EndWindow
    bool watching = false;
    uint64_t work = 0;  // in the window, in about the time of a block
};

extern LoopClock loop_clock;

// One core's. A core without progress lets the others run; if none has any, that is a deadlock.
class LoopWatch {
public:
    void Start();
    // Around the time for which other cores run.
    void Suspend();
    void Resume();

    void EndWindow();
    void Compare(uint64_t place, uint64_t distance);
    void Access(uint64_t address);
    // Only for the text of a deadlock.
    void Read(int argument, Site site);

private:
    void Progress();
    void Rest();
    void Idle(uint64_t work);

    LoopClock suspended_;
    int64_t window_ = 0;
    int busy_windows_ = 0;  // in a row, with this one if it has shown progress
    bool progressed_ = false;
    bool idle_ = false;
    std::unordered_map<uint64_t, uint64_t> distances_;  // the latest, by the comparison's address
    std::unordered_set<uint64_t> seen_;
    int polled_argument_ = -1;
    Site poll_ = Site::Unknown();
};

extern LoopWatch* loop_watch;

// The running core has ended, which may be what others wait for.
void NoteCoreEnd();

// Counts an operand of a call, so that a loop of slow calls is judged after fewer rounds.
inline void NoteWork(uint64_t bytes) { loop_clock.work += 64 + bytes / 16; }

}  // namespace ascpy::model
