#include "api/vector/cast.h"

#include <cstring>

#include "api/vector/sweep.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "numeric/convert.h"

namespace ascpy::model {
namespace {

// The device compiles any pair and mode, and writes nothing for those that it lacks.
bool CheckConversion(RoundMode mode, bool count_form, Type to, Type from, Site site) {
    const ModeSet modes = TensorCastModes(to, from, count_form);
    if ((modes & Only(mode)) != 0) return true;
    if (modes == 0) {
        Report(Fault::kBadArgument, site,
               "Cast has no conversion from %s to %s%s; the device would write nothing\n%s",
               NameOf(from), NameOf(to), count_form ? "" : " with a mask",
               TensorCastModes(to, from, true) != 0
                   ? "use the count form"
                   : "convert in two steps, through a type that both have");
        return false;
    }
    char allowed[128] = "";
    for (int bit = 0; modes >> bit != 0; ++bit) {
        if ((modes >> bit & 1) == 0) continue;
        if (allowed[0] != '\0') std::strcat(allowed, modes >> bit == 1 ? " or " : ", ");
        std::strcat(allowed, NameOf(static_cast<RoundMode>(bit)));
    }
    Report(Fault::kBadArgument, site,
           "Cast from %s to %s does not take %s; the device would write nothing\nuse %s",
           NameOf(from), NameOf(to), NameOf(mode), allowed);
    return false;
}

// Four-bit results are written a byte at a time, under the bit of the byte's first lane.
bool SplitsByte(const Extent& extent) {
    const bool counted = extent.form == Extent::kCount || extent.form == Extent::kContinuous;
    if (counted) return extent.count % 2 != 0;
    const uint64_t* words = extent.form == Extent::kBits ? extent.bits : core->special.mask;
    if (core->special.counter_mode) return words[0] % 2 != 0;
    return (((words[0] ^ words[0] >> 1) | (words[1] ^ words[1] >> 1)) & 0x5555555555555555) != 0;
}

}  // namespace

void RunCast(RoundMode mode, const Extent& extent, const Operand& dst, const Operand& src,
             Site site) {
    if (!CheckConversion(mode, extent.form == Extent::kCount, dst.type, src.type, site)) return;
    if (IsIn(dst.type, kNibbles) && SplitsByte(extent)) {
        Report(Fault::kBadArgument, site,
               "Cast to %s covers one element of a byte without the other\nuse an even count, or a "
               "mask that selects whole pairs",
               NameOf(dst.type));
    }
    // The library takes 64 off the count for each repeat of 32.
    if (extent.form != Extent::kCount && core->special.counter_mode && CountOf(extent) > 32 &&
        std::max(BitsOf(dst.type), BitsOf(src.type)) == 64) {
        Report(Fault::kBadArgument, site,
               "in counter mode, the 950 miscounts a Cast of more than 32 elements of 64 bits\n"
               "use the count form");
    }
    const Op op = dst.type == src.type                               ? Op::kRoundToIntegral
                  : dst.type == Type::kF16 && src.type == Type::kS32 ? Op::kDequantize
                                                                     : Op::kCopy;
    RunElementwise("Cast", {op, dst.type, src.type, src.type, {}, mode}, extent, dst, src, {},
                   site);
}

}  // namespace ascpy::model
