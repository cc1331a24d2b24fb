#include "api/adv/radix_sort.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "machine/core.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {
namespace {

// As GetSortMaxMinTmpSize gives it.
uint64_t RadixSpace(const RadixSort& sort, uint64_t count) {
    const uint64_t size = SizeOf(sort.type), counts_indices = sort.dst_index && !sort.src_index;
    const uint64_t copies = sort.spoils_source ? 0 : size + (sort.src_index ? sort.index_bytes : 0);
    return 512 + RoundUpToBlock(count) *
                     (size == 1 ? 7 - 2 * counts_indices : 7 + 4 * counts_indices + copies);
}

// The library orders bit patterns, so -0 comes before +0, and a NaN goes by its sign.
uint64_t RadixKey(const uint8_t* element, Type type) {
    const uint64_t size = SizeOf(type), sign = uint64_t{1} << (8 * size - 1);
    uint64_t bits = 0;
    std::memcpy(&bits, element, size);
    if (IsIn(type, kSetOf<uint8_t, uint16_t, uint32_t, uint64_t>)) return bits;
    return bits ^ (IsIn(type, kFloats) && (bits & sign) ? 2 * sign - 1 : sign);
}

}  // namespace

void RunRadixSort(const RadixSort& sort, const Temporary& temporary, uint32_t count, Site site) {
    constexpr const char* kName = "Sort";
    if (!RunsOn(kVectorCore, kName, site) || count == 0) return;
    Instruction instruction(Pipe::kV, kName, site);
    const uint64_t size = SizeOf(sort.type), indices = uint64_t{count} * sort.index_bytes;
    const auto index = [&](const char* role, const LocalRef* ref) {
        return ref ? Touched{role, *ref, indices} : Touched{role, {}, 0};
    };
    const Touched read[] = {{"src", sort.src, count * size}, index("srcIndex", sort.src_index)};
    const Touched written[] = {{"dst", sort.dst, count * size}, index("dstIndex", sort.dst_index)};
    for (const Touched& from : read) {
        if (from.bytes == 0) continue;
        if (!instruction.Reads(from.ref, from.role, 0, from.bytes)) return;
        if (sort.spoils_source) instruction.Writes(from.ref, from.role, 0, from.bytes);
        for (const Touched& to : written) {
            if (to.bytes != 0 && !CheckApart(kName, to, from, site)) return;
        }
    }
    for (const Touched& to : written) {
        if (to.bytes != 0 && !instruction.Writes(to.ref, to.role, 0, to.bytes)) return;
    }
    if (!Clobber(instruction, kName, temporary, RadixSpace(sort, count),
                 {read[0], read[1], written[0], written[1]}, site)) {
        return;
    }
    // Assumed: for each byte of the key, a histogram, and a gather and a scatter of the indices.
    const uint64_t passes = size * CountOf(count * sizeof(uint16_t), kVectorBytes);
    for (const timing::Work& work : {rates::kGather, rates::kHistogram, rates::kScatter})
        Charge(work.Assumed(), passes);
    RequireDefined(Tags(sort.src), count * size, "in a sort", site);

    auto& order = core->Scratch<std::pair<uint64_t, uint32_t>>();
    for (uint32_t at = 0; at < count; ++at) {
        const uint64_t key = RadixKey(Data(sort.src) + at * size, sort.type);
        order.emplace_back(sort.descends ? ~key : key, at);
    }
    std::sort(order.begin(), order.end());
    for (uint64_t at = 0; at < count; ++at) {
        const uint64_t from = order[at].second, width = sort.index_bytes;
        CopyTo(sort.dst, at * size, LanesOf(sort.src).From(from * size), size);
        if (sort.src_index) {
            CopyTo(*sort.dst_index, at * width, LanesOf(*sort.src_index).From(from * width), width);
        } else if (sort.dst_index) {
            std::memcpy(Data(*sort.dst_index) + at * width, &from, width);
            std::memset(Tags(*sort.dst_index) + at * width, kDefined, width);
        }
    }
    for (const Touched& from : read) {
        if (sort.spoils_source && from.bytes != 0)
            std::memset(Tags(from.ref), Buffers::TagOf(from.ref.buffer), from.bytes);
    }
}

}  // namespace ascpy::model
