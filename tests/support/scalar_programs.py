"""Random scalar programs, and running one both under CPython and as a kernel."""

import types

import numpy as np

from support.kernels import define, gm

LOG = 48
NAMES = ["a", "b", "c", "d"]
PAIRS = ["[(0, 1), (a, 0)]", "{(1, 1): 0, (0, 0): 1}", "((b, c), (1, 0), (0,))"]


class Program:
    """Writes a function of three integers. Its values stay small, so 64 bits never overflow."""

    def __init__(self, rng, name):
        self.rng, self.name, self.fresh, self.helpers = rng, name, 0, []

    def source(self):
        functions = []
        for index in range(self.rng.randint(0, 2)):
            functions.append(self.function(f"{self.name}_helper{index}", depth=2))
            self.helpers.append(f"{self.name}_helper{index}")
        return "\n".join([*functions, self.function(self.name, depth=3)])

    def function(self, name, depth):
        body = [f"d = {self.rng.choice(['0', '3', 'a', 'a + b'])}"]
        body.append(f"f = {self.rng.choice(['0', '1.5', 'c / 2'])}")
        body += self.block(NAMES, depth, in_loop=False)
        body += ["note(log, int(f * 4))"] * self.rng.randint(0, 1)
        body += [f"note(log, {n})" for n in NAMES if self.rng.random() < 0.6]
        body.append(f"return {self.number(NAMES, 1)}")
        return "\n".join(["@asc.jit", f"def {name}(a, b, c, log):", *indented(body)])

    def number(self, names, depth):
        pick = self.rng.choice
        if depth == 0 or self.rng.random() < 0.2:
            return pick([*names, *names, str(self.rng.randint(-4, 9))])
        x, y = self.number(names, depth - 1), self.number(names, depth - 1)
        match self.rng.randint(0, 18):
            case 0 | 1 | 2:
                return f"({x} {pick('+-*&|^')} {y})"
            case 3:
                return f"({x} {pick(['//', '%'])} {pick(['3', '-2', f'({y} or 5)'])})"
            case 4:
                return f"({x} {pick(['<<', '>>'])} ({y} & 3))"
            case 5:
                return f"({pick('-~+')}{x})"
            case 6:
                return f"{pick(['min', 'max'])}({x}, {y})"
            case 7:
                return pick([f"abs({x})", f"int({x} / 4)", f"round({x} * 0.5)"])
            case 8:
                return f"({x} if {self.test(names, depth - 1)} else {y})"
            case 9:
                return f"({x} {pick(['and', 'or'])} {y})"
            case 10:
                return f"(0 + ({self.test(names, depth - 1)}))"
            case 11:
                return pick([f"note(log, {x})", f"log[1 + {x} % 4]", "log[0]"])
            case 12 if self.helpers:
                return f"{pick(self.helpers)}({x} % 9, {y} % 7 - 3, {pick(names)}, log) % 50"
            case 13 | 14:
                return f"({pick(NAMES)} := {x} % 19 - 9)"
            case 15:
                arms = [f"{self.number(names, 0)} if {self.test(names, 0)} else" for _ in range(3)]
                return pick([f"({' '.join(arms)} {x})", f"max(({x}, 1), ({y}, a))[1]"])
            case 16:
                tests = [self.test(names, 0) for _ in range(2)]
                return (
                    f"(({x}, 1) if {tests[0]} else (b, {y}) if {tests[1]} else (2, 3))[a is None]"
                )
            case 17:
                return pick([f"halved({x})", f"int(halved({x} * 1.0))", f"min({x}, {y}, key=abs)"])
        return f"({x} + {y})"

    def test(self, names, depth):
        pick = self.rng.choice
        x, y, z = (self.number(names, max(depth - 1, 0)) for _ in range(3))
        relations = ["<", "<=", ">", ">=", "==", "!="]
        match self.rng.randint(0, 12 if depth else 3):
            case 0:
                return f"{x} {pick(relations)} {y} {pick(relations)} {z}"
            case 1:
                containers = [
                    *[
                        f"(1, {y})",
                        f"{{{y}, 2, {z}}}",
                        f"range({y} % 5, -4, -2)",
                        "range(-3, 9, 2)",
                    ],
                    *[
                        "[*range(-4, 3), 5, 9, 7]",
                        "dict.fromkeys((0, 2, 2.5))",
                        "{-1, *range(2, 8)}",
                    ],
                ]
                return f"{x} {pick(['in', 'not in'])} {pick(containers)}"
            case 2 if self.rng.random() < 0.3:
                return f"f {pick(relations)} {x}"
            case 4:
                return f"not {x}"
            case 5 | 6:
                sides = self.test(names, depth - 1), self.test(names, depth - 1)
                return f"(({sides[0]}) {pick(['and', 'or'])} ({sides[1]}))"
            case 7 | 8:
                left, right = (
                    ", ".join(pick([x, y, "1", f"{z} % 2"]) for _ in range(self.rng.randint(1, 3)))
                    for _ in range(2)
                )
                form = pick(["({},)", "[{}]", "(0, [{}], a)"])
                return f"{form.format(left)} {pick(relations)} {form.format(right)}"
            case 9:
                return f"({x} % 2, {y} % 2) {pick(['in', 'not in'])} {pick(PAIRS)}"
            case 10:
                item = self.number([*names, "k"], depth - 1)
                return f"{pick(['any', 'all'])}({item} > k for k in (3, a, 0, 2, 5, b, 4, 1, -2))"
            case 11:
                parts = [self.number(names, self.rng.randint(0, 1)) for _ in range(9)]
                return f"({pick([' and ', ' or ']).join(parts)})"
        return f"{x} {pick(relations)} {y}"

    def block(self, names, depth, in_loop):
        lines = []
        if depth < 0:
            return [f"{self.rng.choice(NAMES)} = {self.number(names, 0)}"]
        for _ in range(self.rng.randint(1, 3)):
            lines += self.statement(names, depth, in_loop)
        return lines

    def jumping_block(self, names, depth, in_loop):
        jumps = ["", "", "", f"return {self.number(names, 1)}"]
        jump = self.rng.choice(jumps + ["break", "continue"] * 2 * in_loop)
        return indented([*self.block(names, depth, in_loop), *filter(None, [jump])])

    def statement(self, names, depth, in_loop):
        pick = self.rng.choice
        x, y = self.rng.sample(NAMES, 2)
        value = f"{self.number(names, 2)} % 41 - 20"
        match self.rng.randint(0, 15 if depth else 5):
            case 0:
                return [f"{x} = {pick([value, value, pick(names), '7', 'True'])}"]
            case 1:
                return [f"{x} {pick('+-^')}= {pick([value, '1'])}"]
            case 2:
                return [f"{x}, {y} = {y}, {pick([x, value, f'({x} + {y}) % 23'])}"]
            case 3:
                floats = [
                    f"f = (f + {x} * 0.25) % 16",
                    "f = 2",
                    f"f = f // 0.5 % 8 if {y} else -float(f)",
                ]
                return [pick([f"note(log, {self.number(names, 2)})", pick(floats)])]
            case 4:
                return [f"{x} = {y} = {value}"]
            case 5:
                return [f"old = {x}", f"{x} = {value}", "note(log, old)"]
            case 6 | 7 | 8:
                lines = [f"if {self.test(names, 2)}:"]
                lines += self.jumping_block(names, depth - 1, in_loop)
                for head in pick([[], ["else:"], [f"elif {self.test(names, 1)}:", "else:"]]):
                    lines += [head, *self.jumping_block(names, depth - 1, in_loop)]
                return lines
            case 9:
                yes, no = self.number(names, 1), self.number(names, 1)
                pair = [f"    pair = {yes}, 1", "else:", f"    pair = {y}, {no}"]
                return [f"if {self.test(names, 1)}:", *pair, f"{x} = (pair[0] - pair[1]) % 31"]
            case 10:
                return self.guarded_assignment(names, depth, in_loop)
            case 11 if self.rng.random() < 0.15:
                return self.long_chain(names, in_loop)
            case 12:
                # A name that holds a run-time value, and is then only a counter.
                self.fresh += 1
                i = f"i{self.fresh}"
                lines = [f"{i} = 0", f"if {self.test(names, 1)}:", f"    {i} = 1", f"{x} = {i}"]
                loop = [f"for {i} in range({y} % 3):", f"    note(log, {i})"]
                return [*lines, f"if {self.test(names, 1)}:", *indented(loop)]
        return self.loop(names, depth, in_loop)

    def guarded_assignment(self, names, depth, in_loop):
        """A name that has a value only where the test has come out one way."""
        self.fresh += 1
        m, first = f"m{self.fresh}", self.test(names, 1)
        assigned = f"({m} := {self.number(names, 1)} % 7)"
        using = self.jumping_block([*names, m, m], depth - 1, in_loop)
        other = self.jumping_block(names, depth - 1, in_loop)
        match self.rng.randint(0, 2):
            case 0:
                return [f"if ({first}) and {assigned} > 1 and {m} != 4:", *using, "else:", *other]
            case 1:
                return [f"if ({first}) or not {assigned}:", *other, "else:", *using]
        return [f"if -5 < {self.number(names, 1)} < {assigned}:", *using]

    def long_chain(self, names, in_loop):
        """Deep enough to be laid flat."""
        pick, lines = self.rng.choice, []
        for arm in range(70):
            subject = pick(["a * 5 + b", "a * 5 + b", "note(log, c) + a", "(d := d % 7 + b)"])
            lines.append(f"{'el' * bool(arm)}if {subject} == {self.rng.randint(-40, 40)}:")
            lines += self.jumping_block(names, -1, in_loop)
        return lines

    def loop(self, names, depth, in_loop):
        pick = self.rng.choice
        self.fresh += 1
        i, bound = f"i{self.fresh}", f"{self.number(names, 1)} % 4"
        if self.rng.random() < 0.3:
            test = pick([f"{i} < {bound}", f"{i} < 3 and ({self.test(names, 1)})", "True"])
            head = [f"{i} = 0", f"while {test}:", f"    {i} += 1", f"    if {i} > 3: break"]
        else:
            counter = pick([i, i, pick(NAMES)])
            steps = pick(
                [
                    *[f"range({bound})", f"range({bound}, -1, -1)", "range(2)", "range(0)"],
                    f"range(-1, {bound}, 2)",
                    f"range({bound}, 1, {pick(NAMES)} % 3 - 1 or 2)",
                    f"reversed(range(0, {bound} + 2, {pick('12')}))",
                    *["asc.static_range(3)", f"({pick(names)}, 2)"],
                ]
            )
            head, i = [f"for {counter} in {steps}:"], counter
        lines = [*head, *self.jumping_block([*names, i], depth - 1, in_loop=True)]
        if self.rng.random() < 0.25:
            lines += ["else:", *self.jumping_block(names, depth - 1, in_loop)]
        return lines


