#include "checks/vector_function.h"

#include <algorithm>
#include <cstring>

#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr size_t kMaxUnchecked = 4096;

// A load at a tail reads lanes that go unused, and may reach bytes that another pipe is busy with.
// Where a function has tails, the last register of each run counts only by its first block.
void CheckAccesses() {
    VectorFunction& function = core->function;
    for (size_t i = function.unchecked_from;
         function.has_partial_store && i < core->issued.ub.size(); ++i) {
        core->issued.ub[i].range.end -= core->issued.ub[i].overread;
    }
    // A launch that is only timed does not look for a function's races, as it skips most runs.
    if (core->launch.skipped) core->checked_accesses = core->issued.ub.size();
    CheckDeclaredAccesses(true);
    function.unchecked_from = core->issued.ub.size();
}

void Declare(const char* name, Range range, bool writes, uint32_t buffer, uint32_t overread,
             Site site) {
    VectorFunction& function = core->function;
    uint32_t& slot =
        function.recent[(site.line * 7 + buffer * 2 + writes) % VectorFunction::kRecentLines];
    if (slot >= function.unchecked_from && slot < core->issued.ub.size()) {
        UbAccess& last = core->issued.ub[slot];
        if (last.site == site && last.writes == writes && last.buffer == buffer &&
            last.range.begin <= range.begin && range.begin <= last.range.end) {
            const uint64_t used = std::max(last.range.end - last.overread, range.end - overread);
            last.range.end = std::max(last.range.end, range.end);
            last.overread = last.range.end - used;
            return;
        }
    }
    if (core->issued.ub.size() - function.unchecked_from == kMaxUnchecked) CheckAccesses();
    slot = core->issued.ub.size();
    core->issued.ub.push_back({range, writes, buffer, "its operand", site, name, overread});
}

// The bits of block `block` that `range` covers.
uint32_t BitsOf(Range range, uint64_t block) {
    const uint64_t base = block * kBlockBytes;
    const uint64_t begin = std::max(range.begin, base) - base;
    const uint64_t end = std::min(range.end, base + kBlockBytes) - base;
    return ((1ULL << end) - 1) & ~((1ULL << begin) - 1);
}

std::string DescribeHazard(const char* name, bool writes, uint64_t block, uint32_t buffer,
                           const Touch& earlier, bool earlier_wrote) {
    const uint64_t base = core->buffers[buffer].range.begin;
    return Format("%s %s near byte %" PRIu64
                  " of %s, but nothing orders it after the %s at %s in the same vector function\n"
                  "put `LocalMemBar` from %s to %s between them",
                  name, writes ? "writes" : "reads", std::max(block * kBlockBytes, base) - base,
                  DescribeBuffer(buffer).c_str(), earlier_wrote ? "store" : "load",
                  Where(earlier.site()).c_str(), earlier_wrote ? "VEC_STORE" : "VEC_LOAD",
                  writes ? "VEC_STORE" : "VEC_LOAD");
}

void OrderLoad(const char* name, Range range, uint32_t buffer, Tag* tags, const Touch load) {
    VectorFunction& function = core->function;
    BlockHistory* const blocks = core->launch.vector_history.blocks.data();
    const uint64_t first = range.begin / kBlockBytes;
    const uint64_t end = range.Overlaps(function.stored) ? range.end : 0;
    for (uint64_t block = first; block * kBlockBytes < end; ++block) {
        BlockHistory& past = blocks[block];
        past.read_back |= Lineage{1} << load.number % 64;
        // The hardware makes a load wait for a store of the same register.
        if (IsTimed() && past.store.number > function.start && past.store.reg == load.reg)
            core->launch.vector_meter.Follow(past.store.operation);
        if (past.store.number <= function.store_load_fence || past.store.reg == load.reg) continue;
        const uint32_t racing = past.unsafe_to_load & BitsOf(range, block);
        if (racing == 0) continue;
        // Only the first lane is sure to be used. The others fault if their values are.
        const bool certain = block == first && (racing >> range.begin % kBlockBytes & 1);
        if (certain || !(core->racing_load.site == load.site())) {
            core->racing_load = {load.site(),
                                 DescribeHazard(name, false, block, buffer, past.store, true)};
        }
        if (certain)
            return Report(Fault::kRace, load.site(), "%s", core->racing_load.message.c_str());
        for (uint32_t bit = 0; bit < kBlockBytes; ++bit) {
            if (racing >> bit & 1) tags[block * kBlockBytes + bit - range.begin] = kRacingLoad;
        }
    }
    blocks[first].load = load;
    blocks[first].loaded = BitsOf(range, first);
}

