"""Random programs with `@` and nested loops, each run compiled and by NumPy.

`PYTHONPATH=tests python -m support.random_products FIRST COUNT` runs more than the tests do.
Operands are clipped to small integers, so results must be equal.
"""

import random

from support.random_tensors import Arrays, compare, kernel_of, main

LOOPED = [1, 2, 7, 16, 33, 128, 129, 200, 256, 391, 640]
SLICED = [1, 3, 8, 16, 40, 64, 64, 100, 128]
LONG = [128, 192, 256, 300]
OPERANDS = ["float16", "float16", "bfloat16", "float32", "int8"]


class Part(Arrays):
    """`i` is the axis of the outer loop, `j` that of an inner one, and `x` to `z` are slices."""

    def __init__(self, rng, prefix):
        super().__init__(rng, prefix)
        self.lengths = {axis: rng.choice(LOOPED) for axis in "ij"}
        self.lengths |= {axis: rng.choice(SLICED) for axis in "xyz"}
        self.lengths[rng.choice("xyz")] = rng.choice([*LONG, *SLICED[-4:]])
        self.lengths["b"] = rng.choice([1, 2, 3])
        if rng.random() < 0.08:
            self.lengths[rng.choice("ij")] = 0
        self.index = {"i": f"{prefix}i", "j": f"{prefix}j", **dict.fromkeys("xyz", ":")}
        self.batch = rng.choice(["", "", f"{prefix}b", f"{prefix}b.start"] * 2 + [":"])
        self.index["b"] = self.batch
        self.products, self.readable = 0, {}
        self.lines = self.outer(self.body())

    def at(self, axes, dtype, stored=None):
        stored = "b" * bool(self.batch) + (stored or axes)
        name = self.array([self.lengths[axis] for axis in stored], dtype)
        return f"{name}[{', '.join(self.index[axis] for axis in stored)}]"

    def load(self, axes, dtype):
        if self.rng.random() < 0.4:
            return f"{self.at(axes, dtype, axes[::-1])}.mT"
        return self.at(axes, dtype)

    def operand(self, axes, dtype, depth):
        if depth <= 0 or self.rng.random() < 0.4:
            return self.load(axes, dtype)
        return f"asc.clip({self.value(axes, depth)}, -3, 3).astype(asc.{dtype})"

    def product(self, axes, k, depth):
        self.products += 1
        dtype = self.rng.choice(OPERANDS)
        left = self.operand(axes[0] + k, dtype, depth - 1)
        right = self.operand(k + axes[1], dtype, depth - 1 - (self.rng.random() < 0.7))
        return f"({left} @ {right}).astype(asc.float32)"

    def positions(self, axis):
        return f"asc.arange({self.index[axis] if axis in 'ij' else self.lengths[axis]})"

    def value(self, axes, depth=2):
        rng, kind = self.rng, self.rng.random()
        if (held := [name for name, own in self.readable.items() if own == axes]) and kind < 0.5:
            return f"({rng.choice(held)} - {self.value(axes, depth - 1)})"
        if depth <= 0:
            return f"{self.load(axes, rng.choice(OPERANDS))}.astype(asc.float32)"
        if kind < 0.55 and self.products < 4:
            return self.product(axes, rng.choice("xyz"), depth)
        a, kind = self.value(axes, depth - (rng.random() < 0.5)), rng.random()
        if kind < 0.35:
            form = rng.choice(["({} + {})", "asc.maximum({}, {})", "asc.clip({} * {}, -99, 99)"])
            return form.format(a, self.value(axes, depth - 1))
        if kind < 0.65:
            gap = f"{self.positions(axes[0])}[:, None] - {self.positions(axes[1])}"
            test = lambda: f"({gap} {rng.choice(['<', '<=', '>', '>='])} {rng.randint(-140, 140)})"  # noqa: E731
            mask = rng.choice(
                [test(), f"~{test()}", f"{test()} & {test()}", f"{test()} | {test()}"]
            )
            return f"asc.where({mask}, {', '.join(rng.sample([a, '2.0'], 2))}).astype(asc.float32)"
        if kind < 0.85 and (along := [at - 2 for at, axis in enumerate(axes) if axis in "xyz"]):
            return f"({a} - {self.value(axes, depth - 1)}.max({rng.choice(along)}, keepdims=True))"
        return f"({a} + {self.value(axes[::-1], depth - 1)}.mT)"

    def body(self):
        rng, lines = self.rng, []
        axes, name = rng.choice(["ix", "ix", "ix", "xi"]), f"{self.prefix}v"
        lines.append(f"{name} = {self.value(axes, rng.choice([0, 0, 1]))}.copy()")
        for _ in range(rng.choice([1, 1, 2])):
            form = rng.choice([self.streamed, self.streamed, self.recurring, self.branched])
            lines += form(name, axes)
        self.readable = {name: axes}
        if rng.random() < 0.15:
            rows = f"asc.clip({name}{'.mT' * (axes == 'ix')}, -3, 3).astype(asc.float16)"
            return [*lines, f"{self.at('xy', 'float32')} += {rows} @ {self.load('iy', 'float16')}"]
        return [*lines, f"{self.at(axes, 'float32')} = {name} + {self.value(axes, 1)}"]

    def streamed(self, name, axes):
        """With fixed tiles, what a step carries may depend on the steps before."""
        rng, j, count = self.rng, self.index["j"], self.lengths["j"]
        size, top = rng.choice([None, None, None, 16, 48, 128]), f"{self.prefix}top"
        self.readable = {name: axes} if size and rng.random() < 0.3 else {}
        if rng.random() < 0.3:
            count = f"{self.array([2], 'int32', [0, count])}[1]"
        lines = [f"{name} += {self.product(axes, 'j', 3)}"]
        if size and rng.random() < 0.5:
            top = f"asc.clip({self.value('ij', 1)}.max(-1, keepdims=True), -2, 2)"
            lines.insert(0, f"{name} = asc.clip({name}, -99, 99) * {top}{'.mT' * (axes == 'xi')}")
        if rng.random() < 0.3:
            lines.append(f"{self.at('ij', 'float32')} = {self.value('ij', 1)}")
        if size and rng.random() < 0.2:
            lines = [f"if {j}.start == {size}:", "    continue", *lines]
        return [f"for {j} in asc.tiles({count}, size={size}):", *indented(lines)]

    def recurring(self, name, axes):
        self.readable = {name: axes}
        line = f"{name} = asc.clip({name} + {self.product(axes, 'x', 3)}, -99, 99)"
        return ["for _ in range(two + 1):", *indented([line])]

    def branched(self, name, axes):
        self.readable = {name: axes}
        line = f"{name} = {name} - {self.product(axes, self.rng.choice('xyz'), 2)}"
        return [f"if two {self.rng.choice('<>>')} 1:", *indented([line])]

    def outer(self, lines):
        sizes = {"i": self.rng.choice([None] * 5 + [2, 24, 64])}
        if self.batch not in ("", ":"):
            sizes = {"b": 1 if "." in self.batch else None, **sizes}
        names = "".join(f"{self.prefix}{axis}, " for axis in sizes)
        extents = tuple(self.lengths[axis] for axis in sizes)
        head = f"for {names}in asc.tiles({extents}, size={tuple(sizes.values())}):"
        return [head, *indented(lines)]


def indented(lines):
    return [f"    {line}" for line in lines]


def program(seed):
    rng = random.Random(seed)
    return kernel_of([Part(rng, prefix) for prefix in "ab"[: rng.choice([1, 1, 1, 2])]], rng)


def check(seed):
    compare(seed, *program(seed))


if __name__ == "__main__":
    main(check)
