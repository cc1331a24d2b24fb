// The allocations that a core makes, which give each tensor its bounds and its name.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "api/position.h"
#include "checks/ordering.h"
#include "machine/local_ref.h"
#include "machine/range_map.h"

namespace ascpy::model {

inline constexpr uint64_t RoundUpToBlock(uint64_t bytes) {
    return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

struct Buffer {
    enum class State : uint8_t { kHeld, kFree, kEnqueued };

    Range range;
    AscendC::TPosition position;
    Site site;  // where it was allocated
    Memory memory = MemoryAt(position);
    State state = State::kHeld;
    Site state_site = Site::Unknown();
    uint32_t queue = 0;  // 0 for a TBuf or a placed tensor
    int mutex = 0;
    uint32_t lease = 0;
    uint32_t window = 0;  // where raw pointers to it point; 0 until one is taken
    // The pool that keeps a record of it, and which one; a placed tensor has none.
    uint32_t pool = 0;
    uint32_t record = 0;
    uint32_t successor = 0;     // the buffer that has that record since a reset
    bool is_temporary = false;  // placed by the library, above the TPipe's buffers
    int32_t user_tag = -1;
};

class Buffers {
public:
    // Ids start at 1. Bytes that no earlier buffer covered start out undefined.
    uint32_t Add(Range range, AscendC::TPosition position, Site site);
    // As Add, but a line that places the same tensor again gets the same buffer.
    uint32_t Place(Range range, AscendC::TPosition position, Site site);

    Buffer& operator[](uint32_t id) { return buffers_[id - 1]; }
    uint32_t size() const { return buffers_.size(); }
    LocalRef View(uint32_t id);
    void Undefine(uint32_t id);
    static Tag TagOf(uint32_t id) {
        return kFirstBufferTag + (id - 1) % (kRacingLoad - kFirstBufferTag);
    }

private:
    std::deque<Buffer> buffers_;
    std::map<std::tuple<Memory, uint64_t, uint64_t, const char*, int>, uint32_t> placed_;
};

// "the 512-byte buffer from kernel.py:7"
std::string DescribeBuffer(uint32_t id);

// Reports, and returns false, unless `ref` views a buffer in `memory` that holds the range and may
// be used.
bool CheckLocalRange(const LocalRef& ref, Memory memory, const char* call, const char* operand,
                     bool writes, uint64_t offset, uint64_t bytes, uint32_t align, Site site);
// The same for the running core's own UB.
bool CheckUbRange(const LocalRef& ref, const char* call, const char* operand, bool writes,
                  uint64_t offset, uint64_t bytes, uint32_t align, Site site);

// UB for a tensor that was never given memory.
Memory MemoryOf(const LocalRef& ref);

// Ends the launch unless it has a memory at this position.
void RequireMemoryAt(AscendC::TPosition position, Site site);
// Ends the launch, for a call that only a vector core has.
[[noreturn]] void RefuseOnCubeCore(const char* call, Site site);

}  // namespace ascpy::model
