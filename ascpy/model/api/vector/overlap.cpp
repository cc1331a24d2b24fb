// The rules on a destination that shares bytes with a source.
#include "api/vector/overlap.h"

#include <algorithm>
#include <cstring>

#include "api/vector/sweep.h"
#include "checks/fault.h"

namespace ascpy::model {
namespace {

constexpr uint32_t kUbBlocks = kUbBytes / kBlockBytes;

// A set of UB bytes within known bounds, as a word for each block.
class ByteSet {
public:
    ByteSet(uint32_t begin, uint32_t end) {
        std::fill(blocks_ + begin / kBlockBytes, blocks_ + (end + kBlockBytes - 1) / kBlockBytes,
                  0);
    }

    void Add(uint32_t address, uint32_t bytes) {
        Walk(address, bytes, [](uint32_t& block, uint32_t bits) { block |= bits; });
    }

    bool Meets(uint32_t address, uint32_t bytes) {
        uint32_t shared = 0;
        Walk(address, bytes, [&](uint32_t& block, uint32_t bits) { shared |= block & bits; });
        return shared != 0;
    }

private:
    template <typename Visit>
    void Walk(uint32_t address, uint32_t bytes, Visit visit) {
        for (uint32_t taken; bytes > 0; address += taken, bytes -= taken) {
            taken = std::min(bytes, kBlockBytes - address % kBlockBytes);
            visit(blocks_[address / kBlockBytes], ~0u >> (kBlockBytes - taken)
                                                             << address % kBlockBytes);
        }
    }

    uint32_t blocks_[kUbBlocks];
};

// One past the operand's last byte. With counted elements the last repeat may end before the
// others.
uint32_t EndOf(const Sweep& sweep, const Operand& operand) {
    uint64_t end = 0;
    for (uint32_t back = 1; back <= std::min(2u, sweep.repeats()); ++back) {
        sweep.ForEachPiece(operand, sweep.Repeat(sweep.repeats() - back),
                           [&](uint32_t, uint64_t offset, uint32_t bytes) {
                               end = std::max(end, offset + bytes);
                           });
    }
    return operand.ref.addr + std::min<uint64_t>(end + kBlockBytes, operand.ref.bytes);
}

// Whether some byte is one lane of dst and another lane of src.
bool OverlapsInPart(const Sweep& sweep, const Operand& dst, const Operand& src, Step step) {
    bool found = false;
    sweep.ForEachPiece(dst, step, [&](uint32_t dst_at, uint64_t dst_offset, uint32_t dst_bytes) {
        sweep.ForEachPiece(src, step,
                           [&](uint32_t src_at, uint64_t src_offset, uint32_t src_bytes) {
                               const uint64_t written = dst.ref.addr + dst_offset,
                                              read = src.ref.addr + src_offset;
                               found |= written < read + src_bytes && read < written + dst_bytes &&
                                        written - dst_at != read - src_at;
                           });
    });
    return found;
}

}  // namespace

bool CheckOverlap(const Sweep& sweep, const Operand& dst, const Operand& src, const char* role,
                  Sharing sharing) {
    if (src.kind != Operand::kTensor || sweep.repeats() == 0) return true;
    const bool same_width = BitsOf(dst.type) == BitsOf(src.type);
    if (dst.ref.addr == src.ref.addr && same_width && sweep.dense()) return true;
    const uint32_t dst_end = EndOf(sweep, dst), src_end = EndOf(sweep, src);
    if (dst_end <= src.ref.addr || src_end <= dst.ref.addr) return true;
    if (dst.ref.addr == src.ref.addr && BitsOf(dst.type) > BitsOf(src.type)) {
        Report(Fault::kBadArgument, sweep.site,
               "%s widens %s in place, so dst overlaps elements that are still to be read\ngive "
               "dst a buffer of its own",
               sweep.name, role);
        return false;
    }
    const bool may_accumulate =
        sharing == Sharing::kAccumulating && (dst.repeat_stride == 0 || src.repeat_stride == 0);
    ByteSet written(std::min(dst.ref.addr, src.ref.addr), std::max(dst_end, src_end));
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const Step step = sweep.Repeat(repeat);
        if ((same_width || sharing == Sharing::kNone) && OverlapsInPart(sweep, dst, src, step)) {
            Report(Fault::kBadArgument, sweep.site,
                   "%s's dst overlaps part of %s within repeat %u\nmake the two identical, with "
                   "equal strides, or disjoint",
                   sweep.name, role, repeat);
            return false;
        }
        bool stale = false;
        sweep.ForEachPiece(src, step, [&](uint32_t, uint64_t offset, uint32_t bytes) {
            stale |= written.Meets(src.ref.addr + offset, bytes);
        });
        if (stale && !may_accumulate) {
            Report(Fault::kBadArgument, sweep.site,
                   "%s's %s overlaps dst: repeat %u reads what an earlier repeat wrote\ngive dst a "
                   "buffer of its own, or split the call",
                   sweep.name, role, repeat);
            return false;
        }
        sweep.ForEachPiece(dst, step, [&](uint32_t, uint64_t offset, uint32_t bytes) {
            written.Add(dst.ref.addr + offset, bytes);
        });
    }
    return true;
}

bool CheckApart(const char* name, const Touched& written, const Touched& other, Site site) {
    if (written.bytes == 0 || other.bytes == 0 ||
        written.ref.addr + written.bytes <= other.ref.addr ||
        other.ref.addr + other.bytes <= written.ref.addr) {
        return true;
    }
    Report(Fault::kBadArgument, site,
           "%s's %s overlaps %s, which this call does not allow\ngive each a buffer of its own",
           name, written.role, other.role);
    return false;
}

}  // namespace ascpy::model
