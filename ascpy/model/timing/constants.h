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

// The cube core. Its examples are matmul_high_performance and data_copy.
inline constexpr double kMmadGap = 2;         // fitted: case 8, from one Mmad to the next
inline constexpr double kMmadFill = 90;       // fitted: cases 0 and 1, for an Mmad on an idle pipe
inline constexpr double kL1ReadStart = 13.5;  // fitted: cases 0 and 1, for each LoadData
inline constexpr double kL1FillBytesPerCycle = 98;  // fitted: case 5, from GM to L1
inline constexpr double kL1FillLatency = 570;       // fitted: cases 2 and 3, from L2 as from GM
inline constexpr double kShortestL1Row = 1;         // assumed
inline constexpr double kDrainBytesPerCycle = 75;   // fitted: case 7, from L0C to GM
// published: the manual's table of the cube's theoretical rates.
inline constexpr double kL0BytesPerCycle = 256;     // from L1 to L0A or L0B
inline constexpr double kTableBytesPerCycle = 32;   // from L1 to the bias table, and scales
inline constexpr double kGroupBytesPerCycle = 128;  // between UB, L1 and L0C
inline constexpr double kDrainSumsPerCycle = 64;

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
inline constexpr uint32_t kL2LineBytes = 512;  // published: the guide to same-address access
inline constexpr uint32_t kL2Ways = 16;        // fitted: add_high_performance, case 5
// assumed: the least that is moved. The loads of 128 B in data_copy show only that it is no more.
inline constexpr uint32_t kL2SectorBytes = 128;
// assumed: a line serves one core at a time, at a core's share of L2's rate.
inline constexpr double kLineTurn = 10.4;

}  // namespace ascpy::model::rates
