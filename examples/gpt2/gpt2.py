"""GPT-2 on ascpy's operators alone: `python examples/gpt2/gpt2.py "The capital of France"`.

It runs on the CPU model, compares with `transformers`, and prints each operator's modelled time.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import ascpy as asc

FLOATS = [asc.float32, asc.float16, asc.bfloat16]
# The multiply-adds that the chip does in a microsecond, by the bytes of an operand.
PEAKS = {4: 13.5e6, 2: 216e6}


@asc.op(dtypes=FLOATS)
def embed(ids: asc.Tensor[asc.int64], words: asc.Tensor, positions: asc.Tensor):
    out = asc.empty((ids.shape[0], words.shape[1]), words.dtype)
    for i in asc.tiles(ids.shape[0]):
        out[i, :] = words[ids[i], :] + positions[i, :]
    return out


@asc.op(dtypes=FLOATS)
def layer_norm(x: asc.Tensor, weight: asc.Tensor, bias: asc.Tensor, epsilon: float = 1e-5):
    out = asc.empty(x.shape, x.dtype)
    for i in asc.tiles(x.shape[0]):
        row = x[i, :].astype(asc.float32)
        row = row - row.mean(-1, keepdims=True)
        out[i, :] = (
            row * asc.rsqrt((row * row).mean(-1, keepdims=True) + epsilon) * weight[:] + bias[:]
        )
    return out


@asc.op(dtypes=FLOATS)
def linear(
    x: asc.Tensor,
    weight: asc.Tensor,
    bias: asc.Tensor,
    residual: asc.Tensor | None = None,
    gelu: bool = False,
):
    out = asc.empty((x.shape[0], weight.shape[1]), x.dtype)
    for i, j in asc.tiles(out.shape):
        y = x[i, :] @ weight[:, j] + bias[j]
        if gelu:
            y = 0.5 * y * (1 + asc.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
        out[i, j] = y if residual is None else y + residual[i, j]
    return out


@asc.op(dtypes=FLOATS)
def attend(qkv: asc.Tensor, cache: asc.Tensor, scale: float):
    """`qkv` is [new, 3, heads, size], and goes at the end of `cache`, [all, 2, heads, size]."""
    (new, _, heads, size), past = qkv.shape, cache.shape[0] - qkv.shape[0]
    assert past >= 0, "the cache has no room for the new positions"
    out = asc.empty((new, heads, size), qkv.dtype)
    cache[past:] = qkv[:, 1:]
    for head, i in asc.tiles((heads, new), size=(1, None)):
        h = head.start
        top, total = asc.full((i, 1), -math.inf, asc.float32), asc.zeros((i, 1), asc.float32)
        mix = asc.zeros((i, size), asc.float32)
        for j in asc.tiles(past + i.stop):
            scores = qkv[i, 0, h, :] @ cache[j, 0, h, :].T * scale
            scores = asc.where(asc.arange(j) <= past + asc.arange(i)[:, None], scores, -math.inf)
            new_top = asc.maximum(top, scores.max(-1, keepdims=True))
            weights, decay = asc.exp(scores - new_top), asc.exp(top - new_top)
            total = total * decay + weights.sum(-1, keepdims=True)
            mix = mix * decay + weights.astype(cache.dtype) @ cache[j, 1, h, :]
            top = new_top
        out[i, h, :] = mix / total
    return out


@asc.op(dtypes=FLOATS)
def unembed(x: asc.Tensor, words: asc.Tensor):
    return x[:, :] @ words[:, :].T


@asc.op(dtypes=[asc.float32])
def choose(logits: asc.Tensor):
    return logits[:, :].argmax(-1)


class Model:
    """`weights` has the names of a `transformers` GPT2Model. NumPy only holds and views arrays."""

    def __init__(self, weights: Mapping[str, np.ndarray], heads: int) -> None:
        self.weights, self.heads, self.length = weights, heads, 0
        positions = weights["wpe.weight"]
        self.size = positions.shape[1] // heads
        layers = sum(name.endswith("ln_1.bias") for name in weights)
        self.cache = np.zeros((layers, len(positions), 2, heads, self.size), positions.dtype)
        # For each operator: its calls, their modelled time, and the limit of that time.
        self.costs: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))

    def run(self, name: str, op: Any, *arguments: Any, terms: int = 0, **keywords: Any) -> Any:
        """Its limit is that of memory, or of the cube cores for so many multiply-adds."""
        with asc.profile() as profile:
            found = op(*arguments, **keywords)
        limit = max(profile.memory_limit_us, terms / PEAKS[self.cache.itemsize])
        self.costs[name] += 1, profile.time_us, limit
        return found

    def layer(self, op: Any, name: str, x: np.ndarray, **keywords: Any) -> np.ndarray:
        pair = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        if op is layer_norm:
            return self.run("layer_norm", op, x, *pair)
        label = f"linear {name.split('.', 2)[2]}"
        return self.run(label, op, x, *pair, terms=len(x) * pair[0].size, **keywords)

    def logits(self, ids: np.ndarray) -> np.ndarray:
        """Of the token after these, which follow those of earlier calls."""
        first, end, words = self.length, self.length + len(ids), self.weights["wte.weight"]
        if not first < end <= self.cache.shape[1]:
            raise ValueError(f"the model takes from 1 to {self.cache.shape[1]} tokens")
        x = self.run("embed", embed, ids, words, self.weights["wpe.weight"][first:end])
        terms = x.size * (first + end + 1)
        for n, cache in enumerate(self.cache):
            qkv = self.layer(linear, f"h.{n}.attn.c_attn", self.layer(layer_norm, f"h.{n}.ln_1", x))
            qkv = qkv.reshape(len(ids), 3, self.heads, self.size)
            mixed = self.run("attend", attend, qkv, cache[:end], self.size**-0.5, terms=terms)
            x = self.layer(linear, f"h.{n}.attn.c_proj", mixed.reshape(x.shape), residual=x)
            hidden = self.layer(layer_norm, f"h.{n}.ln_2", x)
            hidden = self.layer(linear, f"h.{n}.mlp.c_fc", hidden, gelu=True)
            x = self.layer(linear, f"h.{n}.mlp.c_proj", hidden, residual=x)
        self.length = end
        last = self.layer(layer_norm, "ln_f", x[-1:])
        return self.run("unembed", unembed, last, words, terms=words.size)

    def generate(self, prompt: Sequence[int], count: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each greedy token, with the logits that chose it."""
        ids = np.array(prompt, np.int64)
        for _ in range(count):
            ids = self.run("choose", choose, logits := self.logits(ids))
            yield int(ids[0]), logits[0]

    def report(self) -> str:
        lines = [f"{'Operator':20}{'Calls':>6}{'Modelled us':>13}{'Limit us':>10}{'Ratio':>7}"]
        total = np.sum([*self.costs.values()], axis=0)
        for name, (calls, time, limit) in {**self.costs, "all": total}.items():
            lines.append(f"{name:20}{calls:6.0f}{time:13.1f}{limit:10.1f}{time / limit:7.2f}")
        return "\n".join(lines)


