# The least that makes ASC a language of CMake, with the mock bisheng as its compiler.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
set(CMAKE_ASC_FLAGS "--npu-arch=${CMAKE_ASC_ARCHITECTURES}")
