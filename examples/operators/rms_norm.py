"""RMSNorm over the last axis, and its gradients, as operators.

`ascpy compile examples/operators/rms_norm.py` writes both CANN packages, and running this file
checks the same kernels on the CPU model.
"""

import ascpy as asc

FLOATS = [asc.float16, asc.bfloat16, asc.float32]


@asc.op(dtypes=FLOATS)
def rms_norm(x: asc.Tensor, weight: asc.Tensor, eps: float = 1e-6):
    assert x.shape[-1] == weight.shape[0], "weight must be as long as a row"
    y = asc.empty(x.shape, x.dtype)
    rows, out = x.reshape(-1, x.shape[-1]), y.reshape(-1, x.shape[-1])
    for i in asc.tiles(rows.shape[0]):
        v = rows[i, :].astype(asc.float32)
        out[i, :] = v * asc.rsqrt((v * v).mean(-1, keepdims=True) + eps) * weight[:]
    return y


@asc.op(dtypes=FLOATS)
def rms_norm_backward(grad: asc.Tensor, x: asc.Tensor, weight: asc.Tensor, eps: float = 1e-6):
    n = x.shape[-1]
    assert n == weight.shape[0], "weight must be as long as a row"
    assert grad.shape == x.shape, f"grad has shape {grad.shape}, but x has {x.shape}"
    grad_x, total = asc.empty(x.shape, x.dtype), asc.zeros((n,), asc.float32)
    rows, grads, out = x.reshape(-1, n), grad.reshape(-1, n), grad_x.reshape(-1, n)
    for i in asc.tiles(rows.shape[0]):
        v, g = rows[i, :].astype(asc.float32), grads[i, :].astype(asc.float32)
        inverse = asc.rsqrt((v * v).mean(-1, keepdims=True) + eps)
        unit, weighted = v * inverse, g * weight[:]
        out[i, :] = inverse * (weighted - unit * (weighted * unit).mean(-1, keepdims=True))
        total[:] += (g * unit).sum(0)
    grad_weight = total.astype(weight.dtype)
    return grad_x, grad_weight


def reference(grad, x, weight, eps=1e-6):
    """The result and both gradients, in NumPy."""
    grad, x, weight = (each.astype("float64") for each in (grad, x, weight))
    inverse = ((x * x).mean(-1, keepdims=True) + eps) ** -0.5
    unit, weighted = x * inverse, grad * weight
    grad_x = inverse * (weighted - unit * (weighted * unit).mean(-1, keepdims=True))
    return unit * weight, grad_x, (grad * unit).reshape(-1, len(weight)).sum(0)


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    x, grad = rng.standard_normal((2, 3, 50, 1001)).astype(np.float16)
    weight = rng.standard_normal(1001).astype(np.float16)
    found = rms_norm(x, weight), *rms_norm_backward(grad, x, weight)
    for own, expected in zip(found, reference(grad, x, weight), strict=True):
        np.testing.assert_allclose(own, expected, rtol=1e-3, atol=1e-4)
    print("rms_norm and its gradients match NumPy")
