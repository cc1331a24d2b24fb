// A cube core and its two vector cores.
#include "cube_cases.h"

// clang-format off
extern "C" __global__ __mix__(1, 2) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;
    const Tile t;
    const int64_t own = GetSubBlockIdx();
    auto both = t.Rows();
    both.dualDstCtl = 1;

    CASE(a_vector_core_reads_too_soon) {
        if ASCEND_IS_AIC {
            t.Compute();
            Fixpipe<float, float, kToUb>(a, t.sums, both);
            if (!wrong) CrossCoreSetFlag<2, PIPE_FIX>(0);
        } else {
            if (!wrong) CrossCoreWaitFlag(0);
            DataCopy(gz[own * 256], a, 256);  // race: after Fixpipe of cube core 0
        }
    }
    CASE(a_wait_holds_only_its_pipe) {
        if ASCEND_IS_AIC {
            t.Compute();
            Fixpipe<float, float, kToUb>(a, t.sums, both);
            CrossCoreSetFlag<2, PIPE_FIX>(0);
        } else {
            wrong ? CrossCoreWaitFlag<2, PIPE_V>(0) : CrossCoreWaitFlag<2, PIPE_MTE3>(0);
            DataCopy(gz[own * 256], a, 256);  // race: on vector core 0
        }
    }
    CASE(ub_is_used_again_with_no_flag_back) {
        for (int tile = 0; tile < 2; ++tile) {
            if ASCEND_IS_AIC {
                if (tile == 0) t.Compute();
                if (tile == 1 && !wrong) CrossCoreWaitFlag<2, PIPE_FIX>(1);
                Fixpipe<float, float, kToUb>(a, t.sums, both);
                CrossCoreSetFlag<2, PIPE_FIX>(0);
            } else {
                CrossCoreWaitFlag(0);
                Adds(b, a, 1.0f, 256);  // race: needs a flag each way
                if (tile == 0 && !wrong) CrossCoreSetFlag<2, PIPE_V>(1);
            }
        }
    }
    CASE(a_scalar_read_is_overtaken) {
        if ASCEND_IS_AIC {
            t.Compute();
            CrossCoreWaitFlag<4, PIPE_FIX>(0);
            Fixpipe<float, float, kToUb>(a, t.sums, t.Rows(16));  // race: after SetValue of vector core 0
        } else if (own == 0) {
            if (wrong) CrossCoreSetFlag<4, PIPE_S>(0);
            a.SetValue(0, 1.0f);
            if (!wrong) CrossCoreSetFlag<4, PIPE_S>(0);
        }
    }
    CASE(both_vector_cores_write_one_place_in_l1) {
        if ASCEND_IS_AIV {
            Duplicate(a, 1.0f, 256);
            Sync<HardEvent::V_MTE3>();
            DataCopy(t.l1[wrong ? 0 : own * 512], a.ReinterpretCast<half>(), 512);  // race: of vector core 0
        }
    }
    CASE(undefined_bytes_cross_to_the_cube_core) {
        if ASCEND_IS_AIC {
            CrossCoreWaitFlag(0);
            LoadData(t.left, t.l1, LoadData2DParamsV2(0, 0, 2, 1, 2, 2, false, 0));
            LoadData(t.right, t.l1, LoadData2DParamsV2(0, 0, 1, 1, 1, 1, false, 0));
            Sync<HardEvent::MTE1_M>();
            Mmad(t.sums, t.left, t.right, t.Product());
            Sync<HardEvent::M_FIX>();
            Fixpipe(gz, t.sums, t.Rows());  // uninitialized: the other kind of core
        } else {
            Duplicate(a, 0.0f, wrong ? 120 : 128);
            Sync<HardEvent::V_MTE3>();
            DataCopy(t.l1[own * 256], a.ReinterpretCast<half>(), 256);
            CrossCoreSetFlag<2, PIPE_MTE3>(0);
        }
    }
    CASE(results_pass_through_gm) {
        if ASCEND_IS_AIC {
            t.Compute();
            Fixpipe(gz, t.sums, t.Rows());
            wrong ? CrossCoreSetFlag<2, PIPE_M>(0) : CrossCoreSetFlag<2, PIPE_FIX>(0);
        } else {
            CrossCoreWaitFlag(0);
            DataCopy(a, gz, 256);  // race: signal after the FIX pipe's access
        }
    }
    CASE(a_signal_comes_back_to_its_own_core) {
        if ASCEND_IS_AIV {
            Duplicate(a, 1.0f, 8);
            Sync<HardEvent::V_MTE3>();
            DataCopy(gz[own * 8], a, 8);
            wrong ? CrossCoreSetFlag<1, PIPE_V>(0) : CrossCoreSetFlag<1, PIPE_MTE3>(0);
            CrossCoreWaitFlag(0);
            DataCopy(b, gz, 16);  // race: on the MTE3 pipe
        }
    }
    CASE(a_vector_core_with_no_rows_does_not_signal) {
        if ASCEND_IS_AIC {
            CrossCoreWaitFlag(3);  // deadlock: not every vector core of the group sets
        } else if (own == 0 || !wrong) {
            CrossCoreSetFlag<2, PIPE_MTE3>(3);
        }
    }
    CASE(a_wait_forgets_mode_4) {
        if ASCEND_IS_AIC {
            CrossCoreSetFlag<4, PIPE_FIX>(17);
        } else if (own == 1) {
            wrong ? CrossCoreWaitFlag(1) : CrossCoreWaitFlag<4>(1);  // deadlock: set in mode 4
        }
    }
    CASE(mode_4_has_fewer_flags) {
        if ASCEND_IS_AIC {
            CrossCoreSetFlag<4, PIPE_FIX>(wrong ? 11 : 10);  // bad-argument: from 0 to 10
        } else if (own == 0 && !wrong) {
            CrossCoreWaitFlag<4>(10);
        }
    }
    CASE(a_flag_is_left_for_one_vector_core) {
        if ASCEND_IS_AIC {
            CrossCoreSetFlag<2, PIPE_FIX>(0);  // unbalanced: still set when the kernel ends
        } else if (own == 0 || !wrong) {
            CrossCoreWaitFlag(0);
        }
    }
    CASE(the_cube_core_runs_too_far_ahead) {
        for (int tile = 0; tile < (wrong ? 16 : 15); ++tile) {
            if ASCEND_IS_AIC {
                CrossCoreSetFlag<2, PIPE_FIX>(0);  // unbalanced: more than 15 times
            } else {
                CrossCoreWaitFlag(0);
            }
        }
    }
    CASE(one_cube_core_misses_the_others, 3) {
        if ASCEND_IS_AIC {
            if (core == 2 && wrong) return;
            CrossCoreSetFlag<0, PIPE_FIX>(0);
            CrossCoreWaitFlag(0);  // deadlock: cube core 2 never does
        }
    }
    CASE(sync_all_leaves_the_cube_cores_out, 2) {
        if ASCEND_IS_AIC {
            t.Compute();
            if (core == 0) Fixpipe(gz, t.sums, t.Rows());
        }
        wrong ? SyncAll<true>() : SyncAll<false>();
        DataCopy(a, gz, 256);  // race: Fixpipe of cube core 0
    }
    CASE(the_predefined_configs_do_not_reach_ub) {
        if ASCEND_IS_AIC {
            t.Compute();
            if (wrong) Fixpipe(a, t.sums, t.Rows(16));  // bad-argument: isToUB
        }
    }
    CASE(both_ubs_take_no_relu) {
        if ASCEND_IS_AIC {
            t.Compute();
            both.reluEn = wrong;
            Fixpipe<float, float, kToUb>(a, t.sums, both);  // bad-argument: writes both UBs
        }
    }
}
