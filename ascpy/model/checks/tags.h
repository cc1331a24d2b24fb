// The shadow of a byte of local memory or of a register, which says whether it holds a value.
#pragma once

#include <cstdint>

#include "machine/site.h"

namespace ascpy::model {

// 0 means that the byte holds a value. Any other tag means that it does not, and says why; a result
// computed from several bytes takes the largest of their tags.
using Tag = uint8_t;
inline constexpr Tag kDefined = 0;
// The tags up to this one are for a comparison's bits, of which only some hold a value. They last
// through copies and bitwise operations.
inline constexpr Tag kLastPartialTag = 127;
inline constexpr Tag kComparedLanes = 128;
inline constexpr Tag kUndefinedRegister = 129;  // a register or lane that nothing wrote
inline constexpr Tag kUnsetCompareMask = 130;
inline constexpr Tag kUnsetSum = 131;
inline constexpr Tag kUndefinedPadding = 132;
inline constexpr Tag kPastTheEnd = 133;
inline constexpr Tag kUnsetOverflowMode = 134;
inline constexpr Tag kSkipped = 135;  // by a launch that is only timed
inline constexpr Tag kFractalPadding = 136;
inline constexpr Tag kOtherCoresBytes = 137;
inline constexpr Tag kUnloadedScale = 138;
inline constexpr Tag kFirstBufferTag = 139;
inline constexpr Tag kRacingLoad = 255;

constexpr bool IsPartial(Tag tag) { return tag != kDefined && tag <= kLastPartialTag; }
// The tag of what is computed from all of a byte.
constexpr Tag WholeTag(Tag tag) { return IsPartial(tag) ? kComparedLanes : tag; }

// A byte has more patterns than there are tags, so a launch numbers those that it meets.
struct PartialTags {
    Tag count = 0;
    Tag of_bits[256] = {};
    uint8_t bits[kLastPartialTag + 1] = {};
};

uint8_t UndefinedBits(Tag tag);
// The tag of a byte whose `undefined` bits come from lanes of which `worst` is the largest tag.
Tag TagOfBits(uint8_t undefined, Tag worst);

inline Tag BitTag(const Tag* tags, uint64_t bit) {
    const Tag tag = tags[bit / 8];
    return !IsPartial(tag) ? tag : UndefinedBits(tag) >> bit % 8 & 1 ? kComparedLanes : kDefined;
}

// The largest of `count` whole tags; quick where all are kDefined.
Tag WorstTag(const Tag* tags, uint64_t count);

// Reports `uninitialized`, and returns false, unless all the tags are kDefined. `use` completes
// "... is used", as in "as a gather index".
bool RequireDefined(const Tag* tags, uint64_t count, const char* use, Site site);
// The same for the first `bits` bits.
bool RequireDefinedBits(const Tag* tags, uint64_t bits, const char* use, Site site);

}  // namespace ascpy::model
