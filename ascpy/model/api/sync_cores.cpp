// The hardware's flags between cores, and the barrier that is built on them.
#include "api/sync_cores.h"

#include <memory>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr const char* kSetCore = "CrossCoreSetFlag";
constexpr const char* kWaitCore = "CrossCoreWaitFlag";
constexpr int kSyncAllFlag = 14;
constexpr size_t kLargestCount = 15;
// Mode 4 has flags of its own, and the cube core has them once for each vector core.
constexpr int kPairFlagIds = 11;
constexpr int kPairFlagsApart = 16;
constexpr int kFirstPairCounter = kCrossCoreFlagIds;

enum Mode { kAllOfAKind = 0, kVectorsOfAGroup = 1, kWholeGroup = 2, kPair = 4 };

// One counter of one core.
struct FlagAddress {
    int core;
    int counter;
};

FlagCounter& CounterAt(FlagAddress flag) {
    return core->launch.signals.counters[{flag.core, flag.counter}];
}
int CounterOf(int mode, int id) { return mode == kPair ? kFirstPairCounter + id : id; }
int IdOf(int counter) { return counter - (counter >= kFirstPairCounter ? kFirstPairCounter : 0); }
int FirstOfGroup() { return core->index - core->member; }

// Calls `visit` for each counter that the running core's set raises, once it has all its posts.
template <typename Visit>
void ForEachReceiver(int mode, int id, Visit visit) {
    const Launch& launch = core->launch;
    const int first = mode == kAllOfAKind ? 0 : FirstOfGroup();
    const int end = mode == kAllOfAKind ? launch.size : first + launch.shape.size();
    for (int other = first; other < end; ++other) {
        if ((launch.IsCube(other) == core->is_cube()) != (mode < kWholeGroup)) continue;
        if (mode != kPair) {
            visit(FlagAddress{other, id});
        } else if (!core->is_cube()) {
            visit(FlagAddress{other, CounterOf(kPair, id + core->sub_block * kPairFlagsApart)});
        } else if (other - first - 1 == id / kPairFlagsApart) {
            visit(FlagAddress{other, CounterOf(kPair, id % kPairFlagsApart)});
        }
    }
}

int PostsNeeded(int mode) {
    const int alike = core->is_cube() ? 1 : core->launch.shape.vectors;
    return mode == kPair ? 1 : mode == kAllOfAKind ? alike * core->launch.blocks : alike;
}

// The first of the cores whose posts make one signal with the running core's.
int FirstPoster(int mode) {
    if (mode == kPair) return core->index;
    return (mode == kAllOfAKind ? 0 : FirstOfGroup()) + core->member - core->sub_block;
}

bool IsUsable(const char* name, int mode, pipe_t pipe, int id, Site site) {
    const Launch& launch = core->launch;
    if (launch.shape.cubes == 0) RequireResidentCores(name, site);
    const char* needed = !launch.program.has_flags                    ? "__mix__(1, 0)"
                         : mode == kPair && launch.shape.vectors != 2 ? "__mix__(1, 2)"
                         : mode != kAllOfAKind && !launch.shape.is_mixed()
                             ? "__mix__(1, 2) or __mix__(1, 1)"
                             : nullptr;
    if (needed) {
        Fatal(Fault::kDeadlock, site,
              "%s in mode %d does not work in a kernel of this type\ndeclare the kernel %s", name,
              mode, needed);
    }
    // The other kind of core's pipes do nothing here.
    if (!EventOf(pipe, pipe).on_this_core) return false;
    const int first =
        mode == kPair && core->is_cube() && id >= kPairFlagsApart ? kPairFlagsApart : 0;
    return CheckField(name, "the flag id", id, first,
                      first + (mode == kPair ? kPairFlagIds : kCrossCoreFlagIds) - 1, site);
}

void ReportOverflow(int id, Site site) {
    Report(Fault::kUnbalanced, site,
           "cross-core flag %d is set more than %zu times without a wait, and its counter "
           "overflows\nwait for it with `CrossCoreWaitFlag` sooner, or hold the setter back with a "
           "flag the other way",
           id, kLargestCount);
}

void ReportStillSet(int id, Site site) {
    Report(Fault::kUnbalanced, site,
           "cross-core flag %d is still set when the kernel ends, which can break the next "
           "kernel\nmake every core call `CrossCoreWaitFlag` once for each set",
           id);
}

// Why nothing will raise this counter of the running core.
std::string ExplainWait(int mode, int id) {
    Launch& launch = core->launch;
    const int counter = CounterOf(mode, id);
    const FlagCounter& own = CounterAt({core->index, counter});
    if (own.unanswered != 0 || !launch.shape.is_mixed()) {
        const int64_t round = own.sets[own.latest_mode] - own.unanswered;
        int absent = -1;
        ForEachReceiver(own.latest_mode, id, [&](FlagAddress other) {
            if (absent < 0 && CounterAt(other).sets[own.latest_mode] <= round) absent = other.core;
        });
        return Format(
            "%s waits for all %d cores to set flag %d, but %s never does\n"
            "make every core call `CrossCoreSetFlag` before each wait, also those with no work",
            kWaitCore, PostsNeeded(own.latest_mode), id, launch.NameOf(absent).c_str());
    }
    const int other_mode = mode == kPair ? kWholeGroup : kPair;
    if (id < kCrossCoreFlagIds &&
        !CounterAt({core->index, CounterOf(other_mode, id)}).arrived.empty()) {
        return Format(
            "%s waits for flag %d, which is set in mode %d, whose flags are others\n"
            "give the wait the same mode as the set",
            kWaitCore, id, other_mode);
    }
    if (!core->is_cube()) {
        return Format("%s waits for flag %d, which the cube core never sets\n%s", kWaitCore, id,
                      mode == kPair ? "set it there on every path; the id is 16 higher for the "
                                      "second vector core"
                                    : "set it there on every path, and before the loop if it "
                                      "says that a buffer is free");
    }
    return Format(
        "%s waits for flag %d, which %s\n%s", kWaitCore, id,
        mode == kPair ? "its vector core never sets" : "not every vector core of the group sets",
        "set it there on every path, also on a core that has no rows, and before the "
        "loop if it says that a buffer is free");
}

}  // namespace

