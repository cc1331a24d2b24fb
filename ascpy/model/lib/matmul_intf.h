// The Matmul API. It is not precompiled, since it reads macros that the kernel defines before it.
#pragma once

#include "api/matmul/object.h"
#include "kernel_operator.h"

#define ASCPY_SITE ::ascpy::model::Site site = ::ascpy::model::Site::Here()
#define __kfc_workspace__

enum class CubeFormat { ND, NZ };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };

struct MatmulConfig {
    bool doNorm;
    bool doMultiDataLoad;
};
constexpr MatmulConfig GetNormalConfig() { return {true, false}; }
constexpr MatmulConfig GetMDLConfig() { return {false, true}; }
inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();

namespace AscendC {

template <TPosition kPosition, CubeFormat kFormat, typename Element, bool kIsTrans = false,
          LayoutMode kLayout = LayoutMode::NONE>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = kPosition;
    static constexpr CubeFormat format = kFormat;
    static constexpr bool isTrans = kIsTrans;
    static constexpr LayoutMode layout = kLayout;
};

}  // namespace AscendC

namespace matmul = AscendC;

namespace ascpy::model {

template <bool kIsServed, class A, class B, class C, class Bias, const MatmulConfig& kConfig>
class MatmulOf {
    template <class Operand>
    using InGm = AscendC::GlobalTensor<typename Operand::T>;
    using Wait = MatmulObject::Wait;
    using AT = typename A::T;
    using BT = typename B::T;
    using CT = typename C::T;

    static constexpr auto kGm = AscendC::TPosition::GM;
    static constexpr bool kHasIntegers = std::is_same_v<AT, int8_t>;
    static constexpr TypeSet kNarrow = kInt8s | kSetOf<half, bfloat16_t>;
    static_assert(A::pos == kGm && B::pos == kGm,
                  "the CPU model lacks a Matmul whose A or B is outside GM");
    static_assert(C::pos == kGm || (kIsServed && IsInUb(C::pos)),
                  "the CPU model lacks a Matmul whose C is outside GM and a vector core's UB");
    static_assert(A::format == CubeFormat::ND && B::format == A::format && C::format == A::format,
                  "the CPU model lacks a Matmul in any format but ND");
    static_assert((Takes<AT>(kFp8s) && Takes<BT>(kFp8s)) ||
                      (std::is_same_v<AT, BT> && Takes<AT>(kFloats | kSetOf<int8_t, hifloat8_t>)),
                  "the Ascend 950 does not multiply these dtypes");
    static_assert(Takes<CT>(kHasIntegers ? kNarrow | kSetOf<int32_t>
                                         : kNarrow | kSetOf<float, hifloat8_t, fp8_e4m3fn_t>),
                  "a Matmul does not convert its sums to this dtype");

public:
    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr, ASCPY_SITE) {
        object_.Init(TCubeTiling(*tiling), site);
    }
    void SetTensorA(const InGm<A>& gm, bool isTransposeA = false, ASCPY_SITE) {
        object_.SetFactor(0, gm.ModelRef(), isTransposeA, site);
    }
    void SetTensorB(const InGm<B>& gm, bool isTransposeB = false, ASCPY_SITE) {
        object_.SetFactor(1, gm.ModelRef(), isTransposeB, site);
    }
    void SetBias(const InGm<Bias>& gm, ASCPY_SITE) {
        static_assert(Takes<typename Bias::T>(kHasIntegers ? kSetOf<int32_t> : kFloats),
                      "the bias of integers is int32_t, and that of floats is a float");
        object_.SetBias(&gm.ModelRef(), site);
    }
    void DisableBias(ASCPY_SITE) { object_.SetBias(nullptr, site); }
    void ClearBias(ASCPY_SITE) { DisableBias(site); }
    void SetQuantScalar(uint64_t quantScalar) { object_.SetScale(quantScalar); }
    void SetQuantVector(const AscendC::GlobalTensor<uint64_t>& quantTensor) {
        object_.SetScales(quantTensor.ModelRef());
    }
    void SetOrgShape(int orgM, int orgN, int orgK, ASCPY_SITE) {
        object_.SetWholeShape(orgM, orgN, orgK, orgK, 0, site);
    }
    void SetOrgShape(int orgM, int orgN, int orgKa, int orgKb, int orgKc = 0, ASCPY_SITE) {
        object_.SetWholeShape(orgM, orgN, orgKa, orgKb, orgKc, site);
    }
    void SetSingleShape(int singleM, int singleN, int singleK, ASCPY_SITE) {
        object_.SetOwnShape("SetSingleShape", singleM, singleN, singleK, site);
    }
    void SetTail(int tailM = -1, int tailN = -1, int tailK = -1, ASCPY_SITE) {
        object_.SetOwnShape("SetTail", tailM, tailN, tailK, site);
    }
    void SetHF32(bool enableHF32 = false, int32_t transMode = 0, ASCPY_SITE) {
        static_assert(!kIsServed, "SetHF32 is for a kernel with ASCENDC_CUBE_ONLY");
        object_.SetHf32(enableHF32, transMode, site);
    }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false, ASCPY_SITE) {
        static_assert(sync || !kIsServed, "the CPU model lacks an asynchronous Iterate");
        return object_.Iterate(enPartialSum, site);
    }
    template <bool sync = true>
    void GetTensorC(const InGm<C>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    ASCPY_SITE) {
        static_assert(sync || !kIsServed, "the CPU model lacks an asynchronous GetTensorC");
        static_assert(C::pos == kGm, "C is in GM only if its MatmulType says so");
        object_.GetResult(&gm.ModelRef(), nullptr, enAtomic, enSequentialWrite, site);
    }
    template <bool sync = true>
    void GetTensorC(const AscendC::LocalTensor<CT>& c, uint8_t enAtomic = 0,
                    bool enSequentialWrite = false, ASCPY_SITE) {
        static_assert(sync, "the CPU model lacks an asynchronous GetTensorC");
        static_assert(IsInUb(C::pos), "C is in UB only if its MatmulType says so");
        object_.GetResult(nullptr, &c.ModelRef(), enAtomic, enSequentialWrite, site);
    }
    template <bool sync = true>
    void IterateAll(const InGm<C>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    bool waitIterateAll = false, ASCPY_SITE) {
        static_assert(C::pos == kGm, "C is in GM only if its MatmulType says so");
        object_.IterateAll(gm.ModelRef(), enAtomic, enSequentialWrite, WaitOf(sync, waitIterateAll),
                           site);
    }
    void WaitIterateAll(ASCPY_SITE) {
        static_assert(kIsServed, "only a vector core waits for a Matmul");
        object_.AwaitEarlier("WaitIterateAll", site);
    }
    template <bool sync = true, bool waitIterateBatch = false>
    void IterateBatch(const InGm<C>& gm, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                      ASCPY_SITE) {
        constexpr auto kNormal = LayoutMode::NORMAL;
        static_assert(kIsServed && A::layout == kNormal && B::layout == kNormal &&
                          C::layout == kNormal && C::pos == kGm,
                      "the CPU model lacks IterateBatch but from a vector core, in the NORMAL "
                      "layout, to GM");
        static_assert(kConfig.doNorm, "IterateBatch needs CFG_NORM");
        object_.IterateBatch(gm.ModelRef(), batchA, batchB, enSequentialWrite,
                             WaitOf(sync, waitIterateBatch), site);
    }
    void WaitIterateBatch(ASCPY_SITE) {
        static_assert(kIsServed, "only a vector core waits for a Matmul");
        object_.AwaitEarlier("WaitIterateBatch", site);
    }
    void End(ASCPY_SITE) { object_.End(site); }

