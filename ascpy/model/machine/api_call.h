// The guard around each call into the model.
#pragma once

#include <atomic>

#include "machine/site.h"

namespace ascpy::model {

extern Site last_site;

// A sig_atomic_t, whose header would declare `read` and other names that a kernel may have.
extern volatile int model_depth;
extern std::atomic<bool> interrupted;

// Abandons the launch from the running core, without unwinding.
[[noreturn]] void Abandon();

// Whether SettleRawPages has work: pages of GM that were only read stay open.
extern bool raw_pages_open;
void SettleRawPages();

// Ctrl-C jumps out of a kernel's own code at once, but never out of the model, which may be inside
// the allocator. Every entry that can allocate lies between these two.
inline void EnterModel(Site site) {
    model_depth = model_depth + 1;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (raw_pages_open && model_depth == 1) SettleRawPages();
    if (site.line != 0) last_site = site;
}

inline void LeaveModel() {
    if (model_depth == 1 && interrupted.load(std::memory_order_relaxed)) Abandon();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    model_depth = model_depth - 1;
}

struct ApiCall {
    explicit ApiCall(Site site) { EnterModel(site); }
    ~ApiCall() { LeaveModel(); }
    ApiCall(const ApiCall&) = delete;
    ApiCall& operator=(const ApiCall&) = delete;
};

}  // namespace ascpy::model
