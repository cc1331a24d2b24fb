// State that nothing has set, padding and bits with no value, and raw reads.
#include "cases.h"

// clang-format off
extern "C" __global__ __vector__ void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const LocalTensor<uint8_t> bits(TPosition::VECCALC, 0, 32), other(TPosition::VECCALC, 32, 32);
    const LocalTensor<half> halves(TPosition::VECCALC, 1024, 128);
    const LocalTensor<int32_t> integers = a.ReinterpretCast<int32_t>();
    const auto drain = [] { PipeBarrier<PIPE_ALL>(); };
    const auto load = [&](uint32_t count, const DataCopyPadExtParams<float>& padding = {}) {
        drain();
        DataCopyPad(a, gx, Floats(count), padding);
        drain();
    };
    const auto store = [&](const LocalTensor<float>& tile, uint32_t count) {
        drain();
        DataCopyPad(gz, tile, Floats(count));  // at store
    };
    const auto select = [&](uint32_t count) {
        Duplicate(b, 1.0f, 64);
        Select(b, bits, b, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
        store(b, count);
    };
    __ubuf__ float* const in_ub = reinterpret_cast<__ubuf__ float*>(a.GetPhyAddr());
    __gm__ float* const in_gm = reinterpret_cast<__gm__ float*>(x);

    CASE(a_cast_reads_the_scale) {
        if (!wrong) InitSocState();
        load(64);
        Cast(halves, integers, RoundMode::CAST_NONE, 64);  // uninitialized: the scale
    }
    CASE(the_mask_state_is_read) {
        if (!wrong) InitSocState();
        Duplicate<float, false>(a, 1.0f, MASK_PLACEHOLDER, 1, 1, 8);  // uninitialized: the mask state
    }
    const Frame frame;
    CASE(padding_is_summed) {
        load(60, {!wrong, 0, 4, 0});
        ReduceSum(b, a, b[8], 64, 1, 8);
        store(b, 1);  // uninitialized at store: padding that was given no value
    }
    CASE(padding_is_computed_on_and_stored) {
        load(61);
        Exp(b, a, 64);
        store(b, wrong ? 62 : 61);  // uninitialized at store: first at byte 244
    }
    CASE(padding_takes_the_value_of_another_copy) {
        SetPadValue(2.0f);
        load(8, {true, 0, 0, wrong ? 3.0f : 2.0f});
        load(6, {false, 0, 2, 0});
        store(a, 8);  // uninitialized at store: padding
    }
    CASE(padding_at_no_side_is_not_what_was_set) {
        SetPadValue(2.0f);
        load(6, {false, 0, static_cast<uint8_t>(wrong ? 0 : 2), 0});
        store(a, 8);  // uninitialized at store: padding
    }
    CASE(a_compared_tail_chooses) {
        load(59);
        Compares(bits, a, 9.0f, CMPMODE::GT, 64);
        select(wrong ? 60 : 59);  // uninitialized at store: a comparison of lanes that held no value
    }
    CASE(compared_tails_are_combined) {
        load(59);
        Compares(bits, a, 9.0f, CMPMODE::GT, 64);
        load(61);
        Compares(other, a, 1e9f, CMPMODE::LT, 64);
        const auto words = bits.ReinterpretCast<uint16_t>();
        And(words, words, other.ReinterpretCast<uint16_t>(), 4);
        Not(words, words, 4);
        select(wrong ? 60 : 59);  // uninitialized at store: first at byte 236
    }
    CASE(a_compared_tail_is_masked_off) {
        load(59);
        Compares(bits, a, 9.0f, CMPMODE::GT, 64);
        const auto words = bits.ReinterpretCast<uint16_t>(), keep = other.ReinterpretCast<uint16_t>();
        Duplicate<uint16_t>(keep, wrong ? 0x0FFF : 0x07FF, 4);
        And(words, words, keep, 4);
        store(bits.ReinterpretCast<float>(), 2);  // uninitialized at store: first at byte 7
    }
    CASE(a_compared_tail_gathers) {
        load(59);
        Compares(bits, a, 9.0f, CMPMODE::GT, 64);
        uint64_t kept;
        GatherMask(b, a, bits.ReinterpretCast<uint32_t>(), true, wrong ? 60 : 59, {1, 1, 8, 8}, kept);  // uninitialized: as a GatherMask pattern
    }
    CASE(a_compared_tail_is_stored_from_a_register) {
        load(59);
        {
            Reg::RegTensor<float> values;
            Reg::MaskReg all = Reg::CreateMask<float>(), chosen;
            Reg::LoadAlign(values, in_ub);
            Reg::Compares<float, CMPMODE::GT>(chosen, values, 9.0f, all);
            __ubuf__ uint32_t* const packed = reinterpret_cast<__ubuf__ uint32_t*>(bits.GetPhyAddr());
            Reg::StoreAlign(packed, chosen);
            Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
            Reg::LoadAlign(chosen, packed);
            Reg::Duplicate(values, 1.0f, chosen);
            Reg::StoreAlign(reinterpret_cast<__ubuf__ float*>(b.GetPhyAddr()), values, all);
        }
        store(b, wrong ? 60 : 59);  // uninitialized at store: first at byte 236
    }
    CASE(the_compare_mask_is_read) {
        TPipe pipe;
        TakeFrom(pipe, a, b);
        load(64);
        if (!wrong) Compare(a, a, CMPMODE::EQ, 64, {});
        GetCmpMask(b);
        store(b, 2);  // uninitialized at store: the compare-mask register
    }
    CASE(the_compare_mask_chooses) {
        TPipe pipe;
        TakeFrom(pipe, a, b);
        load(64);
        if (!wrong) SetCmpMask(a);
        Select<float, SELMODE::VSEL_CMPMASK_SPR>(b, a, a, 1, {});
        store(b, 64);  // uninitialized at store: the compare-mask register
    }
    CASE(the_scale_is_read) {
        InitSocState();
        load(64);
        if (!wrong) SetDeqScale(half(2));
        AddDeqRelu(halves, integers, integers, 64);  // uninitialized: the scale
    }
    CASE(the_scale_is_reset) {
        SetDeqScale(half(2));
        if (wrong) InitSocState();
        load(64);
        CastDeq(halves, integers, 64);  // uninitialized: the scale
    }
    CASE(the_sign_of_a_scale) {
        load(64);
        SetDeqScale(1.0f, 0, !wrong);
        CastDeq<int8_t, int16_t, false>(b.ReinterpretCast<int8_t>(), a.ReinterpretCast<int16_t>(), 128);  // bad-argument: saturates results as uint8
    }
    CASE(the_last_sum_is_read) {
        TPipe pipe;
        TakeFrom(pipe, a, b);
        load(64);
        ReduceSum(b, a, b[8], 64);
        wrong ? float(GetAccVal<half>()) : GetAccVal<float>();  // uninitialized: the last sum
    }
    CASE(the_address_register_is_read) {
        if (!wrong) ClearSpr<SpecialPurposeReg::AR>();
        GetSpr<SpecialPurposeReg::AR>();  // uninitialized: the AR register
    }
    CASE(the_atomic_configuration_is_read) {
        if (!wrong) SetStoreAtomicConfig<AtomicDtype::ATOMIC_F32, AtomicOp::ATOMIC_SUM>();
        uint16_t type, operation;
        GetStoreAtomicConfig(type, operation);  // uninitialized: nothing has set
    }
    CASE(lanes_are_read_as_a_count) {
        SetVectorMask<float>(6);
        if (wrong) SetMaskCount();
        Duplicate<float, false>(a, 1.0f, MASK_PLACEHOLDER, 1, 1, 8);  // bad-argument: a mask of 6 lanes
    }
    CASE(a_lone_repeat_has_strides) {
        load(256);
        uint64_t from[16], to[16];
        for (int i = 0; i < 16; ++i) from[i] = a[8 * i].GetPhyAddr(), to[i] = b[8 * i].GetPhyAddr();
        TransDataTo5HD<half>(to, from, {false, false, static_cast<uint8_t>(wrong ? 1 : 2), 16, 16});  // bad-argument: one repeat
    }
    CASE(an_atomic_store_of_another_dtype) {
        load(8);
        wrong ? SetAtomicAdd<int32_t>() : SetAtomicAdd<float>();
        store(a, 8);  // bad-argument at store: as int32
        SetAtomicNone();
    }
    CASE(a_raw_read_leaves_its_argument) {
        float sum = 0;
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: bytes [4000, 4004) of argument 'x'
        for (uint32_t i = 0; i < kCount + wrong; ++i) sum += in_gm[i];
        gz.SetValue(0, sum);
    }
    CASE(a_raw_store_of_zero_leaves_its_argument) {
        PipeBarrier<PIPE_ALL>();  // out-of-bounds: of argument 'z'
        for (uint32_t i = 0; i < kCount + wrong; ++i) reinterpret_cast<__gm__ float*>(z)[i] = 0;
    }
    CASE(a_raw_read_finds_no_value) {
        float sum = 0;
        PipeBarrier<PIPE_ALL>();  // uninitialized: through a raw pointer
        for (int i = 0; i < 20; ++i) in_ub[i] = i;
        for (int i = 0; i < 20 + wrong; ++i) sum += in_ub[i];
        gz.SetValue(0, sum);
    }
    CASE(a_raw_store_gives_only_its_own_byte_a_value) {
        *reinterpret_cast<__ubuf__ uint8_t*>(bits.GetPhyAddr()) = 1;
        bits.GetValue(wrong);  // uninitialized: as a scalar
    }
    CASE(a_later_raw_read_races) {
        load(8);
        DataCopy(a[8], gx, 8);  // race: a raw pointer after this line
        float sum = 0;
        for (int i = 0; i < 8 + wrong; ++i) sum += in_ub[i];
        gz.SetValue(0, sum);
    }
}
