// Follows kernel_operator.h when a kernel is built for the cube core.
#pragma once

#include "api/qualifiers.h"

#undef __DAV_C310_VEC__
#undef __DAV_VEC__
#define __DAV_C310_CUBE__ 1
#define __DAV_CUBE__ 1

#undef ASCPY_IS_CUBE
#define ASCPY_IS_CUBE true
