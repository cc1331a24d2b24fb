#include "api/vector/sort.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/instruction.h"
#include "machine/range_map.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

constexpr uint32_t kPairsARepeat = 32;
constexpr uint32_t kRepeatBytes = kPairsARepeat * kPairBytes;
constexpr uint32_t kIndexBytes = 4;
constexpr uint32_t kIndexOffset = kPairBytes - kIndexBytes;
constexpr int64_t kMaxListLength = 4095;
constexpr const char* kLists[] = {"src1", "src2", "src3", "src4"};

// A pair with its shadow. The two bytes after a half are 0.
struct Pair {
    uint8_t data[kPairBytes] = {};
    Tag tags[kPairBytes] = {};
    float score = 0;

    void Take(uint32_t at, const LocalRef& from, uint64_t offset, uint32_t bytes) {
        std::memcpy(data + at, Data(from) + offset, bytes);
        std::memcpy(tags + at, Tags(from) + offset, bytes);
    }
    void Put(uint32_t at, const LocalRef& to, uint64_t offset, uint32_t bytes) const {
        std::memcpy(Data(to) + offset, data + at, bytes);
        std::memcpy(Tags(to) + offset, tags + at, bytes);
    }
    // Returns the score's tag.
    Tag Decode(uint32_t score_bytes) {
        half narrow;
        std::memcpy(static_cast<void*>(&narrow), data, sizeof narrow);
        std::memcpy(&score, data, sizeof score);
        if (score_bytes == sizeof narrow) score = AsFloat(narrow);
        return WorstTag(tags, score_bytes);
    }
};

// The vendor does not say where a NaN goes; here it is above everything.
bool Precedes(const Pair& a, const Pair& b) {
    return std::isnan(a.score) ? !std::isnan(b.score) : a.score > b.score;
}

// One undefined score leaves the whole order undefined.
void WritePairs(const LocalRef& dst, uint64_t offset, const Pair* first, uint64_t count,
                Tag order) {
    for (uint64_t n = 0; n < count; ++n) first[n].Put(0, dst, offset + n * kPairBytes, kPairBytes);
    if (order != kDefined) std::memset(Tags(dst) + offset, order, count * kPairBytes);
}

Range Span(const LocalRef& ref, uint64_t begin, uint64_t end) {
    return {ref.addr + begin, ref.addr + end};
}

void CheckSpared(const char* name, const char* written, Range writes, const char* other,
                 Range reads, Site site) {
    if (writes.begin == writes.end || reads.begin == reads.end || !writes.Overlaps(reads)) return;
    Report(Fault::kBadArgument, site,
           "%s writes %s over bytes of %s that it still needs\ngive %s a buffer of its own", name,
           written, other, written);
}

// An operand that each repeat advances through by `pitch` bytes.
struct Stream {
    const char* name;
    const LocalRef& ref;
    uint32_t pitch;
};

// A repeat may write over its own input, but not over that of a later one.
void CheckOrder(const char* name, const Stream& out, const Stream& in, uint64_t repeats,
                Site site) {
    for (uint64_t done = 1; done < repeats; ++done) {
        const Range writes = Span(out.ref, (done - 1) * out.pitch, done * out.pitch);
        const Range unread = Span(in.ref, done * in.pitch, repeats * in.pitch);
        CheckSpared(name, out.name, writes, in.name, unread, site);
        if (writes.Overlaps(unread)) return;
    }
}

// After its first sort, the vendor's full sort copies to scratch, then merges and copies in turn.
void ChargeFullSort(uint64_t repeats) {
    uint64_t passes = 0;
    for (uint64_t lists = repeats; lists > 1; lists = (lists + 3) / 4) ++passes;
    Charge(rates::kMergePair, passes * repeats * kPairsARepeat);
    ChargeCopy((passes + 1) * repeats);
}

bool CheckMerge(const LocalRef (&lists)[4], const AscendC::MrgSort4Info& params, Site site) {
    if (params.validBit != 3 && params.validBit != 7 && params.validBit != 15) {
        Report(Fault::kBadArgument, site,
               "MrgSort's validBit is %u\nuse 3, 7 or 15, for the first two, three or four lists",
               params.validBit);
        return false;
    }
    bool can_repeat = params.validBit == 15 && !params.ifExhaustedSuspension;
    for (int list = 0; list < 4; ++list) {
        const uint32_t length = params.elementLengths[list];
        if (!CheckField("MrgSort", "elementLengths", length, 0, kMaxListLength, site)) return false;
        can_repeat &= length == params.elementLengths[0] &&
                      lists[list].addr == lists[0].addr + list * length * kPairBytes;
    }
    if (params.repeatTimes <= 1 || can_repeat) return true;
    Report(Fault::kBadArgument, site,
           "MrgSort repeats only over four whole lists of one length that lie end to end\n"
           "merge once, in a loop");
    return false;
}

