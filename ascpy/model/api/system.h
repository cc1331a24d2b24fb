// The core's identity and state, the library's constants, and its scalar arithmetic.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/qualifiers.h"
#include "api/std.h"
#include "machine/local_ref.h"
#include "machine/site.h"
#include "numeric/types.h"

namespace ascpy::model {

int CoreIndex();
int CoreCount();
int SubBlockIndex();
int SubBlockCount();
bool IsOnCubeCore();
void ResetSocState();
// For a kernel that is built with --cce-auto-sync=off.
void TurnAutoSyncOff();
uint8_t*& SystemWorkspace();
int64_t ReadClock();
// For a kernel that is built with --cce-disable-*-reserved-ubuf.
void FreeReservedUb(uint32_t bytes);
uint32_t UsableUbBytes();

}  // namespace ascpy::model

// The device compiler's own variables. The namespace keeps their symbols from other libraries'.
inline namespace ascpy_builtins {
extern thread_local const int64_t& block_idx;
extern thread_local const int64_t block_num;
}  // namespace ascpy_builtins

// The scalar unit's own functions. A kernel may have the name of one.
namespace ascpy_scalar {

template <typename T, std::enable_if_t<std::is_same_v<T, float>, int> = 0>
float sqrt(T x) {
    return __builtin_sqrtf(x);
}

#define ASCPY_SCALAR_EXTREME(name, test)                             \
    template <typename T, typename U, ascpy::model::IfNumber<T> = 0, \
              ascpy::model::IfNumber<U> = 0>                         \
    constexpr std::common_type_t<T, U> name(T a, U b) {              \
        return a test b ? a : b;                                     \
    }
ASCPY_SCALAR_EXTREME(min, <)
ASCPY_SCALAR_EXTREME(max, >)
#undef ASCPY_SCALAR_EXTREME

}  // namespace ascpy_scalar
using namespace ascpy_scalar;

inline GM_ADDR GetSysWorkSpacePtr() { return ascpy::model::SystemWorkspace(); }

namespace AscendC {

inline constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

inline constexpr uint32_t TOTAL_UB_SIZE = ascpy::model::kUsableUbBytes;
inline constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TOTAL_UB_SIZE;
inline constexpr uint32_t TOTAL_L0A_SIZE = ascpy::model::Describe(ascpy::model::Memory::kL0a).bytes;
inline constexpr uint32_t TOTAL_L0B_SIZE = ascpy::model::Describe(ascpy::model::Memory::kL0b).bytes;
inline constexpr uint32_t TOTAL_L1_SIZE = ascpy::model::kL1Bytes;
inline constexpr uint32_t TOTAL_L0C_SIZE = ascpy::model::kL0cBytes;
inline constexpr uint16_t ONE_BLK_SIZE = ascpy::model::kBlockBytes;
inline constexpr uint32_t ONE_BLOCK_SIZE = ONE_BLK_SIZE;
inline constexpr int32_t DEFAULT_C0_SIZE = 32;
inline constexpr int32_t BLOCK_CUBE = 16;
inline constexpr int32_t DEFAULT_BLK_NUM = ascpy::model::kBlocksARegister;
inline constexpr int32_t DEFAULT_BLK_STRIDE = 1;
inline constexpr uint8_t DEFAULT_REPEAT_STRIDE = DEFAULT_BLK_NUM;
inline constexpr int32_t ONE_REPEAT_BYTE_SIZE = ascpy::model::kVectorBytes;
inline constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
inline constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
inline constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
inline constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8;
inline constexpr int32_t BYTE_PER_FRACTAL = 512, HALF_FACTOR = 2;
inline constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 2 * ascpy::model::kVectorBytes;
inline constexpr int32_t MAX_REPEAT_TIMES = ascpy::model::kMaxRepeats;

inline int64_t GetBlockIdx() { return ascpy::model::CoreIndex(); }
inline int64_t GetBlockNum() { return ascpy::model::CoreCount(); }
inline int64_t GetSubBlockIdx() { return ascpy::model::SubBlockIndex(); }
inline int64_t GetSubBlockNum() { return ascpy::model::SubBlockCount(); }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
// The vendor publishes no value; this is the compiler's number for the core.
inline void GetArchVersion(uint32_t& coreVersion) { coreVersion = 0x310; }
// The model has no addresses of code, so the line stands in.
inline int64_t GetProgramCounter(ASCPY_SITE) { return site.line; }
inline int64_t GetSystemCycle() { return ascpy::model::ReadClock(); }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return ascpy::model::kUsableUbBytes; }
inline uint32_t GetRuntimeUBSize() { return ascpy::model::UsableUbBytes(); }

inline void InitSocState() { ascpy::model::ResetSocState(); }

// A launch on the model has no system workspace in front of the user's.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }
inline void SetSysWorkspaceForce(GM_ADDR workspace) { ascpy::model::SystemWorkspace() = workspace; }
inline void SetSysWorkspace(GM_ADDR workspace) {
    if (!ascpy::model::SystemWorkspace()) SetSysWorkspaceForce(workspace);
}

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
inline uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t num1, int32_t num2) {
    return num2 == 0 ? 0 : (int64_t{num1} + num2 - 1) / num2;
}

template <int countValue>
int64_t GetBitCount(uint64_t valueIn) {
    static_assert(countValue == 0 || countValue == 1, "a bit is 0 or 1");
    return __builtin_popcountll(countValue ? valueIn : ~valueIn);
}
template <int countValue>
int64_t ScalarGetCountOfValue(uint64_t valueIn) {
    return GetBitCount<countValue>(valueIn);
}

// The index of the lowest bit that equals countValue, or -1.
template <int countValue>
int64_t GetSFFValue(uint64_t valueIn) {
    static_assert(countValue == 0 || countValue == 1, "a bit is 0 or 1");
    return __builtin_ffsll(countValue ? valueIn : ~valueIn) - 1;
}
template <int countValue>
int64_t ScalarGetSFFValue(uint64_t valueIn) {
    return GetSFFValue<countValue>(valueIn);
}

inline int64_t CountLeadingZero(uint64_t valueIn) {
    return valueIn ? __builtin_clzll(valueIn) : 64;
}
inline int64_t ScalarCountLeadingZero(uint64_t valueIn) { return CountLeadingZero(valueIn); }

// How many bits after the sign bit equal it; -1 if all do.
inline int64_t CountBitsCntSameAsSignBit(int64_t valueIn) {
    return valueIn == 0 || valueIn == -1 ? -1 : __builtin_clrsbll(valueIn);
}

}  // namespace AscendC
