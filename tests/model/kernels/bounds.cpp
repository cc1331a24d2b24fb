// Bounds, alignment, capacity and the ranges of fields.
#include "cases.h"

__aicore__ int Recurse(volatile int depth) { return depth == 0 ? 0 : Recurse(depth - 1) + depth; }

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;

    CASE(last_step_loads_a_whole_tile) {
        for (uint32_t at = 0; at < kCount; at += 256) {
            const uint32_t count = wrong || kCount - at > 256 ? 256 : kCount - at;
            DataCopy(a, gx[at], count);  // out-of-bounds: reads bytes [3072, 4096) of argument 'x', which has 4000
            PipeBarrier<PIPE_MTE2>();
        }
    }
    CASE(store_past_the_end) {
        DataCopy(a, gx, 16);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopyPad(gz[990], a, Floats(wrong ? 11 : 10));  // out-of-bounds: writes bytes [3960, 4004) of argument 'z'
    }
    CASE(store_before_the_start) {
        DataCopy(a, gx, 16);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(Global(z - (wrong ? 32 : 0)), a, 16);  // out-of-bounds: bytes [-32, 32) of argument 'z'
    }
    CASE(pointer_that_reaches_the_next_argument) {
        DataCopy(a, Global(x + (wrong ? 4256 : 0)), 8);  // out-of-bounds: of argument 'x'
    }
    CASE(offset_above_32_bits) {
        DataCopy(a, gx[wrong ? 1ULL << 32 : 0], 8);  // out-of-bounds: bytes [17179869184, 17179869216)
    }
    CASE(last_row_past_the_end) {
        DataCopy(a, gx, DataCopyParams(wrong ? 6 : 5, 1, 24, 0));  // out-of-bounds: bytes [4000, 4032)
    }
    CASE(scalar_load_past_the_end) {
        gx.GetValue(wrong ? kCount : kCount - 1);  // out-of-bounds: GetValue reads
    }
    CASE(scalar_store_past_the_end) {
        gz.SetValue(wrong ? kCount : kCount - 1, 1);  // out-of-bounds: SetValue writes
    }
    CASE(raw_store_past_the_end) {
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: a raw pointer after this line
        reinterpret_cast<volatile __gm__ float*>(z)[wrong ? kCount : 0] = 1;
    }
    CASE(nddma_past_the_end) {
        const NdDmaParams<float, 2> params{{{1, wrong ? 993u : 992u}, {1, 8}, {8, 2}}, 0};
        DataCopy(a, gx, params);  // out-of-bounds: of argument 'x'
    }
    CASE(global_tensor_with_no_buffer) {
        DataCopy(a, wrong ? GlobalTensor<float>() : gx, 8);  // bad-argument: SetGlobalBuffer
    }
    CASE(load_into_the_next_tensor) {
        DataCopy(a, gx, wrong ? 264 : 256);  // out-of-bounds: writes dst at bytes [0, 1056) of the 1024-byte buffer
    }
    CASE(store_from_past_a_view) {
        DataCopy(a, gx, 256);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(gz, a[248], wrong ? 16 : 8);  // out-of-bounds: reads src at bytes [992, 1056)
    }
    CASE(view_before_its_tensor) {
        DataCopy(b[8][wrong ? -16 : -8], gx, 8);  // out-of-bounds: bytes [-32, 0)
    }
    CASE(local_scalar_past_the_end) {
        a.SetValue(wrong ? 256 : 255, 1);  // out-of-bounds: SetValue writes
    }
    CASE(view_larger_than_its_buffer) {
        TPipe pipe;
        TBuf<> scratch;
        pipe.InitBuffer(scratch, 64);
        scratch.GetWithOffset<float>(wrong ? 9 : 8, 32);  // out-of-bounds: 64-byte buffer
    }
    CASE(local_tensor_with_no_buffer) {
        DataCopy(wrong ? LocalTensor<float>() : a, gx, 8);  // bad-argument: never given memory
    }
    CASE(local_array_index) {
        volatile int32_t values[4] = {};
        values[wrong ? 4 : 3] = 1;  // out-of-bounds: outside its array
    }
    CASE(null_pointer) {
        volatile float value = 0;
        volatile float* volatile pointer = wrong ? nullptr : &value;
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: in no argument
        *pointer = 1;
    }
    CASE(pointer_past_a_local_array) {
        const auto clear = [](volatile float* values, int count) __attribute__((noinline)) {
            for (int i = 0; i < count; ++i) values[i] = 0;
        };
        volatile float values[4];
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: past a local array
        clear(values, wrong ? 1 << 20 : 4);
    }
    CASE(stack_overflow) {
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: overflowed its stack
        gz.SetValue(0, Recurse(wrong ? -1 : 100));
    }
    CASE(copy_of_28_bytes) {
        DataCopy(a, gx, wrong ? 7 : 8);  // misaligned: DataCopyPad
    }
    CASE(load_to_an_unaligned_view) {
        DataCopyPad(a[wrong ? 1 : 8], gx, Floats(3), {});  // misaligned: byte 4 of
    }
    CASE(store_from_an_unaligned_view) {
        DataCopy(a, gx, 16);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopyPad(gz, a[wrong ? 1 : 8], Floats(3));  // misaligned: reads src
    }
    CASE(gm_inside_an_element) {
        DataCopy(a, Global(x + (wrong ? 2 : 4)), 8);  // misaligned: byte 2 of argument 'x'
    }
    CASE(loop_stride_in_ub) {
        SetLoopModePara({2, 1, 32, wrong ? 48u : 64u, 0, 0}, DataCopyMVType::OUT_TO_UB);  // misaligned: loop1DstStride
    }
    CASE(double_buffers_overflow_ub) {
        TPipe pipe;
        InQueue in;
        TBuf<> scratch;
        pipe.InitBuffer(in, 2, 100 * 1024);
        pipe.InitBuffer(scratch, 48 * 1024 + wrong);  // ub-overflow: need 253984 bytes of UB, and only 253952 are usable: 1 x 49184 here, after 2 x 102400
    }
    CASE(allocator_overflows_ub) {
        LocalMemAllocator<> allocator;
        allocator.Alloc<float, 63480>();
        allocator.Alloc<float>(wrong ? 9 : 8);  // ub-overflow: ends at 253956
    }
    CASE(pool_overflows) {
        TPipe pipe;
        TBufPool<TPosition::VECCALC> pool;
        TBuf<> scratch;
        pipe.InitBufPool(pool, 64);
        pool.InitBuffer(scratch, wrong ? 65 : 64);  // ub-overflow: only 64 are usable
    }
    CASE(too_many_queue_buffers) {
        TPipe pipe;
        InQueue in;
        pipe.InitBuffer(in, wrong ? 29 : 28, 32);  // ub-overflow: mutex id
    }
    CASE(too_many_buffers) {
        TPipe pipe;
        TBuf<> scratch[65];
        for (int i = 0; i < 64 + wrong; ++i) pipe.InitBuffer(scratch[i], 32);  // ub-overflow: 65 buffers
    }
    CASE(position_outside_ub) {
        LocalTensor<float>(wrong ? TPosition::A1 : TPosition::VECIN, 0, 8);  // bad-argument: not in UB
    }
    CASE(too_many_rows) {
        const LocalTensor<float> large(TPosition::VECIN, 0, 32768);
        const DataCopyExtParams rows(wrong ? 4096 : 4095, 4, -4, 0, 0);
        DataCopyPad(large, gx, rows, {});  // bad-argument: 4096 for blockCount
    }
    CASE(gap_of_65536_blocks) {
        DataCopyPad(a, gx, {1, 4, 0, wrong ? 65536 : 65535, 0}, {});  // bad-argument: dstStride
    }
    CASE(negative_gap_on_a_store) {
        a.SetValue(0, 1);
        DataCopyPad(gz, a, DataCopyExtParams(1, 4, 0, wrong ? -4 : 0, 0));  // bad-argument: dstStride
    }
    CASE(part_of_an_element) {
        DataCopyPad(a, gx, {1, wrong ? 6u : 8u, 0, 0, 0}, {});  // bad-argument: whole number
    }
    CASE(padding_above_32_bytes) {
        DataCopyPad(a, gx, Floats(1), {true, 0, uint8_t(wrong ? 9 : 8), 0});  // bad-argument: rightPadding
    }
    CASE(padding_of_64_bit_elements) {
        const auto wide = a.ReinterpretCast<int64_t>();
        DataCopyPad(wide, Global<int64_t>(x), Floats(2), {true, 0, 1, wrong});  // bad-argument: only with 0
    }
    CASE(nddma_of_nothing) {
        DataCopy(a, gx, NdDmaParams<float, 1>{{{1}, {1}, {wrong ? 0u : 1u}}, 0});  // bad-argument: loopSize
    }
    CASE(nddma_rows_overlap) {
        const NdDmaParams<float, 2> params{{{1, 8}, {1, wrong ? 7u : 8u}, {8, 2}}, 0};
        DataCopy(a, gx, params);  // bad-argument: overlap or interleave
    }
    CASE(copy_onto_its_own_source) {
        DataCopy(a, gx, 32);
        Sync<HardEvent::MTE2_V>();
        DataCopy(a[wrong ? 8 : 16], a, 16);  // bad-argument: yet to read
    }
    CASE(zero_divisor) {
        gz.SetValue(0, which / (wrong ? core : 1));  // bad-argument: division by zero
    }
    CASE(failed_assertion) {
        ascendc_assert(!wrong, "tile %d is bad\n", 7);  // bad-argument: assertion failed: tile 7 is bad
    }
    CASE(trap) {
        if (wrong) Trap();  // bad-argument: Trap
    }
}
