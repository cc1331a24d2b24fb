// A CPU model of the Ascend C API for the Ascend 950's vector core.
#ifndef ASCPY_MODEL_KERNEL_OPERATOR_H
#define ASCPY_MODEL_KERNEL_OPERATOR_H

#include "api/qualifiers.h"

#include "api/local_tensor.h"
#include "numeric/types.h"
#include "reg/api.h"
#include "vector/api.h"

#endif
