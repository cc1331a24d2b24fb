// The library's tiling structs, which host code includes too.
#pragma once

#include "../api/matmul/tiling.h"
