"""The k greatest values of each row, and their columns, as torch.topk gives; k <= COLUMNS.

The sorting unit works on 8-byte pairs of a score and an index, 32 of them a repeat. `sort` makes
the pairs and orders them, and `extract` takes the leading ones apart again.
"""

import ascpy as asc

COLUMNS = 1024
REPEAT = 32


@asc.jit
def topk(
    x: asc.GlobalAddress[asc.float32],
    values: asc.GlobalAddress[asc.float32],
    indices: asc.GlobalAddress[asc.uint32],
    rows: int,
    k: int,
):
    x_gm = asc.GlobalTensor(x)
    values_gm, indices_gm = asc.GlobalTensor(values), asc.GlobalTensor(indices)
    columns = asc.LocalTensorAuto(asc.uint32, COLUMNS)
    for column in range(COLUMNS):
        columns.set_value(column, column)

    for row in range(asc.get_block_idx(), rows, asc.get_block_num()):
        scores = asc.LocalTensorAuto(asc.float32, COLUMNS)
        pairs = asc.LocalTensorAuto(asc.float32, asc.get_sort_len(COLUMNS))
        scratch = asc.LocalTensorAuto(asc.float32, asc.get_sort_len(COLUMNS))
        best = asc.LocalTensorAuto(asc.float32, COLUMNS)
        best_columns = asc.LocalTensorAuto(asc.uint32, COLUMNS)

        asc.data_copy(scores, x_gm[row * COLUMNS :], COLUMNS)
        # Without is_full_sort, each repeat would be sorted on its own.
        asc.sort(pairs, scores, columns, scratch, COLUMNS // REPEAT, is_full_sort=True)
        asc.adv.extract(best, best_columns, pairs, asc.ceildiv(k, REPEAT))

        first_k = asc.DataCopyExtParams(1, k * asc.float32.sizeof())
        asc.data_copy_pad(values_gm[row * k :], best, first_k)
        asc.data_copy_pad(indices_gm[row * k :], best_columns, first_k)


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).standard_normal((12, COLUMNS), np.float32)
    values, indices = np.empty((12, 5), np.float32), np.empty((12, 5), np.uint32)
    topk[2](x, values, indices, *values.shape)
    np.testing.assert_array_equal(indices, np.argsort(-x)[:, :5])
    np.testing.assert_array_equal(values, np.take_along_axis(x, indices, axis=1))
    print("topk matches NumPy")