// Appends a list to `pairs`, and returns the worst tag of its scores.
Tag ReadList(std::vector<Pair>& pairs, const LocalRef& list, const char* name, uint64_t offset,
             uint32_t length, uint32_t score_bytes, Site site) {
    Tag worst = kDefined;
    for (uint32_t n = 0; n < length; ++n) {
        pairs.emplace_back().Take(0, list, offset + n * kPairBytes, kPairBytes);
        worst = std::max(worst, pairs.back().Decode(score_bytes));
    }
    const auto first = pairs.end() - length;
    const auto unsorted = std::is_sorted_until(first, pairs.end(), Precedes);
    if (worst == kDefined && unsorted != pairs.end()) {
        Report(Fault::kBadArgument, site,
               "MrgSort's %s is not in descending order at pair %td\nsort each list first; its "
               "length counts 8-byte pairs, and its offset elements",
               name, unsorted - first);
    }
    return worst;
}

}  // namespace

void SortPairs(const char* name, const LocalRef& dst, const LocalRef& scores,
               const LocalRef& indices, const LocalRef* scratch, int32_t repeats,
               uint32_t score_bytes, Site site) {
    if (!CheckField(name, "repeatTime", repeats, 0, kMaxRepeats, site) || repeats == 0) return;
    Instruction sort(Pipe::kV, name, site);
    const uint64_t count = repeats * kPairsARepeat, bytes = count * kPairBytes;
    if (!sort.Reads(scores, "the scores", 0, count * score_bytes) ||
        !sort.Reads(indices, "the indices", 0, count * kIndexBytes) ||
        !sort.Writes(dst, "dst", 0, bytes) ||
        (scratch && !sort.Writes(*scratch, "tmp", 0, bytes))) {
        return;
    }
    const Stream out{"dst", dst, kRepeatBytes};
    CheckOrder(name, out, {"the scores", scores, kPairsARepeat * score_bytes}, repeats, site);
    CheckOrder(name, out, {"the indices", indices, kPairsARepeat * kIndexBytes}, repeats, site);
    if (scratch)
        CheckSpared(name, "tmp", Span(*scratch, 0, bytes), "dst", Span(dst, 0, bytes), site);
    auto& pairs = core->Scratch<Pair>();
    const uint64_t group = scratch ? count : kPairsARepeat;
    for (uint64_t start = 0; start < count; start += group) {
        pairs.assign(group, {});
        Tag order = kDefined;
        for (uint64_t n = 0; n < group; ++n) {
            pairs[n].Take(0, scores, (start + n) * score_bytes, score_bytes);
            pairs[n].Take(kIndexOffset, indices, (start + n) * kIndexBytes, kIndexBytes);
            order = std::max(order, pairs[n].Decode(score_bytes));
        }
        std::stable_sort(pairs.begin(), pairs.end(), Precedes);
        WritePairs(dst, start * kPairBytes, pairs.data(), group, order);
    }
    Charge(rates::kSortRepeat, repeats);
    if (!scratch) return;
    std::memset(Tags(*scratch), Buffers::TagOf(scratch->buffer), bytes);
    core->special.merge_stopped = false;
    ChargeFullSort(repeats);
}

