#include "checks/gm_races.h"

#include <algorithm>
#include <utility>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr int kSomeCore = -1;
constexpr const char* kCleanAfterStore = "call `DataCacheCleanAndInvalid` on it after the store";
constexpr const char* kAwaitStore =
    "call `DataSyncBarrier` on DDR once the store has left the cache";
constexpr const char* kInsteadOfPolling =
    "the model takes no loop that polls GM for a signal: use `IBSet` and `IBWait`, or `SyncAll`, "
    "or run with ASCPY_CHECK=warn";

// An add and a max, or adds of two types, give a result that depends on their order.
bool ModesClash(const UseTraits& a, const UseTraits& b) {
    return a.type != Type::kNone && b.type != Type::kNone && !a.SharesMode(b);
}

bool Conflict(const UseTraits& a, const UseTraits& b) {
    return (a.writes || b.writes) && (!(a.atomic && b.atomic) || ModesClash(a, b));
}

SharedGmHistory& Shared() { return core->launch.gm_history; }

// A cube core stores through FIX.
UseTraits OnCore(int index, UseTraits use) {
    if (use.pipe == Pipe::kMte3 && core->launch.IsCube(index)) use.pipe = Pipe::kFix;
    return use;
}

// A generation that no write so far belongs to.
uint64_t NextGeneration() {
    Shared().generation += Shared().written_in_generation;
    Shared().written_in_generation = false;
    return Shared().generation;
}

size_t KindOf(GmUse use) {
    const UseTraits mode = {Pipe::kMte3, true, true, core->copy.atomic_type,
                            core->copy.atomic_operation};
    if (use != GmUse::kAtomicStore || mode.type == Type::kNone) return static_cast<size_t>(use);
    for (size_t kind = kGmUses; kind < Shared().kinds.size(); ++kind) {
        if (Shared().kinds[kind].SharesMode(mode)) return kind;
    }
    Shared().kinds.push_back(mode);
    return Shared().kinds.size() - 1;
}

// The device compiler synchronises a tensor's reads with the copy pipes, but not a pointer's.
bool IsOrderedByCompiler(GmUse use, Range range) {
    const Range read = core->gm_history.tensor_read;
    return use == GmUse::kScalarRead && core->scalar_order.is_automatic &&
           read.begin <= range.begin && range.end <= read.end;
}

class Check {
public:
    Check(GmUse use, size_t kind, const char* name, Site site, const GmAccess& access)
        : use_(use),
          traits_(OnCore(core->index, Shared().kinds[kind])),
          name_(name),
          site_(site),
          access_(access) {}

    void Run() const {
        WithinCore() && BetweenCores() && AgainstPeers() && AgainstCachedStores() &&
            AgainstStoresInFlight() && AgainstScalarUnit() && AgainstCachedReads();
    }

private:
    // Each step returns false once it has reported.
    bool Race(Range range, const std::string& rest) const {
        const GmArgument& argument = core->launch.arguments[access_.argument];
        const uint64_t base = argument.HostAddress(0);
        Report(Fault::kRace, site_,
               "%s on the %s pipe %s bytes [%" PRIu64 ", %" PRIu64 ") of argument '%s', but %s",
               name_, Name(traits_.pipe), traits_.writes ? "writes" : "reads", range.begin - base,
               range.end - base, argument.name.c_str(), rest.c_str());
        return false;
    }

    static std::string Who(const CoreAccess& other) {
        const std::string who =
            other.core == kSomeCore ? "another core" : core->launch.NameOf(other.core);
        return Format("%s of %s at %s", other.name, who.c_str(), Where(other.site).c_str());
    }

    const char* Does(const UseTraits& other) const {
        if (!ModesClash(traits_, other)) return other.writes ? "writes" : "reads";
        return other.operation != traits_.operation ? "applies another atomic operation to"
                                                    : "applies another atomic dtype to";
    }

