// Views of local memories.
#pragma once

#include <cstdint>

#include "checks/tags.h"
#include "machine/chip.h"
#include "machine/site.h"

namespace ascpy::model {

// A LocalTensor without its element type.
struct LocalRef {
    uint32_t addr = 0;    // byte offset in its buffer's memory
    uint32_t bytes = 0;   // from addr to the tensor's end
    uint32_t buffer = 0;  // the allocation it views; 0 if it was never given one
    uint32_t lease = 0;   // which AllocTensor of a queue's buffer it came from
};

// The view that starts `offset` bytes into `ref`. Outside it is empty, and faults when used.
LocalRef Advance(const LocalRef& ref, int64_t offset);

}  // namespace ascpy::model
