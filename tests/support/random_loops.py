"""Random tile loops with shifts, shared arguments and work that depends on the core.

Each also runs as plain Python on NumPy arrays, with the whole range as its one tile. That run tells
whether the program is clear, in which case a launch must give its result, and otherwise may fail.
"""

import random
import textwrap
from itertools import combinations
from typing import NamedTuple

import numpy as np

import ascpy as asc
from support.kernels import define

HELPERS = """
@asc.jit
def moved(address, by):
    if by > 0:
        return address + by
    return address

@asc.jit
def half_of(number):
    return number // 2

@asc.jit
def is_among(core, cores):
    return core < cores
"""


class Use(NamedTuple):
    """Bytes that one core touches in one run of a loop. `layout` tells which go with an index."""

    core: int
    epoch: int
    run: int
    writes: bool
    start: int
    end: int
    layout: tuple


class Index(NamedTuple):
    count: int
    length: int
    by_row: bool = True
    by_column: bool = True

    @property
    def index(self):
        return self._replace(by_column=False)

    @property
    def columns(self):
        return self._replace(by_row=False)

    @property
    def shape(self):
        return self.count if self.by_row else 1, self.length if self.by_column else 1


class Address:
    """A GlobalAddress, a GlobalTensor or a LocalTensor."""

    def __init__(self, run, array):
        self.run, self.array = run, array

    def __add__(self, offset):
        return Address(self.run, self.array[offset:])

    def __getitem__(self, index):
        return self + index.start if isinstance(index, slice) else self._part(index, False).copy()

    def __setitem__(self, index, value):
        self._part(index, True)[...] = value

    def _part(self, index, writes):
        part = self.array[: index.shape[0] * index.shape[1]].reshape(index.shape)
        run, start = self.run, self.array.ctypes.data
        layout = start, part.itemsize, index
        if part.size:
            use = Use(run.core, run.epoch, run.loops, writes, start, start + part.nbytes, layout)
            run.uses.append(use)
        return part

    def get_value(self, index):
        return self.array[index].item()

    def set_value(self, index, value):
        self.array[index] = value


class Run:
    """What `asc` means in Python."""

    int32 = np.int32

    def __init__(self, cores):
        self.cores, self.core, self.epoch, self.loops, self.uses = cores, 0, 0, 0, []

    def jit(self, function):
        return function

    def tiles(self, n):
        return self.rows(n, 1)

    def rows(self, count, length):
        self.loops += 1
        return [Index(count, length)] * (count > 0)

    def sync_all(self):
        self.epoch += 1

    def get_block_idx(self):
        return self.core

    def get_block_num(self):
        return self.cores

    def GlobalTensor(self, address):
        return address

    def LocalTensorAuto(self, dtype, size):
        return Address(self, np.zeros(size, dtype))

    def array(self, dtype, size):
        return [0] * size

    def call(self, source, arguments):
        scope = {"asc": self}
        exec(source, scope)
        with np.errstate(all="ignore"):
            scope["kernel"](*[Address(self, a) if hasattr(a, "dtype") else a for a in arguments])

    def clashes(self):
        """Uses of the same bytes, one a write, that are not the same elements of the same loop."""
        for a, b in combinations(self.uses, 2):
            meet = a.start < b.end and b.start < a.end and (a.writes or b.writes)
            if meet and a.layout != b.layout:
                yield a, b


def _source(parameters, lines):
    body = textwrap.indent("\n".join(lines), "    ")
    return f"{HELPERS}\n@asc.jit\ndef kernel({parameters}):\n{body}\n"


def _nested(heads, lines):
    for head in reversed(heads):
        lines = [head, *["    " + line for line in lines]]
    return lines


def _launch(kernel, cores, arguments, is_clear, result, expected, source):
    """Returns whether it ran."""
    numbers = [a if np.isscalar(a) else (a.dtype.name, a.ctypes.data % 2**24) for a in arguments]
    story = f"{source}\non {cores} cores, with {numbers}"
    try:
        kernel[cores](*arguments)
    except (asc.KernelFault, asc.CompileError) as error:
        assert not is_clear, f"{story}\n{error}"
        return False
    np.testing.assert_array_equal(result, expected, err_msg=story)
    return True


# Each gives `by` elements past `{0}`, where `by` is `k`, which is not negative.
_SHIFTS = [
    "({0} + k)",
    "({0} + (2 * k + 1) // 2)",
    "({0} + max(k, 0))",
    "({0} + half_of(2 * k))",
    "moved({0}, k)",
    "({0} + asc.GlobalTensor(table).get_value(0))",
    "asc.GlobalTensor({0})[k:]",
    "({0} + k if flag else {0})",
    "({0} + by)",
]


def _shifting_loop(rng, is_rows):
    lines = ["by = 0", "for _ in range(2):", "    by = k - by * flag"]
    for _ in range(rng.randint(1, 3)):
        heads = rng.choice([[], [], ["if flag:"], ["if not flag:"], ["for i in range(2):"]])
        forms = _SHIFTS + ["({0} + i * k)"] * 6 * ("for i" in "".join(heads))

        def place(indices, forms=forms):
            form = rng.choice(forms) if rng.random() < 0.4 else "{0}"
            return form.format(rng.choice("abc")) + f"[t{rng.choice(indices) * is_rows}]"

        reads = [place([""]), place(["", "", ".index", ".columns"])][: rng.randint(1, 2)]
        value = (
            " + ".join(f"{read}.astype(asc.int32)" for read in reads) + f" + {rng.randint(1, 9)}"
        )
        if is_rows and rng.random() < 0.2:
            value = f"{place(['.index'])}.astype(asc.int32) + 1"
            lines += _nested(heads, [f"{place(['.index'])} = {value}"])
        else:
            lines += _nested(heads, [f"{place([''])} = {value}"])
    return _nested([f"for t in asc.{'rows(n // cols, cols)' if is_rows else 'tiles(n)'}:"], lines)


