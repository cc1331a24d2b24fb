// What asc_vf_call tells the model, so that a launch without values need not repeat a function.
#pragma once

#include <cstdint>

#include "machine/site.h"

namespace ascpy::model::timing {

struct FunctionArgument {
    const void* value = nullptr;
    uint32_t bytes = 0;
    bool is_pointer = false;
    bool is_reference = false;
};

// True if the call has been done again from memory. If not, make it, and then say that it is over.
bool RepeatFunction(const void* function, const FunctionArgument* arguments, uint32_t count,
                    Site site);
void FunctionIsOver();

}  // namespace ascpy::model::timing
