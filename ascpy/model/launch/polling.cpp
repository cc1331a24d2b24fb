#include "launch/polling.h"

#include "core/core.h"
#include "core/gm.h"
#include "core/ordering_cores.h"
#include "core/vector_function.h"
#include "launch/scheduler.h"

namespace ascpy::model {
namespace {

// Taking another loop for a poll changes only the order in which the cores run.
constexpr uint32_t kHitsOfAPoll = 4096;
// A loop may poll several flags, such as one for each core.
constexpr uint32_t kLongestRound = 256;

}  // namespace

void WatchForPolling(const GmRef& ref, Site site) {
    PollWatch& watch = core->poll;
    const bool is_hit = ref.address == watch.address;
    if (!is_hit && watch.address != 0 && ++watch.misses <= kLongestRound) return;
    if (ref.argument < 0) return;
    const GmArgument& argument = gm_arguments[ref.argument];
    const uint64_t offset = ref.address - argument.window;
    if (offset >= argument.bytes) return;
    const uint8_t value = argument.host[offset];
    watch = {ref.address, value, is_hit && value == watch.value ? watch.hits + 1 : 0};
    // Only the cores that are on the chip at once yield, which also bounds the threads.
    if (watch.hits < kHitsOfAPoll || core->index >= kPhysicalCores || InVectorFunction()) return;
    watch = {};
    ApiCall call(site);
    core->gm_history.has_polled = true;
    YieldToOtherCores(site);
}

}  // namespace ascpy::model
