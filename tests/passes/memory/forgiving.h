// An Ascend C that checks nothing, as on the device, and only notes a Trap.
#pragma once

#include <cstdint>

#define __global__
#define __vector__
#define __aicore__
#define __gm__
#define KERNEL_TASK_TYPE_DEFAULT(type)

using half = uint16_t;
enum { PIPE_V, PIPE_MTE3, PIPE_ALL };

namespace AscendC {

enum TPosition { VECIN, VECOUT, VECCALC };
enum Hardware { UB };
enum RoundMode { CAST_RINT };

#define IGNORE(Name)                               \
    template <auto... kOptions, typename... Types> \
    void Name(const Types&...) {}

struct Object {
    template <typename... Types>
    Object(const Types&...) {}
    template <TPosition, typename>
    int Alloc(int) {
        return 0;
    }
    template <typename>
    int GetWithOffset(int, int) {
        return 0;
    }
    IGNORE(InitBuffer) IGNORE(InitBufPool) IGNORE(Reset) IGNORE(SetGlobalBuffer)
};

using TPipe = Object;
template <typename>
using LocalTensor = Object;
template <typename>
using GlobalTensor = Object;
template <TPosition, int>
using TQue = Object;
template <TPosition>
using TBuf = Object;
template <TPosition, int>
using TBufPool = Object;
template <Hardware>
using LocalMemAllocator = Object;

template <int, int>
int GetCtrlSpr() {
    return 0;
}
IGNORE(SetCtrlSpr) IGNORE(InitSocState) IGNORE(PipeBarrier) IGNORE(Duplicate) IGNORE(Cast) IGNORE(DataCopy)
namespace Mutex {
IGNORE(Lock) IGNORE(Unlock)
}

extern "C" {
bool trapped = false;
}
inline void Trap() { trapped = true; }

}  // namespace AscendC
