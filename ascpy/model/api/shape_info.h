// ShapeInfo, the dimensions that a tensor may carry.
#pragma once

#include <cstdint>

#include "machine/site.h"

#define K_MAX_SHAPE_DIM 8

namespace ascpy::model {

// An array on the device, where reading an entry that nothing wrote gives garbage.
struct Dimensions {
    uint32_t& operator[](SitedIndex<int64_t> index) &;
    uint32_t operator[](SitedIndex<int64_t> index) const&;
    void Assign(uint8_t count, const uint32_t* given, Site site);

    uint32_t values[K_MAX_SHAPE_DIM] = {};
    uint8_t written = 0;  // a bit for each entry
};

}  // namespace ascpy::model

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

struct ShapeInfo {
    ShapeInfo() {}
    ShapeInfo(uint8_t rank, const uint32_t sizes[], uint8_t originalRank,
              const uint32_t originalSizes[], DataFormat format, ASCPY_SITE)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        shape.Assign(rank, sizes, site);
        originalShape.Assign(originalRank, originalSizes, site);
    }
    ShapeInfo(uint8_t rank, const uint32_t sizes[], DataFormat format = DataFormat::ND, ASCPY_SITE)
        : ShapeInfo(rank, sizes, rank, sizes, format, site) {}

    uint8_t shapeDim = 0;
    uint8_t originalShapeDim = 0;
    ascpy::model::Dimensions shape;
    ascpy::model::Dimensions originalShape;
    DataFormat dataFormat = DataFormat::ND;
};

uint64_t GetShapeSize(const ShapeInfo& shapeInfo, ASCPY_SITE);

}  // namespace AscendC

namespace ascpy::model {

// Reports `uninitialized`, and returns false, if nothing gave `info` its dimensions.
bool RequireShape(const AscendC::ShapeInfo& info, const char* owner, Site site);

}  // namespace ascpy::model
