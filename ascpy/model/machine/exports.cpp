// The C interface that ascpy/runtime/cpu/model.py calls.
#include <cstdint>

#include "machine/launch.h"

namespace ascpy::model {

// Mirrored by that file.
struct FindingView {
    const char* file;
    const char* message;
    int32_t line;
    int32_t core;
    uint8_t kind;
    bool fatal;
    bool on_cube_core;
};

extern "C" {

Launch* ascpy_create(const Program* program, int32_t blocks, bool warn, Observer* observer) {
    return new Launch(*program, blocks, warn, observer);
}
bool ascpy_start(Launch* launch, const Argument* arguments, bool skips_values) {
    return launch->Start(arguments, skips_values);
}
bool ascpy_wait(Launch* launch, uint32_t milliseconds) { return launch->Wait(milliseconds); }
// Returns only when the launch is over, so that the arrays may be freed.
void ascpy_stop(Launch* launch) { launch->Stop(); }
void ascpy_destroy(Launch* launch) {
    launch->Stop();
    delete launch;
}

// For the argument of these bytes: bit 0 if it stored to it, and bit 1 if it missed its values.
uint8_t ascpy_use_of(const Launch* launch, const void* data, uint64_t bytes) {
    uint8_t use = 0;
    for (const GmArgument& argument : launch->arguments) {
        if (argument.host == data && argument.bytes == bytes)
            use |= argument.written | argument.missed << 1;
    }
    return use;
}

// What the kernel has printed since the last call; valid until the next.
const char* ascpy_take_output(Launch* launch, uint64_t* bytes) {
    const std::string& taken = launch->output.Take();
    *bytes = taken.size();
    return taken.data();
}

bool ascpy_finding(const Launch* launch, uint32_t index, FindingView* view) {
    if (index >= launch->findings.size()) return false;
    const Finding& finding = launch->findings[index];
    *view = {finding.site.file,
             finding.message.c_str(),
             finding.site.line,
             launch->NumberOf(finding.core),
             static_cast<uint8_t>(finding.kind),
             finding.fatal,
             launch->IsCube(finding.core)};
    return true;
}
}

}  // namespace ascpy::model
