#include "timing/schedule.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

#include "checks/ordering.h"
#include "timing/constants.h"
#include "timing/shared_gm.h"

namespace ascpy::model::timing {
namespace {

constexpr int kScalar = Index(Pipe::kS);

constexpr double Microseconds(double cycles) { return cycles / rates::kCyclesPerUs; }

struct Queued {
    const Step* step;
    Clock needs;  // how many instructions of each pipe must have finished
};

struct PipeState {
    std::array<Queued, rates::kQueueDepth> queue;
    uint64_t started = 0;
    const Step* running = nullptr;
    // The latest slice, which stays open while a copy's last bytes are on their way.
    bool open = false;
    double open_since = 0;
    int32_t open_call = 0;
};

struct CoreState {
    const uint32_t* next = nullptr;
    const uint32_t* end = nullptr;
    bool has_block = false;
    bool waits_for_cores = false;
    Clock issued{};
    Clock finished{};
    std::array<PipeState, kPipes> pipes;
    uint64_t slices = 0;
};

enum class Happening : uint8_t { kBlockStarts, kCyclesSpent, kBytesArrived, kSignalArrives };

struct Event {
    double time;
    uint16_t core;
    uint8_t pipe;
    Happening what;
    uint32_t signal = 0;

    bool operator>(const Event& other) const {
        return std::tie(time, core, pipe, what) >
               std::tie(other.time, other.core, other.pipe, other.what);
    }
};

class Player {
public:
    Player(const Recording& recording, uint64_t max_slices)
        : recording_(recording), missing_posts_(recording.posters) {
        // Blocks that meet must all be on the chip, which the launch has checked is possible.
        const bool meet =
            std::any_of(recording.steps.begin(), recording.steps.end(),
                        [](const Step& step) { return step.meets_other_cores || step.signals(); });
        const size_t blocks = recording.blocks.size();
        cores_.resize(meet ? blocks : std::min<size_t>(blocks, rates::kCores));
        result_.cores.resize(cores_.size());
        result_.calls.resize(recording.calls.size());
        slices_per_core_ = max_slices / cores_.size();
    }

    Schedule Run() {
        for (size_t core = 0; core < cores_.size(); ++core) OfferBlock(core, rates::kLaunch);
        do {
            while (RunNextEvent()) {
            }
        } while (ReleaseWaitingCores());
        result_.time = Microseconds(now_);
        return std::move(result_);
    }

private:
    bool RunNextEvent() {
        const double copy_end = gm_.NextEnd();
        if (!events_.empty() && events_.top().time < copy_end) {
            const Event event = events_.top();
            events_.pop();
            now_ = event.time;
            Handle(event);
            Advance(event.core);
        } else if (copy_end != std::numeric_limits<double>::infinity()) {
            now_ = copy_end;
            const uint32_t owner = gm_.EndNext();
            const int core = owner / kPipes, pipe = owner % kPipes;
            cores_[core].pipes[pipe].running = nullptr;
            Expect(rates::kGmLatency, core, pipe, Happening::kBytesArrived);
            Advance(core);
        } else {
            return false;
        }
        return true;
    }

    void Expect(double cycles, int core, int pipe, Happening what, uint32_t signal = 0) {
        events_.push(
            {now_ + cycles, static_cast<uint16_t>(core), static_cast<uint8_t>(pipe), what, signal});
    }

    void OfferBlock(int index, double delay) {
        if (next_block_ == recording_.blocks.size()) return;
        const std::vector<uint32_t>& block = recording_.blocks[next_block_++];
        cores_[index].next = block.data();
        cores_[index].end = block.data() + block.size();
        Expect(delay, index, kScalar, Happening::kBlockStarts);
    }

    void Handle(const Event& event) {
        CoreState& core = cores_[event.core];
        PipeState& pipe = core.pipes[event.pipe];
        if (event.what == Happening::kBlockStarts) {
            core.has_block = true;
        } else if (event.what == Happening::kBytesArrived) {
            if (++core.finished[event.pipe] == pipe.started) CloseSlice(event.core, event.pipe);
        } else if (event.what == Happening::kSignalArrives) {
            if (--missing_posts_[event.signal] != 0) return;
            for (size_t index = 0; index < cores_.size(); ++index) Advance(index);
        } else if ((event.pipe == Index(Pipe::kMte2) || event.pipe == Index(Pipe::kMte3)) &&
                   !pipe.running->signals()) {
            gm_.Start(now_, pipe.running->gm_bytes, event.core * kPipes + event.pipe);
        } else {
            const Step& step = *std::exchange(pipe.running, nullptr);
            CloseSlice(event.core, event.pipe);
            if (step.posts != 0 && event.pipe == Index(step.pipe)) {
                Expect(rates::kSyncAll, event.core, event.pipe, Happening::kSignalArrives,
                       step.posts);
            }
            if (event.pipe != kScalar) {
                ++core.finished[event.pipe];
            } else if (const int target = Index(step.pipe); target != kScalar) {
                core.pipes[target].queue[core.issued[target] % rates::kQueueDepth] = {
                    &step, Needs(core, step)};
                ++core.issued[target];
            }
        }
    }

