#include "api/copy.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "api/copy_rows.h"
#include "api/cube/copies.h"
#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/instruction.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

using AscendC::DataCopyExtParams;
using AscendC::DataCopyPadParams;
using AscendC::DataCopyParams;
using AscendC::LoopModeParams;
using AscendC::PaddingMode;

constexpr int64_t kMaxRows = 4095;
constexpr int64_t kMaxUbGap = 65535;
constexpr int64_t kMax21Bits = (1 << 21) - 1;
constexpr int64_t kMax40Bits = (1LL << 40) - 1;

// Calls visit(gm offset, ub offset, row) for each row of each loop, until it returns false.
template <typename Visitor>
void ForEachRow(const CopyRows& rows, bool loads, Visitor visit) {
    const LoopModeParams& loops = loads ? core->copy.load_loops : core->copy.store_loops;
    core->issued.copy.bursts = rows.count * loops.loop1Size * loops.loop2Size;
    core->issued.copy.burst_bytes = rows.bytes;
    for (uint64_t outer = 0; outer < loops.loop2Size; ++outer) {
        for (uint64_t inner = 0; inner < loops.loop1Size; ++inner) {
            AbandonIfInterrupted();
            const uint64_t src = outer * loops.loop2SrcStride + inner * loops.loop1SrcStride;
            const uint64_t dst = outer * loops.loop2DstStride + inner * loops.loop1DstStride;
            for (uint64_t row = 0; row < rows.count; ++row) {
                const int64_t gm = (loads ? src : dst) + row * rows.gm_pitch;
                if (!visit(gm, (loads ? dst : src) + row * rows.local_pitch, row)) return;
            }
        }
    }
}

void Pad(const LocalRef& dst, Range range, const RowPadding& fill) {
    // The pad register is 32 bits wide, so 64-bit elements get its value twice.
    const uint32_t period = std::min(fill.element_bytes, 4u);
    for (uint64_t at = range.begin; at < range.end; ++at) {
        Data(dst)[at] = fill.value.value_or(~0ULL) >> (at - range.begin) % period * 8;
        Tags(dst)[at] = fill.value ? kDefined : kUndefinedPadding;
    }
}

void Load(LocalRef dst, const GmRef& src, const CopyRows& rows, const RowPadding& fill, Site site) {
    if (rows.count == 0 || rows.bytes == 0) return;
    if (MemoryOf(dst) != Memory::kUb) return LoadRowsIntoL1(dst, src, rows, fill, site);
    if (!RunsOn(kVectorCore, rows.name, site)) return;
    WatchForPolling(src, site);
    Instruction copy(Pipe::kMte2, rows.name, site);
    core->issued.copy.bypasses_l2 = src.bypasses_l2;
    // Padding may run to the end of the tensor's last block, which no aligned tensor can share.
    const LocalRef exact = dst;
    if (dst.addr % kBlockBytes == 0) dst.bytes = RoundUpToBlock(dst.bytes);
    ForEachRow(rows, true, [&](int64_t gm, uint64_t ub, uint64_t row) {
        const Range data{ub + fill.left, ub + fill.left + rows.bytes};
        const bool padded = fill.every_row || row + 1 == rows.count;
        const uint64_t end = padded ? RoundUpToBlock(data.end + fill.right) : data.end;
        if (!copy.Writes(data.end <= exact.bytes ? dst : exact, "dst", ub, end - ub)) return false;
        const GmSpan span = DeclareGm(src, false, gm, rows.bytes);
        if (span.bytes != rows.bytes) std::memset(Tags(dst) + data.begin, kPastTheEnd, rows.bytes);
        const uint64_t first = data.begin + span.skipped;
        if (SkipsLoad(src.argument, span.host, span.bytes)) {
            timing::SkipUb({dst.addr + first, dst.addr + first + span.bytes});
        } else {
            std::copy_n(span.host, span.bytes, Data(dst) + first);
            std::memset(Tags(dst) + first, kDefined, span.bytes);
        }
        Pad(dst, {ub, data.begin}, fill);
        Pad(dst, {data.end, end}, fill);
        return true;
    });
    CheckGmAccesses(GmUse::kLoad, rows.name, site, core->issued.gm);
}

