"""What a language model does with its logits. A row may be longer than UB."""

import ascpy as asc


@asc.jit
def softmax(x: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(x.shape[0]):
        row = x[i, :].astype(asc.float32)
        weight = asc.exp(row - row.max(-1, keepdims=True))
        # One division a row, not one an element.
        out[i, :] = weight * (1 / weight.sum(-1, keepdims=True))


@asc.jit
def cross_entropy(logits: asc.Tensor, label: asc.Tensor, loss: asc.Tensor):
    for i in asc.tiles(loss.shape[0]):
        row = logits[i, :].astype(asc.float32)
        top = row.max(-1, keepdims=True)
        loss[i] = asc.log(asc.exp(row - top).sum(-1)) + top[:, 0] - logits[asc.arange(i), label[i]]


@asc.jit
def argmax(logits: asc.Tensor, token: asc.Tensor):
    for i in asc.tiles(token.shape[0]):
        token[i] = logits[i, :].argmax(-1)


def reference(x):
    import numpy as np

    x = x.astype(np.float64)
    weight = np.exp(x - x.max(axis=1, keepdims=True))
    return weight / weight.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    x, label = rng.standard_normal((9, 50_257), np.float32), rng.integers(0, 50_257, 9)
    out, loss, token = np.empty_like(x), np.empty(9, np.float32), np.empty(9, np.int64)
    softmax[2](x, out)
    np.testing.assert_allclose(out, reference(x), rtol=2e-5)
    cross_entropy[2](x, label, loss)
    np.testing.assert_allclose(loss, -np.log(reference(x)[np.arange(9), label]), rtol=1e-5)
    argmax[2](x, token)
    np.testing.assert_array_equal(token, x.argmax(-1))
    print("softmax, cross_entropy and argmax match NumPy")
