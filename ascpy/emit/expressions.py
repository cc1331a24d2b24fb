"""Spells values as C++ expressions."""

from collections.abc import Sequence
from functools import cache
from string import Formatter
from typing import Any

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics import schema
from ascpy.dialects.intrinsics.traits import Gives, Result, has
from ascpy.emit import cpp, spelling
from ascpy.emit.cpp import Braces, Call, Expression, Infix, Item, Member, Name, Template
from ascpy.emit.file_scope import FILE_CONSTANT
from ascpy.emit.scalar_operators import ScalarOperators
from ascpy.emit.spelling import ZERO, number, quoted

# No array is so long, and the bytes of a longer offset could wrap around to a valid address.
_MAX_OFFSET = 2**59
_UB_ADDRESS = Gives(Result.UB_ADDRESS)


@cache
def _holes(spelt: str) -> list[tuple[str, str, bool]]:
    """Each text of a row's, the parameter that follows it, and whether it asks for its dtype."""
    parts = [(text, field or "") for text, field, _, _ in Formatter().parse(spelt)]
    return [(text, field.removesuffix(".T"), field.endswith(".T")) for text, field in parts]


@cache
def _roles(form: schema.Form) -> tuple[list[schema.Param], list[schema.Param]]:
    """The parameters that are template arguments, and those that the call takes in order."""
    holes = [
        hole
        for spelt in (form.cpp, *form.template, *form.optional_template)
        for hole in _holes(spelt)
    ]
    named = {name for _, name, is_dtype in holes if not is_dtype}
    return (
        [param for param in form.params if param.name in named and param.compile_time],
        [param for param in form.params if param.name not in (*named, form.ignored, *form.members)],
    )


def _content(place: Any) -> Any:
    return place.type.content


class Expressions(ScalarOperators):
    def computed(self, op: Any) -> Expression:
        match op:
            case values.ConstantOp():
                (result,) = op.results
                spelt = spelling.constant(constant_of(result), result.type)
                return self.known.setdefault(result, spelt)
            case IntrinsicOp():
                return self.intrinsic(op)
            case values.ArithOp():
                return self.arithmetic(op)
            case values.ConvertOp():
                return self.conversion(op)
            case values.LoadOp():
                return self.of(op.place)
            case values.OffsetOp():
                return self.offset(op)
            case values.MemberOp():
                self.file.types.of(struct := _content(op.place))
                field = self.file.types.structs[struct].fields[op.field.data]
                return Member(self.of(op.place), field.name)
            case values.ItemOp():
                array, index = self.of(op.place), self.bare(op.index)
                if self.file.checks and constant_of(op.index) is None:
                    length = number(_content(op.place).data[1])
                    index = self.check("Index", index, length, quoted(str(array)))
                return Item(array, index)
            case values.AddressOfOp():
                pointer = cpp.Parenthesised(self.file.types.of(op.result.type))
                return cpp.Prefix(pointer, Call(Member(self.of(op.tensor), "GetPhyAddr")))
            case values.ListOp():
                return Braces(map(self.of, op.inputs))
            case values.MaskPlaceholderOp():
                return Name("AscendC::MASK_PLACEHOLDER")
            case control.IfOp():
                return self.choice(op)
        callee = self.file.callees[op.symbol.data]
        if callee.is_vf:
            return Call(Template("asc_vf_call", callee.name), *map(self.of, op.inputs))
        return Call(callee.name, *map(self.bare, op.inputs))

    def offset(self, op: values.OffsetOp) -> Expression:
        base, offset, kind = self.of(op.inputs[0]), self.bare(op.inputs[1]), type(op.result.type)
        if kind is types.GmPointerType or kind is types.UbPointerType:
            if self.file.checks:
                offset = self.in_range(op.offset, offset, -_MAX_OFFSET, _MAX_OFFSET, "an offset")
            return Infix(base, "+", offset)
        if self.file.checked and kind is types.LocalType and constant_of(op.offset) is None:
            what = quoted("the offset of a view")
            offset = self.check("Fit", offset, what, kind=Name("uint32_t"))
        return Item(base, offset)

    def choice(self, op: control.IfOp) -> Expression:
        test = self.of(op.condition)
        results = [region.block.last_op.inputs[0] for region in op.regions]  # type: ignore[union-attr]
        yes, no = map(self.of, results)
        if op.results[0].type is types.BOOL and constant_of(results[1]) is False:
            return test if constant_of(results[0]) is True else Infix(test, "&&", yes)
        if op.results[0].type is types.BOOL and constant_of(results[0]) is True:
            return Infix(test, "||", no)
        return cpp.Conditional(test, yes, no)

    def intrinsic(self, op: IntrinsicOp) -> Expression:
        form = op.FORM
        if form.on_model and self.file.checked:
            return Call(form.on_model, *map(self.of, op.inputs))
        arguments = self.arguments(op)
        if has(op, FILE_CONSTANT):
            return self.file.constant(op.results[0].type, [*map(constant_of, op.inputs)], arguments)
        if form.constructs:
            return Call(self.file.types.of(op.results[0].type), *arguments)
        if not form.cpp:
            return arguments[0]
        template: Sequence[str] = form.template
        if form.optional_template and not template:
            is_usual = all(op.const(param.name) == param.default for param in _roles(form)[0])
            template = () if is_usual else form.optional_template
        callee = self.spliced(op, form.cpp)
        if template:
            callee = Template(callee, *[self.spliced(op, each) for each in template])
        call = Call(callee, *arguments)
        if self.file.checked and has(op, _UB_ADDRESS):
            return self.check("UbAddress", call)
        return call

    def arguments(self, op: IntrinsicOp) -> list[Expression]:
        if op.FORM.arguments:
            return [self.spliced(op, each) for each in op.FORM.arguments]
        return [each for param in _roles(op.FORM)[1] for each in self.passed(op, param)]

    def passed(self, op: IntrinsicOp, param: schema.Param) -> list[Expression]:
        position = op.FORM.positions[param.name]
        if param.kind == "rest":
            return list(map(self.exact, op.inputs[position:]))
        given = op.inputs[position]
        if param.kind == "element":
            return [self.exact(given)]
        if op.INTRINSIC.in_vector_function and isinstance(given.type, types.DtypeType):
            return [spelling.scalar_type(given.type.dtype, in_registers=True)]
        spelt = self.of(given).bare
        # A plain 0 would fit the bit-mask overload's pointer just as well.
        is_ambiguous = param.name == "mask" and param.detail != "uint32" and spelt == ZERO
        return [Braces([ZERO], "uint64_t") if is_ambiguous else spelt]

    def spliced(self, op: IntrinsicOp, spelt: str | schema.Braced) -> Expression:
        """What a row spells, with the operands that it names."""
        if isinstance(spelt, schema.Braced):
            return Braces([self.spliced(op, item) for item in spelt.items], spelt.type)
        if "{" not in spelt:
            return Name(spelt)
        parts: list[cpp.Part] = []
        for text, name, is_dtype in _holes(spelt):
            parts.append(text)
            if is_dtype:
                parts.append(spelling.element_type(op.arg(name).type))
            elif name:
                parts += self.passed(op, op.FORM.params[op.FORM.positions[name]])
        return cpp.Spliced(*parts)
