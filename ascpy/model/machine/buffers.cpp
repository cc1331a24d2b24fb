#include "machine/buffers.h"

#include <algorithm>
#include <cstring>

#include "api/local_tensor.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

namespace {

// A NaN in every float format, so that garbage stands out under ASCPY_CHECK=warn.
constexpr uint8_t kJunk = 0xFF;

}  // namespace

uint32_t Buffers::Add(Range range, AscendC::TPosition position, Site site) {
    buffers_.push_back({range, position, site});
    const uint64_t end = RoundUpToBlock(range.end) / kBlockBytes;
    for (uint64_t block = range.begin / kBlockBytes; block < end; ++block) {
        const uint64_t first = block;
        for (; block < end && !covered_[block]; ++block) covered_[block] = true;
        std::memset(core->ub_data + first * kBlockBytes, kJunk, (block - first) * kBlockBytes);
        std::memset(core->ub_tags + first * kBlockBytes, TagOf(size()),
                    (block - first) * kBlockBytes);
    }
    if (core->launch.observer) core->launch.observer->OnBuffer(core->index, buffers_.back());
    return size();
}

uint32_t Buffers::Place(Range range, AscendC::TPosition position, Site site) {
    uint32_t& id = placed_[{range.begin, range.end, site.file, site.line}];
    if (id == 0) id = Add(range, position, site);
    return id;
}

UbRef Buffers::View(uint32_t id) {
    const Buffer& buffer = (*this)[id];
    return {static_cast<uint32_t>(buffer.range.begin), static_cast<uint32_t>(buffer.range.size()),
            id, buffer.lease};
}

void Buffers::Undefine(uint32_t id) {
    const Range range = (*this)[id].range;
    std::memset(core->ub_tags + range.begin, TagOf(id), range.size());
}

std::string DescribeBuffer(uint32_t id) {
    const Buffer& buffer = core->buffers[id];
    return Format("the %" PRIu64 "-byte buffer from %s", buffer.range.size(),
                  Where(buffer.site).c_str());
}

bool CheckUbRange(const UbRef& ref, const char* call, const char* operand, bool writes,
                  uint64_t offset, uint64_t bytes, uint32_t align, Site site) {
    const char* verb = writes ? "writes" : "reads";
    core->loops.NoteWork(bytes);
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) {
        Report(Fault::kBadArgument, site,
               "%s %s %s, a tensor that was never given memory\n"
               "take it from a queue or a TBuf, or construct it with a position, address and size",
               call, verb, operand);
        return false;
    }
    const Buffer& buffer = core->buffers[ref.buffer];
    if (buffer.state == Buffer::State::kFree || buffer.lease != ref.lease) {
        Report(Fault::kUnbalanced, site,
               "%s %s %s after it was freed; its buffer was %s at %s\n"
               "call `FreeTensor` after the tensor's last use",
               call, verb, operand, buffer.lease == ref.lease ? "freed" : "last handled",
               Where(buffer.state_site).c_str());
    }
    const int64_t start = static_cast<int32_t>(ref.addr) - static_cast<int64_t>(buffer.range.begin);
    if (ref.addr % align != 0) {
        Report(Fault::kMisaligned, site,
               "%s %s %s at UB address %d, byte %" PRId64
               " of %s, which is not a multiple of %u\n"
               "use an offset that is a multiple of %u bytes; `DataCopyPad` can load unaligned GM "
               "to an aligned place",
               call, verb, operand, static_cast<int32_t>(ref.addr), start,
               DescribeBuffer(ref.buffer).c_str(), align, align);
    }
    if (bytes <= ref.bytes && offset <= ref.bytes - bytes) return true;
    const int64_t first = start + offset;
    const std::string shorter =
        ref.bytes != 0 && ref.addr + ref.bytes < buffer.range.end
            ? Format(", where this tensor ends at %" PRId64, start + ref.bytes)
            : "";
    Report(Fault::kOutOfBounds, site,
           "%s %s %s at bytes [%" PRId64 ", %" PRId64
           ") of %s%s\n"
           "lower the count or the offset, or make the buffer larger",
           call, verb, operand, first, static_cast<int64_t>(first + bytes),
           DescribeBuffer(ref.buffer).c_str(), shorter.c_str());
    return false;
}

