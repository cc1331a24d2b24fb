// Runs the cores of a launch one at a time, away from the interpreter's threads.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "machine/site.h"

namespace ascpy::model {

// Starts running `kernel` on each of `cores` cores. False if no thread can be made.
bool StartCores(int cores, std::function<void()> kernel);

// True once every core has ended or the launch was abandoned; its threads are then gone. If
// `interrupted` is set, this also prods the running core.
bool WaitForCores(uint32_t milliseconds);

// What a core waits for. Both functions may run while another core is the current one.
struct Condition {
    std::function<bool()> holds;
    // The text of the deadlock, should no core be left to make it hold.
    std::function<std::string()> explain;
};

// Suspends the running core until every core has arrived.
void MeetOtherCores(Site site);
// Suspends the running core until the condition holds.
void AwaitOtherCores(const Condition& condition, Site site);
// Lets every other core that can run do so first.
void YieldToOtherCores(Site site);
// Whether some cores still wait for room on the chip.
bool HasUnstartedCores();

}  // namespace ascpy::model
