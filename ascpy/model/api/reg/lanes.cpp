#include "api/reg/lanes.h"

#include <algorithm>
#include <cstring>

namespace ascpy::model {
namespace {

using Shuffle = void(uint8_t* out, const uint8_t* a, const uint8_t* b);

template <typename Word>
void ZipWords(uint8_t* out, const uint8_t* a, const uint8_t* b) {
    constexpr uint32_t kWords = kVectorBytes / sizeof(Word);
    Word zipped[2 * kWords];
    for (uint32_t i = 0; i < kWords; ++i) {
        zipped[2 * i] = reinterpret_cast<const Word*>(a)[i];
        zipped[2 * i + 1] = reinterpret_cast<const Word*>(b)[i];
    }
    std::memcpy(out, zipped, sizeof(zipped));
}

template <typename Word>
void UnzipWords(uint8_t* out, const uint8_t* low, const uint8_t* high) {
    constexpr uint32_t kPairs = kVectorBytes / sizeof(Word) / 2;
    Word parts[4][kPairs];
    for (uint32_t which = 0; which < 2; ++which) {
        const Word* in = reinterpret_cast<const Word*>(which == 0 ? low : high);
        for (uint32_t i = 0; i < kPairs; ++i) {
            parts[which][i] = in[2 * i];
            parts[2 + which][i] = in[2 * i + 1];
        }
    }
    std::memcpy(out, parts, sizeof(parts));
}

template <typename Part, typename Whole>
void Resize(bool narrow, uint8_t* out, const uint8_t* in, uint32_t slot) {
    constexpr uint32_t kLanes = kVectorBytes / sizeof(Whole);
    const uint32_t shift = slot * 8 * sizeof(Part);
    if (narrow) {
        Part parts[kLanes];
        for (uint32_t i = 0; i < kLanes; ++i)
            parts[i] = reinterpret_cast<const Whole*>(in)[i] >> shift;
        std::memcpy(out, parts, sizeof(parts));
    } else {
        Whole wholes[kLanes];
        for (uint32_t i = 0; i < kLanes; ++i)
            wholes[i] = Whole{reinterpret_cast<const Part*>(in)[i]} << shift;
        std::memcpy(out, wholes, sizeof(wholes));
    }
}

Lanes ResizeLanes(bool narrow, RegisterPair& out, Lanes in, uint32_t unit, uint32_t ratio,
                  uint32_t slot) {
    if (ratio == 1) return in;
    const auto resize = ratio == 4  ? Resize<uint8_t, uint32_t>
                        : unit == 1 ? Resize<uint8_t, uint16_t>
                        : unit == 2 ? Resize<uint16_t, uint32_t>
                                    : Resize<uint32_t, uint64_t>;
    resize(narrow, out.data, in.data, slot);
    resize(narrow, out.tags, in.tags, slot);
    return out;
}

void Permute(Shuffle* const (&by_width)[4], RegisterPair& out, Lanes a, Lanes b, uint32_t unit) {
    Shuffle* shuffle = by_width[__builtin_ctz(unit)];
    shuffle(out.data, a.data, b.data);
    shuffle(out.tags, a.tags, b.tags);
}

}  // namespace

Register::Register()
    : lineage(0), origin(reinterpret_cast<uintptr_t>(__builtin_return_address(0))) {
    std::memset(data, 0xFF, sizeof(data));
    std::memset(tags, kUndefinedRegister, sizeof(tags));
}

Lanes Zeros() {
    static const LaneStore<kVectorBytes> zeros = {};
    return zeros;
}

void Zip(RegisterPair& out, Lanes a, Lanes b, uint32_t unit) {
    Permute({ZipWords<uint8_t>, ZipWords<uint16_t>, ZipWords<uint32_t>, ZipWords<uint64_t>}, out, a,
            b, unit);
}

void Unzip(RegisterPair& out, Lanes low, Lanes high, uint32_t unit) {
    Permute({UnzipWords<uint8_t>, UnzipWords<uint16_t>, UnzipWords<uint32_t>, UnzipWords<uint64_t>},
            out, low, high, unit);
}

Lanes Narrow(RegisterPair& out, Lanes in, uint32_t unit, uint32_t ratio, uint32_t slot) {
    return ResizeLanes(true, out, in, unit, ratio, slot);
}

Lanes Spread(RegisterPair& out, Lanes in, uint32_t unit, uint32_t ratio, uint32_t slot) {
    return ResizeLanes(false, out, in, unit, ratio, slot);
}

Lanes Read(RegRef from, RegisterPair& scratch) {
    if (from.count == 1) return *from.reg;
    Zip(scratch, from.reg[0], from.reg[1], from.size() / 2);
    return scratch;
}

void Assign(Register& to, Lanes lanes, Lineage lineage) {
    to.Put(0, lanes, kVectorBytes);
    to.lineage = lineage;
}

void Assign(RegRef to, Lanes lanes, Lineage lineage) {
    if (to.count == 1) return Assign(*to.reg, lanes, lineage);
    RegisterPair halves;
    Unzip(halves, lanes, lanes.From(kVectorBytes), to.size() / 2);
    for (uint32_t which = 0; which < 2; ++which)
        Assign(to.reg[which], HalfOf(halves, which), lineage);
}

bool LaneMask::AllOn() const {
    uint64_t on = ~0ULL, unknown = 0, read = 0;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < kVectorBytes / 8; ++i) {
        on &= reinterpret_cast<const uint64_t*>(mask_.data)[i];
        unknown |= reinterpret_cast<const uint64_t*>(mask_.tags)[i];
    }
    for (uint32_t byte = offset_; byte < 8; byte += stride_) read |= 0xFFULL << 8 * byte;
    return ((~on | unknown) & read) == 0;
}

void LaneMask::Apply(RegisterPair& result, uint32_t size, Lanes others) const {
    if (AllOn()) return;
    for (uint32_t lane = 0, at = 0; lane < lanes_; ++lane, at += size) {
        if (TagOf(lane) != kDefined) {
            result.Set(at, LaneBits(result, lane, size), size, TagOf(lane));
        } else if (!IsOn(lane)) {
            for (uint32_t i = at; i < at + size; ++i) {
                result.data[i] = others.data ? others.data[i] : 0;
                result.tags[i] = others.data ? others.tags[i] : kDefined;
            }
        }
    }
}

bool LaneMask::RequireDefined(Site site) const {
    Tag worst = kDefined;
    for (uint32_t lane = 0; lane < lanes_; ++lane) worst = std::max(worst, TagOf(lane));
    return model::RequireDefined(&worst, 1, "as a mask", site);
}

}  // namespace ascpy::model
