// Raising the faults that reach Python as KernelFault.
#pragma once

#include <cstdint>

#include "machine/site.h"

namespace ascpy::model {

enum class Fault : uint8_t {
    kOutOfBounds,
    kMisaligned,
    kUninitialized,
    kRace,
    kDeadlock,
    kUnbalanced,
    kUbOverflow,
    kBadArgument,
};

// A message is printf-formatted and reads "what is wrong\nhow to fix it".

// Ends the launch, without unwinding. Under ASCPY_CHECK=warn it warns and returns instead, so the
// caller must then go on safely.
__attribute__((format(printf, 3, 4))) void Report(Fault kind, Site site, const char* format, ...);

// Ends the launch whatever ASCPY_CHECK says.
[[noreturn]] __attribute__((format(printf, 3, 4))) void Fatal(Fault kind, Site site,
                                                              const char* format, ...);

// Reports a bad argument, and returns false, unless low <= value <= high.
bool CheckField(const char* call, const char* field, int64_t value, int64_t low, int64_t high,
                Site site);

}  // namespace ascpy::model
