// One thread runs core after core. Only a core that waits for others keeps its thread, and then
// a new one takes the cores after it. `turn` says which thread may run; the others sleep.
#include "machine/scheduler.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "api/print.h"
#include "api/sync_cores.h"
#include "api/system.h"
#include "checks/endless_loops.h"
#include "checks/fault.h"
#include "checks/ordering_cores.h"
#include "checks/vector_function.h"
#include "machine/core.h"
#include "machine/observer.h"
#include "machine/signals.h"
#include "machine/text.h"

namespace ascpy::model {

Core* core = nullptr;
int core_count = 0;
Site last_site = Site::Unknown();
SpecialRegisters special;
volatile int model_depth = 0;
std::atomic<bool> interrupted{false};

namespace {

constexpr size_t kStackBytes = 8 << 20;
constexpr size_t kStackGuardBytes = 1 << 20;
// Lets vector code read whole registers at the end of UB.
constexpr size_t kUbSlack = 2 * kVectorBytes;

struct Worker {
    struct alignas(64) Memory {
        uint8_t data[kUbBytes + kUbSlack];
        Tag tags[kUbBytes + kUbSlack];
    };

    pthread_t thread;
    sigjmp_buf escape;
    std::condition_variable wake;
    std::unique_ptr<Memory> memory{new Memory};
    std::unique_ptr<Core> core;
    LoopWatch loops;
};

struct Waiter {
    Worker* worker;
    Site site;
    const Condition* condition;  // null at SyncAll
};

std::mutex mutex;
std::condition_variable finished;
std::function<void()> kernel;
std::deque<Worker> workers;
Worker* turn = nullptr;  // null once the launch is over
bool abandoned = false;
int next_core = 0;
std::deque<Waiter> waiting;
std::deque<Worker*> released;

void* Work(void* worker);

void Activate(Worker& worker) {
    core = worker.core.get();
    loop_watch = &worker.loops;
    ub_data = worker.memory->data;
    ub_tags = worker.memory->tags;
    SetBuiltinVariables();
}

// Makes a worker, and gives it the turn.
bool Spawn() {
    const std::lock_guard<std::mutex> lock(mutex);
    Worker& worker = workers.emplace_back();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_attr_setguardsize(&attributes, kStackGuardBytes);
    const bool made = pthread_create(&worker.thread, &attributes, Work, &worker) == 0;
    pthread_attr_destroy(&attributes);
    if (made) {
        turn = &worker;
    } else {
        workers.pop_back();
    }
    return made;
}

void GiveTurn(Worker* next) {
    const std::lock_guard<std::mutex> lock(mutex);
    turn = next;
    (next ? next->wake : finished).notify_all();
}

void AwaitTurn(Worker& self) {
    std::unique_lock<std::mutex> lock(mutex);
    self.wake.wait(lock, [&] { return turn == &self; });
}

// No suspended core can go on.
[[noreturn]] void ReportDeadlock() {
    for (const Waiter& waiter : waiting) {
        if (!waiter.condition) continue;
        core = waiter.worker->core.get();
        Fatal(Fault::kDeadlock, waiter.site, "%s", waiter.condition->explain().c_str());
    }
    int absent = 0;
    const auto is_absent = [&](const Waiter& waiter) {
        return waiter.worker->core->index == absent;
    };
    while (std::any_of(waiting.begin(), waiting.end(), is_absent)) ++absent;
    core = waiting.front().worker->core.get();
    Fatal(Fault::kDeadlock, waiting.front().site,
          "SyncAll waits for %d cores, but only %zu reach it: core %d ends without it\n"
          "make every core call `SyncAll` the same number of times, also those with no work",
          core_count, waiting.size(), absent);
}

// The next suspended core to run, or null if there is none. Reports those that can never run.
Worker* Resumable() {
    if (released.empty() && !waiting.empty()) {
        int at_sync_all = 0;
        for (auto waiter = waiting.begin(); waiter != waiting.end(); ++waiter) {
            at_sync_all += !waiter->condition;
            if (!abandoned && !(waiter->condition && waiter->condition->holds())) continue;
            Worker* next = waiter->worker;
            waiting.erase(waiter);
            return next;
        }
        if (at_sync_all < core_count) ReportDeadlock();
        OrderAllCores();
        for (const Waiter& waiter : std::exchange(waiting, {})) released.push_back(waiter.worker);
        // The race checks expect the last core to run last.
        std::sort(released.begin(), released.end(),
                  [](Worker* a, Worker* b) { return a->core->index < b->core->index; });
    }
    if (released.empty()) return nullptr;
    Worker* next = released.front();
    released.pop_front();
    return next;
}

void Suspend(const Condition* condition, Site site) {
    Worker& self = *turn;
    const SpecialRegisters saved = special;
    const int depth = model_depth;
    model_depth = 1;
    waiting.push_back({&self, site, condition});
    self.loops.Suspend();
    if (!HasUnstartedCores() || waiting.size() >= kPhysicalCores) {
        GiveTurn(Resumable());
    } else if (!Spawn()) {
        Fatal(Fault::kBadArgument, site,
              "no thread can be made to suspend this core\nuse fewer cores");
    }
    AwaitTurn(self);
    if (abandoned) Abandon();
    Activate(self);
    self.loops.Resume();
    special = saved;
    model_depth = depth;
    last_site = site;
}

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
    CheckCrossCoreFlagsBalanced();
    core->handover.Check();
    PublishGmAccesses(false);
    NoteCoreEnd();
    if (observer) observer->OnCoreEnd(core->index);
}

// Not inlined, so that its frame is on the kernel's side of the fence.
[[gnu::noinline]] void RunCores(Worker& self) {
    while (next_core < core_count) {
        self.core = std::make_unique<Core>();
        self.core->index = next_core++;
        Activate(self);
        special = {};
        self.loops.Start();
        last_site = Site::Unknown();
        LeaveModel();
        kernel();
        EnterModel(Site::Unknown());
        EndCore();
    }
}

void* Work(void* worker) {
    Worker& self = *static_cast<Worker*>(worker);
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
        if (!waiting.empty() && waiting.back().worker == &self) waiting.pop_back();
        next = Resumable();
    }
    GiveTurn(next);
    return nullptr;
}

}  // namespace

