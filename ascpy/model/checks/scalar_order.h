// The order between the other pipes and a LocalTensor's GetValue and SetValue. The device compiler
// supplies it for calls on tensors, but cannot see what a vector function's pointers reach.
#pragma once

#include <cstdint>
#include <optional>

#include "api/local_tensor.h"
#include "machine/observer.h"

namespace ascpy::model {

class ScalarOrder {
public:
    // False for a kernel that is built with --cce-auto-sync=off.
    bool is_automatic = true;

    void AccessElement(const char* name, UbAccess access, ScalarUse use);
    // Before an instruction: a reference to an element turns out to be a store by changing it.
    void SettleReference() {
        if (reference_) SettleChangedReference();
    }
    void NoteFunctionAccess(const char* name, const UbAccess& access);
    void NoteTensorAccess(Pipe pipe, const UbAccess& access);

    // The counts of a merge are in a register of the vector unit.
    void NoteMerge(Site site);
    void ReadMergeCounts(Site site) const;

private:
    // Accesses that the compiler has not ordered ahead of what follows.
    struct Unordered {
        void Add(const UbAccess& access, const Access& record);
        void Check(Pipe own, Pipe pipe, const char* name, const UbAccess& access) const;

        RangeMap<Access> reads;
        RangeMap<Access> writes_before_writes;
        RangeMap<Access> writes_before_reads;
    };
    struct Reference {
        UbAccess access;
        Access record;
        uint64_t old_value;
    };

    void SettleChangedReference();
    void Remember(const UbAccess& access, const Access& record);

    Unordered elements_;
    Unordered functions_;
    std::optional<Reference> reference_;
    Access merge_{0, "", Site::Unknown()};
};

}  // namespace ascpy::model
