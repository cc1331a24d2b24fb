// Unit flags, by which Mmad and Fixpipe take turns on each fractal of L0C with no event.
#pragma once

#include <bitset>

#include "machine/cube_state.h"

namespace ascpy::model {

// One call's use of them. It is made before the call's Instruction, and so outlasts it.
class UnitFlagUse {
public:
    // `mode` is the call's unitFlag.
    UnitFlagUse(const char* name, Pipe pipe, int mode, Site site);
    ~UnitFlagUse();

    // Comes before the access to these bytes of L0C.
    void Await(Range range);

private:
    void AwaitFractal(uint64_t fractal);

    const char* name_;
    Pipe pipe_;
    int mode_;
    Site site_;
    Clock started_{};
    std::bitset<kSumFractals> awaited_;
};

void ClearUnitFlags();
// At the end of the kernel.
void CheckUnitFlagsClear();

}  // namespace ascpy::model
