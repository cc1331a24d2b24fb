// What is precompiled, and included ahead of every kernel.
#include "kernel_operator.h"
#include "machine/entry.h"
