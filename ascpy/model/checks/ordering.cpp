#include "checks/ordering.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "checks/fault.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

void Join(Clock& into, const Clock& from) {
    for (int pipe = 0; pipe < kPipes; ++pipe) into[pipe] = std::max(into[pipe], from[pipe]);
}

void Join(Horizon& into, const Horizon& from) {
    if (into.size() < from.size()) into.resize(from.size());
    for (size_t core = 0; core < from.size(); ++core) Join(into[core], from[core]);
}

// Older receipts count as known to every pipe, which can hide a race but never invents one.
constexpr size_t kMaxReceipts = 32;

}  // namespace

std::string HowToOrder(Pipe earlier, Pipe later) {
    if (earlier == later) {
        return Format(
            "a copy pipe does not order itself: put `PipeBarrier` on PIPE_%s between them",
            Name(later));
    }
    return Format("put `SetFlag` and `WaitFlag` of HardEvent %s_%s between them, on every path",
                  Name(earlier), Name(later));
}

void Ordering::Issue(Pipe pipe) {
    // The scalar unit issues every instruction, so what it has waited for precedes them all.
    Join(known_[Index(pipe)], known_[Index(Pipe::kS)]);
    ++issued_[Index(pipe)];
}

Clock Ordering::Signal(Pipe pipe) {
    Clock clock = known_[Index(pipe)];
    Join(clock, known_[Index(Pipe::kS)]);
    clock[Index(pipe)] = signalled_[Index(pipe)] = issued_[Index(pipe)];
    return clock;
}

void Ordering::SetFlag(Pipe from, Pipe to, int id, Site site) {
    if (!CheckField("SetFlag", "the event id", id, 0, kEventIds - 1, site)) return;
    Flag& flag = flags_[Index(from)][Index(to)][id];
    if (flag.raised) {
        Report(Fault::kUnbalanced, site,
               "flag %s_%s %d is set again while still raised from %s\n"
               "a flag is one bit: wait for it first, or use another event id",
               Name(from), Name(to), id, Where(flag.site).c_str());
    }
    flag = {true, Signal(from), site};
}

void Ordering::WaitFlag(Pipe from, Pipe to, int id, Site site) {
    if (!CheckField("WaitFlag", "the event id", id, 0, kEventIds - 1, site)) return;
    Flag& flag = flags_[Index(from)][Index(to)][id];
    if (!flag.raised) {
        Fatal(Fault::kDeadlock, site,
              "the %s pipe waits for flag %s_%s %d, which is not set\n"
              "give every `WaitFlag` its own earlier `SetFlag` of the same event and id",
              Name(to), Name(from), Name(to), id);
    }
    flag.raised = false;
    Join(known_[Index(to)], flag.clock);
}

void Ordering::Acquire(Pipe pipe, int id) {
    // A mutex does not order a pipe against itself, except by way of another pipe.
    for (int other = 0; other < kPipes; ++other) {
        if (other != Index(pipe)) Join(known_[Index(pipe)], mutexes_[id].released[other]);
    }
}

void Ordering::Release(Pipe pipe, int id) {
    Clock clock = Signal(pipe);
    for (const Clock& earlier : mutexes_[id].released) Join(clock, earlier);
    mutexes_[id].released[Index(pipe)] = clock;
}

void Ordering::Lock(Pipe pipe, int id, Site site) {
    if (!CheckField("Mutex::Lock", "the mutex id", id, 0, kMutexIds - 1, site)) return;
    Mutex& mutex = mutexes_[id];
    if (mutex.locked) {
        Fatal(Fault::kDeadlock, site,
              "the %s pipe locks mutex %d, which the %s pipe has held since %s\n"
              "unlock it first: locks and unlocks of one id must alternate",
              Name(pipe), id, Name(mutex.holder), Where(mutex.site).c_str());
    }
    mutex.locked = true;
    mutex.holder = pipe;
    mutex.site = site;
    Acquire(pipe, id);
}