void Store(const GmRef& dst, const LocalRef& src, const CopyRows& rows, Site site) {
    if (rows.count == 0 || rows.bytes == 0) return;
    if (MemoryOf(src) != Memory::kUb) return RefusePath(rows.name, MemoryOf(src), "GM", site);
    if (!RunsOn(kVectorCore, rows.name, site)) return;
    Instruction copy(Pipe::kMte3, rows.name, site);
    const bool atomic = core->copy.atomic_type != Type::kNone;
    core->issued.copy.bypasses_l2 = dst.bypasses_l2;
    core->issued.copy.is_atomic = atomic;
    const bool checks_values = !core->launch.skipped;
    const Tag* undefined = nullptr;
    // A race explains garbage better than the garbage does, so nothing moves until it is checked.
    ForEachRow(rows, false, [&](int64_t, uint64_t ub, uint64_t) {
        if (!copy.Reads(src, "src", ub, rows.bytes)) return false;
        if (checks_values && !undefined && WorstTag(Tags(src) + ub, rows.bytes) != kDefined)
            undefined = Tags(src) + ub;
        return true;
    });
    CheckDeclaredAccesses();
    auto& moves = core->Scratch<std::pair<GmSpan, uint64_t>>();
    ForEachRow(rows, false, [&](int64_t gm, uint64_t ub, uint64_t) {
        if (ub + rows.bytes > src.bytes) return false;
        moves.emplace_back(DeclareGm(dst, true, gm, rows.bytes), ub);
        return true;
    });
    CheckGmAccesses(atomic ? GmUse::kAtomicStore : GmUse::kStore, rows.name, site, core->issued.gm);
    if (undefined && dst.argument >= 0) {
        const std::string use = Format("in a store to argument '%s'",
                                       core->launch.arguments[dst.argument].name.c_str());
        RequireDefined(undefined, rows.bytes, use.c_str(), site);
    }
    for (const auto& [span, ub] : moves) {
        const uint64_t first = ub + span.skipped;
        if (span.bytes != 0 && !SkipsStore(dst.argument, span.host, span.bytes, Tags(src) + first))
            StoreAtomically(span.host, Data(src) + first, span.bytes);
    }
}

bool CheckFields(const DataCopyExtParams& params, bool loads, uint32_t element_bytes, Site site) {
    const char* name = "DataCopyPad";
    if (params.blockLen % element_bytes != 0) {
        Report(Fault::kBadArgument, site,
               "DataCopyPad's blockLen of %u bytes is not a whole number of %u-byte elements\n"
               "blockLen is in bytes: multiply the count by the element's size",
               params.blockLen, element_bytes);
    }
    const int64_t lowest_src_gap = loads ? -int64_t{params.blockLen} : 0;
    return CheckField(name, "blockCount", params.blockCount, 0, kMaxRows, site) &&
           CheckField(name, "blockLen", params.blockLen, 0, kMax21Bits, site) &&
           CheckField(name, "srcStride", params.srcStride, lowest_src_gap,
                      loads ? kMax40Bits : kMaxUbGap, site) &&
           CheckField(name, "dstStride", params.dstStride, 0, loads ? kMaxUbGap : kMax40Bits, site);
}

// With neither isPad nor padding at a side, the vendor's manual has dummy data in one place and
// the value of SetPadValue in another, so no kernel can count on either.
std::optional<uint64_t> TakePadValue(const DataCopyPadParams& padding) {
    CopyState& state = core->copy;
    if (padding.isPad) {
        // It passes through the register that SetPadValue sets.
        state.has_pad_value &= state.pad_value == padding.paddingValue;
        return padding.paddingValue;
    }
    if (!state.has_pad_value || padding.leftPadding + padding.rightPadding == 0) return {};
    return state.pad_value;
}

CopyRows BlockRows(const DataCopyParams& params, uint64_t gm_gap, uint64_t ub_gap, Site site) {
    const bool fits = CheckField("DataCopy", "blockCount", params.blockCount, 0, kMaxRows, site);
    const uint64_t bytes = params.blockLen * kBlockBytes;
    return {"DataCopy", fits ? params.blockCount : 0u, bytes,
            static_cast<int64_t>(bytes + gm_gap * kBlockBytes), bytes + ub_gap * kBlockBytes};
}

}  // namespace

DataCopyParams BlocksOf(const LocalRef& local, uint64_t bytes, Site site) {
    const Memory memory = MemoryOf(local);
    const uint32_t block = memory == Memory::kFixbuf ? kFixBufferBlockBytes : kBlockBytes;
    if (bytes > Describe(memory).bytes) {
        Report(Fault::kOutOfBounds, site,
               "DataCopy of %" PRIu64
               " bytes is larger than %s\ncheck the count; a negative one wraps",
               bytes, Describe(memory).name);
        return {};
    }
    if (bytes % block != 0) {
        Report(Fault::kMisaligned, site,
               "DataCopy of %" PRIu64
               " bytes is not a whole number of %u-byte blocks, and the device "
               "silently drops the last %" PRIu64
               "\nuse `DataCopyPad`, which copies any number of bytes",
               bytes, block, bytes % block);
    }
    return {1, static_cast<uint16_t>(bytes / block), 0, 0};
}

void CopyBlocks(const LocalRef& dst, const GmRef& src, const DataCopyParams& params,
                uint32_t element_bytes, Site site) {
    CheckGmAlignment(src, element_bytes, site);
    Load(dst, src, BlockRows(params, params.srcStride, params.dstStride, site), {}, site);
}

void CopyBlocks(const GmRef& dst, const LocalRef& src, const DataCopyParams& params,
                uint32_t element_bytes, Site site) {
    CheckGmAlignment(dst, element_bytes, site);
    Store(dst, src, BlockRows(params, params.dstStride, params.srcStride, site), site);
}

