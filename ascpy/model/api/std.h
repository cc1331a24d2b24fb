// The parts of the C++ library that Ascend C offers under its own name.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "numeric/types.h"

namespace ascpy::model {

// The type of a template parameter that takes a constant struct. The vendor's are references, but
// g++ 12 crashes on one to a class template's own constant, so it builds as C++20 and takes a copy.
#if __cplusplus >= 202002L
template <typename T>
using Setting = T;
#else
template <typename T>
using Setting = const T&;
#endif

}  // namespace ascpy::model

namespace AscendC {

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;

template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;

using FalseType = std::false_type;
using TrueType = std::true_type;

template <typename T, typename... Supported>
constexpr bool SupportType() {
    return (std::is_same_v<T, Supported> || ...);
}

namespace Std {

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_pointer;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_pointer_t;
using std::add_rvalue_reference, std::add_rvalue_reference_t, std::add_volatile;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::decay, std::decay_t;
using std::declval, std::forward, std::move;
using std::enable_if, std::enable_if_t;
using std::forward_as_tuple, std::get, std::make_tuple, std::tie, std::tuple;
using std::index_sequence, std::make_index_sequence;
using std::is_array, std::is_base_of, std::is_base_of_v, std::is_const, std::is_const_v;
using std::is_convertible, std::is_convertible_v, std::is_integral, std::is_integral_v;
using std::is_pointer, std::is_pointer_v, std::is_reference, std::is_reference_v;
using std::is_same, std::is_same_v, std::is_void, std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t;
using std::remove_pointer, std::remove_pointer_t, std::remove_reference, std::remove_reference_t;
using std::add_volatile_t, std::remove_volatile, std::remove_volatile_t;
using std::tuple_element, std::tuple_size, std::tuple_size_v;

template <typename T>
using is_floating_point =
    std::bool_constant<std::is_floating_point_v<T> || std::is_same_v<std::remove_cv_t<T>, half>>;
template <typename T>
inline constexpr bool is_floating_point_v = is_floating_point<T>::value;

template <typename T, typename U>
using IsSame = std::is_same<T, U>;

template <typename...>
inline constexpr bool always_false_v = false;

template <typename T, typename U>
constexpr T min(const T a, const U b) {
    static_assert(std::is_same_v<T, U>, "Std::min takes two values of one type");
    return a < b ? a : b;
}

template <typename T, typename U>
constexpr T max(const T a, const U b) {
    static_assert(std::is_same_v<T, U>, "Std::max takes two values of one type");
    return a > b ? a : b;
}

template <typename T>
T sqrt(const T src) {
    return __builtin_sqrtf(src);
}

template <typename T>
T abs(const T src) {
    return src < 0 ? -src : src;
}

}  // namespace Std
}  // namespace AscendC