void Ordering::Unlock(Pipe pipe, int id, Site site) {
    if (!CheckField("Mutex::Unlock", "the mutex id", id, 0, kMutexIds - 1, site)) return;
    Mutex& mutex = mutexes_[id];
    if (!mutex.locked || mutex.holder != pipe) {
        Report(Fault::kUnbalanced, site,
               "the %s pipe unlocks mutex %d, which it does not hold\n"
               "lock and unlock a mutex on the same pipe, in pairs",
               Name(pipe), id);
    }
    mutex.locked = false;
    Release(pipe, id);
}

void Ordering::Barrier(Pipe pipe) { known_[Index(pipe)] = Signal(pipe); }

void Ordering::Follow(Pipe pipe, const Clock& clock) { Join(known_[Index(pipe)], clock); }

void Ordering::BarrierAll() {
    drained_ = signalled_ = issued_;
    known_.fill(issued_);
}

Clock Ordering::Send(Pipe pipe, int own_core, Horizon& horizon) {
    Clock clock = Signal(pipe);
    Join(horizon, heard_by_all_);
    for (int waiter = 0; waiter < kPipes; ++waiter) {
        for (const Receipt& receipt : receipts_[waiter]) {
            if (receipt.instruction <= clock[waiter]) Join(horizon, receipt.horizon);
        }
    }
    horizon.resize(std::max<size_t>(horizon.size(), own_core + 1));
    Join(horizon[own_core], clock);
    horizon[own_core][Index(Pipe::kS)] = ++sent_;
    return clock;
}

void Ordering::Receive(Pipe pipe, int own_core, const Horizon& horizon) {
    // What this core had finished when it signalled comes back with the answer.
    if (own_core < static_cast<int>(horizon.size())) {
        Clock own = horizon[own_core];
        own[Index(Pipe::kS)] = 0;
        Follow(pipe, own);
    }
    if (pipe == Pipe::kS) return Join(heard_by_all_, horizon);
    std::vector<Receipt>& receipts = receipts_[Index(pipe)];
    Receipt receipt{issued_[Index(pipe)], horizon};
    if (!receipts.empty()) Join(receipt.horizon, receipts.back().horizon);
    receipts.push_back(std::move(receipt));
    if (receipts.size() <= kMaxReceipts) return;
    Join(heard_by_all_, receipts.front().horizon);
    receipts.erase(receipts.begin());
}

bool Ordering::HasHeardOf(int other_core, Pipe earlier, const Access& access, Pipe later) const {
    const auto covers = [&](const Horizon& horizon) {
        return other_core < static_cast<int>(horizon.size()) &&
               access.stamp <= horizon[other_core][Index(earlier)];
    };
    if (covers(heard_by_all_)) return true;
    for (int waiter = 0; waiter < kPipes; ++waiter) {
        for (const Receipt& receipt : receipts_[waiter]) {
            const bool follows =
                waiter == Index(later) || receipt.instruction <= known_[Index(later)][waiter];
            if (follows && covers(receipt.horizon)) return true;
        }
    }
    return false;
}

uint64_t Ordering::InstructionCount() const {
    return std::accumulate(issued_.begin(), issued_.end(), uint64_t{0});
}

void Ordering::CheckBalanced() const {
    for (int from = 0; from < kPipes; ++from) {
        for (int to = 0; to < kPipes; ++to) {
            for (int id = 0; id < kEventIds; ++id) {
                if (!flags_[from][to][id].raised) continue;
                Report(Fault::kUnbalanced, flags_[from][to][id].site,
                       "flag %s_%s %d is still raised when the kernel ends, which can break the "
                       "next kernel\nwait for it with `WaitFlag`, or do not set it the last time",
                       Name(static_cast<Pipe>(from)), Name(static_cast<Pipe>(to)), id);
            }
        }
    }
    for (int id = 0; id < kMutexIds; ++id) {
        if (!mutexes_[id].locked) continue;
        Report(Fault::kUnbalanced, mutexes_[id].site,
               "mutex %d is still locked when the kernel ends\nunlock it on the %s pipe", id,
               Name(mutexes_[id].holder));
    }
}

}  // namespace ascpy::model
