// Stands in for CANN's runtime. A launch goes to the Python function that MOCK_NPU_LAUNCH points
// to.
#pragma once

#include <cstdint>
#include <cstdlib>

using aclError = int;
using aclrtStream = void*;
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
enum aclrtDevAttr { ACL_DEV_ATTR_VECTOR_CORE_NUM = 201 };
constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;

// It starts with an error, as a thread does after some earlier call has failed.
static aclError mock_last_error = 1;

static inline aclError aclrtGetLastError(aclrtLastErrLevel) {
    const aclError error = mock_last_error;
    mock_last_error = ACL_SUCCESS;
    return error;
}

static inline const char* aclGetRecentErrMsg() { return "the mock said no"; }

static inline aclError aclrtGetDevice(int32_t* device) { return *device = 0; }

static inline aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr, int64_t* value) {
    *value = std::atoi(std::getenv("MOCK_NPU_CORES"));
    return ACL_SUCCESS;
}

#ifdef ASCPY_MODEL_KERNEL_OPERATOR_H
// What the mock bisheng writes for kernel<<<cores, ub_bytes, stream>>>.
template <auto kKernel>
struct MockLaunch;

template <typename... Parameters, void (*kKernel)(Parameters...)>
struct MockLaunch<kKernel> {
    void (*used)(Parameters...);  // or g++ may not instantiate a template kernel
    uint32_t cores;
    int ub_bytes;
    aclrtStream stream;

    void operator()(Parameters... arguments) const {
        using Launch = aclError (*)(const void*, uint32_t, int, aclrtStream, const void* const*);
        const auto launch = reinterpret_cast<Launch>(std::atoll(std::getenv("MOCK_NPU_LAUNCH")));
        const void* values[] = {&arguments..., nullptr};
        const void* entry = ::ascpy::model::EntryOf<kKernel>();
        if (const aclError error = launch(entry, cores, ub_bytes, stream, values)) {
            mock_last_error = error;
        }
    }
};
#endif
