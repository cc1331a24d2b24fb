// Just enough of CANN's aclnn headers to run the first phase, noting each step that it plans.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

using aclnnStatus = int32_t;
using aclrtStream = void*;
enum aclDataType : int32_t {};
constexpr aclnnStatus ACLNN_SUCCESS = 0;
constexpr aclnnStatus ACLNN_ERR_PARAM_NULLPTR = 161001;
constexpr aclnnStatus ACLNN_ERR_PARAM_INVALID = 161002;
constexpr aclnnStatus ACLNN_ERR_INNER_CREATE_EXECUTOR = 561101;
constexpr aclnnStatus ACLNN_ERR_INNER_NULLPTR = 561103;

inline std::string notes;

namespace op {

enum DataType : int32_t {};

struct Shape {
    Shape(std::initializer_list<int64_t> given) : dims(given) {}

    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t index) const { return dims[index]; }
    int64_t GetShapeSize() const {
        int64_t size = 1;
        for (const int64_t dim : dims) size *= dim;
        return size;
    }

    std::vector<int64_t> dims;
};

inline bool IsPrivateFormat(int format) { return format != 0; }
inline DataType ToOpDataType(aclDataType dtype) { return static_cast<DataType>(dtype); }

}  // namespace op

struct aclTensor {
    const op::Shape& GetViewShape() const { return shape; }
    op::DataType GetDataType() const { return dtype; }
    int GetStorageFormat() const { return format; }
    bool IsEmpty() const { return shape.GetShapeSize() == 0; }

    std::string name;
    op::Shape shape;
    op::DataType dtype;
    int format;
};

inline aclTensor* Made(const std::string& name, const op::Shape& shape, op::DataType dtype) {
    static std::deque<aclTensor> tensors;
    return &tensors.emplace_back(aclTensor{name, shape, dtype, 0});
}

struct aclOpExecutor {
    aclTensor* AllocTensor(const op::Shape& shape, op::DataType dtype) {
        return Made("result", shape, dtype);
    }
    template <typename T>
    const aclTensor* ConvertToTensor(const T* value, int64_t size, op::DataType dtype) {
        return Made("tensor(" + std::to_string(*value) + ")", {size}, dtype);
    }
    uint64_t GetWorkspaceSize() const { return 0; }
};

struct Owner {
    aclOpExecutor* get() const {
        static aclOpExecutor executor;
        return &executor;
    }
    aclOpExecutor* operator->() const { return get(); }
    void ReleaseTo(aclOpExecutor** executor) { *executor = get(); }
};

namespace l0op {

inline const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor*) {
    return Made("dense(" + x->name + ")", x->shape, x->dtype);
}
inline const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor*) {
    return Made(x->name + "[" + std::to_string(shape.GetDim(0)) + "]", shape, x->dtype);
}
inline const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* out, aclOpExecutor*) {
    notes += "; " + out->name + " = " + x->name;
    return out;
}

}  // namespace l0op

inline std::string Text(const aclTensor* tensor) { return tensor ? tensor->name : "null"; }
inline std::string Text(int64_t number) { return std::to_string(number); }

template <typename... Arguments>
aclnnStatus NoteLaunch(const char* name, Arguments... arguments) {
    notes += name;
    ((notes += " " + Text(arguments)), ...);
    return ACLNN_SUCCESS;
}

inline aclnnStatus CommonOpExecutorRun(void*, uint64_t, aclOpExecutor*, aclrtStream) { return 0; }

#define CHECK_RET(condition, status) \
    if (!(condition)) return status
#define OP_CHECK_COMM_INPUT(size, executor) CHECK_RET(size&& executor, ACLNN_ERR_PARAM_NULLPTR)
#define OP_CHECK_NULL(pointer, action) \
    if (!pointer) action
#define OP_LOGE(status, format, text) notes += text
#define CREATE_EXECUTOR() Owner()
#define OP_TYPE_REGISTER(name)
#define L0_DFX(...)
#define L2_DFX_PHASE_1(...)
#define L2_DFX_PHASE_2(...)
#define OP_INPUT(...) __VA_ARGS__
#define OP_OUTPUT(...) __VA_ARGS__
#define OP_ATTR(...) __VA_ARGS__
#define ADD_TO_LAUNCHER_LIST_AICORE(name, ...) NoteLaunch(#name, __VA_ARGS__)

extern "C" aclTensor* make_tensor(const char* name, const int64_t* dims, int rank, int dtype,
                                  int format) {
    aclTensor* tensor = Made(name, {}, static_cast<op::DataType>(dtype));
    tensor->shape.dims.assign(dims, dims + rank);
    tensor->format = format;
    return tensor;
}

extern "C" const char* take_notes() {
    static std::string taken;
    taken = std::move(notes);
    notes.clear();
    return taken.c_str();
}