void MergePairs(const LocalRef& dst, const LocalRef (&lists)[4],
                const AscendC::MrgSort4Info& params, uint32_t score_bytes, Site site) {
    core->special.merge_stopped = params.ifExhaustedSuspension;
    core->special.merged_tag = kDefined;
    std::fill_n(core->special.merged, 4, 0);
    if (!CheckMerge(lists, params, site) || params.repeatTimes == 0) return;
    Instruction merge(Pipe::kV, "MrgSort", site);
    core->scalar_order.NoteMerge(site);
    const int used = __builtin_popcount(params.validBit);
    const uint16_t* lengths = params.elementLengths;
    const uint64_t total = std::accumulate(lengths, lengths + used, uint64_t{0});
    const uint64_t last = (params.repeatTimes - 1) * total * kPairBytes;
    for (int list = 0; list < used; ++list) {
        const uint64_t bytes = last + lengths[list] * kPairBytes;
        if (!merge.Reads(lists[list], kLists[list], 0, bytes, kPairBytes)) return;
    }
    // A race explains a list that is out of order better than the order does.
    CheckDeclaredAccesses();
    for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        const uint64_t offset = repeat * total * kPairBytes;
        uint64_t heads[4], ends[4];
        Tag order = kDefined;
        auto& pairs = core->Scratch<Pair>();
        for (int list = 0; list < used; ++list) {
            heads[list] = pairs.size();
            order = std::max(order, ReadList(pairs, lists[list], kLists[list], offset,
                                             lengths[list], score_bytes, site));
            ends[list] = pairs.size();
        }
        const auto has_run_out = [&] {
            return !std::equal(heads, heads + used, ends, std::less<>());
        };
        while (pairs.size() < 2 * total && !(params.ifExhaustedSuspension && has_run_out())) {
            int best = -1;
            for (int list = 0; list < used; ++list) {
                if (heads[list] == ends[list]) continue;
                if (best < 0 || Precedes(pairs[heads[list]], pairs[heads[best]])) best = list;
            }
            pairs.push_back(Pair(pairs[heads[best]++]));
            ++core->special.merged[best];
        }
        const uint64_t count = pairs.size() - total;
        if (!merge.Writes(dst, "dst", offset, count * kPairBytes)) return;
        for (int list = 0; list < used; ++list) {
            CheckSpared("MrgSort", "dst", Span(dst, offset, offset + count * kPairBytes),
                        kLists[list], Span(lists[list], 0, last + lengths[list] * kPairBytes),
                        site);
        }
        WritePairs(dst, offset, pairs.data() + total, count, order);
        core->special.merged_tag = order;
        if (core->launch.skipped && params.ifExhaustedSuspension)
            RequireDefined(&order, 1, "to see where a merge stops", site);
        Charge(rates::kMergePair, count);
    }
}

const uint16_t* MergedCounts(Site site) {
    if (!core->special.merge_stopped) {
        Report(Fault::kUninitialized, site,
               "GetMrgSortResult has no counts, as no merge has just stopped at an empty list\n"
               "call it after a `MrgSort` with `ifExhaustedSuspension`");
    }
    core->scalar_order.ReadMergeCounts(site);
    RequireDefined(&core->special.merged_tag, 1, "to count what a merge took", site);
    return core->special.merged;
}

void SplitPairs(const LocalRef& scores, const LocalRef& indices, const LocalRef& sorted,
                int32_t repeats, uint32_t score_bytes, Site site) {
    const char* name = "Extract";
    if (!CheckField(name, "repeatTime", repeats, 0, kMaxRepeats, site) || repeats == 0) return;
    Instruction extract(Pipe::kV, name, site);
    const uint64_t count = repeats * kPairsARepeat;
    if (!extract.Reads(sorted, "sorted", 0, count * kPairBytes) ||
        !extract.Writes(scores, "dstValue", 0, count * score_bytes) ||
        !extract.Writes(indices, "dstIndex", 0, count * kIndexBytes)) {
        return;
    }
    const Stream in{"sorted", sorted, kRepeatBytes};
    CheckOrder(name, {"dstValue", scores, kPairsARepeat * score_bytes}, in, repeats, site);
    CheckOrder(name, {"dstIndex", indices, kPairsARepeat * kIndexBytes}, in, repeats, site);
    CheckSpared(name, "dstIndex", Span(indices, 0, count * kIndexBytes), "dstValue",
                Span(scores, 0, count * score_bytes), site);
    auto& pairs = core->Scratch<Pair>();
    pairs.resize(count);
    for (uint64_t n = 0; n < count; ++n) pairs[n].Take(0, sorted, n * kPairBytes, kPairBytes);
    for (uint64_t n = 0; n < count; ++n) {
        pairs[n].Put(0, scores, n * score_bytes, score_bytes);
        pairs[n].Put(kIndexOffset, indices, n * kIndexBytes, kIndexBytes);
    }
    const uint64_t steps = (repeats + 1) / 2;
    Charge(rates::kWideLoad, steps);
    if (score_bytes == sizeof(half)) Charge(rates::kSqueeze, steps);
    Charge(rates::kStore, steps, 2);
}

}  // namespace ascpy::model
