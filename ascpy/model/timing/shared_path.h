// A path to memory, whose bandwidth the copies in flight share evenly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

#include "timing/constants.h"

namespace ascpy::model::timing {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// All copies move at one rate, so a single count of the cycles that each has been served says when
// any of them ends, and starting or ending one never reorders the others.
class SharedPath {
public:
    // `cycles` is how long the copy would take alone.
    void Start(double now, double cycles, uint32_t owner) {
        AdvanceTo(now);
        copies_.emplace(served_ + cycles, owner);
    }

    double NextEnd() const {
        if (copies_.empty()) return kNever;
        return updated_ + std::max(0.0, copies_.top().first - served_) * copies_.size();
    }

    // Ends the copy that is due at NextEnd(), and returns its owner.
    uint32_t EndNext() {
        AdvanceTo(NextEnd());
        const uint32_t owner = copies_.top().second;
        copies_.pop();
        return owner;
    }

    // How much of the recent past the path was in use, from 0 to 1.
    double Load(double now) {
        AdvanceTo(now);
        return load_;
    }

private:
    using Copy = std::pair<double, uint32_t>;

    void AdvanceTo(double now) {
        const double elapsed = now - std::exchange(updated_, now), in_use = !copies_.empty();
        if (elapsed == 0) return;
        load_ = in_use + (load_ - in_use) * std::exp(-elapsed / rates::kBusyGmWindow);
        if (!copies_.empty()) served_ += elapsed / copies_.size();
    }

    std::priority_queue<Copy, std::vector<Copy>, std::greater<>> copies_;
    double served_ = 0;
    double updated_ = 0;
    double load_ = 0;
};

}  // namespace ascpy::model::timing
