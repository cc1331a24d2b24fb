// The cube core's side of the Matmul API: one tile at a time, on the low-level calls.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "api/atomic_mode.h"
#include "api/cube/fixpipe.h"
#include "api/global_tensor.h"
#include "checks/ordering.h"
#include "machine/local_ref.h"

namespace ascpy::model {

// The buffers of A or of B. A line is a row of A or a column of B.
struct FactorBuffers {
    Type type;
    uint32_t lines;
    uint32_t steps;  // of K in one buffer of L1
    uint32_t in_l1;
    uint32_t in_l0;

    bool operator==(const FactorBuffers& other) const {
        return type == other.type && lines == other.lines && steps == other.steps &&
               in_l1 == other.in_l1 && in_l0 == other.in_l0;
    }
};

struct MatmulBuffers {
    FactorBuffers factors[2];
    uint32_t depth;  // of one step of K
    uint32_t in_l0c;
    Type bias;  // kNone if there is no room for one
    bool has_scales;

    Type sums() const { return factors[0].type == Type::kS8 ? Type::kS32 : Type::kF32; }
    uint64_t StepBytes(int side) const;
    uint64_t SumBytes() const { return uint64_t{4} * factors[0].lines * factors[1].lines; }
    uint64_t BiasBytes() const;
    uint64_t ScaleBytes() const { return has_scales ? 8 * factors[1].lines : 0; }
    uint64_t L1Bytes() const;
    bool operator==(const MatmulBuffers& other) const {
        return factors[0] == other.factors[0] && factors[1] == other.factors[1] &&
               depth == other.depth && in_l0c == other.in_l0c && bias == other.bias &&
               has_scales == other.has_scales;
    }
};

// Some lines of A or B in GM.
struct FactorLines {
    GmRef first;
    uint32_t count;
    uint64_t pitch;
    bool lies_across;  // whether K, and not a line, goes from one row of GM to the next
};

struct TileProduct {
    MatmulBuffers buffers;
    FactorLines factors[2];
    uint32_t depth;
    std::optional<GmRef> bias;
    bool has_new_factors;
    bool adds_to_last;
    std::optional<bool> hf32_ties_to_zero;
};

// Where the latest product goes.
struct TileResult {
    const char* name;
    uint32_t rows;
    uint32_t columns;
    Type type;
    uint32_t pitch;
    std::optional<GmRef> gm;
    LocalRef ub;  // as its vector core sees it
    int vector;
    QuantMode_t mode;
    uint64_t scale;
    std::optional<GmRef> scales;
    std::optional<AtomicOperation> atomic;
};

class MatmulEngine {
public:
    void Multiply(const TileProduct& product, Site site);
    void Store(const TileResult& result, Site site);

private:
    struct Slot {
        LocalRef ref;
        Clock written{};
        Clock read{};
        std::optional<uint64_t> holds;  // the address in GM that it was loaded from
    };
    struct Ring {
        Slot& Next() { return slots[latest = (latest + 1) % slots.size()]; }

        std::vector<Slot> slots;
        size_t latest = 0;
    };

    void Place(const MatmulBuffers& buffers, Site site);
    Slot& InL1(const TileProduct& product, int side, uint32_t first, Site site);
    std::array<Slot*, 2> InL0(const TileProduct& product, uint32_t first, Site site);
    Slot& LoadRow(Ring& ring, const GmRef& row, uint64_t bytes, Site site);
    Slot& LoadBias(const TileProduct& product, Site site);

    std::optional<MatmulBuffers> placed_;
    Ring l1_[2], l0_[2], sums_, bias_, table_, scales_;
    Slot* loaded_[2] = {};  // of l1_, with the current steps of K
};

}  // namespace ascpy::model
