// A launch that is only timed: asc.profile(values=False).
//
// Bytes of GM that it was not given load as kSkipped, which spreads like any tag of no value.
// Wherever a value decides an address, a branch or a cost, the model already demands that it is
// defined. So the launch either takes the time that a full one does, or faults, and
// ascpy/runtime/profile/skipping.py then runs it again with more of GM.
#pragma once

#include <cstdint>
#include <vector>

#include "machine/gm.h"
#include "machine/range_map.h"
#include "timing/repeated_functions.h"

namespace ascpy::model::timing {

class SkippedValues {
public:
    explicit SkippedValues(const std::vector<GmArgument>& arguments);

    // Ranges are host addresses.
    bool SkipsLoad(GmArgument& argument, Range range);
    bool SkipsStore(const GmArgument& argument, Range range, const Tag* tags, bool atomic);
    // For the scalar unit, which cannot do without. Ends the launch unless it can have its way.
    void Require(GmArgument& argument, Range range, bool reads, bool writes, Site site);
    // The same for UB through a raw pointer.
    void RequireUb(Range range, bool writes, Site site);

    RepeatedFunctions functions;

private:
    RangeMap<bool> unknown_;
};

// For a call on tensors that has declared and charged everything. If it reads a skipped byte, skips
// all that it writes, and returns true.
bool SkipsInstruction();

// Leaves bytes of the running core's UB without a value.
void SkipUb(Range range);

}  // namespace ascpy::model::timing
