// The scalar unit's data cache, and the accesses to GM that go around it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "checks/fault.h"
#include "machine/site.h"

namespace ascpy::model {

void CleanCacheLine(const GmRef& ref, bool whole_cache, Site site);

// A checked read and write of GM. No other core runs while it lives.
struct AtomicAccess {
    AtomicAccess(const GmRef& ref, uint32_t bytes, const char* name, Site site);
    ~AtomicAccess();

    void* target;
};

template <typename T, typename Update>
T UpdateAtomically(T* address, const char* name, Site site, Update update) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4 && !std::is_same_v<T, double>,
                  "scalar atomics take 32-bit and 64-bit integers, and float");
    const AtomicAccess access(GmRefOf(address), sizeof(T), name, site);
    T& target = *static_cast<T*>(access.target);
    const T old = target;
    target = update(old);
    return old;
}

}  // namespace ascpy::model

namespace AscendC {

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE = 0, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL = 0, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_ALL>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& dst, ASCPY_SITE) {
    if (dcciDst == DcciDst::CACHELINE_UB) return;
    ascpy::model::CleanCacheLine(dst.ModelRef(), entireType == CacheLine::ENTIRE_DATA_CACHE, site);
}

template <typename T, CacheLine entireType, DcciDst dcciDst>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}

// Preloads change only the time.
template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, const T) {
    static_assert(std::is_same_v<T, int16_t> || std::is_same_v<T, int64_t>,
                  "DataCachePreload takes an offset of int16_t or int64_t");
}
inline void ICachePreLoad(const int64_t preFetchLen, ASCPY_SITE) {
    // The vector core's 16 KiB, in units of 2 KiB.
    ascpy::model::CheckField("ICachePreLoad", "preFetchLen", preFetchLen, 0, 7, site);
}
inline int64_t GetICachePreloadStatus() { return 0; }

template <typename T>
T ReadGmByPassDCache(T* addr, ASCPY_SITE) {
    static_assert(std::is_integral_v<T>, "ReadGmByPassDCache takes an integer type");
    T value;
    ascpy::model::ReadGm(ascpy::model::GmRefOf(addr), &value, sizeof(T), false,
                         "ReadGmByPassDCache", site);
    return value;
}

template <typename T>
void WriteGmByPassDCache(T* addr, T value, ASCPY_SITE) {
    static_assert(std::is_integral_v<T>, "WriteGmByPassDCache takes an integer type");
    ascpy::model::WriteGm(ascpy::model::GmRefOf(addr), &value, sizeof(T), false,
                          "WriteGmByPassDCache", site);
}

template <typename T>
T AtomicAdd(T* address, T value, ASCPY_SITE) {
    return ascpy::model::UpdateAtomically(address, "AtomicAdd", site,
                                          [&](T old) { return old + value; });
}

template <typename T>
T AtomicMax(T* address, T value, ASCPY_SITE) {
    return ascpy::model::UpdateAtomically(address, "AtomicMax", site,
                                          [&](T old) { return value > old ? value : old; });
}

template <typename T>
T AtomicMin(T* address, T value, ASCPY_SITE) {
    return ascpy::model::UpdateAtomically(address, "AtomicMin", site,
                                          [&](T old) { return value < old ? value : old; });
}

template <typename T>
T AtomicCas(T* address, T value1, T value2, ASCPY_SITE) {
    static_assert(std::is_unsigned_v<T>, "AtomicCas takes uint32_t or uint64_t");
    return ascpy::model::UpdateAtomically(address, "AtomicCas", site,
                                          [&](T old) { return old == value1 ? value2 : old; });
}

template <typename T>
T AtomicExch(T* address, T value, ASCPY_SITE) {
    static_assert(std::is_unsigned_v<T>, "AtomicExch takes uint32_t or uint64_t");
    return ascpy::model::UpdateAtomically(address, "AtomicExch", site, [&](T) { return value; });
}

}  // namespace AscendC
