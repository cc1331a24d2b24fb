// Races between the pipes of one core, on UB.
#pragma once

#include "machine/observer.h"

namespace ascpy::model {

// Reports a race if another pipe's conflicting access is not ordered ahead of this one.
void CheckUbAccess(Pipe pipe, const char* name, const UbAccess& access);
// The same against the reads or writes of one pipe. Returns false once it has reported.
bool CheckUbAgainst(const RangeMap<Access>& history, Pipe other, bool wrote, Pipe pipe,
                    const char* name, const UbAccess& access);
void RememberUbAccess(Pipe pipe, const char* name, const UbAccess& access);

// An instruction, for those that outlive one call into the model.
void BeginInstruction(Pipe pipe, const char* name, Site site);
// Checks and remembers the accesses declared so far; a vector function makes them by pointers.
void CheckDeclaredAccesses(bool by_pointers = false);
void EndInstruction();

// Counts a scalar access to UB as an instruction, without checking it.
void IssueScalar(const char* name, const UbAccess& access);

}  // namespace ascpy::model
