"""A Hypothesis generator of kernels that leave addresses and synchronisation to the compiler.

Each is text that runs both as a kernel and, through `numpy_asc`, as plain Python.
"""

from typing import NamedTuple

from hypothesis import strategies as st

from ascpy.dialects.target import UB_BYTES

# The int32 elements of a tensor that are used, and of each argument.
WINDOW, ARGUMENT = 64, 2048
MAX_TRIPS, MAX_DEPTH = 3, 3

HELPERS = """
def gm(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor

@asc.jit
def load_unless(skip, dst, src, count):
    if skip:
        return
    asc.data_copy(dst, src, count)

@asc.jit
def through_scratch(dst, src, leave):
    scratch = asc.LocalTensorAuto(asc.int32, 64)
    asc.adds(scratch, src, 7, 64)
    for attempt in range(2):
        if leave == attempt:
            return
        asc.data_copy(dst[attempt * 64 :], scratch, 64)
"""


class Case(NamedTuple):
    """`text` defines `kernel(x, y, z, a, b, c, size)`; `runs` are values of the last four."""

    text: str
    runs: list[tuple[int, int, int, int]]


class Scope(NamedTuple):
    tensors: tuple[str, ...] = ()
    # The tensors that may be rebound here: one made in a loop may not leave its iteration.
    own: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    depth: int = 0
    bytes: int = 0