def indented(lines):
    return [f"    {line}" for line in lines]


PRELUDE = f"""
def halved(value):
    return value / 2 if type(value) is float else value // 2 + isinstance(value, int)

@asc.jit
def note(log, value):
    log[1 + log[0] % {LOG - 2}] = value
    log[0] += 1
    return value
"""

DRIVER = """
@asc.jit
def kernel(inputs: asc.GlobalAddress, out: asc.GlobalAddress, rows: int):
    source, results = gm(inputs), gm(out)
    for row in range(rows):
        a, b, c = [source.get_value(3 * row + k) for k in range(3)]
        for index, program in enumerate(PROGRAMS):
            log = asc.array(asc.int64, LOG)
            log[-1] = program(a, b, c, log)
            for k in range(LOG):
                results.set_value((row * len(PROGRAMS) + index) * LOG + k, log[k])
"""


def on_both(sources, inputs):
    """What programs named p0, p1... log and return: on the CPU model, and under CPython."""
    names = ", ".join(f"p{index}" for index in range(len(sources)))
    text = "\n".join([PRELUDE, *sources, f"PROGRAMS = [{names}]"])
    plain = {"asc": types.SimpleNamespace(jit=lambda function: function, static_range=range)}
    exec(text, plain)
    expected = np.zeros((len(inputs), len(sources), LOG), np.int64)
    for row, values in enumerate(inputs):
        for index, program in enumerate(plain["PROGRAMS"]):
            log = [0] * LOG
            log[-1] = program(*values, log)
            expected[row, index] = log
    actual = np.zeros_like(expected)
    kernel = define(text + DRIVER, gm=gm, LOG=LOG).kernel
    kernel[1](np.array(inputs, np.int64), actual, len(inputs))
    return actual, expected
