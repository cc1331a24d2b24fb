// Watches a launch: counts its traffic, and gives each instruction its cost and its waits.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "machine/observer.h"
#include "timing/constants.h"
#include "timing/recording.h"

namespace ascpy::model::timing {

struct Traffic {
    uint64_t read_bytes = 0;
    uint64_t write_bytes = 0;
    uint64_t transfers = 0;
};

// The tile loop that took the most steps, if there is one.
struct TileLoop {
    Site site = Site::Unknown();
    uint64_t steps = 0;  // on all cores
    bool is_shared = false;
};

class Recorder : public Observer {
public:
    Recorder(GroupShape shape, int blocks);

    void OnBuffer(int block, const Buffer& buffer) override;
    void OnInstruction(int block, const Issued& instruction) override;
    void OnTileStep(Site site, bool is_shared) override;
    void OnSyncAll(int block, Site site) override;
    void OnCoreEnd(int block) override;

    // False after a fault or an interrupt.
    bool finished() const { return ended_ == recording.blocks.size(); }

    Recording recording;
    Traffic traffic;
    TileLoop tile_loop;
    std::vector<VectorLoss> vector_lines;  // summed for each line and cause
    // Of the vector core, and of the cube core, that uses the most memory.
    std::vector<Buffer> maps[2];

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
        std::array<uint64_t, rates::kScalarCacheLines> cached_lines{};
        std::vector<Buffer> buffers;
    };

    struct StepKey {
        size_t operator()(const Step& step) const;
        bool operator()(const Step& a, const Step& b) const;
    };

    struct TransferHash {
        size_t operator()(const Transfer& transfer) const;
    };

    Running& StateOf(int block);
    uint32_t CallOf(const char* name, Site site, Pipe pipe);
    void Append(int block, const Step& step);
    void FlushScalars(int block);
    uint64_t DescribeTransfer(const Issued& instruction);
    void AddTransfer(int block, uint64_t address, Step& step);
    void CostCopy(const Issued& instruction, Step& step);
    void CostCube(const Running& state, const Issued& instruction, Step& step);
    void CostVector(const Issued& instruction, Step& step);
    static Clock OrderScalars(Running& state, const Issued& instruction);
    static bool MissesScalarCache(Running& state, const GmAccess& access);

    std::vector<std::unique_ptr<Running>> running_;
    std::map<std::tuple<int, const char*, const char*, Pipe>, uint32_t> call_ids_;
    std::unordered_map<Step, uint32_t, StepKey, StepKey> step_ids_;
    std::unordered_set<Transfer, TransferHash> transfers_;
    std::map<std::tuple<int, const char*, Cause>, size_t> vector_line_ids_;
    std::map<std::pair<int, const char*>, uint64_t> tile_steps_;
    Transfer transfer_;  // of the instruction under way
    size_t ended_ = 0;
};

}  // namespace ascpy::model::timing
