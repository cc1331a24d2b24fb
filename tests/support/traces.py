"""A kernel's IR with its overloads resolved, for the tests of the analyses."""

import textwrap

from xdsl.ir import SSAValue

import ascpy as asc
from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc.control import ForOp
from ascpy.dialects.intrinsics.traits import Prints
from ascpy.passes.pipeline import passes_through, run_pipeline
from support.kernels import define, gm

ADDRESS = "asc.GlobalAddress[asc.float32]"


class Trace:
    """`trace["x"]` is the value of that name, or the op of the statement `asc.printf("x")`."""

    def __init__(self, parameters, body, helpers="", through="resolve-overloads"):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        source = f"{textwrap.dedent(helpers)}\n@asc.jit\ndef kernel({parameters}):\n{body}"
        kernel = define(source, gm=gm, f32=asc.float32).kernel
        arguments = [
            asc.float32 if ADDRESS in each else 0 for each in parameters.split(",") if each
        ]
        self.module = kernel.trace(kernel.specialise(arguments, {}, launch=False))
        run_pipeline(self.module, passes_through(through))
        self.kernel = self.module.body.block.last_op
        self.program = Program(self.kernel)
        self._named = dict(zip(self.kernel.names, self.kernel.body.args, strict=True))
        for op in self.program.ops:
            if op.label:
                self._named[op.label] = op.body.args[0] if type(op) is ForOp else op.results[0]
        self._marks = {op: op.const("desc") for op in self.program.calls(Prints)}
        self._named |= {name: op for op, name in self._marks.items()}

    def __getitem__(self, name):
        return self._named[name]

    def marks(self, ops):
        """The texts of the `printf`s among them, sorted and joined."""
        return " ".join(sorted(self._marks[op] for op in ops if op in self._marks))

    def names(self, values: list[SSAValue]):
        return " ".join(sorted(name for name, value in self._named.items() if value in values))


def random_expression(generator, names, depth):
    """Integer arithmetic that uses at least one of the names, and never divides by zero."""
    if not depth:
        return generator.choice(names)
    a, b = (random_expression(generator, names, generator.randrange(depth)) for _ in "ab")
    k = generator.randint(2, 7)
    forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} * {k}", f"{a} - {k}", f"-{a}"]
    forms += [f"{a} // {k}", f"{a} % {k}", f"{a} & {k}", f"{a} >> 1", f"{a} << 2", f"abs({a})"]
    forms += [f"min({a}, {b})", f"max({a}, {k})", f"{a} % (abs({b}) + 1)"]
    return f"({generator.choice(forms)})"
