#include "core/raw_pointers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "api/local_tensor.h"
#include "core/core.h"
#include "core/fault.h"
#include "core/gm.h"
#include "core/ub_races.h"
#include "core/vector_function.h"

namespace ascpy::model {

bool raw_pages_open = false;

namespace {

// A UB window is aligned to its size, so the low bits of a pointer are its UB address. Offsets of
// up to half a window either way stay with their buffer.
constexpr uint64_t kUbWindowBytes = 1 << 20;
constexpr uint64_t kUbWindows = 512;
constexpr uint64_t kUbReach = (kUbWindowBytes - kUbBytes) / 2;
constexpr const char* kRawAccess = "a raw pointer after this line";
// Clean pages of GM are dropped beyond this many, which bounds their memory.
constexpr size_t kMaxOpenPages = 256;

const uint64_t page_bytes = sysconf(_SC_PAGESIZE);
void* reserved = nullptr;
uint64_t reserved_bytes = 0;
uint64_t ub_windows = 0;

struct Page {
    int argument;     // or -1 for UB
    uint32_t buffer;  // in UB
    int64_t offset;   // of the page, in its argument or in UB
    std::vector<uint8_t> original;
    bool written = false;
    uint64_t first_store = 0;
};
std::map<uint64_t, Page> pages;

uint8_t* Bytes(uint64_t address) { return reinterpret_cast<uint8_t*>(address); }

void Unmap(uint64_t address) {
    mmap(Bytes(address), page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED | MAP_NORESERVE,
         -1, 0);
}

Pipe ScalarPipe() { return InVectorFunction() ? Pipe::kV : Pipe::kS; }

UbRef UbRefAt(uint32_t buffer, int64_t addr) {
    const Buffer& owner = core->buffers[buffer];
    const bool inside = static_cast<uint64_t>(addr) - owner.range.begin < owner.range.size();
    return {static_cast<uint32_t>(addr), static_cast<uint32_t>(inside ? owner.range.end - addr : 0),
            buffer, owner.lease};
}

void FillFromUb(const Page& page, uint8_t* copy) {
    const Range buffer = core->buffers[page.buffer].range;
    for (uint64_t i = 0; i < page_bytes; ++i) {
        const uint64_t addr = page.offset + i;
        const bool defined = addr >= buffer.begin && addr < buffer.end && ub_tags[addr] == kDefined;
        // A store shows only as a change, so bytes with no value get an unlikely one.
        copy[i] = defined ? ub_data[addr] : 0x83 + addr * 37 % 113;
    }
}

void StoreToUb(const Page& page, Range run, const uint8_t* copy) {
    const UbRef ref = UbRefAt(page.buffer, page.offset + run.begin);
    if (!CheckUbRange(ref, kRawAccess, "UB", true, 0, run.size(), 1, last_site)) return;
    std::memcpy(Data(ref), copy + run.begin, run.size());
    // The rest of a word may have been stored too, with the values that it had.
    const uint64_t end = std::min<uint64_t>((ref.addr + run.size() + 3) & ~3, ref.addr + ref.bytes);
    for (uint64_t addr = ref.addr & ~3; addr < end; ++addr) {
        if (ub_tags[addr] != kDefined) ub_data[addr] = copy[addr - page.offset];
        ub_tags[addr] = kDefined;
    }
    const UbAccess access{{ref.addr, ref.addr + run.size()}, true, page.buffer, "UB", last_site};
    if (!InVectorFunction()) IssueScalar(kRawAccess, access);
    CheckUbAccess(ScalarPipe(), kRawAccess, access);
    RememberUbAccess(ScalarPipe(), kRawAccess, access);
}

// Checks a raw access to GM, and returns its host address; 0 if it must not be made.
uint64_t AccessGm(int index, int64_t offset, uint64_t bytes, bool writes) {
    const GmArgument& argument = gm_arguments[index];
    const Range part =
        CheckGmRange({argument.window, index}, kRawAccess, writes, offset, bytes, last_site);
    if (part.size() != bytes) return 0;
    const Range host{argument.HostAddress(part.begin), argument.HostAddress(part.end)};
    CheckGmAccesses(writes ? GmUse::kScalarWrite : GmUse::kScalarRead, kRawAccess, last_site,
                    {{host, writes, index}});
    return host.begin;
}

void WriteBack(uint64_t address, const Page& page) {
    const uint8_t* copy = Bytes(address);
    // The store that faulted counts even if it changed nothing.
    const auto stored = [&](uint64_t i) {
        return copy[i] != page.original[i] || i == page.first_store;
    };
    // GM is written back by cache line, so changes that are closer than that count as one store.
    const uint64_t gap = page.argument < 0 ? 0 : kCacheLineBytes - 1;
    for (uint64_t i = 0; i < page_bytes; ++i) {
        if (!stored(i)) continue;
        Range run{i, i + 1};
        for (; i < page_bytes && i <= run.end + gap; ++i) {
            if (stored(i)) run.end = i + 1;
        }
        i = run.end;
        if (page.argument < 0) {
            StoreToUb(page, run, copy);
        } else if (const uint64_t host =
                       AccessGm(page.argument, page.offset + run.begin, run.size(), true)) {
            std::memcpy(Bytes(host), copy + run.begin, run.size());
        }
    }
}

template <typename Predicate>
void Close(Predicate chosen) {
    // Writing back can close pages too, so these leave the map first.
    std::vector<std::pair<uint64_t, Page>> closing;
    for (auto it = pages.begin(); it != pages.end();) {
        const auto page = it++;
        if (!chosen(page->second)) continue;
        closing.emplace_back(page->first, std::move(page->second));
        pages.erase(page);
    }
    for (const auto& [address, page] : closing) {
        if (page.written) WriteBack(address, page);
        Unmap(address);
    }
}

}  // namespace

bool ReserveWindows() {
    const auto span = [](const GmArgument& argument) {
        return (argument.bytes / kUbWindowBytes + 1) * kUbWindowBytes + 2 * kGmGuardBytes;
    };
    reserved_bytes = (kUbWindows + 3) * kUbWindowBytes;
    for (const GmArgument& argument : gm_arguments) reserved_bytes += span(argument);
    reserved =
        mmap(nullptr, reserved_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED) return false;
    ub_windows = (reinterpret_cast<uint64_t>(reserved) / kUbWindowBytes + 1) * kUbWindowBytes;
    uint64_t next = ub_windows + (kUbWindows + 2) * kUbWindowBytes;
    for (GmArgument& argument : gm_arguments) {
        argument.window = next + kGmGuardBytes;
        next += span(argument);
    }
    return true;
}

void ReleaseWindows() {
    pages.clear();
    raw_pages_open = false;
    munmap(reserved, reserved_bytes);
}

uint64_t PointerTo(const UbRef& ref, Site site) {
    ApiCall call(site);
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return 0;
    uint32_t& window = core->buffers[ref.buffer].window;
    std::vector<uint32_t>& owners = core->window_buffers;
    if (window == 0 || owners[window - 1] != ref.buffer) {
        window = core->windows_opened++ % kUbWindows + 1;
        owners.resize(std::max<size_t>(owners.size(), window));
        owners[window - 1] = ref.buffer;
    }
    const int64_t addr = std::clamp<int64_t>(static_cast<int32_t>(ref.addr), -kUbReach,
                                             kUbBytes + kUbReach - kBlockBytes);
    return ub_windows + window * kUbWindowBytes + addr;
}

UbRef UbRefOf(const void* pointer) {
    const uint64_t offset = reinterpret_cast<uint64_t>(pointer) - ub_windows;
    const uint64_t window = (offset + kUbReach) / kUbWindowBytes;
    if (window - 1 >= core->window_buffers.size()) return {};
    return UbRefAt(core->window_buffers[window - 1], offset - window * kUbWindowBytes);
}

bool OpenRawPage(uint64_t address) {
    const uint64_t start = address / page_bytes * page_bytes;
    if (const auto open = pages.find(start); open != pages.end()) {
        if (open->second.written) return false;
        open->second.written = raw_pages_open = true;
        open->second.first_store = address - start;
        open->second.original.assign(Bytes(start), Bytes(start) + page_bytes);
        return mprotect(Bytes(start), page_bytes, PROT_READ | PROT_WRITE) == 0;
    }
    const UbRef ref = UbRefOf(Bytes(address));
    Page page{GmArgumentAt(address), ref.buffer, 0, {}};
    if (page.argument < 0 && page.buffer == 0) return false;
    if (pages.size() >= kMaxOpenPages) CloseRawPages();
    if (mprotect(Bytes(start), page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
    // Only the access that faults is seen. It is taken for a read until it faults again.
    if (page.argument < 0) {
        page.offset = static_cast<int32_t>(ref.addr) - static_cast<int64_t>(address - start);
        if (CheckUbRange(ref, kRawAccess, "UB", false, 0, 1, 1, last_site)) {
            CheckUbAccess(ScalarPipe(), kRawAccess,
                          {{ref.addr, ref.addr + 1ULL}, false, ref.buffer, "UB", last_site});
        }
        FillFromUb(page, Bytes(start));
        raw_pages_open = true;
    } else {
        const GmArgument& argument = gm_arguments[page.argument];
        page.offset = start - argument.window;
        AccessGm(page.argument, address - argument.window, 1, false);
        if (static_cast<uint64_t>(page.offset) < argument.bytes) {
            std::memcpy(Bytes(start), argument.host + page.offset,
                        std::min(page_bytes, argument.bytes - page.offset));
        }
    }
    pages.emplace(start, std::move(page));
    return mprotect(Bytes(start), page_bytes, PROT_READ) == 0;
}

void SettleRawPages() {
    raw_pages_open = false;
    Close([](const Page& page) { return page.written || page.argument < 0; });
}

void CloseRawPages() {
    raw_pages_open = false;
    Close([](const Page&) { return true; });
}

void DropRawPages(Range host) {
    if (pages.empty()) return;
    Close([&](const Page& page) {
        if (page.argument < 0) return false;
        const uint64_t begin = gm_arguments[page.argument].HostAddress(page.offset);
        return host.Overlaps({begin, begin + page_bytes});
    });
}

}  // namespace ascpy::model
