"""y = leaky_relu(x), double-buffered by hand: tensors at fixed UB addresses, and flags.

The three pipes run freely, so each hand-over of a buffer needs a flag, and so does giving it back.
The two halves of a buffer use event ids 0 and 1.
"""

import ascpy as asc
from ascpy import HardEvent

TILE = 4096
SIZE = asc.float32.sizeof()


@asc.jit
def leaky_relu(
    x: asc.GlobalAddress[asc.float32], y: asc.GlobalAddress[asc.float32], n: int, slope: float
):
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y)
    x_halves = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 2 * TILE)
    y_halves = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 2 * TILE * SIZE, 2 * TILE)

    # Every half starts out free.
    for event_id in range(2):
        asc.set_flag(HardEvent.V_MTE2, event_id)
        asc.set_flag(HardEvent.MTE3_V, event_id)

    side = 0
    for offset in range(asc.get_block_idx() * TILE, n, asc.get_block_num() * TILE):
        count = min(TILE, n - offset)
        row = asc.DataCopyExtParams(1, count * SIZE)
        x_local, y_local = x_halves[side * TILE :], y_halves[side * TILE :]

        asc.wait_flag(HardEvent.V_MTE2, side)
        asc.data_copy_pad(x_local, x_gm[offset:], row, asc.DataCopyPadExtParams(asc.float32))
        asc.set_flag(HardEvent.MTE2_V, side)

        asc.wait_flag(HardEvent.MTE2_V, side)
        asc.wait_flag(HardEvent.MTE3_V, side)
        asc.leaky_relu(y_local, x_local, slope, count)
        asc.set_flag(HardEvent.V_MTE2, side)
        asc.set_flag(HardEvent.V_MTE3, side)

        asc.wait_flag(HardEvent.V_MTE3, side)
        asc.data_copy_pad(y_gm[offset:], y_local, row)
        asc.set_flag(HardEvent.MTE3_V, side)
        side = 1 - side

    # A flag that stayed raised would mislead the next kernel on this core.
    for event_id in range(2):
        asc.wait_flag(HardEvent.V_MTE2, event_id)
        asc.wait_flag(HardEvent.MTE3_V, event_id)


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).standard_normal(100_003, np.float32)
    y = np.empty_like(x)
    leaky_relu[4](x, y, x.size, 0.125)
    np.testing.assert_array_equal(y, np.where(x > 0, x, x / 8))
    print("leaky_relu matches NumPy")
