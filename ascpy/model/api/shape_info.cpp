#include "api/shape_info.h"

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

int Checked(SitedIndex<int64_t> index) {
    ApiCall call(index.site);
    const bool fits =
        CheckField("ShapeInfo", "the dimension", index.value, 0, K_MAX_SHAPE_DIM - 1, index.site);
    return fits ? index.value : 0;
}

}  // namespace

uint32_t& Dimensions::operator[](SitedIndex<int64_t> index) & {
    const int entry = Checked(index);
    written |= 1 << entry;
    return values[entry];
}

uint32_t Dimensions::operator[](SitedIndex<int64_t> index) const& {
    ApiCall call(index.site);
    const int entry = Checked(index);
    if ((written >> entry & 1) == 0) {
        Report(Fault::kUninitialized, index.site,
               "this reads dimension %d of a shape that has %d\n"
               "give the tensor its shape with `SetShapeInfo`, and count dimensions from 0",
               entry, __builtin_popcount(written));
    }
    return values[entry];
}

void Dimensions::Assign(uint8_t count, const uint32_t* given, Site site) {
    ApiCall call(site);
    if (!CheckField("ShapeInfo", "the number of dimensions", count, 0, K_MAX_SHAPE_DIM, site))
        return;
    for (int i = 0; i < count; ++i) values[i] = given[i];
    written = (1 << count) - 1;
}

bool RequireShape(const AscendC::ShapeInfo& info, const char* owner, Site site) {
    if (info.shapeDim != 0 && info.shapeDim <= K_MAX_SHAPE_DIM) return true;
    ApiCall call(site);
    Report(Fault::kUninitialized, site,
           "%s has no shape\n"
           "call `SetShapeInfo` on the tensor first; one from a queue or a TBuf starts without",
           owner);
    return false;
}

}  // namespace ascpy::model

uint64_t AscendC::GetShapeSize(const ShapeInfo& shapeInfo, ascpy::model::Site site) {
    uint64_t size = 1;
    if (!ascpy::model::RequireShape(shapeInfo, "the argument of GetShapeSize", site)) return size;
    for (int i = 0; i < shapeInfo.shapeDim; ++i) size *= shapeInfo.shape[{i, site}];
    return size;
}
