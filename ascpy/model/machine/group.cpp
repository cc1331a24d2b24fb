#include "machine/group.h"

#include <cstring>

#include "machine/buffers.h"

namespace ascpy::model {
namespace {

// A NaN in every float format, so that garbage stands out under ASCPY_CHECK=warn.
constexpr uint8_t kJunk = 0xFF;
// Lets vector code read whole registers at the end of UB.
constexpr size_t kSlackBytes = 2 * kVectorBytes;

}  // namespace

void LocalMemory::Cover(Range range, Tag tag) {
    const uint64_t end = RoundUpToBlock(range.end) / kBlockBytes;
    for (uint64_t block = range.begin / kBlockBytes; block < end; ++block) {
        const uint64_t first = block;
        for (; block < end && !covered[block]; ++block) covered[block] = true;
        if (block == first) continue;
        std::memset(&data[first * kBlockBytes], kJunk, (block - first) * kBlockBytes);
        std::memset(&tags[first * kBlockBytes], tag, (block - first) * kBlockBytes);
    }
}

CoreGroup::CoreGroup(GroupShape shape) : shape_(shape), memories_(shape.size()) {
    for (int member = 0; member < shape.size(); ++member) {
        for (const Memory memory : shape.KindOf(member).memories) {
            LocalMemory& own = memories_[member][Index(memory)];
            const size_t bytes = Describe(memory).bytes;
            own.data.reset(new uint8_t[bytes + kSlackBytes]);
            own.tags.reset(new Tag[bytes + kSlackBytes]);
            own.covered.resize(bytes / kBlockBytes);
        }
    }
}

void CoreGroup::Reset() {
    running = shape_.size();
    skips_values = false;
    for (MatmulMailbox& mailbox : matmul_mailboxes) mailbox = {};
    for (auto& memories : memories_) {
        for (LocalMemory& memory : memories) {
            if (!memory.data) continue;
            memory.covered.assign(memory.covered.size(), false);
            memory.histories.clear();
            memory.histories.resize(shape_.size());
        }
    }
}

}  // namespace ascpy::model
