"""What every op of our dialects shares: one syntax, a Python name, and quick construction."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, StringAttr, UnknownLoc
from xdsl.ir import (
    Attribute,
    Block,
    IRNode,
    Operation,
    OpOperands,
    OpResult,
    Region,
    SSAValue,
    SSAValues,
)
from xdsl.irdl import BaseAttr, IRDLOperation
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc.attributes import (
    EnumAttr,
    Literal,
    attribute_of,
    literal_of,
    parse_literal,
    print_literal,
)
from ascpy.dialects.asc.nominal import Nominal

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer

_NO_RESULTS: SSAValues[OpResult] = SSAValues()
_UNKNOWN = UnknownLoc()
_set_operands = vars(Operation)["operands"].fset


class _Operands(OpOperands):
    """xDSL changes an operand through this view, which keeps `inputs` in step."""

    def __init__(self, op: "AscOp") -> None:
        super().__init__(op)
        self.op = op

    def __setitem__(self, idx: int, operand: SSAValue) -> None:
        super().__setitem__(idx, operand)
        self.op.inputs = tuple(self)


class Place(NamedTuple):
    """What surrounds an op."""

    # The functions above it, by symbol.
    functions: "dict[str, AscOp]"
    # What `asc.return` and `asc.break` would leave.
    scope: "AscOp | None" = None
    loop: "AscOp | None" = None


class AscOp(IRDLOperation, metaclass=Nominal):
    """Printed `asc.name(operands) <{properties}> as "python_name" : result { regions }`."""

    if TYPE_CHECKING:
        # The operands as a tuple, which is several times faster to read than xDSL's view of them.
        # IRDL would take the annotation for a field.
        inputs: tuple[SSAValue, ...]

    # What xDSL's do, without a Python call for each look-up of an op.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def make(
        cls,
        operands: Sequence[SSAValue] = (),
        result: Attribute | tuple[Attribute, ...] | None = None,
        location: LocationAttr | None = None,
        blocks: Sequence[Block] = (),
        **properties: "Literal | None",
    ) -> Self:
        """The one fast builder: it does what `create` does, at half the cost."""
        op = cls.__new__(cls)
        if result is None:
            op.results = _NO_RESULTS
        elif isinstance(result, tuple):
            op.results = SSAValues([OpResult(kind, op, n) for n, kind in enumerate(result)])
        else:
            op.results = SSAValues((OpResult(result, op, 0),))
        op.properties = {}
        for key, value in properties.items():
            if value is not None:
                op.properties[key] = cls.property_of(key, value)
        op.attributes = {}
        op.location = location or _UNKNOWN
        op.regions = ()
        op.inputs = tuple(operands)
        _set_operands(op, operands)
        for block in blocks:
            op.add_region(Region(block))
        return op

    @classmethod
    def property_of(cls, key: str, value: Literal) -> Attribute:
        """A Python value as an attribute; where an enumeration is declared, it names a member."""
        members = _enumerations(cls).get(key)
        if members is None:
            return attribute_of(value)
        if value not in members:
            known = ", ".join(map(str, members))
            raise VerifyException(f"unknown {key} {value!r}; the {key} must be one of {known}")
        return members[value]

    @property
    def operands(self) -> OpOperands:
        return _Operands(self)

    @operands.setter
    def operands(self, new: Sequence[SSAValue]) -> None:
        self.inputs = tuple(new)
        _set_operands(self, self.inputs)

    def is_ancestor(self, op: IRNode) -> bool:
        """Each insertion asks this, and xDSL climbs to the module even for an op with no body."""
        return super().is_ancestor(op) if self.regions else op is self

    def verify_place(self, place: "Place") -> None:
        """The rules on where it stands, and on what its regions hold.

        `verify_` has the rest. Its verdict on an op without regions is remembered, and so may
        depend only on the properties, the types, and which operands are constants.
        """

    @property
    def label(self) -> str | None:
        """The Python name of the result, or of a loop's counter."""
        held = self.attributes.get("label")
        return held.data if type(held) is StringAttr else None

    @label.setter
    def label(self, name: str | None) -> None:
        if name is None:
            self.attributes.pop("label", None)
        else:
            self.attributes["label"] = attribute_of(name)

    def print(self, printer: "Printer") -> None:
        with printer.in_parens():
            printer.print_list(self.operands, printer.print_ssa_value)
        if self.properties:

            def entry(key: str) -> None:
                printer.print_string(f"{key} = ")
                print_literal(printer, literal_of(self.properties[key]))

            with printer.delimited(" <{", "}>"):
                printer.print_list(self.properties, entry)
        if self.label is not None:
            printer.print_string(" as ")
            print_literal(printer, self.label)
        for result in self.results:
            printer.print_string(" : ")
            printer.print_attribute(result.type)
        for region in self.regions:
            printer.print_string(" ")
            if region.block.args:
                with printer.delimited("(", ") "):
                    printer.print_list(region.block.args, lambda arg: _print_argument(printer, arg))
            printer.print_region(region, print_entry_block_args=False, print_empty_block=False)

    @classmethod
    def parse(cls, parser: "Parser") -> Self:
        def operand() -> SSAValue:
            use = parser.parse_unresolved_operand()
            if use.operand_name not in parser.ssa_values:
                parser.raise_error(f"%{use.operand_name} is not defined here", use.span)
            return parser.ssa_values[use.operand_name][0]

        def entry() -> tuple[str, Attribute]:
            key = parser.parse_identifier()
            parser.parse_punctuation("=")
            start, value = parser.pos, parse_literal(parser)
            try:
                return key, cls.property_of(key, value)
            except VerifyException as error:
                parser.raise_error(f"{cls.name} is invalid: {error}", start)

        operands = parser.parse_comma_separated_list(parser.Delimiter.PAREN, operand)
        properties = []
        if parser.parse_optional_punctuation("<"):
            properties = parser.parse_comma_separated_list(parser.Delimiter.BRACES, entry)
            parser.parse_punctuation(">")
        label = str(parse_literal(parser)) if parser.parse_optional_keyword("as") else None
        results = []
        while parser.parse_optional_punctuation(":"):
            results.append(parser.parse_type())
        regions = []
        for _ in cls.get_irdl_definition().regions:
            arguments = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_argument
            )
            regions.append(parser.parse_region(arguments or []))
        op = cls.create(
            operands=operands, result_types=results, properties=dict(properties), regions=regions
        )
        op.label = label
        return op


