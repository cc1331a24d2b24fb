// Dumps of tensors, time stamps, and the marks for the vendor's profiler.
#pragma once

#include <cstdint>
#include <type_traits>

#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "api/shape_info.h"
#include "numeric/type_set.h"

namespace ascpy::model {

struct Dump {
    const char* name;
    Type type;
    uint32_t desc;
    uint32_t offset;  // in elements
    uint32_t count;
    Site site;
    const uint32_t* shape = nullptr;
    uint32_t dimensions = 0;
};

// A dump only looks: it orders nothing, and shows what nothing has written as `?`. `size` is the
// tensor's own, in elements.
void PrintTensor(const LocalRef& ref, uint64_t size, const Dump& dump);
void PrintTensor(const GmRef& ref, uint64_t size, const Dump& dump);
void PrintTimeStamp(uint32_t id, Site site);

template <typename Tensor>
constexpr Type DumpedType() {
    constexpr Type type = kTypeOf<typename Tensor::PrimType>;
    static_assert(BitsOf(type) >= 8 && type != Type::kC32 && type < Type::kF64,
                  "a dump takes no 4-bit, complex or double elements");
    return type;
}

}  // namespace ascpy::model

namespace AscendC {

template <typename Tensor>
void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t dumpSize, ASCPY_SITE) {
    ascpy::model::PrintTensor(
        tensor.ModelRef(), 0,
        {"DumpTensor", ascpy::model::DumpedType<Tensor>(), desc, 0, dumpSize, site});
}

template <typename Tensor>
void DumpTensor(const Tensor& tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo& shapeInfo,
                ASCPY_SITE) {
    if (!ascpy::model::RequireShape(shapeInfo, "the shape of DumpTensor", site)) {
        return DumpTensor(tensor, desc, dumpSize, site);
    }
    ascpy::model::PrintTensor(tensor.ModelRef(), 0,
                              {"DumpTensor", ascpy::model::DumpedType<Tensor>(), desc, 0, dumpSize,
                               site, shapeInfo.shape.values, shapeInfo.shapeDim});
}

template <typename Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize,
                     ASCPY_SITE) {
    ascpy::model::PrintTensor(
        tensor.ModelRef(), tensor.GetSize(),
        {"DumpAccChkPoint", ascpy::model::DumpedType<Tensor>(), index, countOff, dumpSize, site});
}

inline void PrintTimeStamp(uint32_t descId, ASCPY_SITE) {
    ascpy::model::PrintTimeStamp(descId, site);
}

// The model's own profile always covers the whole launch.
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

}  // namespace AscendC
