// What a launch hands back to Python: its faults and what it printed.
#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "checks/fault.h"

namespace ascpy::model {

struct Finding {
    Fault kind;
    bool fatal;
    int core;
    Site site;
    std::string message;
};

// The kernel's thread appends, and the one that waits for it takes.
class Output {
public:
    void Append(const std::string& text) {
        const std::lock_guard<std::mutex> lock(mutex_);
        pending_ += text;
    }
    const std::string& Take() {
        const std::lock_guard<std::mutex> lock(mutex_);
        return taken_ = std::exchange(pending_, {});
    }

private:
    std::mutex mutex_;
    std::string pending_;
    std::string taken_;
};

}  // namespace ascpy::model
