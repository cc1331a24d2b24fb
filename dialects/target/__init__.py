"""The one description of the chip. The compiler reads it, and the CPU model is built from it."""

from ascpy.dialects.target.cores import CUBE_CORE as CUBE_CORE
from ascpy.dialects.target.cores import VECTOR_CORE as VECTOR_CORE
from ascpy.dialects.target.cores import CoreKind as CoreKind
from ascpy.dialects.target.cores import KernelType as KernelType
from ascpy.dialects.target.memories import Memory as Memory
from ascpy.dialects.target.pipes import QUEUE_PIPES as QUEUE_PIPES
from ascpy.dialects.target.pipes import Event as Event
from ascpy.dialects.target.pipes import Pipe as Pipe

NAME = "Ascend 950 (DAV_3510)"

# The groups of the 950PR in the vendor's published runs, and the most that its headers allow for.
GROUPS = 32
MAX_GROUPS = 36

UB_BYTES = Memory.UB.size
BLOCK_BYTES = Memory.UB.alignment
VECTOR_BYTES = 256
# A fractal has this many rows of one block each. In L0C it is as many sums wide.
FRACTAL_ROWS = 16
# Of the scalar unit's cache of GM.
CACHE_LINE_BYTES = 64
# Which all cores share. The vendor's guide to its CacheMode gives it.
L2_BYTES = 128 << 20

MAX_REPEATS = 255
MAX_EVENT_ID = 7
# In a kernel with no TPipe, the library keeps the rest for itself.
MAX_STATIC_EVENT_ID = 5
MAX_MUTEX_ID = 27
MAX_CROSS_CORE_FLAG_ID = 15
MAX_BUFFERS = 64
MAX_QUEUE_BUFFERS = 28
MAX_POOL_BUFFERS = 16
# Of a ShapeInfo, and so of a slice.
MAX_DIMENSIONS = 8
# The blocks of one launch, which take turns on the cores that there are.
MAX_CORES = 65_535

MAX_VF_LOOP_DEPTH = 4
MAX_VF_TRIPS = 65_535
# For loads, and as many for stores.
MAX_UNALIGNED_REGISTERS = 4
