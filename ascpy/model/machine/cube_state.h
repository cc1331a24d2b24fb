// What only a cube core has, beside its memories.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "api/cube/fixpipe.h"
#include "api/cube/load_windows.h"
#include "api/matmul/engine.h"
#include "checks/ordering.h"
#include "machine/local_ref.h"
#include "machine/range_map.h"

namespace ascpy::model {

inline constexpr uint64_t kFractalRows = 16;
inline constexpr uint64_t kFractalBytes = kFractalRows * kBlockBytes;
// In L0C, a fractal is 16 by 16 sums of four bytes.
inline constexpr uint64_t kSumRowBytes = kFractalRows * 4;
inline constexpr uint64_t kSumFractalBytes = kFractalRows * kSumRowBytes;
inline constexpr uint64_t kSumFractals = kL0cBytes / kSumFractalBytes;

constexpr uint64_t CountOf(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit; }

// The device has a bit for each half of a fractal, and calls flip both.
struct UnitFlag {
    bool is_set = false;
    bool is_just_drained = false;
    // Of the call that last flipped it.
    Site site = Site::Unknown();
    Clock started{};
    Clock finished{};
};

// The MX scales of L0A or L0B, each at a sixteenth of its elements' address.
struct MxScales {
    static constexpr uint64_t kAddressRatio = 16;
    static constexpr uint64_t kBytes = Describe(Memory::kL0a).bytes / kAddressRatio;

    MxScales() { tags.fill(kUnloadedScale); }

    std::array<uint8_t, kBytes> data{};
    std::array<Tag, kBytes> tags;
};

struct CubeState {
    MxScales& ScalesOf(Memory memory) { return scales[memory == Memory::kL0b]; }

    std::array<UnitFlag, kSumFractals> unit_flags;
    // What Mmads too short for the hardware to order have written.
    RangeMap<Access> short_mmads;
    MxScales scales[2];
    MatmulEngine matmul;

    // The registers of DataCopy from L0C.
    std::optional<uint64_t> quant_word;
    std::optional<LocalRef> quant_table;
    std::optional<AscendC::Nz2NdParams> matrices;
    // The registers of LoadData in three dimensions.
    std::optional<FeatureMap> feature_map;
    std::optional<uint32_t> window_padding;
    std::optional<AscendC::LoadDataRepeatParamWithStride> window_repeats;

    // A fault does not unwind, so calls borrow these.
    std::vector<float> floats[4];
    std::vector<uint8_t> bytes[4];
    std::vector<uint32_t> words[2];
    std::vector<int64_t> totals;
    std::vector<uint8_t> column_scales[2];  // bytes, and their tags
};

}  // namespace ascpy::model
