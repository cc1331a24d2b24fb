// Arguments that could take the model itself outside its arrays, or keep it busy for hours.
#include "cases.h"
#include "kernel_operator_list_tensor_intf.h"

// clang-format off
extern "C" __global__ __vector__ void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;
    Duplicate(a, 1.0f, 256);
    PipeBarrier<PIPE_ALL>();
    const uint32_t sizes[] = {2, 8};
    ShapeInfo shape(2, sizes);

    CASE(a_dump_with_too_many_dimensions) {
        if (wrong) shape.shapeDim = 255;
        for (uint32_t& size : shape.shape.values) size = 1;
        DumpTensor(a, 0, 2, shape);  // uninitialized: has no shape
    }
    CASE(a_softmax_with_too_many_original_dimensions) {
        if (wrong) shape.originalShapeDim = 255;
        LocalTensor<float> src = a;
        src.SetShapeInfo(shape);
        SoftMax<float>(b, b[16], b[32], src, a[64].ReinterpretCast<uint8_t>(), {});  // bad-argument: 255 for the number of original dimensions
    }
    CASE(a_list_member_whose_shape_array_shrinks) {
        GlobalTensor<uint64_t> table = Global<uint64_t>(z);
        const uint64_t words[] = {32, 2 | 1ULL << 32, 10, 100, reinterpret_cast<uint64_t>(x)};
        for (int i = 0; i < 5; ++i) table.SetValue(i, words[i]);
        uint64_t two[2], one[1] = {};
        TensorDesc<float> member;
        member.SetShapeAddr(two);
        ListTensorDesc(z).GetDesc(member, 0);
        if (wrong) member.SetShapeAddr(one);
        member.GetDataObj();  // out-of-bounds: now has room for 1
    }
    CASE(millions_of_columns_that_all_overrun) {
        const Nz2NdParamsFull most(4095, 8192, 8192, 512, 4095, 16, 0), few(1, 2, 16, 1, 2, 16, 0);
        DataCopy(gz, a, wrong ? most : few);  // out-of-bounds: reads src
    }
}
