#include "api/print.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

using Kind = Printed::Kind;

// `flags` is the conversion up to its length, as in "%-8.3".
std::string Convert(const std::string& flags, char conversion, const Printed& value) {
    const bool integer = value.kind == Kind::kSigned || value.kind == Kind::kUnsigned;
    if (conversion == 's' && value.kind == Kind::kText) {
        return Format((flags + 's').c_str(), reinterpret_cast<const char*>(value.bits));
    }
    if (std::strchr("fFeEgG", conversion) && value.kind == Kind::kFloat) {
        return Format((flags + conversion).c_str(), value.number);
    }
    if (std::strchr("di", conversion) && integer) {
        return Format((flags + (value.kind == Kind::kSigned ? PRId64 : PRIu64)).c_str(),
                      value.bits);
    }
    if (std::strchr("uxX", conversion) && integer) {
        const uint64_t bits =
            value.bytes == sizeof bits ? value.bits : static_cast<uint32_t>(value.bits);
        return Format((flags + "ll" + conversion).c_str(), static_cast<unsigned long long>(bits));
    }
    if (conversion == 'c' && integer) return std::string(1, static_cast<char>(value.bits));
    if (conversion == 'p' && value.kind != Kind::kFloat) return Format("0x%" PRIx64, value.bits);
    Fatal(Fault::kBadArgument, core->last_site,
          "a printf after this line has a %%%c that does not suit its argument\n"
          "use %%d, %%u or %%x for an integer, %%f for a float and %%s for text",
          conversion);
}

std::string Render(const char* format, const Printed* arguments) {
    std::string text;
    while (*format) {
        const size_t flags = *format == '%' ? 1 + std::strspn(format + 1, "-+ #0123456789.") : 0;
        const char* conversion = format + flags + (flags ? std::strspn(format + flags, "hlz") : 0);
        if (flags == 0 || *conversion == '\0') {
            text += *format++;
            continue;
        }
        if (*conversion == '%') {
            text += '%';
        } else if (arguments->kind == Kind::kEnd) {
            text.append(format, conversion + 1);
        } else {
            text += Convert(std::string(format, flags), *conversion, *arguments++);
        }
        format = conversion + 1;
    }
    return text;
}

}  // namespace

void Print(const char* format, const Printed* arguments) {
    ApiCall call(Site::Unknown());
    core->launch.output.Append(Render(format, arguments));
}

void Trap(Site site) { Fatal(Fault::kBadArgument, site, "the kernel called Trap"); }

void ReportClampedMask(int64_t mask, int64_t lanes, Site site) {
    Report(Fault::kBadArgument, site,
           "this mask asks for %" PRId64 " lanes, but a repeat has %" PRId64
           ", so the call leaves elements out\n"
           "give a mask of at most %" PRId64 " with enough repeats, or use the count form",
           mask, lanes, lanes);
}

void TrapForUb(Site site) {
    Fatal(Fault::kUbOverflow, site,
          "with this buffer, those of run-time size outgrow UB, or one has a negative size\n"
          "use smaller tiles or fewer buffers");
}

void FailAssertion(const char* format, const Printed* arguments, Site site) {
    ApiCall call(site);
    std::string message = Render(format, arguments);
    std::replace(message.begin(), message.end(), '\n', ' ');
    message.erase(message.find_last_not_of(' ') + 1);
    Fatal(Fault::kBadArgument, site, "assertion failed%s%s", message.empty() ? "" : ": ",
          message.c_str());
}

}  // namespace ascpy::model
