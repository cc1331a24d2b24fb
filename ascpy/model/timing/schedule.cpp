#include "timing/schedule.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>

#include "checks/ordering.h"
#include "timing/constants.h"
#include "timing/shared_path.h"

namespace ascpy::model::timing {
namespace {

constexpr int kScalar = Index(Pipe::kS);

// For each block, what each of its transfers asked of memory.
using Demands = std::vector<std::vector<Demand>>;

// A step of a block, and which of that block's transfers it is, if it has one.
struct Work {
    const Step* step = nullptr;
    uint32_t transfer = 0;
    uint64_t trails = 0;  // as in Step, but counted from the first
};

struct Queued {
    Work work;
    Clock needs;  // how many instructions of each pipe must have finished
};

struct PipeState {
    std::array<Queued, rates::kQueueDepth> queue;
    uint64_t started = 0;
    Work running;
    // A transfer holds its pipe until its own cycles and each shared path are done with it.
    int unfinished_parts = 0;
    bool misses = false;
    bool is_held = false;  // it has spent its cycles, and the instruction that it trails has not
    double idle_since = 0;
    double last_arrival = 0;
    // The latest slice, which stays open while a copy's last bytes are on their way.
    bool open = false;
    double open_since = 0;
    int32_t open_call = 0;
};

struct CoreState {
    size_t block = 0;
    const uint32_t* next = nullptr;
    const uint32_t* end = nullptr;
    uint32_t transfers = 0;
    bool has_block = false;
    bool is_taken = false;  // from when its block is offered until the core ends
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
    // With `memory`, it fills `demands`. Without, it plays them again. Each assumed cost is taken
    // `doubt` times.
    Player(const Recording& recording, MemorySystem* memory, Demands& demands, double doubt,
           uint64_t max_slices)
        : recording_(recording),
          memory_(memory),
          demands_(demands),
          doubt_(doubt),
          members_(recording.shape.size()),
          missing_posts_(recording.posters) {
        // Blocks that meet must all be on the chip, which the launch has checked is possible.
        const size_t all = recording.blocks.size();
        const size_t room = recording.shape.modelled_blocks() * members_;
        cores_.resize(recording.joins_blocks ? all : std::min(all, room));
        result_.cores.resize(cores_.size());
        result_.calls.resize(recording.calls.size());
        slices_per_core_ = max_slices / cores_.size();
    }

    Schedule Run() {
        for (size_t core = 0; core < cores_.size(); core += members_) OfferBlock(core, 0);
        do {
            while (RunNextEvent()) {
            }
        } while (ReleaseWaitingCores());
        result_.times.total = now_;
        result_.times.empty = rates::kLaunch + cores_.size() / members_ * rates::kBlockStart;
        return std::move(result_);
    }

    bool has_assumed() const { return has_assumed_; }

private:
    double Assumed(double cycles) {
        has_assumed_ |= cycles != 0;
        return doubt_ * cycles;
    }

    bool RunNextEvent() {
        SharedPath& path = store_path_.NextEnd() < read_path_.NextEnd() ? store_path_ : read_path_;
        const double path_end = path.NextEnd();
        if (!events_.empty() && events_.top().time < path_end) {
            const Event event = events_.top();
            events_.pop();
            now_ = event.time;
            Handle(event);
            Advance(event.core);
        } else if (path_end != kNever) {
            now_ = path_end;
            const uint32_t owner = path.EndNext();
            FinishPart(owner / kPipes, owner % kPipes);
            Advance(owner / kPipes);
        } else {
            return false;
        }
        return true;
    }

    void Expect(double time, int core, int pipe, Happening what, uint32_t signal = 0) {
        events_.push({time, static_cast<uint16_t>(core), static_cast<uint8_t>(pipe), what, signal});
    }

    // To the group whose first core this is.
    void OfferBlock(int first, double delay) {
        if (next_block_ == recording_.blocks.size()) return;
        last_block_start_ = std::max(now_ + Assumed(delay), last_block_start_ + rates::kBlockStart);
        for (int index = first; index < first + members_; ++index) {
            CoreState& core = cores_[index];
            core.block = next_block_++;
            const Block& block = recording_.blocks[core.block];
            core.next = block.steps.data();
            core.end = core.next + block.steps.size();
            core.transfers = 0;
            core.is_taken = true;
            demands_[core.block].resize(block.addresses.size());
            if (core.block < cores_.size()) result_.cores[index].start = last_block_start_;
            Expect(last_block_start_, index, kScalar, Happening::kBlockStarts);
        }
    }

