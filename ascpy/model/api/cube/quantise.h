// What Fixpipe does to each sum.
#pragma once

#include <cstdint>

#include "api/cube/fixpipe.h"
#include "api/cube/operands.h"

namespace ascpy::model {

struct QuantMode {
    enum Scales : uint8_t { kNoScale, kOneScale, kColumnScales };

    const char* name;
    Type from;
    TypeSet to;
    Scales scales;
    RoundMode rounding = RoundMode::CAST_RINT;
};

// Null, after a report, if quantPre is not a mode between the call's dtypes.
const QuantMode* QuantModeOf(const Drain& drain, Site site);

// Reports a scale word that the device cannot use.
void CheckScaleWord(uint64_t word, const char* name, Site site);

// Converts `count` sums, which it spoils, and has a tag for each. `columns` index `words`, if the
// mode has a scale for each column.
void Quantise(const Drain& drain, const QuantMode& mode, uint32_t* sums, Tag* tags,
              const uint32_t* columns, const uint64_t* words, uint64_t count, Bytes out);

}  // namespace ascpy::model
