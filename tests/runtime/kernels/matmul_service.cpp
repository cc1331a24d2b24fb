// Both vector cores multiply 16 by 16 matrices, each into its own part of c.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;

enum Mistake { kNone, kNeverRegisters, kKeepsTheCube, kFetchesTwice, kNoNewMatrices, kTakesTheFlag };

__global__ __aicore__ void run(__gm__ float* a, __gm__ float* c, TCubeTiling tiling, int mistake) {
    using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, float>;
    if ASCEND_IS_AIV {
        if (mistake == kNeverRegisters && GetSubBlockIdx() == 1) return;
    }
    TPipe pipe;
    Matmul<Matrix, Matrix, Matrix> first, second;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), first, second, &tiling);
    first.Init(&tiling);
    GlobalTensor<float> factor, result;
    factor.SetGlobalBuffer(a);
    result.SetGlobalBuffer(c + 256 * GetBlockIdx());
    if (mistake == kTakesTheFlag) SetFlag<HardEvent::MTE3_S>(0);
    first.SetTensorA(factor);
    first.SetTensorB(factor);
    first.Iterate();
    first.SetTensorA(factor);
    first.Iterate(true);
    first.GetTensorC(result);
    if (mistake == kFetchesTwice) first.GetTensorC(result);
    if (mistake == kKeepsTheCube) SyncAll();
    first.End();
    second.SetTensorA(factor);
    second.SetTensorB(factor);
    second.IterateAll(result, 1);
    if (mistake == kNoNewMatrices) second.IterateAll(result, 1);
}
