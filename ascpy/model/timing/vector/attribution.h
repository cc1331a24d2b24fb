// Times a trace, and says which of its lines lose how much, and why.
#pragma once

#include "timing/vector/cost.h"
#include "timing/vector/trace.h"

namespace ascpy::model::timing {

// A loss that belongs to no one line has an unknown site.
VectorCost CostOf(const Trace& trace);

// Adds `times` of `part`, whose unknown sites stand for `site`.
void Accumulate(VectorCost& sum, const VectorCost& part, double times, Site site);

}  // namespace ascpy::model::timing
