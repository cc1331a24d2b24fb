// Where values are skipped, a loop's vector function meets the same arguments and the same UB in
// step after step. It then stores the same bytes and takes the same time, so it need not run.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "machine/observer.h"
#include "machine/registers.h"
#include "timing/function_calls.h"

namespace ascpy::model::timing {

// A call's first run shows which bytes it reads, and a later run what it makes of them.
class RepeatedFunctions {
public:
    bool Repeat(const void* function, const FunctionArgument* arguments, uint32_t count, Site site);
    void Remember();
    // The function under way depends on more than its arguments and its register loads.
    void Forgo() { running_ = nullptr; }

private:
    // Some ranges of UB with their tags, and the special registers.
    struct Snapshot {
        void Take();
        bool IsCurrent() const;
        void Restore() const;

        std::vector<Range> ranges;
        std::vector<uint8_t> bytes;
    };

    struct Known {
        Snapshot before;
        Snapshot after;
        Issued issued;
        bool has_run = false;
        // Of the run that `after` is from, since a function may ask which core it is on.
        int core = -1;
    };

    std::unordered_map<std::string, Known> calls_;  // by function, site and arguments
    uint64_t kept_bytes_ = 0;
    Known* running_ = nullptr;
};

}  // namespace ascpy::model::timing
