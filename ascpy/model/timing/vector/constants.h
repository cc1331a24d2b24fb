// The constants of the vector unit of an Ascend 950PR. Times are in cycles.
//
// published: stated by the vendor. fitted: chosen to match the vendor's measurements in the example
// that is named, which benchmarks/timing_fit repeats. assumed: no measurement settles it.
#pragma once

#include <cstdint>

namespace ascpy::model::rates {

// What the unit does at once.
inline constexpr uint32_t kArithmeticUnits = 2;  // published: dual issue
// fitted: gelu_high_performance, case 2. How much of its time a slow instruction keeps others out.
inline constexpr uint32_t kSlowQuarters = 3;
inline constexpr uint32_t kWritePorts = 2;  // published: registers written in a cycle
inline constexpr uint32_t kUbShares = 4;    // of UB's cycle
inline constexpr uint32_t kLoadShares = 2;  // published: two loads, or a load and a store
// fitted: add_ and gelu_high_performance. Half of the time, a store meets that load in a bank.
inline constexpr uint32_t kStoreShares = 3;
// fitted: trait and gelu_high_performance. Instructions that wait to be issued, in any order.
inline constexpr uint32_t kWindow = 48;
// published: the guide to dual issue. In the order of File.
inline constexpr uint32_t kRegisters[] = {32, 8, 8};

// From an instruction's last cycle on its unit until its result can be used. None is published.
inline constexpr uint32_t kSimpleLatency = 3;              // fitted: bank_conflict_3510, case 8
inline constexpr uint32_t kIntegerLatency = 3;             // fitted: trait
inline constexpr uint32_t kSlowLatency = 19;               // fitted: softmax_high_performance
inline constexpr uint32_t kReduceLatency = 22;             // fitted: softmax_high_performance
inline constexpr uint32_t kShuffleLatency = 9;             // fitted: softmax_high_performance
inline constexpr uint32_t kCastLatency = kShuffleLatency;  // assumed
inline constexpr uint32_t kLoadLatency = 5;     // fitted: softmax_high_performance, case 1
inline constexpr uint32_t kStoreDelay = 11;     // fitted: the same; until a barrier lets others by
inline constexpr uint32_t kGatherLatency = 24;  // fitted: bank_conflict_3510; also Scatter's

// fitted: add_ and softmax_high_performance. For a vector function, or a call on tensors.
inline constexpr uint32_t kFunctionStart = 18;
// fitted: softmax_high_performance, cases 2 and 4. The least from one loop's start to the next's.
inline constexpr uint32_t kLoopInterval = 6;

}  // namespace ascpy::model::rates
