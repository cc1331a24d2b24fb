// The tensor-level vector API.
#pragma once

#include "numeric/scalar_cast.h"
#include "vector/bilinear.h"
#include "vector/binary.h"
#include "vector/cast.h"
#include "vector/compare.h"
#include "vector/quantise.h"
#include "vector/rearrange.h"
#include "vector/reduce.h"
#include "vector/sort.h"
#include "vector/state.h"
#include "vector/unary.h"
#include "vector/with_scalar.h"

#undef ASCPY_TAKES
#undef ASCPY_HOLDS
