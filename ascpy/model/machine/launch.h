// One run of a kernel on a number of cores, and everything that those cores share.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "checks/gm_races.h"
#include "checks/ordering_cores.h"
#include "checks/report.h"
#include "checks/tags.h"
#include "checks/tile_loops.h"
#include "checks/vector_hazards.h"
#include "machine/entry.h"
#include "machine/gm.h"
#include "machine/group.h"
#include "machine/observer.h"
#include "machine/raw_pointers.h"
#include "machine/scheduler.h"
#include "numeric/type_set.h"
#include "timing/skipped_values.h"
#include "timing/vector/meter.h"

namespace ascpy::model {

// Mirrored by ascpy/runtime/cpu/model.py.
struct Argument {
    const char* name;
    uint8_t* data;  // an array's bytes, or a value's; null for a null pointer
    uint64_t bytes;
    bool in_gm;
    bool writable;
    // The table of a list ends in a word for each member. Members follow the last parameter.
    uint32_t member_count;
    Profiled profiled;
};

// A kernel, built for each kind of core that it has. Mirrored by ascpy/runtime/cpu/model.py.
struct Program {
    const Entry* cube;
    const Entry* vector;
    GroupShape shape;
    bool has_flags;  // between cores
};

// A process runs one at a time, since each takes over its signal handlers.
class Launch {
public:
    Launch(const Program& program, int blocks, bool warns, Observer* observer)
        : program(program), blocks(blocks), warns(warns), observer(observer) {}

    // False if the system has no address space or thread for it.
    bool Start(const Argument* given, bool skips_values);
    // True once it is over. Any thread may call these.
    bool Wait(uint32_t milliseconds);
    void Stop();

    void RunKernel(int index) const {
        (IsCube(index) ? program.cube : program.vector)->call(values_.data());
    }
    bool IsCube(int index) const { return shape.IsCube(index % shape.size()); }
    // What GetBlockIdx gives on a core, and how a message names that core.
    int NumberOf(int index) const;
    std::string NameOf(int index) const;

    const Program program;
    const GroupShape shape = program.shape;
    const int blocks;
    const int size = blocks * shape.size();  // in cores
    const bool warns;                        // of the faults that it can go on from
    Observer* const observer;                // null unless something is watching
    std::atomic<bool> interrupted{false};
    Scheduler scheduler{*this};

    std::vector<GmArgument> arguments;
    std::optional<timing::SkippedValues> skipped;  // if it is only timed
    RawWindows windows;
    std::vector<Finding> findings;
    Output output;

    SharedGmHistory gm_history;
    CoreSignals signals;
    std::optional<CoreVisits> first_visits;  // those of the first core to end
    VectorHistory vector_history;
    timing::VectorMeter vector_meter;
    PartialTags partial_tags;
    std::map<std::pair<Type, Type>, std::vector<uint64_t>> widenings;  // by result and source
    uint64_t idle_work = 0;  // since any core last made progress

private:
    void* Keep(const void* data, size_t bytes);
    size_t IndexOf(const Argument& argument);
    void End();

    const Entry& entry_ = program.vector ? *program.vector : *program.cube;
    std::deque<std::vector<std::max_align_t>> storage_;
    std::vector<void*> values_;  // of the parameters
    std::mutex wait_mutex_;
    bool running_ = false;
};

}  // namespace ascpy::model
