// The CTRL register, whose bits outlive a kernel.
#pragma once

#include <cstdint>

#include "machine/registers.h"
#include "machine/site.h"

namespace ascpy::model {

// The one bit that InitSocState leaves as it is: whether narrow floats keep infinity and NaN.
inline constexpr int kOverflowBit = 48;

uint64_t ReadCtrl(int first, int last);
void WriteCtrl(int first, int last, uint64_t value, Site site);
void ResetCtrl(int first, int last, Site site);

// Until the kernel sets it, the bit is whatever an earlier kernel left.
bool IsOverflowModeKnown();

// Flips the bit while it lives, to see whether a result depends on it.
class OtherOverflowMode {
public:
    OtherOverflowMode() { Special().ctrl ^= 1ULL << kOverflowBit; }
    ~OtherOverflowMode() { Special().ctrl ^= 1ULL << kOverflowBit; }
    OtherOverflowMode(const OtherOverflowMode&) = delete;
};

}  // namespace ascpy::model
