// GM's bandwidth, divided evenly between the copies in flight.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

#include "timing/constants.h"

namespace ascpy::model::timing {

// All copies move at one rate, so a single count of the bytes that each has been served says when
// any of them ends, and starting or ending one never reorders the others.
class SharedGm {
public:
    void Start(double now, uint64_t bytes, uint32_t owner) {
        if (!copies_.empty()) served_ += (now - updated_) * Rate();
        updated_ = now;
        copies_.emplace(served_ + bytes, owner);
    }

    double NextEnd() const {
        if (copies_.empty()) return std::numeric_limits<double>::infinity();
        return updated_ + std::max(0.0, copies_.top().first - served_) / Rate();
    }

    // Ends the copy that is due at NextEnd(), and returns its owner.
    uint32_t EndNext() {
        updated_ = NextEnd();
        const auto [served, owner] = copies_.top();
        served_ = std::max(served_, served);
        copies_.pop();
        return owner;
    }

private:
    using Copy = std::pair<double, uint32_t>;

    double Rate() const {
        return std::min(rates::kPipeBytesPerCycle,
                        rates::kGmBytesPerUs / rates::kCyclesPerUs / copies_.size());
    }

    std::priority_queue<Copy, std::vector<Copy>, std::greater<>> copies_;
    double served_ = 0;
    double updated_ = 0;
};

}  // namespace ascpy::model::timing
