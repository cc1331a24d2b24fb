#include "timing/memory_system.h"

#include <algorithm>

namespace ascpy::model::timing {
namespace {

constexpr double kGmByte = rates::kCyclesPerUs / rates::kGmBytesPerUs;
constexpr double kGmSector = rates::kL2SectorBytes * kGmByte;
constexpr double kL2Sector = rates::kL2SectorBytes * rates::kCyclesPerUs / rates::kL2BytesPerUs;

// A table in a word, since not every host's compiler may use an instruction for it.
constexpr uint32_t CountOf(Sectors sectors) { return 0x4332322132212110 >> 4 * sectors & 0xF; }
static_assert(kSectorsPerLine == 4);

}  // namespace

// All that one transfer wants of one line.
struct MemorySystem::Request {
    uint64_t line = 0;
    Sectors sectors = 0;
    uint32_t bytes[kSectorsPerLine] = {};

    void Add(uint32_t begin, uint32_t end) {
        for (uint32_t sector = begin / rates::kL2SectorBytes; begin < end; ++sector) {
            const uint32_t stop = std::min(end, (sector + 1) * rates::kL2SectorBytes);
            sectors |= 1 << sector;
            bytes[sector] += stop - begin;
            begin = stop;
        }
    }
};

// In sectors, unless it says otherwise.
struct MemorySystem::Tally {
    uint64_t asked = 0;
    uint64_t hit = 0;
    uint64_t hit_bytes = 0;
    uint64_t fetched = 0;
    uint64_t refetched = 0;
    uint64_t reread = 0;
    uint64_t part_lines = 0;
    uint64_t written_back = 0;
};

uint8_t& MemorySystem::Touched::At(uint64_t line) {
    if (!latest || latest_number != line / kPageLines) {
        latest_number = line / kPageLines;
        latest = &pages[latest_number];
    }
    return (*latest)[line % kPageLines];
}

void MemorySystem::Touched::Add(uint64_t line, Sectors sectors) {
    uint8_t& known = At(line);
    count += CountOf(sectors & ~known);
    known |= sectors;
}

double MemorySystem::TakeTurn(double now, int core, uint64_t line) {
    Queue& queue = queues_[Scattered(line) % kQueues];
    const double start = queue.line == line ? std::max(now, queue.free_at) : now;
    // A core's own requests follow each other through its pipe anyway.
    if (queue.line == line && queue.core == core && start > now) return 0;
    queue = {line, start + rates::kLineTurn, core};
    return start - now;
}

void MemorySystem::ServeLine(const Transfer& transfer, const Request& request, Tally& tally) {
    const auto& [line, sectors, bytes] = request;
    const Sectors written = transfer.writes ? sectors : 0;
    const L2Cache::Result found =
        transfer.bypasses_l2 ? l2_.Bypass(line, written) : l2_.Keep(line, sectors, written);
    tally.asked += CountOf(sectors);
    tally.written_back += CountOf(transfer.bypasses_l2 ? written : found.evicted);
    if (transfer.reads) {
        const Sectors hit = sectors & found.held, missed = sectors & ~found.held;
        tally.hit += CountOf(hit);
        for (uint32_t sector = 0; hit >> sector != 0; ++sector) {
            tally.hit_bytes += (hit >> sector & 1) * bytes[sector];
        }
        tally.fetched += CountOf(missed);
        const Sectors used = touched_[false].Of(line) | touched_[true].Of(line);
        tally.refetched += CountOf(missed & used);
        tally.reread += CountOf(hit & used);
        tally.part_lines += missed != 0 && missed != kWholeLine;
    }
    touched_[transfer.writes].Add(line, sectors);
}

Demand MemorySystem::Serve(double now, int core, const Transfer& transfer, uint64_t address,
                           MemoryUse& use) {
    Tally tally;
    Request request;
    double turn = 0;
    const auto serve = [&] {
        ServeLine(transfer, request, tally);
        turn = std::max(turn, TakeTurn(now, core, request.line));
    };
    for (const Range& run : transfer.runs) {
        const uint64_t end = address + run.end;
        for (uint64_t at = address + run.begin; at < end;) {
            const uint64_t line = at / rates::kL2LineBytes, start = line * rates::kL2LineBytes;
            if (request.sectors != 0 && request.line != line) serve();
            if (request.line != line) request = {line};
            const uint64_t stop = std::min(end, start + rates::kL2LineBytes);
            request.Add(at - start, stop - start);
            at = stop;
        }
    }
    serve();

    const double first = (tally.fetched - tally.refetched) * kGmSector;
    const double again = tally.refetched * kGmSector, hits = tally.hit * kL2Sector;
    const double parts = tally.part_lines * rates::kPartLineBytes * kGmByte;
    const double write_backs = tally.written_back * kGmSector * rates::kGmWriteCost;
    const double stores = transfer.writes && !transfer.bypasses_l2 ? tally.asked * kL2Sector : 0;
    const double wanted = double(transfer.bytes) / (tally.asked * rates::kL2SectorBytes);
    if (!transfer.writes) use.hit_bytes += tally.hit_bytes;
    use.fetched_bytes += tally.fetched * rates::kL2SectorBytes;
    use.written_back_bytes += tally.written_back * rates::kL2SectorBytes;
    use.first_fetches += first * wanted;
    use.refetches += again * wanted;
    use.first_hits += (tally.hit - tally.reread) * kL2Sector * wanted;
    use.rereads += tally.reread * kL2Sector * wanted;
    use.write_backs += write_backs * wanted;
    use.unwanted += (first + again + hits + write_backs) * (1 - wanted) + parts;
    use.store_path += stores;
    use.turns += turn;
    const double sectors = first + again + hits + write_backs;
    // No measurement shows what part of a sector costs, or what an atomic store reads.
    const double known = (transfer.reads && transfer.writes ? write_backs : sectors) * wanted;
    return {{float(sectors + parts), float(sectors - known)},
            {float(stores), float(stores * (1 - wanted))},
            float(turn),
            tally.fetched != 0};
}

}  // namespace ascpy::model::timing
