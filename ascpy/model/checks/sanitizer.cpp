// Kernels are built with a few of the compiler's undefined-behaviour checks. These handlers stand
// in for its run-time library, so that such a fault has its exact line on every processor.
#include <cstdint>

#include "checks/fault.h"

namespace ascpy::model {
namespace {

// The record that the compiler passes to each handler starts with this.
struct Location {
    const char* file;
    uint32_t line;

    Site site() const { return Site::Here(file ? file : "", line); }
};

}  // namespace

extern "C" {

void __ubsan_handle_divrem_overflow(const Location* where, void*, void*) {
    Fatal(Fault::kBadArgument, where->site(), "integer division by zero\ncheck the divisor first");
}

void __ubsan_handle_out_of_bounds(const Location* where, void*) {
    Fatal(Fault::kOutOfBounds, where->site(),
          "an index is outside its array\ncheck the index, or make the array larger");
}

void __ubsan_handle_missing_return(const Location* where) {
    Fatal(Fault::kBadArgument, where->site(),
          "a function reaches its end without returning a value\nreturn one on every path");
}
}

}  // namespace ascpy::model
