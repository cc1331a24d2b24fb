// Races on GM: between pipes, between cores, and with the caches that are not coherent.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "api/atomic_mode.h"
#include "checks/ordering.h"
#include "machine/observer.h"
#include "machine/range_map.h"

namespace ascpy::model {

enum class GmUse : uint8_t {
    kLoad,
    kStore,
    kAtomicStore,
    kScalarRead,
    kScalarWrite,
    kUncachedRead,
    kUncachedWrite,
    kScalarAtomic,
    kPoll,  // a load that waits for another core's signal
};
inline constexpr int kGmUses = 9;
// Atomic copies are kept apart by mode as well: three operations on each of six types.
inline constexpr int kGmKinds = kGmUses + 3 * 6;

struct GmHistory {
    RangeMap<Access> accesses[kGmKinds];  // since the last SyncAll
    RangeMap<Access> stored_lines;        // the lines of its scalar stores
    RangeMap<Access> dirty;               // scalar stores that are still in this core's cache
    RangeMap<Access> dirty_lines;
    RangeMap<Access> in_flight;  // those that have left it, and that no DataSyncBarrier has awaited
    // The scalar reads and completed stores that a copy must follow, stamped for this core's flags.
    RangeMap<Access> ahead_of_copies[2];
    Range tensor_read{0, 0};          // the latest by GetValue or operator()
    RangeMap<uint64_t> cached_lines;  // with the generation of writes that each has not seen
    uint64_t nddma_generation = 0;
    bool has_polled = false;  // in a loop of the kernel's own
};

struct UseTraits {
    Pipe pipe;
    bool writes;
    bool atomic;
    // Of an atomic copy alone.
    Type type = Type::kNone;
    AtomicOperation operation = AtomicOperation::kAdd;

    bool SharesMode(const UseTraits& other) const {
        return type == other.type && operation == other.operation;
    }
};
inline constexpr UseTraits kUseTraits[kGmUses] = {
    {Pipe::kMte2, false, false}, {Pipe::kMte3, true, false}, {Pipe::kMte3, true, true},
    {Pipe::kS, false, false},    {Pipe::kS, true, false},    {Pipe::kS, false, false},
    {Pipe::kS, true, false},     {Pipe::kS, true, true},     {Pipe::kMte2, false, true},
};

struct CoreAccess {
    int core;
    const char* name;
    Site site;

    bool operator==(const CoreAccess& other) const {
        return core == other.core && name == other.name && site == other.site;
    }
};

struct GmWrite {
    uint64_t generation;
    int cached_by;  // the core whose cache the write went through, if any
    Site site;

    bool operator==(const GmWrite& other) const {
        return generation == other.generation && cached_by == other.cached_by && site == other.site;
    }
};

struct CachedStores {
    RangeMap<CoreAccess> bytes;
    RangeMap<CoreAccess> lines;
    RangeMap<CoreAccess> in_flight;
};

// What the cores of a launch know of each other's accesses.
struct SharedGmHistory {
    // The uses, then each mode of atomic copy that the launch has met. They index the accesses.
    std::vector<UseTraits> kinds{kUseTraits, kUseTraits + kGmUses};
    // Cores run in turn, so between two SyncAlls these hold only what other cores did.
    RangeMap<CoreAccess> accesses[kGmKinds];
    RangeMap<CoreAccess> stored_lines;
    // Scalar stores that were still cached at the last SyncAll, and will be at the next.
    CachedStores unpublished;
    CachedStores unpublished_next;

    // The cores that exchange signals, by index. Their accesses stay in their own histories.
    std::map<int, GmHistory*> peers;
    std::deque<GmHistory> ended_peers;

    RangeMap<GmWrite> writes;
    uint64_t generation = 0;
    bool written_in_generation = false;
};

// Checks the accesses of one instruction, then remembers them.
void CheckGmAccesses(GmUse use, const char* name, Site site, const std::vector<GmAccess>& accesses);

// The 64-byte lines around an access, counted from the start of its argument.
Range CacheLinesOf(const GmAccess& access);
void InvalidateScalarCache(Range lines);
void CompleteScalarStores();

void InvalidateNdDmaCache();
void CheckNdDmaCache(const GmAccess& access, Site site);

// The running core signals another, or waits for one. Until all cores meet, its accesses then race
// only with those of cores that have not heard of them.
void KeepGmAccessesApart();
// The running core has ended or reached SyncAll: the cores after it must not conflict with it.
void PublishGmAccesses(bool at_sync_all);
// All cores have met, which orders everything but what is still in a cache.
void OrderAllCores();

}  // namespace ascpy::model
