"""The limits of the Ascend 950 (DAV_3510)."""

NAME = "Ascend 950 (DAV_3510)"
UB_BYTES = 253_952
VECTOR_BYTES = 256
BLOCK_BYTES = 32
MAX_REPEATS = 255
MAX_EVENT_ID = 7
# In a kernel with no TPipe, the library keeps the rest for itself.
MAX_STATIC_EVENT_ID = 5
MAX_MUTEX_ID = 27
MAX_BUFFERS = 64
MAX_QUEUE_BUFFERS = 28
MAX_CORES = 65_535
MAX_VF_LOOP_DEPTH = 4
MAX_VF_TRIPS = 65_535
# For loads, and as many for stores.
MAX_UNALIGNED_REGISTERS = 4
