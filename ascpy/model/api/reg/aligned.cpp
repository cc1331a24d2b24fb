#include "api/reg/aligned.h"

#include <algorithm>

#include "api/reg/function.h"
#include "api/reg/lanes.h"
#include "api/reg/mask_bits.h"
#include "checks/fault.h"
#include "timing/vector/banks.h"

namespace ascpy::model {
namespace {

constexpr const char* kLoad = "LoadAlign";
constexpr const char* kStore = "StoreAlign";

struct LoadShape {
    enum Kind : uint8_t { kPlain, kBroadcast, kToBlocks, kDoubled, kEvens, kUnpacked, kSplit };
    Kind kind;
    uint16_t unit;
    uint16_t bytes;
};

// Indexed by LoadDist.
constexpr LoadShape kLoadShapes[] = {
    {LoadShape::kPlain, 1, 256},    {LoadShape::kBroadcast, 1, 1},  {LoadShape::kBroadcast, 2, 2},
    {LoadShape::kBroadcast, 4, 4},  {LoadShape::kDoubled, 1, 128},  {LoadShape::kDoubled, 2, 128},
    {LoadShape::kEvens, 1, 512},    {LoadShape::kEvens, 2, 512},    {LoadShape::kUnpacked, 1, 128},
    {LoadShape::kUnpacked, 2, 128}, {LoadShape::kUnpacked, 4, 128}, {LoadShape::kUnpacked, 1, 64},
    {LoadShape::kBroadcast, 1, 32}, {LoadShape::kToBlocks, 2, 16},  {LoadShape::kToBlocks, 4, 32},
    {LoadShape::kSplit, 1, 512},    {LoadShape::kSplit, 2, 512},    {LoadShape::kSplit, 4, 512},
};

// The bytes of a lane, and how many of them are stored. Indexed by StoreDist.
struct StoreShape {
    uint8_t lane;
    uint8_t kept;
};
constexpr StoreShape kStoreShapes[] = {{0, 0}, {1, 1}, {2, 2}, {4, 4}, {1, 1}, {2, 2}, {4, 4},
                                       {2, 1}, {4, 2}, {8, 4}, {4, 1}, {1, 1}, {2, 2}, {4, 4}};

Lanes Distribute(const LoadShape& shape, RegisterPair& loaded, RegisterPair& out) {
    switch (shape.kind) {
        case LoadShape::kPlain:
            return loaded;
        case LoadShape::kBroadcast:
            loaded.Repeat(shape.bytes, kVectorBytes);
            return loaded;
        case LoadShape::kUnpacked:
            return Spread(out, loaded, shape.unit, kVectorBytes / shape.bytes, 0);
        case LoadShape::kDoubled:
            Zip(out, loaded, loaded, shape.unit);
            return out;
        case LoadShape::kToBlocks:
            for (uint32_t at = 0; at < kVectorBytes; at += shape.unit)
                out.Put(at, Lanes(loaded).From(at / kBlockBytes * shape.unit), shape.unit);
            return out;
        default:
            Unzip(out, HalfOf(loaded, 0), HalfOf(loaded, 1), shape.unit);
            return out;
    }
}

// Sets a bit for each byte that is to be stored. A lane whose mask bit holds no value may or may
// not be written, so it is, as undefined.
void MarkStored(const LaneMask& mask, uint32_t size, RegisterPair& lanes, uint64_t* stored) {
    for (uint32_t lane = 0, at = 0; lane < mask.lanes(); ++lane, at += size) {
        if (mask.TagOf(lane) != kDefined) {
            std::fill_n(lanes.tags + at, size, mask.TagOf(lane));
        } else if (!mask.IsOn(lane)) {
            continue;
        }
        stored[at / 64] |= ((1ULL << size) - 1) << at % 64;
    }
}

// A bit for each block of a register that has a marked byte.
uint32_t BlocksOf(const uint64_t* marked) {
    uint32_t blocks = 0;
    for (uint32_t block = 0; block < kBlocksARegister; ++block)
        blocks |= (static_cast<uint32_t>(marked[block / 2] >> block % 2 * kBlockBytes) != 0)
                  << block;
    return blocks;
}

void StoreWhole(void* to, Lanes lanes, uint32_t bytes, const uint64_t* stored, uint32_t align,
                Lineage lineage, const Register* reg, Site site) {
    for (uint32_t at = 0; at < bytes; at += kVectorBytes) {
        VfStore(kStore, PlusBytes(to, at), std::min(bytes, kVectorBytes),
                stored ? stored + at / 64 : nullptr, align, lanes.data + at, lanes.tags + at,
                lineage, IdentityOf(reg), site);
    }
}

}  // namespace

void LoadRegister(LoadDist dist, RegRef dst, Register* second, const void* from, Site site) {
    const LoadShape shape =
        dst.count == 2 ? LoadShape{LoadShape::kPlain, 1, 512} : kLoadShapes[static_cast<int>(dist)];
    IssuePair(shape.bytes > kVectorBytes ? rates::kWideLoad : rates::kLoad, site, dst, second);
    if (dist == LoadDist::DIST_NORM && dst.count == 1) {
        dst.reg->lineage = VfLoad(kLoad, from, kVectorBytes, shape.unit, kBlockBytes, dst.reg->data,
                                  dst.reg->tags, IdentityOf(dst.reg), site);
        return;
    }
    RegisterPair loaded, spread;
    const Lineage lineage =
        VfLoad(kLoad, from, shape.bytes, shape.unit, std::min<uint32_t>(shape.bytes, kBlockBytes),
               loaded.data, loaded.tags, IdentityOf(dst.reg), site);
    const Lanes lanes = Distribute(shape, loaded, spread);
    Assign(dst, lanes, lineage);
    if (second != nullptr) Assign(*second, lanes.From(kVectorBytes), lineage);
}

void StoreRegister(StoreDist dist, void* to, RegRef src, const Register* second,
                   const Register& mask, Site site) {
    Issue(second || src.count == 2 ? rates::kWideStore : rates::kStore, site, nullptr, src, second,
          mask);
    StoreShape shape = kStoreShapes[static_cast<int>(dist)];
    RegisterPair scratch;
    const Lineage lineage = LineageOf(src) | mask.lineage;
    if (second != nullptr) {
        Zip(scratch, *src.reg, *second, shape.lane);
        return StoreWhole(to, scratch, 2 * kVectorBytes, nullptr, kBlockBytes,
                          lineage | second->lineage, src.reg, site);
    }
    if (dist >= StoreDist::DIST_FIRST_ELEMENT_B8 && dist <= StoreDist::DIST_FIRST_ELEMENT_B32) {
        return StoreWhole(to, *src.reg, shape.lane, nullptr, shape.lane, lineage, src.reg, site);
    }
    if (dist == StoreDist::DIST_NORM || src.count == 2 ||
        (src.size() == 8 && shape.lane == shape.kept))
        shape.lane = shape.kept = src.size();
    const Lanes lanes = Narrow(scratch, Read(src, scratch), shape.kept, shape.lane / shape.kept, 0);
    const LaneMask active(mask, src.bytes() / shape.lane);
    const uint32_t bytes = active.lanes() * shape.kept;
    if (active.AllOn())
        return StoreWhole(to, lanes, bytes, nullptr, kBlockBytes, lineage, src.reg, site);
    uint64_t stored[8] = {};
    scratch.Put(0, lanes, bytes);
    MarkStored(active, shape.kept, scratch, stored);
    StoreWhole(to, scratch, bytes, stored, kBlockBytes, lineage, src.reg, site);
}

void LoadBlocks(RegRef dst, const void* from, uint32_t block_stride, const Register& mask,
                Site site) {
    CheckField(kLoad, "dataBlockStride", block_stride, 0, UINT16_MAX, site);
    RegisterPair loaded;
    uint64_t wanted[4] = {};
    MarkStored(LaneMask(mask, dst.lanes()), dst.size(), loaded, wanted);
    if (IsTimed())
        Issue(rates::kStridedLoad.InBeats(
                  timing::StridedBeats(block_stride, false, BlocksOf(wanted))),
              site, dst, mask);
    loaded.Clear(0, kVectorBytes);
    Lineage lineage = mask.lineage;
    for (uint32_t block = 0, at = 0; block < kBlocksARegister; ++block, at += kBlockBytes) {
        if (static_cast<uint32_t>(wanted[at / 64] >> at % 64) == 0) continue;
        lineage |=
            VfLoad(kLoad, PlusBytes(from, int64_t{at} * block_stride), kBlockBytes, dst.size(),
                   kBlockBytes, loaded.data + at, loaded.tags + at, IdentityOf(dst.reg), site);
    }
    Assign(dst, loaded, lineage);
}

void StoreBlocks(void* to, RegRef src, uint32_t block_stride, const Register& mask, Site site) {
    CheckField(kStore, "dataBlockStride", block_stride, 0, UINT16_MAX, site);
    RegisterPair lanes;
    uint64_t stored[4] = {};
    lanes.Put(0, *src.reg, kVectorBytes);
    MarkStored(LaneMask(mask, src.lanes()), src.size(), lanes, stored);
    if (IsTimed())
        Issue(rates::kStridedStore.InBeats(
                  timing::StridedBeats(block_stride, true, BlocksOf(stored))),
              site, nullptr, src, mask);
    for (uint32_t block = 0, at = 0; block < kBlocksARegister; ++block, at += kBlockBytes) {
        const uint64_t in_block[4] = {static_cast<uint32_t>(stored[at / 64] >> at % 64)};
        if (in_block[0] == 0) continue;
        VfStore(kStore, PlusBytes(to, int64_t{at} * block_stride), kBlockBytes, in_block,
                kBlockBytes, lanes.data + at, lanes.tags + at, src.reg->lineage | mask.lineage,
                IdentityOf(src.reg), site);
    }
}

void LoadMask(MaskDist dist, Register& dst, const void* from, Site site) {
    Issue(rates::kLoad, site, dst);
    const uint32_t bytes = dist == MaskDist::DIST_NORM ? 32 : dist == MaskDist::DIST_US ? 16 : 64;
    RegisterPair packed, bits, scratch;
    const Lineage lineage = VfLoad(kLoad, from, bytes, 1, std::min(bytes, kBlockBytes), packed.data,
                                   packed.tags, IdentityOf(&dst), site);
    UnpackBits(bits, packed, 8 * bytes, dist == MaskDist::DIST_US ? 2 : 1);
    if (dist == MaskDist::DIST_DS) Unzip(scratch, HalfOf(bits, 0), HalfOf(bits, 1), 1);
    Assign(dst, dist == MaskDist::DIST_DS ? scratch : bits, lineage);
}

void StoreMask(MaskDist dist, void* to, const Register& src, Site site) {
    Issue(rates::kStore, site, nullptr, src);
    const uint32_t stride = dist == MaskDist::DIST_PACK ? 2 : 1;
    const uint32_t bytes = kBlockBytes / stride;
    RegisterPair packed;
    PackBits(packed, src, stride);
    StoreWhole(to, packed, bytes, nullptr, bytes, src.lineage, &src, site);
}

AscendC::Reg::AddrReg SetAddress(int64_t bytes) {
    AscendC::Reg::AddrReg offset{bytes};
    if (InVectorFunction()) Issue(rates::kAddress, Site::Unknown(), offset.value);
    return offset;
}

int64_t UseAddress(const AscendC::Reg::AddrReg& offset, Site site) {
    if (InVectorFunction()) Issue(rates::kAddress, site, nullptr, offset.value);
    return offset.bytes;
}

void OrderVectorAccesses(AscendC::Reg::MemType before, AscendC::Reg::MemType after, Site site) {
    using AscendC::Reg::MemType;
    using timing::Accesses;
    const auto kind = [](MemType type) {
        return type == MemType::VEC_STORE  ? Accesses::kStores
               : type == MemType::VEC_LOAD ? Accesses::kLoads
                                           : Accesses::kAll;
    };
    const auto is_vector = [](MemType type) {
        return type <= MemType::VEC_LOAD || type == MemType::VEC_ALL;
    };
    if (InVectorFunction()) Issue(timing::Barrier(kind(before), kind(after)), site, nullptr);
    if (is_vector(before) && is_vector(after)) VfBarrier(kind(before), kind(after));
}

}  // namespace ascpy::model
