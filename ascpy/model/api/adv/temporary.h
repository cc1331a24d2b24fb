// The temporary space of a high-level call: passed to it, or taken from above the TPipe's buffers.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "api/local_tensor.h"
#include "api/vector/overlap.h"
#include "machine/instruction.h"

namespace ascpy::model {

struct Temporary {
    enum Source : uint8_t { kNone, kStack, kPassed };

    Temporary(Source source) : source(source) {}
    Temporary(const AscendC::LocalTensor<uint8_t>& tensor)
        : source(kPassed), ref(tensor.ModelRef()) {}

    Source source;
    LocalRef ref;
};

// Declares the first `bytes` of the space as written, and leaves them without a value. They may
// share nothing with `operands`. False means that the call must stop.
bool Clobber(Instruction& instruction, const char* name, const Temporary& temporary, uint64_t bytes,
             std::initializer_list<Touched> operands, Site site);

// All of UB above the TPipe's buffers.
LocalRef WholeStack(Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T, TPosition pos>
bool PopStackBuffer(LocalTensor<T>& popLocal, ASCPY_SITE) {
    static_assert(ascpy::model::IsInUb(pos), "the CPU model lacks a stack outside UB");
    popLocal.ModelRepoint(ascpy::model::WholeStack(site));
    return true;
}

}  // namespace AscendC
