// Results that would depend on where a loop's tiles are cut, or on which cores reach it.
#pragma once

#include <map>
#include <utility>

#include "checks/gm_races.h"

namespace ascpy::model {

// Mirrored by ascpy/passes/tile/loops.py.
enum class LoopSharing { kAllCores, kSomeCores, kWhole };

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
    LoopSharing sharing = LoopSharing::kAllCores;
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

using CoreVisits = std::pair<int, VisitsByLoop>;

struct HandWrittenLoop {
    int id = -1;
    // Of the copy that comes next, if that is to be checked.
    uint32_t element_bits = 0;
    RangeMap<StepTouch> stores;
};

// Bits that describe the copy of a tile. Mirrored by dialects/intrinsics/tiles.py.
enum TileCopyKind { kStepsAreApart = 1, kIndexed = 2, kOfTile = 4 };

// One core's.
struct TileLoops {
    // Of the copy that comes next, until that is checked.
    int next_copy = 0;
    RunningLoop loop;
    uint64_t shared_values = 0;
    VisitsByLoop visits;
    HandWrittenLoop by_hand;
};

// Checks the accesses of one instruction against what the other steps of its loop have touched.
void CheckAgainstOtherSteps(GmUse use, const char* name, Site site,
                            const std::vector<GmAccess>& accesses);

// How to mend a race between cores in the tile loop that is running, or else `otherwise`.
const char* TileRaceFix(const char* otherwise);

// How to mend a race between two copies of one core, or null if they are not of tiles.
const char* TileCopyFix();

// The running core has ended: it must have reached the loops that the others share with it.
void CheckSharedLoopsReached();

}  // namespace ascpy::model