    void Handle(const Event& event) {
        CoreState& core = cores_[event.core];
        PipeState& pipe = core.pipes[event.pipe];
        if (event.what == Happening::kBlockStarts) {
            core.has_block = true;
        } else if (event.what == Happening::kSignalArrives) {
            if (--missing_posts_[event.signal] != 0) return;
            for (size_t index = 0; index < cores_.size(); ++index) Advance(index);
        } else if (event.what == Happening::kBytesArrived && event.pipe != kScalar) {
            if (++core.finished[event.pipe] == pipe.started) CloseSlice(event.core, event.pipe);
        } else if (!HasLeft(core, pipe.running)) {
            pipe.is_held = true;
        } else if (pipe.unfinished_parts != 0) {
            FinishPart(event.core, event.pipe);
        } else {
            FinishWork(event.core, event.pipe);
        }
    }

    void FinishWork(int index, int pipe) {
        CoreState& core = cores_[index];
        Work work = std::exchange(core.pipes[pipe].running, {});
        const Step& step = *work.step;
        CloseSlice(index, pipe);
        core.pipes[pipe].idle_since = now_;
        if (step.posts != 0 && pipe == Index(step.pipe)) {
            Expect(now_ + Assumed(rates::kCoreSignal), index, pipe, Happening::kSignalArrives,
                   step.posts);
        }
        if (pipe != kScalar) {
            ++core.finished[pipe];
        } else if (const int target = Index(step.pipe); target != kScalar) {
            if (step.trails != 0)
                work.trails = core.issued[Index(PartnerOf(step.pipe))] + 1 - step.trails;
            core.pipes[target].queue[core.issued[target] % rates::kQueueDepth] = {
                work, Needs(core, step)};
            ++core.issued[target];
        }
    }

    // Returns how long the transfer waits for its turn.
    double StartTransfer(int index, int pipe, Work work) {
        const size_t block = cores_[index].block;
        Demand& demand = demands_[block][work.transfer];
        if (memory_) {
            demand = memory_->Serve(now_, index, *work.step->transfer,
                                    recording_.blocks[block].addresses[work.transfer],
                                    result_.calls[work.step->call].memory);
        }
        PipeState& state = cores_[index].pipes[pipe];
        state.misses = demand.misses;
        state.unfinished_parts = 1;
        const auto use = [&](SharedPath& path, Demand::Time time) {
            const double cycles = double{time.all} - time.assumed + Assumed(time.assumed);
            if (cycles <= 0) return;
            ++state.unfinished_parts;
            path.Start(now_, cycles, index * kPipes + pipe);
        };
        use(read_path_, demand.read_path);
        use(store_path_, demand.store_path);
        return Assumed(demand.turn);
    }

    void FinishPart(int index, int pipe) {
        PipeState& state = cores_[index].pipes[pipe];
        if (--state.unfinished_parts != 0) return;
        state.last_arrival = std::max(state.last_arrival, now_ + Latency(index, state));
        Expect(state.last_arrival, index, pipe, Happening::kBytesArrived);
        // The scalar pipe waits for its bytes, where a copy pipe starts its next copy.
        if (pipe != kScalar) state.running = {};
    }

