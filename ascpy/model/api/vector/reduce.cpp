#include "api/vector/reduce.h"

#include <cstring>

#include "api/queues.h"
#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "numeric/float16.h"
#include "timing/vector/routines.h"

namespace ascpy::model {
namespace {

using AscendC::ReduceOrder;
using Row = LaneStore<kVectorBytes>;

// Appends one result in the given order, and returns the new length. A lone index is 32 bits.
uint32_t Append(Row& row, uint32_t at, const Reduced& reduced, ReduceOrder order, uint32_t size) {
    if (order == ReduceOrder::ORDER_ONLY_INDEX) {
        row.Set(at, reduced.index, 4, reduced.tag);
        return at + 4;
    }
    const bool index_first = order == ReduceOrder::ORDER_INDEX_VALUE;
    row.Set(at, index_first ? reduced.index : reduced.bits, size, reduced.tag);
    if (order == ReduceOrder::ORDER_ONLY_VALUE) return at + size;
    row.Set(at + size, index_first ? reduced.bits : reduced.index, size, reduced.tag);
    return at + 2 * size;
}

Reduced ReduceRepeat(const Sweep& sweep, ReduceType kind, const Operand& src, uint32_t repeat) {
    LaneBuffer loaded;
    uint8_t active[kVectorBytes];
    sweep.MarkActive(sweep.Repeat(repeat), active);
    return ReduceLanes(kind, src.type, sweep.Load(src, sweep.Repeat(repeat), loaded), active,
                       sweep.lanes());
}

// The library adds up to four counted repeats lane by lane, in pairs, before it reduces.
Reduced SumFewRepeats(const Sweep& sweep, const Operand& src) {
    const uint32_t size = SizeOf(src.type);
    // Only -0 leaves every float as it is.
    const uint64_t neutral = uint64_t{IsIn(src.type, kIeeeFloats)} << (8 * size - 1);
    Row rows[7];
    LaneBuffer loaded;
    for (uint32_t repeat = 0; repeat < 4; ++repeat) {
        rows[repeat].Set(0, repeat == 0 ? 0 : neutral, size, kDefined);
        rows[repeat].Repeat(size, kVectorBytes);
        if (repeat >= sweep.repeats()) continue;
        const Step step = sweep.Repeat(repeat);
        rows[repeat].Put(0, sweep.Load(src, step, loaded), step.lanes * size);
    }
    for (uint32_t sum = 0; sum < 3; ++sum) {
        Evaluate({Op::kAdd, src.type, src.type, src.type}, rows[4 + sum].data, rows[4 + sum].tags,
                 rows[2 * sum], rows[2 * sum + 1], {}, sweep.lanes());
    }
    uint8_t all[kVectorBytes];
    std::memset(all, 1, sizeof(all));
    return ReduceLanes(ReduceType::SUM, src.type, rows[6], all, sweep.lanes());
}

// Counted elements are numbered in turn, and masked ones by where they lie in src.
uint32_t IndexStride(const Sweep& sweep, const Operand& src) {
    const bool counted = sweep.dense() || core->special.counter_mode;
    return counted ? sweep.lanes() : src.repeat_stride * kBlockBytes / SizeOf(src.type);
}

// The library starts from the furthest finite value, which thus stands for the infinity beyond it.
uint64_t WithinFinite(ReduceType kind, Type type, uint64_t bits) {
    if (kind == ReduceType::SUM || !IsIn(type, kIeeeFloats)) return bits;
    const uint64_t sign = kind == ReduceType::MAX ? 1ULL << (BitsOf(type) - 1) : 0;
    return bits - (bits == (sign | (type == Type::kF16 ? kHalfInfinity : 0x7F800000)));
}

// The lowest position whose element compares equal to the extreme: either zero does, and no NaN.
uint32_t IndexOfExtreme(const Sweep& sweep, ReduceType kind, const Operand& src, uint64_t bits) {
    const uint32_t size = SizeOf(src.type);
    Row extreme, candidates;
    LaneBuffer loaded;
    extreme.Set(0, bits, size, kDefined);
    extreme.Repeat(size, kVectorBytes);
    uint32_t lowest = UINT32_MAX - 1;
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        const uint32_t start = repeat * IndexStride(sweep, src);
        if (start > lowest) break;
        const Step step = sweep.Repeat(repeat);
        const Lanes lanes = sweep.Load(src, step, loaded);
        for (uint32_t lane = 0; lane < step.lanes; ++lane) {
            candidates.Set(lane * size, WithinFinite(kind, src.type, LaneBits(lanes, lane, size)),
                           size, kDefined);
        }
        uint8_t active[kVectorBytes], equal[kVectorBytes];
        sweep.MarkActive(step, active);
        CompareLanes(CMPMODE::EQ, src.type, equal, candidates.data, extreme.data, step.lanes);
        for (uint32_t lane = 0; lane < step.lanes; ++lane) {
            if (active[lane] && equal[lane]) lowest = std::min(lowest, start + lane);
        }
    }
    return lowest;
}

// Reduces each repeat, then each register of those results, until one is left.
Reduced ReduceInLevels(const Sweep& sweep, ReduceType kind, const Operand& src, Row* partials) {
    const uint32_t size = SizeOf(src.type), lanes = sweep.lanes();
    Reduced reduced = {};
    const auto keep = [&](uint32_t slot) {
        partials[slot / lanes].Set(slot % lanes * size, reduced.bits, size, reduced.tag);
    };
    for (uint32_t repeat = 0; repeat < sweep.repeats(); ++repeat) {
        reduced = ReduceRepeat(sweep, kind, src, repeat);
        keep(repeat);
    }
    for (uint32_t count = sweep.repeats(); count > 1; count = (count + lanes - 1) / lanes) {
        for (uint32_t first = 0; first < count; first += lanes) {
            uint8_t active[kVectorBytes] = {};
            std::memset(active, 1, std::min(lanes, count - first));
            reduced = ReduceLanes(kind, src.type, partials[first / lanes], active, lanes);
            // The last result goes to dst, and not to the scratch tensor.
            if (count > lanes) keep(first / lanes);
        }
    }
    return reduced;
}

// As the library does it: a long sum reduces each repeat, and then those results. Any other keeps
// one register of partial results, which it reduces at the end.
void ChargeReduction(const Sweep& sweep, ReduceType kind, Type type, bool with_index, bool few) {
    const bool sums = kind == ReduceType::SUM;
    const timing::Work reduce = timing::ReduceWork(kind, type, sweep.registers());
    if (sums && !few && !timing::IsPaired(type)) {
        sweep.Charge(reduce);
        sweep.Charge(rates::kStore);
        for (uint32_t count = sweep.repeats(); count > 1;) {
            count = (count + sweep.lanes() - 1) / sweep.lanes();
            Charge(rates::kUnalignedEnd, 1);
            Charge(rates::kStoresThenLoads, count);
            Charge(rates::kLoad, count);
            Charge(reduce, count);
            Charge(rates::kStore, count);
        }
        return;
    }
    sweep.Charge(
        timing::WorkOf(sums ? Op::kAdd : Op::kMax, type, sweep.registers()).Accumulating());
    if (with_index) sweep.Charge(rates::kSimple, 3);
    if (!sums && sweep.dense())
        sweep.Charge(timing::SelectWork(type, sweep.registers()).Accumulating());
    Charge(reduce, 1, with_index ? 2 : 1);
    Charge(rates::kStore, 1);
    if (!sums) Charge(rates::kUnalignedEnd, 1);
}

void ReduceToOne(const char* name, ReduceType kind, bool with_index, const Extent& extent,
                 const LocalRef& dst, const Operand& src, const LocalRef& scratch, Site site) {
    // The library has one routine for the count form and for counter mode.
    const bool as_count_form = extent.form != Extent::kCount && core->special.counter_mode &&
                               src.repeat_stride == kBlocksARegister;
    Sweep sweep(name, as_count_form ? Counted(CountOf(extent)) : extent, BitsOf(src.type), site);
    if (sweep.repeats() == 0) {
        return Report(Fault::kBadArgument, site,
                      "%s has no element to reduce\nskip the call when the count or mask is empty",
                      name);
    }
    const uint32_t size = SizeOf(src.type);
    const bool counted = sweep.dense() || core->special.counter_mode;
    const uint64_t last_index = uint64_t{sweep.repeats() - 1} * IndexStride(sweep, src) +
                                (sweep.span() - 1) % sweep.lanes();
    if (with_index && size == 2 && last_index >= UINT16_MAX) {
        Report(Fault::kBadArgument, site,
               "%s gives a 16-bit index, which covers at most 65535 elements\nreduce the tensor in "
               "parts",
               name);
    }
    const bool few = kind == ReduceType::SUM && counted && sweep.repeats() <= 4;
    const uint32_t scratch_bytes =
        kind == ReduceType::SUM && !few && sweep.repeats() > 1 && size < 8 ? sweep.repeats() * size
                                                                           : 0;
    if (!(sweep.Reads(src, "src") &&
          sweep.instruction.Writes(scratch, "sharedTmpBuffer", 0, scratch_bytes) &&
          sweep.instruction.Writes(dst, "dst", 0, with_index ? 2 * size : size, size)))
        return;
    if (IsTimed()) ChargeReduction(sweep, kind, src.type, with_index, few);
    std::vector<Row>& partials = core->Scratch<Row>();
    partials.resize(sweep.repeats() / sweep.lanes() + 1);
    Reduced reduced =
        few ? SumFewRepeats(sweep, src) : ReduceInLevels(sweep, kind, src, partials.data());
    reduced.bits = WithinFinite(kind, src.type, reduced.bits);
    if (with_index) reduced.index = IndexOfExtreme(sweep, kind, src, reduced.bits);
    for (uint32_t at = 0; at < scratch_bytes; at += kVectorBytes)
        CopyTo(scratch, at, partials[at / kVectorBytes],
               std::min(kVectorBytes, scratch_bytes - at));
    Row row;
    const uint32_t bytes =
        Append(row, 0, reduced,
               with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE, size);
    CopyTo(dst, 0, row, bytes);
    if (kind == ReduceType::SUM && extent.form == Extent::kCount && IsIn(src.type, kIeeeFloats))
        core->special.last_sum[size / 4] = {static_cast<uint32_t>(reduced.bits), reduced.tag};
}

}  // namespace

