// The chip, as ascpy/dialects/target describes it. Its pipes, memories, kinds of core and limits
// are the macro ASCPY_CHIP, which ascpy/runtime.cpu.chip.py writes in terms of these types.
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

inline constexpr MemoryDescription kUb = kMemoryDescriptions[Index(Memory::kUb)];
inline constexpr uint32_t kBlockBytes = kUb.alignment;
inline constexpr uint32_t kBlocksARegister = kVectorBytes / kBlockBytes;
inline constexpr uint32_t kUbBytes = kUb.bytes;
inline constexpr uint32_t kUsableUbBytes = kUb.usable_bytes;

constexpr bool IsInUb(AscendC::TPosition position) {
    for (const AscendC::TPosition own : kUb.positions) {
        if (own == position) return true;
    }
    return false;
}

}  // namespace ascpy::model
