// The tiling fields that scale_kernel.h reads, all int64_t, in the order that __init__.py packs.
#pragma once

#include "scale_struct.h"

template <int64_t kRank>
struct ScaleTilingData {
    struct {
        int64_t axis, a_i, a_o, a_i_tail;
    } split;
    struct {
        int64_t tiles_main, cores_tail;
    } multicore;
    int64_t per_buf_bytes;
    int64_t has_bias;
    int64_t max_bro_shape[kRank];
    int64_t input_strides[kMaxInputSlots][kRank];
    int64_t output_shapes[kMaxOutputSlots][kRank];
    int64_t output_strides[kMaxOutputSlots][kRank];
};
