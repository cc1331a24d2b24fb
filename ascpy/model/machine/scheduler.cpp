#include "machine/scheduler.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <optional>
#include <utility>

#include "api/cube/unit_flags.h"
#include "api/print.h"
#include "api/sync_cores.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/signals.h"
#include "machine/text.h"

namespace ascpy::model {

Core* core = nullptr;

namespace {

constexpr size_t kStackBytes = 8 << 20;
constexpr size_t kStackGuardBytes = 1 << 20;

void EndCore() {
    CloseRawPages();
    core->ordering.CheckBalanced();
    CheckQueuesBalanced();
    for (const auto& [address, left] : core->clamped_masks)
        ReportClampedMask(left.mask, left.lanes, left.site);
    if (core->unmatched_key.line != 0 && !core->key_matched) {
        Report(Fault::kBadArgument, core->unmatched_key,
               "no tiling key was given, and no branch is for key 0\n"
               "pass defines={\"TILING_KEY_VAR\": key} to load_cpp");
    }
    CheckCrossCoreFlagsBalanced(--core->group.running == 0);
    if (core->cube) CheckUnitFlagsClear();
    core->handover.Check();
    if (!core->is_cube()) CheckSharedLoopsReached();
    PublishGmAccesses(false);
    // Its end may be what others wait for.
    core->launch.idle_work = 0;
    if (core->launch.observer) core->launch.observer->OnCoreEnd(core->index);
}

}  // namespace

// A thread, and the core that it runs.
struct Scheduler::Worker {
    explicit Worker(Launch& launch) : launch(launch) {}

