// The vendor's header for printf alone.
#pragma once

#include "kernel_operator.h"
