// The register-level vector API, AscendC::Reg.
#pragma once

#include "api/reg/aligned.h"
#include "api/reg/arithmetic.h"
#include "api/reg/cast.h"
#include "api/reg/function.h"
#include "api/reg/indexed.h"
#include "api/reg/masks.h"
#include "api/reg/movement.h"
#include "api/reg/reduce.h"
#include "api/reg/unaligned.h"
#include "api/vector/state.h"

#undef ASCPY_TAKES
#undef ASCPY_HOLDS

namespace AscendC::Reg {
using AscendC::GetSpr;
}
