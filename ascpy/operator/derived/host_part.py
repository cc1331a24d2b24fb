"""The host's part of an operator's trace: its arithmetic on shapes, and the checks that it can.

The host runs no loop of the device's. It makes the checks of the first and the last iteration.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.base import AscOp, all_ops, erase, ops_in
from ascpy.dialects.intrinsics.traits import has
from ascpy.dialects.tile import loops
from ascpy.language.builder import Builder, current
from ascpy.language.location import located
from ascpy.language.printing import format_arguments
from ascpy.language.scalar import Scalar, convert, logical_not
from ascpy.language.traced import call
from ascpy.operator.derived.sides import Sides, is_check
from ascpy.operator.host_values import ASSERTS, host_value
from ascpy.passes.copying import copy_of
from ascpy.passes.tile.writing import branch, choose, minimum, number, ssa


class Copies(dict[SSAValue, SSAValue]):
    """Stand-ins in the function that is being built, which has constants of its own."""

    def get(self, value: SSAValue, default: Any = None) -> Any:
        op = value.owner
        if type(op) is values.ConstantOp:
            return current().constant(literal_of(op.value), value.type)
        return super().get(value, default)

    def __missing__(self, value: SSAValue) -> SSAValue:
        if (found := self.get(value)) is None:
            raise KeyError(value)
        return found  # type: ignore[no-any-return]

    def add(self, op: AscOp) -> AscOp:
        made = copy_of(op, self)
        for each in (made, *all_ops(made)):
            if type(each) is control.HelperOp:
                # Its operands only give names, and some are the device's.
                each.keep_operands(set(self.values()).__contains__)
        current().blocks[-1].add_op(made)
        return made


def reject_unless(test: Any, text: str, *numbers: Any) -> None:
    """The numbers go into each `{}`."""
    message, arguments = format_arguments(text.replace("%", "%%").replace("{}", "%d"), numbers)
    call("assert", test, message, *arguments)


class HostPart:
    """`function` takes the inputs and attributes, and `results` are values that it ends with."""

    def __init__(self, function: control.FuncOp, results: Mapping[Any, SSAValue]) -> None:
        self.function, self.results = function, results

    def replay(self, given: Mapping[str, SSAValue], checks: bool = True) -> dict[Any, SSAValue]:
        """Adds its ops to the function that is being built, and gives its results there."""
        copies = Copies(zip(self.function.body.args, map(given.get, self.function.names)))  # type: ignore[arg-type]  # noqa: B905
        for op in ops_in(self.function.body):
            if type(op) is not values.ConstantOp:
                made = copies.add(op)
                for each in () if checks else (made, *all_ops(made)):
                    if has(each, ASSERTS):
                        erase(each)
        return {key: copies[value] for key, value in self.results.items()}


class HostSlicer:
    """Copies into the function that is being built. With `stretches`, a length of 1 broadcasts."""

    def __init__(self, sides: Sides, given: Mapping[SSAValue, SSAValue], stretches: bool) -> None:
        self._sides, self._stretches, self.copies = sides, stretches, Copies(given)
        # The checks that the device need not make again, and what every launch is sure to pass.
        self.checked: set[AscOp] = set()
        self.certain: list[AscOp] = []
        # What differs between iterations, and the tests that a tile loop around has any.
        self._varying: set[SSAValue] = set()
        self._has_steps: list[Any] = []
        self._is_repeat = self._is_chosen = self._may_have_left = False
        self._keep: dict[SSAValue, SSAValue] = {}

    def run(self, wanted: Iterable[SSAValue]) -> Callable[..., SSAValue]:
        """Gives what finds a wanted value, or one of several equal ones; 0 if none was made."""
        builder, kernel = current(), self._sides.kernel
        has_returns = bool(control.returns_of(kernel))
        for value in wanted:
            op = value.owner
            is_at_hand = isinstance(op, Block | values.ConstantOp) or (
                op.parent is kernel.body and not has_returns
            )
            if not is_at_hand and value not in self._keep:
                zero = [builder.constant(0, value.type)] if values.is_integer(value) else []
                variable = builder.add(values.VarOp, zero, types.PlaceType.of(value.type))
                variable.label = op.label  # type: ignore[union-attr]
                self._keep[value] = variable.result
        if has_returns:
            builder.open(Block())
        self._depth = len(builder.blocks)
        self._copy(kernel.body)
        if has_returns:
            builder.add(control.HelperOp, (), None, [builder.close()], symbol="host", arg_names=())

        def found(*alike: SSAValue) -> SSAValue:
            if at_hand := [value for value in alike if value not in self._keep]:
                return self.copies[at_hand[0]]
            loads = [builder.add(values.LoadOp, [self._keep[v]], v.type).result for v in alike]
            # Those that were made are equal.
            return reduce(lambda a, b: (Scalar.of(a) | Scalar.of(b)).ssa, loads)

        return found

    def _copy(self, block: Block) -> None:
        for op in ops_in(block):
            with located(op.location):
                self._copy_op(op)
            for value in op.results:
                if value in self._keep:
                    current().add(values.StoreOp, [self._keep[value], self.copies[value]])

    def _is_varying(self, op: AscOp) -> bool:
        inputs = (value for each in (op, *all_ops(op)) for value in each.inputs)
        return not self._varying.isdisjoint(inputs) or (
            self._is_chosen and not op.results and not op.regions
        )

    def _copy_op(self, op: Any) -> None:
        sides = self._sides
        if type(op) is values.ConstantOp or isinstance(op, loops.StepOp):
            return
        if type(op) is control.ReturnOp:
            current().add(control.ReturnOp)
            self._may_have_left = True
        elif op not in sides.on_device and (is_check(op) or type(op) is loops.BroadcastOp):
            self._check(op)
        elif op not in sides.on_device:
            self._copy_plain(op)
        elif type(op) is control.IfOp and not sides.is_repeated(op):
            outer = self._is_chosen
            self._is_chosen |= op.condition in self._varying
            arms = [partial(self._copy, region.block) for region in op.regions]
            branch(number(self.copies[op.condition]), *arms)
            self._is_chosen = outer
        elif op.regions and not sides.is_repeated(op):
            self._copy(op.body)
        elif type(op) is control.ForOp and self._has_plain_steps(op):
            self._ends_of_for(op)
        elif type(op) is loops.TileLoopOp and self._has_plain_steps(op):
            self._ends_of_tiles(op)

    def _copy_plain(self, op: AscOp) -> None:
        if type(op) is control.YieldOp:
            return
        is_varying = self._is_varying(op)
        if is_varying or self._is_chosen:
            places = (values.root_of(v) for o in (op, *all_ops(op)) for v in o.inputs)
            self._varying.update(op.results)
            self._varying.update(v for v in places if self._sides.is_local(v))
        elif op.regions:
            self.checked.update(filter(is_check, all_ops(op)))
        for inner in all_ops(made := self.copies.add(op)):
            if type(inner) in (loops.RequireOp, loops.BroadcastOp):
                self._spell_in_place(inner)
        if not (is_varying or self._is_repeat) and self._sides.may_fault(op):
            test = host_value("evaluated", "", types.BOOL, Scalar.of(made.results[0]))
            reject_unless(Scalar.of(test), "")

    def _spell_in_place(self, op: Any) -> None:
        """A check of tile code that the host's own branch or loop has."""
        builder, block = current(), Block()
        with builder.appending_to(block), located(op.location):
            found = self._spelt(op, [*map(number, op.inputs)], lambda test: test)
        for made in ops_in(block):
            op.parent.insert_op_before(block.detach_op(made), op)
        if found is not None:
            op.result.replace_all_uses_with(found)
        erase(op)

    def _check(self, op: Any) -> None:
        is_varying = self._is_varying(op)
        self._varying.update(op.results if is_varying else ())

        def relaxed(test: Any) -> Any:
            for has_steps in self._has_steps if is_varying else ():
                test = logical_not(has_steps) | test
            return True if self._is_repeat and not is_varying else test

        if has(op, ASSERTS):
            if (test := relaxed(number(self.copies[op.inputs[0]]))) is not True:
                self.copies.add(op).operands[0] = ssa(test, "bool")
        else:
            given = [number(self.copies[value]) for value in op.inputs]
            self.copies.update(zip(op.results, [self._spelt(op, given, relaxed)], strict=False))
        if not is_varying:
            self.checked.add(op)
            if len(current().blocks) == self._depth and not self._may_have_left:
                self.certain.append(op)

    def _spelt(self, op: Any, given: Sequence[Any], relaxed: Callable[[Any], Any]) -> Any:
        if type(op) is loops.RequireOp:
            test, *numbers = given
            text, found = f"{op.literal('problem')}; {op.literal('fix')}", None
        else:
            first, second = numbers = list(given)
            test, found = first == second, ssa(second)
            text = "dimensions of {} and {} elements do not broadcast"
            if self._stretches:
                test = test | (first == 1)
                if op.onto is None:
                    test, found = test | (second == 1), ssa(choose(second == 1, first, second))
        if (test := relaxed(test)) is not True:
            reject_unless(test, text, *numbers)
        return found

    def _has_plain_steps(self, op: Any) -> bool:
        inside = all_ops(op)
        has_jumps = any(
            isinstance(each, control.JumpOp) and each in self._sides.on_device for each in inside
        ) or any(_leaves(each, op) for each in inside)
        is_rising = type(op) is not control.ForOp or op.direction.data == 1
        has_checks = any(is_check(each) or type(each) is loops.BroadcastOp for each in inside)
        has_checks |= any(map(self._sides.may_fault, inside))
        is_known = self._sides.unknown.isdisjoint(op.inputs)
        return has_checks and is_known and is_rising and not has_jumps

    def _at_both_ends(self, body: Block, *ends: Mapping[SSAValue, Any]) -> None:
        outer = self._is_repeat
        for end in ends:
            self._varying.update(end)
            self.copies.update({v: ssa(n, types.dtype_of(v)) for v, n in end.items()})
            self._copy(body)
            self._is_repeat = True
        self._is_repeat = outer

    def _ends_of_for(self, op: control.ForOp) -> None:
        start, stop, step = (convert(number(self.copies[v]), "int64") for v in op.inputs)
        counter, outer = op.body.args[0], self._is_chosen
        self._is_chosen |= not self._varying.isdisjoint(op.inputs)

        def both() -> None:
            last = start + (stop - 1 - start) // step * step
            self._at_both_ends(op.body, {counter: start}, {counter: last})

        branch(start < stop, both)
        self._is_chosen = outer

    def _ends_of_tiles(self, op: loops.TileLoopOp) -> None:
        """Where the compiler cuts the tiles, any cut must do, and so does none."""
        first: dict[SSAValue, Any] = {}
        last: dict[SSAValue, Any] = {}
        has_steps: Any = True
        for axis, given, fixed in zip(op.body.args, op.extents, op.literal("sizes"), strict=True):
            extent, most = number(self.copies[given]), fixed or op.literal("most")
            has_steps = has_steps & (extent > 0)
            start = (extent - 1) // most * most if most else 0
            for step in (use.operation for use in axis.uses):
                if isinstance(step, loops.StepOp):
                    is_start = type(step) is loops.StartOp
                    first[step.result] = (
                        0 if is_start else (minimum(extent, most) if most else extent)
                    )
                    last[step.result] = start if is_start else extent - start
        self._has_steps.append(has_steps)
        self._at_both_ends(op.body, first, last)
        self._has_steps.pop()


def _leaves(jump: AscOp, loop: AscOp) -> bool:
    """Whether it is a `break` or a `continue` of that loop."""
    if not isinstance(jump, control.BreakOp | control.ContinueOp):
        return False
    while not isinstance(jump := jump.parent_op(), control.LoopOp):  # type: ignore[assignment]
        pass
    return jump is loop


def host_function(
    parameters: Mapping[str, Any], symbol: str, where: Any, write: Callable[[dict[str, Any]], Any]
) -> control.FuncOp:
    """`write` gets the arguments by name, and adds the body."""
    builder, body = Builder(), Block(arg_types=parameters.values())
    with builder.installed(), builder.function("host", body), located(where):
        write(dict(zip(parameters, body.args, strict=True)))
    names = tuple(parameters)
    return control.FuncOp.make(
        (), None, where, [body], symbol=symbol, kind="kernel", arg_names=names
    )
