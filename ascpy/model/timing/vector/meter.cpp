#include "timing/vector/meter.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <type_traits>
#include <utility>

#include "machine/core.h"
#include "timing/vector/attribution.h"
#include "timing/vector/constants.h"

namespace ascpy::model::timing {
namespace {

// A longer function is timed in parts, each from an empty pipeline.
constexpr size_t kMaxOperations = 1 << 15;
constexpr size_t kMaxKnown = 1 << 14;
// By this many passes a call's loop has settled, and the next as many give the rate of the rest.
constexpr uint64_t kSettledPasses = 64;

template <typename Item>
uint64_t HashOf(const std::vector<Item>& items, uint64_t seed) {
    static_assert(std::has_unique_object_representations_v<Item> && sizeof(Item) % 8 == 0);
    constexpr size_t kWords = sizeof(Item) / 8;
    const auto mix = [](uint64_t hash, uint64_t word) {
        const __uint128_t product = __uint128_t{hash ^ word} * 0x9E3779B97F4A7C15;
        return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    };
    // A hash for each word of an item lets the multiplications overlap.
    uint64_t hashes[kWords];
    std::fill_n(hashes, kWords, 0x243F6A8885A308D3);
    for (const Item& item : items) {
        uint64_t words[kWords];
        std::memcpy(words, &item, sizeof item);
#pragma GCC unroll 8
        for (size_t i = 0; i < kWords; ++i) hashes[i] = mix(hashes[i], words[i]);
    }
    for (const uint64_t hash : hashes) seed = mix(seed, hash);
    return seed;
}

void Reset(VectorCost& cost) {
    cost.cycles = cost.assumed = 0;
    cost.losses.clear();
}

// The order of a pass through a call's loop.
int StageOf(Kind kind) {
    if (kind == Kind::kBarrier || kind == Kind::kMakeMask) return 0;
    return IsLoad(kind) ? 1 : IsStore(kind) ? 3 : 2;
}

}  // namespace

void VectorMeter::Begin() {
    // Record is called outside an ApiCall, so it must not allocate.
    trace_.reserve(kMaxOperations);
    trace_.clear();
    earlier_ids_ = 0;
    first_variable_ = 0;
    may_be_part_ = false;
    Reset(closed_);
    charged_.clear();
    passes_.clear();
}

template <typename Find>
const VectorCost& VectorMeter::Remembered(uint64_t hash, Find find) {
    if (const auto known = known_.find(hash); known != known_.end()) return known->second;
    if (known_.size() == kMaxKnown) known_.clear();
    return known_[hash] = find();
}

uint32_t VectorMeter::InTrace(uint32_t id) const {
    id -= earlier_ids_;
    return id - IdOf(0) < IdOf(trace_.size()) - IdOf(0) ? id : 0;
}

void VectorMeter::Record(const Work& work, Site site, std::initializer_list<Variable> results,
                         std::initializer_list<Variable> sources) {
    if (trace_.size() == kMaxOperations) {
        const WithRawPages inside;
        CloseTrace();
    }
    Operation operation{work, site.file, site.line};
    // Variables are told by where they lie on the stack, which is the same in each pass of a loop.
    const auto name = [&](const Value* value) {
        const auto address = reinterpret_cast<uintptr_t>(value);
        if (first_variable_ == 0) first_variable_ = address;
        operation.variables = (operation.variables + (address - first_variable_)) * 0x9E3779B1;
    };
    uint32_t* source = operation.sources;
    for (const Variable& each : sources) {
        if (!each.value) continue;
        name(each.value);
        *source++ = InTrace(each.value->id);
    }
    uint32_t slot = 0;
    for (const Variable& each : results) {
        if (!each.value) continue;
        name(each.value);
        operation.results[slot] = {each.value->file, each.registers};
        each.value->id = earlier_ids_ + IdOf(trace_.size(), slot++);
    }
    trace_.push_back(operation);
}

void VectorMeter::Follow(uint32_t store) {
    if (trace_.empty()) return;
    uint32_t& source = trace_.back().sources[Operation::kSources - 1];
    source = std::max(source, InTrace(store));
}

void VectorMeter::CloseTrace() {
    const VectorCost& cost = Remembered(HashOf(trace_, 0), [&] { return CostOf(trace_); });
    Accumulate(closed_, cost, 1, Site::Unknown());
    earlier_ids_ += IdOf(trace_.size()) - IdOf(0);
    trace_.clear();
}

void VectorMeter::Charge(const Work& work, uint64_t passes, uint32_t each) {
    if (passes == 0 || each == 0) return;
    if (passes_.empty() || passes_.back() != passes) passes_.push_back(passes);
    charged_.push_back({work, each, passes_.size() - 1});
}

// `carried` is the latest result, which a loop without loads goes on from.
void VectorMeter::Unroll(uint64_t loop, uint64_t passes, uint32_t& carried) {
    std::vector<Charged> body;
    std::copy_if(charged_.begin(), charged_.end(), std::back_inserter(body),
                 [&](const Charged& each) { return each.loop == loop; });
    std::stable_sort(body.begin(), body.end(), [](const Charged& a, const Charged& b) {
        return StageOf(a.work.kind) < StageOf(b.work.kind);
    });
    const uint32_t from_earlier_loop = carried;
    uint32_t accumulated = 0;
    for (uint64_t pass = 0; pass < passes; ++pass) {
        // The two latest values. Several instructions of one kind make two chains.
        uint32_t last = from_earlier_loop, before_last = 0, place = loop << 16;
        for (const auto& [work, each, _] : body) {
            for (uint64_t copy = 0; copy < each; ++copy) {
                Operation operation{work};
                operation.variables = place++;
                const int stage = StageOf(work.kind);
                const uint32_t id = IdOf(trace_.size());
                if (stage >= 2 || work.kind == Kind::kGather) {
                    operation.sources[0] = before_last;
                    if (copy == 0 || stage != 2 || before_last == 0) operation.sources[1] = last;
                }
                if (work.accumulates) operation.sources[2] = std::exchange(accumulated, id);
                if (stage == 1 || stage == 2) {
                    operation.results[0].registers = 1;
                    before_last = std::exchange(last, id);
                }
                trace_.push_back(operation);
            }
        }
        carried = last;
    }
}

const VectorCost& VectorMeter::CostOfCall(const std::vector<uint64_t>& passes) {
    return Remembered(HashOf(charged_, HashOf(passes, 1)), [&] {
        uint32_t carried = 0;
        for (size_t loop = 0; loop < passes.size(); ++loop) Unroll(loop, passes[loop], carried);
        const VectorCost cost = CostOf(trace_);
        trace_.clear();
        return cost;
    });
}

void VectorMeter::AddCall(VectorCost& cost, Site site) {
    timed_passes_ = passes_;
    for (uint64_t& passes : timed_passes_) passes = std::min(passes, kSettledPasses);
    double times_settled = 1;
    for (size_t loop = 0; loop < passes_.size(); ++loop) {
        if (passes_[loop] <= kSettledPasses) continue;
        const double more = static_cast<double>(passes_[loop] - kSettledPasses) / kSettledPasses;
        timed_passes_[loop] = 2 * kSettledPasses;
        Accumulate(cost, CostOfCall(timed_passes_), more, site);
        timed_passes_[loop] = kSettledPasses;
        times_settled -= more;
    }
    Accumulate(cost, CostOfCall(timed_passes_), times_settled, site);
}

void VectorMeter::Finish(VectorCost& cost, Site site) {
    Reset(cost);
    // A barrier at the end shows that the function goes on. Its last block pays for the start.
    const bool goes_on =
        may_be_part_ && !trace_.empty() && trace_.back().work.kind == Kind::kBarrier;
    if (!goes_on) {
        cost.cycles = rates::kFunctionStart;
        cost.losses.push_back({site, Cause::kStartUp, cost.cycles});
    }
    if (!trace_.empty()) CloseTrace();
    Accumulate(cost, closed_, 1, site);
    if (!charged_.empty()) AddCall(cost, site);
    // Extrapolating may take a loss of a few cycles below nothing.
    cost.assumed = std::clamp(cost.assumed, 0.0, cost.cycles);
}

}  // namespace ascpy::model::timing
