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

// One core's. A core without progress lets the others run; if none has any, that is a deadlock.
class LoopWatch {
public:
    LoopWatch();
    // Around the time for which other cores run.
    void Suspend();
    void Resume();

    bool watching() const { return clock_.watching; }
    // True if the block ends a window.
    bool CountBlock() { return --clock_.blocks_left < 0; }
    // Counts an operand of a call, so that a loop of slow calls is judged after fewer rounds.
    void NoteWork(uint64_t bytes) { clock_.work += 64 + bytes / 16; }
    void EndWindow();
    void Compare(uint64_t place, uint64_t distance);
    void Access(uint64_t address);
    // Only for the text of a deadlock.
    void Read(int argument, Site site);

private:
    struct Window {
        int64_t blocks_left = 0;
        bool watching = false;
        uint64_t work = 0;  // in about the time of a block
    };

    void Progress();
    void Rest();
    void Idle(uint64_t work);

    Window clock_;
    int64_t window_;
    int busy_windows_ = 0;  // in a row, with this one if it has shown progress
    bool progressed_ = false;
    bool idle_ = false;
    std::unordered_map<uint64_t, uint64_t> distances_;  // the latest, by the comparison's address
    std::unordered_set<uint64_t> seen_;
    int polled_argument_ = -1;
    Site poll_ = Site::Unknown();
};

}  // namespace ascpy::model