class Writer:
    def __init__(self, random):
        self.random, self.lines, self.names, self.peak = random, [], 0, 0
        self.budget = self.random.randint(6, 30)
        self.memory = self.pick("roomy", "beside a pipe", "beside a placed tensor", "run-time")
        self.queue_buffers = self.pick(0, 0, 2, 23, 26, 28)
        self.by_hand = self.memory == "roomy" and self.pick(False, True)

    def pick(self, *options):
        return self.random.choice(options)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def say(self, scope, *lines):
        self.lines += ["    " * (scope.depth + 1) + line for line in lines]

    def condition(self, scope):
        left = self.pick("a", "b", "c", "acc % 3", *scope.counters * 2)
        return f"{left} {self.pick('==', '!=', '<')} {self.pick(0, 1, 2)}"

    def view(self, scope, count):
        """Views of one length are the same or disjoint, as a vector call requires."""
        tensor, parts = self.pick(*scope.tensors, *scope.tensors[-2:]), WINDOW // count
        start = self.random.randint(0, parts - 1) * count
        if scope.counters and parts > 1 and self.pick(False, True):
            counter = self.pick(*scope.counters)
            start = f"{counter} * {count}" if parts > 2 else f"{counter} % 2 * {count}"
        return f"{tensor}[{start}:]" if start else tensor

    def element(self, scope):
        terms = [str(self.pick(0, 8, 64, 512))]
        for counter in scope.counters:
            terms.append(self.pick("0", *[f"{counter} * {n}" for n in (8, 32, 64, 192)]))
            terms[-1] = self.pick(terms[-1], terms[-1], f"(2 - {counter}) * 64")
        return " + ".join(term for term in terms if term != "0") or "0"

    def outside(self, scope, *arguments):
        return f"{self.pick(*arguments)}_gm[{self.element(scope)}:]"

    def declare(self, scope):
        name, sizes = self.name("t"), ["64", "(8, 8)", "72", "96"]
        if self.memory == "run-time":
            sizes = ["size", "(2, size)", "64", *[f"size + {i} * 8" for i in scope.counters]]
        sizes += [f"min(96, 64 + {i} * 8)" for i in scope.counters[:1]]
        made = f"asc.LocalTensorAuto(asc.int32, {self.pick(*sizes)})"
        if self.by_hand and (how := self.pick(0, 1, 2)):
            placed = (
                f"asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, {32768 + self.names * 256}, 64)"
            )
            made = (
                placed if how == 1 else f"buffer.get_with_offset(64, {self.names * 256}, asc.int32)"
            )
        self.say(scope, f"{name} = {made}")
        self.peak = max(self.peak, scope.bytes + 384)
        return name, scope._replace(bytes=scope.bytes + 384)

    def fill(self, scope, name):
        source = self.outside(scope, "x", "y")
        ways = [
            [f"asc.data_copy({name}, {source}, 64)"],
            [f"asc.data_copy({name}, {source}, 32)", f"asc.data_copy({name}[32:], x_gm, 32)"],
            [f"asc.duplicate({name}, {self.names}, 64)"],
            *[[f"asc.adds({name}, {other}, 1, 64)"] for other in scope.tensors[-1:]],
        ]
        self.say(scope, *self.pick(*ways))
        return scope._replace(tensors=(*scope.tensors, name))

    def create(self, scope):
        name, scope = self.declare(scope)
        return self.fill(scope, name)._replace(own=(*scope.own, name))

    def load(self, scope):
        count = self.pick(64, 32, 16)
        dst, src = self.view(scope, count), self.outside(scope, "x", "y", "y", "z")
        rows = f"asc.DataCopyExtParams(2, {count * 2}, 24, 0), asc.DataCopyPadExtParams(asc.int32)"
        self.say(
            scope,
            self.pick(
                f"asc.data_copy({dst}, {src}, {count})",
                f"asc.data_copy_pad({dst}, {src}, {rows})",
                f"asc.data_copy({dst}, {src}, asc.NdDmaParams(asc.int32, [2], [1], [{count}]))",
                f"load_unless({self.condition(scope)}, {dst}, {src}, {count})",
            ),
        )

    def store(self, scope):
        count = self.pick(64, 32, 8)
        dst, src = self.outside(scope, "z", "y"), self.view(scope, count)
        tail = f"asc.DataCopyExtParams(1, min({count}, 5 + a * 20) * 4)"
        ways = [f"asc.data_copy({dst}, {src}, {count})", f"asc.data_copy_pad({dst}, {src}, {tail})"]
        if self.pick(*[False] * 5, True):
            self.say(scope, "asc.set_atomic_add(asc.int32)", ways[0], "asc.set_atomic_none()")
        else:
            self.say(scope, self.pick(*ways))

    def compute(self, scope):
        count = self.pick(64, 32, 16)
        dst, first, second = (self.view(scope, count) for _ in range(3))
        self.say(
            scope,
            self.pick(
                f"asc.add({dst}, {first}, {second}, {count})",
                f"asc.adds({dst}, {first}, acc, {count})",
                f"add_in_registers({dst}, {first}, {second}, {count})",
            ),
        )

    def scalar(self, scope):
        local, index = self.pick(*scope.tensors), self.pick(0, 33, 63, *scope.counters)
        argument, element = self.pick("y_gm", "z_gm"), self.element(scope)
        self.say(
            scope,
            self.pick(
                f"acc = (acc + {local}.get_value({index})) % 1000",
                f"{local}.set_value({index}, acc)",
                f"acc = (acc + {argument}.get_value({element})) % 1000",
                f"{argument}.set_value({element}, acc)",
            ),
        )

    def choose(self, scope):
        if len(scope.own) > 1 and self.pick(False, True):
            first, second = scope.own[-2:]
            counter = self.name("i")
            self.say(
                scope, f"for {counter} in range(b):", f"    {first}, {second} = {second}, {first}"
            )
            inner = scope._replace(depth=scope.depth + 1, own=())
            self.pick(self.load, self.compute, self.store)(inner)
            return scope
        name, options = self.name("chosen"), [self.pick(*scope.tensors) for _ in range(2)]
        self.say(scope, f"{name} = {options[0]} if {self.condition(scope)} else {options[1]}")
        return scope._replace(tensors=(*scope.tensors, name))

    def call(self, scope):
        self.peak = max(self.peak, scope.bytes + 384)
        leave = self.pick("a", "2", *scope.counters)
        self.say(
            scope, f"through_scratch({self.outside(scope, 'z')}, {scope.tensors[-1]}, {leave})"
        )

    def synchronise_by_hand(self, scope):
        name = self.name("queued")
        if self.queue_buffers and self.pick(True, False):
            self.say(
                scope,
                f"{name} = queue.alloc_tensor(asc.int32)",
                *self.pick([], [f"asc.duplicate({name}, 0, 8)"]),
                f"asc.data_copy({name}, {self.outside(scope, 'x', 'y')}, 8)",
                f"queue.enque({name})",
                f"{name} = queue.deque(asc.int32)",
                f"asc.adds({self.view(scope, 8)}, {name}, 1, 8)",
                f"queue.free_tensor({name})",
            )
            return
        event = self.pick("MTE2_V", "V_MTE3", "MTE3_MTE2", "V_MTE2")
        calls = [
            f"asc.{verb}_flag(asc.HardEvent.{event}, {self.names % 2})" for verb in ("set", "wait")
        ]
        if not self.queue_buffers and self.pick(False, True):
            calls = [f"asc.mutex_{verb}(asc.PipeID.PIPE_V, a % 2)" for verb in ("lock", "unlock")]
        self.say(scope, calls[0])
        self.pick(self.load, self.compute, self.store)(scope)
        self.say(scope, calls[1])

    def branch(self, scope):
        inner = scope._replace(depth=scope.depth + 1, own=())
        self.say(scope, f"if {self.condition(scope)}:")
        self.block(inner)
        if self.pick(False, True):
            self.say(inner, self.pick(*["break", "continue"] * 2 * bool(scope.counters), "return"))
        if self.pick(False, True):
            self.say(scope, "else:")
            self.block(inner)

    def loop(self, scope):
        counter, trips = self.name("i"), self.pick("a", "b", "c", "3")
        early = None
        if self.pick(False, False, True):
            early, scope = self.declare(scope)
        inner = scope._replace(depth=scope.depth + 1, own=(), counters=(*scope.counters, counter))
        kind = self.pick("for", "for", "backwards", "while", "unrolled")
        if kind == "while":
            self.say(
                scope, f"{counter} = -1", f"while {counter} + 1 < {trips}:", f"    {counter} += 1"
            )
        else:
            ranges = {"backwards": f"range({trips} - 1, -1, -1)", "unrolled": "asc.static_range(2)"}
            self.say(scope, f"for {counter} in {ranges.get(kind, f'range({trips})')}:")
        self.block(self.fill(inner, early) if early else inner)
        return scope

    def block(self, scope, length=None):
        for _ in range(length or self.random.randint(1, 5)):
            self.budget -= 1
            steps = [self.store, self.load, self.compute, self.create] * 3
            steps += [self.scalar, self.scalar, self.choose, self.call, self.synchronise_by_hand]
            if scope.depth < MAX_DEPTH and self.budget > 0:
                steps = [self.loop] * 4 + [self.branch] * 3 + steps
            scope = (self.pick(*steps) if scope.tensors else self.create)(scope) or scope
        if self.pick(True, False):
            self.store(scope)

    def kernel(self):
        self.block(Scope(), self.random.randint(3, 8))
        # With little UB to spare, addresses are reused and second buffers are given up.
        spare = self.peak + self.pick(384, 1024, 2048) + self.queue_buffers * 32
        top = ["x_gm, y_gm, z_gm = gm(x), gm(y), gm(z)", "acc = 1"]
        if self.queue_buffers or self.by_hand or self.memory == "beside a pipe":
            taken = UB_BYTES - spare if self.memory == "beside a pipe" else 24576
            top += ["pipe, buffer = asc.TPipe(), asc.TBuf()"]
            top += [f"pipe.init_buffer(buffer, {taken})"] * (
                self.memory != "beside a placed tensor"
            )
        if self.queue_buffers:
            top += ["queue = asc.TQue()", f"pipe.init_buffer(queue, {self.queue_buffers}, 32)"]
        if self.memory == "beside a placed tensor":
            placed = f"asc.TPosition.VECCALC, {spare}, {(UB_BYTES - spare) // 4}"
            top += [f"asc.duplicate(asc.LocalTensor(asc.int32, {placed}), 0, 8)"]
        arguments = "x: Address, y: Address, z: Address, a: int, b: int, c: int, size: int"
        head = ["@asc.jit(insert_sync=True)", f"def kernel({arguments}):"]
        tail = ["    z_gm.set_value(2047, acc)"] * any("acc =" in line for line in self.lines)
        return "\n".join([*head, *["    " + line for line in top], *self.lines, *tail, ""])


@st.composite
def cases(draw, writer=Writer):
    # Hypothesis's own draws favour small kernels and near copies, which would test less.
    random = draw(st.randoms(use_true_random=True))
    runs = [
        (*random.choices(range(MAX_TRIPS + 1), k=3), random.choice([64, 77, 500])) for _ in range(4)
    ]
    return Case(writer(random).kernel(), [(3, 3, 3, 64), (0, 0, 0, 65), *runs])
