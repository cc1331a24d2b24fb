// Building the text of faults.
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <string>

#include "machine/site.h"

namespace ascpy::model {

inline std::string FormatList(const char* format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    std::string text(std::vsnprintf(nullptr, 0, format, arguments), '\0');
    std::vsnprintf(text.data(), text.size() + 1, format, again);
    va_end(again);
    return text;
}

__attribute__((format(printf, 1, 2))) inline std::string Format(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::string text = FormatList(format, arguments);
    va_end(arguments);
    return text;
}

// Marks a second source line in a message. Python prints it as file:line, and quotes it.
inline std::string Where(Site site) { return Format("\x02%s:%d\x03", site.file, site.line); }

}  // namespace ascpy::model
