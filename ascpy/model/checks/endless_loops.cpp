#include "checks/endless_loops.h"

#include <algorithm>
#include <utility>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

namespace {

// In blocks. A window must span a loop's round, so it doubles each time that it finds progress.
constexpr int64_t kFirstWindow = 256;
constexpr int64_t kLongestWindow = 1 << 20;
constexpr int64_t kWindowsOfRest = 64;
// A change of thread, in blocks and in work.
constexpr int64_t kSuspension = 1024;
// Spares a loop whose progress shows in no comparison for a while, as in `while not n >> 16`.
constexpr uint64_t kPatience = 1 << 24;

[[noreturn]] void ReportEndless(int argument, Site poll) {
    if (argument < 0) {
        Fatal(Fault::kDeadlock, core->last_site,
              "a loop never ends, since nothing that it tests changes, after this line\n"
              "update what its condition reads, or load it again inside the loop");
    }
    const std::string others =
        core->launch.scheduler.HasUnstartedCores()
            ? Format(
                  "the %d cores on the chip all wait, so no later one starts\n"
                  "wait only for earlier cores, or launch on no more than the device has",
                  core->launch.shape.most_blocks() * core->launch.shape.size())
            : "no core that can still run changes what it waits for\n"
              "have a core write the awaited value on every path, or use `IBSet` and `IBWait`";
    Fatal(Fault::kDeadlock, poll, "this loop polls argument '%s' forever: %s",
          core->launch.arguments[argument].name.c_str(), others.c_str());
}

}  // namespace

LoopWatch::LoopWatch() : window_(kFirstWindow) { Rest(); }

void LoopWatch::Suspend() {
    clock_.work += kSuspension;
    if (!clock_.watching) clock_.blocks_left -= kSuspension;
}

void LoopWatch::Resume() {
    if (!idle_) core->launch.idle_work = 0;
}

void LoopWatch::Rest() {
    clock_ = {kWindowsOfRest * window_};
    busy_windows_ = 0;
    progressed_ = idle_ = false;
    polled_argument_ = -1;
    distances_.clear();
    seen_.clear();
}

void LoopWatch::EndWindow() {
    // No other core may run in the middle of these.
    if (core->depth != 0 || InVectorFunction()) return;
    ApiCall call(Site::Unknown());
    const Window ended = std::exchange(clock_, {window_, true});
    if (!ended.watching || std::exchange(progressed_, false)) return;
    busy_windows_ = 0;
    Idle(ended.work + window_);
}

void LoopWatch::Idle(uint64_t work) {
    idle_ = true;
    core->launch.idle_work += work;
    // Cores that all wait take fewer and longer turns.
    if (work < core->launch.idle_work / kWindowsOfRest)
        window_ = std::min(2 * window_, kLongestWindow);
    core->gm_history.has_polled |= polled_argument_ >= 0;
    core->launch.scheduler.Yield(core->last_site);
    if (core->launch.idle_work >= kPatience) ReportEndless(polled_argument_, poll_);
}

void LoopWatch::Progress() {
    idle_ = false;
    core->launch.idle_work = 0;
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
    if (watching() && seen_.insert(address).second) Progress();
}

}  // namespace ascpy::model
