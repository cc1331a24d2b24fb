// Happens-before between the pipes of one core, and what they have heard of other cores.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "machine/instruction.h"
#include "machine/site.h"

namespace ascpy::model {

// For each pipe, how many of its instructions are known to have finished.
using Clock = std::array<uint64_t, kPipes>;
// The same for each core, as far as signals between the cores have told.
using Horizon = std::vector<Clock>;

// An access, as the race checks remember it.
struct Access {
    uint64_t stamp;
    const char* name;
    Site site;

    bool operator==(const Access& other) const {
        return stamp == other.stamp && name == other.name && site == other.site;
    }
};

class Ordering {
public:
    // Counts one more instruction on `pipe`.
    void Issue(Pipe pipe);
    // What has finished by the time that the latest instruction on `pipe` starts.
    const Clock& Before(Pipe pipe) const { return known_[Index(pipe)]; }
    // Instructions between the same two signals share a stamp, which lets their ranges merge.
    uint64_t Stamp(Pipe pipe) const { return signalled_[Index(pipe)] + 1; }
    // Changes only with a signal to another core.
    uint64_t ScalarStamp() const { return sent_ + 1; }
    bool Precedes(Pipe earlier, const Access& access, Pipe later) const {
        return access.stamp <= known_[Index(later)][Index(earlier)];
    }

    bool IsDrained(Pipe pipe, const Access& access) const {
        return access.stamp <= drained_[Index(pipe)];
    }

    void SetFlag(Pipe from, Pipe to, int id, Site site);
    void WaitFlag(Pipe from, Pipe to, int id, Site site);
    void Lock(Pipe pipe, int id, Site site);
    void Unlock(Pipe pipe, int id, Site site);
    // The two halves of a mutex, which is how a queue uses it.
    void Acquire(Pipe pipe, int id);
    void Release(Pipe pipe, int id);
    void Barrier(Pipe pipe);
    void BarrierAll();
    // What has finished once `pipe` has done all that it was given.
    Clock Signal(Pipe pipe);
    // Whatever `pipe` is given from now on starts after `clock`.
    void Follow(Pipe pipe, const Clock& clock);

    // Adds to `horizon` all that has finished once `pipe` has. Returns this core's part of that.
    Clock Send(Pipe pipe, int own_core, Horizon& horizon);
    // The latest instruction on `pipe` waits for a signal that carries `horizon`.
    void Receive(Pipe pipe, int own_core, const Horizon& horizon);
    bool HasHeardOf(int other_core, Pipe earlier, const Access& access, Pipe later) const;
    uint64_t InstructionCount() const;

    void CheckBalanced() const;

private:
    struct Flag {
        bool raised = false;
        Clock clock{};
        Site site = Site::Unknown();
    };
    struct Mutex {
        bool locked = false;
        Pipe holder = Pipe::kS;
        Site site = Site::Unknown();
        std::array<Clock, kPipes> released{};
    };

    struct Receipt {
        uint64_t instruction;
        Horizon horizon;  // with those of the pipe's earlier receipts
    };

    Clock issued_{};
    Clock signalled_{};
    Clock drained_{};  // by the last barrier on every pipe
    std::array<Clock, kPipes> known_{};
    Flag flags_[kPipes][kPipes][kEventIds];
    Mutex mutexes_[kMutexIds];
    uint64_t sent_ = 0;
    Horizon heard_by_all_;
    std::vector<Receipt> receipts_[kPipes];
};

// Says which synchronisation orders an access on `earlier` ahead of one on `later`.
std::string HowToOrder(Pipe earlier, Pipe later);

}  // namespace ascpy::model
