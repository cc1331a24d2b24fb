// Global memory: the launch's arguments.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/global_tensor.h"
#include "checks/tags.h"
#include "machine/range_map.h"

namespace ascpy::model {

// What a profile says of an argument. Mirrored by ascpy/runtime/cpu/model.py.
struct Profiled {
    uint64_t address = 0;  // in the modelled GM
    // Where values are skipped: whether its bytes are the true ones, and may be overwritten.
    bool is_known = false;
    bool is_copy = false;
};

// A kernel never sees an array's own address. It gets one in a reserved window, far from the other
// arguments, so a stray pointer still tells which argument it came from and cannot hurt the host.
struct GmArgument {
    std::string name;
    uint8_t* host;
    uint64_t bytes;
    bool writable;
    Profiled profiled;
    uint64_t window = 0;
    bool written = false;
    bool missed = false;   // its values were wanted, and skipped
    bool is_list = false;  // the table of a list of tensors

    uint64_t HostAddress(uint64_t offset) const {
        return reinterpret_cast<uint64_t>(host) + offset;
    }
};

// The argument whose window is around `address`, or -1.
int GmArgumentAt(uint64_t address);

// Checks `bytes` from `offset` into `ref`. Returns the part that may be touched, as offsets into
// the argument: all of it, unless a fault was only a warning.
Range CheckGmRange(const GmRef& ref, const char* call, bool writes, int64_t offset, uint64_t bytes,
                   Site site);

// Ends a launch that skips values, unless the scalar unit can have that part of the argument.
void RequireGmValues(int argument, Range part, bool reads, bool writes, Site site);

// Whether a launch that skips values leaves out this load, or this store, of host bytes. Null
// `tags` say that the store has no values.
bool SkipsLoad(int argument, const uint8_t* host, uint64_t bytes);
bool SkipsStore(int argument, const uint8_t* host, uint64_t bytes, const Tag* tags);

// Reports an argument that is a list of tensors, whose table holds none of their elements.
void RequireArray(int argument, const char* call, Site site);

// The part of a declared range that may be touched.
struct GmSpan {
    uint8_t* host = nullptr;
    uint64_t skipped = 0;  // bytes of the range before it
    uint64_t bytes = 0;
};

// Checks a range, and adds it to the instruction under way.
GmSpan DeclareGm(const GmRef& ref, bool writes, int64_t offset, uint64_t bytes);

// The same for `count` rows, `pitch` bytes apart. Returns the first, or null unless all may be
// touched.
uint8_t* DeclareGmRows(const GmRef& ref, bool writes, uint64_t offset, uint64_t count,
                       uint64_t pitch, uint64_t bytes);

void CheckGmAlignment(const GmRef& ref, uint32_t element_bytes, Site site);

}  // namespace ascpy::model
