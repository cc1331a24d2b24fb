// Turning a kernel's crashes, and Ctrl-C, into the end of its launch.
#pragma once

#include <pthread.h>

namespace ascpy::model {

// The process's own handlers come back at the end of the launch.
void InstallSignalHandlers();
void RestoreSignalHandlers();

// Marks the calling thread as one that runs kernels, with a stack for its handlers.
class KernelThread {
public:
    KernelThread();
    ~KernelThread();
    KernelThread(const KernelThread&) = delete;
    KernelThread& operator=(const KernelThread&) = delete;

private:
    char* handler_stack_;
};

// A kernel's library also runs code on the thread that loads it.
bool OnKernelThread();

// Makes a kernel thread see that its launch is interrupted, even if it never calls the model.
void Nudge(pthread_t thread);

}  // namespace ascpy::model
