#include "checks/ordering_cores.h"

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/observer.h"

namespace ascpy::model {
namespace {

uint32_t last_id = 0;

}  // namespace

std::map<std::pair<uint64_t, int64_t>, CoreSignal> core_signals;

void Post(CoreSignal& signal, Pipe pipe, const char* name, Site site) {
    CloseRawPages();
    KeepGmAccessesApart();
    if (signal.posts++ == 0) signal.id = ++last_id;
    Issued post{pipe, name, site, core->ordering.Send(pipe, core->index, signal.horizon), {}, {}};
    post.posts = signal.id;
    core->ordering.Issue(pipe);
    if (observer) observer->OnInstruction(core->index, post);
}

void Receive(const CoreSignal& signal, Pipe pipe, const char* name, Site site) {
    if (signal.id == 0) return;
    core->ordering.Issue(pipe);
    core->ordering.Receive(pipe, signal.horizon);
    Issued wait{pipe, name, site, core->ordering.Before(pipe), {}, {}};
    wait.awaits = signal.id;
    if (observer) observer->OnInstruction(core->index, wait);
}

void ClearCoreSignals() {
    core_signals.clear();
    last_id = 0;
}

void RequireResidentCores(const char* name, Site site) {
    if (core_count <= kPhysicalCores) return;
    Fatal(Fault::kDeadlock, site,
          "%s needs all %d cores on the chip, but no device runs more than %d at once\n"
          "launch on no more cores than the device has",
          name, core_count, kPhysicalCores);
}

}  // namespace ascpy::model
