#include "checks/tile_loops.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "api/tile_checks.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/gm.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

// Mirrored by ascpy/passes/tile/loops.py.
enum class Sharing { kAllCores, kSomeCores, kWhole };

constexpr int kByRow = 1;
constexpr int kByColumn = 2;
constexpr const char* kShiftFix =
    "write to another array, or to a part of this one that the loop does not otherwise use";

// Which bytes go with which index. Two uses of one layout meet only within a step.
struct TileLayout {
    uint64_t base = 0;
    uint32_t element_bits = 0;
    int extent = 0;

    bool operator==(const TileLayout& other) const {
        return base == other.base && element_bits == other.element_bits && extent == other.extent;
    }
};

struct StepTouch {
    TileLayout layout;
    int64_t step;
    int argument;
    Site site;

    bool operator==(const StepTouch& other) const {
        return layout == other.layout && step == other.step && argument == other.argument &&
               site == other.site;
    }
};

// The first touch of each byte, which is the one that a later step differs from.
class FirstTouches {
public:
    template <typename Predicate>
    RangeMap<StepTouch>::Hit Find(Range range, Predicate matches) const {
        return touches_.Find(range, matches);
    }

    void Add(Range range, const StepTouch& touch) {
        while (range.begin < range.end) {
            const auto known = touches_.Find(range);
            const Range taken = known ? known.range : Range{range.end, range.end};
            if (range.begin < taken.begin) touches_.Assign({range.begin, taken.begin}, touch);
            range.begin = taken.end;
        }
    }

private:
    RangeMap<StepTouch> touches_;
};

// A hand-written copy that keeps pace with the steps is a tile in all but name.
struct Pace {
    int64_t step;
    uint64_t begin;
    bool is_kept = true;
};

struct SiteOrder {
    bool operator()(const Site& a, const Site& b) const {
        return a.line != b.line ? a.line < b.line : std::less<const char*>()(a.file, b.file);
    }
};

struct RunningLoop {
    Sharing sharing = Sharing::kAllCores;
    int64_t length = 1;
    // The step under way covers `size` indices from `start`; between steps, none.
    int64_t start = 0;
    int64_t size = 0;
    // Each by whether it writes: the tiles, and every access as the pipes make it.
    FirstTouches tiles[2];
    FirstTouches accesses[2];
    // Bytes that tiles have read in a second layout.
    FirstTouches shifted_reads;
    std::map<Site, Pace, SiteOrder> paces[2];
};

// The visits of one core to one shared loop, and a hash of what it brought to them.
struct Visits {
    int64_t count = 0;
    uint64_t hash = 0;
};
using VisitsByLoop = std::map<Site, Visits, SiteOrder>;

struct HandWrittenLoop {
    int id = -1;
    // Of the copy that comes next, if that is to be checked.
    uint32_t element_bits = 0;
    RangeMap<StepTouch> stores;
};

struct CoreLoops {
    RunningLoop loop;
    uint64_t shared_values = 0;
    VisitsByLoop visits;
    HandWrittenLoop by_hand;
};

std::map<int, CoreLoops> core_loops;
// Those of the first core to end.
std::optional<std::pair<int, VisitsByLoop>> first_visits;

uint64_t Mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15 + 1;
    return hash ^ hash >> 29;
}

void ReportShift(const char* name, bool writes, const StepTouch& now, bool wrote,
                 const RangeMap<StepTouch>::Hit& past) {
    const GmArgument& argument = gm_arguments[now.argument];
    const uint64_t base = argument.HostAddress(0);
    const std::string through =
        past.value->argument == now.argument
            ? ""
            : Format(" through argument '%s'", gm_arguments[past.value->argument].name.c_str());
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
    const auto is_earlier = [&](const StepTouch& past) { return past.step != now.step; };
    CheckTouches(loop.tiles, name, access.range, access.writes, now, is_earlier);
    if (is_copy && is_first_range && KeepsPace(loop, now.site, access))
        CheckTouches(loop.accesses, name, access.range, access.writes, now, is_earlier);
    loop.accesses[access.writes].Add(access.range, now);
}

