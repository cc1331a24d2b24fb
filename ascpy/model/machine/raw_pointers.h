// The pointers that kernels hold.
//
// Each GM argument and each UB buffer has a window of reserved addresses, so a pointer tells which
// one it came from whatever was added to it. The API translates pointers without touching them. If
// a kernel dereferences one, its page is filled with a copy; at the next API call what was stored
// there is checked and written back. The compiler announces the kernel's own accesses, and a page
// fault shows those of the C library.
#pragma once

#include <cstdint>

#include "machine/api_call.h"
#include "machine/range_map.h"
#include "machine/ub.h"

namespace ascpy::model {

// The reserved space on either side of an argument.
inline constexpr uint64_t kGmGuardBytes = 1ULL << 28;

// Gives each of gm_arguments its window. False if there is no address space for them.
bool ReserveWindows();
void ReleaseWindows();

// The view from `pointer` to the end of its buffer; of no buffer if it is in no window.
UbRef UbRefOf(const void* pointer);

// Like an ApiCall, but leaves the open pages as they are.
struct WithRawPages {
    WithRawPages() {
        model_depth = model_depth + 1;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~WithRawPages() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        model_depth = model_depth - 1;
    }
};

extern Range raw_windows;
inline bool IsRaw(uint64_t address) { return address - raw_windows.begin < raw_windows.size(); }

void BeforeRawRead(uint64_t address, uint64_t bytes);
void BeforeRawStore(uint64_t address, uint64_t bytes);

// Called on a page fault. False if `address` is in no window.
bool OpenRawPage(uint64_t address);

void CloseRawPages();
// Closes the copies of host bytes that are about to change.
void DropRawPages(Range host);

}  // namespace ascpy::model