void Abandon() {
    model_depth = 1;
    abandoned = true;
    siglongjmp(turn->escape, 1);
}

void MeetOtherCores(Site site) {
    CloseRawPages();
    PublishGmAccesses(true);
    if (observer) observer->OnSyncAll(core->index, site);
    Suspend(nullptr, site);
}

void AwaitOtherCores(const Condition& condition, Site site) {
    CloseRawPages();
    if (condition.holds()) return;
    KeepGmAccessesApart();
    Suspend(&condition, site);
}

void YieldToOtherCores(Site site) {
    if (!HasUnstartedCores() && waiting.empty() && released.empty()) return;
    static const Condition at_once{[] { return true; }, nullptr};
    CloseRawPages();
    KeepGmAccessesApart();
    Suspend(&at_once, site);
}

bool HasUnstartedCores() { return next_core < core_count; }

bool StartCores(int cores, std::function<void()> function) {
    kernel = std::move(function);
    core_count = cores;
    next_core = 0;
    abandoned = false;
    ForgetCoreSignals();
    interrupted = false;
    model_depth = 1;
    LeaveVectorFunction();
    return Spawn();
}

bool WaitForCores(uint32_t milliseconds) {
    {
        std::unique_lock<std::mutex> lock(mutex);
        if (interrupted && turn) Nudge(turn->thread);
        if (!finished.wait_for(lock, std::chrono::milliseconds(milliseconds),
                               [] { return !turn; })) {
            return false;
        }
    }
    for (const Worker& worker : workers) pthread_join(worker.thread, nullptr);
    workers.clear();
    core = nullptr;
    return true;
}

}  // namespace ascpy::model
