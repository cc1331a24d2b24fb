// The protocols in which a core polls GM. They keep their state in the workspace itself, as the
// device library does, so one that does not start as it should goes wrong here too.
#include <algorithm>
#include <cstring>

#include "api/queues.h"
#include "api/sync_cores.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

// One call, on `count` slots from `first`. It drains the core's pipes before and after.
class Slots {
public:
    Slots(const char* name, const SyncWorkspace& workspace, int64_t first, int count)
        : call_(workspace.site),
          name_(name),
          ub_(workspace.ub),
          gm_(workspace.gm),
          site_(workspace.site),
          offset_(first * kBlockBytes),
          count_(count) {
        if (core->launch.shape.cubes != 0) {
            Fatal(Fault::kBadArgument, site_,
                  "the CPU model lacks this form of %s in a kernel with cube cores\n"
                  "use `CrossCoreSetFlag`, or `SyncAll` with no workspace",
                  name);
        }
        RequireResidentCores(name, site_);
        core->ordering.BarrierAll();
        const uint64_t bytes = count * kBlockBytes;
        const Range part = CheckGmRange(gm_, name, true, offset_, bytes, site_);
        if (part.size() != bytes || !CheckUb(bytes)) StopAtWorkspace();
        RequireGmValues(gm_.argument, part, true, true, site_);
        host_ = core->launch.arguments[gm_.argument].host + part.begin;
    }
    ~Slots() { core->ordering.BarrierAll(); }

    int32_t operator[](int slot) const {
        int32_t value;
        std::memcpy(&value, host_ + slot * kBlockBytes, sizeof value);
        return value;
    }

    // The first slot that does not satisfy `expected(slot, value)`, or the count.
    template <typename Predicate>
    int FirstBut(Predicate expected) const {
        int slot = 0;
        while (slot < count_ && expected(slot, (*this)[slot])) ++slot;
        return slot;
    }

    CoreSignal& SignalOf(int64_t round) const {
        return core->launch.signals.under_way[KeyOf(round)];
    }
    void Forget(int64_t round) const { core->launch.signals.under_way.erase(KeyOf(round)); }

    void UseFlag(AscendC::HardEvent kind) const { SignalThroughPipe(name_, kind, site_); }

    void Poll(const Condition& condition) const {
        Copy(Pipe::kMte2, 0, count_);
        core->launch.scheduler.Await(condition, site_);
        std::memcpy(Data(ub_), host_, count_ * kBlockBytes);
        std::memset(Tags(ub_), kDefined, count_ * kBlockBytes);
    }

    void Store(int first, int count, int32_t value) const {
        Copy(Pipe::kMte3, first, count);
        for (int slot = first; slot < first + count; ++slot) {
            std::memcpy(host_ + slot * kBlockBytes, &value, sizeof value);
        }
    }

    void Hear(const CoreSignal& signal) const { Receive(signal, Pipe::kS, name_, site_); }
    void Tell(CoreSignal& signal) const { Post(signal, Pipe::kS, name_, site_); }
    // Only the latest store to the slots can be seen, so its signal takes the place of the last.
    void TellAnew() const {
        SignalOf(0).posts = 0;
        Tell(SignalOf(0));
    }

    // The number of the round, which the turn-taking calls keep in UB after the slots.
    int32_t& Round(bool starts) const {
        const uint32_t offset = count_ * kBlockBytes;
        if (!CheckUb(offset + sizeof(int32_t))) StopAtWorkspace();
        if (starts) std::memset(Tags(ub_) + offset, kDefined, sizeof(int32_t));
        if (WorstTag(Tags(ub_) + offset, sizeof(int32_t)) != kDefined) {
            Fatal(Fault::kUninitialized, site_,
                  "%s keeps the number of the round in its UB workspace, and nothing has set it\n"
                  "call `InitDetermineComputeWorkspace` on every core first",
                  name_);
        }
        return *reinterpret_cast<int32_t*>(Data(ub_) + offset);
    }

private:
    static constexpr const char* kOperand = "its UB workspace";

    std::pair<uint64_t, int64_t> KeyOf(int64_t round) const {
        return {reinterpret_cast<uint64_t>(host_), round};
    }

    bool CheckUb(uint64_t bytes) const {
        return CheckUbRange(ub_, name_, kOperand, true, 0, bytes, kBlockBytes, site_);
    }

    [[noreturn]] void StopAtWorkspace() const {
        Fatal(Fault::kOutOfBounds, site_,
              "%s cannot go on without its workspace\ngive it 32 bytes for each slot", name_);
    }

    // Polls and signals do not race with each other, but do with the kernel's own use of the bytes.
    void Copy(Pipe pipe, int first, int count) const {
        {
            const bool stores = pipe == Pipe::kMte3;
            Instruction copy(pipe, name_, site_);
            core->issued.copy = {1, uint64_t(count) * kBlockBytes};
            DeclareGm(gm_, stores, offset_ + first * kBlockBytes, count * kBlockBytes);
            CheckGmAccesses(stores ? GmUse::kAtomicStore : GmUse::kPoll, name_, site_,
                            core->issued.gm);
            if (stores && core->copy.atomic_type != Type::kNone) {
                Report(
                    Fault::kBadArgument, site_,
                    "%s stores to its workspace while stores are atomic, which garbles the signal\n"
                    "call `SetAtomicNone` first",
                    name_);
            }
        }
        core->ordering.BarrierAll();
    }

