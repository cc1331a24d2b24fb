"""The ways into and out of a kernel, for the passes that leave the core as they found it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import takewhile

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascpy.analysis.control_flow import Edges, reachable, successors
from ascpy.dialects.asc.base import AscOp, all_ops, append, erase, ops_in
from ascpy.dialects.asc.control import FuncOp, InvokeOp, JumpOp, ReturnOp, returns_of


class KernelPaths:
    """`exits` are the kernel's returns; one stands for its end too."""

    def __init__(self, kernel: FuncOp, callees: dict[str, list[AscOp]]) -> None:
        self.kernel, self._callees = kernel, callees
        self.ops, self.exits = all_ops(kernel), returns_of(kernel)

    @cached_property
    def _edges(self) -> Edges:
        return {**successors(self.kernel), self.kernel: [self.ops[0]]}

    def doing(self, test: Callable[[AscOp], object]) -> list[AscOp]:
        """The ops that pass a test, or that call a function in which one does."""
        return [*self.each_doing(test)]

    def each_doing(self, test: Callable[[AscOp], object]) -> Iterator[AscOp]:
        symbols: set[str] = set()

        def does(op: AscOp) -> object:
            return op.symbol.data in symbols if type(op) is InvokeOp else test(op)

        for symbol, ops in self._callees.items():
            if any(map(does, ops)):
                symbols.add(symbol)
        return filter(does, self.ops)

    def after(
        self, starts: Collection[Operation], stops: Iterable[Operation] = ()
    ) -> set[Operation]:
        """What may follow one of `starts` with none of `stops` between. The kernel is its entry."""
        return reachable(self._edges, starts, set(stops).__contains__) if starts else set()

    def exits_after(
        self, starts: Collection[Operation], stops: Iterable[Operation] = ()
    ) -> list[ReturnOp]:
        stops = list(stops)
        opening = takewhile(lambda op: not (op.regions or isinstance(op, JumpOp)), self.ops)
        if starts and not stops and any(op in starts for op in opening):
            # Every path passes through it, which spares the search.
            return self.exits
        reached = self.after(starts, stops)
        return [leaving for leaving in self.exits if leaving in reached]


def paths_of_kernels(module: ModuleOp) -> Iterator[KernelPaths]:
    callees: dict[str, list[AscOp]] = {}
    for function in ops_in(module.body.block):
        assert isinstance(function, FuncOp)
        if function.kind.data != "kernel":
            callees[function.symbol.data] = all_ops(function)
            continue
        end = ReturnOp.make(location=function.location)
        if not isinstance(function.body.last_op, JumpOp):
            append(function.body, end)
        yield KernelPaths(function, callees)
        if end.parent is not None:
            erase(end)
