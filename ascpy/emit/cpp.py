"""The C++ tree of kernel, host and torch code.

What fits on one line is a `Node`, which places its own parentheses and line breaks.
Statements, functions and structs get their shape in templates/kernel/tree.j2.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple, Self

from xdsl.dialects.builtin import LocationAttr

# Looser binds later. Shifts and bitwise operators share one level, and always get parentheses.
PRIMARY, UNARY, PRODUCT, SUM, BITWISE, COMPARISON, AND, OR, TERNARY, ASSIGNMENT = range(10)
LEVELS = {
    **dict.fromkeys(("*", "/", "%"), PRODUCT),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("&", "|", "^", "<<", ">>"), BITWISE),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), COMPARISON),
    **{"&&": AND, "||": OR},
}


class Mark(str):
    """Punctuation that nests what follows, or after which a line may break at a `cost`."""

    nesting: int
    cost: int | None

    def __new__(cls, text: str, nesting: int = 0, cost: int | None = None) -> Self:
        mark = super().__new__(cls, text)
        mark.nesting, mark.cost = nesting, cost
        return mark


COMMA, SEMICOLON, EQUALS = Mark(", ", cost=0), Mark("; ", cost=0), Mark(" = ", cost=3)
_OPERATORS = {symbol: Mark(f" {symbol} ", cost=2) for symbol in ("&&", "||", "?", ":")}
_OPERATORS |= {symbol: Mark(f" {symbol} ", cost=3) for symbol in "+-*="}
_ARGUMENTS = Mark("(", 1, cost=1), Mark(")", -1)
_PARENTHESES, _BRACES, _SQUARE = ((Mark(a, 1), Mark(b, -1)) for a, b in ("()", "{}", "[]"))
_ANGLES = Mark("<", 2), Mark(">", -2)


class Node:
    """Two nodes are equal if they are spelt from the same parts."""

    parts: "tuple[Part, ...]"

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.parts == other.parts


Part = Node | str


def _listed(brackets: tuple[Mark, Mark], items: Sequence[Part]) -> list[Part]:
    parts: list[Part] = [COMMA] * max(2 * len(items) - 1, 0)
    parts[::2] = items
    return [brackets[0], *parts, brackets[1]]


class Expression(Node):
    level = PRIMARY
    # Whether C++ may give it a narrower type than the IR does, as it does a small literal.
    is_narrow = False

    def within(self, level: int) -> "Expression":
        return self if self.level <= level else Parenthesised(self)

    @property
    def bare(self) -> "Expression":
        """The same value, for where C++ converts by itself."""
        return self


class Name(Expression):
    """Of a variable, a function or a type."""

    def __init__(self, text: str) -> None:
        self.text, self.parts = text, (text,)

    def __str__(self) -> str:
        return self.text


class Literal(Name):
    def __init__(self, text: str, is_narrow: bool = False) -> None:
        self.text, self.parts, self.is_narrow = text, (text,), is_narrow


class Template(Expression):
    """A function or a type, with its template arguments if it has any."""

    def __init__(self, name: Part, *arguments: Part) -> None:
        self.parts = (name, *_listed(_ANGLES, arguments)) if arguments else (name,)


class Pointer(Node):
    def __init__(self, element: Name, space: str = "") -> None:
        self.parts = (space, " ", element, "*") if space else (element, "*")


Type = Name | Template | Pointer


class Variable(Node):
    """What declares a variable, a parameter or a field. With a `length` it is an array."""

    def __init__(
        self, kind: Type, name: str, *specifiers: str, is_reference: bool = False, length: int = 0
    ) -> None:
        self.type, self.name, self.length = kind, name, length
        if length:
            declarator = f" (&{name})[{length}]" if is_reference else f" {name}[{length}]"
        else:
            declarator = f"& {name}" if is_reference else f" {name}"
        self.parts = (*[f"{word} " for word in specifiers], kind, declarator)


class Spliced(Expression):
    """What a row spells itself: its text, around its operands."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts


class Parenthesised(Expression):
    def __init__(self, *items: Node) -> None:
        self.parts = (*_listed(_PARENTHESES, items),)


class Braces(Expression):
    def __init__(self, items: Iterable[Part], kind: Part = "") -> None:
        self.parts = (kind, *_listed(_BRACES, list(items)))


