#include "api/cube/quantise.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "checks/fault.h"
#include "numeric/convert.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

#define ASCPY_SCALED(name, from, to, ...)                                \
    {#name, Type::from, to, QuantMode::kOneScale, __VA_ARGS__}, {        \
        "V" #name, Type::from, to, QuantMode::kColumnScales, __VA_ARGS__ \
    }
// In the order of QuantMode_t.
constexpr QuantMode kQuantModes[] = {
    {"NoQuant", Type::kNone, 0, QuantMode::kNoScale},
    {"F322F16", Type::kF32, kSetOf<half>, QuantMode::kNoScale},
    {"F322BF16", Type::kF32, kSetOf<bfloat16_t>, QuantMode::kNoScale},
    ASCPY_SCALED(DEQF16, kS32, kSetOf<half>),
    ASCPY_SCALED(QF322B8_PRE, kF32, kInt8s),
    ASCPY_SCALED(REQ8, kS32, kInt8s),
    ASCPY_SCALED(QF322FP8_PRE, kF32, kSetOf<fp8_e4m3fn_t>),
    ASCPY_SCALED(QF322HIF8_PRE, kF32, kSetOf<hifloat8_t>, RoundMode::CAST_ROUND),
    ASCPY_SCALED(QF322HIF8_PRE_HYBRID, kF32, kSetOf<hifloat8_t>, RoundMode::CAST_HYBRID),
    ASCPY_SCALED(QS322BF16_PRE, kS32, kSetOf<bfloat16_t>),
    ASCPY_SCALED(QF322F16_PRE, kF32, kSetOf<half>),
    ASCPY_SCALED(QF322BF16_PRE, kF32, kSetOf<bfloat16_t>),
    ASCPY_SCALED(QF322F32_PRE, kF32, kSetOf<float>),
};
#undef ASCPY_SCALED

// A scale keeps ten bits of its fraction.
float ScaleOf(uint64_t word) { return BitCast<float>(static_cast<uint32_t>(word) & ~0x1FFFu); }

uint8_t ToByte(float value, uint64_t word) {
    const int offset = static_cast<int64_t>(word << 18) >> 55;
    const int rounded = std::isnan(value) ? 0 : std::nearbyint(std::clamp(value, -256.0f, 255.0f));
    const bool is_signed = word >> 46 & 1;
    return std::clamp(rounded + offset, is_signed ? -128 : 0, is_signed ? 127 : 255);
}

// Marks the results that bit 48 of CTRL changes, where an earlier kernel chose it.
void MarkOverflows(const Drain& drain, const QuantMode& mode, const uint32_t* sums, Tag* tags,
                   uint64_t count, const uint8_t* results) {
    const uint64_t size = SizeOf(drain.to);
    std::vector<uint8_t>& other = core->cube->bytes[3];
    other.resize(count * size);
    Convert(drain.to, other.data(), Type::kF32, sums, count,
            {mode.rounding, CtrlBit(kOverflowBit), CtrlBit(50)});
    if (std::memcmp(other.data(), results, other.size()) == 0) return;
    for (uint64_t i = 0; i < other.size(); ++i) {
        if (other[i] != results[i]) tags[i / size] = std::max(tags[i / size], kUnsetOverflowMode);
    }
}

}  // namespace

const QuantMode* QuantModeOf(const Drain& drain, Site site) {
    const auto suits = [&](const QuantMode& mode) {
        return mode.to == 0 ? drain.from == drain.to
                            : mode.from == drain.from && IsIn(drain.to, mode.to);
    };
    if (!CheckField(drain.name, "quantPre", drain.quantPre, 0, std::size(kQuantModes) - 1, site))
        return nullptr;
    const QuantMode& given = kQuantModes[drain.quantPre];
    if (suits(given)) return &given;
    Report(Fault::kBadArgument, site,
           "%s turns %s into %s, which quantPre %s does not do, and the mode is never inferred\n"
           "set `quantPre` to %s",
           drain.name, NameOf(drain.from), NameOf(drain.to), given.name,
           std::find_if(std::begin(kQuantModes), std::end(kQuantModes), suits)->name);
    return nullptr;
}

void CheckScaleWord(uint64_t word, const char* name, Site site) {
    if (std::isnormal(ScaleOf(word)) || ScaleOf(word) == 0) return;
    Report(Fault::kBadArgument, site,
           "%s is given a scale that is infinite, NaN or subnormal\n"
           "put the bits of a normal float in the low half of the word",
           name);
}

void Quantise(const Drain& drain, const QuantMode& mode, uint32_t* sums, Tag* tags,
              const uint32_t* columns, const uint64_t* words, uint64_t count, Bytes out) {
    const bool is_float = drain.from == Type::kF32, to_bytes = IsIn(drain.to, kInt8s);
    for (uint64_t i = 0; drain.reluEn && i < count; ++i) {
        if (is_float ? BitCast<float>(sums[i]) < 0 : static_cast<int32_t>(sums[i]) < 0) sums[i] = 0;
    }
    for (uint64_t i = 0; mode.scales != QuantMode::kNoScale && i < count; ++i) {
        const uint64_t word = words[mode.scales == QuantMode::kColumnScales ? columns[i] : 0];
        const float sum = is_float ? BitCast<float>(sums[i]) : static_cast<int32_t>(sums[i]);
        sums[i] = BitCast<uint32_t>(sum * ScaleOf(word));
        if (to_bytes) out.data[i] = ToByte(BitCast<float>(sums[i]), word);
    }
    const uint64_t size = SizeOf(drain.to);
    if (size == sizeof *sums) {
        std::memcpy(out.data, sums, count * size);
    } else if (!to_bytes) {
        Convert(drain.to, out.data, Type::kF32, sums, count,
                {mode.rounding, !CtrlBit(kOverflowBit), CtrlBit(50)});
        if (!IsOverflowModeKnown()) MarkOverflows(drain, mode, sums, tags, count, out.data);
    }
    if (WorstTag(tags, count) == kDefined)
        return void(std::memset(out.tags, kDefined, count * size));
    for (uint64_t i = 0; i < count; ++i) std::memset(out.tags + i * size, tags[i], size);
}

}  // namespace ascpy::model
