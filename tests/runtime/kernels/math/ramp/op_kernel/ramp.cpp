#include "ascendc/host_api/tiling/template_argument.h"
#include "kernel_operator.h"

ASCENDC_TPL_ARGS_DECL(Ramp, ASCENDC_TPL_UINT_DECL(STEP, 8, ASCENDC_TPL_UI_RANGE, 1, 1, 4),
                      ASCENDC_TPL_BOOL_DECL(FALLS, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(STEP, ASCENDC_TPL_UI_RANGE, 1, 1, 4),
                                     ASCENDC_TPL_BOOL_SEL(FALLS, 0)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(STEP, ASCENDC_TPL_UI_LIST, 2),
                                     ASCENDC_TPL_BOOL_SEL(FALLS, 1)));

struct RampTiling {
    int32_t count;
};

template <int STEP, bool FALLS>
__global__ __aicore__ void ramp(GM_ADDR y, GM_ADDR workspace, GM_ADDR data) {
    REGISTER_TILING_DEFAULT(RampTiling);
    GET_TILING_DATA_PTR_WITH_STRUCT(RampTiling, tiling, data);
    AscendC::TPipe pipe;
    AscendC::GlobalTensor<int32_t> to;
    to.SetGlobalBuffer((__gm__ int32_t*)y);
    for (int at = 0; at < tiling->count; ++at) to.SetValue(at, at * (FALLS ? -STEP : STEP));
}
