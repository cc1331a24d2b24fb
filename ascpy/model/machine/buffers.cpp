#include "machine/buffers.h"

#include <algorithm>
#include <cstring>

#include "api/local_tensor.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

namespace {

// Null if it is the other kind of core's.
LocalMemory* OwnMemory(Memory memory) {
    if (memory == Memory::kUb) return core->ub;
    return core->is_cube() ? &core->group(memory) : nullptr;
}

bool IsWrittenByAnotherCore(const LocalMemory& memory, Range range) {
    for (int member = 0; member < core->launch.shape.size(); ++member) {
        for (const auto& accesses : memory.histories[member].by_pipe) {
            if (member != core->member && accesses[true].Find(range)) return true;
        }
    }
    return false;
}

}  // namespace

uint32_t Buffers::Add(Range range, AscendC::TPosition position, Site site) {
    buffers_.push_back({range, position, site});
    if (LocalMemory* memory = OwnMemory(buffers_.back().memory)) {
        memory->Cover(range, TagOf(size()));
        if (core->launch.observer) core->launch.observer->OnBuffer(core->index, buffers_.back());
    }
    return size();
}

uint32_t Buffers::Place(Range range, AscendC::TPosition position, Site site) {
    uint32_t& id = placed_[{MemoryAt(position), range.begin, range.end, site.file, site.line}];
    if (id == 0) id = Add(range, position, site);
    return id;
}

LocalRef Buffers::View(uint32_t id) {
    const Buffer& buffer = (*this)[id];
    return {static_cast<uint32_t>(buffer.range.begin), static_cast<uint32_t>(buffer.range.size()),
            id, buffer.lease};
}

void Buffers::Undefine(uint32_t id) {
    const Range range = (*this)[id].range;
    LocalMemory* memory = OwnMemory((*this)[id].memory);
    // Another core may have filled it already, since cores do not run side by side here.
    if (!memory || (core->launch.shape.is_mixed() && IsWrittenByAnotherCore(*memory, range)))
        return;
    std::memset(&memory->tags[range.begin], TagOf(id), range.size());
}

std::string DescribeBuffer(uint32_t id) {
    const Buffer& buffer = core->buffers[id];
    const std::string memory =
        buffer.memory == Memory::kUb ? "" : Format(" in %s", Describe(buffer.memory).name);
    return Format("the %" PRIu64 "-byte buffer%s from %s", buffer.range.size(), memory.c_str(),
                  Where(buffer.site).c_str());
}

void RefuseOnCubeCore(const char* call, Site site) {
    Fatal(Fault::kBadArgument, site,
          "%s is a vector core's work, and this is a cube core\n"
          "put it under `ASCEND_IS_AIV`, in a kernel that is declared __mix__(1, 2)",
          call);
}

bool CheckUbRange(const LocalRef& ref, const char* call, const char* operand, bool writes,
                  uint64_t offset, uint64_t bytes, uint32_t align, Site site) {
    if (!CheckLocalRange(ref, Memory::kUb, call, operand, writes, offset, bytes, align, site))
        return false;
    if (!core->ub) RefuseOnCubeCore(call, site);
    return true;
}

bool CheckLocalRange(const LocalRef& ref, Memory memory, const char* call, const char* operand,
                     bool writes, uint64_t offset, uint64_t bytes, uint32_t align, Site site) {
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
    if (buffer.memory != memory) {
        Report(Fault::kBadArgument, site, "%s %s %s in %s, and is given %s\nuse a tensor in %s",
               call, verb, operand, Describe(memory).name, DescribeBuffer(ref.buffer).c_str(),
               Describe(memory).name);
        return false;
    }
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
               "%s %s %s at %s address %d, byte %" PRId64
               " of %s, which is not a multiple of %u\n"
               "use an offset that is a multiple of %u bytes%s",
               call, verb, operand, Describe(memory).name, static_cast<int32_t>(ref.addr), start,
               DescribeBuffer(ref.buffer).c_str(), align, align,
               memory == Memory::kUb ? "; `DataCopyPad` can load unaligned GM to an aligned place"
                                     : "");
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

Memory MemoryOf(const LocalRef& ref) {
    const bool allocated = ref.buffer != 0 && ref.buffer <= core->buffers.size();
    return allocated ? core->buffers[ref.buffer].memory : Memory::kUb;
}