void CopyBlocks(const LocalRef& dst, Type to, const LocalRef& src, Type from,
                const DataCopyParams& params, Site site) {
    if (MemoryOf(dst) != Memory::kUb || MemoryOf(src) != Memory::kUb || to != from)
        return CopyCubeBlocks(dst, to, src, from, params, 0, site);
    if (!RunsOn(kVectorCore, "DataCopy", site)) return;
    const CopyRows rows = BlockRows(params, params.srcStride, params.dstStride, site);
    if (rows.count == 0 || rows.bytes == 0) return;
    Instruction copy(Pipe::kV, rows.name, site);
    for (uint64_t row = 0; row < rows.count; ++row) {
        const uint64_t from = row * rows.gm_pitch, to = row * rows.local_pitch;
        if (!copy.Reads(src, "src", from, rows.bytes) || !copy.Writes(dst, "dst", to, rows.bytes))
            return;
        const Range read{src.addr + from, src.addr + from + rows.bytes};
        const Range written{dst.addr + to, dst.addr + to + rows.bytes};
        if (read.begin < written.begin && read.Overlaps(written)) {
            Report(
                Fault::kBadArgument, site,
                "DataCopy overwrites bytes of src that it has yet to read\ncopy to another buffer");
        }
        std::memmove(Data(dst) + to, Data(src) + from, rows.bytes);
        std::memmove(Tags(dst) + to, Tags(src) + from, rows.bytes);
    }
    ChargeCopy(rows.count * ((rows.bytes + kVectorBytes - 1) / kVectorBytes));
}

void CopyBytes(const LocalRef& dst, const GmRef& src, const DataCopyExtParams& params,
               const DataCopyPadParams& padding, PaddingMode mode, uint32_t element_bytes,
               Site site, const char* name) {
    const bool compact = mode == PaddingMode::Compact;
    const uint32_t left = compact ? 0 : padding.leftPadding * element_bytes;
    const uint32_t right = compact ? 0 : padding.rightPadding * element_bytes;
    if (!CheckFields(params, true, element_bytes, site) ||
        !CheckField(name, "leftPadding in bytes", left, 0, kBlockBytes, site) ||
        !CheckField(name, "rightPadding in bytes", right, 0, kBlockBytes, site)) {
        return;
    }
    if (element_bytes == 8 && padding.paddingValue != 0) {
        Report(Fault::kBadArgument, site,
               "DataCopyPad can pad 64-bit elements only with 0\nset paddingValue to 0");
    }
    const uint64_t pitch =
        compact ? params.blockLen
                : RoundUpToBlock(left + params.blockLen + right) + params.dstStride * kBlockBytes;
    Load(dst, src,
         {name, params.blockCount, params.blockLen, params.blockLen + params.srcStride, pitch},
         {element_bytes, left, right, !compact, TakePadValue(padding)}, site);
}

void CopyBytes(const GmRef& dst, const LocalRef& src, const DataCopyExtParams& params,
               PaddingMode mode, uint32_t element_bytes, Site site, const char* name) {
    if (!CheckFields(params, false, element_bytes, site)) return;
    const uint64_t pitch = mode == PaddingMode::Compact
                               ? params.blockLen
                               : RoundUpToBlock(params.blockLen) + params.srcStride * kBlockBytes;
    Store(dst, src,
          {name, params.blockCount, params.blockLen, params.blockLen + params.dstStride, pitch},
          site);
}

void SetPadBits(uint64_t bits) {
    core->copy.has_pad_value = true;
    core->copy.pad_value = bits;
}

void SetLoops(const LoopModeParams& loops, AscendC::DataCopyMVType direction, Site site) {
    const char* name = "SetLoopModePara";
    const bool loads = direction == AscendC::DataCopyMVType::OUT_TO_UB;
    const auto check = [&](const char* field, uint64_t stride, bool in_ub) {
        if (in_ub && stride % kBlockBytes != 0) {
            Report(Fault::kMisaligned, site,
                   "SetLoopModePara's %s of %" PRIu64
                   " bytes is not a multiple of 32\n"
                   "round the stride on the UB side up to 32 bytes",
                   field, stride);
            return false;
        }
        return CheckField(name, field, stride, 0, in_ub ? kMax21Bits : kMax40Bits, site);
    };
    if (CheckField(name, "loop1Size", loops.loop1Size, 0, kMax21Bits, site) &&
        CheckField(name, "loop2Size", loops.loop2Size, 0, kMax21Bits, site) &&
        check("loop1SrcStride", loops.loop1SrcStride, !loads) &&
        check("loop2SrcStride", loops.loop2SrcStride, !loads) &&
        check("loop1DstStride", loops.loop1DstStride, loads) &&
        check("loop2DstStride", loops.loop2DstStride, loads)) {
        (loads ? core->copy.load_loops : core->copy.store_loops) = loops;
    }
}

}  // namespace ascpy::model
