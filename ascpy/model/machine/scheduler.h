// Runs the cores of a launch one at a time, away from the interpreter's threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "machine/group.h"
#include "machine/site.h"

namespace ascpy::model {

class Launch;

// What a core waits for. Both functions may run while another core is the current one.
struct Condition {
    std::function<bool()> holds;
    // The text of the deadlock, should no core be left to make it hold, or "" if the fault is
    // that of another core which waits.
    // Null for a core that only lets the others run.
    std::function<std::string()> explain;
};

// One thread runs core after core. Only a core that waits for others keeps its thread, and then
// a new one takes the cores after it.
class Scheduler {
public:
    explicit Scheduler(Launch& launch);
    ~Scheduler();

    // False if no thread can be made.
    bool Start() { return Spawn(); }
    // True once every core has ended or the launch was abandoned; its threads are then gone. If
    // the launch is interrupted, this also prods the running core.
    bool Wait(uint32_t milliseconds);

    // Suspends the running core until every core has arrived.
    void Meet(Site site);
    // Suspends the running core until the condition holds.
    void Await(const Condition& condition, Site site);
    // Lets every other core that can run do so first.
    void Yield(Site site);
    // Ends the launch from the running core, without unwinding.
    [[noreturn]] void Abandon();
    // Whether some cores still wait for room on the chip.
    bool HasUnstartedCores() const;

private:
    struct Worker;
    struct Waiter {
        Worker* worker;
        Site site;
        const Condition* condition;  // null at SyncAll
    };

    bool Spawn();
    void Work(Worker& self);
    bool StartsNextCore() const;
    CoreGroup& GroupOfNextCore();
    void RunCores(Worker& self);
    void GiveTurn(Worker* next);
    void AwaitTurn(Worker& self);
    void Suspend(const Condition* condition, Site site);
    Worker* Resumable();
    [[noreturn]] void ReportDeadlock();

    Launch& launch_;
    std::mutex mutex_;
    std::condition_variable finished_;
    std::list<Worker> workers_;
    std::deque<CoreGroup> groups_;
    CoreGroup* latest_group_ = nullptr;
    Worker* turn_ = nullptr;  // the one that may run; null once the launch is over
    bool abandoned_ = false;
    int next_core_ = 0;
    std::deque<Waiter> waiting_;
    std::deque<Worker*> released_;
};

}  // namespace ascpy::model
