#include "timing/vector/pipeline.h"

#include <algorithm>
#include <utility>

#include "timing/vector/constants.h"
#include "timing/vector/instructions.h"

namespace ascpy::model::timing {
namespace {

constexpr Cycle kCyclesKept = 4096;

const Work& StepOf(char capital) {
    switch (capital) {
        case 'I':
            return rates::kInteger;
        case 'C':
            return rates::kOtherCast;
        case 'X':
            return rates::kShuffle;
        case 'R':
            return rates::kReduce;
        case 'D':
            return rates::kSlowFloats;
        case 'H':
            return rates::kSlowHalves;
        default:
            return rates::kSimple;
    }
}

}  // namespace

uint32_t Pipeline::CapacityOf(Resource resource) {
    return resource == kArithmetic || resource == kSlowUnits ? rates::kArithmeticUnits
           : resource == kUb                                 ? rates::kUbShares
           : resource == kWrites                             ? rates::kWritePorts
                                                             : 1;
}

uint32_t Pipeline::LatencyOf(Kind kind) const {
    if (!effects_.latencies) return 0;
    switch (kind) {
        case Kind::kInteger:
            return rates::kIntegerLatency;
        case Kind::kSlow:
            return rates::kSlowLatency;
        case Kind::kCast:
            return effects_.assumed ? rates::kCastLatency : rates::kSimpleLatency;
        case Kind::kShuffle:
            return rates::kShuffleLatency;
        case Kind::kReduce:
            return rates::kReduceLatency;
        case Kind::kGather:
        case Kind::kScatter:
            return rates::kGatherLatency;
        default:
            return IsLoad(kind)    ? rates::kLoadLatency
                   : IsStore(kind) ? rates::kStoreDelay
                                   : rates::kSimpleLatency;
    }
}

Pipeline::Span Pipeline::Take(Resource resource, Cycle from, uint32_t amount,
                              uint32_t most_a_cycle) {
    const uint32_t capacity = CapacityOf(resource);
    Cycle& full_until = full_until_[resource];
    full_until = std::max(full_until, entry_);
    Span span{UINT64_MAX, 0};
    for (Cycle at = std::max(from, full_until); amount != 0; ++at) {
        if (at - first_kept_ >= taken_.size()) taken_.resize(at - first_kept_ + 256);
        uint8_t& taken = taken_[at - first_kept_][resource];
        if (const uint32_t share = std::min({amount, most_a_cycle, capacity - taken})) {
            taken += share;
            amount -= share;
            span = {std::min(span.first, at), at};
        }
        if (at == full_until && taken == capacity) ++full_until;
    }
    return span;
}

Pipeline::Span Pipeline::TakeUnits(const Work& work, Cycle ready) {
    const uint32_t beats = effects_.conflicts ? work.beats : 1;
    const uint32_t cycles = work.cycles * beats;
    const auto then = [&](Span first, Resource next, uint32_t amount, uint32_t most_a_cycle) {
        const Span second = Take(next, first.first, amount, most_a_cycle);
        return Span{second.first, std::max(first.last, second.last)};
    };
    switch (work.kind) {
        case Kind::kMakeMask:
            return {ready, ready};
        case Kind::kSlow:
            return then(Take(kSlowUnits, ready, cycles), kArithmetic,
                        cycles * rates::kSlowQuarters / 4, 1);
        case Kind::kShuffle:
        case Kind::kReduce:
        case Kind::kSort:
            return then(Take(kAcrossLanes, ready, cycles), kArithmetic, cycles, 1);
        case Kind::kLoad:
            return Take(kUb, ready, cycles * rates::kLoadShares, rates::kLoadShares);
        case Kind::kWideLoad:
            return then(Take(kLoadUnit, ready, cycles), kUb, rates::kUbShares, rates::kUbShares);
        case Kind::kStridedLoad:
        case Kind::kGather:
            return then(Take(kLoadUnit, ready, cycles), kUb, beats * rates::kLoadShares,
                        rates::kLoadShares);
        case Kind::kStore:
        case Kind::kStridedStore:
        case Kind::kScatter:
            return then(Take(kStoreUnit, ready, cycles), kUb,
                        (work.kind == Kind::kStore ? cycles : beats) * rates::kStoreShares,
                        rates::kStoreShares);
        default:
            return Take(kArithmetic, ready, cycles);
    }
}

Cycle Pipeline::RunInstruction(const Work& work, Cycle ready, uint32_t vectors) {
    if (queue_.size() == rates::kWindow) {
        entry_ = std::max(entry_, queue_.top());
        queue_.pop();
    }
    if (entry_ - first_kept_ > kCyclesKept) {
        const Cycle past = std::min<Cycle>(entry_ - first_kept_, taken_.size());
        taken_.erase(taken_.begin(), taken_.begin() + past);
        first_kept_ = entry_;
    }
    const bool stores = IsStore(work.kind), accesses = stores || IsLoad(work.kind);
    const Span span = TakeUnits(work, std::max({ready, entry_, accesses ? fences_[stores] : 0}));
    queue_.push(span.first + 1);
    Cycle result = span.last + LatencyOf(work.kind);
    if (vectors != 0) result = Take(kWrites, result, vectors, rates::kWritePorts).last;
    if (accesses) accesses_end_[stores] = std::max(accesses_end_[stores], result);
    end_ = std::max({end_, result, span.last + 1});
    return result;
}

Cycle Pipeline::RunRoutine(const Work& work, Cycle ready) {
    if (work.splits) {
        RunInstruction(rates::kShuffle, ready, 2);
        ready = RunInstruction(rates::kShuffle, ready, 2);
    }
    // A step that is off the chain runs beside the chain's latest.
    Cycle chain = ready, before_latest = ready, result = ready;
    for (const char* step = work.routine->steps; *step != 0; ++step) {
        if (*step <= 'Z') {
            before_latest = std::exchange(chain, RunInstruction(StepOf(*step), chain, 1));
        } else {
            result = std::max(result, RunInstruction(StepOf(*step - 'a' + 'A'), before_latest, 1));
        }
    }
    result = std::max(result, chain);
    return work.splits ? RunInstruction(rates::kShuffle, result, 2) : result;
}

void Pipeline::Fence(const Work& barrier) {
    constexpr Accesses kKinds[] = {Accesses::kLoads, Accesses::kStores};
    for (const bool earlier : {false, true}) {
        for (const bool later : {false, true}) {
            if (Includes(barrier.before, kKinds[earlier]) && Includes(barrier.after, kKinds[later]))
                fences_[later] = std::max(fences_[later], accesses_end_[earlier]);
        }
    }
}

Cycle Pipeline::Run(const Work& work, Cycle ready, uint32_t vectors) {
    if (work.kind == Kind::kAddress || (work.is_assumed && !effects_.assumed)) return ready;
    if (work.kind == Kind::kBarrier) {
        if (effects_.barriers) Fence(work);
        return ready;
    }
    if (work.routine && effects_.software) return RunRoutine(work, ready);
    return RunInstruction(work, ready, vectors);
}

void Pipeline::StartLoop() {
    if (!effects_.latencies) return;
    entry_ = std::max(entry_, next_loop_);
    next_loop_ = entry_ + rates::kLoopInterval;
}

}  // namespace ascpy::model::timing
