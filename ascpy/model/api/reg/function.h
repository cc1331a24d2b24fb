// Starting a vector function, and what orders and addresses its accesses.
#pragma once

#include "api/reg/registers.h"
#include "api/vector/state.h"
#include "timing/function_calls.h"

#define __simd_vf__
#define __simd_callee__
#define __VEC_SCOPE__ if (::ascpy::model::VectorScope ascpy_vector_scope{}; true)

namespace ascpy::model {

// A variadic function cannot end in a defaulted parameter, so its first argument carries the site.
template <typename T>
struct SitedArgument {
    SitedArgument(T value, Site site = Site::Here()) : value(value), site(site) {}
    template <typename From, std::enable_if_t<std::is_class_v<T> != std::is_class_v<From> &&
                                                  std::is_convertible_v<From, T>,
                                              int> = 0>
    SitedArgument(From value, Site site = Site::Here()) : value(value), site(site) {}

    T value;
    Site site;
};

template <typename First, typename... Rest>
SitedArgument<First> FirstParameter(void (*)(First, Rest...));

// GCC instantiates a template that is named as `function` only if it is called by that name.
template <auto function, typename... Parameters>
void CallFunction(void (*)(Parameters...), Site site,
                  std::enable_if_t<true, Parameters>... arguments) {
    const timing::FunctionArgument described[] = {
        {&arguments, sizeof(Parameters), std::is_pointer_v<Parameters>,
         std::is_reference_v<Parameters>}...,
        {}};
    if (timing::RepeatFunction(reinterpret_cast<const void*>(function), described,
                               sizeof...(Parameters), site))
        return;
    {
        const VectorScope scope(site);
        function(arguments...);
    }
    timing::FunctionIsOver();
}

void OrderVectorAccesses(AscendC::Reg::MemType before, AscendC::Reg::MemType after, Site site);
AscendC::Reg::AddrReg SetAddress(int64_t bytes);

template <typename T>
int64_t BytesOfLoops() {
    return 0;
}

template <typename T, typename... Outer>
int64_t BytesOfLoops(uint16_t index, uint32_t stride, Outer... outer) {
    return static_cast<int64_t>(sizeof(T)) * index * static_cast<int32_t>(stride) +
           BytesOfLoops<T>(outer...);
}

}  // namespace ascpy::model

#define ASCPY_VF_CALL(Name)                                                               \
    template <auto function, typename... Rest>                                            \
    void Name(decltype(ascpy::model::FirstParameter(function)) first, Rest&&... rest) {   \
        ascpy::model::CallFunction<function>(function, first.site, first.value, rest...); \
    }                                                                                     \
    template <void (*function)()>                                                         \
    void Name(ASCPY_SITE) {                                                               \
        ascpy::model::CallFunction<function>(function, site);                             \
    }

ASCPY_VF_CALL(asc_vf_call)

namespace AscendC {

ASCPY_VF_CALL(VF_CALL)
#undef ASCPY_VF_CALL

inline constexpr uint32_t VECTOR_REG_WIDTH = ascpy::model::kVectorBytes;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

}  // namespace AscendC

namespace AscendC::Reg {

template <MemType src, MemType dst>
void LocalMemBar(ASCPY_SITE) {
    constexpr auto is_vector = [](MemType type) {
        return type <= MemType::VEC_LOAD || type == MemType::VEC_ALL;
    };
    constexpr auto is_load = [](MemType type) {
        return type == MemType::VEC_LOAD || type == MemType::SCALAR_LOAD;
    };
    static_assert((is_vector(src) || is_vector(dst)) && !(is_load(src) && is_load(dst)) &&
                      (src >= MemType::VEC_ALL) == (dst >= MemType::VEC_ALL),
                  "LocalMemBar does not take this pair of access kinds");
    ascpy::model::OrderVectorAccesses(src, dst, site);
}

template <typename T, typename... Outer>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, Outer... outer) {
    static_assert(sizeof...(Outer) <= 6, "an address register follows at most four loops");
    return ascpy::model::SetAddress(ascpy::model::BytesOfLoops<T>(index0, stride0, outer...));
}

using AscendC::ClearSpr;

}  // namespace AscendC::Reg
