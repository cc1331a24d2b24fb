// Where in the kernel's source a call was made.
#pragma once

#include <cstdint>

namespace ascpy::model {

// Every API call ends in a parameter `Site site = Site::Here()`, which its caller fills unseen.
class Site {
public:
    static constexpr Site Here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return Site(file, line);
    }
    static constexpr Site Unknown() { return Site("", 0); }

    constexpr bool operator==(const Site& other) const {
        return line == other.line && file == other.file;
    }

    const char* file;
    int line;

private:
    // Private, so that no braced argument of a kernel's converts to a Site.
    constexpr Site(const char* file, int line) : file(file), line(line) {}
};

// An operator cannot take a defaulted parameter, so its index carries the site instead.
template <typename Integer>
struct SitedIndex {
    template <typename From>
    constexpr SitedIndex(From value, Site site = Site::Here())
        : value(static_cast<Integer>(value)), site(site) {}

    Integer value;
    Site site;
};

}  // namespace ascpy::model

// The trailing parameter, for short. kernel_operator.h undefines it before a kernel can see it.
#define ASCPY_SITE ::ascpy::model::Site site = ::ascpy::model::Site::Here()
