#include "machine/gm.h"

#include <algorithm>
#include <cstring>

#include "api/cache.h"
#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

namespace {

Range RangeAt(const uint8_t* host, uint64_t bytes) {
    return {reinterpret_cast<uint64_t>(host), reinterpret_cast<uint64_t>(host) + bytes};
}

// The host bytes of a scalar access, or null if it must not be made.
uint8_t* AccessScalar(const GmRef& ref, const char* name, GmUse use, uint32_t bytes, Site site) {
    const bool writes = use != GmUse::kScalarRead && use != GmUse::kUncachedRead;
    if (!writes || use == GmUse::kScalarAtomic) WatchForPolling(ref, site);
    Instruction scalar(Pipe::kS, name, site);
    const GmSpan span = DeclareGm(ref, writes, 0, bytes);
    if (span.bytes != 0) {
        const uint64_t first = span.host - core->launch.arguments[ref.argument].host;
        RequireGmValues(ref.argument, {first, first + span.bytes},
                        !writes || use == GmUse::kScalarAtomic, writes, site);
    }
    if (use == GmUse::kScalarRead && !core->issued.gm.empty())
        core->gm_history.tensor_read = core->issued.gm.front().range;
    CheckGmAccesses(use, name, site, core->issued.gm);
    return span.bytes == bytes ? span.host : nullptr;
}

}  // namespace

int GmArgumentAt(uint64_t address) {
    for (size_t i = 0; i < core->launch.arguments.size(); ++i) {
        const GmArgument& argument = core->launch.arguments[i];
        if (address - (argument.window - kGmGuardBytes) < argument.bytes + 2 * kGmGuardBytes)
            return i;
    }
    return -1;
}

GmRef GmRefOf(const void* pointer) {
    const uint64_t address = reinterpret_cast<uint64_t>(pointer);
    return {address, GmArgumentAt(address)};
}

Range CheckGmRange(const GmRef& ref, const char* call, bool writes, int64_t offset, uint64_t bytes,
                   Site site) {
    const char* verb = writes ? "writes" : "reads";
    if (ref.argument < 0 && ref.address < kGmGuardBytes) {
        Report(Fault::kBadArgument, site,
               "%s %s a global tensor that has no memory\n"
               "call `SetGlobalBuffer` first, with an argument that is not null",
               call, verb);
        return {0, 0};
    }
    if (ref.argument < 0) {
        Report(Fault::kOutOfBounds, site,
               "%s %s GM that is far outside every argument\n"
               "check the offset that was added to the pointer",
               call, verb);
        return {0, 0};
    }
    GmArgument& argument = core->launch.arguments[ref.argument];
    if (writes && !argument.writable) {
        Fatal(Fault::kBadArgument, site,
              "%s writes argument '%s', which is read-only\npass an array that can be written",
              call, argument.name.c_str());
    }
    argument.written |= writes;
    const int64_t begin = ref.address - argument.window + offset;
    const int64_t size = argument.bytes;
    if (begin >= 0 && begin <= size && bytes <= static_cast<uint64_t>(size - begin)) {
        return {static_cast<uint64_t>(begin), begin + bytes};
    }
    const int64_t end = begin + bytes;
    Report(Fault::kOutOfBounds, site,
           "%s %s bytes [%" PRId64 ", %" PRId64 ") of argument '%s', which has %" PRId64 "\n%s",
           call, verb, begin, end, argument.name.c_str(), size,
           begin >= 0 && begin < size
               ? "shorten the last step to what is left; `DataCopyPad` copies any number of bytes"
               : "check the offset, and the size of the array");
    const int64_t first = std::clamp<int64_t>(begin, 0, size);
    return {static_cast<uint64_t>(first), static_cast<uint64_t>(std::clamp(end, first, size))};
}

void RequireGmValues(int index, Range part, bool reads, bool writes, Site site) {
    if (!core->launch.skipped) return;
    GmArgument& argument = core->launch.arguments[index];
    const Range host{argument.HostAddress(part.begin), argument.HostAddress(part.end)};
    core->launch.skipped->Require(argument, host, reads, writes, site);
}

bool SkipsLoad(int argument, const uint8_t* host, uint64_t bytes) {
    return core->launch.skipped && bytes != 0 &&
           core->launch.skipped->SkipsLoad(core->launch.arguments[argument], RangeAt(host, bytes));
}

bool SkipsStore(int argument, const uint8_t* host, uint64_t bytes, const Tag* tags) {
    return core->launch.skipped &&
           core->launch.skipped->SkipsStore(core->launch.arguments[argument], RangeAt(host, bytes),
                                            tags, core->issued.copy.is_atomic);
}

