// The C interface that ascpy/runtime/profile/launch.py calls, and the structs that it mirrors.
#include <vector>

#include "machine/launch.h"
#include "timing/constants.h"
#include "timing/l2_cache.h"
#include "timing/recorder.h"
#include "timing/schedule.h"

namespace ascpy::model::timing {

template <typename Item>
struct ArrayView {
    ArrayView(const std::vector<Item>& items) : data(items.data()), size(items.size()) {}

    const Item* data;
    uint64_t size;
};

struct BufferView {
    Range range;
    Site site;
    AscendC::TPosition position;
};

struct LaunchView {
    Traffic traffic;
    TileLoop tile_loop;
    LaunchTimes times;
    double cycles_per_us;
    ArrayView<CoreTimes> cores;
    ArrayView<Call> calls;
    ArrayView<CallTimes> call_times;
    ArrayView<VectorLoss> vector_lines;
    ArrayView<BufferView> buffers;
    ArrayView<Slice> slices;
};

// One launch's recorder, and what a view of it points to.
struct Timing {
    Timing(GroupShape shape, int blocks) : recorder(shape, blocks) {}

    Recorder recorder;
    Schedule schedule;
    std::vector<BufferView> buffers;
};

extern "C" {

L2Cache* ascpy_l2_create() { return new L2Cache; }
void ascpy_l2_destroy(L2Cache* l2) { delete l2; }

Timing* ascpy_timing_create(const Program* program, int32_t blocks) {
    return new Timing(program->shape, blocks);
}
void ascpy_timing_destroy(Timing* timing) { delete timing; }
Observer* ascpy_timing_observer(Timing* timing) { return &timing->recorder; }

// Fills `view`, which lasts as long as `timing`. False if the launch did not run to its end.
bool ascpy_timing_play(Timing* timing, L2Cache* l2, uint64_t max_slices, LaunchView* view) {
    auto& [recorder, schedule, buffers] = *timing;
    if (!recorder.finished()) return false;
    schedule = Play(recorder.recording, *l2, max_slices);
    for (const std::vector<Buffer>& map : recorder.maps) {
        for (const Buffer& buffer : map)
            buffers.push_back({buffer.range, buffer.site, buffer.position});
    }
    *view = {recorder.traffic, recorder.tile_loop,       schedule.times, rates::kCyclesPerUs,
             schedule.cores,   recorder.recording.calls, schedule.calls, recorder.vector_lines,
             buffers,          schedule.slices};
    return true;
}
}

}  // namespace ascpy::model::timing
