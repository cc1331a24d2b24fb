// Every constant of the timing model, for an Ascend 950PR. Times are in cycles.
//
// published: stated by the vendor. fitted: chosen to match the vendor's measurements, which
// benchmarks/timing_fit.py repeats. assumed: no measurement settles it.
#pragma once

#include <cstdint>

namespace ascpy::model::rates {

// The chip.
inline constexpr double kCyclesPerUs = 1650;    // published
inline constexpr int kCores = 64;               // published
inline constexpr double kGmBytesPerUs = 1.6e6;  // published: shared by all reads and writes
inline constexpr double kLaunch = 1500;         // fitted: a task's time outside its cores
inline constexpr double kNextBlock = 200;       // assumed: a core turns to a waiting block
inline constexpr double kSyncAll = 500;         // assumed: a round trip through GM

// The scalar pipe.
inline constexpr double kDispatch = 12;          // fitted: prepares and queues one instruction
inline constexpr uint32_t kQueueDepth = 32;      // assumed: instructions waiting for one pipe
inline constexpr double kScalarAccess = 10;      // fitted: one element of UB, or of cached GM
inline constexpr uint32_t kCacheLineBytes = 64;  // published
inline constexpr uint32_t kCacheLines = 256;     // assumed; a miss waits kGmLatency

// The copy pipes.
inline constexpr double kCopyStart = 31;          // fitted
inline constexpr double kBurstStart = 0.25;       // fitted
inline constexpr uint64_t kShortestBurst = 128;   // assumed: bytes that any burst costs
inline constexpr double kPipeBytesPerCycle = 32;  // fitted: one core, each way
inline constexpr double kGmLatency = 240;         // fitted: the next copy runs meanwhile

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
