"""What a value that Python gave no name is called: a stem, and for most types a word after it.

The stem is the Python name of what the value is made from, or else of what it goes to.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from heapq import nsmallest
from typing import Any

from xdsl.ir import Block, Operation, SSAValue, Use

from ascpy.analysis.aliases import bindings, viewed
from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.traits import Allocates, Copies, Draws, has

_TYPE_WORDS = {
    **{types.LocalType: "local", types.GlobalType: "gm", types.RegisterType: "reg"},
    **{types.GmPointerType: "ptr", types.UbPointerType: "ptr"},
}
_OBJECT_WORDS = {
    **{"TPipe": "pipe", "TQue": "queue", "TQueBind": "queue", "TBuf": "buf", "TBufPool": "pool"},
    **{"LocalMemAllocator": "allocator", "TensorDesc": "desc", "ListTensorDesc": "list"},
    **{"MaskReg": "mask", "AddrReg": "offset"},
    **{"UnalignRegForLoad": "unaligned", "UnalignRegForStore": "unaligned"},
}
_ENDINGS = ("local", "gm", "reg", "ptr", "address", "queue", "que", "buf", "buffer")
_OPERATORS = {"add": "plus", "sub": "minus", "mul": "times", "div": "over", "floordiv": "over"}
# For arithmetic that is too long to put in words.
_RESULTS = {"add": "sum", "sub": "difference", "mul": "product", "div": "quotient"}
_RESULTS |= {"floordiv": "quotient", "mod": "remainder", "rem": "remainder"}
_CONSTANTS = {"0": "zero", "1": "one"}
_MAX_LENGTH = 28
# How many values away a name is looked for, and in how many uses of each.
_REACH, _MAX_USES = 5, 3


class ValueNames:
    """A parameter whose name is "" is called after the first argument that it is given."""

    def __init__(self, programs: Collection[Program]) -> None:
        self._programs = programs
        self._stem = cache(self._find_stem)

    @cached_property
    def _position(self) -> dict[Operation, int]:
        return {op: n for n, op in enumerate(op for each in self._programs for op in each.ops)}

    @cached_property
    def _functions(self) -> dict[str, Any]:
        functions: list[Any] = [program.function for program in self._programs]
        return {f.symbol.data: f for f in functions if type(f) is control.FuncOp}

    @cached_property
    def _arguments(self) -> dict[SSAValue, SSAValue]:
        found: dict[SSAValue, SSAValue] = {}
        for op in reversed(self._position):
            if type(op) is control.InvokeOp and op.symbol.data in self._functions:
                found.update(zip(self._functions[op.symbol.data].body.args, op.inputs, strict=True))
        return found

    def name(self, value: SSAValue) -> str:
        if name := python_name(value):
            return name
        op: Any = value.owner
        if isinstance(op, Block):
            return self.name(self._arguments[value]) if value in self._arguments else "i"
        kind: Any = getattr(value.type, "content", value.type)
        stem, word = self._stem(value, _REACH), _TYPE_WORDS.get(type(kind), "")
        if isinstance(kind, types.ObjectType):
            word = _OBJECT_WORDS[kind.data[0]]
        elif not stem:
            stem = _noun(kind) if word else self._kind_of_result(op, kind)
        elif viewed(value) is not None and word != "ptr":
            word = "view"
        elif self._is_only_another_dtype(value, stem):
            word = kind.dtype
        return stem if not word or stem.rpartition("_")[2] == word else f"{stem}_{word}".lstrip("_")

    def _is_only_another_dtype(self, value: SSAValue, stem: str) -> bool:
        """Whether the stem is the name of what it is converted from, or of a view of it."""
        op = value.owner
        if type(op) is values.ConvertOp:
            return stem == self._stem(op.source, _REACH - 1)
        results = [result for use in value.uses for result in use.operation.results]
        return any(viewed(each) is value and python_name(each) == stem for each in results)

    def _kind_of_result(self, op: Any, kind: Any) -> str:
        """Where no Python name is near."""
        if type(op) is values.ConvertOp:
            return self.name(op.source)
        if type(op) is values.ArithOp:
            return _RESULTS.get(op.operator.data, f"{op.operator.data}_result")
        if kind is types.BOOL:
            return "condition"
        return f"chosen_{_noun(kind)}" if isinstance(kind, types.ScalarType) else _noun(kind)

    def _find_stem(self, value: SSAValue, reach: int) -> str:
        """What it holds, whatever its type; "" if nothing says."""
        if name := python_name(value):
            stem, _, ending = name.rpartition("_")
            return stem if stem and ending in _ENDINGS else name
        if isinstance(value.owner, Block) or not reach:
            return self._stem(self._arguments[value], reach) if value in self._arguments else ""
        # A number is not called after where it goes, if that only leads to another's name.
        is_asked = reach == _REACH or not isinstance(value.type, types.ScalarType)
        uses = nsmallest(_MAX_USES * is_asked, value.uses, key=self._order)
        return (
            _first(map(_assigned_to, uses))
            or self._made_from(value, reach - 1)
            or _first(self._filled_with(use, reach - 1) for use in uses)
            or _first(self._passed_as(use, reach - 1) for use in uses)
        )

    def _order(self, use: Use) -> tuple[int, int]:
        return self._position.get(use.operation, len(self._position)), use.index

    def _made_from(self, value: SSAValue, reach: int) -> str:
        op: Any = value.owner
        match op:
            case values.ConstantOp():
                number = values.constant_of(value)
                is_plain = type(number) in (int, float) and 0 <= number < 10**6 and not number % 1
                return str(int(number)) if is_plain else ""
            case values.ConvertOp() | values.LoadOp():
                return self._stem(op.inputs[0], reach)
            case values.ItemOp():
                return (array := self._stem(op.place, reach)) and f"{array}_item"
            case values.ArithOp():
                stems = [self._stem(operand, reach) for operand in op.inputs]
                *left, right = [_CONSTANTS.get(stem, stem) for stem in stems]
                word = _OPERATORS.get(op.operator.data, op.operator.data)
                stem = "_".join([*left, word, right])
                is_plain = all(stems) and not stem[0].isdigit()
                return stem if is_plain and len(stem) <= _MAX_LENGTH else ""
            case values.DeclareOp():
                bound = sorted(bindings(value).items(), key=lambda item: self._position[item[0]])
                return _first(self._stem(source, reach) for _, source in bound)
            case control.InvokeOp():
                return f"{op.symbol.data.partition('.')[0]}_result"
        if viewed(value) is not None or has(op, Draws):
            return self._stem(op.inputs[0], reach)
        if not isinstance(op, IntrinsicOp) or has(op, Allocates):
            return ""
        # A method is told apart by its object, and a function by the mode that it is given.
        first = op.inputs[:1] if op.FORM.is_method else ()
        modes = [values.constant_of(v) for v in op.inputs if type(v.type) is types.EnumType]
        stem = _first(self._stem(v, reach) for v in first) or "".join(modes[:1]).lower()
        return f"{stem}_{_verb(op)}".lstrip("_")

    def _filled_with(self, use: Use, reach: int) -> str:
        """What a call that writes to it puts there."""
        call = use.operation
        if not isinstance(call, IntrinsicOp) or call.FORM.is_method:
            return ""
        if "w" not in call.FORM.param_at(use.index).access:
            return ""
        given = zip(call.FORM.params, call.inputs, strict=False)
        read = {p.name: v for p, v in given if p.access == "r" or p.kind == "element"}
        read.pop("mask", None)
        stem = _first(self._stem(source, reach) for source in read.values())
        kinds = {type(value.type) for value in (call.inputs[use.index], *read.values())}
        if stem and len(read) == 1 and len(kinds) == 2 and "start" not in read:
            # It only moves data from one kind of place to another.
            return _CONSTANTS.get(stem, f"constant_{stem}" if stem.isdigit() else stem)
        is_short = not stem[:1].isdigit() and len(stem) <= _MAX_LENGTH // 2
        return f"{stem * is_short}_{_verb(call)}".lstrip("_")

    def _passed_as(self, use: Use, reach: int) -> str:
        user: Any = use.operation
        if type(user) is control.YieldOp and (choice := user.parent_op()):
            return python_name(choice.results[0])
        for result in user.results if use.index == 0 else ():
            if viewed(result) is not None or has(user, Draws) or type(user) is values.ConvertOp:
                return self._stem(result, reach)
        if type(user) is control.InvokeOp and user.symbol.data in self._functions:
            return str(self._functions[user.symbol.data].names[use.index])
        if not isinstance(user, IntrinsicOp) or user.FORM.is_model_only:
            return ""
        param = user.FORM.param_at(use.index)
        if has(user, Copies) and param.name == "src":
            return self._stem(user.arg("dst"), reach)
        # A parameter that takes an object is called after its type, which says nothing new.
        return param.name if param.kind not in ("object", "rest") and param.name != "tensor" else ""


def python_name(value: SSAValue) -> str:
    owner: Any = value.owner
    if isinstance(owner, Block):
        owner = owner.parent_op()
        if type(owner) is control.FuncOp:
            return owner.names[owner.body.args.index(value)]
        return "" if owner.label == "_" else owner.label or ""
    return owner.label or (owner.field.data if type(owner) is values.MemberOp else "")


def _noun(kind: Any) -> str:
    """Of a record or a struct, as `shape`; of an array, as `uint64_items`."""
    if isinstance(kind, types.ArrayType):
        return f"{_noun(kind.data[0])}_items"
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", kind.data[0]).lower()


def _first(stems: Iterable[str]) -> str:
    return next(filter(None, stems), "")


def _verb(op: IntrinsicOp) -> str:
    called = op.INTRINSIC.name if op.FORM.constructs else op.INTRINSIC.title.rpartition(".")[2]
    return called.removeprefix("get_").removeprefix("create_").lower()


def _assigned_to(use: Use) -> str:
    """After a variable that takes it, or a loop that it bounds."""
    user: Any = use.operation
    if type(user) is control.ForOp:
        counter = python_name(user.body.args[0]).removesuffix("_step").strip("_") or "loop"
        return f"{counter}_{('start', 'end', 'step')[use.index]}"
    if type(user) is values.VarOp and user.label:
        is_array = isinstance(user.result.type.content, types.ArrayType)
        return f"{user.label}_item" if is_array else f"initial_{user.label}"
    if type(user) is values.StoreOp and use.index == 1 and (name := python_name(user.place)):
        return f"new_{name}"
    if type(user) is values.LoadOp:
        return user.label or ""
    is_counter = isinstance(user, IntrinsicOp) and user.FORM.param_at(use.index).kind == "counter"
    return "remaining" if is_counter else ""