void ReduceEach(const char* name, ReduceType kind, Group group, ReduceOrder order,
                const Extent& extent, const Operand& dst, const Operand& given, Site site) {
    Operand src = given;
    int32_t dst_stride = dst.repeat_stride;
    // If all repeats would go to one place, the library skips to the last and writes it densely.
    // In counter mode it then goes on for the whole count.
    if (core->special.counter_mode && dst_stride == 0 && extent.repeats > 0) {
        src.ref = Advance(src.ref, (extent.repeats - 1) * src.repeat_stride * kBlockBytes);
        dst_stride = group != Group::kPair;
    }
    KeepBitMask(extent);
    Sweep sweep(name, extent, BitsOf(src.type), site);
    if (!(CheckField(name, "repeatTime", extent.repeats, 0, kMaxRepeats, site) &&
          CheckField(name, "dstRepStride", dst.repeat_stride, 0, UINT16_MAX, site) &&
          sweep.Reads(src, "src")))
        return;
    sweep.Charge(rates::kReduce);
    sweep.Charge(rates::kStore);
    const uint32_t size = SizeOf(src.type);
    const uint32_t members = group == Group::kPair    ? 2
                             : group == Group::kBlock ? kBlockBytes / size
                                                      : sweep.lanes();
    for (uint32_t repeat = 0; repeat < sweep.issued_repeats(); ++repeat) {
        uint8_t active[kVectorBytes] = {};
        LaneBuffer loaded;
        Lanes lanes = loaded;
        if (repeat < sweep.repeats()) {
            sweep.MarkActive(sweep.Repeat(repeat), active);
            lanes = sweep.Load(src, sweep.Repeat(repeat), loaded);
        }
        Row row;
        uint32_t bytes = 0;
        for (uint32_t first = 0; first < sweep.lanes(); first += members) {
            bytes = Append(
                row, bytes,
                ReduceLanes(kind, src.type, lanes.From(first * size), active + first, members),
                order, SizeOf(dst.type));
        }
        const uint64_t offset = uint64_t{repeat} * dst_stride * bytes;
        const uint32_t align =
            group == Group::kRepeat ? SizeOf(dst.type) : std::min(bytes, kBlockBytes);
        if (!sweep.instruction.Writes(dst.ref, "dst", offset, bytes, align)) return;
        CopyTo(dst.ref, offset, row, bytes);
    }
}

void ReduceAll(const char* name, ReduceType kind, bool with_index, const Extent& extent,
               const LocalRef& dst, const Operand& src, const LocalRef& scratch, Site site) {
    ReduceToOne(name, kind, with_index, extent, dst, src, scratch, site);
    // The scalar unit waits for a float sum, to keep it for GetReduceRepeatSumSpr.
    if (kind == ReduceType::SUM && extent.form == Extent::kCount && IsIn(src.type, kIeeeFloats))
        SignalThroughPipe(name, AscendC::HardEvent::V_S, site);
}

}  // namespace ascpy::model
