"""Carries a state forwards along every path through a function."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Generic, TypeVar

from xdsl.ir import Block, Operation

from ascpy.analysis.control_flow import Program, repeats
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, ops_in

State = TypeVar("State")


class Walk(ABC, Generic[State]):
    """A subclass says what a statement does to the state, and what holds where two paths meet.

    Methods may change the state that they are given. They return None where no path goes on.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        # What jumps bring to the end of each loop, helper or function, and to a next iteration.
        self._left: dict[Operation, State | None] = {}
        self._continued: dict[Operation, State | None] = {}

    @abstractmethod
    def step(self, op: AscOp, state: State) -> State:
        """For an op that is no control flow."""

    @abstractmethod
    def merge(self, a: State, b: State) -> State: ...

    @abstractmethod
    def repeat(self, loop: control.LoopOp, entry: State) -> State:
        """What holds at the top of every iteration. It calls `iterate` as often as it needs to."""

    def run(self, start: State) -> State | None:
        """What holds when the function is over."""
        end = self.block(self.program.body, start)
        return self.joined(end, self._left.pop(self.program.function, None))

    def joined(self, a: State | None, b: State | None) -> State | None:
        return b if a is None else a if b is None else self.merge(a, b)

    def block(self, block: Block, state: State | None) -> State | None:
        for op in ops_in(block):
            if state is None:
                break
            state = self.visit(op, state)
        return state

    def iterate(self, loop: control.RegionOp, top: State) -> State | None:
        """What one iteration hands to the next."""
        self._continued.pop(loop, None)
        return self.joined(self.block(loop.body, copy(top)), self._continued.pop(loop, None))

    def visit(self, op: AscOp, state: State) -> State | None:
        if (target := self.program.target.get(op)) is not None:
            arrivals = self._continued if type(op) is control.ContinueOp else self._left
            arrivals[target] = self.joined(arrivals.get(target), copy(state))
            return state if type(op) is control.ConditionOp else None
        if not isinstance(op, control.RegionOp):
            return self.step(op, state)
        if type(op) is control.IfOp:
            taken = self.block(op.then.block, copy(state))
            return self.joined(taken, self.block(op.otherwise.block, state))
        self._left.pop(op, None)
        if isinstance(op, control.LoopOp) and repeats(op):
            top = self.repeat(op, state)
            # Only a jump or its condition ends a `while`.
            end = top if type(op) is control.ForOp else None
        else:
            end = self.iterate(op, state)
        return self.joined(end, self._left.pop(op, None))
