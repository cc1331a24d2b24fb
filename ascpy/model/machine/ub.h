// The running core's Unified Buffer, and the shadow that says which of its bytes hold a value.
#pragma once

#include <cstdint>

#include "checks/tags.h"
#include "machine/site.h"

namespace ascpy::model {

inline constexpr uint32_t kBlockBytes = 32;
inline constexpr uint32_t kVectorBytes = 256;
inline constexpr uint32_t kUbBytes = 256 * 1024;
inline constexpr uint32_t kUsableUbBytes = 248 * 1024;

// A LocalTensor without its element type.
struct UbRef {
    uint32_t addr = 0;    // byte offset in UB
    uint32_t bytes = 0;   // from addr to the tensor's end
    uint32_t buffer = 0;  // the allocation it views; 0 if it was never given one
    uint32_t lease = 0;   // which AllocTensor of a queue's buffer it came from
};

extern uint8_t* ub_data;
extern Tag* ub_tags;

inline uint8_t* Data(const UbRef& ref) { return ub_data + ref.addr; }
inline Tag* Tags(const UbRef& ref) { return ub_tags + ref.addr; }

// The view that starts `offset` bytes into `ref`. Outside it is empty, and faults when used.
UbRef Advance(const UbRef& ref, int64_t offset);

}  // namespace ascpy::model
