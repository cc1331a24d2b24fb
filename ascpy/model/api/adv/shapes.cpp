#include "api/adv/shapes.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "checks/fault.h"
#include "machine/core.h"
#include "numeric/formula.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

uint64_t RegistersOf(uint64_t bytes) { return (bytes + kVectorBytes - 1) / kVectorBytes; }

// Rows of elements with their tags, outside UB.
struct Elements {
    std::vector<uint8_t> data;
    std::vector<Tag> tags;

    Lanes From(uint64_t byte) const { return {&data[byte], &tags[byte]}; }
};

// into[i] = into[i] op other[i], for so many elements from those two bytes on.
void Combine(const Formula& formula, Elements& all, uint64_t into, uint64_t other, uint64_t count) {
    const uint32_t size = SizeOf(formula.type);
    LaneBuffer result;
    for (uint64_t done = 0; done < count; done += kMaxLanes) {
        const uint32_t lanes = std::min<uint64_t>(kMaxLanes, count - done);
        const uint64_t at = into + done * size;
        Evaluate(formula, result.data, result.tags, all.From(at), all.From(other + done * size), {},
                 lanes);
        std::memcpy(&all.data[at], result.data, lanes * size);
        std::memcpy(&all.tags[at], result.tags, lanes * size);
    }
}

// Folds the upper half of `count` runs onto the lower one until one is left.
void Halve(const Formula& formula, Elements& all, uint64_t first, uint64_t count, uint64_t run) {
    const uint64_t bytes = run * SizeOf(formula.type);
    while (count > 1) {
        const uint64_t kept = uint64_t{1} << (63 - __builtin_clzll(count - 1));
        Combine(formula, all, first, first + kept * bytes, (count - kept) * run);
        count = kept;
    }
}

Op OpOf(Fold fold) {
    return fold == Fold::kMax || fold == Fold::kAny   ? Op::kMax
           : fold == Fold::kMin || fold == Fold::kAll ? Op::kMin
           : fold == Fold::kProd                      ? Op::kMul
                                                      : Op::kAdd;
}

}  // namespace

void RunBroadcast(const Operand& dst, const Operand& src, uint32_t rank, const uint32_t* dst_shape,
                  const uint32_t* src_shape, Site site) {
    const char* name = "Broadcast";
    if (!RunsOn(kVectorCore, name, site)) return;
    Instruction instruction(Pipe::kV, name, site);
    if (!CheckField(name, "rank", rank, 1, kMaxBroadcastRank, site)) return;
    const uint64_t size = SizeOf(src.type);
    uint64_t steps[kMaxBroadcastRank], read = size, written = size;
    for (uint32_t axis = rank; axis-- != 0;) {
        if (src_shape[axis] != 1 && src_shape[axis] != dst_shape[axis]) {
            return Report(Fault::kBadArgument, site,
                          "Broadcast's dimension %u is %u in src and %u in dst\n"
                          "make it 1 in src, or the same in both",
                          axis, src_shape[axis], dst_shape[axis]);
        }
        steps[axis] = src_shape[axis] == 1 ? 0 : read;
        read = std::min<uint64_t>(read * src_shape[axis], UINT32_MAX);
        written = std::min<uint64_t>(written * dst_shape[axis], UINT32_MAX);
    }
    if (written == 0 || !instruction.Reads(src.ref, "src", 0, read) ||
        !instruction.Writes(dst.ref, "dst", 0, written) ||
        !CheckApart(name, {"dst", dst.ref, written}, {"src", src.ref, read}, site)) {
        return;
    }
    // Assumed: a row takes a load and a store for each register, however short it is.
    const uint64_t row = dst_shape[rank - 1] * size;
    const uint64_t passes =
        row < kBlockBytes ? RegistersOf(written) : written / row * RegistersOf(row);
    Charge((row < kBlockBytes ? rates::kGather : rates::kLoad).Assumed(), passes);
    Charge(rates::kStore, passes);
    for (uint64_t at = 0; at < written / size; ++at) {
        uint64_t from = 0, rest = at;
        for (uint32_t axis = rank; axis-- != 0; rest /= dst_shape[axis])
            from += rest % dst_shape[axis] * steps[axis];
        CopyTo(dst.ref, at * size, LanesOf(src.ref).From(from), size);
    }
}

void RunFold(const FoldCall& call, const Operand& dst, const Operand& src,
             const Temporary& temporary, Site site) {
    if (!RunsOn(kVectorCore, call.name, site)) return;
    Instruction instruction(Pipe::kV, call.name, site);
    const uint64_t size = SizeOf(src.type), row = call.columns * size, read = call.rows * row;
    const uint64_t results = call.is_along_rows ? call.rows : call.columns;
    const Touched to{"dst", dst.ref, results * size}, from{"src", src.ref, read};
    if (read == 0 || !instruction.Reads(src.ref, "src", 0, read) ||
        (call.spoils_source && !instruction.Writes(src.ref, "src", 0, read)) ||
        !instruction.Writes(dst.ref, "dst", 0, to.bytes) ||
        !Clobber(instruction, call.name, temporary, 0, {to, from}, site)) {
        return;
    }
    // Assumed: from a count of the library's instructions.
    const uint64_t passes = call.rows * RegistersOf(row);
    Charge(rates::kLoad, passes);
    Charge(rates::kSimple.Assumed(), passes);
    if (call.is_along_rows) Charge(rates::kReduce, call.rows);
    Charge(rates::kStore, call.is_along_rows ? call.rows : RegistersOf(row));

    const Lanes given = LanesOf(src.ref);
    Elements all{{given.data, given.data + read}, {given.tags, given.tags + read}};
    const Formula formula{OpOf(call.fold), src.type, src.type, src.type};
    if (!call.is_along_rows) Halve(formula, all, 0, call.rows, call.columns);
    if (call.spoils_source) std::memset(Tags(src.ref), Buffers::TagOf(src.ref.buffer), read);
    for (uint64_t at = 0; at < results; ++at) {
        const uint64_t first = at * (call.is_along_rows ? row : size);
        if (call.is_along_rows) Halve(formula, all, first, call.columns, 1);
        if (call.fold == Fold::kMean) {
            float sum;
            std::memcpy(&sum, &all.data[first], sizeof sum);
            sum *= 1.0f / (call.is_along_rows ? call.columns : call.rows);
            std::memcpy(&all.data[first], &sum, sizeof sum);
        }
        CopyTo(dst.ref, at * size, all.From(first), size);
    }
}

}  // namespace ascpy::model