void RequireMemoryAt(AscendC::TPosition position, Site site) {
    if (!IsLocal(position)) {
        Fatal(Fault::kBadArgument, site,
              "the Ascend 950 has no local memory at this position\n"
              "use VECIN, VECOUT or VECCALC, or on a cube core A1, B1, C1, A2, B2, C2 or CO1");
    }
    if (IsInUb(position) || core->launch.shape.cubes != 0) return;
    Fatal(Fault::kBadArgument, site,
          "this position is not in UB, and the kernel has no cube core\n"
          "use VECIN, VECOUT or VECCALC, or declare the kernel __cube__ or __mix__(1, 2)");
}

LocalRef Advance(const LocalRef& ref, int64_t offset) {
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return ref;
    const Range buffer = core->buffers[ref.buffer].range;
    const int64_t addr = static_cast<int32_t>(ref.addr) + offset;
    const int64_t end = ref.bytes != 0 ? ref.addr + ref.bytes : buffer.end;
    LocalRef view = ref;
    view.addr = std::clamp<int64_t>(addr, INT32_MIN, INT32_MAX - (kBlockBytes - 1));
    view.bytes = addr >= static_cast<int64_t>(buffer.begin) && addr < end ? end - addr : 0;
    return view;
}

LocalRef PlaceTensor(AscendC::TPosition position, uint64_t addr, uint64_t bytes, Site site) {
    ApiCall call(site);
    RequireMemoryAt(position, site);
    const MemoryDescription& memory = Describe(MemoryAt(position));
    if (IsInUb(position) && addr >= kUbBytes) addr = UbAddressOfLowWord(addr);
    if (addr + bytes > core->UsableBytes(memory)) {
        Fatal(Fault::kUbOverflow, site,
              "a tensor of %" PRIu64 " bytes at address %" PRIu64 " ends at %" PRIu64
              ", past the %u usable bytes of %s\nuse smaller tiles or fewer buffers",
              bytes, addr, addr + bytes, core->UsableBytes(memory), memory.name);
    }
    return core->buffers.View(core->buffers.Place({addr, addr + bytes}, position, site));
}

LocalRef RestOfBuffer(const LocalRef& ref) {
    if (ref.buffer == 0 || ref.buffer > core->buffers.size()) return ref;
    LocalRef rest = Advance(core->buffers.View(ref.buffer),
                            static_cast<int32_t>(ref.addr) - core->buffers[ref.buffer].range.begin);
    rest.lease = ref.lease;
    return rest;
}

LocalRef LocalRefAt(Memory memory, uint64_t address) {
    if (address >= Describe(memory).bytes) return UbRefOf(reinterpret_cast<const void*>(address));
    // Of buffers that overlap, the one that reaches furthest faults least.
    LocalRef found{static_cast<uint32_t>(address)};
    for (uint32_t id = core->buffers.size(); id != 0; --id) {
        const Buffer& buffer = core->buffers[id];
        if (buffer.memory == memory && buffer.successor == 0 && buffer.range.begin <= address &&
            address + found.bytes < buffer.range.end) {
            found = Advance(core->buffers.View(id), address - buffer.range.begin);
        }
    }
    return found;
}

int32_t& UserTagOf(const LocalRef& ref, const char* name, Site site) {
    ApiCall call(site);
    if (ref.buffer == 0 || ref.buffer > core->buffers.size() || !core->buffers[ref.buffer].pool) {
        Fatal(Fault::kBadArgument, site,
              "%s is called on a tensor from neither a queue nor a TBuf, which alone keep tags\n"
              "keep the value in a variable",
              name);
    }
    return core->buffers[ref.buffer].user_tag;
}

LocalRef Resize(const LocalRef& ref, uint64_t bytes, Site site) {
    ApiCall call(site);
    LocalRef resized = RestOfBuffer(ref);
    if (CheckLocalRange(resized, MemoryOf(ref), "a view", "its size", false, 0, bytes, 1, site)) {
        resized.bytes = bytes;
    }
    return resized;
}

AscendC::TPosition PositionOf(const LocalRef& ref) {
    const bool allocated = ref.buffer != 0 && ref.buffer <= core->buffers.size();
    return allocated ? core->buffers[ref.buffer].position : AscendC::TPosition::MAX;
}

void* ScalarAt(const LocalRef& ref, uint64_t offset, uint32_t bytes, ScalarUse use, Site site) {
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
