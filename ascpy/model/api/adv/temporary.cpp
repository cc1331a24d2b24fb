#include "api/adv/temporary.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

bool PopStack(const char* name, uint64_t bytes, LocalRef& ref, Site site) {
    if (core->pipe.object == nullptr) {
        Report(Fault::kBadArgument, site,
               "%s takes its temporary space from the TPipe, and there is none\n"
               "create a TPipe first, or pass a temporary buffer",
               name);
        return false;
    }
    const uint64_t top = core->pipe.pools[0].top;
    if (top + bytes > core->UsableBytes(kUb)) {
        Fatal(Fault::kUbOverflow, site,
              "%s needs %" PRIu64
              " bytes of temporary space, but the TPipe's buffers leave %" PRIu64
              "\nuse smaller tiles, or fewer buffers",
              name, bytes, core->UsableBytes(kUb) - top);
    }
    if (bytes != 0) ref = PlaceTensor(AscendC::TPosition::VECCALC, top, bytes, site);
    if (ref.buffer != 0) core->buffers[ref.buffer].is_temporary = true;
    return true;
}

}  // namespace

LocalRef WholeStack(Site site) {
    ApiCall call(site);
    LocalRef ref;
    const uint64_t top = core->pipe.object != nullptr ? core->pipe.pools[0].top : 0;
    const uint64_t left = core->UsableBytes(kUb) - std::min<uint64_t>(top, core->UsableBytes(kUb));
    PopStack("PopStackBuffer", std::max<uint64_t>(left, kBlockBytes), ref, site);
    return ref;
}

bool Clobber(Instruction& instruction, const char* name, const Temporary& temporary, uint64_t bytes,
             std::initializer_list<Touched> operands, Site site) {
    Touched space{"temporary space", temporary.ref, bytes};
    if (temporary.source == Temporary::kStack && !PopStack(name, bytes, space.ref, site)) {
        return false;
    }
    if (bytes == 0) return true;
    if (!instruction.Writes(space.ref, space.role, 0, bytes)) return false;
    for (const Touched& operand : operands) {
        if (!CheckApart(name, space, operand, site)) return false;
    }
    std::memset(Data(space.ref), 0xFF, bytes);
    std::memset(Tags(space.ref), Buffers::TagOf(space.ref.buffer), bytes);
    return true;
}

}  // namespace ascpy::model
