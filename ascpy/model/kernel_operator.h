// A CPU model of the Ascend C API for the Ascend 950.
#ifndef ASCPY_MODEL_KERNEL_OPERATOR_H
#define ASCPY_MODEL_KERNEL_OPERATOR_H

#include "api/qualifiers.h"

#include "api/adv/fill.h"
#include "api/adv/limits.h"
#include "api/adv/math.h"
#include "api/adv/normalization.h"
#include "api/adv/radix_sort.h"
#include "api/adv/shapes.h"
#include "api/atomic_mode.h"
#include "api/cache.h"
#include "api/copy.h"
#include "api/copy_layouts.h"
#include "api/cube/api.h"
#include "api/global_tensor.h"
#include "api/local_tensor.h"
#include "api/matmul/tiling.h"
#include "api/nddma.h"
#include "api/operator/template_argument.h"
#include "api/operator/tiling.h"
#include "api/pipe.h"
#include "api/print.h"
#include "api/print_tensor.h"
#include "api/queues.h"
#include "api/reg/api.h"
#include "api/sync.h"
#include "api/sync_cores.h"
#include "api/system.h"
#include "api/vector/api.h"
#include "checks/fault.h"
#include "numeric/types.h"

#undef ASCPY_SITE

#endif