    bool WithinCore() const {
        if (IsOrderedByCompiler(use_, access_.range)) return true;
        for (size_t kind = 0; kind < Shared().kinds.size(); ++kind) {
            const UseTraits& use = Shared().kinds[kind];
            if (use.pipe == Pipe::kS || !Conflict(traits_, use)) continue;
            const UseTraits other = OnCore(core->index, use);
            const auto hit =
                core->gm_history.accesses[kind].Find(access_.range, [&](const Access& past) {
                    return !core->ordering.Precedes(other.pipe, past, traits_.pipe);
                });
            if (!hit) continue;
            return Unordered(hit.range, *hit.value, Does(other), other.pipe);
        }
        return true;
    }

    bool Unordered(Range range, const Access& past, const char* does, Pipe pipe) const {
        if (const char* fix = TileCopyFix(); fix && pipe != Pipe::kS) {
            return Race(range, Format("the tile at %s %s them too, in no certain order\n%s",
                                      Where(past.site).c_str(), does, fix));
        }
        return Race(range,
                    Format("nothing orders it after %s at %s, which %s them on the %s pipe\n%s",
                           past.name, Where(past.site).c_str(), does, Name(pipe),
                           HowToOrder(pipe, traits_.pipe).c_str()));
    }

    bool AgainstScalarUnit() const {
        for (const bool wrote : {true, false}) {
            if (traits_.pipe == Pipe::kS || !(wrote || traits_.writes)) break;
            const auto hit = core->gm_history.ahead_of_copies[wrote].Find(
                access_.range, [&](const Access& past) {
                    return !core->ordering.Precedes(Pipe::kS, past, traits_.pipe);
                });
            if (hit) return Unordered(hit.range, *hit.value, wrote ? "writes" : "reads", Pipe::kS);
        }
        return true;
    }

    bool InFlight(Range range, const CoreAccess& store, const char* when) const {
        return Race(range, Format("%s may not have reached GM\n%s, before %s", Who(store).c_str(),
                                  kAwaitStore, when));
    }

    bool AgainstStoresInFlight() const {
        const bool is_cached = use_ == GmUse::kScalarRead || use_ == GmUse::kScalarWrite;
        if (const auto hit = core->gm_history.in_flight.Find(access_.range); hit && !is_cached) {
            return InFlight(hit.range, {core->index, hit.value->name, hit.value->site},
                            traits_.pipe == Pipe::kS ? "this" : "the flag");
        }
        for (const auto& [index, history] : Shared().peers) {
            if (const auto hit = history->in_flight.Find(access_.range);
                hit && index != core->index)
                return InFlight(hit.range, {index, hit.value->name, hit.value->site}, "the signal");
        }
        const auto hit = Shared().unpublished.in_flight.Find(
            access_.range, [](const CoreAccess& store) { return store.core != core->index; });
        return !hit || InFlight(hit.range, *hit.value, "`SyncAll`");
    }

    bool BetweenCores() const {
        const Range lines = use_ == GmUse::kScalarWrite ? CacheLinesOf(access_) : access_.range;
        for (size_t kind = 0; kind < Shared().kinds.size(); ++kind) {
            const UseTraits& other = Shared().kinds[kind];
            if (!Conflict(traits_, other)) continue;
            if (const auto hit = Shared().accesses[kind].Find(access_.range)) {
                return Race(
                    hit.range,
                    Format("%s %s them too, with no barrier between the cores\n%s",
                           Who(*hit.value).c_str(), Does(other),
                           TileRaceFix("give each core its own range, put `SyncAll` between the "
                                       "two, or make every store atomic, with one operation and "
                                       "dtype")));
            }
            if (use_ != GmUse::kScalarWrite || !other.writes) continue;
            if (const auto hit = Shared().accesses[kind].Find(lines)) return SharesLine(*hit.value);
        }
        if (!traits_.writes) return true;
        const auto hit = Shared().stored_lines.Find(access_.range);
        return !hit || SharesLine(*hit.value);
    }

    bool AgainstPeers() const {
        for (const auto& [index, history] : Shared().peers) {
            if (index != core->index && !AgainstPeer(index, *history)) return false;
        }
        return true;
    }

