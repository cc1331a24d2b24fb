#include "api/nddma.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <vector>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/instruction.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

using Dimension = NdCopy::Dimension;
constexpr const char* kNdCopy = "DataCopy";
constexpr int64_t kMax20Bits = (1 << 20) - 1;
constexpr int64_t kMaxGmStride = (1LL << 40) - 1;

uint64_t Padded(const Dimension& dimension) {
    return dimension.left + dimension.size + dimension.right;
}

// One side of the copy, with its axes in order of stride. Axes that repeat bytes are left out.
class Footprint {
public:
    struct Axis {
        uint64_t stride;
        uint64_t count;
    };

    template <typename AxisOf>
    Footprint(const NdCopy& copy, AxisOf axis_of) : run_(copy.element_bytes) {
        for (const Dimension& dimension : copy.dimensions) {
            const Axis axis = axis_of(dimension);
            if (axis.count > 1 && axis.stride != 0)
                axes_[rank_++] = {axis.stride * copy.element_bytes, axis.count};
        }
        std::stable_sort(axes_, axes_ + rank_,
                         [](const Axis& a, const Axis& b) { return a.stride < b.stride; });
        for (; dense_ < rank_ && axes_[dense_].stride <= run_; ++dense_) {
            run_ += axes_[dense_].stride * (axes_[dense_].count - 1);
        }
    }

    // Bytes from the first to the last; saturates.
    uint64_t Span() const {
        uint64_t span = run_;
        for (int i = dense_; i < rank_; ++i) {
            span = std::min<uint64_t>(span + axes_[i].stride * (axes_[i].count - 1), 1ULL << 62);
        }
        return span;
    }

    template <typename Visitor>
    void ForEachRun(Visitor visit) const {
        Visit(rank_ - 1, 0, visit);
    }

private:
    template <typename Visitor>
    void Visit(int axis, uint64_t offset, Visitor& visit) const {
        if (axis < dense_) return visit(offset, run_);
        for (uint64_t i = 0; i < axes_[axis].count; ++i)
            Visit(axis - 1, offset + i * axes_[axis].stride, visit);
    }

    Axis axes_[NdCopy::kDimensions];
    int rank_ = 0;
    int dense_ = 0;  // the axes that make up one run
    uint64_t run_;
};

template <typename Element>
class Mover {
public:
    Mover(const NdCopy& copy) : copy_(copy) {
        std::memcpy(&constant_, &copy.constant, sizeof constant_);
    }

    // `from` is null inside constant padding.
    void Move(int axis, Element* to, const uint8_t* from) const {
        const Dimension& dimension = copy_.dimensions[axis];
        if (axis == 0 && from && Padded(dimension) == dimension.size && dimension.dst_stride == 1) {
            if (dimension.src_stride == 1)
                return void(std::memcpy(to, from, dimension.size * sizeof(Element)));
            if (dimension.src_stride == 0) return void(std::fill_n(to, dimension.size, Read(from)));
        }
        for (uint64_t i = 0; i < Padded(dimension); ++i, to += dimension.dst_stride) {
            const uint64_t nearest =
                std::clamp(i, dimension.left, dimension.left + dimension.size - 1);
            const uint8_t* source =
                from && (nearest == i || copy_.pads_with_nearest)
                    ? from + (nearest - dimension.left) * dimension.src_stride * sizeof(Element)
                    : nullptr;
            if (axis > 0) {
                Move(axis - 1, to, source);
            } else {
                *to = source ? Read(source) : constant_;
            }
        }
    }

private:
    static Element Read(const uint8_t* from) {
        Element value;
        std::memcpy(&value, from, sizeof value);
        return value;
    }

    const NdCopy& copy_;
    Element constant_;
};

template <typename Element>
void MoveAs(const NdCopy& copy, uint8_t* to, const uint8_t* from) {
    Mover<Element>(copy).Move(NdCopy::kDimensions - 1, reinterpret_cast<Element*>(to), from);
}

