"""What a call requires beyond the dtypes and ranges of its parameters."""

from collections.abc import Callable
from typing import Any

from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.traits import Trait

Test = Callable[[Call], object]


class Mistake(Exception):
    """It is reported at the line of the call, or of `op`."""

    def __init__(self, message: str, fix: str, op: Any = None) -> None:
        self.message, self.fix, self.op = message, fix, op


class Doubt(Mistake):
    """A warning: the kernel compiles all the same."""


class Requires(Trait[Callable[[Call], None]]):
    """A rule, which raises a `Mistake`. It ends at the first test of a run-time value."""


class NeedsPipe(Trait[Test]):
    """When the vendor's code for the call takes an event id, or UB, from the kernel's TPipe."""


ALWAYS_NEEDS_PIPE = NeedsPipe(lambda call: True)


def refuses(test: Test, message: str, fix: str, kind: type[Mistake] = Mistake) -> Requires:
    """The texts may show the call's arguments, as in `{c.count:,}`."""

    def rule(call: Call) -> None:
        if test(call):
            raise kind(message.format(c=call), fix.format(c=call))

    return Requires(rule)


def unfollowed(what: str, fix: str) -> tuple[str, str]:
    """The message and the fix for a use of UB that the automatic passes cannot see."""
    return (
        f"automatic synchronisation cannot follow {what}",
        f"{fix}; or do without insert_sync, LocalTensorAuto and tile loops",
    )


def only_by_hand(what: str, fix: str) -> Requires:
    return refuses(lambda c: c.facts.is_automatic(c.op), *unfollowed(what, fix))
