#include "machine/raw_pointers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "api/local_tensor.h"
#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/core.h"

namespace ascpy::model {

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

using Page = RawWindows::Page;

std::map<uint64_t, Page>& Pages() { return core->launch.windows.pages; }

uint8_t* Bytes(uint64_t address) { return reinterpret_cast<uint8_t*>(address); }
uint64_t PageOf(uint64_t address) { return address & -page_bytes; }

bool IsStored(uint64_t start, const Page& page, uint64_t i) {
    return page.written &&
           (page.announced[i] || Bytes(start)[i] != page.original[i] || i == page.first_store);
}

void Unmap(uint64_t address) {
    mmap(Bytes(address), page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED | MAP_NORESERVE,
         -1, 0);
}

Pipe ScalarPipe() { return InVectorFunction() ? Pipe::kV : Pipe::kS; }

LocalRef UbRefAt(uint32_t buffer, int64_t addr) {
    const Buffer& owner = core->buffers[buffer];
    const bool inside = static_cast<uint64_t>(addr) - owner.range.begin < owner.range.size();
    return {static_cast<uint32_t>(addr), static_cast<uint32_t>(inside ? owner.range.end - addr : 0),
            buffer, owner.lease};
}

void FillFromUb(const Page& page, uint8_t* copy) {
    const Range buffer = core->buffers[page.buffer].range;
    for (uint64_t i = 0; i < page_bytes; ++i) {
        const uint64_t addr = page.offset + i;
        const bool defined =
            addr >= buffer.begin && addr < buffer.end && core->ub_tags[addr] == kDefined;
        // An unannounced store shows only as a change, so bytes with no value get an unlikely one.
        copy[i] = defined ? core->ub_data[addr] : 0x83 + addr * 37 % 113;
    }
}

void OrderUbAccess(const LocalRef& ref, uint64_t bytes, bool writes) {
    const UbAccess access{{ref.addr, ref.addr + bytes}, writes, ref.buffer, "UB", core->last_site};
    if (auto& skipped = core->launch.skipped) skipped->RequireUb(access.range, writes, access.site);
    if (!InVectorFunction()) IssueScalar(kRawAccess, access);
    CheckUbAccess(ScalarPipe(), kRawAccess, access);
    RememberUbAccess(ScalarPipe(), kRawAccess, access);
}

void StoreToUb(const Page& page, Range run, const uint8_t* copy) {
    const LocalRef ref = UbRefAt(page.buffer, page.offset + run.begin);
    if (!CheckUbRange(ref, kRawAccess, "UB", true, 0, run.size(), 1, core->last_site)) return;
    std::memcpy(Data(ref), copy + run.begin, run.size());
    // The C library may have stored the rest of a word too, with the values that it had.
    const auto& announced = page.announced;
    const uint64_t unit = announced[run.begin] && announced[run.end - 1] ? 1 : 4;
    const uint64_t end =
        std::min<uint64_t>((ref.addr + run.size() + unit - 1) & -unit, ref.addr + ref.bytes);
    for (uint64_t addr = ref.addr & -unit; addr < end; ++addr) {
        if (core->ub_tags[addr] != kDefined) core->ub_data[addr] = copy[addr - page.offset];
        core->ub_tags[addr] = kDefined;
    }
    OrderUbAccess(ref, run.size(), true);
}

// Checks a raw access to GM, and returns its host address; 0 if it must not be made.
uint64_t AccessGm(int index, int64_t offset, uint64_t bytes, bool writes) {
    const GmArgument& argument = core->launch.arguments[index];
    const Range part =
        CheckGmRange({argument.window, index}, kRawAccess, writes, offset, bytes, core->last_site);
    if (part.size() != bytes) return 0;
    // A store takes along the bytes in its gaps, so it too needs them known.
    RequireGmValues(index, part, true, writes, core->last_site);
    const Range host{argument.HostAddress(part.begin), argument.HostAddress(part.end)};
    CheckGmAccesses(writes ? GmUse::kScalarWrite : GmUse::kScalarRead, kRawAccess, core->last_site,
                    {{host, writes, index}});
    return host.begin;
}

void WriteBack(uint64_t address, const Page& page) {
    const uint8_t* copy = Bytes(address);
    const auto stored = [&](uint64_t i) { return IsStored(address, page, i); };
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
    for (auto it = Pages().begin(); it != Pages().end();) {
        const auto page = it++;
        if (!chosen(page->second)) continue;
        closing.emplace_back(page->first, std::move(page->second));
        Pages().erase(page);
    }
    for (const auto& [address, page] : closing) {
        if (page.written) WriteBack(address, page);
        Unmap(address);
    }
}

// The page around `address`, which can then be read. Null if it is in no window.
Page* OpenToRead(uint64_t address) {
    const uint64_t start = PageOf(address);
    if (const auto open = Pages().find(start); open != Pages().end()) return &open->second;
    const LocalRef ref = UbRefOf(Bytes(address));
    Page page{GmArgumentAt(address), ref.buffer, 0, {}};
    if (page.argument < 0 && page.buffer == 0) return nullptr;
    if (Pages().size() >= kMaxOpenPages) CloseRawPages();
    if (mprotect(Bytes(start), page_bytes, PROT_READ | PROT_WRITE) != 0) return nullptr;
    if (page.argument < 0) {
        page.offset = static_cast<int32_t>(ref.addr) - static_cast<int64_t>(address - start);
        FillFromUb(page, Bytes(start));
        core->launch.windows.unsettled = true;
    } else {
        const GmArgument& argument = core->launch.arguments[page.argument];
        page.offset = start - argument.window;
        if (static_cast<uint64_t>(page.offset) < argument.bytes) {
            std::memcpy(Bytes(start), argument.host + page.offset,
                        std::min(page_bytes, argument.bytes - page.offset));
        }
    }
    if (mprotect(Bytes(start), page_bytes, PROT_READ) != 0) return nullptr;
    return &Pages().emplace(start, std::move(page)).first->second;
}

bool OpenToStore(uint64_t start, Page& page) {
    page.written = core->launch.windows.unsettled = true;
    page.original.assign(Bytes(start), Bytes(start) + page_bytes);
    page.announced.resize(page_bytes);
    return mprotect(Bytes(start), page_bytes, PROT_READ | PROT_WRITE) == 0;
}

// False if the bytes are not all in one UB tensor.
bool CheckRawRead(uint64_t address, uint64_t bytes) {
    if (const int argument = GmArgumentAt(address); argument >= 0) {
        AccessGm(argument, address - core->launch.arguments[argument].window, bytes, false);
        return false;
    }
    const LocalRef ref = UbRefOf(Bytes(address));
    if (ref.buffer == 0 ||
        !CheckUbRange(ref, kRawAccess, "UB", false, 0, bytes, 1, core->last_site))
        return false;
    OrderUbAccess(ref, bytes, false);
    return true;
}

}  // namespace

