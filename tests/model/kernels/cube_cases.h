// What the cases of the cube core share: a tile of 32 by 16 by 16 halves at every stage.
#pragma once

#include "cases.h"

constexpr FixpipeConfig kToUb{CO2Layout::ROW_MAJOR, true};

struct Tile {
    // Leaves ones in L0A and L0B.
    __aicore__ void Load() const {
        Fill(l1, {1, 64, 0, half(1)});
        Sync<HardEvent::MTE2_MTE1>();
        LoadData(left, l1, LoadData2DParamsV2(0, 0, 2, 1, 2, 2, false, 0));
        LoadData(right, l1, LoadData2DParamsV2(0, 0, 1, 1, 1, 1, false, 0));
        Sync<HardEvent::MTE1_M>();
    }
    __aicore__ void Compute() const {
        Load();
        Mmad(sums, left, right, Product());
        Sync<HardEvent::M_FIX>();
    }
    __aicore__ static MmadParams Product(uint8_t unit_flag = 0, bool from_zero = true) {
        return {32, 16, 16, unit_flag, false, from_zero};
    }
    __aicore__ static FixpipeParamsArch3510<> Rows(uint16_t rows = 32, uint8_t unit_flag = 0) {
        FixpipeParamsArch3510<> params(16, rows, 32, 16);
        params.unitFlag = unit_flag;
        return params;
    }

    LocalTensor<half> l1{TPosition::A1, 0, 1024};
    LocalTensor<half> left{TPosition::A2, 0, 1024};
    LocalTensor<half> right{TPosition::B2, 0, 1024};
    LocalTensor<float> sums{TPosition::CO1, 0, 1024};
};
