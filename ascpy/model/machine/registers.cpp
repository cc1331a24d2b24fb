#include "machine/registers.h"

#include "checks/fault.h"

namespace ascpy::model {

void ReportUnset(const char* call, const char* state, const char* fix, Site site) {
    Report(Fault::kUninitialized, site, "%s reads %s, which nothing has set\n%s", call, state, fix);
}

uint64_t AddressRegister(const char* call, Site site) {
    if (!special.has_address) ReportUnset(call, "the AR register", "call ClearSpr first", site);
    return special.address_register;
}

}  // namespace ascpy::model
