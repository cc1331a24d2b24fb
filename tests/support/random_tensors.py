"""Random tensor programs, each run compiled and by NumPy, which cuts its tiles elsewhere.

`PYTHONPATH=tests python -m support.random_tensors FIRST COUNT` runs more of them than the tests do.
Values stay small integers wherever the order of a sum could show, so results must be equal.
"""

import itertools
import random
import sys
import textwrap
import traceback
import types

import numpy as np

from support.kernels import define
from support.tiles import NUMPY, NUMPY_NAMES, comparable

LENGTHS = [1, 2, 3, 5, 8, 13, 17, 32, 61, 64, 67, 128, 257, 1031, 4099, 40_009]
FLOATS = ["float32", "float16", "bfloat16"]
DTYPES = [
    *FLOATS,
    "float32",
    "float32",
    "int32",
    "int32",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "uint32",
    "int64",
    "uint64",
]
PARTS_A_KERNEL = 4


class Slice:
    """What NumPy gets for a tile index."""

    def __init__(self, start, stop):
        self.start, self.stop, self.size = start, stop, stop - start


def _plain(key):
    if isinstance(key, tuple):
        return tuple(map(_plain, key))
    return slice(key.start, key.stop) if isinstance(key, Slice) else key


class Array(np.ndarray):
    def __getitem__(self, key):
        return super().__getitem__(_plain(key))

    def __setitem__(self, key, value):
        super().__setitem__(_plain(key), value)

    def __matmul__(self, other):
        wide = np.int32 if self.dtype == np.int8 else np.float32
        return np.matmul(self.astype(np.float64), other.astype(np.float64)).astype(wide).view(Array)

    @property
    def at(self):
        return _At(self)


class _At:
    def __init__(self, array, key=None):
        self.array, self.key = array, key

    def __getitem__(self, key):
        return _At(self.array, _plain(key if isinstance(key, tuple) else (key,)))

    def _valid(self):
        return tuple(np.maximum(k, 0) if isinstance(k, np.ndarray) else k for k in self.key)

    def load(self, mask, other):
        return np.where(mask, self.array[self._valid()], self.array.dtype.type(other))

    def add(self, value):
        np.add.at(self.array, self.key, np.asarray(value).astype(self.array.dtype))

    def store(self, value, mask):
        places = np.arange(self.array.size).reshape(self.array.shape)[self._valid()]
        places, value, mask = np.broadcast_arrays(places, value, mask)
        self.array[np.unravel_index(places[mask], self.array.shape)] = value[mask]


def _topk(values, k):
    order = np.argsort(-values.astype(np.float64), axis=-1, kind="stable")[..., :k]
    return np.take_along_axis(values, order, -1), order


def _clip(x, low, high):
    found = np.minimum(np.maximum(x, x.dtype.type(low)), x.dtype.type(high))
    return found.view(Array) if found.ndim else found


