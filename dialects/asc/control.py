"""Functions and structured control flow. The loops are our own because `scf` has no `break`."""

from collections.abc import Callable

from xdsl.dialects.builtin import ArrayAttr, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, Pure, RecursiveMemoryEffect

from ascpy.dialects.asc import types
from ascpy.dialects.asc.attributes import (
    CoreKindAttr,
    FunctionKindAttr,
    KernelTypeAttr,
    attribute_of,
    literal_of,
)
from ascpy.dialects.asc.base import AscOp, Place, ops_in, require
from ascpy.dialects.asc.values import is_integer


class RegionOp(AscOp):
    traits = traits_def(NoTerminator())

    @property
    def body(self) -> Block:
        return self.regions[0].block


class ScopeOp(RegionOp):
    """What `asc.return` leaves."""

    symbol = prop_def(StringAttr)
    arg_names = prop_def(ArrayAttr[StringAttr])

    @property
    def names(self) -> tuple[str, ...]:
        """What the Python function calls its arguments."""
        return tuple(name.data for name in self.arg_names)


class _AtTopLevel(IsolatedFromAbove):
    def verify(self, op: Operation) -> None:
        """Nothing is defined above a function, so the search of every operand is spared."""


@irdl_op_definition
class FuncOp(ScopeOp):
    name = "asc.func"
    kind = prop_def(FunctionKindAttr)
    # What runs it; a function of the host has none.
    core = opt_prop_def(CoreKindAttr)
    # The cores of a block, if an option names them or they include a cube core.
    cores = opt_prop_def(KernelTypeAttr)
    # Only a kernel with Tensors has the rest. The position and rank of each of those, and the
    # position and value of their lengths and strides in the launch that it is compiled for:
    tensors = opt_prop_def(ArrayAttr[ArrayAttr[IntAttr]])
    example = opt_prop_def(ArrayAttr[ArrayAttr[IntAttr]])
    # Formulas of its arguments: those that are true where it may run, and those that it has fixed.
    guards = opt_prop_def(ArrayAttr)
    statics = opt_prop_def(ArrayAttr)
    # For each argument that the passes added, its dtype and its elements for each core.
    workspace = opt_prop_def(ArrayAttr)
    # The UB that its tiles may take, if that is less than all.
    ub_bytes = opt_prop_def(IntAttr)
    region = region_def("single_block")
    traits = traits_def(_AtTopLevel())

    def drop_unused_arguments(self) -> None:
        named = list(zip(self.names, self.body.args, strict=True))
        self.properties["arg_names"] = attribute_of(tuple(n for n, arg in named if arg.first_use))
        for _, argument in named:
            if argument.first_use is None:
                self.body.erase_arg(argument)

    def verify_(self) -> None:
        require(len(self.arg_names) == len(self.body.args), "name each argument")
        tensors, example = ([*map(literal_of, held or ())] for held in (self.tensors, self.example))
        require(
            all(len(pair) == 2 for pair in (*tensors, *example)), "give a position and a number"
        )
        ends = [
            at + 2 * rank if min(at, rank) >= 0 else len(self.body.args) for at, rank in tensors
        ]
        require(
            max(ends, default=-1) < len(self.body.args), "a tensor lacks its lengths or strides"
        )

    def verify_place(self, place: Place) -> None:
        require(self.symbol.data not in place.functions, "the symbol is already defined")


@irdl_op_definition
class HelperOp(ScopeOp):
    """A helper traced in place, so that passes see through the call.

    `asc.return` leaves it. Its operands only say what the helper calls the values it was given.
    """

    name = "asc.helper"
    traits = traits_def(RecursiveMemoryEffect())
    args = var_operand_def()
    result = opt_result_def()
    region = region_def("single_block")

    def keep_operands(self, is_kept: Callable[[SSAValue], bool]) -> None:
        kept = [pair for pair in zip(self.names, self.inputs, strict=True) if is_kept(pair[1])]
        self.operands = [value for _, value in kept]
        self.properties["arg_names"] = attribute_of(tuple(name for name, _ in kept))

    def verify_(self) -> None:
        require(len(self.arg_names) == len(self.args), "name each operand")