    static Clock Needs(const CoreState& core, const Step& step) {
        Clock needs{};
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            if (step.waits[pipe] != 0) needs[pipe] = core.issued[pipe] + 1 - step.waits[pipe];
        }
        return needs;
    }

    static bool Met(const CoreState& core, const Clock& needs) {
        return std::equal(needs.begin(), needs.end(), core.finished.begin(), std::less_equal<>());
    }

    bool HasArrived(const Step& step) const {
        return step.awaits == 0 || missing_posts_[step.awaits] == 0;
    }

    // Starts whatever can start on this core.
    void Advance(int index) {
        CoreState& core = cores_[index];
        for (int pipe = kScalar + 1; pipe < kPipes; ++pipe) {
            PipeState& state = core.pipes[pipe];
            if (state.running || state.started == core.issued[pipe]) continue;
            const Queued& head = state.queue[state.started % rates::kQueueDepth];
            if (!Met(core, head.needs) || !HasArrived(*head.step)) continue;
            // A signal does not overtake the bytes that are still on their way.
            if (head.step->signals() && core.finished[pipe] != state.started) continue;
            ++state.started;
            Start(index, pipe, *head.step);
        }
        if (core.has_block && !core.pipes[kScalar].running) AdvanceScalar(index);
    }

    void AdvanceScalar(int index) {
        CoreState& core = cores_[index];
        if (core.next == core.end) {
            if (!Met(core, core.issued)) return;
            core.has_block = false;
            result_.cores[index].end = Microseconds(now_);
            return OfferBlock(index, rates::kNextBlock);
        }
        const Step& step = recording_.steps[*core.next];
        const int pipe = Index(step.pipe);
        if (step.meets_other_cores) {
            core.waits_for_cores = true;
        } else if (pipe == kScalar
                       ? Met(core, Needs(core, step)) && HasArrived(step)
                       : core.issued[pipe] - core.pipes[pipe].started < rates::kQueueDepth) {
            ++core.next;
            Start(index, kScalar, step);
        }
    }

    // Nothing is left to happen, so every core that is going to reach the SyncAll has.
    bool ReleaseWaitingCores() {
        for (size_t index = 0; index < cores_.size(); ++index) {
            CoreState& core = cores_[index];
            if (std::exchange(core.waits_for_cores, false)) {
                Start(index, kScalar, recording_.steps[*core.next++]);
            }
        }
        return !events_.empty();
    }

    void Start(int core, int pipe, const Step& step) {
        CloseSlice(core, pipe);
        const bool dispatches = pipe != Index(step.pipe);
        PipeState& state = cores_[core].pipes[pipe];
        state.running = &step;
        state.open = true;
        state.open_since = now_;
        state.open_call = dispatches ? kDispatching : step.call;
        Expect(dispatches ? rates::kDispatch : step.cycles, core, pipe, Happening::kCyclesSpent);
    }

    void CloseSlice(int core, int pipe) {
        PipeState& state = cores_[core].pipes[pipe];
        if (!std::exchange(state.open, false)) return;
        const double start = Microseconds(state.open_since), end = Microseconds(now_);
        result_.cores[core].busy[pipe] += end - start;
        if (state.open_call != kDispatching) {
            result_.calls[state.open_call].busy += end - start;
            ++result_.calls[state.open_call].count;
        }
        // Past the limit, only the slices that straddle the cut are kept.
        double& traced_until = result_.cores[core].traced_until;
        if (cores_[core].slices++ < slices_per_core_) traced_until = end;
        if (start < traced_until) result_.slices.push_back({start, end, state.open_call, core});
    }

    const Recording& recording_;
    std::vector<uint32_t> missing_posts_;
    std::vector<CoreState> cores_;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    SharedGm gm_;
    double now_ = 0;
    size_t next_block_ = 0;
    uint64_t slices_per_core_;
    Schedule result_;
};

}  // namespace

Schedule Play(const Recording& recording, uint64_t max_slices) {
    return Player(recording, max_slices).Run();
}

}  // namespace ascpy::model::timing