void RequireArray(int argument, const char* call, Site site) {
    if (argument < 0 || !core->launch.arguments[argument].is_list) return;
    Fatal(Fault::kBadArgument, site,
          "%s takes argument '%s' for an array, but it is a list of tensors\n"
          "pass one array, or reach the members through a ListTensorDesc",
          call, core->launch.arguments[argument].name.c_str());
}

GmSpan DeclareGm(const GmRef& ref, bool writes, int64_t offset, uint64_t bytes) {
    // A kernel may decode a list's table itself, a word at a time.
    if (writes || core->issued.pipe != Pipe::kS || bytes != sizeof(uint64_t))
        RequireArray(ref.argument, core->issued.name, core->issued.site);
    const Range part =
        CheckGmRange(ref, core->issued.name, writes, offset, bytes, core->issued.site);
    if (part.size() == 0) return {};
    const GmArgument& argument = core->launch.arguments[ref.argument];
    const Range host{argument.HostAddress(part.begin), argument.HostAddress(part.end)};
    if (!core->issued.gm.empty() && core->issued.gm.back().range.begin <= host.begin &&
        host.begin <= core->issued.gm.back().range.end) {
        core->issued.gm.back().range.end = std::max(core->issued.gm.back().range.end, host.end);
    } else {
        core->issued.gm.push_back({host, writes, ref.argument});
    }
    return {argument.host + part.begin, part.begin - (ref.address - argument.window + offset),
            part.size()};
}

uint8_t* DeclareGmRows(const GmRef& ref, bool writes, uint64_t offset, uint64_t count,
                       uint64_t pitch, uint64_t bytes) {
    const Issued& issued = core->issued;
    const uint64_t span = (count - 1) * pitch + bytes;
    RequireArray(ref.argument, issued.name, issued.site);
    const Range part = CheckGmRange(ref, issued.name, writes, offset, span, issued.site);
    if (part.size() != span) return nullptr;
    uint8_t* first = core->launch.arguments[ref.argument].host + part.begin;
    const bool is_dense = pitch <= bytes;
    for (uint64_t row = 0; row < (is_dense ? 1 : count); ++row) {
        core->issued.gm.push_back(
            {RangeAt(first + row * pitch, is_dense ? span : bytes), writes, ref.argument});
    }
    return first;
}

void CheckGmAlignment(const GmRef& ref, uint32_t element_bytes, Site site) {
    if (ref.address % element_bytes == 0 || ref.argument < 0) return;
    const GmArgument& argument = core->launch.arguments[ref.argument];
    Report(Fault::kMisaligned, site,
           "this copy starts at byte %" PRId64
           " of argument '%s', inside a %u-byte element\n"
           "use an offset of whole elements, or `DataCopyPad`",
           static_cast<int64_t>(ref.address - argument.window), argument.name.c_str(),
           element_bytes);
}

void ReadGm(const GmRef& ref, void* value, uint32_t bytes, bool cached, const char* name,
            Site site) {
    const GmUse use = cached ? GmUse::kScalarRead : GmUse::kUncachedRead;
    std::memset(value, 0, bytes);
    if (const uint8_t* host = AccessScalar(ref, name, use, bytes, site))
        std::memcpy(value, host, bytes);
}

void WriteGm(const GmRef& ref, const void* value, uint32_t bytes, bool cached, const char* name,
             Site site) {
    const GmUse use = cached ? GmUse::kScalarWrite : GmUse::kUncachedWrite;
    if (uint8_t* host = AccessScalar(ref, name, use, bytes, site)) std::memcpy(host, value, bytes);
}

AtomicAccess::AtomicAccess(const GmRef& ref, uint32_t bytes, const char* name, Site site)
    : target(AccessScalar(ref, name, GmUse::kScalarAtomic, bytes, site)) {
    if (!target) target = core->discard;
    EnterModel(site);
}

AtomicAccess::~AtomicAccess() { LeaveModel(); }

void CleanCacheLine(const GmRef& ref, bool whole_cache, Site site) {
    ApiCall call(site);
    CloseRawPages();
    if (whole_cache) return InvalidateScalarCache({0, UINT64_MAX});
    if (ref.argument < 0) return;
    const GmArgument& argument = core->launch.arguments[ref.argument];
    const uint64_t offset = ref.address - argument.window;
    if (offset >= argument.bytes) return;
    const uint64_t address = argument.HostAddress(offset);
    InvalidateScalarCache(CacheLinesOf({{address, address + 1}, false, ref.argument}));
}

}  // namespace ascpy::model
