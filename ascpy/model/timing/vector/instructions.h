// The cycles for which each vector instruction holds its unit. constants.h explains the labels.
#pragma once

#include <cstdint>

#include "timing/vector/work.h"

namespace ascpy::model::rates {

using timing::Kind;
using timing::Work;

// Instructions, each on one register. published: the manual's tables of the Reg API's theoretical
// rates and of dual issue.
inline constexpr Work kSimple{Kind::kSimple};
inline constexpr Work kInteger{Kind::kInteger, 2};  // add, multiply, negate, Abs and Arange
inline constexpr Work kSlowFloats{Kind::kSlow, 4};
inline constexpr Work kSlowHalves{Kind::kSlow, 8};
inline constexpr Work kFloatCast{Kind::kCast};     // between float and half or bfloat16_t
inline constexpr Work kOtherCast{Kind::kCast, 2};  // also Truncate
inline constexpr Work kReduce{Kind::kReduce};
inline constexpr Work kHistogram{Kind::kReduce, 8};
inline constexpr Work kShuffle{Kind::kShuffle};     // interleave, pack, and spreading one lane
inline constexpr Work kPermute{Kind::kShuffle, 4};  // also Unsqueeze and MaskGenWithRegTensor
inline constexpr Work kSqueeze{Kind::kShuffle, 5};
inline constexpr Work kLoad{Kind::kLoad};
inline constexpr Work kWideLoad{Kind::kWideLoad};
inline constexpr Work kStore{Kind::kStore};
inline constexpr Work kWideStore{Kind::kStore, 2};
// fitted: bank_conflict_3510. Each beat of a conflict takes the published time again.
inline constexpr Work kStridedLoad{Kind::kStridedLoad, 2};
inline constexpr Work kStridedStore{Kind::kStridedStore, 2};
inline constexpr Work kGather{Kind::kGather, 2};
inline constexpr Work kScatter{Kind::kScatter, 2};
// assumed: the published 32 bytes a cycle hold for a whole register, though these move one block.
inline constexpr Work kUnalignedStart = Work{Kind::kLoad, 8}.Assumed();
inline constexpr Work kUnalignedEnd = Work{Kind::kStore, 8}.Assumed();
// fitted: gelu_ and softmax_high_performance. It waits in the queue, but takes no arithmetic unit.
inline constexpr Work kMakeMask{Kind::kMakeMask};
inline constexpr Work kAddress{Kind::kAddress};
inline constexpr Work kSortRepeat = Work{Kind::kSort, 16}.Assumed();  // assumed: sorts 32 pairs
inline constexpr Work kMergePair = Work{Kind::kSort}.Assumed();  // assumed: for each pair written
inline constexpr Work kStoresThenLoads =
    timing::Barrier(timing::Accesses::kStores, timing::Accesses::kLoads);

inline constexpr Work kStoresInOrder =
    timing::Barrier(timing::Accesses::kStores, timing::Accesses::kStores);

}  // namespace ascpy::model::rates
