"""z = x + y over any number of cores, with queues that overlap loading, adding and storing."""

import ascpy as asc

BUFFERS = 2


@asc.jit
def vadd(
    x: asc.GlobalAddress[asc.float16],
    y: asc.GlobalAddress[asc.float16],
    z: asc.GlobalAddress[asc.float16],
    n: int,
    tile: asc.ConstExpr[int] = 4096,
):
    x_gm, y_gm, z_gm = asc.GlobalTensor(x), asc.GlobalTensor(y), asc.GlobalTensor(z)

    pipe = asc.TPipe()
    x_queue = asc.TQue(asc.TPosition.VECIN, 1)
    y_queue = asc.TQue(asc.TPosition.VECIN, 1)
    z_queue = asc.TQue(asc.TPosition.VECOUT, 1)
    for queue in (x_queue, y_queue, z_queue):
        pipe.init_buffer(queue, BUFFERS, tile * x.dtype.sizeof())

    for offset in range(asc.get_block_idx() * tile, n, asc.get_block_num() * tile):
        count = min(tile, n - offset)
        copy_in(x_queue, x_gm[offset:], count)
        copy_in(y_queue, y_gm[offset:], count)

        x_local = x_queue.deque(x.dtype)
        y_local = y_queue.deque(y.dtype)
        z_local = z_queue.alloc_tensor(z.dtype)
        asc.add(z_local, x_local, y_local, count)
        z_queue.enque(z_local)
        x_queue.free_tensor(x_local)
        y_queue.free_tensor(y_local)

        copy_out(z_gm[offset:], z_queue, count)


@asc.jit
def copy_in(queue: asc.TQue, src: asc.GlobalTensor, count: int):
    local = queue.alloc_tensor(src.dtype)
    row = asc.DataCopyExtParams(1, count * src.dtype.sizeof())
    asc.data_copy_pad(local, src, row, asc.DataCopyPadExtParams(src.dtype))
    queue.enque(local)


@asc.jit
def copy_out(dst: asc.GlobalTensor, queue: asc.TQue, count: int):
    local = queue.deque(dst.dtype)
    asc.data_copy_pad(dst, local, asc.DataCopyExtParams(1, count * dst.dtype.sizeof()))
    queue.free_tensor(local)


if __name__ == "__main__":
    import numpy as np

    x, y = np.random.default_rng(0).standard_normal((2, 100_003)).astype(np.float16)
    z = np.empty_like(x)
    vadd[8](x, y, z, x.size)
    np.testing.assert_array_equal(z, x + y)
    print("vadd matches NumPy")
