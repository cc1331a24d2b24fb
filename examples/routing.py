"""A mixture of experts sends each token to its best 8, weighted by a softmax over those."""

import ascpy as asc


@asc.jit
def route(logits: asc.Tensor, weights: asc.Tensor, experts: asc.Tensor):
    for i in asc.tiles(logits.shape[0]):
        best, experts[i, :] = asc.topk(logits[i, :], asc.static(experts.shape[1]))
        power = asc.exp(best.astype(asc.float32) - best[:, :1])
        weights[i, :] = power / power.sum(-1, keepdims=True)


if __name__ == "__main__":
    import numpy as np

    logits = np.random.default_rng(0).standard_normal((500, 256), np.float32)
    weights, experts = np.empty((500, 8), np.float32), np.empty((500, 8), np.int32)
    route[2](logits, weights, experts)
    np.testing.assert_array_equal(experts, np.argsort(-logits, kind="stable")[:, :8])
    power = np.exp(np.take_along_axis(logits, experts, -1))
    np.testing.assert_allclose(weights, power / power.sum(-1, keepdims=True), rtol=1e-5)
    print("route matches NumPy")
