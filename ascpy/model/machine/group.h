// A group: the cores of one block, and the local memories that they reach.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "api/matmul/service.h"
#include "checks/ordering.h"
#include "checks/tags.h"
#include "machine/chip.h"
#include "machine/range_map.h"

namespace ascpy::model {

// Which cores a block has. Its members are numbered from the cube core, if there is one.
struct GroupShape {
    int cubes;
    int vectors;

    int size() const { return cubes + vectors; }
    bool is_mixed() const { return cubes != 0 && vectors != 0; }
    bool IsCube(int member) const { return member < cubes; }
    const CoreKind& KindOf(int member) const { return IsCube(member) ? kCubeCore : kVectorCore; }
    // How many blocks run at once: on the device that the timing model describes, and on any.
    int modelled_blocks() const { return KindOf(0).count; }
    int most_blocks() const { return KindOf(0).most; }
};

// One core's latest read and write of each byte of a memory.
struct AccessHistory {
    RangeMap<Access> by_pipe[kPipes][2];
    // Kept only in a mixed group, and stamped for the signals between its cores.
    RangeMap<Access> scalars[2];
};

struct LocalMemory {
    // Leaves the blocks of `range` that nothing has covered yet without a value, for this reason.
    void Cover(Range range, Tag tag);

    std::unique_ptr<uint8_t[]> data;
    std::unique_ptr<Tag[]> tags;  // which of its bytes hold a value
    std::vector<bool> covered;
    std::vector<AccessHistory> histories;  // by member
};

// It lasts until its last core ends, and then serves another block.
class CoreGroup {
public:
    explicit CoreGroup(GroupShape shape);
    void Reset();

    // `vector` says whose UB.
    LocalMemory& operator()(Memory memory, int vector = 0) {
        return memories_[memory == Memory::kUb ? shape_.cubes + vector : 0][Index(memory)];
    }

    int running = 0;  // the cores that have yet to end
    // In a launch that is only timed, the cube core's memories hold nothing once this is set.
    bool skips_values = false;
    MatmulMailbox matmul_mailboxes[2];  // by vector core

private:
    GroupShape shape_;
    std::vector<std::array<LocalMemory, kMemories>> memories_;  // by member
};

}  // namespace ascpy::model
