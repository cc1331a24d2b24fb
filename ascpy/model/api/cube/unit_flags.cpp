#include "api/cube/unit_flags.h"

#include <algorithm>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

constexpr int kUnused = 0, kAwaits = 2, kFlips = 3;

}  // namespace

UnitFlagUse::UnitFlagUse(const char* name, Pipe pipe, int mode, Site site)
    : name_(name), pipe_(pipe), mode_(mode), site_(site) {
    if (mode != kUnused && mode != kAwaits && mode != kFlips) {
        mode_ = kUnused;
        Report(Fault::kBadArgument, site, "%s is given %d for unitFlag\nuse 0, 2 or 3", name, mode);
    }
    if (mode_ == kFlips) started_ = core->ordering.Signal(pipe);
}

void UnitFlagUse::Await(Range range) {
    const uint64_t end = std::min(CountOf(range.end, kSumFractalBytes), kSumFractals);
    for (uint64_t fractal = range.begin / kSumFractalBytes; fractal < end; ++fractal)
        AwaitFractal(fractal);
}

void UnitFlagUse::AwaitFractal(uint64_t fractal) {
    UnitFlag& flag = core->cube->unit_flags[fractal];
    const bool drains = pipe_ == Pipe::kFix;
    if (mode_ == kUnused) {
        if (drains || !flag.is_set) return;
        return Report(Fault::kUnbalanced, site_,
                      "%s overwrites L0C whose unit flag has been set since %s\n"
                      "drain all of it first, with a `Fixpipe` whose `unitFlag` is 3",
                      name_, Where(flag.site).c_str());
    }
    if (drains && !flag.is_set) {
        Fatal(
            Fault::kDeadlock, site_,
            "%s waits for the unit flag at byte %" PRIu64
            " of L0C, which no Mmad has set\n"
            "give the last `Mmad` into each tile `unitFlag` 3, and drain no more than it computed",
            name_, fractal * kSumFractalBytes);
    }
    if (!drains && flag.is_set) {
        Fatal(Fault::kDeadlock, site_,
              "%s waits for the unit flag at byte %" PRIu64
              " of L0C to clear, which has been set since %s\n"
              "give only the last `Mmad` into a tile `unitFlag` 3, and drain all that it computed "
              "with a `Fixpipe` whose `unitFlag` is 3",
              name_, fractal * kSumFractalBytes, Where(flag.site).c_str());
    }
    awaited_[fractal] = true;
    if (!drains && !std::exchange(flag.is_just_drained, false)) return;
    // The other call has begun, and is done with this fractal.
    const Pipe other = drains ? Pipe::kM : Pipe::kFix;
    core->ordering.Follow(pipe_, flag.started);
    core->group(Memory::kL0c)
        .histories[0]
        .by_pipe[Index(other)][drains]
        .Erase({fractal * kSumFractalBytes, (fractal + 1) * kSumFractalBytes});
    core->issued.cube.trails = std::max(core->issued.cube.trails, flag.finished[Index(other)]);
}

UnitFlagUse::~UnitFlagUse() {
    if (mode_ != kFlips) return;
    const bool drains = pipe_ == Pipe::kFix;
    const Clock finished = core->ordering.Signal(pipe_);
    for (uint64_t fractal = 0; fractal < kSumFractals; ++fractal) {
        if (!awaited_[fractal]) continue;
        UnitFlag& flag = core->cube->unit_flags[fractal];
        if (drains) core->ordering.Follow(pipe_, flag.finished);
        flag = {!drains, drains, site_, started_, finished};
    }
}

void ClearUnitFlags() {
    for (UnitFlag& flag : core->cube->unit_flags) flag.is_set = false;
}

void CheckUnitFlagsClear() {
    for (const UnitFlag& flag : core->cube->unit_flags) {
        if (!flag.is_set) continue;
        return Report(
            Fault::kUnbalanced, flag.site,
            "this Mmad's unit flags are still set when the kernel ends, which can hang the "
            "next kernel\ndrain all that it computed, with a `Fixpipe` whose `unitFlag` is 3");
    }
}

}  // namespace ascpy::model
