// The rows that a plain copy moves.
#pragma once

#include <cstdint>
#include <optional>

namespace ascpy::model {

// A copy between GM and a local memory, in bytes. Pitches are from start to start.
struct CopyRows {
    const char* name;
    uint64_t count;
    uint64_t bytes;
    int64_t gm_pitch;
    uint64_t local_pitch;
};

// What a load puts around each row.
struct RowPadding {
    uint32_t element_bytes = 1;
    uint32_t left = 0;
    uint32_t right = 0;
    bool every_row = true;  // or only after the last
    std::optional<uint64_t> value;
};

}  // namespace ascpy::model
