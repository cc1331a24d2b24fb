#include "checks/tile_loops.h"

#include <algorithm>
#include <utility>

#include "api/tile_checks.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr int kByRow = 1;
constexpr int kByColumn = 2;
constexpr const char* kShiftFix =
    "write to another array, or to a part of this one that the loop does not otherwise use";

constexpr const char* kRepeatFix =
    "give each element one index, or leave the repeats out with a mask, as in "
    "`x.at[ids].store(v, mask=keep)`; to add them up, write `x[ids] += v`";

uint64_t Mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15 + 1;
    return hash ^ hash >> 29;
}

void ReportShift(const char* name, bool writes, const StepTouch& now, bool wrote,
                 const RangeMap<StepTouch>::Hit& past) {
    const GmArgument& argument = core->launch.arguments[now.argument];
    const uint64_t base = argument.HostAddress(0);
    const std::string through =
        past.value->argument == now.argument
            ? ""
            : Format(" through argument '%s'",
                     core->launch.arguments[past.value->argument].name.c_str());
    Report(Fault::kRace, now.site,
           "%s %s bytes [%" PRIu64 ", %" PRIu64
           ") of argument '%s', which this loop also %s at another position%s, at %s, so the "
           "result would depend on where tiles are cut\n%s",
           name, writes ? "writes" : "reads", past.range.begin - base, past.range.end - base,
           argument.name.c_str(), wrote ? "writes" : "reads", through.c_str(),
           Where(past.value->site).c_str(), kShiftFix);
}

// `past` holds the reads and the writes; two reads never conflict.
template <typename Predicate>
void CheckTouches(const FirstTouches (&past)[2], const char* name, Range range, bool writes,
                  const StepTouch& now, Predicate conflicts) {
    for (const bool wrote : {true, false}) {
        if (!wrote && !writes) continue;
        if (const auto hit = past[wrote].Find(range, conflicts))
            return ReportShift(name, writes, now, wrote, hit);
    }
}

bool KeepsPace(RunningLoop& loop, Site site, const GmAccess& access) {
    const auto [entry, is_new] =
        loop.paces[access.writes].try_emplace(site, Pace{loop.start, access.range.begin});
    if (is_new) return false;
    Pace& pace = entry->second;
    const int64_t indices = loop.start - pace.step;
    const int64_t bytes = access.range.begin - pace.begin;
    pace = {loop.start, access.range.begin,
            pace.is_kept && indices > 0 && bytes > 0 && bytes % indices == 0};
    return pace.is_kept;
}

// Within one step, accesses keep their order. Across steps they do too, so scratch space and
// counters are sound, but not beside what moves with the steps.
void CheckInStep(RunningLoop& loop, bool is_copy, bool is_first_range, const char* name,
                 const StepTouch& now, const GmAccess& access) {
    const int kind = core->tile_loops.next_copy;
    const auto is_earlier = [&](const StepTouch& past) { return past.step != now.step; };
    CheckTouches(loop.tiles, name, access.range, access.writes, now, is_earlier);
    if (is_copy && access.writes && kind & kIndexed) {
        const auto is_twice = [&](const StepTouch& past) {
            return past.site == now.site && kind & kStepsAreApart && is_earlier(past);
        };
        if (loop.accesses[true].Find(access.range, is_twice))
            return Report(Fault::kRace, now.site, "two indices of this store are equal\n%s",
                          kRepeatFix);
    }
    const bool is_paced = kind & kOfTile ? kind & kStepsAreApart
                                         : is_first_range && KeepsPace(loop, now.site, access);
    if (is_copy && is_paced)
        CheckTouches(loop.accesses, name, access.range, access.writes, now, is_earlier);
    loop.accesses[access.writes].Add(access.range, now);
}

// What one name has stored, another may meet only as the same elements.
void CheckByHand(HandWrittenLoop& loop, const char* name, Site site, const GmAccess& access) {
    const TileLayout layout{core->launch.arguments[access.argument].HostAddress(0),
                            loop.element_bits};
    const StepTouch now{layout, 0, access.argument, site};
    const auto is_shifted = [&](const StepTouch& past) { return !(past.layout == layout); };
    if (const auto hit = loop.stores.Find(access.range, is_shifted))
        ReportShift(name, access.writes, now, true, hit);
    if (access.writes) loop.stores.Assign(access.range, now);
}

void CompareVisits(int index, const VisitsByLoop& own, int other_index, const VisitsByLoop& other) {
    for (const auto& [site, visits] : own) {
        const auto found = other.find(site);
        const Visits others = found == other.end() ? Visits{} : found->second;
        if (visits.count == others.count && visits.hash == others.hash) continue;
        const std::string difference =
            visits.count == others.count
                ? Format("cores %d and %d bring it different sizes, addresses or conditions", index,
                         other_index)
                : Format("core %d reaches it %" PRId64 " times and core %d %" PRId64 " times",
                         index, visits.count, other_index, others.count);
        Report(Fault::kBadArgument, site,
               "this loop is shared among all cores, but %s, so part of its work is never done\n"
               "if each core has its own output, pass split=False to run all of the loop on it; "
               "otherwise give every core the same values, and keep cores away only by testing "
               "asc.get_block_idx() in an `if`",
               difference.c_str());
    }
}

}  // namespace

int64_t ByteAddress(const GmRef& ref) {
    if (ref.argument < 0) return ref.address;
    const GmArgument& argument = core->launch.arguments[ref.argument];
    return argument.HostAddress(ref.address - argument.window);
}

void NoteSharedValue(const void* value, uint32_t bytes, Site site) {
    ApiCall call(site);
    uint64_t& hash = core->tile_loops.shared_values;
    for (uint32_t i = 0; i < bytes; ++i) hash = Mixed(hash, static_cast<const uint8_t*>(value)[i]);
}

