// What L2 holds. It outlasts a launch, so a profile owns it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "machine/chip.h"
#include "timing/constants.h"

namespace ascpy::model::timing {

// One bit for each sector of a line. Sectors are fetched and written back one by one.
using Sectors = uint32_t;
inline constexpr uint32_t kSectorsPerLine = rates::kL2LineBytes / rates::kL2SectorBytes;
inline constexpr Sectors kWholeLine = (1 << kSectorsPerLine) - 1;

// Spreads lines evenly, whatever the strides between them. It is SplitMix64's last step.
constexpr uint64_t Scattered(uint64_t line) {
    line = (line ^ line >> 30) * 0xBF58476D1CE4E5B9;
    line = (line ^ line >> 27) * 0x94D049BB133111EB;
    return line ^ line >> 31;
}

// Set-associative and write-back. A full set evicts the line that was used longest ago.
class L2Cache {
public:
    struct Result {
        Sectors held = 0;     // of the line, before this access
        Sectors evicted = 0;  // of another line, which GM must now be given
    };

    // Afterwards the line holds `sectors`, and owes `written` to GM.
    Result Keep(uint64_t line, Sectors sectors, Sectors written) {
        Set& set = sets_[Scattered(line) % kSets];
        const auto way = std::find_if(set.begin(), set.end() - 1, Holds{line});
        const bool found = Holds{line}(*way);
        const Way old = found ? *way : Way{};
        const Result result{Sectors(old.held), found ? 0 : Sectors(way->dirty)};
        std::copy_backward(set.begin(), way, way + 1);
        set.front() = {line, old.held | sectors, old.dirty | written};
        return result;
    }

    // An access with the hint CACHE_MODE_DISABLE takes no room, but sees what is there already.
    Result Bypass(uint64_t line, Sectors written) {
        Set& set = sets_[Scattered(line) % kSets];
        const auto way = std::find_if(set.begin(), set.end(), Holds{line});
        if (way == set.end()) return {};
        way->dirty &= ~written;
        return {Sectors(way->held), 0};
    }

private:
    struct Way {
        uint64_t line : 64 - 2 * kSectorsPerLine;
        uint64_t held : kSectorsPerLine;
        uint64_t dirty : kSectorsPerLine;
    };
    struct Holds {
        uint64_t line;
        bool operator()(const Way& way) const { return way.line == line && way.held != 0; }
    };
    using Set = std::array<Way, rates::kL2Ways>;  // the latest first
    static constexpr uint64_t kSets = kL2Bytes / rates::kL2LineBytes / rates::kL2Ways;

    std::vector<Set> sets_{kSets};
};

}  // namespace ascpy::model::timing