def numpy_asc(rng):
    def tiles(n, size=None, split=True):
        shape = n if isinstance(n, tuple) else (n,)
        sizes = size if isinstance(size, tuple) else (size,) * len(shape)
        steps = [
            s or max(-(-length // rng.randint(1, 3)), 1)
            for s, length in zip(sizes, shape, strict=True)
        ]
        cuts = [
            [Slice(at, min(at + step, length)) for at in range(0, length, step)]
            for step, length in zip(steps, shape, strict=True)
        ]
        return itertools.product(*cuts) if isinstance(n, tuple) else cuts[0]

    return types.SimpleNamespace(
        **vars(NUMPY),
        tiles=tiles,
        topk=_topk,
        clip=_clip,
        arange=lambda n: np.arange(n.start, n.stop) if isinstance(n, Slice) else np.arange(n),
        zeros=lambda shape, dtype: np.zeros([getattr(n, "size", n) for n in shape], dtype),
    )


class Arrays:
    def __init__(self, rng, prefix):
        self.rng, self.prefix, self.arrays = rng, prefix, {}
        self.data = np.random.default_rng(rng.getrandbits(32))

    def array(self, shape, dtype, values=None):
        """With its dimensions in any order in memory, and perhaps gaps."""
        rng, order = self.rng, list(range(len(shape)))
        if rng.random() < 0.25:
            rng.shuffle(order)
        steps = [rng.choice([1] * 12 + [2, 3, 11]) for _ in shape]
        steps = steps if np.prod(steps) <= 11 else [1] * len(shape)
        spare = [rng.choice([0, 0, 0, 0, 1, 5]) for _ in shape]
        stored = [shape[a] * steps[a] + spare[a] for a in order]
        base = self.data.integers(0 if dtype[0] in "ub" else -4, 5, stored).astype(
            NUMPY_NAMES[dtype]
        )
        key = tuple(slice(gap, None, step) for gap, step in zip(spare, steps, strict=True))
        view = lambda own: own.transpose(np.argsort(order))[key]  # noqa: E731
        if values is not None:
            view(base)[...] = values
        self.arrays[name := f"{self.prefix}{len(self.arrays)}"] = base, view
        return name


class Part(Arrays):
    """One loop or statement, with arrays of its own."""

    def __init__(self, rng, prefix):
        super().__init__(rng, prefix)
        self.rank = rank = rng.choice([1, 2, 2, 2, 3, 3, 4])
        while True:
            self.shape = [rng.choice(LENGTHS) for _ in range(rank)]
            if np.prod(self.shape, dtype=float) <= 130_000:
                break
        self.looped = sorted(rng.sample(range(rank), rng.choice([0, 1, 1, rng.randint(0, rank)])))
        if self.looped and rng.random() < 0.06:
            self.shape[rng.choice(self.looped)] = 0
        self.sliced = [axis for axis in range(rank) if axis not in self.looped]
        self.index = [f"{prefix}{'ijkl'[a]}" if a in self.looped else ":" for a in range(rank)]
        self.out = self.array(self.shape, rng.choice(DTYPES))
        self.lines = self.loops(rng.choice(self.statements())())

    def dtype_of(self, name):
        return self.arrays[name][0].dtype.name

    def at(self, name, changes=()):
        return f"{name}[{', '.join((dict(enumerate(self.index)) | dict(changes)).values())}]"

    def cast(self, text, source, to):
        if source == to:
            return text
        if source in FLOATS or to in FLOATS:
            text = f"asc.clip({text}, 0, 100)"
        return f"{text}.astype(asc.{to})"

    def leaf(self, dtype):
        rng, own = self.rng, self.rng.choice([dtype, dtype, self.rng.choice(DTYPES)])
        shape, changes, kind = list(self.shape), {}, rng.random()
        if kind < 0.08:
            axis = rng.randrange(self.rank)
            positions = self.index[axis] if axis in self.looped else f"{self.out}.shape[{axis}]"
            text = f"asc.arange({positions})[:{', None' * (self.rank - 1 - axis)}] % 5"
            return self.cast(f"(({text}) + {self.at(self.array(shape, 'int64'))})", "int64", dtype)
        if kind < 0.2 and self.rank > 1:
            order = rng.sample(range(self.rank), self.rank)
            name = self.array([shape[a] for a in order], own)
            key = ", ".join(self.index[a] for a in order)
            return self.cast(f"{name}[{key}].transpose({np.argsort(order).tolist()})", own, dtype)
        for axis in self.sliced:
            form = rng.random()
            if form < 0.1:
                changes[axis] = "::-1"
            elif form < 0.2:
                shape[axis], changes[axis] = 2 * shape[axis], f"{rng.randrange(2)}::2"
            elif form < 0.3:
                shape[axis], changes[axis] = shape[axis] + 3, "2:-1"
        text = self.at(self.array(shape, own), changes)
        if rng.random() < 0.3 and self.rank > 1:
            axis = rng.randrange(self.rank)
            small = self.array([n for a, n in enumerate(self.shape) if a != axis], own)
            text = f"({text} - {self.at(small, {axis: 'None'})})"
        return self.cast(text, own, dtype)

    def value(self, dtype, depth=2):
        rng, kind = self.rng, self.rng.random()
        if depth == 0 or kind < 0.1:
            return self.leaf(dtype)
        a = self.value(dtype, depth - 1)
        if kind < 0.4:
            form = rng.choice(
                ["({} + {})", "({} - {})", "asc.maximum({}, {})", "asc.clip({} * {}, 0, 99)"]
            )
            return form.format(a, self.value(dtype, depth - 1))
        if kind < 0.55:
            other = self.value(rng.choice(DTYPES), depth - 1)
            return f"asc.where({other} {rng.choice(['>', '==', '<='])} 1, {a}, {self.leaf(dtype)})"
        if not self.sliced or kind < 0.6:
            return self.cast(self.value(own := rng.choice(DTYPES), depth - 1), own, dtype)
        if kind < 0.7:
            text, own = self.terms(a, dtype)
            return self.cast(f"({text}.cumsum({rng.choice(self.sliced)}) - 7)", own, dtype)
        axes = tuple(rng.sample(self.sliced, rng.choice([1, 1, len(self.sliced)])))
        return f"({self.leaf(dtype)} + {self.reduced(a, dtype, axes, dtype, True)})"

    def terms(self, text, dtype):
        """Small enough to add up exactly, and the dtype of their sum."""
        if self.rng.random() < 0.3:
            return f"({text} > 0)", "int64"
        own = self.rng.choice(["float32", "float32", "int32"])
        return f"asc.clip({text}, 0, 3).astype(asc.{own})", own.replace("int32", "int64")

    def reduced(self, text, dtype, axes, to, keepdims):
        function = self.rng.choice(
            ["sum", "sum", "max", "min", *["argmax", "argmin"] * (len(axes) == 1)]
        )
        if function == "sum":
            text, dtype = self.terms(text, dtype)
        along = axes[0] if len(axes) == 1 else axes
        found = f"{text}.{function}({along}, keepdims={keepdims})"
        return self.cast(found, "int64" if function.startswith("arg") else dtype, to)

    def statements(self):
        found = [self.stored] * 3 + [self.in_place, self.branched]
        found += [self.row_results] * 2 * bool(self.sliced) + [self.added] * bool(self.looped)
        found += [self.greatest] * (self.rank - 1 in self.sliced)
        is_few = 0 in self.looped and 0 < self.shape[0] < 2000
        return found + [self.gathered, self.scattered] * is_few

    def stored(self):
        changes = {axis: "::-1" for axis in self.sliced if self.rng.random() < 0.1}
        return [f"{self.at(self.out, changes)} = {self.value(self.dtype_of(self.out))}"]

    def in_place(self):
        dtype, own = self.dtype_of(self.out), self.at(self.out)
        value = self.value(dtype, 1)
        if self.sliced and self.rng.random() < 0.6:
            value = f"{self.leaf(dtype)} - {own}.max({self.rng.choice(self.sliced)}, keepdims=True)"
        return [f"{own} = {own} + ({value})"]

    def branched(self):
        """A tile that is kept across a branch has to fit UB."""
        if np.prod([self.shape[axis] for axis in self.sliced]) > (40 if self.looped else 300):
            return self.stored()
        dtype, name = self.dtype_of(self.out), f"{self.prefix}v"
        first, second, third = (self.value(dtype, 1) for _ in range(3))
        return [
            f"{name} = {first}.copy()",
            "for _ in range(two):",
            f"    {name} = asc.minimum({name} + {second}, {third})",
            f"if two {self.rng.choice('<>')} 1:",
            f"    {name} = {name} - {second}",
            f"{self.at(self.out)} = {name}",
        ]

    def lacking(self, axes, dtype):
        kept = [axis for axis in range(self.rank) if axis not in axes]
        name = self.array([self.shape[axis] for axis in kept] or [1], dtype)
        return f"{name}[{', '.join(self.index[axis] for axis in kept) or ':'}]"

    def row_results(self):
        axes = tuple(self.rng.sample(self.sliced, self.rng.randint(1, len(self.sliced))))
        own, to = self.rng.choices(DTYPES, k=2)
        return [
            f"{self.lacking(axes, to)} = {self.reduced(self.value(own, 1), own, axes, to, False)}"
        ]

    def added(self):
        axes = (*self.looped, *[axis for axis in self.sliced if self.rng.random() < 0.3])
        axes = axes[1:] if len(self.looped) > 1 and self.rng.random() < 0.5 else axes
        dtype = self.rng.choice(["float32", "int32"])
        terms = f"asc.clip({self.value(dtype, 1)}, 0, 3)"
        return [f"{self.lacking(axes, dtype)} += {terms}.sum({axes}).astype(asc.{dtype})"]

    def greatest(self):
        k, dtype = self.rng.randint(1, min(self.shape[-1], 9)), self.rng.choice(DTYPES[:-2])
        best, where = (self.at(self.array([*self.shape[:-1], k], d)) for d in (dtype, "int64"))
        return [f"{best}, {where} = asc.topk({self.value(dtype, 1)}, {k})"]

    def picking(self, values):
        ids = self.array(self.shape[:1], self.rng.choice(["int32", "int64"]), values)
        picked = f"{ids}[{self.index[0]}]"
        return picked, f"({picked} >= 0)[:{', None' * (self.rank - 1)}]"

    def gathered(self):
        dtype, is_masked = self.dtype_of(self.out), self.rng.random() < 0.4
        table = self.array([7, *self.shape[1:]], dtype)
        picked, mask = self.picking(self.data.integers(-is_masked, 7, self.shape[0]))
        value = self.at(table, {0: picked})
        if is_masked:
            value = f"{self.at(f'{table}.at', {0: picked})}.load({mask}, 3)"
        return [f"{self.at(self.out)} = {value} + {self.leaf(dtype)}"]

    def scattered(self):
        dtype, count = self.dtype_of(self.out), self.shape[0]
        if dtype in ("float32", "int32") and self.rng.random() < 0.6:
            picked, _ = self.picking(self.data.integers(0, count, count))
            return [f"{self.at(f'{self.out}.at', {0: picked})}.add({self.leaf(dtype)})"]
        picked, mask = self.picking(self.data.permutation(count) - count // 4)
        return [f"{self.at(f'{self.out}.at', {0: picked})}.store({self.value(dtype, 1)}, {mask})"]

    def loops(self, lines):
        rng, axes = self.rng, self.looped
        cut = rng.randint(1, len(axes)) if axes and "+=" not in lines[0] else len(axes)
        for own in filter(None, (axes[cut:], axes[:cut])):
            names = "".join(f"{self.index[axis]}, " for axis in own)
            given = [rng.choice([f"{self.out}.shape[{a}]"] * 3 + [self.shape[a]]) for a in own]
            extents = "".join(f"{extent}, " for extent in given)
            sizes = [[n for n in (1, 4, 24) if self.shape[axis] < 40 * n] for axis in own]
            fixed = tuple(rng.choice(small + [None] * 9) for small in sizes)
            head = f"for {names}in asc.tiles(({extents}), size={fixed}):"
            lines = [head, *[f"    {line}" for line in lines]]
        return lines


def program(seed, only=None):
    rng = random.Random(seed)
    parts = [Part(rng, prefix) for prefix in "abcdefgh"[:PARTS_A_KERNEL]]
    return kernel_of(parts if only is None else [parts[only]], rng)


def kernel_of(parts, rng):
    arrays = {name: pair for part in parts for name, pair in part.arrays.items()}
    parameters = "".join(f"{name}: asc.Tensor, " for name in arrays)
    body = textwrap.indent("\n".join(line for part in parts for line in part.lines), "    ")
    return f"def kernel({parameters}two: int):\n{body}\n", arrays, rng.choice([1, 2, 3, 7, 64])


def check(seed, only=None):
    compare(seed, *program(seed, only))


def compare(seed, source, arrays, cores):
    found, wanted = ({name: base.copy() for name, (base, _) in arrays.items()} for _ in range(2))
    scope = {"asc": numpy_asc(random.Random(seed))}
    scope["asc"].Tensor = None
    with np.errstate(all="ignore"):
        exec(source, scope)
        scope["kernel"](*[view(wanted[name]).view(Array) for name, (_, view) in arrays.items()], 2)
    define(f"@asc.jit\n{source}").kernel[cores](
        *[view(found[name]) for name, (_, view) in arrays.items()], 2
    )
    for name in arrays:
        np.testing.assert_array_equal(
            comparable(found[name]), comparable(wanted[name]), f"{name} of\n{source}"
        )


def main(check):
    first, count = map(int, sys.argv[1:3])
    for seed in range(first, first + count):
        try:
            check(seed)
            print(f"seed {seed} agrees", flush=True)
        except Exception:
            print(f"seed {seed} FAILS\n{traceback.format_exc(limit=-3)}", flush=True)


if __name__ == "__main__":
    main(check)