void NoteTileAccess(const GmRef& ref, uint32_t element_bytes, int extent, bool writes, Site site) {
    ApiCall call(site);
    if (ref.argument < 0) return;
    RunningLoop& loop = core->tile_loops.loop;
    const uint64_t base = ByteAddress(ref);
    const uint64_t row_bytes = (extent & kByColumn ? loop.length : 1) * element_bytes;
    const uint64_t begin = base + (extent & kByRow ? loop.start * row_bytes : 0);
    const uint64_t end = begin + (extent & kByRow ? loop.size : 1) * row_bytes;
    // The copy reports what is outside the argument.
    const GmArgument& argument = core->launch.arguments[ref.argument];
    const Range range{std::max(begin, argument.HostAddress(0)),
                      std::min(end, argument.HostAddress(argument.bytes))};
    if (range.begin >= range.end) return;

    const StepTouch now{{base, 8 * element_bytes, extent}, loop.start, ref.argument, site};
    const auto is_shifted = [&](const StepTouch& past) { return !(past.layout == now.layout); };
    const auto is_earlier = [&](const StepTouch& past) { return past.step != now.step; };
    CheckTouches(loop.tiles, "this tile", range, writes, now, is_shifted);
    CheckTouches(loop.accesses, "this tile", range, writes, now, is_earlier);
    if (writes) {
        if (const auto hit = loop.shifted_reads.Find(range, is_shifted))
            ReportShift("this tile", true, now, false, hit);
    } else {
        for (Range rest = range; rest.begin < rest.end;) {
            const auto hit = loop.tiles[false].Find(rest, is_shifted);
            if (!hit) break;
            loop.shifted_reads.Add(hit.range, now);
            rest.begin = hit.range.end;
        }
    }
    loop.tiles[writes].Add(range, now);
}

void CheckAgainstOtherSteps(GmUse use, const char* name, Site site,
                            const std::vector<GmAccess>& accesses) {
    RunningLoop& loop = core->tile_loops.loop;
    HandWrittenLoop& by_hand = core->tile_loops.by_hand;
    const bool is_copy = use == GmUse::kLoad || use == GmUse::kStore;
    for (const GmAccess& access : accesses) {
        if (loop.size != 0) {
            const StepTouch now{{}, loop.start, access.argument, site};
            CheckInStep(loop, is_copy, &access == accesses.data(), name, now, access);
        } else if (is_copy && by_hand.element_bits != 0) {
            CheckByHand(by_hand, name, site, access);
        }
    }
    if (is_copy || use == GmUse::kAtomicStore) by_hand.element_bits = 0;
}

const char* TileCopyFix() {
    const int kind = core->tile_loops.next_copy;
    return kind & kIndexed ? kRepeatFix : kind & kOfTile ? kShiftFix : nullptr;
}

const char* TileRaceFix(const char* otherwise) {
    if (core->tile_loops.next_copy & kIndexed) return kRepeatFix;
    if (core->tile_loops.loop.size == 0) return otherwise;
    if (core->tile_loops.loop.sharing != LoopSharing::kWhole) {
        return "put `SyncAll` between a loop and other code that uses these bytes; within one "
               "loop, write only the elements that it reads, or others that it does not use";
    }
    return "each core that reaches this loop runs all of it, since it has split=False or depends "
           "on the core's index: give each core its own output; or give every core the same sizes "
           "and addresses, and keep cores away only by testing asc.get_block_idx() in an `if`; "
           "between two loops, put `SyncAll`";
}

void CheckSharedLoopsReached() {
    const VisitsByLoop& own = core->tile_loops.visits;
    std::optional<CoreVisits>& first_visits = core->launch.first_visits;
    if (!first_visits) {
        first_visits.emplace(core->index, own);
        return;
    }
    CompareVisits(first_visits->first, first_visits->second, core->index, own);
    CompareVisits(core->index, own, first_visits->first, first_visits->second);
}

}  // namespace ascpy::model

namespace ascpy_check {

using namespace ascpy::model;

void BeginTiles(int sharing, int64_t count, int64_t length, Site site) {
    ApiCall call(site);
    TileLoops& own = core->tile_loops;
    own.loop = {};
    own.loop.sharing = static_cast<LoopSharing>(sharing);
    own.loop.length = std::max<int64_t>(length, 0);
    const uint64_t values = std::exchange(own.shared_values, 0);
    if (own.loop.sharing != LoopSharing::kAllCores || count <= 0) return;
    Visits& visits = own.visits[site];
    visits = {visits.count + 1, Mixed(Mixed(Mixed(visits.hash, values), count), length)};
}

TileStep::TileStep(int64_t start, int64_t size, Site site) {
    ApiCall call(site);
    RunningLoop& loop = core->tile_loops.loop;
    loop.start = start;
    loop.size = size;
    if (Observer* observer = core->launch.observer)
        observer->OnTileStep(site, loop.sharing != LoopSharing::kWhole);
}

TileStep::~TileStep() {
    // Entering settles the stores of raw pointers, which belong to this step.
    ApiCall call(Site::Unknown());
    core->tile_loops.loop.size = 0;
}

void TileCopy(int, int, int, int kind, Site site) {
    ApiCall call(site);
    core->tile_loops.next_copy = kind | kOfTile;
}

void SharedCopy(int loop, int element_bits, Site site) {
    ApiCall call(site);
    HandWrittenLoop& own = core->tile_loops.by_hand;
    if (own.id != loop) own = {loop, 0, {}};
    own.element_bits = element_bits;
}

}  // namespace ascpy_check
