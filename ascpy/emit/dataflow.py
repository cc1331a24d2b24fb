"""Follows a number back through variables, choices and calls, to what computed it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in


class Meeting:
    """Stands for any of the values that reach one point by different paths."""

    owner = None

    def __init__(self, *sources: Any) -> None:
        self.sources = list(sources)


_State = dict[SSAValue, Meeting]


class Origins:
    def __init__(self, functions: Sequence[control.FuncOp]) -> None:
        # The ops that use their operands, and do not merely hand them on.
        self.users: list[AscOp] = []
        self._origins: dict[SSAValue, list[Any]] = defaultdict(list)
        self._functions = {function.prop("symbol"): function for function in functions}
        self._results: dict[Any, Meeting] = defaultdict(Meeting)
        for function in functions:
            self._function = function
            self._visit(function.body, {}, {})

    def of(self, value: SSAValue | Meeting) -> Sequence[Any]:
        """The values and meetings of which it is a copy; none if it is computed or in memory."""
        return value.sources if isinstance(value, Meeting) else self._origins.get(value, ())

    def _visit(self, block: Block, state: _State, loop: _State) -> None:
        """`loop` gathers all that the variables hold at the top and the exits of that loop."""
        for op in ops_in(block):
            if not self._hands_on(op, state):
                self.users.append(op)
            if isinstance(op, control.LoopOp):
                state.update({variable: Meeting(held) for variable, held in state.items()})
                inside = dict(state)
                self._visit(op.body, inside, state)
                _gather(state, inside)
            elif isinstance(op, control.JumpOp | control.ConditionOp):
                _gather(loop, state)
            elif op.regions:
                arms = [dict(state) for _ in op.regions]
                for region, arm in zip(op.regions, arms, strict=True):
                    self._visit(region.block, arm, loop)
                for variable, held in state.items():
                    if any(arm[variable] is not held for arm in arms):
                        state[variable] = Meeting(*(arm[variable] for arm in arms))

    def _hands_on(self, op: Any, state: _State) -> bool:
        kind = type(op)
        if kind is values.VarOp and _is_private_number(op):
            state[op.result] = Meeting(*op.inputs)
        elif kind is values.StoreOp and op.place in state:
            state[op.place] = Meeting(op.value)
        elif kind is values.LoadOp and op.place in state:
            self._origins[op.result].append(state[op.place])
        elif kind is control.YieldOp:
            self._origins[op.parent_op().results[0]].append(op.value)
        elif kind is control.ReturnOp and self._function.prop("kind") == "helper":
            self._results[self._function].sources += op.inputs
        elif kind is control.InvokeOp:
            callee = self._functions[op.prop("symbol")]
            for parameter, argument in zip(callee.body.args, op.inputs, strict=True):
                self._origins[parameter].append(argument)
            for result in op.results:
                self._origins[result].append(self._results[callee])
        else:
            return False
        return True


def _gather(loop: _State, state: _State) -> None:
    for variable, held in loop.items():
        if state[variable] is not held:
            held.sources.append(state[variable])


def _is_private_number(variable: values.VarOp) -> bool:
    accesses = (values.LoadOp, values.StoreOp)
    return isinstance(variable.result.type.content, types.ScalarType) and all(
        type(use.operation) in accesses for use in variable.result.uses
    )
