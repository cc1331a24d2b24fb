// Watches a launch: counts its traffic, and gives each instruction its cost and its waits.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "machine/observer.h"
#include "timing/constants.h"
#include "timing/recording.h"

namespace ascpy::model::timing {

struct Traffic {
    uint64_t read_bytes = 0;
    uint64_t write_bytes = 0;
    uint64_t transfers = 0;
    uint64_t charged_bytes = 0;
};

class Recorder : public Observer {
public:
    explicit Recorder(int blocks);

    void OnBuffer(int block, const Buffer& buffer) override;
    void OnInstruction(int block, const Issued& instruction) override;
    void OnSyncAll(int block, Site site) override;
    void OnCoreEnd(int block) override;

    // False after a fault or an interrupt.
    bool finished() const { return ended_ == recording.blocks.size(); }

    Recording recording;
    Traffic traffic;
    std::vector<Buffer> ub_map;  // of the block that uses the most UB

private:
    // The latest instruction of each pipe to read, and to write, one buffer or argument.
    struct LastUse {
        Clock read{};
        Clock write{};
    };

    // Kept only while a block runs or is suspended.
    struct Running {
        Clock issued{};
        std::array<Clock, kPipes> awaited{};
        std::optional<Step> scalars;  // a run of scalar accesses that no wait divides
        std::vector<LastUse> buffer_uses;
        std::vector<LastUse> argument_uses;
        std::array<uint64_t, rates::kCacheLines> cached_lines{};
        std::vector<Buffer> buffers;
    };

    struct StepKey {
        size_t operator()(const Step& step) const;
        bool operator()(const Step& a, const Step& b) const;
    };

    Running& StateOf(int block);
    uint32_t CallOf(const char* name, Site site, Pipe pipe);
    void Append(int block, const Step& step);
    void FlushScalars(int block);
    void Count(const Issued& instruction);
    static Clock OrderScalars(Running& state, const Issued& instruction);
    static double ScalarCycles(Running& state, const Issued& instruction);

    std::vector<std::unique_ptr<Running>> running_;
    std::map<std::tuple<int, const char*, const char*, Pipe>, uint32_t> call_ids_;
    std::unordered_map<Step, uint32_t, StepKey, StepKey> step_ids_;
    std::vector<Range> ranges_;
    size_t ended_ = 0;
};

}  // namespace ascpy::model::timing
