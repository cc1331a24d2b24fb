// Moving bytes between registers and lanes: what the register instructions are built from.
#pragma once

#include "api/reg/issue.h"
#include "api/reg/registers.h"

namespace ascpy::model {

using RegisterPair = LaneStore<2 * kVectorBytes>;

// One register of defined zeros.
Lanes Zeros();

inline Lanes HalfOf(const RegisterPair& pair, uint32_t which) {
    return Lanes(pair).From(which * kVectorBytes);
}

// Alternates the `unit`-byte elements of two registers. The inputs may lie in `out`.
void Zip(RegisterPair& out, Lanes a, Lanes b, uint32_t unit);

// Puts the even elements of two registers in the first half of `out`, and the odd in the second.
void Unzip(RegisterPair& out, Lanes low, Lanes high, uint32_t unit);

// Keeps part `slot` of every `ratio` (1, 2, or for bytes 4) elements, at the start of the result.
Lanes Narrow(RegisterPair& out, Lanes in, uint32_t unit, uint32_t ratio, uint32_t slot);

// The reverse, with zeros in the other slots.
Lanes Spread(RegisterPair& out, Lanes in, uint32_t unit, uint32_t ratio, uint32_t slot);

// The elements of a RegTensor in order, and back.
Lanes Read(RegRef from, RegisterPair& scratch);
void Assign(RegRef to, Lanes lanes, Lineage lineage);
void Assign(Register& to, Lanes lanes, Lineage lineage);

inline Lineage LineageOf(RegRef ref) { return ref.reg[0].lineage | ref.reg[ref.count - 1].lineage; }

// A mask as some number of lanes see it: each reads bit `offset` of its share.
class LaneMask {
public:
    LaneMask(const Register& mask, uint32_t lanes, uint32_t offset = 0)
        : mask_(mask), lanes_(lanes), stride_(kVectorBytes / lanes), offset_(offset) {}

    uint32_t lanes() const { return lanes_; }
    bool IsOn(uint32_t lane) const { return mask_.data[lane * stride_ + offset_] != 0; }
    Tag TagOf(uint32_t lane) const { return mask_.tags[lane * stride_ + offset_]; }
    bool AllOn() const;

    // Gives inactive lanes of `size` bytes those of `others`, or zeros if that is empty.
    void Apply(RegisterPair& result, uint32_t size, Lanes others = {}) const;

    // Reports a bit that holds no value, for instructions whose addresses depend on every bit.
    bool RequireDefined(Site site) const;

private:
    const Register& mask_;
    uint32_t lanes_;
    uint32_t stride_;
    uint32_t offset_;
};

}  // namespace ascpy::model
