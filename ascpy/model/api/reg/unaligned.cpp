#include "api/reg/unaligned.h"

#include <algorithm>
#include <utility>

#include "api/reg/lanes.h"
#include "api/reg/mask_bits.h"
#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

constexpr const char* kUnalignedStore = "StoreUnAlign";

uintptr_t BlockOf(const void* address) {
    return reinterpret_cast<uintptr_t>(address) / kBlockBytes;
}
uint32_t OffsetInBlock(const void* address) {
    return reinterpret_cast<uintptr_t>(address) % kBlockBytes;
}

}  // namespace

UnalignedRegister::~UnalignedRegister() {
    for (const bool for_stores : {false, true})
        core->special.unaligned_in_use[for_stores] -= claimed_[for_stores];
    if (held_bytes_ == 0) return;
    Report(
        Fault::kUnbalanced, held_site_,
        "the last %u bytes of this StoreUnAlign never reach UB\ncall `StoreUnAlignPost` after the "
        "last store",
        held_bytes_);
}

void UnalignedRegister::Claim(bool for_stores, Site site) {
    if (std::exchange(claimed_[for_stores], true)) return;
    if (++core->special.unaligned_in_use[for_stores] <= kUnalignedRegisters) return;
    Report(Fault::kBadArgument, site,
           "this vector function uses more than %d UnalignRegFor%s, which the device compiler "
           "refuses\nuse one again once its run of accesses is over, or split the function",
           kUnalignedRegisters, for_stores ? "Store" : "Load");
}

void UnalignedRegister::Prime(const void* address, Site site) {
    Issue(rates::kUnalignedStart, site, {value_, 0});
    block_ = BlockOf(address);
}

void UnalignedRegister::Read(RegRef dst, const void* from, uint64_t advance, Site site) {
    Claim(false, site);
    Issue(dst.count == 2 ? rates::kWideLoad : rates::kLoad, site, dst, value_);
    if (block_ == 0 || (block_ != BlockOf(from) && OffsetInBlock(from) != 0)) {
        Report(Fault::kBadArgument, site,
               "LoadUnAlign starts in a block that its unaligned register does not hold\ncall "
               "LoadUnAlignPre at this address, unless the load continues the one before");
    }
    RegisterPair loaded;
    const Lineage lineage = VfLoad("LoadUnAlign", from, dst.bytes(), dst.size(), 1, loaded.data,
                                   loaded.tags, IdentityOf(dst.reg), site);
    Assign(dst, loaded, lineage);
    block_ = BlockOf(PlusBytes(from, std::min<uint64_t>(advance, dst.bytes())));
}

bool UnalignedRegister::ContinuesAt(const char* name, const void* address, Site site) {
    if (held_bytes_ == 0 || address == held_end_) return true;
    Report(Fault::kBadArgument, site,
           "%s is not at the end of the last unaligned store, whose final %u bytes are still "
           "held\ncall `StoreUnAlignPost` there before moving the pointer",
           name, held_bytes_);
    held_bytes_ = 0;
    return false;
}

void UnalignedRegister::Append(void* to, Lanes lanes, uint32_t bytes, Lineage lineage,
                               const Register* reg, Site site) {
    Claim(true, site);
    Issue(bytes > kVectorBytes ? rates::kWideStore : rates::kStore, site, nullptr, reg);
    ContinuesAt(kUnalignedStore, to, site);
    uint8_t* const end = PlusBytes(static_cast<uint8_t*>(to), bytes);
    const uint32_t held_back = std::min(OffsetInBlock(end), bytes);
    const uint32_t written = bytes - held_back;
    if (written != 0 && held_bytes_ != 0) {
        VfStore(kUnalignedStore, held_end_ - held_bytes_, held_bytes_, nullptr, 1, held_.data,
                held_.tags, held_lineage_, held_from_, held_site_);
        held_bytes_ = 0;
    }
    for (uint32_t at = 0; at < written; at += kVectorBytes) {
        VfStore(kUnalignedStore, PlusBytes(to, at), std::min(written - at, kVectorBytes), nullptr,
                1, lanes.data + at, lanes.tags + at, lineage, IdentityOf(reg), site);
    }
    held_lineage_ = held_bytes_ == 0 ? lineage : held_lineage_ | lineage;
    held_.Put(held_bytes_, lanes.From(written), held_back);
    held_bytes_ += held_back;
    held_end_ = end;
    held_from_ = IdentityOf(reg);
    held_site_ = site;
}

void UnalignedRegister::Write(void* to, RegRef src, uint64_t bytes, Site site) {
    if (!CheckField(kUnalignedStore, "element count", bytes / src.size(), 0, src.lanes(), site))
        return;
    RegisterPair scratch;
    Append(to, model::Read(src, scratch), bytes, LineageOf(src), src.reg, site);
}

void UnalignedRegister::WriteSqueezed(void* base, RegRef src, bool advance, Site site) {
    if (!core->special.has_squeezed) {
        ReportUnset(kUnalignedStore, "the size of the last Squeeze",
                    "call `Squeeze` with GatherMaskMode::STORE_REG first", site);
    }
    Append(PlusBytes(base, AddressRegister(kUnalignedStore, site)), *src.reg,
           core->special.squeezed_bytes, src.reg->lineage, src.reg, site);
    if (advance) core->special.address_register += core->special.squeezed_bytes;
}

void UnalignedRegister::WriteMask(void* to, const Register& mask, uint32_t lane_bytes, Site site) {
    const uint32_t bytes = kBlockBytes / lane_bytes;
    if (OffsetInBlock(to) % bytes != 0) {
        Report(Fault::kMisaligned, site,
               "StoreUnAlign of a mask starts %u bytes into a block\nstart it on a multiple of %u "
               "bytes",
               OffsetInBlock(to), bytes);
    }
    RegisterPair packed;
    PackBits(packed, mask, lane_bytes);
    Append(to, packed, bytes, mask.lineage, &mask, site);
}

void UnalignedRegister::Flush(void* end, Site site) {
    Issue(rates::kUnalignedEnd, site, nullptr);
    if (held_bytes_ == 0 || !ContinuesAt("StoreUnAlignPost", end, site)) return;
    VfStore("StoreUnAlignPost", held_end_ - held_bytes_, held_bytes_, nullptr, 1, held_.data,
            held_.tags, held_lineage_, held_from_, site);
    held_bytes_ = 0;
}

}  // namespace ascpy::model
