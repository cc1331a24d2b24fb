// The macros of an operator project's entry.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"
#include "machine/site.h"

namespace ascpy::model {

// Its instances in a built kernel tell ascpy/runtime/vendor/fields.py which structs the kernel
// reads.
template <typename Tiling>
[[gnu::noinline]] void NoteTiling(const Tiling* tiling) {
    asm volatile("" : : "r"(tiling));
}

template <typename Tiling>
const Tiling* PointToTiling(const void* pointer) {
    NoteTiling(static_cast<const Tiling*>(pointer));
    return static_cast<const Tiling*>(pointer);
}

template <typename Tiling>
Tiling ReadTiling(const void* pointer, Site site = Site::Here()) {
    Tiling tiling;
    NoteTiling(&tiling);
    ReadGm(GmRefOf(pointer), &tiling, sizeof tiling, false, "GET_TILING_DATA", site);
    return tiling;
}

// With no TILING_KEY_VAR defined the key is 0, and a kernel with no branch for 0 is a fault.
bool MatchesUnsetKey(uint64_t key, Site site);

struct UnsetKey {
    bool operator==(SitedIndex<uint64_t> key) const { return MatchesUnsetKey(key.value, key.site); }
};

}  // namespace ascpy::model

inline constexpr ascpy::model::UnsetKey TILING_KEY_VAR;
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
    KERNEL_TYPE_AICORE,
    KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE,
    KERNEL_TYPE_MIX_VECTOR_CORE,
    KERNEL_TYPE_MAX,
};

// ascpy/runtime/build/kernel_type.py reads these from the preprocessed source.
#ifdef ASCPY_KEEP_KERNEL_TYPES
#define KERNEL_TASK_TYPE(key, type) KERNEL_TASK_TYPE(TILING_KEY_VAR, key, type)
#else
#define KERNEL_TASK_TYPE_DEFAULT(type) \
    static_assert((type) <= KERNEL_TYPE_MIX_AIC_1_2, "the Ascend 950 has no such kernel type")
#define KERNEL_TASK_TYPE(key, type) KERNEL_TASK_TYPE_DEFAULT(type)
#endif

// ascpy/runtime/vendor/keys.py finds the struct of an operator's key, and defines this as it.
#define ASCPY_TILING_OF_KEY AscpyDefaultTiling
#ifndef ASCPY_KEEP_KERNEL_TYPES
#define REGISTER_TILING_DEFAULT(...) using AscpyDefaultTiling [[maybe_unused]] = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(expression, ...) static_assert(sizeof(__VA_ARGS__) > 0)
#endif
#define REGISTER_NONE_TILING

// As in CANN, each brings its own semicolon.
#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, pointer) \
    Tiling name = ::ascpy::model::ReadTiling<Tiling>(pointer);
#define GET_TILING_DATA(name, pointer) \
    GET_TILING_DATA_WITH_STRUCT(ASCPY_TILING_OF_KEY, name, pointer)
#define GET_TILING_DATA_MEMBER(Tiling, member, name, pointer) \
    auto name = ::ascpy::model::ReadTiling<Tiling>(pointer).member;

#define __tiling_data_ptr__ const
#define GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, name, pointer) \
    const Tiling* name = ::ascpy::model::PointToTiling<Tiling>(pointer);
#define COPY_TILING_WITH_STRUCT(Tiling, source, name)                     \
    const Tiling ascpy_##name = *reinterpret_cast<const Tiling*>(source); \
    const Tiling* name = &ascpy_##name;