void RequireUbPosition(AscendC::TPosition position, Site site) {
    if (IsInUb(position)) return;
    Fatal(Fault::kBadArgument, site,
          "this position is not in UB, and the CPU model has only the vector core\n"
          "use VECIN, VECOUT or VECCALC");
}

UbRef Advance(const UbRef& ref, int64_t offset) {
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return ref;
    const Range buffer = core->buffers[ref.buffer].range;
    const int64_t addr = static_cast<int32_t>(ref.addr) + offset;
    const int64_t end = ref.bytes != 0 ? ref.addr + ref.bytes : buffer.end;
    UbRef view = ref;
    view.addr = std::clamp<int64_t>(addr, INT32_MIN, INT32_MAX - (kBlockBytes - 1));
    view.bytes = addr >= static_cast<int64_t>(buffer.begin) && addr < end ? end - addr : 0;
    return view;
}

UbRef PlaceTensor(AscendC::TPosition position, uint64_t addr, uint64_t bytes, Site site) {
    ApiCall call(site);
    RequireUbPosition(position, site);
    if (addr + bytes > kUsableUbBytes) {
        Fatal(Fault::kUbOverflow, site,
              "a tensor of %" PRIu64 " bytes at address %" PRIu64 " ends at %" PRIu64
              ", past the %u usable bytes of UB\nuse smaller tiles or fewer buffers",
              bytes, addr, addr + bytes, kUsableUbBytes);
    }
    return core->buffers.View(core->buffers.Place({addr, addr + bytes}, position, site));
}

UbRef RestOfBuffer(const UbRef& ref) {
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return ref;
    UbRef rest = Advance(core->buffers.View(ref.buffer),
                         static_cast<int32_t>(ref.addr) - core->buffers[ref.buffer].range.begin);
    rest.lease = ref.lease;
    return rest;
}

UbRef UbRefAtAddress(uint64_t address) {
    if (address >= kUbBytes) return UbRefOf(reinterpret_cast<const void*>(address));
    // Of buffers that overlap, the one that reaches furthest faults least.
    UbRef found{static_cast<uint32_t>(address)};
    for (uint32_t id = core->buffers.size(); id != 0; --id) {
        const Buffer& buffer = core->buffers[id];
        if (buffer.successor == 0 && buffer.range.begin <= address &&
            address + found.bytes < buffer.range.end) {
            found = Advance(core->buffers.View(id), address - buffer.range.begin);
        }
    }
    return found;
}

int32_t& UserTagOf(const UbRef& ref, const char* name, Site site) {
    ApiCall call(site);
    if (ref.buffer == 0 || ref.buffer > core->buffers.size() || !core->buffers[ref.buffer].pool) {
        Fatal(Fault::kBadArgument, site,
              "%s is called on a tensor from neither a queue nor a TBuf, which alone keep tags\n"
              "keep the value in a variable",
              name);
    }
    return core->buffers[ref.buffer].user_tag;
}

UbRef Resize(const UbRef& ref, uint64_t bytes, Site site) {
    ApiCall call(site);
    UbRef resized = RestOfBuffer(ref);
    if (CheckUbRange(resized, "a view", "its size", false, 0, bytes, 1, site)) {
        resized.bytes = bytes;
    }
    return resized;
}

AscendC::TPosition PositionOf(const UbRef& ref) {
    const bool allocated = ref.buffer != 0 && ref.buffer <= core->buffers.size();
    return allocated ? core->buffers[ref.buffer].position : AscendC::TPosition::MAX;
}

void* ScalarAt(const UbRef& ref, uint64_t offset, uint32_t bytes, ScalarUse use, Site site) {
    ApiCall call(site);
    const bool writes = use != ScalarUse::kRead;
    const char* name = writes ? "SetValue" : "GetValue";
    if (!CheckUbRange(ref, name, "an element", writes, offset, bytes, 1, site)) {
        return std::memset(core->discard, 0, sizeof core->discard);
    }
    const uint64_t addr = ref.addr + offset;
    const UbAccess access{{addr, addr + bytes}, writes, ref.buffer, "an element", site};
    core->scalar_order.AccessElement(name, access, use);
    if (writes) {
        std::memset(Tags(ref) + offset, kDefined, bytes);
    } else {
        RequireDefined(Tags(ref) + offset, bytes, "as a scalar", site);
    }
    core->loops.Access(addr);
    return Data(ref) + offset;
}

}  // namespace ascpy::model