    bool AgainstPeer(int index, const GmHistory& history) const {
        const auto unheard = [&](const RangeMap<Access>& accesses, Range range, Pipe pipe) {
            return accesses.Find(range, [&](const Access& past) {
                return !core->ordering.HasHeardOf(index, pipe, past, traits_.pipe);
            });
        };
        const auto of_peer = [&](const Access& past) {
            return CoreAccess{index, past.name, past.site};
        };
        const auto& cached = traits_.writes ? history.dirty_lines : history.dirty;
        if (const auto hit = cached.Find(access_.range)) {
            return Race(hit.range, Format("%s is still in that core's cache\n%s, before the signal",
                                          Who(of_peer(*hit.value)).c_str(), kCleanAfterStore));
        }
        for (size_t kind = 0; kind < Shared().kinds.size(); ++kind) {
            if (!Conflict(traits_, Shared().kinds[kind])) continue;
            const UseTraits other = OnCore(index, Shared().kinds[kind]);
            if (const auto hit = unheard(history.accesses[kind], access_.range, other.pipe)) {
                const std::string fix =
                    history.has_polled || core->gm_history.has_polled
                        ? kInsteadOfPolling
                        : Format("signal after the %s pipe's access, and wait before the %s pipe's",
                                 Name(other.pipe), Name(traits_.pipe));
                return Race(
                    hit.range,
                    Format("%s %s them too, and no signal between the cores orders the two\n%s",
                           Who(of_peer(*hit.value)).c_str(), Does(other), fix.c_str()));
            }
            if (use_ != GmUse::kScalarWrite || !other.writes) continue;
            if (const auto hit =
                    unheard(history.accesses[kind], CacheLinesOf(access_), other.pipe)) {
                return SharesLine(of_peer(*hit.value));
            }
        }
        if (!traits_.writes) return true;
        const auto hit = unheard(history.stored_lines, access_.range, Pipe::kS);
        return !hit || SharesLine(of_peer(*hit.value));
    }

    bool SharesLine(const CoreAccess& other) const {
        return Race(
            access_.range,
            Format("%s writes the same 64-byte line, and a scalar store writes back all of it\n"
                   "keep each core's scalars 64 bytes apart, or store them with `DataCopyPad`",
                   Who(other).c_str()));
    }

    bool AgainstCachedStores() const {
        if (use_ != GmUse::kScalarRead && use_ != GmUse::kScalarWrite) {
            if (const auto hit = core->gm_history.dirty.Find(access_.range)) {
                return Race(hit.range,
                            Format("the scalar store at %s is still in the core's cache\n%s",
                                   Where(hit.value->site).c_str(), kCleanAfterStore));
            }
        }
        const auto& stores =
            traits_.writes ? Shared().unpublished.lines : Shared().unpublished.bytes;
        const auto hit = stores.Find(
            access_.range, [](const CoreAccess& store) { return store.core != core->index; });
        return !hit ||
               Race(hit.range, Format("%s is still in that core's cache\n%s, before `SyncAll`",
                                      Who(*hit.value).c_str(), kCleanAfterStore));
    }

    bool AgainstCachedReads() const {
        if (use_ != GmUse::kScalarRead) return true;
        const auto cached = core->gm_history.cached_lines.Find(access_.range);
        if (!cached) return true;
        const auto hit = Shared().writes.Find(cached.range, [&](const GmWrite& write) {
            return write.generation >= *cached.value && write.cached_by != core->index;
        });
        return !hit ||
               Race(hit.range, Format("the core cached their line before the write at %s\n"
                                      "call `DataCacheCleanAndInvalid` on it before reading again",
                                      Where(hit.value->site).c_str()));
    }

    GmUse use_;
    const UseTraits traits_;
    const char* name_;
    Site site_;
    const GmAccess& access_;
};

// Scalar accesses are told apart only by the signals to other cores, so that their ranges merge.
uint64_t StampOf(Pipe pipe) {
    return pipe == Pipe::kS ? core->ordering.ScalarStamp() : core->ordering.Stamp(pipe);
}

