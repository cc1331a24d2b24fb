// Fixpipe, which drains L0C to GM, L1 or UB, and converts on the way.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/atomic_mode.h"
#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "numeric/type_set.h"

// The device compiler's own. A mode that starts with V takes a scale for each column.
// clang-format off
enum QuantMode_t {
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8,
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID,
    VQF322HIF8_PRE_HYBRID, QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE,
    QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE,
};
// clang-format on

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool toUb = false) : format(layout), isToUB(toUb) {}

    CO2Layout format;
    bool isToUB;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR{CO2Layout::COLUMN_MAJOR};

struct Nz2NdParams {
    Nz2NdParams() {}
    Nz2NdParams(uint16_t matrices, uint16_t src, uint32_t dst)
        : ndNum(matrices), srcNdStride(src), dstNdStride(dst) {}

    uint16_t ndNum = 1;
    uint16_t srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

struct Nz2DnParams {
    Nz2DnParams() {}
    Nz2DnParams(uint16_t matrices, uint16_t src, uint32_t dst, uint16_t srcRow)
        : dnNum(matrices), srcNzMatrixStride(src), dstDnMatrixStride(dst), srcNzC0Stride(srcRow) {}

    uint16_t dnNum = 1;
    uint16_t srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

}  // namespace AscendC

namespace ascpy::model {

// What every version of Fixpipe's parameters has.
struct DrainFields {
    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

}  // namespace ascpy::model

namespace AscendC {

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 : ascpy::model::DrainFields {
    FixpipeParamsArch3510() {}
    FixpipeParamsArch3510(uint16_t columns, uint16_t rows, uint16_t src, uint32_t dst)
        : DrainFields{columns, rows, src, dst} {}

    uint8_t dualDstCtl = 0;
    bool subBlockId = false;
    std::conditional_t<format == CO2Layout::NZ, uint8_t,
                       std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>
        params{};
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsC310 : FixpipeParamsArch3510<format> {
    using FixpipeParamsArch3510<format>::FixpipeParamsArch3510;
};

// The 950 gives these strides its own units, not those of the chip that they are named for.
struct FixpipeParamsV220 : ascpy::model::DrainFields {
    FixpipeParamsV220() {}
    FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t src, uint32_t dst, bool relu)
        : DrainFields{columns, rows, src, dst, NoQuant, 0, relu} {}
    FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t src, uint32_t dst, bool relu,
                      QuantMode_t mode, int64_t scale, uint16_t matrices, uint16_t srcMatrix,
                      uint16_t dstMatrix, uint8_t flag, bool splits = false)
        : DrainFields{columns, rows, src,   dst, mode, static_cast<uint64_t>(scale),
                      relu,    flag, splits},
          ndNum(matrices),
          srcNdStride(srcMatrix),
          dstNdStride(dstMatrix) {}

    uint16_t ndNum = 1;
    uint16_t srcNdStride = 0;
    uint16_t dstNdStride = 0;
};

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() {}
    DataCopyCO12DstParams(uint16_t columns, uint16_t rows, uint32_t dst, uint16_t src,
                          QuantMode_t mode, uint8_t relu, bool splits, bool toRows)
        : nSize(columns),
          mSize(rows),
          dstStride(dst),
          srcStride(src),
          quantPre(mode),
          reluPre(relu),
          channelSplit(splits),
          nz2ndEn(toRows) {}

    uint8_t sid = 0;
    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false;
    bool nz2ndEn = false;
};

}  // namespace AscendC