bool RawWindows::Reserve(std::vector<GmArgument>& arguments) {
    const auto span = [](const GmArgument& argument) {
        return (argument.bytes / kUbWindowBytes + 1) * kUbWindowBytes + 2 * kGmGuardBytes;
    };
    uint64_t reserved_bytes = (kUbWindows + 3) * kUbWindowBytes;
    for (const GmArgument& argument : arguments) reserved_bytes += span(argument);
    void* const reserved =
        mmap(nullptr, reserved_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED) return false;
    all.begin = reinterpret_cast<uint64_t>(reserved);
    all.end = all.begin + reserved_bytes;
    ub = (all.begin / kUbWindowBytes + 1) * kUbWindowBytes;
    uint64_t next = ub + (kUbWindows + 2) * kUbWindowBytes;
    for (GmArgument& argument : arguments) {
        argument.window = next + kGmGuardBytes;
        next += span(argument);
    }
    return true;
}

void RawWindows::Release() { munmap(Bytes(all.begin), all.size()); }

uint64_t PointerTo(const LocalRef& ref, Site site) {
    ApiCall call(site);
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return 0;
    if (!core->ub || MemoryOf(ref) != Memory::kUb) return ref.addr;
    uint32_t& window = core->buffers[ref.buffer].window;
    std::vector<uint32_t>& owners = core->window_buffers;
    if (window == 0 || owners[window - 1] != ref.buffer) {
        window = core->windows_opened++ % kUbWindows + 1;
        owners.resize(std::max<size_t>(owners.size(), window));
        owners[window - 1] = ref.buffer;
    }
    const int64_t addr = std::clamp<int64_t>(static_cast<int32_t>(ref.addr), -kUbReach,
                                             kUbBytes + kUbReach - kBlockBytes);
    return core->launch.windows.ub + window * kUbWindowBytes + addr;
}

