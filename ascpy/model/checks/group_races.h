// Races on a local memory between the cores of a group.
#pragma once

#include "machine/group.h"
#include "machine/observer.h"

namespace ascpy::model {

// Reports a race unless signals order the other cores' conflicting accesses ahead of this one.
void CheckAgainstGroup(const LocalMemory& memory, Pipe pipe, const char* name,
                       const UbAccess& access);

}  // namespace ascpy::model
