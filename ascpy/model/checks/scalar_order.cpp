#include "checks/scalar_order.h"

#include <cstring>

#include "api/system.h"
#include "checks/fault.h"
#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

uint64_t ElementAt(Range range) {
    uint64_t value = 0;
    std::memcpy(&value, core->ub_data + range.begin, range.size());
    return value;
}

}  // namespace

void TurnAutoSyncOff() { core->scalar_order.is_automatic = false; }

void ScalarOrder::Unordered::Add(const UbAccess& access, const Access& record) {
    if (!access.writes) return reads.Assign(access.range, record);
    writes_before_writes.Assign(access.range, record);
    writes_before_reads.Assign(access.range, record);
}

void ScalarOrder::Unordered::Check(Pipe own, Pipe pipe, const char* name,
                                   const UbAccess& access) const {
    const auto& writes = access.writes ? writes_before_writes : writes_before_reads;
    if (CheckUbAgainst(writes, own, true, pipe, name, access) && access.writes) {
        CheckUbAgainst(reads, own, false, pipe, name, access);
    }
}

void ScalarOrder::AccessElement(const char* name, UbAccess access, ScalarUse use) {
    SettleReference();
    IssueScalar(name, access);
    if (InVectorFunction()) return;
    access.writes = use == ScalarUse::kWrite;
    if (is_automatic) {
        functions_.Check(Pipe::kV, Pipe::kS, name, access);
    } else {
        CheckUbAccess(Pipe::kS, name, access);
    }
    const Access record{core->ordering.Stamp(Pipe::kS), name, access.site};
    Remember(access, record);
    if (use == ScalarUse::kReference) reference_ = {access, record, ElementAt(access.range)};
}

void ScalarOrder::Remember(const UbAccess& access, const Access& record) {
    if (is_automatic) return elements_.Add(access, record);
    core->ub_history[Index(Pipe::kS)][access.writes].Assign(access.range, record);
}

void ScalarOrder::SettleChangedReference() {
    reference_->access.writes = true;
    if (ElementAt(reference_->access.range) != reference_->old_value) {
        Remember(reference_->access, reference_->record);
    }
    reference_.reset();
}

void ScalarOrder::NoteFunctionAccess(const char* name, const UbAccess& access) {
    if (!is_automatic) return;
    elements_.Check(Pipe::kS, Pipe::kV, name, access);
    functions_.Add(access, {core->ordering.Stamp(Pipe::kV), name, access.site});
}

void ScalarOrder::NoteMerge(Site site) {
    merge_ = {core->ordering.Stamp(Pipe::kV), "MrgSort", site};
}

void ScalarOrder::ReadMergeCounts(Site site) const {
    if (is_automatic || core->ordering.Precedes(Pipe::kV, merge_, Pipe::kS)) return;
    Report(Fault::kRace, site,
           "GetMrgSortResult on the S pipe reads the counts of %s at %s, but nothing orders it "
           "after that\n%s",
           merge_.name, Where(merge_.site).c_str(), HowToOrder(Pipe::kV, Pipe::kS).c_str());
}

// This call follows the earlier accesses that it conflicts with. So whatever conflicts with it in
// turn follows them too.
void ScalarOrder::NoteTensorAccess(Pipe pipe, const UbAccess& access) {
    for (Unordered* earlier : {&elements_, &functions_}) {
        earlier->writes_before_writes.Erase(access.range);
        if (!access.writes) continue;
        earlier->reads.Erase(access.range);
        earlier->writes_before_reads.Erase(access.range);
    }
    if (pipe != Pipe::kV) return;
    // The vector pipe keeps its own order.
    elements_.writes_before_reads.Erase(access.range);
    functions_.reads.Erase(access.range);
}

}  // namespace ascpy::model