void SyncAll(bool vector_cores_only, Site site) {
    ApiCall call(site);
    Launch& launch = core->launch;
    if (!vector_cores_only && !launch.shape.is_mixed()) {
        Fatal(Fault::kDeadlock, site, "%s",
              core->is_cube() ? "SyncAll waits for vector cores, and a cube kernel has none\n"
                                "use `CrossCoreSetFlag` in mode 0"
                              : "SyncAll waits for cube cores, and a vector kernel has none\n"
                                "leave `isAIVOnly` true");
    }
    if (vector_cores_only && core->is_cube()) return;
    RequireResidentCores("SyncAll", site);
    if (const FlagCounter& own = CounterAt({core->index, kSyncAllFlag}); own.unanswered != 0) {
        Report(Fault::kUnbalanced, site,
               "SyncAll uses cross-core flag %d, which is still set from %s\nuse flag ids 0 to 10",
               kSyncAllFlag, Where(own.site).c_str());
    }
    core->ordering.BarrierAll();
    if (vector_cores_only && launch.shape.is_mixed()) {
        SetCrossCoreFlag(kAllOfAKind, PIPE_MTE3, kSyncAllFlag, site);
        return WaitCrossCoreFlag(kAllOfAKind, PIPE_S, kSyncAllFlag, site);
    }
    launch.scheduler.Meet(site);
}

void SetCrossCoreFlag(int mode, pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    if (!IsUsable(kSetCore, mode, pipe, id, site)) return;
    if (mode == kAllOfAKind) RequireResidentCores(kSetCore, site);
    if (mode == kVectorsOfAGroup && core->is_cube()) {
        return Report(Fault::kBadArgument, site,
                      "mode 1 joins a group's vector cores, and this is its cube core\n"
                      "set the flag under `ASCEND_IS_AIV`");
    }
    FlagCounter& own = CounterAt({core->index, CounterOf(mode, id)});
    const bool comes_back = mode < kWholeGroup;
    if (comes_back) {
        if (own.unanswered++ >= kLargestCount) ReportOverflow(id, site);
        own.site = site;
        own.latest_mode = mode;
    }
    auto& rounds = core->launch.signals.rounds;
    const auto round = rounds.try_emplace({FirstPoster(mode), mode, id, own.sets[mode]++}).first;
    if (!round->second)
        round->second = std::make_shared<FlagSignal>(FlagSignal{{}, site, comes_back});
    Post(*round->second, EventOf(pipe, pipe).from, kSetCore, site);
    if (round->second->posts < PostsNeeded(mode)) return;
    ForEachReceiver(mode, id, [&](FlagAddress receiver) {
        auto& arrived = CounterAt(receiver).arrived;
        arrived.push_back(round->second);
        if (!comes_back && arrived.size() > kLargestCount) ReportOverflow(id, site);
    });
    rounds.erase(round);
}

void WaitCrossCoreFlag(int mode, pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    if (!IsUsable(kWaitCore, mode, pipe, id, site)) return;
    FlagCounter& own = CounterAt({core->index, CounterOf(mode, id)});
    core->launch.scheduler.Await(
        {[&] { return !own.arrived.empty(); }, [&] { return ExplainWait(mode, id); }}, site);
    Receive(*own.arrived.front(), EventOf(pipe, pipe).to, kWaitCore, site);
    if (own.arrived.front()->comes_back) --own.unanswered;
    own.arrived.pop_front();
}

void CheckCrossCoreFlagsBalanced(bool group_has_ended) {
    CoreSignals& signals = core->launch.signals;
    auto& counters = signals.counters;
    for (auto own = counters.lower_bound({core->index, 0});
         own != counters.end() && own->first.first == core->index; ++own) {
        if (own->second.unanswered != 0) ReportStillSet(own->first.second, own->second.site);
    }
    if (!group_has_ended || !core->launch.shape.is_mixed()) return;
    const int first = FirstOfGroup(), end = first + core->launch.shape.size();
    for (auto each = counters.lower_bound({first, 0});
         each != counters.end() && each->first.first < end; ++each) {
        for (const auto& signal : each->second.arrived) {
            if (!signal->comes_back) ReportStillSet(IdOf(each->first.second), signal->site);
        }
    }
    for (const auto& [round, signal] : signals.rounds) {
        const auto& [poster, mode, id, count] = round;
        if (mode != kWholeGroup || poster < first || poster >= end) continue;
        Report(Fault::kUnbalanced, signal->site,
               "only one of the group's vector cores sets cross-core flag %d\n"
               "in mode 2, set it on both, also on a core that has no rows",
               id);
    }
}

}  // namespace ascpy::model
