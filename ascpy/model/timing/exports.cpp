// The C interface that ascpy/runtime/profile/launch.py calls, around one launch at a time.
#include <utility>
#include <vector>

#include "timing/constants.h"
#include "timing/recorder.h"
#include "timing/schedule.h"

namespace ascpy::model::timing {
namespace {

template <typename Item>
struct ArrayView {
    ArrayView(const std::vector<Item>& items) : data(items.data()), size(items.size()) {}

    const Item* data;
    uint64_t size;
};

struct CallView {
    const char* name;
    Site site;
    CallTimes times;
    Pipe pipe;
};

struct BufferView {
    Range range;
    Site site;
    AscendC::TPosition position;
};

struct LaunchView {
    Traffic traffic;
    double time;
    double launch_time;
    double gm_bytes_per_us;
    double pipe_bytes_per_us;
    ArrayView<CoreTimes> cores;
    ArrayView<CallView> calls;
    ArrayView<BufferView> buffers;
    ArrayView<Slice> slices;
};

struct Session {
    explicit Session(int blocks) : recorder(blocks) {}

    Recorder recorder;
    Schedule schedule;
    std::vector<CallView> calls;
    std::vector<BufferView> buffers;
};

// Not destroyed at exit, when a daemon thread's launch may still be using it.
Session* session = nullptr;

}  // namespace

extern "C" Observer* ascpy_profile_begin(int32_t blocks) {
    session = new Session(blocks);
    return &session->recorder;
}

// Fills `view`, which lasts until ascpy_profile_end. False if the launch did not run to its end.
extern "C" bool ascpy_profile_play(uint64_t max_slices, LaunchView* view) {
    auto& [recorder, schedule, calls, buffers] = *session;
    if (!recorder.finished()) return false;
    schedule = Play(recorder.recording, max_slices);
    for (const Call& call : recorder.recording.calls) {
        calls.push_back({call.name, call.site, schedule.calls[calls.size()], call.pipe});
    }
    for (const Buffer& buffer : recorder.ub_map) {
        buffers.push_back({buffer.range, buffer.site, buffer.position});
    }
    *view = {recorder.traffic,
             schedule.time,
             rates::kLaunch / rates::kCyclesPerUs,
             rates::kGmBytesPerUs,
             rates::kPipeBytesPerCycle * rates::kCyclesPerUs,
             schedule.cores,
             calls,
             buffers,
             schedule.slices};
    return true;
}

extern "C" void ascpy_profile_end() { delete std::exchange(session, nullptr); }

}  // namespace ascpy::model::timing
