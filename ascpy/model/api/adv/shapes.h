// The high-level calls that change a tensor's shape: Broadcast, and reductions along one axis.
#pragma once

#include <cstdint>

#include "api/adv/temporary.h"
#include "api/vector/operands.h"

namespace ascpy::model {

inline constexpr uint32_t kMaxBroadcastRank = 9;

void RunBroadcast(const Operand& dst, const Operand& src, uint32_t rank, const uint32_t* dst_shape,
                  const uint32_t* src_shape, Site site);

enum class Fold : uint8_t { kSum, kMean, kMax, kMin, kProd, kAny, kAll };

struct FoldCall {
    const char* name;
    Fold fold;
    bool is_along_rows;
    bool spoils_source;
    uint32_t rows, columns;
};

void RunFold(const FoldCall& call, const Operand& dst, const Operand& src,
             const Temporary& temporary, Site site);

}  // namespace ascpy::model

namespace AscendC {

struct BroadcastTiling {
    uint32_t oriRank;
    uint32_t oriSrcShape[ascpy::model::kMaxBroadcastRank];
    uint32_t oriDstShape[ascpy::model::kMaxBroadcastRank];
};

template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr,
          uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool,
                            BroadcastTiling& tiling) {
    tiling.oriRank = rank;
    for (uint32_t at = 0; at < rank && at < ascpy::model::kMaxBroadcastRank; ++at) {
        tiling.oriDstShape[at] = dstShape[at];
        tiling.oriSrcShape[at] = srcShape[at];
    }
}

// The shapes that count are those from which the tiling was made.
template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr,
          uint32_t* constSrcShape = nullptr, bool constSrcInnerPad = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t*,
               const uint32_t*, BroadcastTiling* tiling, ASCPY_SITE) {
    using namespace ascpy::model;
    RunBroadcast(Tensor(dst), Tensor(src), tiling->oriRank, tiling->oriDstShape,
                 tiling->oriSrcShape, site);
}

#define ASCPY_BROADCAST(Name)                                                                 \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, \
              const uint32_t* srcShape, ASCPY_SITE) {                                         \
        using namespace ascpy::model;                                                         \
        static_assert((dim == 1 || dim == 2) && (axis == 0 || axis == 1),                     \
                      "this form of " #Name " takes one or two dimensions");                  \
        RunBroadcast(Tensor(dst), Tensor(src), dim, dstShape, srcShape, site);                \
    }                                                                                         \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, \
              const uint32_t* srcShape, LocalTensor<uint8_t>&, ASCPY_SITE) {                  \
        Name<T, dim, axis>(dst, src, dstShape, srcShape, site);                               \
    }
ASCPY_BROADCAST(Broadcast)
ASCPY_BROADCAST(BroadCast)
#undef ASCPY_BROADCAST

namespace Pattern::Reduce {
// R is the axis that is reduced, and A the one that stays.
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

#define ASCPY_FOLD_FORM(Name, fold, types, temporary, ...)                                      \
    template <class T, class pattern, bool isReuseSource = false>                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, __VA_ARGS__ srcShape, bool, \
              ASCPY_SITE) {                                                                     \
        using namespace ascpy::model;                                                           \
        constexpr bool is_along_rows = std::is_same_v<pattern, Pattern::Reduce::AR>;            \
        static_assert(is_along_rows || std::is_same_v<pattern, Pattern::Reduce::RA>,            \
                      #Name " takes the patterns AR and RA");                                   \
        static_assert(Takes<T>(types), #Name " does not take this element type");               \
        RunFold({#Name, Fold::fold, is_along_rows, isReuseSource, srcShape[0], srcShape[1]},    \
                Tensor(dst), Tensor(src), temporary, site);                                     \
    }
#define ASCPY_FOLD(Name, fold, types)                                      \
    ASCPY_FOLD_FORM(Name, fold, types, Temporary::kStack, const uint32_t*) \
    ASCPY_FOLD_FORM(Name, fold, types, space, const LocalTensor<uint8_t>& space, const uint32_t*)
ASCPY_FOLD(ReduceSum, kSum, kInt32s | kInt64s | kSetOf<float>)
ASCPY_FOLD(ReduceMean, kMean, kSetOf<float>)
ASCPY_FOLD(ReduceMax, kMax, kReals)
ASCPY_FOLD(ReduceMin, kMin, kReals)
ASCPY_FOLD(ReduceProd, kProd, kSetOf<float>)
ASCPY_FOLD(ReduceAny, kAny, kSetOf<uint8_t> | kSetOf<float>)
ASCPY_FOLD(ReduceAll, kAll, kSetOf<uint8_t> | kSetOf<float>)
#undef ASCPY_FOLD
#undef ASCPY_FOLD_FORM

}  // namespace AscendC
