// What the vector unit is asked to do, as far as its time depends on it.
#pragma once

#include <cstdint>

namespace ascpy::model::timing {

// Instructions of one kind use the same units, and have the same latency.
enum class Kind : uint8_t {
    kSimple,  // float arithmetic, logic, compares and selects
    kInteger,
    kSlow,  // Div, Exp, Ln and Sqrt
    kCast,
    kShuffle,
    kReduce,
    kMakeMask,
    kAddress,  // sets or uses an address register, which takes no time
    kLoad,
    kWideLoad,  // of two registers' bytes
    kStridedLoad,
    kGather,
    kStore,
    kStridedStore,
    kScatter,
    kSort,
    kBarrier,
};

constexpr bool IsLoad(Kind kind) { return kind >= Kind::kLoad && kind <= Kind::kGather; }
constexpr bool IsStore(Kind kind) { return kind >= Kind::kStore && kind <= Kind::kScatter; }

enum class Accesses : uint8_t { kNone = 0, kLoads = 1, kStores = 2, kAll = 3 };

constexpr bool Includes(Accesses set, Accesses kind) {
    return set == kind || set == Accesses::kAll;
}

// Several instructions that stand for one operation.
struct Routine {
    // A letter for each, in order: Simple, Integer, Cast, X for a shuffle, Reduce, and D or H for a
    // slow one on floats or halves. The capitals are the longest dependent chain.
    const char* steps;
    // The most that it holds at once, beside the caller's mask.
    uint8_t vectors = 0;
    uint8_t masks = 0;
};

struct Work {
    Kind kind = Kind::kSimple;
    uint8_t cycles = 1;  // for which it holds its unit, in each beat
    uint8_t beats = 1;   // into which bank conflicts split an access
    bool is_assumed = false;
    // It takes one register of 64-bit or complex elements apart for its routine, and joins it
    // after.
    bool splits = false;
    bool accumulates = false;  // in a call on tensors, each pass needs the result of the last
    // A barrier puts the earlier accesses of one kind ahead of the later ones of another.
    Accesses before = Accesses::kNone;
    Accesses after = Accesses::kNone;
    // If there is one, it runs instead, and the rest is what one instruction would have cost.
    const Routine* routine = nullptr;

    constexpr Work Times(uint32_t registers) const {
        Work work = *this;
        work.cycles *= registers;
        return work;
    }
    constexpr Work InBeats(uint32_t count) const {
        Work work = *this;
        work.beats = count;
        return work;
    }
    constexpr Work Assumed() const {
        Work work = *this;
        work.is_assumed = true;
        return work;
    }
    constexpr Work Accumulating() const {
        Work work = *this;
        work.accumulates = true;
        return work;
    }
};

constexpr Work Barrier(Accesses before, Accesses after) {
    Work work{Kind::kBarrier};
    work.before = before;
    work.after = after;
    return work;
}

enum class File : uint8_t { kVector, kMask, kAddress };
inline constexpr int kFiles = 3;

// Which result of its vector function a register holds. Copying a register copies this, as the
// compiler renames it.
struct Value {
    uint32_t id = 0;
    File file = File::kVector;
};

}  // namespace ascpy::model::timing
