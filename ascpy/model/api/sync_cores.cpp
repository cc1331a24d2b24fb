// The hardware's flags between cores, and the barrier that is built on one.
#include "api/sync_cores.h"

#include <algorithm>
#include <map>

#include "checks/fault.h"
#include "checks/ordering_cores.h"
#include "machine/core.h"
#include "machine/scheduler.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr int kFlagIds = 16;
constexpr int kSyncAllFlag = 14;
constexpr int kLargestCount = 15;

// One core's use of one flag. Its nth wait ends once every core has made its nth set.
struct FlagUse {
    int64_t sets = 0;
    int64_t waits = 0;
    Site site = Site::Unknown();  // of the latest set
};

std::map<int, std::map<int, FlagUse>> flags;  // by id, then by core

bool IsUsable(const char* name, pipe_t pipe, int id, Site site) {
    RequireResidentCores(name, site);
    // The cube core's pipes do nothing here.
    return EventOf(pipe, pipe).on_vector_core &&
           CheckField(name, "the flag id", id, 0, kFlagIds - 1, site);
}

}  // namespace

void SyncAll(bool vector_cores_only, Site site) {
    ApiCall call(site);
    if (!vector_cores_only) {
        Fatal(Fault::kDeadlock, site,
              "SyncAll waits for cube cores, and a vector kernel has none\nleave `isAIVOnly` true");
    }
    RequireResidentCores("SyncAll", site);
    if (const FlagUse& use = flags[kSyncAllFlag][core->index]; use.sets != use.waits) {
        Report(Fault::kUnbalanced, site,
               "SyncAll uses cross-core flag %d, which is still set from %s\nuse flag ids 0 to 10",
               kSyncAllFlag, Where(use.site).c_str());
    }
    core->ordering.BarrierAll();
    MeetOtherCores(site);
}

void SetCrossCoreFlag(pipe_t pipe, int id, Site site) {
    constexpr const char* kName = "CrossCoreSetFlag";
    ApiCall call(site);
    if (!IsUsable(kName, pipe, id, site)) return;
    FlagUse& use = flags[id][core->index];
    if (use.sets - use.waits >= kLargestCount) {
        Report(Fault::kUnbalanced, site,
               "cross-core flag %d is set more than %d times without a wait, and its counter "
               "overflows\nwait for it with `CrossCoreWaitFlag` sooner",
               id, kLargestCount);
    }
    use.site = site;
    Post(core_signals[{id, use.sets++}], EventOf(pipe, pipe).from, kName, site);
}

void WaitCrossCoreFlag(pipe_t pipe, int id, Site site) {
    constexpr const char* kName = "CrossCoreWaitFlag";
    ApiCall call(site);
    if (!IsUsable(kName, pipe, id, site)) return;
    std::map<int, FlagUse>& uses = flags[id];
    const int64_t round = uses[core->index].waits;
    const CoreSignal& signal = core_signals[{id, round}];
    const auto explain = [&] {
        int absent = 0;
        while (uses[absent].sets > round) ++absent;
        return Format(
            "%s waits for all %d cores to set flag %d, but core %d never does\n"
            "make every core call `CrossCoreSetFlag` before each wait, also those with no work",
            kName, core_count, id, absent);
    };
    AwaitOtherCores({[&] { return signal.posts == core_count; }, explain}, site);
    Receive(signal, EventOf(pipe, pipe).to, kName, site);
    ++uses[core->index].waits;
    const auto is_past = [&](const auto& use) { return use.second.waits > round; };
    if (std::all_of(uses.begin(), uses.end(), is_past)) core_signals.erase({id, round});
}

void CheckCrossCoreFlagsBalanced() {
    for (const auto& [id, uses] : flags) {
        const auto own = uses.find(core->index);
        if (own == uses.end() || own->second.sets == own->second.waits) continue;
        Report(Fault::kUnbalanced, own->second.site,
               "cross-core flag %d is still set when the kernel ends, which can break the next "
               "kernel\nmake every core call `CrossCoreWaitFlag` once for each set",
               id);
    }
}

void ForgetCoreSignals() {
    flags.clear();
    ClearCoreSignals();
}

}  // namespace ascpy::model
