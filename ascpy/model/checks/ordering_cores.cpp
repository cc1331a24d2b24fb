#include "checks/ordering_cores.h"

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {

void Post(CoreSignal& signal, Pipe pipe, const char* name, Site site) {
    CloseRawPages();
    KeepGmAccessesApart();
    if (signal.posts++ == 0) signal.id = ++core->launch.signals.last_id;
    Issued post{pipe, name, site, core->ordering.Send(pipe, core->index, signal.horizon), {}, {}};
    post.posts = signal.id;
    core->ordering.Issue(pipe);
    if (core->launch.observer) core->launch.observer->OnInstruction(core->index, post);
}

void Receive(const CoreSignal& signal, Pipe pipe, const char* name, Site site) {
    if (signal.id == 0) return;
    core->ordering.Issue(pipe);
    core->ordering.Receive(pipe, core->index, signal.horizon);
    Issued wait{pipe, name, site, core->ordering.Before(pipe), {}, {}};
    wait.awaits = signal.id;
    if (core->launch.observer) core->launch.observer->OnInstruction(core->index, wait);
}

void RequireResidentCores(const char* name, Site site) {
    Launch& launch = core->launch;
    launch.signals.joins_blocks = true;
    if (launch.blocks <= launch.shape.most_blocks()) return;
    const char* blocks = launch.shape.cubes == 0 ? "cores" : "groups";
    Fatal(Fault::kDeadlock, site,
          "%s needs all %d %s on the chip, but no device runs more than %d at once\n"
          "launch on no more %s than the device has",
          name, launch.blocks, blocks, launch.shape.most_blocks(), blocks);
}

}  // namespace ascpy::model
