// The running core's Unified Buffer, and the shadow that says which of its bytes hold a value.
#pragma once

#include <cstdint>

#include "core/site.h"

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

// One per data byte. 0 means that the byte holds a value. Any other tag means that it does not,
// and says why; a result computed from several bytes takes the largest of their tags.
using Tag = uint8_t;
inline constexpr Tag kDefined = 0;
inline constexpr Tag kUndefinedRegister = 1;  // a register or lane that nothing wrote

extern uint8_t* ub_data;
extern Tag* ub_tags;

inline uint8_t* Data(const UbRef& ref) { return ub_data + ref.addr; }
inline Tag* Tags(const UbRef& ref) { return ub_tags + ref.addr; }

// The largest of `count` tags; quick where all are kDefined.
Tag WorstTag(const Tag* tags, uint64_t count);

// Reports `uninitialized`, and returns false, unless all the tags are kDefined. `use` completes
// "... is used", as in "as a gather index".
bool RequireDefined(const Tag* tags, uint64_t count, const char* use, Site site);

// The view that starts `offset` bytes into `ref`. Outside it is empty, and faults when used.
UbRef Advance(const UbRef& ref, int64_t offset);

}  // namespace ascpy::model