@irdl_op_definition
class InvokeOp(AscOp):
    """A call to an `asc.func`."""

    name = "asc.invoke"
    symbol = prop_def(StringAttr)
    args = var_operand_def()
    result = opt_result_def()

    def verify_place(self, place: Place) -> None:
        require(self.symbol.data in place.functions, "the function must be defined above")
        expected = place.functions[self.symbol.data].regions[0].block.arg_types
        require(self.operand_types == expected, "the argument types differ")


@irdl_op_definition
class IfOp(RegionOp):
    """With a result, each branch ends in `asc.yield`."""

    name = "asc.if"
    traits = traits_def(RecursiveMemoryEffect())
    condition = operand_def(types.BOOL)
    result = opt_result_def(types.ScalarType)
    then = region_def("single_block")
    otherwise = region_def("single_block")

    def verify_place(self, place: Place) -> None:
        for region in self.regions if self.results else ():
            require(isinstance(region.block.last_op, YieldOp), "a branch lacks a yield")


class LoopOp(RegionOp):
    """What `asc.break` leaves."""


@irdl_op_definition
class ForOp(LoopOp):
    """Python's `range` loop. `direction` is the sign of the step, or 0 where that is unknown."""

    name = "asc.for"
    traits = traits_def(RecursiveMemoryEffect())
    direction = prop_def(IntAttr)
    start = operand_def(types.ScalarType)
    stop = operand_def(types.ScalarType)
    step = operand_def(types.ScalarType)
    region = region_def("single_block")

    def verify_(self) -> None:
        require(self.direction.data in (-1, 0, 1), "the direction must be -1, 0 or 1")
        require(all(map(is_integer, self.inputs)), "the bounds must be integers")
        is_alike = tuple(self.body.arg_types) * 3 == self.operand_types
        require(is_alike, "the counter and the bounds must have one type")


@irdl_op_definition
class WhileOp(LoopOp):
    """Repeats until its `asc.condition` is false or a jump leaves it.

    It may be there to never end, so an empty body does not make it dead.
    """

    name = "asc.while"
    region = region_def("single_block")


@irdl_op_definition
class OnceOp(LoopOp):
    """Runs once; it gives the jumps of an unrolled loop something to leave."""

    name = "asc.once"
    traits = traits_def(RecursiveMemoryEffect())
    region = region_def("single_block")


@irdl_op_definition
class ConditionOp(AscOp):
    name = "asc.condition"
    condition = operand_def(types.BOOL)

    def verify_place(self, place: Place) -> None:
        require(isinstance(self.parent_op(), WhileOp), "it belongs in an asc.while")


@irdl_op_definition
class YieldOp(AscOp):
    name = "asc.yield"
    traits = traits_def(IsTerminator(), Pure())
    value = operand_def(types.ScalarType)

    def verify_place(self, place: Place) -> None:
        parent = self.parent_op()
        is_branch = isinstance(parent, IfOp) and parent.result_types == self.operand_types
        require(is_branch, "it must give the result of an asc.if")


class JumpOp(AscOp):
    """Nothing follows a jump in its block."""

    traits = traits_def(IsTerminator())

    def verify_place(self, place: Place) -> None:
        require(place.loop is not None, "it is outside any loop")


@irdl_op_definition
class BreakOp(JumpOp):
    name = "asc.break"


@irdl_op_definition
class ContinueOp(JumpOp):
    name = "asc.continue"


@irdl_op_definition
class ReturnOp(JumpOp):
    name = "asc.return"
    value = opt_operand_def()

    def verify_place(self, place: Place) -> None:
        if isinstance(place.scope, HelperOp):
            is_result = place.scope.result_types == self.operand_types
            require(is_result, "it must give the helper's result")


def functions_of(module: ModuleOp) -> list[FuncOp]:
    return [op for op in ops_in(module.regions[0].block) if isinstance(op, FuncOp)]


def kernels_of(module: ModuleOp) -> list[FuncOp]:
    return [function for function in functions_of(module) if function.kind.data == "kernel"]


def returns_of(scope: AscOp) -> list[ReturnOp]:
    """The returns that leave this function or helper, rather than a helper inside it."""
    found = []
    for region in scope.regions:
        for op in ops_in(region.block):
            if isinstance(op, ReturnOp):
                found.append(op)
            elif not isinstance(op, HelperOp):
                found += returns_of(op)
    return found
