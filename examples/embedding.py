"""Rows that an index picks: an embedding, and a write into a paged KV cache."""

import ascpy as asc


@asc.jit
def embedding(table: asc.Tensor, ids: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(ids.shape[0]):
        out[i, :] = table[ids[i], :]


@asc.jit
def write_cache(keys: asc.Tensor, slots: asc.Tensor, cache: asc.Tensor):
    """`cache` is [pages, page size, heads, head size]. A negative slot marks padding."""
    rows = cache.reshape(-1, *keys.shape[1:])
    for i in asc.tiles(slots.shape[0]):
        slot = slots[i]
        rows.at[slot].store(keys[i], mask=(slot >= 0)[:, None, None])


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    table, ids = rng.standard_normal((1000, 768), np.float32), rng.integers(0, 1000, 333)
    out = np.empty((333, 768), np.float32)
    embedding[8](table, ids, out)
    np.testing.assert_array_equal(out, table[ids])

    keys, slots = out.reshape(333, 6, 128), rng.permutation(512)[:333] - 64
    cache, wanted = np.zeros((2, 32, 16, 6, 128), np.float32)
    wanted.reshape(512, 6, 128)[slots[slots >= 0]] = keys[slots >= 0]
    write_cache[8](keys, slots, cache)
    np.testing.assert_array_equal(cache, wanted)
    print("embedding and write_cache match NumPy")
