// Runs the cores of a launch one at a time, away from the interpreter's threads.
#pragma once

#include <cstdint>
#include <functional>

namespace ascpy::model {

// Starts running `kernel` on each of `cores` cores. False if no thread can be made.
bool StartCores(int cores, std::function<void()> kernel);

// True once every core has ended or the launch was abandoned; its threads are then gone. If
// `interrupted` is set, this also prods the running core.
bool WaitForCores(uint32_t milliseconds);

}  // namespace ascpy::model
