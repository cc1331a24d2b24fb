#include "machine/instruction.h"

#include <algorithm>

#include "checks/fault.h"
#include "checks/group_races.h"
#include "checks/ub_races.h"
#include "machine/core.h"
#include "machine/text.h"
#include "timing/vector/instructions.h"

namespace ascpy::model {

namespace {

const char* Verb(bool writes) { return writes ? "writes" : "reads"; }

bool Declare(const LocalRef& ref, const char* operand, bool writes, uint64_t offset, uint64_t bytes,
             uint32_t align) {
    if (bytes == 0) return true;
    if (!CheckUbRange(ref, core->issued.name, operand, writes, offset, bytes, align,
                      core->issued.site)) {
        return false;
    }
    const Range range{ref.addr + offset, ref.addr + offset + bytes};
    // The pieces of a few operands arrive interleaved.
    constexpr size_t kOperands = 4;
    const size_t oldest =
        std::max(core->checked_accesses,
                 core->issued.ub.size() - std::min(core->issued.ub.size(), kOperands));
    for (size_t i = core->issued.ub.size(); i-- > oldest;) {
        UbAccess& access = core->issued.ub[i];
        if (access.operand == operand && access.writes == writes && access.buffer == ref.buffer &&
            access.range.begin <= range.begin && range.begin <= access.range.end) {
            access.range.end = std::max(access.range.end, range.end);
            return true;
        }
    }
    core->issued.ub.push_back({range, writes, ref.buffer, operand, core->issued.site});
    return true;
}

// A TPipe knows nothing of the tensors that are placed by address.
void CheckOutsidePipe(const char* name, const UbAccess& access) {
    if (!core->pipe.object) return;
    const Buffer& buffer = core->buffers[access.buffer];
    if (buffer.pool != 0 || buffer.is_temporary) return;
    Report(Fault::kBadArgument, access.site,
           "%s %s %s, which is placed by address, and so undefined beside the TPipe from %s\n"
           "beside a TPipe, take every tensor from a queue or a TBuf",
           name, Verb(access.writes), DescribeBuffer(access.buffer).c_str(),
           Where(core->pipe.site).c_str());
}

}  // namespace

bool CheckUbAgainst(const RangeMap<Access>& history, Pipe other, bool wrote, Pipe pipe,
                    const char* name, const UbAccess& access) {
    const auto hit = history.Find(access.range, [&](const Access& past) {
        return !core->ordering.Precedes(other, past, pipe);
    });
    if (!hit) return true;
    const uint64_t base = core->buffers[access.buffer].range.begin;
    Report(Fault::kRace, access.site,
           "%s on the %s pipe %s %s, bytes [%" PRIu64 ", %" PRIu64
           ") of %s, but nothing orders it after %s at %s, which %s them on the %s pipe\n%s",
           name, Name(pipe), Verb(access.writes), access.operand, hit.range.begin - base,
           hit.range.end - base, DescribeBuffer(access.buffer).c_str(), hit.value->name,
           Where(hit.value->site).c_str(), Verb(wrote), Name(other),
           HowToOrder(other, pipe).c_str());
    return false;
}

void CheckUbAccess(Pipe pipe, const char* name, const UbAccess& access) {
    for (const Pipe other : {Pipe::kMte2, Pipe::kV, Pipe::kMte3, Pipe::kS}) {
        if (other == pipe && (pipe == Pipe::kV || pipe == Pipe::kS)) continue;
        for (const bool wrote : {true, false}) {
            if (!wrote && !access.writes) continue;
            const auto& history = core->ub_history[Index(other)][wrote];
            if (!CheckUbAgainst(history, other, wrote, pipe, name, access)) return;
        }
    }
    if (core->launch.shape.is_mixed()) CheckAgainstGroup(*core->ub, pipe, name, access);
}

void RememberUbAccess(Pipe pipe, const char* name, const UbAccess& access) {
    core->ub_history[Index(pipe)][access.writes].Assign(
        access.range, {core->ordering.Stamp(pipe), name, access.site});
}

void BeginInstruction(Pipe pipe, const char* name, Site site) {
    if (pipe == Pipe::kV && core->cube) RefuseOnCubeCore(name, site);
    core->scalar_order.SettleReference();
    core->ordering.Issue(pipe);
    if (pipe != Pipe::kS) core->handover.NoteWork(pipe, {core->ordering.Stamp(pipe), name, site});
    core->issued.pipe = pipe;
    core->issued.name = name;
    core->issued.site = site;
    core->issued.ub.clear();
    core->issued.gm.clear();
    core->issued.copy = {};
    core->issued.cube = {};
    core->checked_accesses = 0;
    if (IsTimed() && pipe == Pipe::kV) core->launch.vector_meter.Begin();
}

void CheckDeclaredAccesses(bool by_pointers) {
    const auto name = [](const UbAccess& access) {
        return access.name ? access.name : core->issued.name;
    };
    for (size_t i = core->checked_accesses; i < core->issued.ub.size(); ++i) {
        const UbAccess& access = core->issued.ub[i];
        CheckOutsidePipe(name(access), access);
        CheckUbAccess(core->issued.pipe, name(access), access);
        if (by_pointers) {
            core->scalar_order.NoteFunctionAccess(name(access), access);
        } else {
            core->scalar_order.NoteTensorAccess(core->issued.pipe, access);
        }
    }
    for (; core->checked_accesses < core->issued.ub.size(); ++core->checked_accesses) {
        RememberUbAccess(core->issued.pipe, name(core->issued.ub[core->checked_accesses]),
                         core->issued.ub[core->checked_accesses]);
    }
    if (!core->launch.observer) {
        core->issued.ub.clear();
        core->checked_accesses = 0;
    }
}

void EndInstruction() {
    CheckDeclaredAccesses();
    if (!core->launch.observer) return;
    if (core->issued.pipe == Pipe::kV)
        core->launch.vector_meter.Finish(core->issued.vector, core->issued.site);
    core->issued.after = core->ordering.Before(core->issued.pipe);
    core->launch.observer->OnInstruction(core->index, core->issued);
}

void IssueScalar(const char* name, const UbAccess& access) {
    CheckOutsidePipe(name, access);
    core->ordering.Issue(Pipe::kS);
    if (core->launch.shape.is_mixed()) {
        CheckAgainstGroup(*core->ub, Pipe::kS, name, access);
        core->ub->histories[core->member].scalars[access.writes].Assign(
            access.range, {core->ordering.ScalarStamp(), name, access.site});
    }
    if (!core->launch.observer) return;
    const Clock& after = core->ordering.Before(Pipe::kS);
    core->launch.observer->OnInstruction(core->index,
                                         {Pipe::kS, name, access.site, after, {access}, {}});
}

bool RunsOn(const CoreKind& kind, const char* name, Site site) {
    if (&core->kind == &kind) return true;
    if (core->launch.shape.is_mixed()) return false;
    if (core->is_cube()) RefuseOnCubeCore(name, site);
    Fatal(Fault::kBadArgument, site,
          "%s is a cube core's work, and the kernel has none\n"
          "declare the kernel __cube__ or __mix__(1, 2)",
          name);
}

void Charge(const timing::Work& work, uint64_t passes, uint32_t each) {
    if (IsTimed()) core->launch.vector_meter.Charge(work, passes, each);
}

void ChargeCopy(uint64_t registers) {
    Charge(rates::kLoad, registers);
    Charge(rates::kStore, registers);
}

Instruction::Instruction(Pipe pipe, const char* name, Site site) {
    EnterModel(site);
    if (InVectorFunction()) {
        Fatal(Fault::kBadArgument, site,
              "%s is called inside a vector function\ncall it outside, or use the Reg API", name);
    }
    BeginInstruction(pipe, name, site);
}

Instruction::~Instruction() {
    EndInstruction();
    LeaveModel();
}

bool Instruction::Reads(const LocalRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
                        uint32_t align) {
    return Declare(ref, operand, false, offset, bytes, align);
}

bool Instruction::Writes(const LocalRef& ref, const char* operand, uint64_t offset, uint64_t bytes,
                         uint32_t align) {
    return Declare(ref, operand, true, offset, bytes, align);
}

}  // namespace ascpy::model