LocalRef UbRefOf(const void* pointer) {
    const uint64_t offset = reinterpret_cast<uint64_t>(pointer) - core->launch.windows.ub;
    const uint64_t window = (offset + kUbReach) / kUbWindowBytes;
    if (window - 1 >= core->window_buffers.size()) return {};
    return UbRefAt(core->window_buffers[window - 1], offset - window * kUbWindowBytes);
}

uint64_t UbAddressOfLowWord(uint64_t word) {
    const uint32_t offset = word - core->launch.windows.ub;
    return offset / kUbWindowBytes - 1 < core->window_buffers.size() ? offset % kUbWindowBytes
                                                                     : word;
}

void BeforeRawRead(uint64_t address, uint64_t bytes) {
    if (const GmRef ref = GmRefOf(Bytes(address)); ref.argument >= 0) {
        if (bytes != sizeof(uint64_t)) RequireArray(ref.argument, kRawAccess, core->last_site);
        WatchForPolling(ref, core->last_site);
    }
    const WithRawPages inside;
    const bool in_ub = CheckRawRead(address, bytes);
    const Page* page = OpenToRead(address);
    // A wider read copies a struct, whose gaps need hold no value.
    if (!in_ub || !page || bytes > sizeof(uint64_t)) return;
    const uint64_t start = PageOf(address), first = address - start;
    Tag tags[sizeof(uint64_t)] = {};
    for (uint64_t i = first; i < std::min(first + bytes, page_bytes); ++i) {
        if (!IsStored(start, *page, i)) tags[i - first] = core->ub_tags[page->offset + i];
    }
    RequireDefined(tags, bytes, "through a raw pointer after this line", core->last_site);
}

void BeforeRawStore(uint64_t address, uint64_t bytes) {
    const WithRawPages inside;
    for (const uint64_t end = address + bytes; address < end;) {
        const uint64_t start = PageOf(address), stop = std::min(end, start + page_bytes);
        Page* page = OpenToRead(address);
        if (!page || !(page->written || OpenToStore(start, *page))) return;
        for (; address < stop; ++address) page->announced[address - start] = true;
    }
}

bool OpenRawPage(uint64_t address) {
    const WithRawPages inside;
    const uint64_t start = PageOf(address);
    const auto open = Pages().find(start);
    if (open == Pages().end()) {
        // It is taken for a read until it faults again.
        CheckRawRead(address, 1);
        return OpenToRead(address) != nullptr;
    }
    if (open->second.written) return false;
    open->second.first_store = address - start;
    return OpenToStore(start, open->second);
}

void SettleRawPages() {
    core->launch.windows.unsettled = false;
    Close([](const Page& page) { return page.written || page.argument < 0; });
}

void CloseRawPages() {
    core->launch.windows.unsettled = false;
    Close([](const Page&) { return true; });
}

void DropRawPages(Range host) {
    if (Pages().empty()) return;
    Close([&](const Page& page) {
        if (page.argument < 0) return false;
        const uint64_t begin = core->launch.arguments[page.argument].HostAddress(page.offset);
        return host.Overlaps({begin, begin + page_bytes});
    });
}

}  // namespace ascpy::model
