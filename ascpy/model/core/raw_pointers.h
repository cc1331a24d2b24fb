// The pointers that kernels hold.
//
// Each GM argument and each UB buffer has a window of reserved addresses, so a pointer tells which
// one it came from whatever was added to it. The API translates pointers without touching them. If
// a kernel dereferences one, the page faults and is filled with a copy; at the next API call what
// changed in it is checked and written back.
#pragma once

#include <cstdint>

#include "core/api_call.h"
#include "core/range_map.h"
#include "core/ub.h"

namespace ascpy::model {

// The reserved space on either side of an argument.
inline constexpr uint64_t kGmGuardBytes = 1ULL << 28;

// Gives each of gm_arguments its window. False if there is no address space for them.
bool ReserveWindows();
void ReleaseWindows();

// The view from `pointer` to the end of its buffer; of no buffer if it is in no window.
UbRef UbRefOf(const void* pointer);

// Called on a page fault. False if `address` is in no window.
bool OpenRawPage(uint64_t address);

void CloseRawPages();
// Closes the copies of host bytes that are about to change.
void DropRawPages(Range host);

}  // namespace ascpy::model
