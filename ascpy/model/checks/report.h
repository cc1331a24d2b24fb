// What a launch hands back to Python: its faults and what it printed.
#pragma once

#include <string>
#include <vector>

#include "checks/fault.h"

namespace ascpy::model {

struct Finding {
    Fault kind;
    bool fatal;
    int core;
    Site site;
    std::string message;
};

extern std::vector<Finding> findings;

void BeginReport(bool warn);

// Called from different threads: the kernel's, and the one that waits for it.
void AppendOutput(const std::string& text);
std::string TakeOutput();

}  // namespace ascpy::model
