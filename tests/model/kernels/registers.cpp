// UB through the raw pointers of vector functions.
#include "cases.h"

using Pointer = __ubuf__ float*;
using Register = Reg::RegTensor<float>;
using Reg::MemType;

__aicore__ inline Pointer At(const LocalTensor<float>& tensor) {
    return reinterpret_cast<Pointer>(tensor.GetPhyAddr());
}

// clang-format off
__simd_vf__ inline void Move(Pointer to, Pointer from, uint32_t count, uint16_t repeats) {
    Register value;
    for (uint16_t i = 0; i < repeats; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        Reg::LoadAlign(value, from + i * 64);  // at load
        Reg::StoreAlign(to + i * 64, value, mask);  // at store
    }
}

__simd_vf__ inline void StoreThenLoad(Pointer to, Pointer through, bool waits) {
    Register stored, loaded;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::Duplicate(stored, 1.0f);
    Reg::StoreAlign(through, stored, all);
    if (waits) Reg::LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    Reg::LoadAlign(loaded, through);  // at reload
    Reg::StoreAlign(to, loaded, all);
}

__simd_vf__ inline void LoadThenStore(Pointer place, bool depends, bool waits) {
    Register loaded, stored;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign(loaded, place);
    Reg::Duplicate(stored, 1.0f);
    if (depends) Reg::Add(stored, stored, loaded, all);
    if (waits) Reg::LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
    Reg::StoreAlign(place, stored, all);  // at overwrite
}

__simd_vf__ inline void StoreTwice(Pointer place, bool waits) {
    Register first, second;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::Duplicate(first, 1.0f);
    Reg::Duplicate(second, 2.0f);
    Reg::StoreAlign(place, first, all);
    if (waits) Reg::LocalMemBar<MemType::VEC_STORE, MemType::VEC_STORE>();
    Reg::StoreAlign(place, second, all);  // at second_store
}

extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;
    DataCopy(a, gx, 256);
    Sync<HardEvent::MTE2_V>();

    CASE(store_then_load) {  // race at reload: from VEC_STORE to VEC_LOAD
        asc_vf_call<StoreThenLoad>(At(b), At(a), !wrong);
    }
    CASE(load_then_store) {  // race at overwrite: from VEC_LOAD to VEC_STORE
        asc_vf_call<LoadThenStore>(At(a), false, !wrong);
    }
    CASE(a_dependency_orders_load_and_store) {  // race at overwrite: LocalMemBar
        asc_vf_call<LoadThenStore>(At(a), !wrong, false);
    }
    CASE(store_twice) {  // race at second_store: from VEC_STORE to VEC_STORE
        asc_vf_call<StoreTwice>(At(b), !wrong);
    }
    CASE(load_runs_into_the_next_tensor) {  // out-of-bounds at load: bytes [1024, 
        asc_vf_call<Move>(At(b), At(a[128]), 128, wrong ? 3 : 2);
    }
    CASE(store_runs_into_the_next_tensor) {  // out-of-bounds at store: bytes [1024, 1028)
        Duplicate(b, 1.0f, 256);
        asc_vf_call<Move>(At(a[192]), At(b), wrong ? 65 : 64, 2);
    }
    CASE(unaligned_pointer) {  // misaligned at load: byte 4 of
        asc_vf_call<Move>(At(b), At(a) + (wrong ? 1 : 8), 64, 1);
    }
    CASE(load_before_the_copy_ends) {  // race at load: MTE2_V
        DataCopy(b, gx, 128);
        if (!wrong) Sync<HardEvent::MTE2_V>();
        asc_vf_call<Move>(At(a), At(b), 128, 2);
    }
    CASE(a_tail_load_may_overlap_a_copy) {  // race at load: MTE2_V
        Sync<HardEvent::V_MTE2>();
        DataCopy(a[wrong ? 64 : 72], gx, 64);
        asc_vf_call<Move>(At(b), At(a), 72, 2);
    }
    CASE(a_tail_load_may_leave_its_tensor) {
        const LocalTensor<float> small(TPosition::VECCALC, 0, 72);
        Duplicate(small, 1.0f, 72);
        asc_vf_call<Move>(At(b), At(small), wrong ? 128 : 72, 2);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, b, wrong ? 128 : 72);  // uninitialized: past the end of its tensor
    }
}
