// The tensor-level vector API.
#pragma once

#include "api/vector/bilinear.h"
#include "api/vector/binary.h"
#include "api/vector/cast.h"
#include "api/vector/compare.h"
#include "api/vector/quantise.h"
#include "api/vector/rearrange.h"
#include "api/vector/reduce.h"
#include "api/vector/sort.h"
#include "api/vector/state.h"
#include "api/vector/unary.h"
#include "api/vector/with_scalar.h"
#include "numeric/scalar_cast.h"

#undef ASCPY_TAKES
#undef ASCPY_HOLDS