void Remember(GmUse use, size_t kind, const char* name, Site site, const GmAccess& access) {
    GmHistory& history = core->gm_history;
    const UseTraits& traits = kUseTraits[static_cast<int>(use)];
    const Access record{StampOf(OnCore(core->index, traits).pipe), name, site};
    history.accesses[kind].Assign(access.range, record);
    if (use == GmUse::kScalarRead || use == GmUse::kScalarWrite) {
        const Range lines = CacheLinesOf(access);
        if (!history.cached_lines.Find(lines)) history.cached_lines.Assign(lines, NextGeneration());
    }
    if (use == GmUse::kScalarWrite) {
        history.dirty.Assign(access.range, record);
        history.dirty_lines.Assign(CacheLinesOf(access), record);
        history.stored_lines.Assign(CacheLinesOf(access), record);
    }
    if (use == GmUse::kUncachedWrite) history.in_flight.Assign(access.range, record);
    // Only an access that is an instruction of its own can be covered by a flag.
    const bool is_plain_read = use == GmUse::kScalarRead && !core->scalar_order.is_automatic &&
                               access.range.begin == history.tensor_read.begin;
    if (is_plain_read || use == GmUse::kUncachedRead || use == GmUse::kScalarAtomic) {
        history.ahead_of_copies[traits.writes].Assign(access.range,
                                                      {core->ordering.Stamp(Pipe::kS), name, site});
    }
    if (traits.writes) {
        const bool cached = use == GmUse::kScalarWrite;
        Shared().writes.Assign(access.range,
                               {Shared().generation, cached ? core->index : kSomeCore, site});
        // A cached store is visible to its own core, and reaches the others only after a SyncAll.
        Shared().written_in_generation |= !cached;
    }
}

// Keeps the history small when a kernel makes very many small copies.
void Compact(size_t kind) {
    const UseTraits traits = OnCore(core->index, Shared().kinds[kind]);
    const Pipe stores = core->is_cube() ? Pipe::kFix : Pipe::kMte3;
    core->gm_history.accesses[kind].Compact([&](Access& later, const Access& earlier) {
        const auto settled = [&](const Access& access) {
            return traits.pipe == Pipe::kS ||
                   core->ordering.Precedes(traits.pipe, access, stores) ||
                   core->ordering.Precedes(traits.pipe, access, Pipe::kMte2);
        };
        if (!(later.site == earlier.site && settled(later) && settled(earlier))) return false;
        later.stamp = std::min(later.stamp, earlier.stamp);
        return true;
    });
}

void ClearAccesses(GmHistory& history) {
    for (RangeMap<Access>& accesses : history.accesses) accesses.Clear();
    history.stored_lines.Clear();
}

void Publish(const RangeMap<Access>& from, RangeMap<CoreAccess>& to) {
    from.ForEach([&](Range range, const Access& access) {
        to.Assign(range, {core->index, access.name, access.site});
    });
}

}  // namespace

