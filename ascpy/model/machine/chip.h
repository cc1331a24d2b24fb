// The chip, as ascpy/dialects/target describes it. Its pipes, memories, kinds of core and limits
// are the macro ASCPY_CHIP, which ascpy/runtime/cpu/chip.py writes in terms of these types.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "api/events.h"
#include "api/position.h"

namespace ascpy::model {

enum class Pipe : uint8_t;
enum class Memory : uint8_t;

struct PipeDescription {
    const char* name;
    pipe_t id;
};

struct MemoryDescription {
    const char* name;
    uint32_t usable_bytes;
    uint32_t bytes;  // with those that the compiler and the library keep
    uint32_t alignment;
    std::initializer_list<AscendC::TPosition> positions;
};

struct EventDescription {
    AscendC::HardEvent id;
    Pipe from;
    Pipe to;
};

struct CoreKind {
    std::initializer_list<Pipe> pipes;
    std::initializer_list<Memory> memories;
    std::initializer_list<EventDescription> events;
    int count;  // on the device that the timing model describes
    int most;   // on any device
};

ASCPY_CHIP

constexpr int Index(Pipe pipe) { return static_cast<int>(pipe); }
constexpr int Index(Memory memory) { return static_cast<int>(memory); }
constexpr const char* Name(Pipe pipe) { return kPipeDescriptions[Index(pipe)].name; }

constexpr const MemoryDescription& Describe(Memory memory) {
    return kMemoryDescriptions[Index(memory)];
}

inline constexpr MemoryDescription kUb = Describe(Memory::kUb);
inline constexpr uint32_t kBlockBytes = kUb.alignment;
inline constexpr uint32_t kBlocksARegister = kVectorBytes / kBlockBytes;
inline constexpr uint32_t kUbBytes = kUb.bytes;
inline constexpr uint32_t kUsableUbBytes = kUb.usable_bytes;

constexpr bool IsAt(Memory memory, AscendC::TPosition position) {
    for (const AscendC::TPosition own : Describe(memory).positions) {
        if (own == position) return true;
    }
    return false;
}
constexpr bool IsInUb(AscendC::TPosition position) { return IsAt(Memory::kUb, position); }

// The local memory at a position. Only meaningful where IsLocal holds.
constexpr Memory MemoryAt(AscendC::TPosition position) {
    int index = kMemories - 1;
    while (index != 0 && !IsAt(static_cast<Memory>(index), position)) --index;
    return static_cast<Memory>(index);
}
constexpr bool IsLocal(AscendC::TPosition position) { return IsAt(MemoryAt(position), position); }

}  // namespace ascpy::model
