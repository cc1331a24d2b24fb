// The vendor's dumps of memory by pointer. Here a pointer's type does not say which memory it is
// in, so there is no plain asc_dump.
#pragma once

#include "kernel_operator.h"

template <typename T>
void asc_dump_gm(T* input, uint32_t desc, uint32_t count,
                 ascpy::model::Site site = ascpy::model::Site::Here()) {
    using namespace ascpy::model;
    PrintTensor(GmRefOf(input), 0, {"asc_dump_gm", kTypeOf<T>, desc, 0, count, site});
}

#define ASCPY_DUMP(name, memory)                                                            \
    template <typename T>                                                                   \
    void name(T* input, uint32_t desc, uint32_t count,                                      \
              ascpy::model::Site site = ascpy::model::Site::Here()) {                       \
        using namespace ascpy::model;                                                       \
        const LocalRef ref = LocalRefAt(Memory::memory, reinterpret_cast<uint64_t>(input)); \
        PrintTensor(ref, 0, {#name, kTypeOf<T>, desc, 0, count, site});                     \
    }
ASCPY_DUMP(asc_dump_ubuf, kUb)
ASCPY_DUMP(asc_dump_l1buf, kL1)
ASCPY_DUMP(asc_dump_cbuf, kL0c)
#undef ASCPY_DUMP
