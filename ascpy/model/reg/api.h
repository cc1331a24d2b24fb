// The register-level vector API, AscendC::Reg.
#pragma once

#include "reg/aligned.h"
#include "reg/arithmetic.h"
#include "reg/cast.h"
#include "reg/function.h"
#include "reg/indexed.h"
#include "reg/masks.h"
#include "reg/movement.h"
#include "reg/reduce.h"
#include "reg/unaligned.h"

#undef ASCPY_TAKES
#undef ASCPY_HOLDS
