// Results that would depend on where a loop's tiles are cut, or on which cores reach it.
#pragma once

#include "checks/gm_races.h"

namespace ascpy::model {

// Checks the accesses of one instruction against what the other steps of its loop have touched.
void CheckAgainstOtherSteps(GmUse use, const char* name, Site site,
                            const std::vector<GmAccess>& accesses);

// How to mend a race between cores in the tile loop that is running, or else `otherwise`.
const char* TileRaceFix(const char* otherwise);

// The running core has ended: it must have reached the loops that the others share with it.
void CheckSharedLoopsReached();
void ForgetTileLoops();

}  // namespace ascpy::model
