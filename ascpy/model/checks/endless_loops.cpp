#include "checks/endless_loops.h"

#include <algorithm>
#include <utility>

#include "checks/fault.h"
#include "checks/ordering_cores.h"
#include "checks/vector_function.h"
#include "machine/core.h"
#include "machine/gm.h"
#include "machine/scheduler.h"
#include "machine/text.h"

namespace ascpy::model {

LoopClock loop_clock;
LoopWatch* loop_watch = nullptr;

namespace {

// In blocks. A window must span a loop's round, so it doubles each time that it finds progress.
constexpr int64_t kFirstWindow = 256;
constexpr int64_t kLongestWindow = 1 << 20;
constexpr int64_t kWindowsOfRest = 64;
// A change of thread, in blocks and in work.
constexpr int64_t kSuspension = 1024;
// Spares a loop whose progress shows in no comparison for a while, as in `while not n >> 16`.
constexpr uint64_t kPatience = 1 << 24;

// Since any core last made progress.
uint64_t idle_work = 0;

[[noreturn]] void ReportEndless(int argument, Site poll) {
    if (argument < 0) {
        Fatal(Fault::kDeadlock, last_site,
              "a loop never ends, since nothing that it tests changes, after this line\n"
              "update what its condition reads, or load it again inside the loop");
    }
    const std::string others =
        HasUnstartedCores()
            ? Format(
                  "the %d cores on the chip all wait, so no later one starts\n"
                  "wait only for earlier cores, or launch on no more than the device has",
                  kPhysicalCores)
            : "no core that can still run changes what it waits for\n"
              "have a core write the awaited value on every path, or use `IBSet` and `IBWait`";
    Fatal(Fault::kDeadlock, poll, "this loop polls argument '%s' forever: %s",
          gm_arguments[argument].name.c_str(), others.c_str());
}

}  // namespace

void LoopWatch::Start() {
    window_ = kFirstWindow;
    idle_work = 0;
    Rest();
}

void LoopWatch::Suspend() {
    suspended_ = loop_clock;
    suspended_.work += kSuspension;
    if (!suspended_.watching) suspended_.blocks_left -= kSuspension;
}

void LoopWatch::Resume() {
    loop_clock = suspended_;
    if (!idle_) idle_work = 0;
}

void LoopWatch::Rest() {
    loop_clock = {kWindowsOfRest * window_};
    busy_windows_ = 0;
    progressed_ = idle_ = false;
    polled_argument_ = -1;
    distances_.clear();
    seen_.clear();
}

void LoopWatch::EndWindow() {
    // No other core may run in the middle of these.
    if (model_depth != 0 || InVectorFunction()) return;
    ApiCall call(Site::Unknown());
    const LoopClock ended = std::exchange(loop_clock, {window_, true});
    if (!ended.watching || std::exchange(progressed_, false)) return;
    busy_windows_ = 0;
    Idle(ended.work + window_);
}

void LoopWatch::Idle(uint64_t work) {
    idle_ = true;
    idle_work += work;
    // Cores that all wait take fewer and longer turns.
    if (work < idle_work / kWindowsOfRest) window_ = std::min(2 * window_, kLongestWindow);
    core->gm_history.has_polled |= polled_argument_ >= 0;
    YieldToOtherCores(last_site);
    if (idle_work >= kPatience) ReportEndless(polled_argument_, poll_);
}

void LoopWatch::Progress() {
    idle_ = false;
    idle_work = 0;
    // In the first window everything is new.
    if (std::exchange(progressed_, true) || ++busy_windows_ < 2) return;
    window_ = std::min(2 * window_, kLongestWindow);
    Rest();
}

void LoopWatch::Compare(uint64_t place, uint64_t distance) {
    const WithRawPages inside;
    const auto [latest, is_new] = distances_.try_emplace(place, distance);
    const bool is_closer = distance < std::exchange(latest->second, distance);
    constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;
    if (is_new || (is_closer && seen_.insert(place * kScatter + distance).second)) Progress();
}

void LoopWatch::Read(int argument, Site site) {
    polled_argument_ = argument;
    poll_ = site;
}

void LoopWatch::Access(uint64_t address) {
    if (seen_.insert(address).second) Progress();
}

void NoteCoreEnd() { idle_work = 0; }

}  // namespace ascpy::model
