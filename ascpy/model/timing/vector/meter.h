// Collects what one instruction on the V pipe does, and finds its time.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "machine/site.h"
#include "timing/vector/cost.h"
#include "timing/vector/trace.h"

namespace ascpy::model::timing {

// One of the kernel's variables, or none.
struct Variable {
    Value* value = nullptr;
    uint8_t registers = 1;
};

// No core is suspended inside an instruction, so a launch has one of these. A loop over tiles runs
// the same instructions in each step, and they go through the pipeline only the first time.
class VectorMeter {
public:
    void Begin();
    // The function is known only by its registers, so it may be one block of a longer one.
    void MayBePart() { may_be_part_ = true; }
    void Finish(VectorCost& cost, Site site);

    // An instruction of a vector function.
    void Record(const Work& work, Site site, std::initializer_list<Variable> results,
                std::initializer_list<Variable> sources);
    uint32_t latest() const { return earlier_ids_ + IdOf(trace_.size() - 1); }
    // The latest is a load, of what that store wrote.
    void Follow(uint32_t store);

    // Part of a call on tensors. See Charge in machine/instruction.h.
    void Charge(const Work& work, uint64_t passes, uint32_t each);

private:
    struct Charged {
        Work work;
        uint64_t each;
        uint64_t loop;
    };

    uint32_t InTrace(uint32_t id) const;
    void CloseTrace();
    void AddCall(VectorCost& cost, Site site);
    const VectorCost& CostOfCall(const std::vector<uint64_t>& passes);
    void Unroll(uint64_t loop, uint64_t passes, uint32_t& carried);
    template <typename Find>
    const VectorCost& Remembered(uint64_t hash, Find find);

    Trace trace_;
    uint32_t earlier_ids_ = 0;  // those of the function's closed traces
    uintptr_t first_variable_ = 0;
    bool may_be_part_ = false;
    VectorCost closed_;
    std::vector<Charged> charged_;
    std::vector<uint64_t> passes_;  // of each of the call's loops
    std::vector<uint64_t> timed_passes_;
    std::unordered_map<uint64_t, VectorCost> known_;
};

}  // namespace ascpy::model::timing
