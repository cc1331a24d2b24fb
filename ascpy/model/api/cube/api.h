// The cube core's calls.
#pragma once

#include "api/cube/copies.h"
#include "api/cube/fixpipe.h"
#include "api/cube/load_data.h"
#include "api/cube/load_windows.h"
#include "api/cube/mmad.h"
