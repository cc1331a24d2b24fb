// The constants of launches, the scalar pipe and memory, for an Ascend 950PR. Times are in cycles.
//
// published: stated by the vendor. fitted: chosen to match the vendor's measurements in the example
// that is named, which benchmarks/timing_fit repeats. assumed: no measurement settles it.
#pragma once

#include <cstdint>

namespace ascpy::model::rates {

inline constexpr double kCyclesPerUs = 1650;  // published: add_high_performance

// A launch. One dispatcher starts its blocks, one after another.
inline constexpr double kLaunch = 1930;      // fitted: grid_dim_config, before the first block
inline constexpr double kBlockStart = 24.4;  // fitted: grid_dim_config, for each block
inline constexpr double kNextBlock = 200;    // assumed: a core turns from one block to another
inline constexpr double kCoreSignal = 500;   // assumed: SyncAll or a signal, about one trip to GM

// The scalar pipe.
inline constexpr double kDispatch = 12;      // fitted: gelu_high_performance, for each instruction
inline constexpr double kScalarAccess = 10;  // fitted: add_high_performance, case 0
inline constexpr uint32_t kQueueDepth = 32;  // assumed: instructions that wait for one pipe
inline constexpr uint32_t kScalarCacheLines = 256;  // assumed

// One core's copy pipes.
inline constexpr double kCopyStart = 37;           // fitted: data_copy, loads of one row of 128 B
inline constexpr double kPipeBytesPerCycle = 128;  // fitted: trait, each way
// assumed: the slowest at which rows of 128 B, which the vendor advises, still reach L2's rate.
inline constexpr double kShortestBurst = 2;

// How long a copy's last byte takes to arrive. The pipe's next copy runs meanwhile.
inline constexpr double kGmLatency = 570;       // fitted: add_high_performance, case 1, and trait
inline constexpr double kBusyGmLatency = 1800;  // fitted: the same, case 2; while GM is never idle
inline constexpr double kBusyGmWindow = 1800;   // assumed: how far back "never" looks
inline constexpr double kStoreLatency = 85;     // fitted: trait
inline constexpr double kL2Latency = 285;       // assumed: half of GM's

// GM and L2, which all cores share.
inline constexpr double kGmBytesPerUs = 1.6e6;  // published: data_copy
inline constexpr double kL2BytesPerUs = 5.2e6;  // published: data_copy
// fitted: add_ and gelu_high_performance. Writing a byte takes GM as long as reading this many.
inline constexpr double kGmWriteCost = 1.4;
// fitted: data_copy, loads of 64 rows of 128 B. Fetching part of a line costs this many bytes more.
inline constexpr double kPartLineBytes = 12;
inline constexpr uint64_t kL2Bytes = 128 << 20;  // published: the guide to L2's CacheMode
inline constexpr uint32_t kL2LineBytes = 512;    // published: the guide to same-address access
inline constexpr uint32_t kL2SectorBytes = 128;  // fitted: data_copy, whose L2 counters count these
inline constexpr uint32_t kL2Ways = 16;          // fitted: add_high_performance, case 5
// assumed: a line serves one core at a time, at a core's share of L2's rate.
inline constexpr double kLineTurn = 10.4;

// The vector pipe.
inline constexpr double kVectorStart = 32;     // fitted: a call or a vector function
inline constexpr double kArithmeticSlots = 2;  // published: dual issue
inline constexpr double kMemoryBarrier = 20;   // assumed: drains the loads and stores

// Its instructions, each for one 256-byte register.
inline constexpr uint32_t kLoad = 1;            // published
inline constexpr uint32_t kStore = 1;           // published
inline constexpr uint32_t kStridedAccess = 2;   // published: block-strided, Gather and Scatter
inline constexpr uint32_t kSimple = 1;          // published: float arithmetic, logic, compare, move
inline constexpr uint32_t kInteger = 2;         // published: add, multiply, negate, Abs, Arange
inline constexpr uint32_t kSlowLanes = 16;      // published: Div, Exp, Ln, Sqrt, in lanes a cycle
inline constexpr uint32_t kFloatCast = 1;       // published: between float and half or bfloat16_t
inline constexpr uint32_t kOtherCast = 2;       // published: every other cast, and Truncate
inline constexpr uint32_t kReduce = 1;          // published
inline constexpr uint32_t kShuffle = 1;         // published: interleave, pack, mask logic
inline constexpr uint32_t kRegisterGather = 4;  // published: also Unsqueeze, MaskGenWithRegTensor
inline constexpr uint32_t kSqueeze = 5;         // published
inline constexpr uint32_t kHistogram = 8;       // published
inline constexpr uint32_t kSortRepeat = 16;     // assumed: sorts 32 pairs
inline constexpr uint32_t kMergePair = 1;       // assumed: for each pair that a merge writes
inline constexpr uint32_t kMakeMask = 0;        // assumed: issues beside the arithmetic
inline constexpr uint32_t kWideFactor = 2;      // assumed: software 64-bit and complex arithmetic
inline constexpr uint32_t kIntegerDivide = 30;  // assumed: software
inline constexpr uint32_t kSubnormalSteps = 8;  // assumed: software scaling around the instruction
inline constexpr uint32_t kDoubleCast = 60;     // assumed: software

}  // namespace ascpy::model::rates