def check_overlaps(seed, launches=24):
    """Returns how many launches ran, and how many were stopped."""
    rng, ran = random.Random(seed), []
    lines = _shifting_loop(rng, rng.random() < 0.35)
    if rng.random() < 0.35:
        lines += ["asc.sync_all()"] * rng.randint(0, 1) + _shifting_loop(rng, rng.random() < 0.35)
    source = _source("a, b, c, table, k: int, flag: int, n: int, cols: int", lines)
    kernel = define(source).kernel
    dtypes = [rng.choice([np.int32] * 4 + [np.uint32, np.int16]) for _ in "abc"]
    for _ in range(launches):
        n, cores = rng.choice([1, 100, 700, 9001, 20_000]), rng.choice([1, 1, 2, 5])
        k = rng.choice([0, 0, 1, n // 2, n - 1, n, n + 3, 4096, 8192])
        numbers = k, rng.randint(0, 1), n, rng.choice([1, 7, 100, 300])
        size = 4 * (n + 2 * k + 300)
        starts = [size * n for n in range(3)]
        # Few arrangements for one kernel, since each is a build of its own.
        if rng.random() < 0.6:
            starts[seed % 2 + 1] = rng.choice([0, 0, 4, 4 * (n // 2), 4 * n, 4 * 4096])
        memory = np.random.default_rng(seed).integers(0, 100, 3 * size + 20_000, np.uint8)
        expected = memory.copy()

        def arguments(memory, starts=starts, size=size, numbers=numbers):
            views = [memory[s : s + size].view(d) for s, d in zip(starts, dtypes, strict=True)]
            return [*views, np.array([numbers[0]], np.int32), *numbers]

        run = Run(1)
        run.call(source, arguments(expected))
        is_clear = not any(
            a.run == b.run or (cores > 1 and a.epoch == b.epoch) for a, b in run.clashes()
        )
        ran.append(_launch(kernel, cores, arguments(memory), is_clear, memory, expected, source))
    return sum(ran), len(ran) - sum(ran)


# Each sets `own` to the core's index.
_OWN_NUMBERS = [
    ["own = core"],
    ["own = half_of(2 * core)"],
    ["own = 0", "for _ in range(core):", "    own += 1"],
    ["own = 0", "while own < core:", "    own += 1"],
    ["own = 0", "for i in range(9):", "    if i == core:", "        break", "    own += 1"],
    ["items = asc.array(asc.int32, 2)", "items[0] = core", "items[1] = n", "own = items[0]"],
    ["ub = asc.LocalTensorAuto(asc.int32, 8)", "ub.set_value(3, core)", "own = ub.get_value(3)"],
    ["own = asc.GlobalTensor(table).get_value(core)"],
]
# Each lets some cores through: the lines before the loop, and the statements around it.
_GUARDS = [
    ([], []),
    ([], ["if own == k:"]),
    ([], ["if own < k:"]),
    ([], ["if own % 2 == 1:"]),
    ([], ["if own > 0 and k > 1:"]),
    ([], ["if own > 0:", "if 6 // own > k:"]),
    ([], ["if is_among(own, k):"]),
    (["if own >= k:", "    return"], []),
    (["if k > 1:", "    if own != 1:", "        return"], []),
    ([], ["for _ in range(own, 1):"]),
]
# Each gives the statements around the loop, the offset of its arrays, and its size.
_WORK = [
    ([], "0", "n"),
    ([], "0", "n"),
    ([], "own * n", "n"),
    ([], "own * n", "n - own"),
    (["for row in range(own, 7, asc.get_block_num()):"], "row * n", "n"),
]


def check_shares(seed):
    """Returns how many launches ran, and how many were stopped."""
    rng, ran = random.Random(seed), []
    own, (before, guards), (loops, offset, size) = map(rng.choice, (_OWN_NUMBERS, _GUARDS, _WORK))
    head = f"for t in asc.{rng.choice([f'tiles({size})', f'rows(({size}) // 5, 5)'])}:"
    store = f"(out + {offset})[t] = (x + {offset})[t] + 1"
    is_inside_out = bool(loops) and rng.random() < 0.5
    heads = [*guards, *([head, *loops] if is_inside_out else [*loops, head])]
    lines = ["core = asc.get_block_idx()", *own, *before, *_nested(heads, [store])]
    source = _source("x, out, table, k: int, n: int", lines)
    kernel = define(source).kernel
    # Cores that have the same work share it, if the compiler can count them.
    is_counted = own in _OWN_NUMBERS[:2] and "range" not in "".join(guards)
    for cores in (1, 2, 5):
        for n in (40, 9001):
            x, table, k = (
                np.arange(7 * n, dtype=np.int32),
                np.arange(8, dtype=np.int32),
                rng.randint(0, 5),
            )
            out, expected, run = np.zeros_like(x), np.zeros_like(x), Run(cores)
            for run.core in range(cores):
                run.call(source, [x, expected, table, k, n])
            is_once = offset != "0" or len({use.core for use in run.uses}) < 2
            is_clear = is_once or is_counted or not (before or guards)
            arguments = [x, out, table, k, n]
            ran.append(_launch(kernel, cores, arguments, is_clear, out, expected, source))
    return sum(ran), len(ran) - sum(ran)
