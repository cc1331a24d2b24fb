#include "machine/registers.h"

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {

SpecialRegisters& Special() { return core->special; }

void ReportUnset(const char* call, const char* state, const char* fix, Site site) {
    Report(Fault::kUninitialized, site, "%s reads %s, which nothing has set\n%s", call, state, fix);
}

void SetMaskState(uint64_t low, uint64_t high) {
    core->special.mask[0] = low;
    core->special.mask[1] = high;
    core->special.has_mask = true;
    core->special.mask_lanes = 0;
}

const uint64_t* MaskState(const char* call, Site site) {
    if (!core->special.has_mask)
        ReportUnset(call, "the mask state", "call `SetVectorMask` first", site);
    return core->special.mask;
}

void SetAddressRegister(uint64_t bytes) {
    core->special.address_register = bytes;
    core->special.has_address = true;
}

uint64_t AddressRegister(const char* call, Site site) {
    if (!core->special.has_address)
        ReportUnset(call, "the AR register", "call ClearSpr first", site);
    return core->special.address_register;
}

}  // namespace ascpy::model
