// The vector unit's pipeline. Instructions enter a queue in order, and leave it in any order, the
// oldest first, once their operands and a unit are ready.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "timing/vector/work.h"

namespace ascpy::model::timing {

using Cycle = uint64_t;

// What slows a pipeline. The time that each costs is found by leaving it out.
struct Effects {
    bool spills = true;
    bool conflicts = true;
    bool barriers = true;
    bool software = true;
    bool latencies = true;
    bool assumed = true;
};

class Pipeline {
public:
    explicit Pipeline(const Effects& effects) : effects_(effects) {}

    // Takes the next operation, whose operands are there at `ready` and which writes `vectors`
    // registers. Returns when its result is there.
    Cycle Run(const Work& work, Cycle ready, uint32_t vectors);
    void StartLoop();
    // Nothing more enters until all that has entered is over.
    void Drain() { entry_ = end_; }

    Cycle entry() const { return entry_; }  // of the latest instruction
    Cycle end() const { return end_; }

private:
    enum Resource {
        kArithmetic,
        kSlowUnits,
        kAcrossLanes,
        kLoadUnit,
        kStoreUnit,
        kUb,
        kWrites,
        kResources
    };

    struct Span {
        Cycle first;
        Cycle last;
    };

    static uint32_t CapacityOf(Resource resource);
    uint32_t LatencyOf(Kind kind) const;
    Cycle RunRoutine(const Work& work, Cycle ready);
    Cycle RunInstruction(const Work& work, Cycle ready, uint32_t vectors);
    Span TakeUnits(const Work& work, Cycle ready);
    Span Take(Resource resource, Cycle from, uint32_t amount, uint32_t most_a_cycle = 1);
    void Fence(const Work& barrier);

    const Effects effects_;
    Cycle entry_ = 0;
    Cycle end_ = 0;
    Cycle next_loop_ = 0;
    // For loads, then for stores.
    Cycle accesses_end_[2] = {};
    Cycle fences_[2] = {};
    // When each instruction in the queue leaves it.
    std::priority_queue<Cycle, std::vector<Cycle>, std::greater<>> queue_;
    // How much of each resource is taken, in each cycle from `first_kept_`.
    std::vector<std::array<uint8_t, kResources>> taken_;
    Cycle first_kept_ = 0;
    Cycle full_until_[kResources] = {};
};

}  // namespace ascpy::model::timing
