"""Automatic planning and synchronisation: the modelled time of the result, and the passes' own.

Each kernel is timed beside the same kernel with queues and two buffers placed by hand.
"""

import gc
import time

import numpy as np

import ascpy as asc
from ascpy.passes.pipeline import PASSES, run_pipeline

CORES, TILE = 64, 4096
SIZES = (2**16, 1_000_003, 2**22)
OWN_PASSES = ("double-buffer", "plan-ub", "insert-sync")
F32 = asc.float32


def tensor_at(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@asc.jit
def own_range(n):
    share = asc.ceildiv(n, asc.get_block_num())
    return asc.get_block_idx() * share, min(n, (asc.get_block_idx() + 1) * share)


def load(dst, src, count):
    asc.data_copy_pad(dst, src, asc.DataCopyExtParams(1, count * 4), asc.DataCopyPadExtParams(F32))


def store(dst, src, count):
    asc.data_copy_pad(dst, src, asc.DataCopyExtParams(1, count * 4))


def add(z, x, y, count):
    asc.add(z, x, y, count)


def long_chain(z, x, y, count):
    """About as much vector time as copy time, where lost overlap shows most."""
    asc.add(z, x, y, count)
    for _ in range(8):
        asc.mul(z, z, x, count)
        asc.add(z, z, y, count)


def automatic(compute, in_place):
    @asc.jit
    def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int):
        x_gm, y_gm, z_gm = map(tensor_at, (x, y, x if in_place else z))
        first, stop = own_range(n)
        for start in range(first, stop, TILE):
            count = min(TILE, stop - start)
            x_local, y_local, z_local = (asc.LocalTensorAuto(F32, TILE) for _ in range(3))
            load(x_local, x_gm[start:], count)
            load(y_local, y_gm[start:], count)
            compute(z_local, x_local, y_local, count)
            store(z_gm[start:], z_local, count)

    return kernel


def by_hand(compute, in_place, buffers=2):
    @asc.jit
    def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int):
        x_gm, y_gm, z_gm = map(tensor_at, (x, y, x if in_place else z))
        pipe, x_queue, y_queue = asc.TPipe(), asc.TQue(), asc.TQue()
        z_queue = asc.TQue(asc.TPosition.VECOUT)
        for queue in (x_queue, y_queue, z_queue):
            pipe.init_buffer(queue, buffers, TILE * 4)
        first, stop = own_range(n)
        for start in range(first, stop, TILE):
            count = min(TILE, stop - start)
            for queue, source in ((x_queue, x_gm), (y_queue, y_gm)):
                loaded = queue.alloc_tensor(F32)
                load(loaded, source[start:], count)
                queue.enque(loaded)
            x_local, y_local = x_queue.deque(F32), y_queue.deque(F32)
            z_local = z_queue.alloc_tensor(F32)
            compute(z_local, x_local, y_local, count)
            x_queue.free_tensor(x_local)
            y_queue.free_tensor(y_local)
            z_queue.enque(z_local)
            result = z_queue.deque(F32)
            store(z_gm[start:], result, count)
            z_queue.free_tensor(result)

    return kernel


def modelled(kernel, cores, n):
    """Microseconds, and the arguments afterwards."""
    arrays = list(np.random.default_rng(0).random((3, n), np.float32))
    arrays = [array.copy() for array in arrays]
    with asc.profile() as profile:
        kernel[cores](*arrays, n)
    return profile.time_us, arrays


def compare_with_hand():
    print("Modelled microseconds (target: automatic within 5% of hand)")
    print(
        f"{'kernel':<14}{'cores':>6}{'elements':>11}"
        f"{'automatic':>11}{'hand':>9}{'ratio':>7}{'single':>9}"
    )
    kernels = {"add": (add, False), "add in place": (add, True), "17 calls": (long_chain, False)}
    for name, options in kernels.items():
        for cores, n in [(8, SIZES[1]), *[(CORES, n) for n in SIZES]]:
            (ours, result), (hand, expected), (single, _) = (
                modelled(kernel, cores, n)
                for kernel in (automatic(*options), by_hand(*options), by_hand(*options, buffers=1))
            )
            np.testing.assert_array_equal(result, expected)
            times = f"{ours:>11.2f}{hand:>9.2f}{ours / hand:>7.3f}{single:>9.2f}"
            print(f"{name:<14}{cores:>6}{n:>11,}{times}")


def unrolled(steps, is_looped):
    """Four calls and three tensors a step; with `is_looped`, each step is a streaming loop."""

    def step(x_gm, z_gm, start):
        x_local, y_local, z_local = (asc.LocalTensorAuto(F32, 256) for _ in range(3))
        asc.data_copy(x_local, x_gm[start:], 256)
        asc.data_copy(y_local, z_gm[start:], 256)
        asc.add(z_local, x_local, y_local, 256)
        asc.data_copy(z_gm[start:], z_local, 256)

    @asc.jit
    def kernel(x: asc.GlobalAddress, z: asc.GlobalAddress, n: int):
        x_gm, z_gm = tensor_at(x), tensor_at(z)
        for index in asc.static_range(steps):
            if is_looped:
                for row in range(n):
                    step(x_gm, z_gm, (index * n + row) * 256)
            else:
                step(x_gm, z_gm, n + index * 256)

    return kernel


def pass_seconds(kernel):
    module = kernel.trace(kernel.specialise((F32, F32, 0), {}, launch=False))
    seconds = 0.0
    gc.collect()
    gc.disable()
    for name, step in PASSES.items():
        start = time.process_time()
        step.apply(None, module)
        seconds += (time.process_time() - start) * (name in OWN_PASSES)
    gc.enable()
    run_pipeline(module, [])
    return seconds


def time_the_passes():
    print("\nCPU seconds in " + ", ".join(OWN_PASSES) + " (target: near-linear)")
    print(f"{'kernel':<14}{'1,000 calls':>13}{'10,000 calls':>14}{'ratio':>7}")
    pass_seconds(unrolled(1, True))
    for name, is_looped in (("straight line", False), ("many loops", True)):
        small, large = (pass_seconds(unrolled(calls // 4, is_looped)) for calls in (1000, 10_000))
        print(f"{name:<14}{small:>13.2f}{large:>14.2f}{large / small:>7.1f}")


if __name__ == "__main__":
    compare_with_hand()
    time_the_passes()
