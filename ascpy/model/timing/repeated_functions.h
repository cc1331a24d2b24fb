// Where values are skipped, a loop's vector function meets the same arguments and the same UB in
// step after step, on any core. It then stores the same bytes in the same time, so it need not run.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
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
    // The bytes of some ranges of UB with their tags, and the special registers.
    using Snapshot = std::vector<uint8_t>;

    struct Run {
        Snapshot before;
        std::vector<Range> written;
        Snapshot after;
        Issued issued;
    };

    struct Known {
        std::optional<std::vector<Range>> read;
        // The latest few, since a core's first steps find other bytes in UB than its later ones.
        std::deque<Run> runs;
    };

    std::unordered_map<std::string, Known> calls_;  // by function, site and arguments
    uint64_t kept_bytes_ = 0;
    Known* running_ = nullptr;
    Snapshot before_;  // of the run under way
};

}  // namespace ascpy::model::timing