Range CacheLinesOf(const GmAccess& access) {
    const GmArgument& argument = core->launch.arguments[access.argument];
    const uint64_t base = argument.HostAddress(0);
    const uint64_t begin = (access.range.begin - base) / kCacheLineBytes * kCacheLineBytes;
    const uint64_t end =
        (access.range.end - base + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
    return {base + begin, base + std::min(end, argument.bytes)};
}

void CheckGmAccesses(GmUse use, const char* name, Site site,
                     const std::vector<GmAccess>& accesses) {
    // A history of every row would take longer than all the rest of a launch without values. But
    // whether a barrier has scalar stores to wait for changes the time.
    if (!core->launch.skipped || use == GmUse::kScalarWrite || use == GmUse::kUncachedWrite) {
        CheckAgainstOtherSteps(use, name, site, accesses);
        const size_t kind = KindOf(use);
        for (const GmAccess& access : accesses) Check(use, kind, name, site, access).Run();
        for (const GmAccess& access : accesses) Remember(use, kind, name, site, access);
        Compact(kind);
    }
    core->tile_loops.next_copy = 0;
    if (accesses.empty()) return;
    const bool writes = kUseTraits[static_cast<int>(use)].writes;
    const bool reads = !writes || use == GmUse::kScalarAtomic;
    const GmAccess& first = accesses.front();
    // A check against one peer takes about as long as moving this many bytes.
    constexpr uint64_t kBytesOfAPeer = 256;
    core->loops.NoteWork(first.range.size() + Shared().peers.size() * kBytesOfAPeer);
    core->loops.Access(first.range.begin);
    if (core->loops.watching() && reads) core->loops.Read(first.argument, site);
    if (!reads) WatchStore(first.range.begin);
    if (!writes) return;
    for (const GmAccess& access : accesses) DropRawPages(access.range);
}

void InvalidateScalarCache(Range lines) {
    GmHistory& history = core->gm_history;
    while (const auto hit = history.dirty.Find(lines)) {
        history.in_flight.Assign(hit.range, *hit.value);
        history.dirty.Erase(hit.range);
    }
    history.dirty_lines.Erase(lines);
    history.cached_lines.Erase(lines);
    Shared().written_in_generation = true;
}

void CompleteScalarStores() {
    GmHistory& history = core->gm_history;
    auto& stores = history.accesses[static_cast<int>(GmUse::kScalarWrite)];
    // A store reaches GM only now, so an earlier flag or signal does not cover it.
    std::exchange(history.in_flight, {}).ForEach([&](Range range, const Access& store) {
        history.ahead_of_copies[true].Assign(
            range, {core->ordering.Stamp(Pipe::kS), store.name, store.site});
        if (Shared().peers.count(core->index))
            stores.Assign(range, {StampOf(Pipe::kS), store.name, store.site});
    });
}

void InvalidateNdDmaCache() { core->gm_history.nddma_generation = NextGeneration(); }

void CheckNdDmaCache(const GmAccess& access, Site site) {
    const auto hit = Shared().writes.Find(access.range, [](const GmWrite& write) {
        return write.generation >= core->gm_history.nddma_generation;
    });
    if (!hit) return;
    Report(Fault::kRace, site,
           "an NDDMA copy reads argument '%s' through its cache, which may not have seen the write "
           "at %s\ncall `NdDmaDci` before the copy",
           core->launch.arguments[access.argument].name.c_str(), Where(hit.value->site).c_str());
}

void KeepGmAccessesApart() { Shared().peers[core->index] = &core->gm_history; }

void PublishGmAccesses(bool at_sync_all) {
    GmHistory& history = core->gm_history;
    if (at_sync_all) {
        Publish(history.dirty, Shared().unpublished_next.bytes);
        Publish(history.dirty_lines, Shared().unpublished_next.lines);
        Publish(history.in_flight, Shared().unpublished_next.in_flight);
    }
    if (const auto peer = Shared().peers.find(core->index); peer != Shared().peers.end()) {
        if (!at_sync_all) peer->second = &Shared().ended_peers.emplace_back(std::move(history));
        return;
    }
    if (core->index + 1 < core->launch.size || !Shared().peers.empty()) {
        Publish(history.stored_lines, Shared().stored_lines);
        for (size_t kind = 0; kind < Shared().kinds.size(); ++kind) {
            Publish(history.accesses[kind], Shared().accesses[kind]);
            Shared().accesses[kind].Compact([](CoreAccess& later, const CoreAccess& earlier) {
                if (!(later.site == earlier.site)) return false;
                if (later.core != earlier.core) later.core = kSomeCore;
                return true;
            });
        }
    }
    ClearAccesses(history);
}

void OrderAllCores() {
    for (RangeMap<CoreAccess>& accesses : Shared().accesses) accesses.Clear();
    Shared().stored_lines.Clear();
    for (const auto& peer : std::exchange(Shared().peers, {})) ClearAccesses(*peer.second);
    Shared().unpublished = std::exchange(Shared().unpublished_next, {});
    Shared().written_in_generation = true;
}

}  // namespace ascpy::model