    ApiCall call_;
    const char* name_;
    LocalRef ub_;
    GmRef gm_;
    Site site_;
    int64_t offset_;
    int count_;
    uint8_t* host_ = nullptr;
};

}  // namespace

void SyncThroughGm(const SyncWorkspace& workspace, int32_t used_cores) {
    const Site site = workspace.site;
    if (!CheckField("SyncAll", "usedCores", used_cores, 0, core->launch.size, site)) used_cores = 0;
    const int cores = used_cores == 0 ? core->launch.size : used_cores;
    if (core->index >= cores) {
        Fatal(Fault::kDeadlock, site,
              "this core joins a SyncAll that is not meant for it\n"
              "call it on exactly the first `usedCores` cores, with the same count on each");
    }
    const Slots slots("SyncAll", workspace, 0, cores);
    // A slot counts the barriers that its core has reached.
    const int64_t round = int64_t{slots[core->index]} + 1;
    const int stray =
        slots.FirstBut([&](int, int32_t count) { return count >= round - 2 && count <= round; });
    if (stray < cores) {
        Fatal(Fault::kDeadlock, site,
              "SyncAll finds %d in the GM slot of core %d, and %d in its own\n"
              "start the workspace at zero, and use it for one set of cores",
              slots[stray], stray, slots[core->index]);
    }
    slots.Store(core->index, 1, round);
    slots.Tell(slots.SignalOf(round));
    slots.Forget(round - 2);
    const auto absent = [&] {
        return slots.FirstBut([&](int, int32_t count) { return count >= round; });
    };
    slots.Poll({[&] { return absent() == cores; },
                [&] {
                    return Format(
                        "SyncAll waits for %d cores, but core %d never reaches it\n"
                        "make each of them call `SyncAll` the same number of times, on a workspace "
                        "that starts at zero",
                        cores, absent());
                }});
    slots.Hear(slots.SignalOf(round));
}

void SwitchSlot(const SyncWorkspace& workspace, int32_t block, int32_t event,
                bool vector_cores_only, bool raised) {
    const char* name = raised ? "IBSet" : "IBWait";
    const int slots_per_event = vector_cores_only ? core->launch.size : 2 * core->launch.size;
    CheckField(name, "blockIdx", block, 0, slots_per_event - 1, workspace.site);
    CheckField(name, "eventID", event, 0, INT32_MAX, workspace.site);
    const Slots slot(name, workspace, int64_t{slots_per_event} * event + block, 1);
    slot.UseFlag(AscendC::HardEvent::MTE2_S);
    slot.UseFlag(AscendC::HardEvent::S_MTE3);
    slot.Poll(
        {[&] { return slot[0] == !raised; },
         [&] {
             return Format(
                 "%s waits for the GM slot of block %d and event %d to become %d, but it stays %d\n"
                 "give each `IBSet` one `IBWait` of the same block and event, on a workspace that "
                 "starts at zero",
                 name, block, event, !raised, slot[0]);
         }});
    slot.Hear(slot.SignalOf(0));
    slot.Store(0, 1, raised);
    slot.TellAnew();
}

void StartTurns(const SyncWorkspace& workspace) {
    const Slots slots("InitDetermineComputeWorkspace", workspace, 0, core->launch.size);
    slots.Round(true) = 1;
    if (core->index != 0) return;
    slots.UseFlag(AscendC::HardEvent::V_MTE3);
    slots.Store(0, core->launch.size, 0);
}

void AwaitOwnTurn(const SyncWorkspace& workspace) {
    const Slots slots("WaitPreBlock", workspace, 0, core->launch.size);
    slots.UseFlag(AscendC::HardEvent::MTE2_S);
    slots.UseFlag(AscendC::HardEvent::S_MTE2);
    const int own = core->index;
    const int32_t round = slots.Round(false);
    // The cores before this one have ended the round, and the last has cleared the one before.
    const auto wrong = [&] {
        return slots.FirstBut(
            [&](int slot, int32_t value) { return value == (slot < own ? round : 0); });
    };
    slots.Poll(
        {[&] { return wrong() == core->launch.size; },
         [&] {
             const int awaited =
                 wrong() < own && slots[wrong()] == 0 ? wrong() : core->launch.size - 1;
             return Format(
                 "WaitPreBlock waits in round %d for a NotifyNextBlock of core %d that never "
                 "comes\n"
                 "make every core call `WaitPreBlock` and `NotifyNextBlock` in turn, equally often",
                 round, awaited);
         }});
    slots.Hear(slots.SignalOf(0));
}

void EndOwnTurn(const SyncWorkspace& workspace) {
    const Slots slots("NotifyNextBlock", workspace, 0, core->launch.size);
    slots.UseFlag(AscendC::HardEvent::V_MTE3);
    const int32_t round = slots.Round(false)++;
    if (core->index + 1 == core->launch.size) {
        slots.Store(0, core->launch.size, 0);
    } else {
        slots.UseFlag(AscendC::HardEvent::S_V);
        slots.Store(core->index, 1, round);
    }
    slots.TellAnew();
}

}  // namespace ascpy::model