// A burst is a run of the innermost loop that is dense in UB, and in GM dense or one element.
CopyShape BurstsOf(const NdCopy& copy) {
    uint64_t elements = 1;
    for (const Dimension& dimension : copy.dimensions) elements *= dimension.size;
    const Dimension* inner = std::find_if(copy.dimensions, std::end(copy.dimensions) - 1,
                                          [](const Dimension& each) { return each.size > 1; });
    const uint64_t run = inner->dst_stride == 1 && inner->src_stride <= 1 ? inner->size : 1;
    return {elements / run, run * copy.element_bytes};
}

bool CheckFields(const NdCopy& copy, Site site) {
    bool pads = false;
    for (const Dimension& dimension : copy.dimensions) {
        pads |= Padded(dimension) != dimension.size;
        if (!CheckField(kNdCopy, "loopSize", dimension.size, 1, kMax20Bits, site) ||
            !CheckField(kNdCopy, "loopSrcStride", dimension.src_stride, 0, kMaxGmStride, site) ||
            !CheckField(kNdCopy, "loopDstStride", dimension.dst_stride, 0, kMax20Bits, site)) {
            return false;
        }
    }
    if (pads && copy.element_bytes == 8 && copy.constant != 0) {
        Report(Fault::kBadArgument, site,
               "an NDDMA copy can pad 64-bit elements only with 0\nset constantValue to 0");
    }
    // Each dimension must step over everything that the narrower ones write.
    Dimension by_stride[NdCopy::kDimensions];
    std::copy(std::begin(copy.dimensions), std::end(copy.dimensions), by_stride);
    std::stable_sort(
        std::begin(by_stride), std::end(by_stride),
        [](const Dimension& a, const Dimension& b) { return a.dst_stride < b.dst_stride; });
    uint64_t extent = 1;
    for (const Dimension& dimension : by_stride) {
        if (Padded(dimension) == 1) continue;
        if (dimension.dst_stride < extent) {
            Report(Fault::kBadArgument, site,
                   "an NDDMA copy's loops overlap or interleave in UB: one has a loopDstStride of "
                   "%" PRIu64 ", inside the %" PRIu64
                   " elements that the others write\n"
                   "make each loopDstStride at least the padded extent of the loops within it",
                   dimension.dst_stride, extent);
            return false;
        }
        extent += dimension.dst_stride * (Padded(dimension) - 1);
    }
    return true;
}

}  // namespace

void CopyNd(const LocalRef& dst, const GmRef& src, const NdCopy& copy, Site site) {
    Instruction load(Pipe::kMte2, kNdCopy, site);
    if (!CheckFields(copy, site)) return;
    CheckGmAlignment(src, copy.element_bytes, site);
    const Footprint written(
        copy, [](const Dimension& d) { return Footprint::Axis{d.dst_stride, Padded(d)}; });
    const Footprint read(copy,
                         [](const Dimension& d) { return Footprint::Axis{d.src_stride, d.size}; });
    if (!CheckUbRange(dst, kNdCopy, "dst", true, 0, written.Span(), kBlockBytes, site)) return;
    const Range part = CheckGmRange(src, kNdCopy, false, 0, read.Span(), site);
    if (part.size() != read.Span()) return;

    const uint8_t* from = core->launch.arguments[src.argument].host + part.begin;
    const bool skips = SkipsLoad(src.argument, from, part.size());
    written.ForEachRun([&](uint64_t offset, uint64_t bytes) {
        load.Writes(dst, "dst", offset, bytes);
        std::memset(Tags(dst) + offset, kDefined, bytes);
        if (skips) timing::SkipUb({dst.addr + offset, dst.addr + offset + bytes});
    });
    read.ForEachRun([&](uint64_t offset, uint64_t bytes) { DeclareGm(src, false, offset, bytes); });
    CheckGmAccesses(GmUse::kLoad, kNdCopy, site, core->issued.gm);
    for (const GmAccess& access : core->issued.gm) CheckNdDmaCache(access, site);

    core->issued.copy = BurstsOf(copy);
    core->issued.copy.bypasses_l2 = src.bypasses_l2;
    if (skips) return;

    const auto move = copy.element_bytes == 1   ? MoveAs<uint8_t>
                      : copy.element_bytes == 2 ? MoveAs<uint16_t>
                      : copy.element_bytes == 4 ? MoveAs<uint32_t>
                                                : MoveAs<uint64_t>;
    move(copy, Data(dst), from);
}

}  // namespace ascpy::model
