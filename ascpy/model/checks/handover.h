// What a kernel may assume of the one before it on its core, and what it owes to the one after.
#pragma once

#include <cstdint>
#include <map>

#include "checks/ordering.h"
#include "machine/ctrl.h"
#include "machine/site.h"

namespace ascpy::model {

class Handover {
public:
    // An instruction on the vector pipe or a copy pipe.
    void NoteWork(Pipe pipe, const Access& work) {
        if (!initialised_ && !premature_.name) premature_ = work;
        last_pipe_ = pipe;
        last_ = work;
    }
    void NoteInitSocState() { initialised_ = true; }
    // The kernel has asked its TPipe not to drain the pipes.
    void WaiveBarrier() { last_.stamp = 0; }

    void NoteCtrlRead(int first, int last);
    // `is_reset` says that the bits get the manual's defaults.
    void NoteCtrlWrite(int first, int last, bool is_reset, Site site);
    bool HasSetOverflowMode() const { return ctrl_writes_.count(kOverflowBit) != 0; }

    // At the end of the kernel.
    void Check() const;

private:
    void CheckCtrl() const;

    bool initialised_ = false;
    Access premature_{0, nullptr, Site::Unknown()};
    Pipe last_pipe_ = Pipe::kS;
    Access last_{0, "", Site::Unknown()};
    std::map<int, Site> ctrl_writes_;  // the latest, by bit
    bool overflow_mode_saved_ = false;
    bool overflow_mode_reset_ = false;
};

}  // namespace ascpy::model
