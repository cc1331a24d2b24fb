#include "machine/polling.h"

#include <algorithm>

#include "machine/core.h"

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
    const GmArgument& argument = core->launch.arguments[ref.argument];
    const uint64_t offset = ref.address - argument.window;
    if (offset >= argument.bytes) return;
    const uint8_t value = argument.host[offset];
    watch.hits = is_hit && value == watch.value ? watch.hits + 1 : 0;
    watch.address = ref.address;
    watch.value = value;
    watch.misses = 0;
    // Each core that yields makes the race checks of all later ones slower.
    if (watch.hits < kHitsOfAPoll || core->block_idx >= core->launch.shape.most_blocks() ||
        InVectorFunction())
        return;
    watch.address = 0;
    ApiCall call(site);
    core->gm_history.has_polled = true;
    core->launch.scheduler.Yield(site);
}

void WatchStore(uint64_t address) {
    PollWatch& watch = core->poll;
    if (watch.lowest_store <= address && address <= watch.highest_store) return;
    watch.lowest_store = std::min(watch.lowest_store, address);
    watch.highest_store = std::max(watch.highest_store, address);
    watch.address = 0;
}

}  // namespace ascpy::model
