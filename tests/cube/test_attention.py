"""The examples that chain products, against torch."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from attention import PAGE, attention, causal_attention, paged_decode
from matmul import grouped_matmul
from ml_dtypes import bfloat16

import ascpy as asc

torch = pytest.importorskip("torch")
functional = torch.nn.functional
rng = np.random.default_rng(0)
TOLERANCES = {bfloat16: 1e-2, np.float16: 2e-3, np.float32: 2e-6}


def normal(*shape, dtype=np.float16):
    return rng.standard_normal(shape).astype(dtype)


def wide(*arrays):
    return [torch.from_numpy(each.astype(np.float64)) for each in arrays]


def by_torch(q, k, v, mask=None):
    found = functional.scaled_dot_product_attention(
        *wide(q, k, v), mask, scale=0.1, enable_gqa=True
    )
    return found.numpy()


def assert_close(found, wanted):
    np.testing.assert_allclose(found.astype(float), wanted, atol=TOLERANCES[found.dtype.type])


@pytest.mark.parametrize(
    ("dtype", "queries", "keys", "size"),
    [(bfloat16, 256, 768, 128), (np.float16, 131, 700, 80), (np.float32, 1, 129, 256)],
)
def test_attention(dtype, queries, keys, size):
    q, (k, v) = normal(2, 1, queries, size, dtype=dtype), normal(2, 2, 1, keys, size, dtype=dtype)
    attention[2](q, k, v, out := np.empty_like(q), 0.1)
    assert_close(out, by_torch(q, k, v))


@pytest.mark.parametrize(("queries", "keys", "size"), [(385, 385, 64), (130, 333, 192)])
def test_causal_attention_with_shared_heads(queries, keys, size):
    q, (k, v) = normal(1, queries, 4, size).swapaxes(1, 2), normal(2, 1, 2, keys, size)
    causal_attention[3](q, k, v, out := np.empty_like(q), 0.1)
    assert_close(out, by_torch(q, k, v, torch.ones(queries, keys).tril(keys - queries).bool()))


def test_changes_to_the_scores_stay_in_one_stage():
    @asc.jit
    def capped(q: asc.Tensor, k: asc.Tensor, v: asc.Tensor, bias: asc.Tensor, out: asc.Tensor):
        for i in asc.tiles(q.shape[0]):
            total, mix = asc.zeros((i, 1), asc.float32), asc.zeros((i, 64), asc.float32)
            for j in asc.tiles(k.shape[0]):
                scores = 5 * asc.tanh(q[i, :] @ k[j, :].T * 0.02) + bias[i, j]
                back = asc.arange(i)[:, None] - asc.arange(j)
                weights = asc.exp(asc.where((back >= 0) & (back < 300), scores, -math.inf))
                total += weights.sum(-1, keepdims=True)
                mix += weights.astype(v.dtype) @ v[j, :]
            out[i, :] = mix / total

    (q, k, v), bias = normal(3, 520, 64), normal(520, 520)
    with asc.profile() as profile:
        capped[2](q, k, v, bias, out := np.empty_like(q))
    assert profile.gm_write_bytes == out.nbytes
    q, k, v, bias = wide(q, k, v, bias)
    hidden = torch.ones(520, 520).tril().triu(-299) == 0
    scores = (5 * (q @ k.T * 0.02).tanh() + bias).masked_fill(hidden, -math.inf)
    assert_close(out, (scores.softmax(-1) @ v).numpy())


def test_the_cube_and_vector_cores_work_at_once():
    q, (k, v) = np.zeros((1, 1, 128, 128), bfloat16), np.zeros((2, 1, 1, 128 * 64, 128), bfloat16)
    with asc.profile(values=False) as profile:
        attention[1](q, k, v, q.copy(), 0.1)
    assert profile.busy_us["M"] + profile.busy_us["V"] > 1.5 * profile.time_us


def test_paged_decoding():
    lengths = np.array([2300, 1, 128, 700], np.int32)
    table = rng.permutation(4 * 18).reshape(4, 18).astype(np.int32)
    q, (k, v) = normal(4, 2, 3, 96), normal(2, 4 * 18, 2, PAGE, 96)
    for pages, length in zip(table, lengths, strict=True):
        pages[-(-length // PAGE) :] = -1
        k[pages[(length - 1) // PAGE], :, (length - 1) % PAGE + 1 :] = np.nan
    out = paged_decode(q, k, v, table, lengths, 0.1, cores=6)
    for b, length in enumerate(lengths):
        own = [each[table[b]].swapaxes(0, 1).reshape(2, -1, 96)[:, :length] for each in (k, v)]
        assert_close(out[b], by_torch(q[b], *own))
    table[3, 2] = 72
    with pytest.raises(asc.KernelFault, match="index 72 is out of range"):
        paged_decode(q, k, v, table, lengths, 0.1, cores=6)


def test_grouped_matmul():
    sizes = np.array([0, 300, 1, 0, 77, 0], np.int32)
    x, weights, out = normal(378, 100), normal(6, 100, 270), np.empty((378, 270), np.float32)
    grouped_matmul[3](x, weights, sizes, out)
    x, weights = wide(x, weights)
    wanted = [rows @ own for rows, own in zip(x.split(sizes.tolist()), weights, strict=True)]
    np.testing.assert_allclose(out, torch.cat(wanted), atol=1e-4)


def gpt2_by_torch(weights, heads, ids):
    own = dict(zip(weights, wide(*weights.values()), strict=True))

    def norm(name, x):
        return functional.layer_norm(x, x.shape[1:], own[f"{name}.weight"], own[f"{name}.bias"])

    def linear(name, x):
        return x @ own[f"{name}.weight"] + own[f"{name}.bias"]

    x = own["wte.weight"][ids] + own["wpe.weight"][: len(ids)]
    for n in range(2):
        qkv = linear(f"h.{n}.attn.c_attn", norm(f"h.{n}.ln_1", x)).reshape(len(ids), 3, heads, -1)
        mixed = functional.scaled_dot_product_attention(*qkv.permute(1, 2, 0, 3), is_causal=True)
        x = x + linear(f"h.{n}.attn.c_proj", mixed.transpose(0, 1).reshape(x.shape))
        hidden = linear(f"h.{n}.mlp.c_fc", norm(f"h.{n}.ln_2", x))
        x = x + linear(f"h.{n}.mlp.c_proj", functional.gelu(hidden, approximate="tanh"))
    return (norm("ln_f", x)[-1] @ own["wte.weight"].T).numpy()


def test_gpt2_on_small_random_weights():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gpt2" / "gpt2.py"))
    layers = {"ln_1": (128,), "ln_2": (128,), "attn.c_attn": (128, 384), "attn.c_proj": (128, 128)}
    layers |= {"mlp.c_fc": (128, 512), "mlp.c_proj": (512, 128)}
    shapes = {f"h.{n}.{name}": shape for n in range(2) for name, shape in layers.items()}
    weights = {}
    for name, shape in (shapes | {"ln_f": (128,), "wte": (301, 128), "wpe": (8, 128)}).items():
        weights[f"{name}.weight"] = normal(*shape, dtype=np.float32) / (10 if shape[1:] else 1)
        weights[f"{name}.bias"] = normal(shape[-1], dtype=np.float32) / 10
    model, ids = example["Model"](weights, 2), [7, 300, 0, 41, 41]
    for token, logits in model.generate(list(ids), 4):
        wanted = gpt2_by_torch(weights, 2, ids)
        np.testing.assert_allclose(logits, wanted, atol=1e-4)
        assert token == wanted.argmax()
        ids.append(token)
    assert model.report().splitlines()[-1].split()[:2] == ["all", str(4 * 18)]
    with pytest.raises(ValueError, match="from 1 to 8 tokens"):
        model.logits(np.array([1]))
