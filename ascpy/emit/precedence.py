"""The text of a C++ expression, with what it takes to put it inside another."""

from typing import NamedTuple

# Looser binds later. Shifts and bitwise operators share one level, and always get parentheses.
PRIMARY, UNARY, PRODUCT, SUM, BITWISE, COMPARISON, AND, OR, TERNARY = range(9)

INFIX = {
    **{"add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT)},
    **{"rem": ("%", PRODUCT), "and": ("&", BITWISE), "or": ("|", BITWISE), "xor": ("^", BITWISE)},
    **{"shl": ("<<", BITWISE), "shr": (">>", BITWISE), "eq": ("==", COMPARISON)},
    **{"ne": ("!=", COMPARISON), "lt": ("<", COMPARISON), "le": ("<=", COMPARISON)},
    **{"gt": (">", COMPARISON), "ge": (">=", COMPARISON)},
}


class Expression(NamedTuple):
    text: str
    level: int = PRIMARY
    # The same value without its cast, for where C++ converts by itself.
    uncast: "Expression | None" = None
    # Whether C++ may give it a narrower type than the IR does, as it does a small literal.
    is_narrow: bool = False
    uncast_dtype: str = ""
    # For signed arithmetic that wraps: the unsigned arithmetic that gives its bits.
    unsigned: "Expression | None" = None
    # For a float that decides an integer: the CPU model's `Rounded`, of which it is the value.
    rounded: str = ""

    def turns_unsigned(self, dtype: str) -> bool:
        """Whether without its cast it would make C++ compute unsigned, beside a `dtype`."""
        unsigned = {"int32": ("uint32", "uint64"), "int64": ("uint64",)}
        return self.uncast_dtype in unsigned.get(dtype, ())

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"

    @property
    def bare(self) -> "Expression":
        return self.uncast or self


def cast(cpp: str, inner: Expression) -> Expression:
    return Expression(f"static_cast<{cpp}>({inner.text})")


def negated(test: Expression) -> Expression:
    if test.level == UNARY and test.text[0] == "!" and test.text[1] != "(":
        return Expression(test.text[1:])
    return Expression("!" + test.within(PRIMARY), UNARY)