namespace ascpy::model {

// One call, whatever its form.
struct Drain : DrainFields {
    const char* name = "Fixpipe";
    AscendC::FixpipeConfig config{AscendC::CO2Layout::ROW_MAJOR};
    AscendC::Nz2DnParams matrices{1, 0, 0, 1};
    uint8_t dual = 0;
    int vector = 0;
    LocalRef src;
    Type from = Type::kNone;
    Type to = Type::kNone;
    // One of these two.
    const GmRef* gm = nullptr;
    const LocalRef* local = nullptr;
    const LocalRef* scales = nullptr;  // in L1
};

void Fixpipe(const Drain& drain, Site site);
// The bare instruction, which takes the rest from registers.
void CopySums(Drain drain, const AscendC::DataCopyCO12DstParams& params, Site site);
void SetQuantWord(uint64_t word);
void SetQuantTable(const LocalRef& table, bool clears_unit_flags);
void SetDrainedMatrices(const AscendC::Nz2NdParams& matrices);

template <typename T, typename U, typename Tensor>
Drain DrainOf(const Tensor& dst, const AscendC::LocalTensor<U>& src, Site site) {
    constexpr TypeSet kNarrow = kInt8s | kSetOf<half, bfloat16_t>;
    static_assert(std::is_same_v<U, float>
                      ? Takes<T>(kNarrow | kSetOf<float, hifloat8_t, fp8_e4m3fn_t>)
                      : std::is_same_v<U, int32_t> && Takes<T>(kNarrow | kSetOf<int32_t>),
                  "L0C is not drained from this dtype to that one");
    Drain drain;
    drain.src = src.ModelRef();
    drain.from = kTypeOf<U>;
    drain.to = kTypeOf<T>;
    if constexpr (std::is_same_v<Tensor, AscendC::GlobalTensor<T>>) {
        CheckAtomicTypeOf<T>(site);
        drain.gm = &dst.ModelRef();
    } else {
        drain.local = &dst.ModelRef();
    }
    return drain;
}

template <const AscendC::FixpipeConfig& config>
void Fixpipe(Drain drain, const LocalRef* scales, const AscendC::FixpipeParamsV220& params,
             Site site) {
    static_assert(config.format != AscendC::CO2Layout::COLUMN_MAJOR,
                  "COLUMN_MAJOR needs FixpipeParamsArch3510");
    static_cast<DrainFields&>(drain) = params;
    drain.config = config;
    drain.scales = scales;
    if (config.format == AscendC::CO2Layout::ROW_MAJOR)
        drain.matrices = {params.ndNum, params.srcNdStride, params.dstNdStride, 1};
    Fixpipe(drain, site);
}

template <const AscendC::FixpipeConfig& config>
void Fixpipe(Drain drain, const LocalRef* scales,
             const AscendC::FixpipeParamsArch3510<config.format>& params, Site site) {
    static_cast<DrainFields&>(drain) = params;
    drain.config = config;
    drain.scales = scales;
    drain.dual = params.dualDstCtl;
    drain.vector = params.subBlockId;
    if constexpr (config.format == AscendC::CO2Layout::ROW_MAJOR) {
        drain.matrices = {params.params.ndNum, params.params.srcNdStride, params.params.dstNdStride,
                          1};
    } else if constexpr (config.format == AscendC::CO2Layout::COLUMN_MAJOR) {
        drain.matrices = params.params;
    }
    Fixpipe(drain, site);
}

}  // namespace ascpy::model

namespace AscendC {

#define ASCPY_FIXPIPE(Tensor, ...)                                                               \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>               \
    void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const __VA_ARGS__& params,     \
                 ASCPY_SITE) {                                                                   \
        ascpy::model::Fixpipe<config>(ascpy::model::DrainOf<T>(dst, src, site), nullptr, params, \
                                      site);                                                     \
    }                                                                                            \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>               \
    void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src,                                \
                 const LocalTensor<uint64_t>& scales, const __VA_ARGS__& params, ASCPY_SITE) {   \
        ascpy::model::Fixpipe<config>(ascpy::model::DrainOf<T>(dst, src, site),                  \
                                      &scales.ModelRef(), params, site);                         \
    }
ASCPY_FIXPIPE(GlobalTensor, FixpipeParamsArch3510<config.format>)
ASCPY_FIXPIPE(LocalTensor, FixpipeParamsArch3510<config.format>)
ASCPY_FIXPIPE(GlobalTensor, FixpipeParamsV220)
ASCPY_FIXPIPE(LocalTensor, FixpipeParamsV220)
#undef ASCPY_FIXPIPE

template <typename T, typename U>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<U>& src,
              const DataCopyCO12DstParams& params, ASCPY_SITE) {
    ascpy::model::CopySums(ascpy::model::DrainOf<T>(dst, src, site), params, site);
}

inline void SetFixpipePreQuantFlag(uint64_t config) { ascpy::model::SetQuantWord(config); }

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride) {
    ascpy::model::SetDrainedMatrices({ndNum, srcNdStride, dstNdStride});
}

template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& preData, bool isUnitFlag = false) {
    static_assert(!setRelu, "the Ascend 950 takes no table for ReLU");
    ascpy::model::SetQuantTable(preData.ModelRef(), isUnitFlag);
}

template <typename T>
void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& quantPre,
                      bool isUnitFlag = false) {
    SetFixPipeConfig(quantPre, isUnitFlag);
}

}  // namespace AscendC
