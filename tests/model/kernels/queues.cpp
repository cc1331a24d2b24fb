// Misuse of TPipe, queues and pools, and data that was never written.
#include "cases.h"

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    TPipe pipe;
    InQueue in, other;
    OutQueue out;
    pipe.InitBuffer(in, 2, 512);
    pipe.InitBuffer(other, 1, 512);
    pipe.InitBuffer(out, 1, 512);
    LocalTensor<float> tile = in.AllocTensor<float>();
    DataCopyPad(tile, gx, Floats(100), {});
    const auto hand_over = [&] {
        in.EnQue(tile);
        tile = in.DeQue<float>();
    };

    CASE(compute_before_deque) {
        TakeFrom(pipe, a, b);
        in.EnQue(tile);
        if (!wrong) in.DeQue<float>();
        Adds(a, tile, 1.0f, 64);  // race: MTE2_V
        if (wrong) in.DeQue<float>();
    }
    CASE(an_input_queue_does_not_order_a_store) {
        hand_over();
        if (!wrong) Sync<HardEvent::V_MTE3>();
        DataCopy(gz, tile, 64);  // race: MTE2_MTE3
    }
    CASE(compute_after_enque) {
        auto result = out.AllocTensor<float>();
        if (wrong) out.EnQue(result);
        Duplicate(result, 1.0f, 64);
        if (!wrong) out.EnQue(result);
        result = out.DeQue<float>();
        DataCopy(gz, result, 64);  // race: V_MTE3
        out.FreeTensor(result);
    }
    CASE(a_tbuf_orders_nothing) {
        TakeFrom(pipe, a, b);
        TBuf<TPosition::VECIN> scratch;
        pipe.InitBuffer(scratch, 256);
        DataCopy(scratch.Get<float>(), gx, 64);
        scratch.EnQue(scratch.Get<float>());
        if (!wrong) Sync<HardEvent::MTE2_V>();
        Adds(a, scratch.DeQue<float>(), 1.0f, 64);  // race: MTE2_V
    }
    CASE(read_after_free) {
        auto result = out.AllocTensor<float>();
        Duplicate(result, 1.0f, 8);
        if (wrong) out.FreeTensor(result);
        result.GetValue(0);  // unbalanced: reads an element after it was freed
        if (!wrong) out.FreeTensor(result);
    }
    CASE(write_through_an_old_handle) {
        auto old = out.AllocTensor<float>();
        out.FreeTensor(old);
        auto fresh = out.AllocTensor<float>();
        Duplicate(wrong ? old : fresh, 1.0f, 8);  // unbalanced: after it was freed
        out.FreeTensor(fresh);
    }
    CASE(never_freed) {
        auto result = out.AllocTensor<float>();  // unbalanced: is never freed
        if (!wrong) out.FreeTensor(result);
    }
    CASE(never_dequeued) {
        auto result = out.AllocTensor<float>();
        out.EnQue(result);  // unbalanced: is never dequeued
        if (!wrong) out.FreeTensor(result = out.DeQue<float>());
    }
    CASE(freed_twice) {
        auto result = out.AllocTensor<float>();
        if (wrong) out.FreeTensor(result);
        out.FreeTensor(result);  // unbalanced: already freed
    }
    CASE(enqueued_twice) {
        in.EnQue(tile);
        if (!wrong) in.DeQue<float>();
        in.EnQue(tile);  // unbalanced: has been in the queue
        in.DeQue<float>();
    }
    CASE(tensor_of_another_queue) {
        auto second = (wrong ? other : in).AllocTensor<float>();
        in.FreeTensor(second);  // unbalanced: not this queue's
    }
    CASE(deeper_than_the_queue) {
        auto second = in.AllocTensor<float>();
        in.EnQue(tile);
        if (!wrong) in.DeQue<float>();
        in.EnQue(second);  // unbalanced: depth 1
        in.DeQue<float>();
        if (wrong) in.DeQue<float>();
        in.FreeTensor(second);
    }
    CASE(deque_of_an_empty_queue) {
        if (!wrong) in.EnQue(tile);
        in.DeQue<float>();  // deadlock: EnQue
    }
    CASE(no_free_buffer) {
        auto result = out.AllocTensor<float>();
        if (!wrong) out.FreeTensor(result);
        result = out.AllocTensor<float>();  // deadlock: all in use
        out.FreeTensor(result);
    }
    CASE(queue_with_no_buffers) {
        InQueue bare;
        if (!wrong) pipe.InitBuffer(bare, 1, 32);
        auto taken = bare.AllocTensor<float>();  // bad-argument: InitBuffer
        bare.FreeTensor(taken);
    }
    CASE(tbuf_with_no_buffer) {
        TBuf<> bare;
        if (!wrong) pipe.InitBuffer(bare, 32);
        bare.Get<float>();  // bad-argument: InitBuffer
    }
    CASE(pool_with_no_memory) {
        TBufPool<TPosition::VECCALC> pool;
        TBuf<> scratch;
        if (!wrong) pipe.InitBufPool(pool, 32);
        pool.InitBuffer(scratch, 32);  // bad-argument: InitBufPool
    }
    CASE(shared_pools_take_turns) {
        TBufPool<TPosition::VECCALC> first, second;
        TBuf<> loaded, computed;
        pipe.InitBufPool(first, 256);
        pipe.InitBufPool(second, 256, first);
        first.InitBuffer(loaded, 256);
        DataCopy(loaded.Get<float>(), gx, 64);
        if (!wrong) PipeBarrier<PIPE_ALL>();
        first.Reset();
        second.InitBuffer(computed, 256);
        Duplicate(computed.Get<float>(), 1.0f, 64);  // race: MTE2_V
    }
    CASE(empty_buffer) {
        TBuf<> scratch;
        pipe.InitBuffer(scratch, !wrong);  // bad-argument: 0 bytes
    }
    CASE(second_pipe) {
        if (wrong) TPipe second;  // bad-argument: a second TPipe
    }
    CASE(hundred_values_loaded_and_128_lanes_summed) {
        TakeFrom(pipe, a, b);
        hand_over();
        ReduceSum(a, tile, b, wrong ? 128 : 100);
        Sync<HardEvent::V_MTE3>();
        DataCopyPad(gz, a, Floats(1));  // uninitialized: unwritten bytes of the 512-byte buffer
    }
    CASE(garbage_is_quiet_until_it_is_stored) {
        TakeFrom(pipe, a, b);
        hand_over();
        Adds(a, tile, 1.0f, 128);
        DataCopy(b, a, 128);
        Sync<HardEvent::V_MTE3>();
        DataCopyPad(gz, b, Floats(wrong ? 128 : 100));  // uninitialized: argument 'z', first at byte 400
    }
    CASE(garbage_as_a_scalar) {
        tile.GetValue(wrong ? 104 : 99);  // uninitialized: as a scalar
    }
    CASE(what_the_last_tile_left_behind) {
        for (int i = 0; i < 2; ++i) {
            auto result = out.AllocTensor<float>();
            Duplicate(result, 1.0f, wrong && i == 1 ? 32 : 64);
            out.EnQue(result);
            result = out.DeQue<float>();
            DataCopy(gz, result, 64);  // uninitialized: first at byte 128
            out.FreeTensor(result);
        }
    }
    CASE(padding_with_no_value) {
        TakeFrom(pipe, a, b);
        DataCopyPad(a, gx, Floats(5), {!wrong, 0, 3, 0});
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(gz, a, 8);  // uninitialized: padding
    }
    CASE(another_cores_ub, 2) {
        TakeFrom(pipe, a, b);
        if (core == 0 || !wrong) a.SetValue(0, 1);
        a.GetValue(0);  // uninitialized: on core 1
    }

    in.FreeTensor(tile);
}
