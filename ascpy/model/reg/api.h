// Everything that kernel_operator.h takes from this folder.
#pragma once

#include "../numeric/types.h"
