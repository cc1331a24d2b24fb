// What the compiler calls from a kernel's own code: at each basic block and comparison, for the
// watch on endless loops, and before each access through a pointer, for the checks of raw ones.
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "machine/core.h"
#include "machine/signals.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

// A kernel's library also runs code as it is loaded, when there is no core.
bool IsWatching() { return core && core->loops.watching(); }
bool IsRaw(uint64_t address) {
    return core && address - core->launch.windows.all.begin < core->launch.windows.all.size();
}

template <typename T>
uint64_t Distance(T a, T b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
}

// The compiler does not tell whether the operands have a sign. A 64-bit loop is short enough to
// be taken as signed; a narrower one is watched both ways.
template <typename Unsigned>
[[gnu::noinline]] void WatchComparison(void* caller, Unsigned a, Unsigned b, bool is_float) {
    if (!OnKernelThread()) return;
    using Signed = std::make_signed_t<Unsigned>;
    const uint64_t place = reinterpret_cast<uint64_t>(caller);
    if (is_float || sizeof a < 8) core->loops.Compare(place, Distance(a, b));
    if (!is_float && IsWatching()) core->loops.Compare(place + 1, Distance<Signed>(a, b));
}

}  // namespace

extern "C" {

void __sanitizer_cov_trace_pc() {
    if (core && core->loops.CountBlock() && OnKernelThread()) core->loops.EndWindow();
}

#define ASCPY_ON_COMPARISON(name, Operand, Bits)                                         \
    void __sanitizer_cov_trace_##name(Operand a, Operand b) {                            \
        if (!IsWatching()) return;                                                       \
        WatchComparison(__builtin_return_address(0), BitCast<Bits>(a), BitCast<Bits>(b), \
                        std::is_floating_point_v<Operand>);                              \
    }
#define ASCPY_ON_INTEGERS(bytes, Integer)             \
    ASCPY_ON_COMPARISON(cmp##bytes, Integer, Integer) \
    ASCPY_ON_COMPARISON(const_cmp##bytes, Integer, Integer)

ASCPY_ON_INTEGERS(1, uint8_t)
ASCPY_ON_INTEGERS(2, uint16_t)
ASCPY_ON_INTEGERS(4, uint32_t)
ASCPY_ON_INTEGERS(8, uint64_t)
ASCPY_ON_COMPARISON(cmpf, float, uint32_t)
ASCPY_ON_COMPARISON(cmpd, double, uint64_t)
#undef ASCPY_ON_INTEGERS
#undef ASCPY_ON_COMPARISON

// The table holds the number of cases, their width, and the cases in order.
void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t* table) {
    if (!IsWatching() || table[0] == 0) return;
    WatchComparison(__builtin_return_address(0), value, table[1 + table[0]], false);
}

void __asan_loadN_noabort(uint64_t address, uint64_t bytes) {
    if (IsRaw(address)) BeforeRawRead(address, bytes);
}
void __asan_storeN_noabort(uint64_t address, uint64_t bytes) {
    if (IsRaw(address)) BeforeRawStore(address, bytes);
}

#define ASCPY_ON_ACCESS(bytes)                                                                    \
    void __asan_load##bytes##_noabort(uint64_t address) { __asan_loadN_noabort(address, bytes); } \
    void __asan_store##bytes##_noabort(uint64_t address) { __asan_storeN_noabort(address, bytes); }

ASCPY_ON_ACCESS(1)
ASCPY_ON_ACCESS(2)
ASCPY_ON_ACCESS(4)
ASCPY_ON_ACCESS(8)
ASCPY_ON_ACCESS(16)
#undef ASCPY_ON_ACCESS

void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}
}

}  // namespace ascpy::model
