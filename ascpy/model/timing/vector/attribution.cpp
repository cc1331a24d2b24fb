#include "timing/vector/attribution.h"

#include <algorithm>
#include <cstring>

#include "timing/vector/constants.h"
#include "timing/vector/instructions.h"
#include "timing/vector/pipeline.h"

namespace ascpy::model::timing {
namespace {

void AddLoss(VectorCost& cost, Site site, Cause cause, double cycles) {
    if (cycles == 0) return;
    for (VectorLoss& loss : cost.losses) {
        if (loss.cause != cause || !(loss.site == site)) continue;
        loss.cycles += cycles;
        return;
    }
    cost.losses.push_back({site, cause, cycles});
}

// Each cause costs what leaving it out saves, once those before it have been left out.
class Attribution {
public:
    explicit Attribution(const Trace& trace)
        : trace_(trace),
          loop_starts_(LoopStarts(trace)),
          spills_(Spills(trace)),
          results_(trace.size()),
          waits_(trace.size()) {}

    VectorCost Cost() {
        cost_.cycles = left_ = Time(effects_);
        LeaveOut(effects_.spills, Cause::kSpill, [&](size_t at) {
            return spills_.empty() ? 0 : spills_[at].loads + spills_[at].stores;
        });
        // How the compiler spills is assumed.
        cost_.assumed = cost_.cycles - std::min(left_, TimeWithoutAssumed());
        LeaveOut(effects_.conflicts, Cause::kBankConflict,
                 [&](size_t at) { return trace_[at].work.beats - 1; });
        LeaveOut(effects_.barriers, Cause::kBarrier,
                 [&](size_t at) { return trace_[at].work.kind == Kind::kBarrier; });
        LeaveOut(effects_.software, Cause::kSoftware, [&](size_t at) {
            const Routine* routine = trace_[at].work.routine;
            return routine ? std::strlen(routine->steps) : 0;
        });

        const std::vector<double> waits = waits_;
        effects_.latencies = false;
        const double work = std::min(left_, Time(effects_));
        // Any function has to fill the pipeline once, with a load, some arithmetic and a store.
        const double filling = std::min<double>(
            left_ - work, rates::kLoadLatency + rates::kReduceLatency + rates::kStoreDelay);
        AddLoss(cost_, Site::Unknown(), Cause::kStartUp, filling);
        Share(left_ - work - filling, Cause::kDependency, [&](size_t at) { return waits[at]; });
        Share(work, Cause::kWork, [&](size_t at) { return trace_[at].work.cycles; });
        return cost_;
    }

private:
    double Time(const Effects& effects) {
        Pipeline pipeline(effects);
        std::fill(waits_.begin(), waits_.end(), 0);
        for (size_t at = 0; at < trace_.size(); ++at) {
            const Operation& operation = trace_[at];
            if (loop_starts_[at]) {
                const Cycle before = pipeline.entry();
                pipeline.StartLoop();
                waits_[at] += pipeline.entry() - before;
            }
            Cycle ready = 0;
            uint32_t latest = 0;
            for (const uint32_t id : operation.sources) {
                if (id == 0 || results_[ProducerOf(id)].end <= ready) continue;
                latest = ProducerOf(id);
                ready = results_[latest].end;
            }
            const Cycle reloaded = effects.spills && !spills_.empty() ? Swap(pipeline, at) : 0;
            uint32_t vectors = 0;
            for (const auto& result : operation.results)
                vectors += result.file == File::kVector ? result.registers : 0;
            const Cycle end = pipeline.Run(operation.work, std::max(ready, reloaded), vectors);
            results_[at] = {std::max(ready, pipeline.entry()), end};
            if (ready > pipeline.entry())
                waits_[latest] += ready - std::max(pipeline.entry(), results_[latest].begin);
        }
        return pipeline.end();
    }

    // The compiler synchronises before it loads a register back. That it drains the pipeline is
    // fitted: trait.
    Cycle Swap(Pipeline& pipeline, size_t at) const {
        const auto [stores, loads] = spills_[at];
        for (uint32_t i = 0; i < stores; ++i) pipeline.Run(rates::kStore, 0, 0);
        if (loads != 0) pipeline.Drain();
        Cycle ready = 0;
        for (uint32_t i = 0; i < loads; ++i) ready = pipeline.Run(rates::kLoad, 0, 1);
        return ready;
    }

    double TimeWithoutAssumed() {
        const bool any = std::any_of(trace_.begin(), trace_.end(), [](const Operation& each) {
            return each.work.is_assumed || each.work.kind == Kind::kCast || each.work.routine;
        });
        if (!any) return left_;
        Effects known = effects_;
        known.assumed = false;
        // The waits stay those of the effects that are left.
        const std::vector<double> waits = waits_;
        const double time = Time(known);
        waits_ = waits;
        return time;
    }

    template <typename Weight>
    void LeaveOut(bool& effect, Cause cause, Weight weight) {
        effect = false;
        if (Total(weight) == 0) return;
        const double without = std::min(left_, Time(effects_));
        Share(left_ - without, cause, weight);
        left_ = without;
    }

    template <typename Weight>
    double Total(Weight weight) const {
        double total = 0;
        for (size_t at = 0; at < trace_.size(); ++at) total += weight(at);
        return total;
    }

    template <typename Weight>
    void Share(double cycles, Cause cause, Weight weight) {
        const double total = Total(weight);
        if (total == 0) return AddLoss(cost_, Site::Unknown(), cause, cycles);
        for (size_t at = 0; cycles != 0 && at < trace_.size(); ++at) {
            const Site site = Site::Here(trace_[at].file, trace_[at].line);
            AddLoss(cost_, site, cause, cycles * weight(at) / total);
        }
    }

    struct Making {
        Cycle begin;
        Cycle end;
    };

    const Trace& trace_;
    const std::vector<bool> loop_starts_;
    const std::vector<Spill> spills_;
    // Of the latest run: when each operation made its result, and how long others waited for it.
    std::vector<Making> results_;
    std::vector<double> waits_;
    Effects effects_;
    double left_ = 0;  // the time with those effects
    VectorCost cost_;
};

}  // namespace

VectorCost CostOf(const Trace& trace) { return Attribution(trace).Cost(); }

void Accumulate(VectorCost& sum, const VectorCost& part, double times, Site site) {
    sum.cycles += times * part.cycles;
    sum.assumed += times * part.assumed;
    for (const VectorLoss& loss : part.losses)
        AddLoss(sum, loss.site.line == 0 ? site : loss.site, loss.cause, times * loss.cycles);
}

}  // namespace ascpy::model::timing
