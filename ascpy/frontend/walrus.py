"""The names that `:=` assigns in an operand that is evaluated on only some paths."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ascpy.frontend.variables import UNBOUND
from ascpy.language.location import refusal


class Doubtful:
    """What a name holds when it cannot be read on every path. `value` is what the others have."""

    def __init__(self, reason: str, fix: str, value: Any = UNBOUND) -> None:
        self.reason, self.fix, self.value = reason, fix, value

    def __repr__(self) -> str:
        return "unassigned"


def assigned(value: Any) -> Any:
    if isinstance(value, Doubtful):
        raise refusal(value.reason, value.fix)
    return value


class Name(NamedTuple):
    """A variable of a running function, reached through a lambda that reads it."""

    text: str
    identity: int
    reader: Any

    @classmethod
    def read_by(cls, reader: Callable[[], Any]) -> "Name":
        code, cells = reader.__code__, reader.__closure__
        return cls((code.co_freevars or code.co_names)[0], id(cells[0]) if cells else 0, reader)

    def get(self) -> Any:
        try:
            return self.reader()
        except NameError:
            return UNBOUND

    def set(self, value: Any) -> None:
        if not self.identity:
            self.reader.__globals__[self.text] = value
        elif value is UNBOUND:
            del self.reader.__closure__[0].cell_contents
        else:
            self.reader.__closure__[0].cell_contents = value
