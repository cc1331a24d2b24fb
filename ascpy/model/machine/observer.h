// The hook through which the profile watches a launch.
#pragma once

#include <cstdint>
#include <vector>

#include "checks/ordering.h"
#include "machine/buffers.h"
#include "machine/instruction.h"
#include "machine/range_map.h"
#include "timing/vector/cost.h"

namespace ascpy::model {

struct UbAccess {
    Range range;
    bool writes;
    uint32_t buffer;
    const char* operand;
    Site site;
    const char* name = nullptr;  // the register load or store, inside a vector function
    uint32_t overread = 0;       // the last bytes of a load, which a tail may not use
};

struct GmAccess {
    Range range;  // host addresses; the ranges of one instruction may overlap
    bool writes;
    int argument;
};

// A copy to or from GM moves `bursts` runs of `burst_bytes` each.
struct CopyShape {
    uint64_t bursts = 0;
    uint64_t burst_bytes = 0;
    bool bypasses_l2 = false;
    bool is_atomic = false;
};

// What an instruction that uses the cube core's memories costs.
struct CubeCost {
    double cycles = 0;
    double setup = 0;    // the part of them that a longer one would not take
    double assumed = 0;  // the part that rests on assumed constants
    // Under unit flags it runs just behind this instruction of the other pipe, counted from 1.
    uint64_t trails = 0;
};

struct Issued {
    Pipe pipe = Pipe::kS;
    const char* name = "";
    Site site = Site::Unknown();
    // It starts once after[p] instructions of each pipe p of its core have finished. Scalar
    // accesses also wait for whatever wrote their bytes, which `after` does not show.
    Clock after{};
    std::vector<UbAccess> ub;
    std::vector<GmAccess> gm;
    CopyShape copy{};
    // The signal between cores, numbered from 1, that it contributes to or waits for.
    uint32_t posts = 0;
    uint32_t awaits = 0;
    timing::VectorCost vector;  // on the V pipe
    CubeCost cube{};
};

// Cores run one at a time, each until it ends or waits for another. Every instruction that
// `Issued::after` counts is reported, in program order.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void OnBuffer(int core, const Buffer& buffer) = 0;
    virtual void OnInstruction(int core, const Issued& instruction) = 0;
    virtual void OnTileStep(Site site, bool is_shared) = 0;
    // The core has drained its pipes and waits for the others.
    virtual void OnSyncAll(int core, Site site) = 0;
    virtual void OnCoreEnd(int core) = 0;
};

}  // namespace ascpy::model
