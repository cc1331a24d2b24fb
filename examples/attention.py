"""Attention on the cube and vector cores. Launch it on groups: `kernel[32]` fills the chip."""

import math

import ascpy as asc


@asc.jit
def attention(q: asc.Tensor, k: asc.Tensor, v: asc.Tensor, out: asc.Tensor, scale: float):
    """Each tensor is [batch, heads, length, head size]."""
    for b, h, i in asc.tiles(q.shape[:3]):
        top = asc.full((b, h, i, 1), -math.inf, asc.float32)
        total = asc.zeros((b, h, i, 1), asc.float32)
        mix = asc.zeros((b, h, i, v.shape[3]), asc.float32)
        for j in asc.tiles(k.shape[2]):
            scores = q[b, h, i, :] @ k[b, h, j, :].mT * scale
            new_top = asc.maximum(top, scores.max(-1, keepdims=True))
            weights, decay = asc.exp(scores - new_top), asc.exp(top - new_top)
            total = total * decay + weights.sum(-1, keepdims=True)
            mix = mix * decay + weights.astype(v.dtype) @ v[b, h, j, :]
            top = new_top
        out[b, h, i, :] = mix / total


@asc.jit
def causal_attention(q: asc.Tensor, k: asc.Tensor, v: asc.Tensor, out: asc.Tensor, scale: float):
    """Several heads of `q` share one of `k` and `v`. The queries are the last of the positions."""
    sharing, past = q.shape[1] // k.shape[1], k.shape[2] - q.shape[2]
    for b, h, i in asc.tiles(q.shape[:3], size=(1, 1, None)):
        keys, values = k[b.start, h.start // sharing], v[b.start, h.start // sharing]
        top = asc.full((i, 1), -math.inf, asc.float32)
        total = asc.zeros((i, 1), asc.float32)
        mix = asc.zeros((i, v.shape[3]), asc.float32)
        for j in asc.tiles(past + i.stop):
            scores = q[b.start, h.start, i, :] @ keys[j, :].T * scale
            scores = asc.where(asc.arange(j) <= past + asc.arange(i)[:, None], scores, -math.inf)
            new_top = asc.maximum(top, scores.max(-1, keepdims=True))
            weights, decay = asc.exp(scores - new_top), asc.exp(top - new_top)
            total = total * decay + weights.sum(-1, keepdims=True)
            mix = mix * decay + weights.astype(v.dtype) @ values[j, :]
            top = new_top
        out[b.start, h.start, i, :] = mix / total


HALVES = asc.float16, asc.bfloat16
# The positions in a page, and those of a context that one group takes.
PAGE, PART = 128, 2048


@asc.op(dtypes=[(dtype, dtype, dtype, asc.int32, asc.int32) for dtype in HALVES])
def paged_decode(
    q: asc.Tensor,
    k: asc.Tensor,
    v: asc.Tensor,
    table: asc.Tensor,
    lengths: asc.Tensor,
    scale: float,
):
    """One query for each sequence and head: `q` is [batch, heads of k, sharing, head size].

    `k` and `v` are [pages, heads, PAGE, head size], and `table` has each sequence's pages.
    """
    assert k.shape[2] == PAGE, "a page holds 128 positions"
    (batch, heads, sharing, size), parts = q.shape, (table.shape[1] * PAGE + PART - 1) // PART
    mixes = asc.empty((batch, heads, parts, sharing, size), asc.float32)
    tops = asc.empty((batch, heads, parts, sharing, 1), asc.float32)
    totals = asc.empty(tops.shape, asc.float32)
    out = asc.empty(q.shape, q.dtype)
    for sequence, part, head in asc.tiles((batch, parts, heads), size=1):
        b, p, h = sequence.start, part.start, head.start
        top = asc.full((sharing, 1), -math.inf, asc.float32)
        total = asc.zeros((sharing, 1), asc.float32)
        mix = asc.zeros((sharing, size), asc.float32)
        for j in asc.tiles(min(lengths[b].item() - p * PART, PART), size=PAGE):
            page = table[b, (p * PART + j.start) // PAGE].item()
            scores = q[b, h] @ k[page, h, : j.size].T * scale
            new_top = asc.maximum(top, scores.max(-1, keepdims=True))
            weights, decay = asc.exp(scores - new_top), asc.exp(top - new_top)
            total = total * decay + weights.sum(-1, keepdims=True)
            mix = mix * decay + weights.astype(v.dtype) @ v[page, h, : j.size]
            top = new_top
        mixes[b, h, p], tops[b, h, p], totals[b, h, p] = mix, top, total
    for at in asc.tiles((batch, heads)):
        share = asc.exp(tops[at] - tops[at].max(2, keepdims=True))
        out[at] = (mixes[at] * share).sum(2) / (totals[at] * share).sum(2)
    return out


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    q, k, v = rng.standard_normal((3, 1, 2, 700, 128)).astype(np.float16)
    q, out = q[:, :, -260:], np.empty((1, 2, 260, 128), np.float16)
    causal_attention[1](q, k[:, :1], v[:, :1], out, 0.125)
    scores = q.astype(np.float32) @ k[0, 0].T * 0.125
    weights = np.exp(scores) * np.tri(260, 700, 440)
    np.testing.assert_allclose(out, weights @ v[0, 0] / weights.sum(-1, keepdims=True), atol=1e-3)
    print("causal_attention matches NumPy")