void OrderStore(const char* name, Range range, uint32_t buffer, Lineage lineage,
                const Touch store) {
    VectorFunction& function = core->function;
    function.stored = {std::min(function.stored.begin, range.begin),
                       std::max(function.stored.end, range.end)};
    BlockHistory* const blocks = core->launch.vector_history.blocks.data();
    const bool whole_blocks = (range.begin | range.end) % kBlockBytes == 0;
    for (uint64_t block = range.begin / kBlockBytes; block * kBlockBytes < range.end; ++block) {
        BlockHistory& past = blocks[block];
        const uint32_t bits = whole_blocks ? ~0u : BitsOf(range, block);
        if (std::max(past.store.number, past.load.number) <= function.start) {
            past.store = store;
            past.read_back = 0;
            past.unsafe_to_load = past.unsafe_to_store = bits;
            continue;
        }
        if (past.store.number <= function.store_load_fence) past.unsafe_to_load = 0;
        if (past.store.number <= function.store_store_fence) past.unsafe_to_store = 0;
        const bool depends = past.load.reg == store.reg || (lineage >> past.load.number % 64 & 1);
        const bool follows_load =
            past.load.number > function.load_store_fence && (past.loaded & bits);
        const bool follows_store = (past.unsafe_to_store & bits) && past.store.reg != store.reg;
        if (follows_load && !depends) {
            Report(Fault::kRace, store.site(), "%s",
                   DescribeHazard(name, true, block, buffer, past.load, false).c_str());
        } else if (follows_store && !(lineage & past.read_back)) {
            Report(Fault::kRace, store.site(), "%s",
                   DescribeHazard(name, true, block, buffer, past.store, true).c_str());
        }
        past.store = store;
        past.read_back = 0;
        past.unsafe_to_load |= bits;
        past.unsafe_to_store |= bits;
    }
}

// The first run of set bits in [from, end), or an empty one at the end.
Range NextRun(const uint64_t* active, uint64_t from, uint64_t end) {
    if (!active) return {from, end};
    const auto find = [&](uint64_t at, uint64_t flip) {
        for (; at < end; at = (at | 63) + 1) {
            const uint64_t word = (active[at / 64] ^ flip) >> at % 64;
            if (word != 0) return std::min<uint64_t>(end, at + __builtin_ctzll(word));
        }
        return end;
    };
    const uint64_t begin = find(from, 0);
    return {begin, find(begin, ~0ULL)};
}

LocalRef Resolve(const char* name, const void* pointer, Site site) {
    if (!InVectorFunction()) {
        Fatal(Fault::kBadArgument, site,
              "%s is called outside a vector function\nstart the function with asc_vf_call", name);
    }
    const LocalRef ref = UbRefOf(pointer);
    if (ref.buffer == 0) {
        Fatal(Fault::kOutOfBounds, site,
              "%s is given a pointer that is in no UB tensor\ntake it from `GetPhyAddr`, and check "
              "the offset added to it",
              name);
    }
    return ref;
}

bool Check(const LocalRef& ref, const char* name, bool writes, Range range, uint32_t align,
           Site site) {
    // Alignments are powers of two, which spares the usual case a division.
    const bool usual = (ref.addr & (align - 1)) == 0 && range.end <= ref.bytes &&
                       core->buffers[ref.buffer].state != Buffer::State::kFree;
    return usual ||
           CheckUbRange(ref, name, "its operand", writes, range.begin, range.size(), align, site);
}

}  // namespace

