#include "machine/ctrl.h"

#include "machine/core.h"

namespace ascpy::model {
namespace {

constexpr uint64_t kCtrlDefaults = 1ULL << 60;

uint64_t CtrlField(int first, int last) { return ~0ULL >> (63 - last) & ~0ULL << first; }

void AssignCtrl(int first, int last, uint64_t bits, bool is_reset, Site site) {
    ApiCall call(site);
    const uint64_t field = CtrlField(first, last);
    core->special.ctrl = (core->special.ctrl & ~field) | (bits & field);
    core->handover.NoteCtrlWrite(first, last, is_reset, site);
}

}  // namespace

uint64_t ReadCtrl(int first, int last) {
    core->handover.NoteCtrlRead(first, last);
    return (core->special.ctrl & CtrlField(first, last)) >> first;
}

void WriteCtrl(int first, int last, uint64_t value, Site site) {
    AssignCtrl(first, last, value << first, false, site);
}

void ResetCtrl(int first, int last, Site site) {
    AssignCtrl(first, last, kCtrlDefaults, true, site);
}

bool IsOverflowModeKnown() { return core->handover.HasSetOverflowMode(); }

}  // namespace ascpy::model