@cache
def _enumerations(kind: type[AscOp]) -> dict[str, dict[Literal, Attribute]]:
    """For each property that is declared as an enumeration, the attribute of each member."""
    found = {}
    for key, declared in getattr(kind.get_irdl_definition(), "properties", {}).items():
        if isinstance(declared.constr, BaseAttr) and issubclass(declared.constr.attr, EnumAttr):
            held: Any = declared.constr.attr
            found[key] = {member: held(member) for member in held.HOLDS}
    return found


def _print_argument(printer: "Printer", argument: SSAValue) -> None:
    printer.print_ssa_value(argument)
    printer.print_string(": ")
    printer.print_attribute(argument.type)


_string_attr, _int_attr = cache(StringAttr), cache(IntAttr)


def location(file: str, line: int, column: int) -> FileLineColLoc:
    """Skips the constructor's verification, which costs more than building an op."""
    made = object.__new__(FileLineColLoc)
    vars(made).update(filename=_string_attr(file), line=_int_attr(line), column=_int_attr(column))
    return made


class InvalidOpError(Exception):
    def __init__(self, op: Operation, message: str) -> None:
        super().__init__(f"{op.name} is invalid: {message}")
        self.op = op


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def ops_in(block: Block) -> list[AscOp]:
    """The ops of a block as a list, safe to iterate while the block changes."""
    found = []
    op: Any = block.first_op
    while op is not None:
        found.append(op)
        op = op.next_op
    return found


def all_ops(root: Operation) -> list[AscOp]:
    """Every op under `root` in program order; several times faster than `walk`."""
    found: list[AscOp] = []
    # Where to go on in each block that is begun, or not yet begun.
    pending: list[Any] = [region.block.first_op for region in reversed(root.regions)]
    while pending:
        op = pending.pop()
        while op is not None:
            found.append(op)
            if op.regions:
                pending += [op.next_op, *[region.block.first_op for region in op.regions[::-1]]]
                break
            op = op.next_op
    return found


def insert_before(anchor: Operation, op: Operation) -> None:
    assert anchor.parent is not None
    anchor.parent.insert_op_before(op, anchor)


def insert_after(anchor: Operation, op: Operation) -> None:
    assert anchor.parent is not None
    anchor.parent.insert_op_after(op, anchor)


def move_before(anchor: Operation, op: Operation) -> None:
    assert op.parent is not None
    insert_before(anchor, op.parent.detach_op(op))


def erase(op: Operation) -> None:
    """Its users, if it has any, must go too."""
    Rewriter.erase_op(op, safe_erase=False)


def replace(old: Operation, new: Operation) -> None:
    """Puts `new` in the place of `old`, with its location and name, which xDSL would drop.

    The results of `old` live on as those of `new`: a tensor may have thousands of uses to move.
    """
    new.location, new.attributes = old.location, old.attributes
    insert_before(old, new)
    for result, stand_in in zip(old.results, new.results, strict=True):
        stand_in.replace_all_uses_with(result)
        result.op, stand_in.op = new, old
        retype(result, stand_in.type)
    old.results, new.results = new.results, old.results
    erase(old)


def retype(value: SSAValue, kind: Attribute) -> None:
    """Changes a result's type. xDSL would make a new value, unknown to the tracer's objects."""
    assert isinstance(value, OpResult)
    OpResult.__init__(value, kind, value.op, value.index)


def dissolve(op: Operation) -> None:
    """Replaces a one-region op by its body."""
    Rewriter.inline_block(op.regions[0].block, InsertPoint.before(op))
    erase(op)
