#include "timing/vector/trace.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "timing/vector/constants.h"

namespace ascpy::model::timing {
namespace {

constexpr uint32_t kNever = UINT32_MAX;

// The values that are in the registers of one file.
class RegisterFile {
public:
    struct Held {
        uint32_t id;
        uint32_t registers;
        uint32_t next_use;
        bool is_in_ub;
    };

    bool Holds(uint32_t id) { return Find(id) != held_.end(); }

    void Add(const Held& value) {
        held_.push_back(value);
        used_ += value.registers;
    }

    void NoteUse(uint32_t id, uint32_t next_use) {
        const auto value = Find(id);
        if (value == held_.end()) return;
        value->next_use = next_use;
        if (next_use == kNever) Drop(value);
    }

    // Leaves at most `most` registers in use, and returns how many it had to store.
    uint32_t Shrink(uint32_t most) {
        uint32_t stores = 0;
        while (used_ > most) {
            const auto last = std::max_element(
                held_.begin(), held_.end(),
                [](const Held& a, const Held& b) { return a.next_use < b.next_use; });
            if (!last->is_in_ub) stores += last->registers;
            Drop(last);
        }
        return stores;
    }

private:
    std::vector<Held>::iterator Find(uint32_t id) {
        return std::find_if(held_.begin(), held_.end(), [&](Held& each) { return each.id == id; });
    }

    void Drop(std::vector<Held>::iterator value) {
        used_ -= value->registers;
        *value = held_.back();
        held_.pop_back();
    }

    std::vector<Held> held_;
    uint32_t used_ = 0;
};

// The registers of each file that an operation needs for itself.
std::array<uint32_t, kFiles> Needed(const Operation& operation) {
    std::array<uint32_t, kFiles> needed{};
    for (const auto& result : operation.results) needed[int(result.file)] += result.registers;
    if (const Routine* routine = operation.work.routine) {
        uint32_t &vectors = needed[int(File::kVector)], &masks = needed[int(File::kMask)];
        vectors = std::max<uint32_t>(vectors, routine->vectors + 2 * operation.work.splits);
        masks = std::max<uint32_t>(masks, routine->masks + operation.work.splits);
    }
    return needed;
}

}  // namespace

std::vector<bool> LoopStarts(const Trace& trace) {
    const size_t size = trace.size();
    std::vector<uint64_t> places(size);
    std::vector<uint32_t> periods(size);
    std::unordered_map<uint64_t, uint32_t> next;
    for (size_t at = size; at-- > 0;) {
        const Operation& each = trace[at];
        places[at] = (uint64_t{each.variables} << 32 | each.line << 5 | int(each.work.kind)) ^
                     reinterpret_cast<uint64_t>(each.file) * 0x9E3779B97F4A7C15;
        uint32_t& later = next.try_emplace(places[at], at).first->second;
        periods[at] = later - at;
        later = at;
    }
    std::vector<bool> starts(size);
    for (size_t at = 0; at < size; ++at) {
        const size_t period = periods[at];
        if (period == 0 || at + 2 * period > size) continue;
        const uint64_t* const first = &places[at];
        const bool continues = at > 0 && first[-1] == first[period - 1];
        starts[at] = !continues && std::equal(first, first + period, first + period);
    }
    return starts;
}

std::vector<Spill> Spills(const Trace& trace) {
    // Going backwards leaves each value's first use here.
    std::vector<uint32_t> uses(IdOf(trace.size()), kNever);
    std::vector<std::array<uint32_t, Operation::kSources>> later_uses(trace.size());
    for (uint32_t at = trace.size(); at-- > 0;) {
        const auto& sources = trace[at].sources;
        for (int i = 0; i < Operation::kSources; ++i) later_uses[at][i] = uses[sources[i]];
        for (const uint32_t id : sources) uses[id] = at;
    }

    std::vector<Spill> spills(trace.size());
    RegisterFile files[kFiles];
    bool any = false;
    for (uint32_t at = 0; at < trace.size(); ++at) {
        const Operation& operation = trace[at];
        const auto for_each_source = [&](auto visit) {
            for (int i = 0; i < Operation::kSources; ++i) {
                const uint32_t id = operation.sources[i];
                if (id == 0) continue;
                const auto result = trace[ProducerOf(id)].results[id % Operation::kResults];
                if (result.registers != 0)
                    visit(files[int(result.file)], id, result.registers, later_uses[at][i]);
            }
        };
        for_each_source([&](RegisterFile& file, uint32_t id, uint32_t registers, uint32_t) {
            if (file.Holds(id)) return;
            file.Add({id, registers, at, true});
            spills[at].loads += registers;
            any = true;
        });
        for_each_source([](RegisterFile& file, uint32_t id, uint32_t, uint32_t next_use) {
            file.NoteUse(id, next_use);
        });
        const auto needed = Needed(operation);
        for (int file = 0; file < kFiles; ++file) {
            const uint32_t all = rates::kRegisters[file];
            spills[at].stores += files[file].Shrink(all - std::min(all, needed[file]));
        }
        for (int i = 0; i < Operation::kResults; ++i) {
            const uint32_t id = IdOf(at, i);
            const auto [file, registers] = operation.results[i];
            if (registers != 0 && uses[id] != kNever)
                files[int(file)].Add({id, registers, uses[id], false});
        }
    }
    if (!any) spills.clear();
    return spills;
}

}  // namespace ascpy::model::timing
