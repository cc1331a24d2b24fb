// What a transfer asks of L2 and GM, given all that the cores have asked before it.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "timing/l2_cache.h"
#include "timing/recording.h"

namespace ascpy::model::timing {

// In cycles. Like the vendor's own estimate, the read path takes misses at GM's rate and hits at
// L2's, one after the other. What L2 writes to GM takes that path too.
struct Demand {
    struct Time {
        float all = 0;
        float assumed = 0;
    };

    Time read_path;
    Time store_path;  // into L2
    float turn = 0;   // behind other cores that use the same lines
    bool misses = false;
};

// The sum over the transfers of one call. Mirrored by ascpy/runtime/profile/launch.py.
struct MemoryUse {
    uint64_t hit_bytes = 0;  // of those that were asked for
    uint64_t fetched_bytes = 0;
    uint64_t written_back_bytes = 0;
    // The read path's time in cycles, by what it went on.
    double first_fetches = 0;
    double first_hits = 0;
    double refetches = 0;  // of bytes that this launch has used before
    double rereads = 0;    // the same, from L2
    double write_backs = 0;
    double unwanted = 0;  // the rest of a sector that a short burst needs part of
    double store_path = 0;
    double turns = 0;
};

// Serves one launch. Transfers must come in the order in which they start.
class MemorySystem {
public:
    explicit MemorySystem(L2Cache& l2) : l2_(l2) {}

    Demand Serve(double now, int core, const Transfer& transfer, uint64_t address, MemoryUse& use);

    // Each byte once, in whole sectors.
    uint64_t distinct_bytes(bool written) const {
        return touched_[written].count * rates::kL2SectorBytes;
    }

private:
    struct Request;
    struct Tally;

    // The sectors that the launch has read, or has written.
    struct Touched {
        static constexpr uint64_t kPageLines = 4096;
        using Page = std::array<uint8_t, kPageLines>;

        Sectors Of(uint64_t line) { return At(line); }
        void Add(uint64_t line, Sectors sectors);
        uint8_t& At(uint64_t line);

        uint64_t count = 0;
        std::unordered_map<uint64_t, Page> pages;
        uint64_t latest_number = 0;
        Page* latest = nullptr;
    };

    // A line's queue matters only for moments, so a newer line may take its slot.
    struct Queue {
        uint64_t line = 0;
        double free_at = 0;
        int core = -1;
    };
    static constexpr size_t kQueues = 4096;

    void ServeLine(const Transfer& transfer, const Request& request, Tally& tally);
    double TakeTurn(double now, int core, uint64_t line);

    L2Cache& l2_;
    Touched touched_[2];
    std::vector<Queue> queues_{kQueues};
};

}  // namespace ascpy::model::timing
