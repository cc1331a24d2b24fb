#include "machine/signals.h"

#include <csignal>
#include <cstddef>
#include <iterator>

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

// Ignored by default, so one that arrives after the launch is harmless.
constexpr int kNudge = SIGURG;
constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, kNudge};
constexpr size_t kHandlerStackBytes = 256 * 1024;
// A fault this near below a thread's first frame is its stack running out.
constexpr uint64_t kStackReach = 64 << 20;
// One this near is at the fence above the kernel's frames.
constexpr uint64_t kFenceReach = 256 << 10;

struct sigaction previous[std::size(kSignals)];

// Null on threads that run no kernel. A pthread key, because a handler may read one safely.
const pthread_key_t stack_top = [] {
    pthread_key_t key;
    pthread_key_create(&key, nullptr);
    return key;
}();

void PassOn(int signal, siginfo_t* info, void* context) {
    for (size_t i = 0; i < std::size(kSignals); ++i) {
        if (kSignals[i] != signal) continue;
        const struct sigaction& action = previous[i];
        if (action.sa_flags & SA_SIGINFO) return action.sa_sigaction(signal, info, context);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return action.sa_handler(signal);
        if (signal == kNudge) return;
        sigaction(signal, &action, nullptr);
        raise(signal);
    }
}

void OnBadAddress(uint64_t address, uint64_t top) {
    if (OpenRawPage(address)) return;
    if (top - address < kFenceReach) {
        Fatal(Fault::kOutOfBounds, core->last_site,
              "a pointer ran past a local array after this line\ncheck the array's length");
    }
    if (top - address < kStackReach) {
        Fatal(Fault::kOutOfBounds, core->last_site,
              "the kernel overflowed its stack after this line\n"
              "device code cannot recurse; keep large arrays in UB");
    }
    Fatal(Fault::kOutOfBounds, core->last_site,
          "the kernel used a pointer that is in no argument and no UB tensor, after this line\n"
          "check for a null pointer, and the offsets added to raw ones");
}

void Handle(int signal, siginfo_t* info, void* context) {
    const uint64_t top = reinterpret_cast<uint64_t>(pthread_getspecific(stack_top));
    if (top == 0) return PassOn(signal, info, context);
    if (signal == kNudge) {
        if (core && core->depth == 0) AbandonIfInterrupted();
    } else if (signal == SIGSEGV || signal == SIGBUS) {
        OnBadAddress(reinterpret_cast<uint64_t>(info->si_addr), top);
    } else if (signal == SIGFPE) {
        Fatal(Fault::kBadArgument, core->last_site,
              "an integer division by zero, or one that overflows, after this line\ncheck the "
              "divisor first");
    } else {
        Fatal(Fault::kBadArgument, core->last_site,
              "the kernel trapped or aborted after this line");
    }
}

}  // namespace

void InstallSignalHandlers() {
    struct sigaction action = {};
    action.sa_sigaction = Handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, kNudge);
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &action, &previous[i]);
}

void RestoreSignalHandlers() {
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &previous[i], nullptr);
}

KernelThread::KernelThread() : handler_stack_(new char[kHandlerStackBytes]) {
    stack_t stack = {};
    stack.ss_sp = handler_stack_;
    stack.ss_size = kHandlerStackBytes;
    sigaltstack(&stack, nullptr);
    pthread_setspecific(stack_top, this);
    // Ctrl-C and the like belong to the interpreter's threads.
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int signal : kSignals) sigdelset(&blocked, signal);
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

KernelThread::~KernelThread() {
    pthread_setspecific(stack_top, nullptr);
    stack_t stack = {};
    stack.ss_size = kHandlerStackBytes;
    stack.ss_flags = SS_DISABLE;
    sigaltstack(&stack, nullptr);
    delete[] handler_stack_;
}

bool OnKernelThread() { return pthread_getspecific(stack_top) != nullptr; }

void Nudge(pthread_t thread) { pthread_kill(thread, kNudge); }

}  // namespace ascpy::model
