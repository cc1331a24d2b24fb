#include "api/print_tensor.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>

#include "api/system.h"
#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"
#include "numeric/convert.h"

namespace ascpy::model {
namespace {

// The device's buffer for one core's output, unless the host asks for more.
constexpr uint64_t kLargestDump = 30 * 1024;
constexpr uint32_t kValuesPerLine = 8;
constexpr uint64_t kLargestShape = 1 << 20;

template <typename T>
T Load(const uint8_t* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

// Whole numbers in full, and otherwise the fewest digits that tell it from its neighbours.
std::string FloatText(Type type, const uint8_t* bytes) {
    float value;
    if (type == Type::kE8M0) {
        value = *bytes == 0xFF ? NAN : std::ldexp(1.0f, *bytes - 127);
    } else if (type == Type::kF32) {
        value = Load<float>(bytes);
    } else {
        Convert(Type::kF32, &value, type, bytes, 1, {});
    }
    if (std::isnan(value)) return "nan";
    if (value == std::trunc(value) && std::fabs(value) < 1e9f) return Format("%.0f", value);
    for (int digits = SizeOf(type) == 1 ? 6 : 1; digits < 9; ++digits) {
        const std::string text = Format("%.*g", digits, value);
        float again = std::strtof(text.c_str(), nullptr);
        uint16_t narrow = 0;
        if (SizeOf(type) == 2) Convert(type, &narrow, Type::kF32, &again, 1, {});
        if (SizeOf(type) == 2 ? narrow == Load<uint16_t>(bytes) : again == value) return text;
    }
    return Format("%.9g", value);
}

std::string ElementText(Type type, const uint8_t* bytes) {
    std::string text;
    const auto print = [&](auto element) { text = std::to_string(Load<decltype(element)>(bytes)); };
    return WithInteger(type == Type::kBool ? Type::kU8 : type, print) ? text
                                                                      : FloatText(type, bytes);
}

class Printer {
public:
    // `tags` is null for GM.
    Printer(const Dump& dump, const uint8_t* data, const Tag* tags)
        : dump_(dump), data_(data), tags_(tags) {}

    std::string Text() {
        uint64_t elements = 1;
        for (uint32_t axis = 0; axis < dump_.dimensions && elements <= kLargestShape; ++axis) {
            elements *= dump_.shape[axis];
        }
        if (dump_.dimensions == 0 || elements == 0 || elements > kLargestShape) {
            Add(&dump_.count, 1, 0, kValuesPerLine);
        } else {
            Add(dump_.shape, dump_.dimensions, 0, UINT32_MAX);
        }
        return text_ + '\n';
    }

private:
    void Add(const uint32_t* shape, uint32_t dimensions, uint32_t axis, uint32_t per_line) {
        const bool is_row = axis + 1 == dimensions;
        text_ += '[';
        for (uint32_t i = 0; i < shape[axis]; ++i) {
            if (i != 0)
                text_ += is_row && i % per_line != 0 ? ", " : ",\n" + std::string(axis + 1, ' ');
            if (is_row) {
                text_ += NextElement();
            } else {
                Add(shape, dimensions, axis + 1, per_line);
            }
        }
        text_ += ']';
    }

    std::string NextElement() {
        if (next_ == dump_.count) return "-";
        const uint64_t size = SizeOf(dump_.type), offset = size * next_++;
        if (tags_ && WorstTag(tags_ + offset, size) != kDefined) return "?";
        return ElementText(dump_.type, data_ + offset);
    }

    const Dump& dump_;
    const uint8_t* data_;
    const Tag* tags_;
    uint32_t next_ = 0;
    std::string text_;
};

std::string Heading(const char* name, Site site) {
    const char* slash = std::strrchr(site.file, '/');
    return Format("%s at %s:%d, %s:", name, slash ? slash + 1 : site.file, site.line,
                  core->launch.NameOf(core->index).c_str());
}

uint64_t StartOf(const Dump& dump) { return uint64_t{dump.offset} * SizeOf(dump.type); }
uint64_t LengthOf(const Dump& dump) { return uint64_t{dump.count} * SizeOf(dump.type); }

void Print(const Dump& dump, uint64_t size, const char* memory, const uint8_t* data,
           const Tag* tags) {
    std::string text = Format("%s desc=%u, data_type=%s, position=%s, dump_size=%u\n",
                              Heading(dump.name, dump.site).c_str(), dump.desc, NameOf(dump.type),
                              memory, dump.count);
    if (dump.offset > size) {
        text +=
            "(the device skips this dump: its offset is past the size that the tensor was given)\n";
    } else if (LengthOf(dump) > kLargestDump) {
        text += "(by default, the device skips a dump of more than 30 KiB)\n";
    }
    core->launch.output.Append(text + Printer(dump, data, tags).Text());
}

}  // namespace

void PrintTensor(const LocalRef& ref, uint64_t size, const Dump& dump) {
    ApiCall call(dump.site);
    const LocalRef view = Advance(ref, StartOf(dump));
    const Memory memory = MemoryOf(ref);
    if (!RunsOn(memory == Memory::kUb ? kVectorCore : kCubeCore, dump.name, dump.site)) return;
    if (dump.count == 0 || !CheckLocalRange(view, memory, dump.name, "its tensor", false, 0,
                                            LengthOf(dump), kBlockBytes, dump.site)) {
        return;
    }
    const LocalMemory& own = core->group(memory, core->sub_block);
    Print(dump, size, Describe(memory).name, &own.data[view.addr], &own.tags[view.addr]);
}

void PrintTensor(const GmRef& ref, uint64_t size, const Dump& dump) {
    ApiCall call(dump.site);
    if (dump.count == 0) return;
    const Range part =
        CheckGmRange(ref, dump.name, false, StartOf(dump), LengthOf(dump), dump.site);
    if (part.size() != LengthOf(dump)) return;
    Print(dump, size, "GM", core->launch.arguments[ref.argument].host + part.begin, nullptr);
}

void PrintTimeStamp(uint32_t id, Site site) {
    ApiCall call(site);
    core->launch.output.Append(Format("%s descId=%u, timeStamp=%" PRId64 "\n",
                                      Heading("PrintTimeStamp", site).c_str(), id, ReadClock()));
}

}  // namespace ascpy::model