// What one name has stored, another may meet only as the same elements.
void CheckByHand(HandWrittenLoop& loop, const char* name, Site site, const GmAccess& access) {
    const TileLayout layout{gm_arguments[access.argument].HostAddress(0), loop.element_bits};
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
    const GmArgument& argument = gm_arguments[ref.argument];
    return argument.HostAddress(ref.address - argument.window);
}

void NoteSharedValue(const void* value, uint32_t bytes, Site site) {
    ApiCall call(site);
    uint64_t& hash = core_loops[core->index].shared_values;
    for (uint32_t i = 0; i < bytes; ++i) hash = Mixed(hash, static_cast<const uint8_t*>(value)[i]);
}

void NoteTileAccess(const GmRef& ref, uint32_t element_bytes, int extent, bool writes, Site site) {
    ApiCall call(site);
    if (ref.argument < 0) return;
    RunningLoop& loop = core_loops[core->index].loop;
    const uint64_t base = ByteAddress(ref);
    const uint64_t row_bytes = (extent & kByColumn ? loop.length : 1) * element_bytes;
    const uint64_t begin = base + (extent & kByRow ? loop.start * row_bytes : 0);
    const uint64_t end = begin + (extent & kByRow ? loop.size : 1) * row_bytes;
    // The copy reports what is outside the argument.
    const GmArgument& argument = gm_arguments[ref.argument];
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
    const auto found = core_loops.find(core->index);
    if (found == core_loops.end()) return;
    RunningLoop& loop = found->second.loop;
    HandWrittenLoop& by_hand = found->second.by_hand;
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

const char* TileRaceFix(const char* otherwise) {
    const auto found = core_loops.find(core->index);
    if (found == core_loops.end() || found->second.loop.size == 0) return otherwise;
    if (found->second.loop.sharing != Sharing::kWhole) {
        return "put `SyncAll` between a loop and other code that uses these bytes; within one "
               "loop, write only the elements that it reads, or others that it does not use";
    }
    return "each core that reaches this loop runs all of it, since it has split=False or depends "
           "on the core's index: give each core its own output; or give every core the same sizes "
           "and addresses, and keep cores away only by testing asc.get_block_idx() in an `if`; "
           "between two loops, put `SyncAll`";
}

void CheckSharedLoopsReached() {
    const auto ended = core_loops.extract(core->index);
    const VisitsByLoop own = ended ? std::move(ended.mapped().visits) : VisitsByLoop{};
    if (!first_visits) {
        first_visits.emplace(core->index, own);
        return;
    }
    CompareVisits(first_visits->first, first_visits->second, core->index, own);
    CompareVisits(core->index, own, first_visits->first, first_visits->second);
}

void ForgetTileLoops() {
    core_loops.clear();
    first_visits.reset();
}

}  // namespace ascpy::model

namespace ascpy_check {

using namespace ascpy::model;

void BeginTiles(int sharing, int64_t count, int64_t length, Site site) {
    ApiCall call(site);
    CoreLoops& own = core_loops[core->index];
    own.loop = {};
    own.loop.sharing = static_cast<Sharing>(sharing);
    own.loop.length = std::max<int64_t>(length, 0);
    const uint64_t values = std::exchange(own.shared_values, 0);
    if (own.loop.sharing != Sharing::kAllCores || count <= 0) return;
    Visits& visits = own.visits[site];
    visits = {visits.count + 1, Mixed(Mixed(Mixed(visits.hash, values), count), length)};
}

TileStep::TileStep(int64_t start, int64_t size, Site site) {
    ApiCall call(site);
    RunningLoop& loop = core_loops[core->index].loop;
    loop.start = start;
    loop.size = size;
}

TileStep::~TileStep() {
    // Entering settles the stores of raw pointers, which belong to this step.
    ApiCall call(Site::Unknown());
    core_loops[core->index].loop.size = 0;
}

void SharedCopy(int loop, int element_bits, Site site) {
    ApiCall call(site);
    HandWrittenLoop& own = core_loops[core->index].by_hand;
    if (own.id != loop) own = {loop, 0, {}};
    own.element_bits = element_bits;
}

}  // namespace ascpy_check
