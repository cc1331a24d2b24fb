#include "api/cube/copies.h"

#include <algorithm>
#include <cstring>

#include "api/cube/operands.h"
#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/text.h"
#include "numeric/convert.h"
#include "timing/constants.h"

namespace ascpy::model {
namespace {

using AscendC::DataCopyParams;

constexpr const char* kCopy = "DataCopy";
constexpr int64_t kMaxBlocks = 4095;

Runs BlockRuns(const DataCopyParams& params, uint64_t bytes, uint64_t gap_bytes) {
    return {0, params.blockCount, bytes + gap_bytes, bytes};
}

void CopyUbToL1(const LocalRef& dst, const LocalRef& src, const DataCopyParams& params, Site site) {
    if (!RunsOn(kVectorCore, kCopy, site)) return;
    Instruction copy(Pipe::kMte3, kCopy, site);
    if (core->launch.shape.vectors != 2) {
        return Report(Fault::kBadArgument, site,
                      "with one vector core a group, a copy from UB to L1 needs the Matmul API's "
                      "server\ndeclare the kernel __mix__(1, 2)");
    }
    const uint64_t bytes = params.blockLen * kBlockBytes;
    const Runs read = BlockRuns(params, bytes, params.srcStride * kBlockBytes);
    const Runs written = BlockRuns(params, bytes, params.dstStride * kBlockBytes);
    ChargeMove(rates::kCopyStart, read.count * bytes, rates::kGroupBytesPerCycle);
    for (uint64_t run = 0; run < read.count; ++run) {
        if (!copy.Reads(src, "src", run * read.pitch, bytes)) return;
        if (core->launch.skipped && std::memchr(Tags(src) + run * read.pitch, kSkipped, bytes))
            core->group.skips_values = true;
    }
    CheckDeclaredAccesses();
    const Bytes to = WriteRuns(dst, Memory::kL1, "dst", written);
    if (!to) return;
    MoveRuns(to, written, {Data(src), Tags(src)}, read);
    for (uint64_t run = 0; run < read.count && HasValues(); ++run)
        DisownTags(to.tags + run * written.pitch, bytes);
}

void CopyL1ToUb(const LocalRef& dst, const LocalRef& src, const DataCopyParams& params, int vector,
                Site site) {
    Instruction copy(Pipe::kMte1, kCopy, site);
    const uint64_t bytes = params.blockLen * kBlockBytes;
    const Runs read = BlockRuns(params, bytes, params.srcStride * kBlockBytes);
    const Runs written = BlockRuns(params, bytes, params.dstStride * kBlockBytes);
    ChargeMove(rates::kL1ReadStart, read.count * bytes, rates::kGroupBytesPerCycle);
    // The library has this path only for groups with both vector cores.
    if (!CheckVectorCore(1)) return;
    const Bytes from = ReadRuns(src, Memory::kL1, "src", read);
    const Bytes to = WriteRuns(dst, Memory::kUb, "dst", written, 0, vector);
    if (!from || !to) return;
    if (!HasValues()) return SkipRuns(to, written);
    MoveRuns(to, written, from, read);
    for (uint64_t run = 0; run < read.count; ++run)
        DisownTags(to.tags + run * written.pitch, bytes);
}

void CopyBias(const LocalRef& dst, Type to_type, const LocalRef& src, Type from_type,
              const DataCopyParams& params, Site site) {
    Instruction copy(Pipe::kMte1, kCopy, site);
    if (!IsIn(to_type, kSetOf<float, int32_t>)) {
        return Report(Fault::kBadArgument, site,
                      "the bias table holds float or int32_t, and dst is %s\n"
                      "make dst float: the copy widens half and bfloat16_t",
                      NameOf(to_type));
    }
    const uint64_t growth = SizeOf(to_type) / SizeOf(from_type);
    if (params.blockLen * growth % 2 != 0) {
        return Report(Fault::kBadArgument, site,
                      "the bias table is written 64 bytes at a time, and blockLen is %u\n"
                      "round it up to an even number",
                      params.blockLen);
    }
    const uint64_t bytes = params.blockLen * kBlockBytes;
    const Runs read = BlockRuns(params, bytes, params.srcStride * kBlockBytes);
    const Runs written = BlockRuns(params, bytes * growth, params.dstStride * kBlockBytes);
    ChargeMove(rates::kL1ReadStart, read.count * bytes, rates::kTableBytesPerCycle);
    const Bytes from = ReadRuns(src, Memory::kL1, "src", read);
    const Bytes to = WriteRuns(dst, Memory::kBias, "dst", written);
    if (!from || !to || !HasValues()) return;
    if (growth == 1) return MoveRuns(to, written, from, read);
    for (uint64_t run = 0; run < read.count; ++run) {
        const Bytes narrow = from + run * read.pitch, wide = to + run * written.pitch;
        Convert(to_type, wide.data, from_type, narrow.data, bytes / 2, {});
        for (uint64_t i = 0; i < bytes / 2; ++i)
            std::memset(wide.tags + 4 * i, WorstTag(narrow.tags + 2 * i, 2), 4);
    }
}

void CopyQuantTable(const LocalRef& dst, const LocalRef& src, const DataCopyParams& params,
                    Site site) {
    Instruction copy(Pipe::kFix, kCopy, site);
    const uint64_t bytes = params.blockLen * kFixBufferBlockBytes;
    const Runs read = BlockRuns(params, bytes, params.srcStride * kBlockBytes);
    const Runs written = BlockRuns(params, bytes, params.dstStride * kFixBufferBlockBytes);
    ChargeMove(rates::kL1ReadStart, read.count * bytes, rates::kTableBytesPerCycle);
    const Bytes from = ReadRuns(src, Memory::kL1, "src", read);
    const Bytes to = WriteRuns(dst, Memory::kFixbuf, "dst", written, kFixBufferBlockBytes);
    if (from && to) MoveRuns(to, written, from, read);
}

}  // namespace

void RefusePath(const char* name, Memory from, const char* to, Site site) {
    const char* fix = from == Memory::kL0c  ? "use `Fixpipe`"
                      : from == Memory::kUb ? "copy to L1, and from there on the cube core"
                      : from == Memory::kL1
                          ? "L1 feeds L0A and L0B through `LoadData`, and reaches GM only by way "
                            "of UB or of an `Mmad` and `Fixpipe`"
                          : "only `Mmad` and `Fixpipe` read this memory";
    Report(Fault::kBadArgument, site, "the Ascend 950 has no %s from %s to %s\n%s", name,
           Describe(from).name, to, fix);
}

void CopyCubeBlocks(const LocalRef& dst, Type to_type, const LocalRef& src, Type from_type,
                    const DataCopyParams& params, int vector, Site site) {
    if (!CheckField(kCopy, "blockCount", params.blockCount, 0, kMaxBlocks, site) ||
        params.blockCount == 0 || params.blockLen == 0) {
        return;
    }
    const Memory to = MemoryOf(dst), from = MemoryOf(src);
    if (to_type != from_type && to != Memory::kBias) {
        return Report(Fault::kBadArgument, site,
                      "DataCopy changes the dtype only on the way to the bias table\nuse `Cast`");
    }
    if (from == Memory::kUb && to == Memory::kL1) return CopyUbToL1(dst, src, params, site);
    if (from != Memory::kL1 || !(to == Memory::kUb || to == Memory::kBias || to == Memory::kFixbuf))
        return RefusePath(kCopy, from, Describe(to).name, site);
    if (!RunsOn(kCubeCore, kCopy, site)) return;
    if (to == Memory::kUb) return CopyL1ToUb(dst, src, params, vector, site);
    if (to == Memory::kBias) return CopyBias(dst, to_type, src, from_type, params, site);
    CopyQuantTable(dst, src, params, site);
}

void FillL1(const LocalRef& dst, uint32_t repeats, uint32_t blocks, uint32_t gap, uint32_t word,
            Site site) {
    constexpr const char* kFill = "Fill";
    constexpr int64_t kMax15Bits = 32767;
    if (!RunsOn(kCubeCore, kFill, site) || repeats == 0 || blocks == 0) return;
    if (MemoryOf(dst) == Memory::kL0a || MemoryOf(dst) == Memory::kL0b) {
        return Report(Fault::kBadArgument, site,
                      "the Ascend 950 cannot fill L0A or L0B\nfill L1, and `LoadData` from there");
    }
    Instruction fill(Pipe::kMte2, kFill, site);
    if (!CheckField(kFill, "repeatTimes", repeats, 0, kMax15Bits, site) ||
        !CheckField(kFill, "blockNum", blocks, 0, kMax15Bits, site) ||
        !CheckField(kFill, "dstGap", gap, 0, kMax15Bits, site)) {
        return;
    }
    const Runs runs{0, repeats, (blocks + gap) * kBlockBytes, blocks * kBlockBytes};
    ChargeMove(rates::kCopyStart, runs.count * runs.bytes, rates::kPipeBytesPerCycle);
    core->issued.cube.assumed = core->issued.cube.cycles;
    const Bytes to = WriteRuns(dst, Memory::kL1, "dst", runs);
    for (uint64_t run = 0; to && HasValues() && run < runs.count; ++run) {
        const Bytes first = to + run * runs.pitch;
        std::fill_n(reinterpret_cast<uint32_t*>(first.data), runs.bytes / sizeof word, word);
        std::memset(first.tags, kDefined, runs.bytes);
    }
}

}  // namespace ascpy::model
