// Telling the profile of each register instruction.
#pragma once

#include <cstddef>

#include "api/reg/registers.h"
#include "machine/core.h"
#include "timing/vector/routines.h"

namespace ascpy::model {

struct Named : timing::Variable {
    Named(const Register* reg)
        : Variable{reg ? const_cast<timing::Value*>(&reg->value) : nullptr} {}
    Named(const Register& reg) : Named(&reg) {}
    Named(RegRef ref) : Variable{ref.reg ? &ref.reg->value : nullptr, uint8_t(ref.count)} {}
    Named(const timing::Value& value, uint8_t registers = 1)
        : Variable{const_cast<timing::Value*>(&value), registers} {}
    Named(std::nullptr_t) {}
};

// Arguments that take time to work out belong under a test of IsTimed.
template <typename... Sources>
void Issue(const timing::Work& work, Site site, Named result, const Sources&... sources) {
    if (IsTimed()) core->launch.vector_meter.Record(work, site, {result}, {Named(sources)...});
}

template <typename... Sources>
void IssuePair(const timing::Work& work, Site site, Named first, Named second,
               const Sources&... sources) {
    if (IsTimed())
        core->launch.vector_meter.Record(work, site, {first, second}, {Named(sources)...});
}

// The chip only zeroes inactive lanes, so the library merges by a select after the instruction.
template <typename... Sources>
void IssueMerging(const timing::Work& work, Site site, RegRef dst, const Register* mask,
                  const Sources&... sources) {
    timing::Value old = dst.reg->value;
    Issue(work, site, dst, mask, sources...);
    core->launch.vector_meter.Record(timing::SelectWork(dst.type, dst.count), site, {Named(dst)},
                                     {Named(dst), Named(old), Named(mask)});
}

}  // namespace ascpy::model
