#include "checks/handover.h"

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {

void Handover::NoteCtrlRead(int first, int last) {
    overflow_mode_saved_ |= first <= kOverflowBit && kOverflowBit <= last && !HasSetOverflowMode();
}

void Handover::NoteCtrlWrite(int first, int last, bool is_reset, Site site) {
    for (int bit = first; bit <= last; ++bit) ctrl_writes_.insert_or_assign(bit, site);
    if (first == kOverflowBit) overflow_mode_reset_ = is_reset;
}

void Handover::CheckCtrl() const {
    for (const auto& [bit, site] : ctrl_writes_) {
        const bool differs = (core->special.ctrl ^ kCtrlAtLaunch) >> bit & 1;
        const bool is_overflow = bit == kOverflowBit;
        if (is_overflow ? overflow_mode_reset_ || (overflow_mode_saved_ && !differs) : !differs) {
            continue;
        }
        Report(Fault::kUnbalanced, site,
               "bit %d of CTRL still has this value when the kernel ends, and the next kernel "
               "inherits it\nread it with `GetCtrlSpr` first, and put that back on every path",
               bit);
    }
    if (core->copy.atomic_type != Type::kNone) {
        Report(Fault::kUnbalanced, last_.site,
               "stores are still atomic when the kernel ends, and the next kernel inherits that\n"
               "call `SetAtomicNone` after the last one");
    }
}

void Handover::Check() const {
    if (premature_.name) {
        Report(Fault::kUninitialized, premature_.site,
               "%s runs with the saturation, mask and atomic modes that an earlier kernel left\n"
               "start the kernel with `InitSocState`, or construct its TPipe first",
               premature_.name);
    }
    if (!core->ordering.IsDrained(last_pipe_, last_)) {
        Report(Fault::kUnbalanced, last_.site,
               "the kernel ends with no barrier after %s on the %s pipe, and no TPipe to supply "
               "one\nend every path with `PipeBarrier` on PIPE_ALL",
               last_.name, Name(last_pipe_));
    }
    CheckCtrl();
}

}  // namespace ascpy::model