    double Latency(int index, const PipeState& state) {
        if (!state.running.step->transfer->reads) return rates::kStoreLatency;
        if (!state.misses)
            return recording_.shape.IsCube(index % members_) ? rates::kL1FillLatency
                                                             : Assumed(rates::kL2Latency);
        return rates::kGmLatency +
               (rates::kBusyGmLatency - rates::kGmLatency) * read_path_.Load(now_);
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

    // Whether the instruction that `work` trails, if any, has started; and whether it has left its
    // pipe.
    static bool HasStarted(const CoreState& core, const Work& work) {
        return work.trails == 0 ||
               core.pipes[Index(PartnerOf(work.step->pipe))].started >= work.trails;
    }
    static bool HasLeft(const CoreState& core, const Work& work) {
        if (work.trails == 0) return true;
        const PipeState& other = core.pipes[Index(PartnerOf(work.step->pipe))];
        return other.started - (other.running.step != nullptr) >= work.trails;
    }

    bool HasArrived(const Step& step) const {
        return step.awaits == 0 || missing_posts_[step.awaits] == 0;
    }

    // Starts whatever can start on this core.
    void Advance(int index) {
        CoreState& core = cores_[index];
        for (int pipe = kScalar + 1; pipe < kPipes; ++pipe) AdvancePipe(index, pipe);
        // It may trail what FIX has just started.
        AdvancePipe(index, Index(Pipe::kM));
        if (core.has_block && !core.pipes[kScalar].running.step) AdvanceScalar(index);
    }

    void AdvancePipe(int index, int pipe) {
        CoreState& core = cores_[index];
        PipeState& state = core.pipes[pipe];
        if (state.is_held && HasLeft(core, state.running)) {
            state.is_held = false;
            Expect(now_, index, pipe, Happening::kCyclesSpent);
        }
        if (state.running.step || state.started == core.issued[pipe]) return;
        const Queued& head = state.queue[state.started % rates::kQueueDepth];
        if (!Met(core, head.needs) || !HasArrived(*head.work.step) || !HasStarted(core, head.work))
            return;
        // A signal does not overtake the bytes that are still on their way.
        if (head.work.step->signals() && core.finished[pipe] != state.started) return;
        ++state.started;
        Start(index, pipe, head.work);
    }

    void AdvanceScalar(int index) {
        CoreState& core = cores_[index];
        if (core.next == core.end) {
            if (!Met(core, core.issued)) return;
            core.has_block = core.is_taken = false;
            result_.cores[index].end = now_;
            const auto group = cores_.begin() + (index - index % members_);
            if (std::none_of(group, group + members_, std::mem_fn(&CoreState::is_taken)))
                OfferBlock(group - cores_.begin(), rates::kNextBlock);
            return;
        }
        const Step& step = recording_.steps[*core.next];
        const int pipe = Index(step.pipe);
        if (step.meets_other_cores) {
            core.waits_for_cores = true;
        } else if (pipe == kScalar
                       ? Met(core, Needs(core, step)) && HasArrived(step)
                       : core.issued[pipe] - core.pipes[pipe].started < rates::kQueueDepth) {
            ++core.next;
            Start(index, kScalar, {&step, step.transfer ? core.transfers++ : 0});
        }
    }

    // Nothing is left to happen, so every core that is going to reach the SyncAll has.
    bool ReleaseWaitingCores() {
        for (size_t index = 0; index < cores_.size(); ++index) {
            CoreState& core = cores_[index];
            if (std::exchange(core.waits_for_cores, false)) {
                Start(index, kScalar, {&recording_.steps[*core.next++]});
            }
        }
        return !events_.empty();
    }

    void Start(int core, int pipe, Work work) {
        CloseSlice(core, pipe);
        const Step& step = *work.step;
        const bool dispatches = pipe != Index(step.pipe);
        PipeState& state = cores_[core].pipes[pipe];
        state.running = work;
        state.open = true;
        state.open_since = now_;
        state.open_call = dispatches ? kDispatching : step.call;
        double cycles = rates::kDispatch;
        if (!dispatches) {
            cycles = step.cycles - step.assumed + Assumed(step.assumed);
            if (step.pipe == Pipe::kM && !step.signals() && state.idle_since < now_)
                cycles += rates::kMmadFill;
            if (step.transfer) cycles += StartTransfer(core, pipe, work);
        }
        Expect(now_ + cycles, core, pipe, Happening::kCyclesSpent);
    }

    void CloseSlice(int core, int pipe) {
        PipeState& state = cores_[core].pipes[pipe];
        if (!std::exchange(state.open, false)) return;
        const double start = state.open_since;
        result_.cores[core].busy[pipe] += now_ - start;
        if (state.open_call != kDispatching) {
            result_.calls[state.open_call].busy += now_ - start;
            ++result_.calls[state.open_call].count;
        }
        // Past the limit, only the slices that straddle the cut are kept.
        double& traced_until = result_.cores[core].traced_until;
        if (cores_[core].slices++ < slices_per_core_) traced_until = now_;
        if (start < traced_until) result_.slices.push_back({start, now_, state.open_call, core});
    }

    const Recording& recording_;
    MemorySystem* const memory_;
    Demands& demands_;
    const double doubt_;
    const int members_;  // of a group
    bool has_assumed_ = false;
    std::vector<uint32_t> missing_posts_;
    std::vector<CoreState> cores_;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    SharedPath read_path_;
    SharedPath store_path_;
    double now_ = 0;
    size_t next_block_ = 0;
    double last_block_start_ = rates::kLaunch;
    uint64_t slices_per_core_;
    Schedule result_;
};

}  // namespace

Schedule Play(const Recording& recording, L2Cache& l2, uint64_t max_slices) {
    MemorySystem memory(l2);
    Demands demands(recording.blocks.size());
    Player player(recording, &memory, demands, 1, max_slices);
    Schedule schedule = player.Run();
    LaunchTimes& times = schedule.times;
    const auto time_with = [&](double doubt) {
        if (!player.has_assumed()) return times.total;
        return Player(recording, nullptr, demands, doubt, 0).Run().times.total;
    };
    // Cores that contend can by chance finish later when one of them is quicker.
    times.least = std::min(times.total, time_with(0));
    times.most = std::max(times.total, time_with(2));
    times.distinct_read_bytes = memory.distinct_bytes(false);
    times.distinct_written_bytes = memory.distinct_bytes(true);
    return schedule;
}

}  // namespace ascpy::model::timing