class Call(Expression):
    def __init__(self, callee: Part, *arguments: Part) -> None:
        self.parts = (callee, *_listed(_ARGUMENTS, arguments)) if arguments else (callee, "()")


class Cast(Call):
    def __init__(self, kind: Type, operand: Expression, keyword: str = "static_cast") -> None:
        super().__init__(Template(keyword, kind), operand)
        self.operand = operand


class Member(Expression):
    def __init__(self, base: Expression, name: str) -> None:
        self.base, self.parts = base, (base.within(PRIMARY), ".", name)


class Item(Expression):
    def __init__(self, base: Expression, index: Expression) -> None:
        self.parts = (base.within(PRIMARY), *_listed(_SQUARE, [index]))


class Prefix(Expression):
    """A unary operator, or with a parenthesised type a cast of C's."""

    level = UNARY

    def __init__(self, symbol: str | Parenthesised, operand: Expression) -> None:
        self.symbol, self.operand, self.is_narrow = symbol, operand, operand.is_narrow
        self.parts = (symbol, operand.within(PRIMARY))


class Infix(Expression):
    """A binary operator, or an assignment."""

    def __init__(self, left: Expression, symbol: str, right: Expression) -> None:
        level = self.level = LEVELS.get(symbol, ASSIGNMENT)
        if level in (AND, OR):
            left, right = (e if e.level == level else e.within(COMPARISON) for e in (left, right))
        elif level in (COMPARISON, BITWISE):
            left, right = (e.within(SUM if level == COMPARISON else UNARY) for e in (left, right))
        else:
            left, right = left.within(level), right.within(level - 1)
        self.parts = (left, _OPERATORS.get(symbol) or f" {symbol} ", right)


class Conditional(Expression):
    level = TERNARY

    def __init__(self, test: Expression, yes: Expression, no: Expression) -> None:
        self.is_narrow = yes.is_narrow and no.is_narrow
        self.parts = (test.within(OR), _OPERATORS["?"], yes.within(OR), _OPERATORS[":"], no)


def negated(test: Expression) -> Expression:
    if isinstance(test, Prefix) and test.symbol == "!" and test.operand.level == PRIMARY:
        return test.operand
    return Prefix("!", test)


def joined(operands: Iterable[Expression], symbol: str) -> Expression:
    return reduce(lambda left, right: Infix(left, symbol, right), operands)


class Evaluation(NamedTuple):
    value: Expression
    location: LocationAttr | None = None


class Definition(NamedTuple):
    """Of a variable, from a `value`, from the `arguments` of its constructor, or from nothing."""

    variable: Variable
    location: LocationAttr | None = None
    value: Expression | None = None
    arguments: Sequence[Expression] = ()


class If(NamedTuple):
    test: Expression
    body: "Sequence[Statement]"
    location: LocationAttr
    otherwise: "Sequence[Statement]" = ()
    # For the exit of a `while`: what the loop's head says instead, if nothing comes before it.
    loop_test: Expression | None = None
    # The test brings its own parentheses.
    is_macro: bool = False

    @property
    def chain(self) -> "list[If]":
        """Itself, and each `else if` after it."""
        links = [self]
        while len(rest := links[-1].otherwise) == 1 and isinstance(rest[0], If):
            links.append(rest[0])
        return links


class For(NamedTuple):
    counter: Variable
    start: Expression
    test: Expression
    advance: Expression
    body: "Sequence[Statement]"
    location: LocationAttr | None = None


class While(NamedTuple):
    """Without a `test` its body runs once."""

    test: Expression | None
    body: "Sequence[Statement]"
    location: LocationAttr


class Jump(NamedTuple):
    keyword: str
    location: LocationAttr
    value: Expression | None = None


class Verbatim(NamedTuple):
    """C++ that the kernel's author wrote, which keeps its own lines."""

    code: str
    location: LocationAttr


Statement = Evaluation | Definition | If | For | While | Jump | Verbatim


class Function(NamedTuple):
    specifiers: str
    result: Type
    name: str
    parameters: Sequence[Variable]
    body: Sequence[Statement]


class Struct(NamedTuple):
    name: str
    pack: int
    # By their names in Python.
    fields: dict[str, Variable]
    # The vendor's kernel_tiling.h defines it.
    is_library: bool = False