def main() -> None:
    import ml_dtypes
    import torch
    from transformers import AutoTokenizer, GPT2LMHeadModel  # type: ignore[import-not-found]

    # The most that a logit may differ, as a share of the largest one.
    tolerances = {"float32": 1e-5, "float16": 4e-3, "bfloat16": 3e-2}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn a language is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name, or a folder")
    parser.add_argument("--tokens", type=int, default=8)
    parser.add_argument("--dtype", choices=tolerances, default="float32")
    given = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(given.model)
    peer = GPT2LMHeadModel.from_pretrained(given.model).float().eval().requires_grad_(False)
    dtype = getattr(ml_dtypes, given.dtype, given.dtype)
    weights = {name: w.numpy().astype(dtype) for name, w in peer.transformer.state_dict().items()}
    model, ids = Model(weights, peer.config.n_head), tokenizer(given.prompt).input_ids
    if not (ids and 0 < given.tokens <= peer.config.n_positions - len(ids)):
        parser.error(f"give a prompt and new tokens, at most {peer.config.n_positions} in all")
    print(given.prompt, end="", flush=True)
    error, is_same = 0.0, True
    for token, logits in model.generate(list(ids), given.tokens):
        wanted = peer(torch.tensor([ids])).logits[0, -1].numpy()
        error = max(error, abs(logits - wanted).max() / abs(wanted).max())
        is_same &= token == wanted.argmax()
        ids.append(token)
        print(tokenizer.decode([token]), end="", flush=True)
    print(
        f"\n\n{model.report()}\n\ntransformers chooses {'the same' if is_same else 'other'} tokens"
    )
    print(f"the logits differ by at most {error:.1e} of the largest")
    if not error <= tolerances[given.dtype] or (given.dtype == "float32" and not is_same):
        raise SystemExit("that is more than the dtype explains")


if __name__ == "__main__":
    main()
