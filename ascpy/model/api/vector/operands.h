// How a tensor-level call is described to the model: its operands, and which lanes it covers.
#pragma once

#include <cstdint>

#include "api/local_tensor.h"
#include "machine/local_ref.h"
#include "numeric/type_set.h"

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep,
                      bool upperHalf = false)
        : dstBlkStride(dstBlk),
          srcBlkStride(srcBlk),
          dstRepStride(dstRep),
          srcRepStride(srcRep),
          halfBlock(upperHalf) {}

    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1;
    uint16_t srcBlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t srcRepStride = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
    bool halfBlock = false;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep,
                       uint8_t src0Rep, uint8_t src1Rep)
        : dstBlkStride(dstBlk),
          src0BlkStride(src0Blk),
          src1BlkStride(src1Blk),
          dstRepStride(dstRep),
          src0RepStride(src0Rep),
          src1RepStride(src1Rep) {}

    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t dstRepStride = 8;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
};

// Where both sources are tensors, which of them lends its first element as the scalar.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {};
struct BinaryDefaultType {};

}  // namespace AscendC

namespace ascpy::model {

struct Extent {
    enum Form : uint8_t { kCount, kContinuous, kBits, kMaskState };
    Form form;
    int64_t count;  // of elements, or of lanes in a continuous mask
    const uint64_t* bits = nullptr;
    int64_t repeats = 0;
};

inline Extent Counted(int64_t count) { return {Extent::kCount, count}; }

// Stands for the pair of overloads that take a continuous mask or an array of `Word`.
template <typename Word>
class MaskOf {
public:
    MaskOf(uint64_t lanes) : form_(Extent::kContinuous), lanes_(static_cast<int64_t>(lanes)) {}
    template <typename Given, std::enable_if_t<std::is_convertible_v<Given*, Word*>, int> = 0>
    MaskOf(Given* bits) : form_(Extent::kBits), bits_(bits) {}

    Extent Repeated(int64_t repeats, bool is_set_mask = true) const {
        return {is_set_mask ? form_ : Extent::kMaskState, lanes_, bits_, repeats};
    }

private:
    Extent::Form form_;
    int64_t lanes_ = 0;
    const uint64_t* bits_ = nullptr;
};

using Mask = MaskOf<uint64_t>;
using ConstMask = MaskOf<const uint64_t>;

// A tensor with its strides in blocks, a scalar, or a tensor's first element used as a scalar.
struct Operand {
    enum Kind : uint8_t { kAbsent, kTensor, kScalar, kFirstElement };
    Kind kind = kAbsent;
    Type type = Type::kNone;
    LocalRef ref;
    int32_t block_stride = 1;
    int32_t repeat_stride = 8;
    uint64_t bits = 0;
};

template <typename T>
Operand Tensor(const AscendC::LocalTensor<T>& tensor, int32_t block_stride = 1,
               int32_t repeat_stride = 8) {
    return {Operand::kTensor, kTypeOf<T>, tensor.ModelRef(), block_stride, repeat_stride};
}

template <typename T>
Operand Scalar(const T& value) {
    return {Operand::kScalar, kTypeOf<T>, {}, 0, 0, BitPattern(value)};
}

template <typename T>
inline constexpr bool kIsTensor = false;
template <typename T>
inline constexpr bool kIsTensor<AscendC::LocalTensor<T>> = true;

// Source `index` of a call that takes a scalar on either side, or two tensors and a BinaryConfig.
template <typename T, int index, const AscendC::BinaryConfig& config, typename Other,
          typename Given>
Operand EitherSide(const Given& given, int32_t block_stride = 1, int32_t repeat_stride = 8) {
    static_assert(kIsTensor<Given> || kIsTensor<Other>, "one of the sources must be a LocalTensor");
    if constexpr (kIsTensor<Given>) {
        Operand operand = Tensor<T>(given, block_stride, repeat_stride);
        if (kIsTensor<Other> && config.scalarTensorIndex == index)
            operand.kind = Operand::kFirstElement;
        return operand;
    } else {
        return Scalar<T>(given);
    }
}

}  // namespace ascpy::model
