// Interprets a list of steps, so that random programs need only one build.
#include "cases.h"

enum Action : int32_t { kLoad, kCompute, kStore, kSet, kWait, kBarrier };

// Copies have a source, a destination and a length, in blocks; flags and barriers have pipes.
struct Step {
    Action action;
    int32_t from, to, blocks;
};

template <HardEvent event>
__aicore__ inline void Flag(const Step& step, int32_t from, int32_t to) {
    if (step.from != from || step.to != to) return;
    step.action == kSet ? SetFlag<event>(0) : WaitFlag<event>(0);
}

extern "C" __global__ __vector__ void run(GM_ADDR memory, __gm__ Step* steps, int32_t count) {
    const Frame frame;
    const GlobalTensor<float> gm = Global(memory);
    const LocalTensor<float> ub(TPosition::VECCALC, 0, 1024);
    Duplicate(ub, 0.0f, 1024);
    PipeBarrier<PIPE_ALL>();
    for (int32_t i = 0; i < count; ++i) {
        const Step step{steps[i].action, steps[i].from, steps[i].to, steps[i].blocks};
        const int32_t from = step.from * 8, to = step.to * 8, floats = step.blocks * 8;
        AscendC::printf("%d ", i);
        if (step.action == kLoad) DataCopy(ub[to], gm[from], floats);
        if (step.action == kStore) DataCopy(gm[to], ub[from], floats);
        if (step.action == kCompute) DataCopy(ub[to], ub[from], floats);
        if (step.action == kBarrier && step.from == kLoad) PipeBarrier<PIPE_MTE2>();
        if (step.action == kBarrier && step.from == kStore) PipeBarrier<PIPE_MTE3>();
        if (step.action != kSet && step.action != kWait) continue;
        Flag<HardEvent::MTE2_V>(step, kLoad, kCompute);
        Flag<HardEvent::V_MTE2>(step, kCompute, kLoad);
        Flag<HardEvent::V_MTE3>(step, kCompute, kStore);
        Flag<HardEvent::MTE3_V>(step, kStore, kCompute);
        Flag<HardEvent::MTE2_MTE3>(step, kLoad, kStore);
        Flag<HardEvent::MTE3_MTE2>(step, kStore, kLoad);
    }
}