private:
    static constexpr Wait WaitOf(bool sync, bool later) {
        return sync ? Wait::kNow : later ? Wait::kLater : Wait::kNever;
    }

    MatmulObject object_{{{kTypeOf<AT>, kTypeOf<BT>},
                          {A::isTrans, B::isTrans},
                          kTypeOf<CT>,
                          kTypeOf<typename Bias::T>,
                          kConfig.doMultiDataLoad,
                          kIsServed}};
};

// Each object is followed by a pointer to its tiling, or gets one from Init.
inline void InitMatmuls(Site) {}

template <typename Object, typename... Rest>
void InitMatmuls(Site site, Object&, Rest&&... rest) {
    InitMatmuls(site, rest...);
}

template <typename Object, typename Tiling, typename... Rest>
void InitMatmuls(Site site, Object& object, Tiling* tiling, Rest&&... rest) {
    if (tiling) object.Init(tiling, nullptr, site);
    InitMatmuls(site, rest...);
}

}  // namespace ascpy::model

#define ASCPY_INIT_MATMULS(...) \
    ::ascpy::model::InitMatmuls(::ascpy::model::Site::Here(), __VA_ARGS__)

#if defined(ENABLE_CV_COMM_VIA_SSBUF) && ENABLE_CV_COMM_VIA_SSBUF
#define ASCPY_USES_SSBUF true
#else
#define ASCPY_USES_SSBUF false
#endif

#ifdef ASCENDC_CUBE_ONLY
#define ASCPY_IS_SERVED false
#else
#define ASCPY_IS_SERVED true
#endif

#if ASCPY_IS_CUBE && ASCPY_IS_SERVED
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) \
    return ::ascpy::model::ServeMatmuls(::ascpy::model::Site::Here())
#elif ASCPY_IS_CUBE
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) ASCPY_INIT_MATMULS(__VA_ARGS__)
#elif ASCPY_IS_SERVED
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                   \
    const ::ascpy::model::MatmulClient ascpy_client(workspace, ASCPY_USES_SSBUF); \
    ASCPY_INIT_MATMULS(__VA_ARGS__)
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) return ::ascpy::model::LeaveMatmulToCube()
#endif

namespace AscendC {

template <class A, class B, class C, class Bias = C, const MatmulConfig& kConfig = CFG_NORM>
using MatmulImpl = ascpy::model::MatmulOf<false, A, B, C, Bias, kConfig>;

template <class A, class B, class C, class Bias = C, const MatmulConfig& kConfig = CFG_NORM>
using Matmul = ascpy::model::MatmulOf<ASCPY_IS_SERVED, A, B, C, Bias, kConfig>;

}  // namespace AscendC

#undef ASCPY_SITE
