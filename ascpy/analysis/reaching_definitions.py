"""Follows a number back through variables, choices and calls, to what computed it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.analysis.dataflow import Walk
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp


class Meeting:
    """Stands for any of the values that reach one point by different paths."""

    owner = None

    def __init__(self, *sources: Any) -> None:
        self.sources = list(sources)


_Held = dict[SSAValue, Meeting]


class Definitions:
    def __init__(self, functions: Sequence[control.FuncOp]) -> None:
        self.programs = [Program(function) for function in functions]
        # The ops that use their operands, and do not merely hand them on.
        self.users: list[AscOp] = []
        self._copied: dict[SSAValue, list[Any]] = defaultdict(list)
        self._results: dict[Operation, Meeting] = defaultdict(Meeting)
        for program in self.programs:
            variables = _Variables(program, self._copied)
            self.users += [op for op in program.ops if not self._hands_on(op, variables)]
            if variables.private:
                variables.run({})

    def of(self, value: SSAValue | Meeting) -> Sequence[Any]:
        """The values and meetings of which it is a copy; none if it is computed or in memory."""
        return value.sources if isinstance(value, Meeting) else self._copied.get(value, ())

    def _hands_on(self, op: Any, variables: "_Variables") -> bool:
        kind, program = type(op), variables.program
        function: Any = program.function
        if kind is control.YieldOp:
            self._copied[op.parent_op().results[0]].append(op.value)
        elif kind is control.ReturnOp and function.kind.data == "helper":
            self._results[function].sources += op.inputs
        elif kind is control.InvokeOp:
            callee = program.callees[op.symbol.data]
            for parameter, argument in zip(callee.body.args, op.inputs, strict=True):
                self._copied[parameter].append(argument)
            for result in op.results:
                self._copied[result].append(self._results[callee])
        else:
            return op in variables.private
        return True


class _Variables(Walk[_Held]):
    """Notes in `copied` what each load may find, in the numbers that only loads and stores use."""

    def __init__(self, program: Program, copied: dict[SSAValue, list[Any]]) -> None:
        super().__init__(program)
        self.copied = copied
        # Those variables, with their loads and stores.
        self.private: set[Operation] = set()
        for op in program.ops:
            if type(op) is values.VarOp and isinstance(op.result.type.content, types.ScalarType):
                users = [use.operation for use in op.result.uses]
                if all(type(user) in (values.LoadOp, values.StoreOp) for user in users):
                    self.private.update((op, *users))

    def step(self, op: AscOp, state: _Held) -> _Held:
        if op in self.private:
            if type(op) is values.LoadOp:
                self.copied[op.result].append(state[op.place])
            elif type(op) is values.StoreOp:
                state[op.place] = Meeting(op.value)
            else:
                state[op.results[0]] = Meeting(*op.inputs)
        return state

    def merge(self, a: _Held, b: _Held) -> _Held:
        return {v: held if held is b[v] else Meeting(held, b[v]) for v, held in a.items() if v in b}

    def repeat(self, loop: control.LoopOp, entry: _Held) -> _Held:
        """One iteration is enough, since a meeting can be given more sources afterwards."""
        top = {variable: Meeting(held) for variable, held in entry.items()}
        if (end := self.iterate(loop, top)) is not None:
            for variable, held in top.items():
                held.sources.append(end[variable])
        return top