bool InVectorFunction() { return core->function.scopes > 0; }

VectorScope::VectorScope(Site site, bool is_register) {
    if (core->function.scopes++ > 0) return;
    ApiCall call(site);
    BeginInstruction(Pipe::kV, "a vector function", site);
    VectorHistory& history = core->launch.vector_history;
    history.blocks.resize(kUbBytes / kBlockBytes);
    core->function = {1, history.touches};
    if (IsTimed() && is_register) core->launch.vector_meter.MayBePart();
}

VectorScope::VectorScope(const VectorScope&) { ++core->function.scopes; }

VectorScope::~VectorScope() {
    if (core->function.scopes > 1) {
        --core->function.scopes;
        return;
    }
    ApiCall call(Site::Unknown());
    core->function.scopes = 0;
    if (core->issued.site.line == 0 && !core->issued.ub.empty())
        core->issued.site = core->issued.ub.front().site;
    CheckAccesses();
    EndInstruction();
}

Lineage VfLoad(const char* name, const void* from, uint32_t bytes, uint32_t needed, uint32_t align,
               void* data, Tag* tags, const void* reg, Site site) {
    ApiCall call(site);
    const LocalRef ref = Resolve(name, from, site);
    Check(ref, name, false, {0, needed}, align, site);
    const uint32_t inside = std::min(bytes, ref.bytes);
    if (inside < bytes) {
        std::memset(static_cast<uint8_t*>(data) + inside, 0xFF, bytes - inside);
        std::memset(tags + inside, kPastTheEnd, bytes - inside);
    }
    if (inside == 0) return 0;
    std::memcpy(data, Data(ref), inside);
    std::memcpy(tags, Tags(ref), inside);
    const Range range{ref.addr, ref.addr + inside};
    const uint32_t used = std::max(needed, kBlockBytes - ref.addr % kBlockBytes);
    Declare(name, range, false, ref.buffer, inside - std::min(inside, used), site);
    const uint64_t number = ++core->launch.vector_history.touches;
    OrderLoad(name, range, ref.buffer, tags, {number, reg, site.file, site.line});
    return Lineage{1} << number % 64;
}

void VfStore(const char* name, void* to, uint32_t bytes, const uint64_t* active, uint32_t align,
             const void* data, const Tag* tags, Lineage lineage, const void* reg, Site site) {
    ApiCall call(site);
    const LocalRef ref = Resolve(name, to, site);
    const Touch store{++core->launch.vector_history.touches, reg, site.file, site.line,
                      IsTimed() ? core->launch.vector_meter.latest() : 0};
    Range run = NextRun(active, 0, bytes);
    core->function.has_partial_store |= run.size() < (active ? bytes : kBlockBytes);
    for (; run.size() != 0; run = NextRun(active, run.end, bytes)) {
        if (!Check(ref, name, true, run, align, site)) {
            run.end = std::min<uint64_t>(run.end, ref.bytes);
            if (run.end <= run.begin) return;
        }
        std::memcpy(Data(ref) + run.begin, static_cast<const uint8_t*>(data) + run.begin,
                    run.size());
        std::memcpy(Tags(ref) + run.begin, tags + run.begin, run.size());
        const Range range{ref.addr + run.begin, ref.addr + run.end};
        Declare(name, range, true, ref.buffer, 0, site);
        OrderStore(name, range, ref.buffer, lineage, store);
    }
}

void VfBarrier(timing::Accesses before, timing::Accesses after) {
    VectorFunction& function = core->function;
    const uint64_t touches = core->launch.vector_history.touches;
    using timing::Accesses;
    if (Includes(before, Accesses::kStores) && Includes(after, Accesses::kLoads))
        function.store_load_fence = touches;
    if (Includes(before, Accesses::kLoads) && Includes(after, Accesses::kStores))
        function.load_store_fence = touches;
    if (Includes(before, Accesses::kStores) && Includes(after, Accesses::kStores))
        function.store_store_fence = touches;
}

}  // namespace ascpy::model
