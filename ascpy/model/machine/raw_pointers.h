// The pointers that kernels hold.
//
// Each GM argument and each UB buffer has a window of reserved addresses, so a pointer tells which
// one it came from whatever was added to it. The API translates pointers without touching them. If
// a kernel dereferences one, its page is filled with a copy; at the next API call what was stored
// there is checked and written back. The compiler announces the kernel's own accesses, and a page
// fault shows those of the C library.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "machine/gm.h"
#include "machine/local_ref.h"
#include "machine/range_map.h"

namespace ascpy::model {

// The reserved space on either side of an argument.
inline constexpr uint64_t kGmGuardBytes = 1ULL << 28;

struct RawWindows {
    struct Page {
        int argument;     // or -1 for UB
        uint32_t buffer;  // in UB
        int64_t offset;   // of the page, in its argument or in UB
        std::vector<uint8_t> original;
        bool written = false;
        std::vector<bool> announced;        // the bytes that the kernel's own code stored
        uint64_t first_store = UINT64_MAX;  // that faulted, which counts even if it changed nothing
    };

    // Gives each argument its window. False if there is no address space for them.
    bool Reserve(std::vector<GmArgument>& arguments);
    void Release();

    Range all{0, 0};
    uint64_t ub = 0;  // the first window of UB
    std::map<uint64_t, Page> pages;
    // Whether SettleRawPages has work: pages of GM that were only read stay open.
    bool unsettled = false;
};

// The view from `pointer` to the end of its buffer; of no buffer if it is in no window.
LocalRef UbRefOf(const void* pointer);

// The address in UB of a pointer that was cut to 32 bits; `word` itself if it is no such thing.
uint64_t UbAddressOfLowWord(uint64_t word);

void BeforeRawRead(uint64_t address, uint64_t bytes);
void BeforeRawStore(uint64_t address, uint64_t bytes);

// Called on a page fault. False if `address` is in no window.
bool OpenRawPage(uint64_t address);

void SettleRawPages();
void CloseRawPages();
// Closes the copies of host bytes that are about to change.
void DropRawPages(Range host);

}  // namespace ascpy::model