    Launch& launch;
    pthread_t thread;
    sigjmp_buf escape;
    std::condition_variable wake;
    std::optional<Core> core;
    bool has_ended = false;
};

Scheduler::Scheduler(Launch& launch) : launch_(launch) {}
Scheduler::~Scheduler() = default;

// Makes a worker, and gives it the turn.
bool Scheduler::Spawn() {
    const std::lock_guard<std::mutex> lock(mutex_);
    workers_.remove_if([](const Worker& worker) {
        return worker.has_ended && pthread_join(worker.thread, nullptr) == 0;
    });
    Worker& worker = workers_.emplace_back(launch_);
    const auto work = [](void* started) -> void* {
        Worker& self = *static_cast<Worker*>(started);
        self.launch.scheduler.Work(self);
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_attr_setguardsize(&attributes, kStackGuardBytes);
    const bool made = pthread_create(&worker.thread, &attributes, work, &worker) == 0;
    pthread_attr_destroy(&attributes);
    if (made) {
        turn_ = &worker;
    } else {
        workers_.pop_back();
    }
    return made;
}

void Scheduler::GiveTurn(Worker* next) {
    const std::lock_guard<std::mutex> lock(mutex_);
    turn_ = next;
    (next ? next->wake : finished_).notify_all();
}

void Scheduler::AwaitTurn(Worker& self) {
    std::unique_lock<std::mutex> lock(mutex_);
    self.wake.wait(lock, [&] { return turn_ == &self; });
}

// No suspended core can go on.
[[noreturn]] void Scheduler::ReportDeadlock() {
    for (const Waiter& waiter : waiting_) {
        if (!waiter.condition) continue;
        core = &*waiter.worker->core;
        if (!waiter.condition->explain().empty())
            Fatal(Fault::kDeadlock, waiter.site, "%s", waiter.condition->explain().c_str());
    }
    const auto meets = [](const Waiter& waiter) { return !waiter.condition; };
    const Waiter& first = *std::find_if(waiting_.begin(), waiting_.end(), meets);
    int absent = 0;
    const auto is_absent = [&](const Waiter& waiter) {
        return meets(waiter) && waiter.worker->core->index == absent;
    };
    while (std::any_of(waiting_.begin(), waiting_.end(), is_absent)) ++absent;
    core = &*first.worker->core;
    Fatal(Fault::kDeadlock, first.site,
          "SyncAll waits for %d cores, but only %td reach it: %s ends without it\n"
          "make every core call `SyncAll` the same number of times, also those with no work",
          launch_.size, std::count_if(waiting_.begin(), waiting_.end(), meets),
          launch_.NameOf(absent).c_str());
}

// The next suspended core to run, or null if there is none. Reports those that can never run.
Scheduler::Worker* Scheduler::Resumable() {
    if (released_.empty() && !waiting_.empty()) {
        int at_sync_all = 0;
        for (auto waiter = waiting_.begin(); waiter != waiting_.end(); ++waiter) {
            at_sync_all += !waiter->condition;
            if (!abandoned_ && !(waiter->condition && waiter->condition->holds())) continue;
            Worker* next = waiter->worker;
            waiting_.erase(waiter);
            return next;
        }
        if (at_sync_all < launch_.size) ReportDeadlock();
        OrderAllCores();
        for (const Waiter& waiter : std::exchange(waiting_, {})) released_.push_back(waiter.worker);
        // The race checks expect the last core to run last.
        std::sort(released_.begin(), released_.end(),
                  [](Worker* a, Worker* b) { return a->core->index < b->core->index; });
    }
    if (released_.empty()) return nullptr;
    Worker* next = released_.front();
    released_.pop_front();
    return next;
}

void Scheduler::Suspend(const Condition* condition, Site site) {
    Worker& self = *turn_;
    waiting_.push_back({&self, site, condition});
    core->loops.Suspend();
    const int room = launch_.shape.most_blocks() * launch_.shape.size();
    const bool is_full = next_core_ % launch_.shape.size() == 0 &&
                         static_cast<int>(waiting_.size()) > room - launch_.shape.size();
    if (is_full || !StartsNextCore()) {
        GiveTurn(Resumable());
    } else if (!Spawn()) {
        Fatal(Fault::kBadArgument, site,
              "no thread can be made to suspend this core\nuse fewer cores");
    }
    AwaitTurn(self);
    core = &*self.core;
    if (abandoned_) Abandon();
    core->loops.Resume();
}

// The groups that have started go as far as they can first, so that few hold memory at once.
bool Scheduler::StartsNextCore() const {
    if (!launch_.shape.is_mixed() || next_core_ % launch_.shape.size() != 0)
        return HasUnstartedCores();
    const auto can_go_on = [](const Waiter& waiter) {
        return waiter.condition && waiter.condition->explain && waiter.condition->holds();
    };
    return HasUnstartedCores() && std::none_of(waiting_.begin(), waiting_.end(), can_go_on);
}

CoreGroup& Scheduler::GroupOfNextCore() {
    if (next_core_ % launch_.shape.size() != 0) return *latest_group_;
    const auto spare = std::find_if(groups_.begin(), groups_.end(),
                                    [](const CoreGroup& group) { return group.running == 0; });
    latest_group_ = spare != groups_.end() ? &*spare : &groups_.emplace_back(launch_.shape);
    latest_group_->Reset();
    return *latest_group_;
}

// Not inlined, so that its frame is on the kernel's side of the fence.
[[gnu::noinline]] void Scheduler::RunCores(Worker& self) {
    while (StartsNextCore()) {
        core = nullptr;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        CoreGroup& group = GroupOfNextCore();
        core = &self.core.emplace(launch_, next_core_++, group);
        launch_.idle_work = 0;
        LeaveModel();
        launch_.RunKernel(core->index);
        EnterModel(Site::Unknown());
        EndCore();
    }
}

void Scheduler::Work(Worker& self) {
    // A thread inherits its maker's rounding mode, and whether it flushes subnormals.
    std::fesetenv(FE_DFL_ENV);
    AwaitTurn(self);
    Worker* volatile next = nullptr;
    {
        const KernelThread marked;
        // A closed page between the kernel's frames and the thread's own state stops a pointer
        // that runs past a local array.
        const uintptr_t page = sysconf(_SC_PAGESIZE);
        const uintptr_t room = reinterpret_cast<uintptr_t>(alloca(2 * page));
        void* const volatile fence = reinterpret_cast<void*>((room + page - 1) & -page);
        mprotect(fence, page, PROT_NONE);
        if (sigsetjmp(self.escape, 1) == 0) RunCores(self);
        mprotect(fence, page, PROT_READ | PROT_WRITE);
        // A core that faults while it joins the others is no longer waiting for them.
        if (!waiting_.empty() && waiting_.back().worker == &self) waiting_.pop_back();
        next = Resumable();
    }
    core = nullptr;
    self.has_ended = true;
    GiveTurn(next);
}

void Scheduler::Abandon() {
    core->depth = 1;
    abandoned_ = true;
    siglongjmp(turn_->escape, 1);
}

void Scheduler::Meet(Site site) {
    CloseRawPages();
    PublishGmAccesses(true);
    if (core->launch.observer) core->launch.observer->OnSyncAll(core->index, site);
    Suspend(nullptr, site);
}

void Scheduler::Await(const Condition& condition, Site site) {
    CloseRawPages();
    if (condition.holds()) return;
    KeepGmAccessesApart();
    Suspend(&condition, site);
}

void Scheduler::Yield(Site site) {
    if (!HasUnstartedCores() && waiting_.empty() && released_.empty()) return;
    const Condition at_once{[] { return true; }, nullptr};
    CloseRawPages();
    KeepGmAccessesApart();
    Suspend(&at_once, site);
}

bool Scheduler::HasUnstartedCores() const { return next_core_ < launch_.size; }

bool Scheduler::Wait(uint32_t milliseconds) {
    {
        std::unique_lock<std::mutex> lock(mutex_);
        if (launch_.interrupted && turn_) Nudge(turn_->thread);
        if (!finished_.wait_for(lock, std::chrono::milliseconds(milliseconds),
                                [&] { return !turn_; })) {
            return false;
        }
    }
    for (const Worker& worker : workers_) pthread_join(worker.thread, nullptr);
    core = nullptr;
    workers_.clear();
    groups_.clear();
    return true;
}

}  // namespace ascpy::model
