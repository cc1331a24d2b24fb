// The hardware's flags between cores, and the barrier that is built on one.
#include "api/sync_cores.h"

#include <algorithm>
#include <map>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr int kSyncAllFlag = 14;
constexpr int kLargestCount = 15;

bool IsUsable(const char* name, pipe_t pipe, int id, Site site) {
    RequireResidentCores(name, site);
    // The cube core's pipes do nothing here.
    return EventOf(pipe, pipe).on_this_core &&
           CheckField(name, "the flag id", id, 0, kCrossCoreFlagIds - 1, site);
}

}  // namespace

void SyncAll(bool vector_cores_only, Site site) {
    ApiCall call(site);
    if (!vector_cores_only) {
        Fatal(Fault::kDeadlock, site,
              "SyncAll waits for cube cores, and a vector kernel has none\nleave `isAIVOnly` true");
    }
    RequireResidentCores("SyncAll", site);
    if (const FlagUse& use = core->launch.signals.flags[kSyncAllFlag][core->index];
        use.sets != use.waits) {
        Report(Fault::kUnbalanced, site,
               "SyncAll uses cross-core flag %d, which is still set from %s\nuse flag ids 0 to 10",
               kSyncAllFlag, Where(use.site).c_str());
    }
    core->ordering.BarrierAll();
    core->launch.scheduler.Meet(site);
}

void SetCrossCoreFlag(pipe_t pipe, int id, Site site) {
    constexpr const char* kName = "CrossCoreSetFlag";
    ApiCall call(site);
    if (!IsUsable(kName, pipe, id, site)) return;
    FlagUse& use = core->launch.signals.flags[id][core->index];
    if (use.sets - use.waits >= kLargestCount) {
        Report(Fault::kUnbalanced, site,
               "cross-core flag %d is set more than %d times without a wait, and its counter "
               "overflows\nwait for it with `CrossCoreWaitFlag` sooner",
               id, kLargestCount);
    }
    use.site = site;
    Post(core->launch.signals.under_way[{id, use.sets++}], EventOf(pipe, pipe).from, kName, site);
}

void WaitCrossCoreFlag(pipe_t pipe, int id, Site site) {
    constexpr const char* kName = "CrossCoreWaitFlag";
    ApiCall call(site);
    if (!IsUsable(kName, pipe, id, site)) return;
    std::map<int, FlagUse>& uses = core->launch.signals.flags[id];
    const int64_t round = uses[core->index].waits;
    const CoreSignal& signal = core->launch.signals.under_way[{id, round}];
    const auto explain = [&] {
        int absent = 0;
        while (uses[absent].sets > round) ++absent;
        return Format(
            "%s waits for all %d cores to set flag %d, but core %d never does\n"
            "make every core call `CrossCoreSetFlag` before each wait, also those with no work",
            kName, core->launch.size, id, absent);
    };
    core->launch.scheduler.Await({[&] { return signal.posts == core->launch.size; }, explain},
                                 site);
    Receive(signal, EventOf(pipe, pipe).to, kName, site);
    ++uses[core->index].waits;
    const auto is_past = [&](const auto& use) { return use.second.waits > round; };
    if (std::all_of(uses.begin(), uses.end(), is_past))
        core->launch.signals.under_way.erase({id, round});
}

void CheckCrossCoreFlagsBalanced() {
    for (const auto& [id, uses] : core->launch.signals.flags) {
        const auto own = uses.find(core->index);
        if (own == uses.end() || own->second.sets == own->second.waits) continue;
        Report(Fault::kUnbalanced, own->second.site,
               "cross-core flag %d is still set when the kernel ends, which can break the next "
               "kernel\nmake every core call `CrossCoreWaitFlag` once for each set",
               id);
    }
}

}  // namespace ascpy::model
